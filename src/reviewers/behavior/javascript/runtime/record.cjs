// Records the calls that tests make into the project, each with the earlier calls that made its objects.
"use strict";

// Taken before any test can replace them.
const { openSync, writeSync } = require("node:fs");
const path = require("node:path");
const { types } = require("node:util");

const { MOST_ITEMS, describe, isPlainObject } = require("./values.cjs");

const MOST_STEPS = 16;
const MOST_STEPS_IN_A_TEST = 1500;
const MOST_SEARCHED = 500;
const UNNAMED = Symbol("no new test could make this value again");
/** What tests make arguments with. */
const HELPERS = ["Date", "URL", "URLSearchParams", "Uint8Array", "Error", "TypeError"];
const OUR_CALL = /__reviewrunOn\(|,\s*["']reviewrun["']\s*\)/g;

/** @typedef {import("./values.cjs").Json} Json */
/** @typedef {{code: string, need?: Json, file?: string}} Name */
/**
 * One call, whose arguments are described as they were before it.
 * @typedef {object} Step
 * @property {number} number
 * @property {string} test
 * @property {string} file The file of tests that imports what it calls.
 * @property {Json} call
 * @property {Step[]} sources
 * @property {Step[]} changes The later calls that may have changed its result.
 * @property {number[]} probes
 */

const calls = openSync(path.join(__dirname, "calls"), "a");
const probes = /** @type {any} */ (process).reviewrunProbes;
/** @type {WeakMap<object, Step>} */
const made = new WeakMap();
/** @type {WeakMap<object, Name>} What any file of tests has imported, since it may hand that to a helper. */
const imported = new WeakMap();
/** @type {[object, Step][]} */
const recent = [];
const state = { count: 0, test: "", countInTest: 0, isInCall: false };

/** @param {unknown} value @returns {value is object} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";
/** @param {any} value */
const isData = (value) => typeof value === "object" && (Array.isArray(value) || isPlainObject(value));
/** @param {any} callee */
const isOfTests = (callee) => Function.prototype.toString.call(callee).includes("__reviewrunOn");
/** @param {string} key */
const access = (key) => (/^[a-z_$][\w$]*$/i.test(key) ? `.${key}` : `[${/^\d+$/.test(key) ? key : JSON.stringify(key)}]`);

/** @param {any} value @returns {[string, any][]} */
function membersOf(value) {
  try {
    const members = Object.keys(value).slice(0, 10 * MOST_ITEMS).filter((key) => !key.startsWith("_"));
    return members.map((key) => /** @type {[string, any]} */ ([access(key), value[key]])).filter(([, held]) => isObject(held));
  } catch {
    return [];
  }
}

/** The call that gave this object, or one that holds it, and the way from its result. @param {object} wanted */
function originOf(wanted) {
  const step = made.get(wanted);
  if (step) return /** @type {const} */ ([step, "{}"]);
  if (isData(wanted)) return undefined;
  for (const [result, source] of recent) {
    const ways = new Map([[result, "{}"]]);
    for (const [value, way] of ways) {
      if (value === wanted) return /** @type {const} */ ([source, way]);
      if (ways.size > MOST_SEARCHED) continue;
      for (const [member, held] of membersOf(value)) if (!ways.has(held)) ways.set(held, way + member);
    }
  }
  return undefined;
}

/** @param {Step} last */
function withHistory(last) {
  const steps = new Set([last]);
  for (const { sources } of steps) {
    for (const source of steps.size > MOST_STEPS ? [] : sources) {
      const changes = source.changes.slice(-MOST_STEPS).filter(({ test }) => test === source.test || test === last.test);
      for (const step of [source, ...changes]) if (step.number < last.number) steps.add(step);
    }
  }
  return [...steps].sort((first, second) => first.number - second.number);
}

/** @param {Step} last */
function emit(last) {
  const steps = withHistory(last);
  if (steps.length > MOST_STEPS || /(^|\.)_[^.]*$/.test(last.call.name)) return;
  const hit = [...new Set(steps.flatMap((step) => step.probes))].sort();
  const withIndex = (/** @type {string} */ key, /** @type {any} */ value) =>
    key === "earlier" ? [steps.indexOf(value[0]), value[1]] : value;
  const testFile = last.test.endsWith("}") ? JSON.parse(last.test).file : last.file;
  const written = JSON.stringify({ calls: steps.map((step) => step.call) }, withIndex);
  writeSync(calls, `${hit}\t${last.call.name}\t${testFile}\t${written}\n`);
}

/** @param {Step} step @param {any} result */
function remember(step, result) {
  // A call that gives something new is taken to leave its objects as they were.
  if (result === undefined || made.has(result)) {
    for (const source of step.sources) source.changes.push(step);
  } else if (isObject(result)) {
    made.set(result, step);
    recent.unshift([result, step]);
    recent.length = Math.min(recent.length, 4);
  }
}

/** Records the calls of one file of tests. */
class Recorder {
  /** @param {string} file @param {[Json, () => any][]} imports Each with what reads it. @param {any} globals */
  constructor(file, imports, globals) {
    this.file = file;
    this.unread = imports;
    /** @type {Map<object, Name>} */
    this.names = new Map(HELPERS.map((code) => [globals[code], { code }]));
  }

  /** @param {object} value */
  nameOf(value) {
    // A `require` further down has not yet run.
    if (this.unread.length > 0) this.unread = this.unread.filter(([need, read]) => !this.learn(need, read));
    return this.names.get(value) ?? imported.get(value);
  }

  /** @param {Json} need @param {() => any} read */
  learn(need, read) {
    let root;
    try {
      root = read();
    } catch {
      return false;
    }
    if (!isObject(root)) return root !== undefined;
    this.names.set(root, { code: need.import.name, need });
    const members = membersOf(root);
    const inner = members.flatMap(([outer, held]) => membersOf(held).map(([member, value]) => [outer + member, value]));
    for (const [way, value] of [...members, ...inner]) {
      if (!this.names.has(value)) this.names.set(value, { code: need.import.name + way, need });
    }
    for (const [value, name] of this.names) if (name.need) imported.set(value, { ...name, file: this.file });
    return true;
  }

  /** @param {Step} step @param {any} value */
  reference(step, value) {
    if (!isObject(value)) return undefined;
    const name = this.nameOf(value);
    if (name) return { named: { code: name.code, needs: name.need ? [name.need] : [] } };
    const origin = originOf(value);
    if (origin) step.sources.push(origin[0]);
    return origin && { earlier: origin };
  }

  /** @param {Step} step @param {any} whole */
  argument(step, whole) {
    const fail = () => {
      throw UNNAMED;
    };
    const hasMethods = (/** @type {any} */ value) => Object.values(value).some((held) => typeof held === "function");
    return describe(whole, {
      // Data is spelled out, so that it can be varied.
      first: (value) => (isObject(value) && isData(value) && !hasMethods(value) ? undefined : this.reference(step, value)),
      last: (value) => {
        if (types.isRegExp(value)) return { code: String(value) };
        if (types.isDate(value)) return { code: `new Date(${value.getTime()})` };
        const code = typeof value === "function" ? String(value).replace(OUR_CALL, "") : "";
        return /^(async\s*)?(function\b|\(|\w+\s*=>)/.test(code) && !code.includes("[native code]") ? { code } : fail();
      },
      tooLarge: fail,
    });
  }

  /** @param {any} subject @param {string} member @param {string} way @param {any[]} given @param {() => any} call */
  record(subject, member, way, given, call) {
    const { test } = probes.state;
    state.countInTest = test === state.test ? state.countInTest + 1 : 0;
    state.test = test;
    if (state.isInCall || (test && state.countInTest > MOST_STEPS_IN_A_TEST)) return call();
    /** @type {Step} */
    const step = { number: state.count++, test, file: this.file, call: {}, sources: [], changes: [], probes: [] };
    try {
      const reference = this.reference(step, subject);
      if (!reference) throw UNNAMED;
      step.file = this.nameOf(subject)?.file ?? step.sources[0]?.file ?? this.file;
      const kind = typeof subject === "function" || isData(subject) ? undefined : subject.constructor?.name;
      const name = (reference.named?.code ?? kind ?? `${step.sources[0].call.name}()`) + member;
      const positional = given.map((value) => this.argument(step, value));
      step.call = { name, subject: reference, way, arguments: { positional, named: [] } };
    } catch {
      return call();
    }
    let result;
    probes.take();
    state.isInCall = true;
    try {
      result = call();
    } finally {
      state.isInCall = false;
      step.probes = probes.take();
      if (types.isPromise(result)) step.call.way = `(await ${way})`;
      if (!HELPERS.includes(step.call.name.split(".")[0])) emit(step);
    }
    if (types.isPromise(result)) result.then(remember.bind(null, step), () => {});
    else remember(step, result);
    return result;
  }

  /** Stands around each function that a test calls, and each object whose method it calls. @param {any} value */
  on(value) {
    if (state.isInCall || !isObject(value) || !(this.nameOf(value) ?? originOf(value))) return value;
    if (Array.isArray(value)) return value;
    // The calls that a helper of the tests makes are recorded in its own file.
    const isHelper = (/** @type {any} */ callee) => !made.has(value) && isOfTests(callee);
    return new Proxy(function () {}, {
      apply: (_, self, given) => {
        const call = () => Reflect.apply(/** @type {any} */ (value), self, given);
        return isHelper(value) ? call() : this.record(value, "", "{}(…)", given, call);
      },
      construct: (_, given) => this.record(value, "", "new {}(…)", given, () => Reflect.construct(/** @type {any} */ (value), given)),
      get: (_, key) => {
        const method = Reflect.get(value, key);
        if (typeof method !== "function" || typeof key !== "string") return method;
        if (isHelper(method)) return method.bind(value);
        const member = access(key);
        return (/** @type {any[]} */ ...given) =>
          this.record(value, member, `{}${member}(…)`, given, () => Reflect.apply(method, value, given));
      },
    });
  }
}

module.exports = { Recorder };
