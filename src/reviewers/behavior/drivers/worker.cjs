// Loads one module and runs the calls that it is sent. `worker.rs` is the other end.
'use strict';

const { closeSync, openSync, readFileSync, readSync, writeSync } = require('node:fs');
const { pathToFileURL } = require('node:url');
const vm = require('node:vm');
const { MOST_ITEMS, describe, observed, take } = require('./values.cjs');

const [ASKED, ANSWERED] = [3, 4];
const CALL_MILLIS = 250;
const HANG = Symbol('hang');
// What the engine says, as opposed to the code's own `throw`.
const ACCIDENT =
  /^(Cannot |Invalid (array|string|count|time|code|regular)|Maximum call|Reduce of|Assignment to)| is not (a function|iterable|defined|a constructor)/;

/** @typedef {import('./values.cjs').Json} Json */

/** @type {any} */
const shared = globalThis;
// A line added to the module leaves a function here, which evaluates code among the module's own names.
shared.reviewrunScopes = new Map();
/** @type {(code: string) => any} */
let inModule;
const stage = vm.createContext({});
const trampoline = new vm.Script('work()');

/** @type {<T>(work: () => T) => T} */
function bounded(work) {
  stage.work = work;
  return trampoline.runInContext(stage, { timeout: CALL_MILLIS });
}

/** @param {any} promise */
async function awaited(promise) {
  let timer;
  const late = new Promise((_, reject) => (timer = setTimeout(reject, 4 * CALL_MILLIS, HANG)));
  try {
    return await Promise.race([promise, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** @param {AsyncIterable<any>} items */
async function takeAsync(items) {
  const taken = [];
  for await (const item of items) if (taken.push(item) === MOST_ITEMS) break;
  return taken;
}

/** @type {(value: any) => [string, (value: any) => any]} */
function wayToFinish(value) {
  if (typeof value?.then === 'function') return ['(await {})', (promise) => promise];
  if (typeof value?.next === 'function' && value[Symbol.asyncIterator]) return ['(await takeAsync({}))', takeAsync];
  if (typeof value?.next === 'function' && value[Symbol.iterator]) return ['take({})', take];
  return ['{}', (plain) => plain];
}

/** @param {any} error */
function raised(error) {
  const message = Buffer.from(String(error?.message ?? error).slice(0, 200)).toString();
  return { raised: { kind: error?.constructor?.name ?? 'Error', message, deliberate: !ACCIDENT.test(message) } };
}

/** @param {{setup: string, call: string, watch: string[]}} program */
async function call({ setup, call, watch }) {
  /** @type {Json} */
  const answer = { ending: 'unbuilt', finish: '{}', after: [], millis: 0 };
  const started = process.cpuUsage();
  try {
    let [value, watched] = bounded(() => {
      const [run, watched] = inModule(`(() => { ${setup}\n return [() => ${call}, [${watch}]]; })()`);
      answer.ending = 'hang';
      const value = run();
      const [way, finish] = wayToFinish(value);
      answer.finish = way;
      return [finish(value), watched];
    });
    if (answer.finish.includes('await')) value = await awaited(value);
    answer.millis = Math.floor(process.cpuUsage(started).user / 1000);
    answer.after = watched.map((/** @type {any} */ argument) => describe(argument, observed));
    answer.ending = { returned: describe(value, observed) };
  } catch (/** @type {any} */ error) {
    if (error === HANG || error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') answer.ending = 'hang';
    else if (answer.ending !== 'unbuilt') answer.ending = raised(error);
  }
  return answer;
}

/**
 * How a test can get each of these names from the module's exports.
 * @param {string[]} names
 */
function exported(names) {
  const { loaded } = shared;
  /** @type {(from: string, holder: any) => [string, any][]} */
  const members = (from, holder) => Object.entries(holder ?? {}).map(([key, value]) => [`${from}.${key}`, value]);
  const ways = [...members('loaded', loaded), ...members('loaded.default', loaded.default)];
  const found = names.map((name) => {
    const value = inModule(`typeof ${name} === 'undefined' ? NaN : ${name}`);
    return [name, ways.find(([way, held]) => held === value && /^[\w$.]+$/.test(way))?.[0]];
  });
  return Object.fromEntries(found.filter(([, way]) => way));
}

/** @param {{file: string, names: string[], examples: string[][]}} request */
async function load({ file, names, examples }) {
  try {
    shared.loaded = await import(pathToFileURL(file).href);
    inModule = shared.reviewrunScopes.get(file);
    for (const example of examples.flat()) await call({ setup: '', call: example, watch: [] });
    return { Ok: exported(names) };
  } catch (error) {
    return { Err: String(error).split('\n')[0] };
  }
}

/** @param {string} folder */
async function serve(folder) {
  for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, () => {});
  while (readSync(ASKED, Buffer.alloc(1))) {
    const request = JSON.parse(readFileSync(`${folder}/request`, 'utf8'));
    const out = openSync(`${folder}/answers`, 'w');
    if (request.load) writeSync(out, `${JSON.stringify(await load(request.load))}\n`);
    const end = performance.now() + 1000 * request.call?.seconds;
    for (const program of request.call?.programs ?? []) {
      const answer = await call(program);
      writeSync(out, `${JSON.stringify(answer)}\n`);
      if (answer.ending === 'hang' || performance.now() > end) break;
    }
    closeSync(out);
    writeSync(ANSWERED, 'ready\n');
  }
}

void serve(process.argv.splice(2)[0]);
