// What probed JavaScript calls. It records each probe once for each test, and switches one mutant on.
"use strict";

// Taken before any test can replace them.
const { openSync, writeSync } = require("node:fs");
const path = require("node:path");

/** They would only object to the probes. */
const LINTERS = /\/node_modules\/(\.bin\/)?(eslint|xo|standard|prettier|(@biomejs\/)?biome|oxlint|jshint|tsd)(\/|$)/;
const entry = process.argv[1] ?? "";
const isTypeCheck = /\/(vue-)?tsc$/.test(entry) && process.argv.includes("--noEmit");
if (!process.env.REVIEWRUN_TEST && (LINTERS.test(entry) || isTypeCheck)) process.exit(0);

const hits = openSync(path.join(__dirname, "hits"), "a");
const trials = openSync(path.join(__dirname, "trials"), "a");

const state = {
  mutant: Number(process.env.REVIEWRUN_MUTANT ?? -1),
  /** A process that a test starts works for that test. */
  test: process.env.REVIEWRUN_TEST ?? "",
  /** How many hits there were in this test. */
  count: 0,
  /** More hits than this are a hang. */
  limit: Infinity,
  /** @type {Set<number>} */
  recorded: new Set(),
};
/** @type {Set<number>} */
const recent = new Set();

/** @param {number} probe */
function hit(probe) {
  state.count += 1;
  if (state.count > state.limit) throw new Error("the mutant hangs");
  if (!recent.has(probe)) {
    recent.add(probe);
    record(probe);
  }
  return probe === state.mutant;
}

/** @param {number} probe */
function record(probe) {
  if (state.recorded.has(probe)) return;
  state.recorded.add(probe);
  if (state.mutant < 0) writeSync(hits, `${probe}\t${state.test}\n`);
  else if (probe === state.mutant) writeSync(trials, `${probe}\treached\t\n`);
}

/** Later hits are those of this test, or with "" of none. @param {string} test */
function enter(test) {
  state.test = test;
  state.count = 0;
  state.recorded.clear();
  recent.clear();
}

/** The probes that were hit since the last take, or since the test began. */
function take() {
  const taken = [...recent];
  recent.clear();
  return taken;
}

// jest gives each test file new globals and a copy of `process`, in which a function is still the same.
const probes = Object.assign(hit, { enter, take, state, require, folder: __dirname });
Object.assign(process, { reviewrunProbes: probes });
module.exports = probes;
