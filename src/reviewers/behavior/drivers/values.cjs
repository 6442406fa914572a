// Describes JavaScript values in the form that `value.rs` reads.
'use strict';

const { types } = require('node:util');

const MOST_ITEMS = 100;
const MOST_CHARACTERS = 2000;
const MOST_NODES = 2000;
const DEEPEST = 8;

/** @typedef {any} Json */
/** @typedef {(value: any, describe: (part: any) => Json) => Json} Other */

/**
 * Plain data is described here, and all else by `other`. A test runner's values may be of another realm.
 * @param {any} whole
 * @param {Other} other
 * @returns {Json}
 */
function describe(whole, other) {
  let left = MOST_NODES;
  /** @type {(value: any, depth: number) => Json} */
  const visit = (value, depth) => {
    if (--left < 0 || depth > DEEPEST) return 'unknown';
    /** @param {any} part */
    const inner = (part) => visit(part, depth + 1);
    return scalar(value) ?? collection(value, inner) ?? other(value, inner);
  };
  return visit(whole, 0);
}

/** @param {any} value */
function scalar(value) {
  if (Object.is(value, -0)) return { float: '-0' };
  if (Number.isSafeInteger(value)) return { int: value };
  if (Number.isFinite(value)) return { float: String(value) };
  if (value === null || value === undefined || typeof value === 'number') return { code: String(value) };
  if (typeof value === 'boolean') return { bool: value };
  if (typeof value === 'bigint') return { code: `${value}n` };
  if (types.isRegExp(value)) return { code: String(value) };
  if (typeof value !== 'string' || value.length > MOST_CHARACTERS) return undefined;
  return /\p{Surrogate}/u.test(value) ? { code: JSON.stringify(value) } : { text: value };
}

/** @type {Other} */
function collection(value, inner) {
  if (typeof value !== 'object') return undefined;
  const isShort = (value.length ?? value.size ?? 0) <= MOST_ITEMS;
  /** @type {(kind: string, entries: any[][]) => Json} */
  const pairs = (kind, entries) => ({ pairs: [kind, entries.map((pair) => pair.map(inner))] });
  if (Array.isArray(value)) {
    // With holes or extra keys it equals no literal.
    const isPlain = isShort && Object.keys(value).length === value.length;
    return isPlain ? { items: ['list', Array.from(value, inner)] } : undefined;
  }
  if (types.isSet(value) && isShort) return { items: ['set', Array.from(value, inner)] };
  if (types.isMap(value) && isShort) return pairs('map', [...value]);
  if (Buffer.isBuffer(value) && isShort) return { bytes: value.toString('latin1') };
  const parent = Object.getPrototypeOf(value);
  if (parent === null) return pairs('bare', Object.entries(value));
  return Object.getPrototypeOf(parent) === null && parent.constructor?.name === 'Object'
    ? pairs('dict', Object.entries(value))
    : undefined;
}

/**
 * The code that gets each part of a value that its user can see.
 * @param {any} value
 */
function waysInto(value) {
  if (typeof value === 'string') return ['{}.length', `{}.slice(0, ${MOST_ITEMS})`, `{}.slice(-${MOST_ITEMS})`];
  if (typeof value !== 'object') return [];
  if (types.isDate(value)) return ['{}.getTime()'];
  if (Array.isArray(value) || types.isTypedArray(value)) {
    return ['{}.length', `[...{}.slice(0, ${MOST_ITEMS})]`, `[...{}.slice(-${MOST_ITEMS})]`];
  }
  const inherited = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value)));
  const names = [...Object.keys(value), ...inherited.filter(([, { get }]) => get).map(([name]) => name)];
  const ways = names.filter((name) => /^[a-z]\w*$/i.test(name)).map((name) => `{}.${name}`);
  if (value[Symbol.iterator]) ways.push('take({})');
  if (value.toString !== Object.prototype.toString) ways.push('String({})');
  return ways;
}

/** @param {Iterable<any>} items */
function take(items) {
  const taken = [];
  for (const item of items) if (taken.push(item) === MOST_ITEMS) break;
  return taken;
}

/**
 * Describes a result.
 * @type {Other}
 */
function observed(value, inner) {
  const parts = waysInto(value).flatMap((way) => {
    try {
      const part = new Function('value', 'take', `return ${way.replace('{}', 'value')}`)(value, take);
      return typeof part === 'function' ? [] : [[way, inner(part)]];
    } catch {
      return [];
    }
  });
  return { object: [value.constructor?.name ?? typeof value, parts] };
}

module.exports = { MOST_ITEMS, describe, observed, take };
