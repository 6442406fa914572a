// Runs the programs that it is sent, on one side. `script/worker.rs` is the other end.
"use strict";

// Taken before any test's set-up can replace them.
const { closeSync, mkdirSync, openSync, readFileSync, readSync, writeSync } = require("node:fs");
const { clearTimeout, setTimeout } = require("node:timers");
const vm = require("node:vm");

const { observe, take } = require("./values.cjs");

/** Work is counted in processor time, which a busy machine does not stretch. */
const CALL_MICROS = 200_000;
const WAIT_MILLIS = 2000;
const HANG = Symbol("hang");
// What the engine says, as opposed to the code's own `throw`.
const ACCIDENT =
  /^(Cannot (read|set|convert|destructure|access|use 'in'|find|mix|create property|assign to)|Invalid (array|string|count|time|code|regular)|Maximum call|Reduce of|Assignment to)| is not (a function|iterable|defined|a constructor)/;

/** @typedef {import("./values.cjs").Json} Json */
/** @typedef {[[string, string, string | null][], string, string, string[]]} Program Imports, set-up, call, watched. */

const probes = /** @type {any} */ (process).reviewrunProbes;
const stage = vm.createContext({});
const trampoline = new vm.Script("work()");

function processorTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** @param {any} error @param {boolean} mayBeDeliberate */
function raised(error, mayBeDeliberate) {
  const text = (/** @type {unknown} */ said) => Buffer.from(String(said).slice(0, 200)).toString();
  const message = text(typeof error === "object" ? error?.message : error);
  const deliberate = mayBeDeliberate && !ACCIDENT.test(message) && error?.name !== "AssertionError";
  return { raised: { kind: text(error?.name ?? ""), message, deliberate } };
}

/** @param {Promise<Json>} promise */
async function inTime(promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, WAIT_MILLIS, HANG)));
  const ending = await Promise.race([promise, late]);
  clearTimeout(timer);
  return ending === HANG ? "hang" : ending;
}

class Worker {
  /** @param {Map<string, {exports?: any, error?: unknown}>} modules @param {FunctionConstructor} compile @param {string[]} words */
  constructor(modules, compile, words) {
    this.modules = modules;
    this.compile = compile;
    this.words = new Set(words);
    this.started = 0;
    this.out = -1;
  }

  /** @param {[string, string, string | null]} binding */
  imported([, module, member]) {
    const loaded = this.modules.get(module);
    if (!loaded || "error" in loaded) throw loaded?.error;
    return member === null ? loaded.exports : loaded.exports[member];
  }

  /** Its ending, or the promise of one. @param {Program} program @returns {Json} */
  run([imports, setup, call, watched]) {
    const progress = { isSetUp: false };
    const names = ["result", ...watched];
    /** A method that returns nothing can be judged only by its object. @param {any[]} values */
    const returned = (values) => {
      const shown = names.map((name, index) => /** @type {const} */ ([name, values[index]]));
      const parts = shown.filter(([name]) => values[0] === undefined || !name.startsWith("made"));
      return { returned: { object: ["", parts.map(([name, value]) => [name, observe(value, this.words)])] } };
    };
    probes.take();
    this.started = processorTime();
    try {
      const body = `${setup}\nreviewrun.isSetUp = true; return [${call}, ${watched}];`;
      const isAsync = /\bawait /.test(body);
      const code = `"use strict"; return (${isAsync ? "async " : ""}() => { ${body} })();`;
      const program = this.compile("reviewrun", "take", ...imports.map(([name]) => name), code);
      const values = program(progress, take, ...imports.map((binding) => this.imported(binding)));
      if (!isAsync) return returned(values);
      return values.then(returned).catch((/** @type {any} */ error) => raised(error, progress.isSetUp));
    } catch (error) {
      return raised(error, progress.isSetUp);
    }
  }

  /** @param {Json} ending */
  answer(ending) {
    writeSync(this.out, `${probes.take()}\t${processorTime() - this.started}\t${JSON.stringify(ending)}\n`);
  }

  /** It stops after a hang. @param {Program[]} programs */
  async answerAll(programs) {
    let next = 0;
    // A watchdog costs more than most programs, so one stands over many.
    stage.work = () => {
      for (const end = processorTime() + CALL_MICROS / 10; next < programs.length && processorTime() < end; next++) {
        const ending = this.run(programs[next]);
        if (ending.then) return ending;
        this.answer(ending);
      }
      return undefined;
    };
    for (let timeout = 300; next < programs.length; ) {
      try {
        const promise = trampoline.runInContext(stage, { timeout });
        if (!promise) continue;
        const ending = await inTime(promise);
        this.answer(ending);
        next = ending === "hang" ? programs.length : next + 1;
      } catch {
        if (processorTime() - this.started >= CALL_MICROS) return this.answer("hang");
        timeout *= 2;
      }
    }
  }
}

/**
 * Never ends.
 * @param {string} folder
 * @param {Record<string, () => any>} loaders Each loads a module as the tests do.
 * @param {FunctionConstructor} compile That of the tests' realm.
 */
async function serve(folder, loaders, compile) {
  // A runner may load one file in several projects.
  mkdirSync(`${folder}/taken`);
  for (const event of ["uncaughtException", "unhandledRejection"]) process.removeAllListeners(event).on(event, () => {});
  const settings = JSON.parse(readFileSync(`${folder}/settings`, "utf8"));
  const modules = new Map();
  for (const [key, load] of Object.entries(loaders)) {
    try {
      // What `require` gives may be a promise itself.
      modules.set(key, { exports: key.startsWith("require") ? load() : await load() });
    } catch (error) {
      if (settings.mustLoad) process.exit(1);
      modules.set(key, { error });
    }
  }
  const isAllLoaded = [...modules.values()].every((loaded) => !("error" in loaded));
  if (isAllLoaded && probes.take().length > 0 && probes.worker !== folder) {
    writeSync(2, "the tests load a copy of the source that neither their script nor `setup` builds anew\n");
    process.exit(1);
  }
  const worker = new Worker(modules, compile, settings.words);
  const [asked, answered] = ["asked", "answered"].map((name) => openSync(`${folder}/${name}`, "r+"));
  while (writeSync(answered, "ready\n") && readSync(asked, Buffer.alloc(1))) {
    const lines = readFileSync(`${folder}/request`, "utf8").trimEnd().split("\n");
    worker.out = openSync(`${folder}/answers`, "w");
    await worker.answerAll(lines.map((line) => JSON.parse(line)));
    closeSync(worker.out);
  }
}

module.exports = { serve };
