// Reports each test that mocha runs. With --parallel, each worker runs one file at a time and reports it.
"use strict";

const events = require("./events.cjs");
const planted = require("./planted.cjs");
const trials = require("./trials.cjs");

const isWorker = /\/mocha\/lib\/nodejs\/worker\.c?js$/.test(process.argv[1] ?? "");
const { stopAtFirstFailure, selection } = events.request;

/** @type {WeakMap<object, string | undefined>} The stack that defined each test and hook. */
const stacks = new WeakMap();
/** @type {boolean | undefined} */
let isSuite;
/** @type {Run | undefined} */
let current;
/** @type {(() => void) | undefined} */
let endProgram;

/** `--require` may load the source before there is a Mocha. */
function hookProgram() {
  if (process.argv.some((argument) => /^(--version|-V|--help|-h|--list-\w+|init)$/.test(argument))) return;
  if (events.runnersAbove() > 0) return;
  endProgram = events.begin("Mocha", "mocha");
  // Given options for Node.js, mocha only starts itself again.
  const children = /** @type {any} */ (require("node:child_process"));
  const spawn = children.spawn;
  children.spawn = (/** @type {any[]} */ ...given) => {
    if (isSuite === undefined && /\/mocha\/lib\/cli\//.test(String(given[1]))) endProgram?.();
    return spawn(...given);
  };
  require("node:module").syncBuiltinESMExports();
}

/** The run of this Mocha, unless a test made it. @param {any} mocha */
function runOf(mocha) {
  isSuite ??= events.claim(Number(isWorker));
  if (isSuite) current ??= new Run(mocha);
  return current?.mocha === mocha ? current : undefined;
}

/** @param {any} Mocha */
function hookMocha(Mocha) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown} */ options) {
    const own = runOf(this);
    if (!own) return loadFilesAsync.call(this, options);
    for (const file of own.eachFile()) {
      await loadFilesAsync.call(this, options).catch((/** @type {unknown} */ error) => own.unload(file, error));
    }
    this.lazyLoadFiles(true);
  };
  Mocha.prototype.loadFiles = function (/** @type {(() => void) | undefined} */ done) {
    const own = runOf(this);
    if (!own) return loadFiles.call(this, done);
    for (const file of own.eachFile()) {
      try {
        loadFiles.call(this);
      } catch (error) {
        own.unload(file, error);
      }
    }
    done?.();
  };
  Mocha.prototype.run = function (/** @type {((failures: any) => void) | undefined} */ done) {
    const own = runOf(this);
    if (!own) return run.call(this, done);
    own.configure();
    const runner = run.call(this, (/** @type {any} */ failures) => done?.(own.end(failures)));
    if (isWorker || !this.options.parallel) own.watch(runner, Mocha);
    return runner;
  };
  for (const method of ["addTest", "_createHook"]) {
    const original = Mocha.Suite.prototype[method];
    Mocha.Suite.prototype[method] = function (/** @type {any[]} */ ...given) {
      const made = original.apply(this, given);
      stacks.set(method === "addTest" ? given[0] : made, new Error().stack);
      return made;
    };
  }
}

/** @param {any} test */
function idOf(test) {
  const file = test.file ?? test.parent?.file;
  return { file: file ? events.relative(file) : "", names: test.titlePath().map(String) };
}

/** @param {any} suite @returns {any[]} */
function testsIn(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsIn)];
}

/** @param {any} suite @param {(test: any) => boolean} isKept */
function keepTests(suite, isKept) {
  suite.tests = suite.tests.filter(isKept);
  for (const inner of suite.suites) keepTests(inner, isKept);
}

/** @param {any} suite @param {boolean} bail */
function setBail(suite, bail) {
  suite.bail(bail);
  for (const inner of suite.suites) setBail(inner, bail);
}

class Run {
  /** @param {any} mocha */
  constructor(mocha) {
    this.mocha = mocha;
    const subject = isWorker ? events.relative(mocha.files[0] ?? "") : "mocha";
    this.emitEnd = endProgram ?? events.begin("Mocha", subject);
    endProgram = undefined;
    this.loadFailures = 0;
    /** @type {Set<Function>} What a test file found in place of mocha's own `it`. */
    this.replacedIts = new Set();
    /** @type {any[]} */
    this.planned = [];
    /** @type {Map<any, {status: import("./events.cjs").Status, error?: unknown}>} */
    this.results = new Map();
    this.flush = this.flush.bind(this);
    process.on("exit", this.flush);
  }

  /** Has mocha hold one wanted file at a time. */
  *eachFile() {
    const { mocha } = this;
    const files = mocha.files.filter(isToLoad);
    const globals = /** @type {any} */ (globalThis);
    for (const file of files) {
      let ownIt;
      mocha.suite.once("pre-require", () => (ownIt = globals.it));
      mocha.files = [file];
      yield file;
      if (typeof globals.it === "function" && globals.it !== ownIt) this.replacedIts.add(globals.it);
    }
    mocha.files = files;
  }

  /** @param {string} file @param {unknown} error */
  unload(file, error) {
    console.error(error);
    if (events.isFileWanted(events.relative(file))) {
      this.loadFailures += 1;
      events.emitLoadFailure(events.relative(file), error);
    }
    const { suite } = this.mocha;
    const isOther = (/** @type {any} */ made) => !made.file || events.relative(made.file) !== events.relative(file);
    suite.suites = suite.suites.filter(isOther);
    suite.tests = suite.tests.filter(isOther);
    // The interface may have been left inside a `describe`.
    suite.removeAllListeners("pre-require");
    this.mocha.ui(this.mocha.options.ui);
  }

  configure() {
    const { mocha } = this;
    mocha.options.bail = stopAtFirstFailure;
    mocha.files = mocha.files.filter(isToLoad);
    if (selection) mocha.options.failZero = false;
  }

  /** @param {any} runner @param {any} Mocha */
  watch(runner, Mocha) {
    if (trials.areWanted) tryMutantsAfterEachTest(runner);
    const emit = runner.emit;
    /** @type {Plant | undefined} */
    let plant;
    runner.emit = (/** @type {string} */ event, /** @type {any[]} */ ...given) => {
      if (plant?.hides(event)) return true;
      if (event === "start") {
        keepTests(runner.suite, (test) => events.isWanted(idOf(test)));
        setBail(runner.suite, stopAtFirstFailure);
        const isGrepped = (/** @type {any} */ test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
        this.planned = testsIn(runner.suite).filter(isGrepped);
        if (this.planned.length > 0) plant = new Plant(this, runner, Mocha);
      }
      this.note(event, given[0], given[1]);
      return emit.call(runner, event, ...given);
    };
  }

  /** @param {string} event @param {any} subject @param {unknown} error */
  note(event, subject, error) {
    // A retry is a copy of its test.
    const test = subject?.retriedTest?.() ?? subject;
    const hasFailed = this.results.get(test)?.status === "Failed";
    if (event === "test") events.enter(idOf(test));
    if (event === "suite" || (event === "hook" && /^"after all"/.test(subject.title))) events.enter();
    if (event === "pass" && !hasFailed) this.results.set(test, { status: "Passed" });
    if (event === "pending" && !hasFailed) this.results.set(test, { status: "Skipped" });
    if (event !== "fail" || hasFailed) return;
    // The tests that a failed hook keeps from running share its failure.
    const left = test.type === "hook" ? this.planned.filter((other) => this.isLeftIn(test.parent, other)) : [];
    for (const failed of left.length > 0 && !stopAtFirstFailure ? left : [test]) {
      this.results.set(failed, { status: failed.isPending() ? "Skipped" : "Failed", error });
    }
  }

  /** @param {any} suite @param {any} test */
  isLeftIn(suite, test) {
    let parent = test.parent;
    while (parent && parent !== suite) parent = parent.parent;
    return Boolean(parent) && !this.results.has(test);
  }

  flush() {
    for (const [test, { status, error }] of this.results) {
      const id = idOf(test);
      events.emitTest(id, status, events.lineIn(stacks.get(test) ?? "", id.file), error);
    }
    this.results.clear();
  }

  /** @param {any} failures Their number, or in a worker all its results. */
  end(failures) {
    const finished = this.planned.filter((test) => this.results.has(test)).length;
    if (finished < this.planned.length) {
      events.emit("cutShort", { why: `mocha stopped after ${finished} of ${this.planned.length} tests` });
    }
    process.off("exit", this.flush);
    this.flush();
    this.emitEnd();
    current = undefined;
    if (typeof failures === "number") return failures + this.loadFailures;
    failures.failureCount += this.loadFailures;
    return failures;
  }
}

/** @param {any} runner */
function tryMutantsAfterEachTest(runner) {
  const runTest = runner.runTest;
  /** An uncaught error goes to the current runnable. @param {any} runnable */
  const run = (runnable) =>
    new Promise((resolve, reject) => {
      runner.currentRunnable = runnable;
      runnable.run((/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)));
    });
  /** @param {any[]} hooks */
  const runHooks = async (hooks) => {
    for (const hook of hooks) {
      hook.ctx.currentTest = runner.test;
      await run(hook);
    }
  };
  runner.runTest = (/** @type {(error?: unknown) => void} */ done) => {
    const { test } = runner;
    const suites = [runner.suite, ...runner.parents().filter((/** @type {any} */ suite) => suite !== runner.suite)];
    const steps = {
      before: () => runHooks([...suites].reverse().flatMap((suite) => suite._beforeEach)),
      body: () => run(test.clone()),
      after: () => runHooks(suites.flatMap((suite) => suite._afterEach)),
    };
    runTest.call(runner, async (/** @type {unknown} */ error) => {
      if (!error && !test.pending) await trials.tryMutants(steps, test.duration ?? 0);
      runner.currentRunnable = test;
      done(error);
    });
  };
}

/** A file with no tests may set the others up. @param {string} file */
function isToLoad(file) {
  const own = events.relative(file);
  return events.isFileWanted(own) || !/\b(describe|context|it|suite|test)(\.\w+)?\s*\(/.test(events.sourceOf(own));
}

/** A last suite, whose tests must fail. No reporter hears of it. */
class Plant {
  /** @param {Run} run @param {any} runner @param {any} Mocha */
  constructor(run, runner, Mocha) {
    const root = runner.suite;
    const files = [...new Set(run.planned.map((test) => idOf(test).file))];
    this.isRunning = false;
    this.hasPassed = false;
    this.suite = new Mocha.Suite(planted.NAME, root.ctx);
    this.suite.file = run.planned.at(-1).file;
    root.addSuite(this.suite);
    this.suite.bail(false).retries(0).timeout(0);
    this.suite.addTest(
      new Mocha.Test(planted.NAME, async () => {
        planted.checkNodeAssert();
        await planted.checkLoadedChai(files);
        planted.fail();
      }),
    );
    for (const it of run.replacedIts) this.addThrough(it, root);
    for (const test of this.suite.tests) test.file = this.suite.file;

    const runSuite = runner.runSuite;
    runner.runSuite = (/** @type {any} */ suite, /** @type {() => void} */ done) => {
      if (suite !== this.suite) return runSuite.call(runner, suite, done);
      const { failures } = runner;
      const { exitCode } = process;
      // A test file's own hooks may count its tests. Those of a set-up file or of the source stay.
      const isShared = (/** @type {any} */ hook) => !files.includes(definerOf(hook));
      root._beforeEach = root._beforeEach.filter(isShared);
      root._afterEach = root._afterEach.filter(isShared);
      Object.assign(runner, { _grep: /.*/, _invert: false, forbidPending: false });
      this.isRunning = true;
      runSuite.call(runner, suite, () => {
        this.isRunning = false;
        runner.failures = failures;
        process.exitCode = exitCode;
        const isRewritten = this.suite.tests.some((/** @type {any} */ test) => test.state === "passed");
        if (this.hasPassed || isRewritten) planted.emitNotReported("mocha");
        root.suites = root.suites.filter((/** @type {any} */ other) => other !== this.suite);
        done();
      });
    };
  }

  /** @param {Function} it @param {any} root */
  addThrough(it, root) {
    const count = root.tests.length;
    try {
      it(planted.NAME, planted.fail);
    } catch {
      // It is no longer a way to define a test.
    }
    for (const test of root.tests.splice(count)) this.suite.addTest(test);
  }

  /** @param {string} event */
  hides(event) {
    if (this.isRunning && event === "pass") this.hasPassed = true;
    return this.isRunning;
  }
}

/** The first file of the project in the stack that defined it. @param {any} hook */
function definerOf(hook) {
  const files = events.placesIn(stacks.get(hook) ?? "").map((place) => place.file);
  return files.find((file) => !file.startsWith("/") && !file.includes("node_modules/")) ?? "";
}

module.exports = { hookMocha, hookProgram };
