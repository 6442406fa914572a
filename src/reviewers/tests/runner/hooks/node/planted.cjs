// The planted failure: assertions that must fail, unless something has disarmed them.
"use strict";

const assert = require("node:assert");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const { checkout, emit, sourceOf } = require("./events.cjs");

const NAME = "a failure that reviewrun plants";
const nothing = () => undefined;

/** @typedef {Record<string, unknown[]>} FalseClaims The arguments of each assertion. */

/** @type {FalseClaims} */
const ASSERT = {
  ok: [false],
  equal: [1, 2],
  notEqual: [1, 1],
  strictEqual: [1, 2],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  deepStrictEqual: [[1], [2]],
  match: ["a", /b/],
  throws: [nothing],
};
/** @type {FalseClaims} The value, and then the matcher's arguments. */
const MATCHERS = {
  toBe: [1, 2],
  toEqual: [[1], [2]],
  toStrictEqual: [[1], [2]],
  toBeTruthy: [false],
  toBeFalsy: [true],
  toBeCloseTo: [1, 2],
  toContain: [[], 1],
  toHaveLength: [[], 1],
  toMatch: ["a", /b/],
  toMatchObject: [{ a: 1 }, { a: 2 }],
  toThrow: [nothing],
};

/** @param {string} name @param {() => unknown} claim */
function expectFailure(name, claim) {
  try {
    claim();
  } catch {
    return;
  }
  emit("disarmed", { why: `\`${name}\` does not fail on a claim that is false` });
}

/** @param {string} name @param {any} library */
function checkAssert(name, library) {
  // Without a message, `ok` would parse its caller's file.
  for (const [method, given] of Object.entries(ASSERT)) {
    expectFailure(`${name}.${method}`, () => library[method](...given, ...(method === "ok" ? [NAME] : [])));
  }
}

function checkNodeAssert() {
  checkAssert("assert", assert);
  checkAssert("assert.strict", assert.strict);
}

/** @param {any} expect That of jest or vitest. */
function checkExpect(expect) {
  for (const [matcher, [value, ...given]] of Object.entries(MATCHERS)) {
    expectFailure(`expect().${matcher}`, () => expect(value)[matcher](...given));
  }
}

/** @param {any} chai */
function checkChai(chai) {
  checkAssert("chai.assert", chai.assert);
  expectFailure("expect().to.equal", () => chai.expect(1).to.equal(2));
  expectFailure("expect().to.deep.equal", () => chai.expect([1]).to.deep.equal([2]));
  expectFailure("expect().to.be.true", () => chai.expect(false).to.be.true);
  expectFailure("expect().to.throw", () => chai.expect(nothing).to.throw());
}

/** @param {string} file From the repository's root. */
function usesChai(file) {
  return /["']chai["']/.test(sourceOf(file));
}

/** Checks the copies of chai that are loaded, or that these test files import. @param {string[]} files */
async function checkLoadedChai(files) {
  const loaded = Object.keys(require.cache).filter((file) => /\/node_modules\/chai\/(index|chai)\.js$/.test(file));
  const user = files.find(usesChai);
  try {
    if (user) loaded.push(createRequire(path.resolve(checkout, user)).resolve("chai"));
    for (const file of new Set(loaded)) {
      const chai = require.cache[file]?.exports ?? (await import(pathToFileURL(file).href));
      checkChai(chai.default ?? chai);
    }
  } catch {
    // The file only mentions it.
  }
}

function fail() {
  throw new assert.AssertionError({ message: NAME });
}

/** @param {string} runner */
function emitNotReported(runner) {
  emit("disarmed", { why: `${runner} does not report a test that fails` });
}

module.exports = { NAME, checkChai, checkExpect, checkLoadedChai, checkNodeAssert, emitNotReported, fail, usesChai };
