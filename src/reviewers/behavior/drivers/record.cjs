// Writes down the arguments that functions get while the project's tests run. `hooks.rs` plants the calls.
'use strict';

const { appendFileSync } = require('node:fs');
const { types } = require('node:util');
const { MOST_ITEMS, describe } = require('./values.cjs');

const MOST_CALLS = 2000;
const MOST_LINES = 300;
const MOST_STEPS = 8;

/** @typedef {import('./values.cjs').Json} Json */

/** @type {Map<string, {calls: number, lines: Set<string>}>} */
const units = new Map();
/** How each object came to be. @type {WeakMap<object, Json>} */
const histories = new WeakMap();
let busy = false;

/** @type {(module: string, name: string, positional: Json[]) => Json} */
const made = (module, name, positional) => ({ module, name, arguments: { positional, named: [] }, steps: [] });

/**
 * Describes an argument by how to make another like it. A class is known only in the file that declares it.
 * @param {string} file
 * @returns {import('./values.cjs').Other}
 */
const recipeIn = (file) => (value, inner) => {
  const history = histories.get(value);
  if (history?.module === file) return { made: history };
  if (typeof value === 'string' || Array.isArray(value)) {
    return inner(typeof value === 'string' ? value.slice(0, MOST_ITEMS) : Array.from(value.slice(0, MOST_ITEMS)));
  }
  if (types.isDate(value)) return { made: made('builtins', 'Date', [inner(value.getTime())]) };
  if (typeof value === 'function') {
    const source = String(value);
    if (source.includes('[native code]')) return value.name in globalThis ? { code: value.name } : 'unknown';
    return source.length < 300 && !/reviewrun|mockConstructor/.test(source) ? { code: source } : 'unknown';
  }
  return typeof value === 'object' && Object.keys(value).length > 0 ? inner({ ...value }) : 'unknown';
};

/** @param {string} file */
function isCalledFromOutside(file) {
  const frames = (new Error().stack ?? '').split('\n').filter((frame) => !frame.includes(__filename));
  return !frames[2]?.includes(file);
}

/**
 * @param {{unit: string, role: string, file: string, owner: string, name: string}} place
 * @param {any} receiver
 * @param {any[]} given
 * @param {Set<string>} lines
 */
function record({ unit, role, file, owner, name }, receiver, given, lines) {
  const positional = Array.from(given, (value) => describe(value, recipeIn(file)));
  const hasReceiver = role === 'method' || role === 'property';
  const before = hasReceiver ? (histories.get(receiver) ?? made(file, owner, [])) : undefined;
  const called = { positional, named: [] };
  const line = JSON.stringify({ unit, receiver: before && { made: before }, arguments: called });
  if (lines.size < MOST_LINES && !lines.has(line)) {
    lines.add(line);
    appendFileSync(`${__dirname}/calls`, `${line}\n`);
  }
  if (role === 'constructor') histories.set(receiver, made(file, owner, positional));
  if (role === 'method' && before.steps.length < MOST_STEPS && line.length < 4000 && isCalledFromOutside(file)) {
    histories.set(receiver, { ...before, steps: [...before.steps, [name, called]] });
  }
}

/** @type {(place: Parameters<typeof record>[0], receiver: any, given: any[]) => void} */
function note(place, receiver, given) {
  const seen = units.get(place.unit) ?? { calls: 0, lines: new Set() };
  units.set(place.unit, seen);
  if (busy || ++seen.calls > MOST_CALLS) return;
  busy = true;
  try {
    record(place, receiver, given, seen.lines);
  } catch {
    // A value that cannot be described must not fail the test that made it.
  } finally {
    busy = false;
  }
}

// Jest gives each test its own globals, but a copy of this object.
Object.assign(process, { reviewrunNote: note });
