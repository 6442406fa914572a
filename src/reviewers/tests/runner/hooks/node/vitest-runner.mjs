// Extends vitest's runner, in its workers. It selects tests, says which is running, and plants the failure.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** @type {typeof import("./events.cjs")} */
const events = createRequire(import.meta.url)("./events.cjs");
/** @type {typeof import("./planted.cjs")} */
const planted = createRequire(import.meta.url)("./planted.cjs");
/** @type {typeof import("./trials.cjs")} */
const trials = createRequire(import.meta.url)("./trials.cjs");

const load = (/** @type {string} */ name) => import(pathToFileURL(`${process.env.REVIEWRUN_VITEST}/${name}`).href);
const vitest = await load("index.js");
const Runner = vitest.TestRunner ?? (await load("runners.js")).VitestTestRunner;
const globals = /** @type {any} */ (globalThis);

/** @param {any} task @returns {string[]} */
function namesOf(task) {
  return !task || task.filepath || task.name === "" ? [] : [...namesOf(task.suite), task.name];
}

/** @param {any} test */
function idOf(test) {
  return { file: events.relative(test.file.filepath), names: namesOf(test) };
}

/** @param {any} suite @returns {any[]} */
function testsIn(suite) {
  return suite.tasks?.flatMap(testsIn) ?? [suite];
}

/** Suites too, so that their hooks do not run. @param {any} suite */
function skipUnwanted(suite) {
  for (const task of suite.tasks ?? []) {
    if (task.name !== planted.NAME && !events.isWanted(idOf(task))) task.mode = "skip";
    skipUnwanted(task);
  }
}

export default class extends Runner {
  /** @type {WeakSet<object>} The tests whose body has ended without an error. */
  #returned = new WeakSet();

  /** @param {string} file @param {string} source */
  async importFile(file, source) {
    await super.importFile(file, source);
    const replaced = ["it", "test"].find((name) => typeof globals[name] === "function" && globals[name] !== vitest[name]);
    // A planted test runs the file's own hooks too, so it is there only if something else could steer the tests.
    if (source === "collect" && (replaced || this.config.setupFiles.length > 0)) {
      (replaced ? globals[replaced] : vitest.test)(planted.NAME, planted.fail);
    }
  }

  /** @param {any} suite */
  async onBeforeRunSuite(suite) {
    if (suite.filepath) {
      const tests = testsIn(suite).filter((test) => test.name !== planted.NAME);
      skipUnwanted(suite);
      const plant = suite.tasks.find((/** @type {any} */ task) => task.name === planted.NAME);
      if (plant) Object.assign(plant, { retry: 0, repeats: 0, concurrent: false });
      if (plant && !tests.some((test) => test.mode === "run")) plant.mode = "skip";
    }
    await super.onBeforeRunSuite(suite);
  }

  /** @param {any} test */
  async onBeforeRunTask(test) {
    await super.onBeforeRunTask(test);
    if (test.mode === "run" && test.name !== planted.NAME) events.enter(idOf(test));
    // Tests that run side by side cannot be told apart.
    if (test.concurrent) events.probes?.enter("");
  }

  /** @param {any} test @param {unknown[]} more */
  async onAfterTryTask(test, ...more) {
    this.#returned.add(test);
    await super.onAfterTryTask(test, ...more);
    if (trials.areWanted && !test.fails && test.result.state !== "fail") await this.#tryMutants(test, more);
  }

  /** @param {any} test @param {unknown[]} attempt */
  async #tryMutants(test, attempt) {
    const { getFn, getHooks } = Runner.getTestFn
      ? { getFn: Runner.getTestFn, getHooks: Runner.getSuiteHooks }
      : await load("suite.js");
    /** @type {any[]} Innermost first. */
    const suites = [];
    for (let suite = test.suite; suite && suite !== test.file; suite = suite.suite) suites.push(suite);
    suites.push(test.file);
    /** @type {unknown[]} What `beforeEach` hooks have returned. */
    const cleanups = [];
    const before = async () => {
      await super.onBeforeTryTask(test, ...attempt);
      for (const hook of [...suites].reverse().flatMap((suite) => getHooks(suite).beforeEach)) {
        cleanups.push(await hook(test.context, test.suite ?? test.file));
      }
    };
    const body = async () => {
      // A soft assertion fails the test without throwing.
      test.result.state = "run";
      await getFn(test)();
      await super.onAfterTryTask(test, ...attempt);
      if (test.result.state === "fail") throw new Error("it failed");
    };
    const after = async () => {
      for (const hook of suites.flatMap((suite) => [...getHooks(suite).afterEach].reverse())) {
        await hook(test.context, test.suite ?? test.file);
      }
      for (const cleanup of cleanups.splice(0)) if (typeof cleanup === "function") await cleanup();
    };
    const { state, errors, startTime } = test.result;
    await trials.tryMutants({ before, body, after }, trials.now() - startTime);
    Object.assign(test.result, { state, errors });
  }

  /** @param {any} test */
  async onAfterRunTask(test) {
    const isPlanted = test.name === planted.NAME;
    const mustFail = isPlanted || (!test.fails && !this.#returned.has(test));
    if (mustFail && test.result.state === "pass") planted.emitNotReported("vitest");
    if (isPlanted) Object.assign(test.result, { state: "pass", errors: undefined });
    events.enter();
    await super.onAfterRunTask(test);
  }

  /** @param {any} suite */
  async onAfterRunSuite(suite) {
    if (suite.filepath) {
      planted.checkNodeAssert();
      planted.checkExpect(vitest.expect);
      if (this.config.globals && globals.expect !== vitest.expect) planted.checkExpect(globals.expect);
      planted.checkChai(vitest.chai);
    }
    await super.onAfterRunSuite(suite);
  }
}
