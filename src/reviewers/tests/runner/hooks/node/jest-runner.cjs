// Stands around jest's own runner of one test file. It selects tests, says which is running, and plants the failure.
"use strict";

const events = require("./events.cjs");
const planted = require("./planted.cjs");
const trials = require("./trials.cjs");

/** @param {any} test @returns {string[]} */
function namesOf(test) {
  return test.parent ? [...namesOf(test.parent), String(test.name)] : [];
}

/** @param {any} block @returns {any[]} */
function testsIn(block) {
  return block.children?.flatMap(testsIn) ?? [block];
}

/** Listens to jest-circus. */
class Listener {
  /** @param {any} environment @param {any} runtime @param {string} path */
  constructor(environment, runtime, path) {
    this.globals = environment.global;
    this.load = (/** @type {string} */ name) => runtime.requireModuleOrMock(path, name);
    this.file = events.relative(path);
    /** @type {any} */
    this.plant = undefined;
    this.hasRun = false;
    this.hasFailed = false;
    /** @type {Set<string>} */
    this.expectedToFail = new Set();
  }

  /** @param {any} event @param {any} state */
  handle({ name, test }, state) {
    const root = state.rootDescribeBlock;
    if (name === "run_start") {
      for (const each of testsIn(root)) {
        if (!events.isWanted({ file: this.file, names: namesOf(each) })) each.mode = "skip";
        if (each.failing) this.expectedToFail.add(namesOf(each).join("\n"));
      }
      if (events.isFileWanted(this.file)) this.addPlant(state);
    } else if (name === "run_finish") {
      root.children = root.children.filter((/** @type {any} */ child) => child !== this.plant);
    } else if (test && test === this.plant) {
      this.handlePlant(name, state);
    } else if (name === "test_start") {
      if (this.hasFailed && events.request.stopAtFirstFailure) test.mode = "skip";
      events.enter({ file: this.file, names: namesOf(test) }, this.globals.process.env);
      // Tests that run side by side cannot be told apart.
      if (test.concurrent) events.probes?.enter("");
    } else if (name === "test_fn_success" && trials.areWanted && !test.failing && test.errors.length === 0) {
      return this.tryMutants(test);
    } else if (name === "test_done") {
      this.hasRun = true;
      this.hasFailed ||= test.errors.length > 0;
      events.enter(undefined, this.globals.process.env);
    }
  }

  /** @param {any} test */
  async tryMutants(test) {
    const { expect } = this.load("@jest/globals");
    const blocks = [];
    for (let block = test.parent; block; block = block.parent) blocks.push(block);
    const context = {};
    const runHooks = async (/** @type {any[]} */ order, /** @type {string} */ type) => {
      for (const hook of order.flatMap((block) => block.hooks)) {
        if (hook.type === type) await trials.call(hook.fn, context);
      }
    };
    const body = async () => {
      expect.setState({ assertionCalls: 0, suppressedErrors: [] });
      // A snapshot is known by how many the test has taken before it.
      expect.getState().snapshotState?._counters?.delete(expect.getState().currentTestName);
      try {
        await trials.call(test.fn, context);
      } finally {
        test.errors.push(...expect.getState().suppressedErrors, ...expect.extractExpectedAssertionsErrors());
      }
      if (test.errors.splice(0).length > 0) throw new Error("it failed");
    };
    const outermostFirst = [...blocks].reverse();
    const innermostFirst = blocks;
    const before = () => {
      test.errors = [];
      return runHooks(outermostFirst, "beforeEach");
    };
    const after = () => runHooks(innermostFirst, "afterEach");
    await trials.tryMutants({ before, body, after }, trials.now() - test.startedAt);
    test.errors = [];
  }

  /** Through the `test` that the file has, which a set-up file may have replaced. @param {any} state */
  addPlant(state) {
    const root = state.rootDescribeBlock;
    const count = root.children.length;
    const own = this.load("@jest/globals");
    const body = () => {
      planted.checkNodeAssert();
      planted.checkExpect(this.globals.expect ?? own.expect);
      if (planted.usesChai(this.file)) planted.checkChai(this.load("chai"));
      planted.fail();
    };
    const isReplaced = typeof this.globals.it === "function" && this.globals.it !== own.it;
    const define = isReplaced ? this.globals.it : typeof this.globals.test === "function" ? this.globals.test : own.test;
    state.hasStarted = false;
    define(planted.NAME, body);
    state.hasStarted = true;
    this.plant = root.children[count];
    // It has no hooks, which may count the tests. As long as it is skipped, it causes no `beforeAll` either.
    if (this.plant) Object.assign(this.plant, { mode: "skip", parent: { ...root, hooks: [] } });
  }

  /** @param {string} name @param {any} state */
  handlePlant(name, state) {
    if (name === "test_start" && this.hasRun) {
      this.plant.mode = "only";
      if (state.rootDescribeBlock.children.at(-1) === this.plant) state.testNamePattern = null;
    } else if (name === "test_done") {
      if (this.plant.errors.length === 0) planted.emitNotReported("jest");
      this.plant.errors = [];
    }
  }
}

/** @param {any} globalConfig @param {any} config @param {any} environment @param {any} runtime @param {string} path */
module.exports = async function (globalConfig, config, environment, runtime, path, /** @type {any[]} */ ...more) {
  const listener = new Listener(environment, runtime, path);
  const ownHandler = environment.handleTestEvent?.bind(environment);
  // Some events must be handled at once.
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    const handled = ownHandler?.(event, state);
    const listen = () => listener.handle(event, state);
    return handled?.then ? handled.then(listen) : listen();
  };
  const exported = require(config.reviewrunTestRunner);
  const emitEnd = events.begin("Jest", listener.file);
  try {
    const result = await (exported.default ?? exported)(globalConfig, config, environment, runtime, path, ...more);
    for (const test of result.testResults) {
      test.failing ||= listener.expectedToFail.has([...test.ancestorTitles, test.title].join("\n"));
    }
    return result;
  } finally {
    emitEnd();
  }
};
