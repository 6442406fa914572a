// Reports each test of node:test, from the process that runs its file. That module has no hooks, but each of its tests
// is an asynchronous resource, and the first leads to their class.
"use strict";

const { createHook } = require("node:async_hooks");

const isParent = process.execArgv.includes("--test");
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);

/** @typedef {import("./events.cjs").TestId} TestId */
/** Loaded late: most scripts have no tests. */
const loadEvents = () => require("./events.cjs");

/** @param {string} entry The script that this process runs. */
function watch(entry) {
  /** @type {Run | undefined} */
  let run;
  const begin = () => (loadEvents().claim(Number(isChild && !isParent)) ? new Run(entry) : undefined);
  // A file that `node --test` starts is a test file even if it ends before its first test.
  const isKnown = isParent || isChild;
  if (isKnown) run = begin();
  if (isKnown && !run) return;
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      if (!isKnown) run = begin();
      run?.attach(resource);
    },
  }).enable();
}

const isSuite = (/** @type {any} */ test) => test.constructor.name === "Suite";
const isFile = (/** @type {any} */ test) => test.constructor.name === "FileTest";
const isPlainTest = (/** @type {any} */ test) => test.constructor.name === "Test" && Boolean(test.parent);
const causeOf = (/** @type {any} */ test) => (test.error && "cause" in test.error ? test.error.cause : test.error);

/** @param {any} test @returns {string[]} */
function namesOf(test) {
  return test.parent ? [...namesOf(test.parent), String(test.name)] : [];
}

/** Whether it failed by itself, and not just for its subtests. @param {any} test */
function hasOwnFailure(test) {
  return !test.passed && !test.isTodo && Boolean(test.error) && test.error.failureType !== "subtestsFailed";
}

/** A test with subtests is left alone, since they would be reported again. @param {any} test */
function tryMutantsAfter(test) {
  const trials = require("./trials.cjs");
  const { fn } = test;
  if (!trials.areWanted || test.skipped || test.isTodo) return;
  test.fn = async (/** @type {any} */ context) => {
    const started = trials.now();
    const body = () => trials.call(fn, context, context);
    await body();
    if (test.subtests.length > 0 || test.plan || test.hooks.after.length > 0) return;
    const runHooks = async (/** @type {any[]} */ hooks) => {
      for (const hook of hooks) await trials.call(hook.fn, context, context);
    };
    const before = () => runHooks(test.parent.hooks.beforeEach);
    const after = () => runHooks(test.parent.hooks.afterEach).finally(() => context.mock.reset());
    await trials.tryMutants({ before, body, after }, trials.now() - started);
  };
}

class Run {
  /** @param {string} entry */
  constructor(entry) {
    this.events = loadEvents();
    this.planted = require("./planted.cjs");
    this.file = isParent ? undefined : this.events.relative(entry);
    this.emitEnd = this.events.begin("NodeTest", this.file ?? "node --test");
    /** @type {any} */
    this.first = undefined;
    /** @type {WeakSet<object>} */
    this.leftOut = new WeakSet();
    this.hasFailed = false;
    this.hasEnded = false;
    this.isChecked = false;
    process.once("beforeExit", () => {
      this.hasEnded = true;
      this.checkAssertions();
    });
    process.on("uncaughtExceptionMonitor", (error) => this.noteUncaught(error));
    process.on("exit", () => this.end());
  }

  /** The test that holds all others. */
  get root() {
    let test = this.first;
    while (test?.parent) test = test.parent;
    return test;
  }

  /** @param {any} first A test or a suite, still under construction. */
  attach(first) {
    this.first = first;
    let prototype = Object.getPrototypeOf(first);
    while (prototype.constructor.name !== "Test") prototype = Object.getPrototypeOf(prototype);
    const { run: original, start } = prototype;
    const run = this;
    prototype.start = function (/** @type {unknown[]} */ ...given) {
      run.leaveOutSuites(this);
      return start.apply(this, given);
    };
    prototype.run = async function (/** @type {unknown[]} */ ...given) {
      if (!isFile(this) && !isPlainTest(this)) return original.apply(this, given);
      run.before(this);
      await original.apply(this, given);
      run.after(this);
    };
  }

  /** @param {any} test @returns {TestId} */
  idOf(test) {
    return { file: this.file ?? this.events.relative(test.entryFile ?? test.loc?.file ?? ""), names: namesOf(test) };
  }

  /** Their hooks would run even if all their tests are skipped. @param {any} test */
  leaveOutSuites(test) {
    if (!isSuite(test)) return;
    if (!this.events.isWanted(this.idOf(test))) {
      this.leftOut.add(test);
      Object.assign(test.hooks, { before: [], after: [] });
    }
    for (const inner of test.subtests) this.leaveOutSuites(inner);
  }

  /** @param {any} test */
  before(test) {
    const { events } = this;
    // A test's subtests may depend on each other.
    if (isPlainTest(test.parent)) return;
    // The next test starts before the run of the last one has returned.
    const hasFailed = this.hasFailed || (this.last && hasOwnFailure(this.last));
    this.last = test;
    const isWanted = isFile(test) ? events.isFileWanted(events.relative(test.name)) : events.isWanted(this.idOf(test));
    if (!isWanted || (hasFailed && events.request.stopAtFirstFailure)) {
      this.leftOut.add(test);
      Object.assign(test, { fn: () => {}, skipped: true, plan: null, expectedAssertions: null });
    } else if (!isFile(test)) {
      events.enter(this.idOf(test));
      // Tests that run side by side cannot be told apart.
      if (test.parent.concurrency > 1) events.probes?.enter("");
      if (events.probes) tryMutantsAfter(test);
    }
  }

  /** @param {any} test */
  after(test) {
    this.hasFailed ||= !test.passed && !test.isTodo;
    if (!this.isChecked && !isFile(test)) this.checkAssertions();
  }

  checkAssertions() {
    if (!this.root) return;
    this.isChecked = true;
    this.planted.checkNodeAssert();
    void this.planted.checkLoadedChai(this.file ? [this.file] : []);
  }

  /** @param {any} error */
  noteUncaught(error) {
    const isWhileLoading = !this.root || /Module\._compile|ModuleJob/.test(error?.stack);
    if (!this.file || !isWhileLoading) return;
    this.events.emitLoadFailure(this.file, error);
    this.hasEnded = true;
  }

  /** Says whether it and all inside it have ended. @param {any} test @param {unknown} suiteError @returns {boolean} */
  report(test, suiteError) {
    if (isFile(test) || test.filtered || this.leftOut.has(test)) return Boolean(test.endTime) || Boolean(test.filtered);
    const id = this.idOf(test);
    const isCancelled = test.error?.failureType === "cancelledByParent";
    const error = (isCancelled && suiteError) || (hasOwnFailure(test) ? (causeOf(test) ?? test.error) : undefined);
    const place = test.loc?.file ? this.events.placeOf(test.loc.file, test.loc.line) : undefined;
    const line = place?.file === id.file ? place.line : undefined;
    const hasEnded = Boolean(test.endTime);
    if (isSuite(test) && error && test.error.failureType === "testCodeFailure") {
      this.events.emitLoadFailure(id.file, error);
      return true;
    }
    const isCarriedInside = test.subtests.some((/** @type {any} */ inner) => inner.error?.failureType === "cancelledByParent");
    const isListed = !isSuite(test) || (error && !isCarriedInside) || test.skipped;
    if (isListed && hasEnded) {
      const isSkipped = test.skipped || test.isTodo || test.expectFailure;
      this.events.emitTest(id, error ? "Failed" : isSkipped ? "Skipped" : "Passed", line, error);
    }
    return test.subtests.map((/** @type {any} */ inner) => this.report(inner, error)).every(Boolean) && hasEnded;
  }

  end() {
    const tests = this.root?.subtests ?? [];
    const rootError = this.root && hasOwnFailure(this.root) ? causeOf(this.root) : undefined;
    const haveAllEnded = tests.map((/** @type {any} */ test) => this.report(test, rootError)).every(Boolean);
    // A file may call process.exit once its tests are done.
    if (this.hasEnded || (tests.length > 0 && haveAllEnded)) this.emitEnd();
  }
}

module.exports = { watch };
