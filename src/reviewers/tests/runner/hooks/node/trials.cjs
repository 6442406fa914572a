// Runs a test that has just passed again, in the same process, with each mutant that it reached.
"use strict";

// Taken before any test can replace them.
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { Worker } = require("node:worker_threads");
const { clearTimeout, setTimeout } = globalThis;
const { now } = Date;
const { cpuUsage } = process;

const { probes } = require("./events.cjs");

/** @typedef {() => unknown} Step It throws or rejects if it fails. */
/** @typedef {{before: Step, body: Step, after: Step}} Test Its hooks, and the test itself. */

const plan = probes && probes.state.mutant < 0 ? path.join(probes.folder, "mutants") : "";
const [deadline, ...mutants] = plan && existsSync(plan) ? readFileSync(plan, "utf8").trim().split(" ").map(Number) : [0];
const areWanted = mutants.length > 0;

const killedFile = (/** @type {number} */ mutant) => path.join(probes.folder, `killed-${mutant}`);
const processorTime = () => Math.ceil((cpuUsage().user + cpuUsage().system) / 1000);

/** @param {number} mutant @param {string} result @param {string} [label] */
function record(mutant, result, label = "") {
  appendFileSync(path.join(probes.folder, "trials"), `${mutant}\t${result}\t${label}\n`);
}

/** The running mutant, and the processor time in milliseconds at which it has hung. That is 0 between trials. */
const watched = new Int32Array(new SharedArrayBuffer(8));
/** @type {Worker | undefined} */
let watchdog;

/** A loop with no probe in it never lets this thread go on, so another ends the process. */
function watchForHangs() {
  const watch = () => {
    const { workerData } = require("node:worker_threads");
    setInterval(() => {
      const [mutant, limit] = workerData.watched;
      const { user, system } = process.cpuUsage();
      if (limit === 0 || (user + system) / 1000 < limit) return;
      require("node:fs").appendFileSync(workerData.trials, `${mutant}\tkilled\t\n`);
      process.kill(process.pid, "SIGKILL");
    }, 200);
  };
  const workerData = { watched, trials: path.join(probes.folder, "trials") };
  watchdog ??= new Worker(`(${watch})()`, { eval: true, workerData, env: {}, execArgv: [] });
  watchdog.unref();
}

/** Calls a test or a hook, which may take a callback. @param {Function} fn @param {unknown} self @param {unknown[]} given */
function call(fn, self, ...given) {
  if (fn.length <= given.length) return fn.apply(self, given);
  return new Promise((resolve, reject) => {
    fn.call(self, ...given, (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)));
  });
}

/** @param {Step[]} steps Each runs, even after one that fails. @param {number} waitLimit In milliseconds. */
async function passes(steps, waitLimit) {
  let hasPassed = true;
  for (const step of steps) {
    let timer;
    const timeout = new Promise((_, reject) => (timer = setTimeout(reject, waitLimit)));
    try {
      await Promise.race([step(), timeout]);
    } catch {
      hasPassed = false;
    }
    clearTimeout(timer);
  }
  return hasPassed;
}

/**
 * Call it after the test's body and before its `afterEach` hooks. It ends at the same point.
 * @param {Test} test @param {number} milliseconds How long the test took.
 */
async function tryMutants({ before, body, after }, milliseconds) {
  const { state } = probes;
  const isLive = (/** @type {number} */ mutant) => state.recorded.has(mutant) && !existsSync(killedFile(mutant));
  const live = state.test && now() / 1000 < deadline ? mutants.filter(isLive) : [];
  if (live.length === 0) return;
  watchForHangs();
  const { test: label, count } = state;
  const waitLimit = 2000 + 10 * milliseconds;
  await passes([after], waitLimit);

  for (const mutant of live) {
    if (now() / 1000 >= deadline) break;
    probes.enter(label);
    Object.assign(state, { mutant, limit: 1e6 + 100 * count });
    watched.set([mutant, processorTime() + 3000 + 10 * milliseconds]);
    const hasPassed = await passes([before, body, after], waitLimit);
    const isKilled = !hasPassed || state.count > state.limit;
    const isReached = state.recorded.has(mutant);
    watched[1] = 0;
    Object.assign(state, { mutant: -1, limit: Infinity });
    if (!isKilled) {
      // A cache may have kept the test from the mutant.
      record(mutant, isReached ? "passed" : "missed", label);
    } else if (await passes([before, body, after], waitLimit)) {
      writeFileSync(killedFile(mutant), "");
      record(mutant, "killed");
    } else {
      // The test cannot run twice, or the mutant has left something behind.
      break;
    }
  }
  await passes([before, body], waitLimit);
}

module.exports = { areWanted, call, now, tryMutants };
