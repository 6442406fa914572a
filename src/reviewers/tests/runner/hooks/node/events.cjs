// What the JavaScript hooks share: the request, and the events that events.rs reads.
"use strict";

// Taken before any test can replace them.
const { closeSync, existsSync, openSync, readFileSync, realpathSync, rmSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect, stripVTControlCharacters } = require("node:util");
const { stringify } = JSON;
const startFolder = process.cwd();

const { originalOf } = require("./compiled.cjs");

/** @typedef {{file: string, names: string[]}} TestId */
/** @typedef {"Passed" | "Failed" | "Skipped"} Status */
/** @typedef {{line?: number, message: string, details: string}} Failure */

const TEXT_LENGTH = 6000;
const folder = path.resolve(__dirname, "../..");
/** @type {{checkout: string, stopAtFirstFailure: boolean, selection: Record<string, string[][] | null> | null}} */
const request = JSON.parse(readFileSync(path.join(folder, "request.json"), "utf8"));
const checkout = realpathSync(request.checkout);
const events = openSync(path.join(folder, "events"), "a");
/** Undefined unless the source has probes. */
const probes = /** @type {any} */ (process).reviewrunProbes;

/** @param {string} event @param {object} fields */
function emit(event, fields) {
  // Half a surrogate pair is not valid in JSON as Rust reads it.
  const whole = (/** @type {string} */ _, /** @type {unknown} */ value) =>
    typeof value === "string" ? value.slice(0, TEXT_LENGTH).replace(/\p{Surrogate}/gu, "\ufffd") : value;
  writeSync(events, `${stringify({ event, ...fields }, whole)}\n`);
}

/** @param {TestId} id @param {Status} status @param {number | undefined} line @param {unknown} [error] */
function emitTest(id, status, line, error) {
  const failure = status === "Failed" ? describe(error, id.file) : { message: "", details: "" };
  emit("test", { id, status, ...failure, line: failure.line ?? line });
}

/** @param {string} file @param {unknown} error */
function emitLoadFailure(file, error) {
  const failure = describe(error, file);
  // ts-node and ts-jest throw all the compiler's errors as one.
  const errors = [...failure.message.matchAll(/(\S+\.[cm]?tsx?)[(:](\d+)(?:,\d+\):|:\d+ -) (error TS\d+: .*)/g)];
  for (const [details, source, line, message] of errors) {
    emit("loadFailure", { ...placeOf(source, Number(line)), message, details });
  }
  if (errors.length === 0) emit("loadFailure", { file, ...failure, line: failure.line ?? lineOfImport(file, failure) });
}

/**
 * Called before each test's hooks, and with nothing after them.
 * @param {TestId} [test]
 * @param {NodeJS.ProcessEnv} [variables] Those that the test sees.
 */
function enter(test, variables = process.env) {
  if (test) variables.REVIEWRUN_TEST = stringify(test).slice(0, TEXT_LENGTH);
  else delete variables.REVIEWRUN_TEST;
  probes?.enter(variables.REVIEWRUN_TEST ?? "");
}

const markOf = (/** @type {number} */ pid) => path.join(folder, "runners", String(pid));

/** How many runners this process descends from. A test started it, if it is more than its own runner. */
function runnersAbove() {
  let count = 0;
  try {
    for (let pid = process.ppid; pid > 1; ) {
      if (existsSync(markOf(pid))) count += 1;
      pid = Number(readFileSync(`/proc/${pid}/stat`, "utf8").replace(/^.*\) /s, "").split(" ")[1]);
    }
  } catch {
    // That process has just ended.
  }
  return count;
}

/** Marks this process as a runner's. It is false if it was marked already. */
function markProcess() {
  if (existsSync(markOf(process.pid))) return false;
  closeSync(openSync(markOf(process.pid), "w"));
  process.on("exit", () => rmSync(markOf(process.pid), { force: true }));
  return true;
}

/** Marks this process, and says whether it is the suite's. @param {number} [ownRunners] 1 for a worker. */
function claim(ownRunners = 0) {
  return markProcess() && runnersAbove() === ownRunners;
}

/** Reports a start, and returns the function that reports its end. @param {string} runner @param {string} subject */
function begin(runner, subject) {
  const key = `${process.pid} ${subject}`;
  emit("start", { key, runner, subject });
  if (probes && existsSync(path.join(probes.folder, "late"))) {
    require("node:child_process").execFileSync(path.join(folder, "hooks/shell/lay-late.sh"));
  }
  return () => emit("end", { key });
}

/** @type {Map<string, import("./compiled.cjs").Original>} */
const originals = new Map();

/**
 * Where a person wrote this, from the repository's root. A path that is outside it stays absolute.
 * @param {string} file @param {number} [line]
 */
function placeOf(file, line) {
  let original = originals.get(file);
  if (!original) {
    const absolute = file.startsWith("file:///") ? fileURLToPath(file) : path.resolve(startFolder, file);
    original = originalOf(existsSync(absolute) ? realpathSync(absolute) : absolute, checkout);
    originals.set(file, original);
  }
  const isInside = original.path.startsWith(`${checkout}/`);
  return { file: original.path.slice(isInside ? checkout.length + 1 : 0), line: line && original.lineOf(line) };
}

/** @param {string} file */
function relative(file) {
  return placeOf(file).file;
}

/** @param {string} file From the repository's root. */
function sourceOf(file) {
  try {
    return readFileSync(path.resolve(checkout, file), "utf8");
  } catch {
    return "";
  }
}

/** @param {string} file */
function isFileWanted(file) {
  return request.selection === null || Object.hasOwn(request.selection, file);
}

/** Whether the test is wanted, or holds a subtest that is. @param {TestId} test */
function isWanted({ file, names }) {
  if (request.selection === null) return true;
  if (!isFileWanted(file)) return false;
  const portable = names.map((name) => name.replaceAll(`${checkout}/`, "").replace(/0x[0-9a-f]{12}\b/g, "0x…"));
  return request.selection[file]?.some((wanted) => portable.every((name, index) => name === wanted[index])) ?? true;
}

/** The first line of the file that a stack names. @param {string} stack @param {string} file */
function lineIn(stack, file) {
  return placesIn(stack).find((place) => place.file === file)?.line;
}

/** Those of its frames, and that of the excerpt above a syntax error. @param {string} stack */
function placesIn(stack) {
  const places = stack.matchAll(/^(?:\s+at (?:.*? \(|async )?)?([^\n?]+?\.\w+)(?:\?\S*?)?:(\d+)(?::\d+)?\)?$/gm);
  return [...places].map(([, file, line]) => placeOf(file, Number(line)));
}

/** @param {any} error An error, the text of one, or whatever was thrown. @param {string} file @returns {Failure} */
function describe(error, file) {
  const text = typeof error === "string" ? error : typeof error?.stack === "string" ? error.stack : "";
  const stack = stripVTControlCharacters(text);
  const isForeign = (/** @type {string} */ line) =>
    /^\s+at /.test(line) && (/node_modules|\bnode:|<anonymous>\)$/.test(line) || line.includes(folder));
  const lines = stack.split("\n").filter((line) => !isForeign(line));
  let message = lines.filter((line) => !/^\s+at /.test(line)).join("\n");
  if (typeof error?.message === "string") message = `${error.name ?? "Error"}: ${stripVTControlCharacters(error.message)}`;
  message ||= inspect(error);
  // jest puts the values after a line that names the matcher.
  message = message.replace(/\n+(Expected.*)\n(Received.*)/, "\n$1, $2");
  return { line: lineIn(stack, file), message, details: lines.join("\n") || message };
}

/** A failed import's stack often lacks the file that imports. @param {string} file @param {Failure} failure */
function lineOfImport(file, { message, details }) {
  const lines = sourceOf(file).split("\n");
  const stem = (/** @type {string} */ name) => path.basename(name).replace(/\.[cm]?[jt]sx?$/, "");
  const named = `${message} ${details}`.match(/[\w@./-]+/g)?.map(stem) ?? [];
  const imports = lines.map((line) => /\b(?:from|import|require)\s*\(?\s*["']([^"']+)["']/.exec(line)?.[1]);
  const stems = imports.map((name) => name && stem(name));
  const index = named.map((name) => stems.indexOf(name)).find((found) => found >= 0);
  return index === undefined ? undefined : index + 1;
}

module.exports = {
  begin,
  checkout,
  claim,
  emit,
  emitLoadFailure,
  emitTest,
  enter,
  isFileWanted,
  isWanted,
  lineIn,
  placeOf,
  placesIn,
  probes,
  relative,
  request,
  runnersAbove,
  sourceOf,
};
