// Describes JavaScript values in the form that `value.rs` reads.
"use strict";

const { types } = require("node:util");

const MOST_ITEMS = 100;
const MOST_CHARACTERS = 4000;
const MOST_NODES = 600;
const DEEPEST = 10;

/** @typedef {any} Json */
/** @typedef {(value: any, describe: (part: any) => Json) => Json} Other */

/**
 * Plain data is described here. A test runner's values may be of another realm.
 * @param {any} whole
 * @param {{first: Other, last: Other, tooLarge: () => Json}} others For an object, before and after it is tried as data.
 * @returns {Json}
 */
function describe(whole, { first, last, tooLarge }) {
  let left = MOST_NODES;
  /** @type {(value: any, depth: number) => Json} */
  const visit = (value, depth) => {
    if (--left < 0 || depth > DEEPEST) return tooLarge();
    /** @param {any} part */
    const inner = (part) => visit(part, depth + 1);
    return scalar(value) ?? first(value, inner) ?? collection(value, inner) ?? last(value, inner);
  };
  return visit(whole, 0);
}

/** @param {any} value */
function scalar(value) {
  if (Object.is(value, -0)) return { float: "-0" };
  if (Number.isSafeInteger(value)) return { int: value };
  if (Number.isFinite(value)) return { float: String(value) };
  if (value === null || value === undefined || typeof value === "number") return { code: String(value) };
  if (typeof value === "boolean") return { bool: value };
  if (typeof value === "bigint") return { code: `${value}n` };
  if (typeof value !== "string" || value.length > MOST_CHARACTERS) return undefined;
  return /\p{Surrogate}/u.test(value) ? { code: JSON.stringify(value) } : { text: value };
}

/** @param {any} value */
function isPlainObject(value) {
  const parent = Object.getPrototypeOf(value);
  return parent === null || (Object.getPrototypeOf(parent) === null && parent.constructor?.name === "Object");
}

/** @type {Other} */
function collection(value, inner) {
  if (typeof value !== "object") return undefined;
  /** @type {(kind: string, entries: any[][]) => Json} */
  const pairs = (kind, entries) => ({ pairs: [kind, entries.map((pair) => pair.map(inner))] });
  if (Array.isArray(value)) {
    // With holes or extra keys it equals no literal.
    const isPlain = value.length <= MOST_ITEMS && Object.keys(value).length === value.length;
    return isPlain && value.constructor?.name === "Array" ? { items: ["list", Array.from(value, inner)] } : undefined;
  }
  if (types.isSet(value) && value.size <= MOST_ITEMS) return { items: ["set", Array.from(value, inner)] };
  if (types.isMap(value) && value.size <= MOST_ITEMS) return pairs("map", [...value]);
  if (Buffer.isBuffer(value) && value.length <= MOST_CHARACTERS) return { bytes: value.toString("latin1") };
  if (!isPlainObject(value)) return undefined;
  return pairs(Object.getPrototypeOf(value) === null ? "bare" : "dict", Object.entries(value));
}

/**
 * The code that gets each part of a value that its user can see.
 * @param {any} value
 * @param {Set<string>} words Those of the tests. A field that none of them names is taken for private state.
 */
function waysInto(value, words) {
  if (typeof value === "string") return ["{}.length", `{}.slice(0, ${MOST_ITEMS})`, `{}.slice(-${MOST_ITEMS})`];
  // Two patterns can match the same texts, and two messages mean the same.
  if (typeof value !== "object" || types.isRegExp(value)) return [];
  if (types.isNativeError(value)) return ["{}.name"];
  if (types.isDate(value)) return ["{}.getTime()"];
  if (Array.isArray(value) || types.isTypedArray(value)) {
    return ["{}.length", `[...{}.slice(0, ${MOST_ITEMS})]`, `[...{}.slice(-${MOST_ITEMS})]`];
  }
  const parent = Object.getPrototypeOf(value);
  const getters = Object.entries(Object.getOwnPropertyDescriptors(parent)).filter(([, { get }]) => get);
  const isRecord = parent.constructor === undefined || Object.getPrototypeOf(parent) === null && !parent.constructor.name;
  if (isRecord) return ["({ ...{} })"];
  const names = [...Object.keys(value), ...getters.map(([name]) => name)].filter((name) => /^[a-z]\w*$/i.test(name));
  const ways = names.filter((name) => words.size === 0 || words.has(name)).map((name) => `{}.${name}`);
  if (value[Symbol.iterator]) ways.unshift("take({})");
  const isOwnText = typeof value.toString === "function" && value.toString !== objectPrototypeOf(value).toString;
  return isOwnText || value instanceof URL ? ["String({})", ...ways] : ways;
}

/** That of the value's own realm. @param {any} value @returns {any} */
function objectPrototypeOf(value) {
  const parent = Object.getPrototypeOf(value);
  return parent === null ? value : objectPrototypeOf(parent);
}

/** @param {Iterable<any>} items */
function take(items) {
  const taken = [];
  for (const item of items) if (taken.push(item) === MOST_ITEMS) break;
  return taken;
}

/** @type {Map<string, Function>} */
const readers = new Map();

/** @param {string} way @param {any} value */
function follow(way, value) {
  const reader = readers.get(way) ?? new Function("value", "take", `return ${way.replace("{}", "value")}`);
  readers.set(way, reader);
  return reader(value, take);
}

/** Describes a result. @param {any} whole @param {Set<string>} words */
function observe(whole, words) {
  const seen = new Set();
  /** @type {Other} */
  const last = (value, inner) => {
    if (seen.has(value)) return "unknown";
    seen.add(value);
    const parts = waysInto(value, words).flatMap((way) => {
      try {
        const part = follow(way, value);
        return typeof part === "function" ? [] : [[way, inner(part)]];
      } catch {
        return [];
      }
    });
    const kind = typeof value === "object" ? String(value.constructor?.name ?? "object") : typeof value;
    return { object: [kind, [...parts, ["({} != null)", { bool: true }]]] };
  };
  return describe(whole, { first: () => undefined, last, tooLarge: () => "unknown" });
}

module.exports = { MOST_ITEMS, describe, isPlainObject, observe, take };
