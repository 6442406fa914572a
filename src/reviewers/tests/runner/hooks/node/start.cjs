// Every Node.js process of a run loads this first. It hooks a test runner if one is loaded, and else costs next to nothing.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

const folder = path.resolve(__dirname, "../..");

/** @type {[RegExp, (exported: any) => unknown][]} A hook may return other exports. */
const HOOKS = [
  [/\/mocha\/lib\/mocha\.c?js$/, (exported) => require("./mocha.cjs").hookMocha(exported)],
  [/\/jest-config\/build\/index\.js$/, (exported) => require("./jest.cjs").hookConfig(exported)],
];

function watchModules() {
  const prototype = /** @type {any} */ (Module.prototype);
  const load = prototype.load;
  prototype.load = function (/** @type {string} */ file) {
    load.call(this, file);
    const hook = HOOKS.find(([pattern]) => pattern.test(file));
    if (hook) this.exports = hook[1](this.exports) ?? this.exports;
  };
}

/** The wrapper takes itself off PATH. A script of npm may need it again. */
function keepWrapper() {
  const wrapper = path.join(folder, "bin/node");
  const folders = process.env.PATH?.split(":") ?? [];
  const hasNode = () => folders.some((other) => fs.existsSync(path.join(other, "node")));
  if (!folders.includes(wrapper) && hasNode()) process.env.PATH = [wrapper, ...folders].join(":");
}

function addVitestReporter() {
  const given = process.argv.slice(2);
  if (given.some((argument) => /^(--version|-v|--help|-h|list|bench|init)$/.test(argument))) return;
  const reporters = given.some((argument) => argument.startsWith("--reporter")) ? [] : ["--reporter=default"];
  reporters.push(`--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`);
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...reporters);
}

function start() {
  const entry = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const isPackage = entry.includes("/node_modules/");
  if (/\/(npm|pnpm|yarn|corepack|cross-env)[^/]*\//.test(entry)) keepWrapper();
  watchModules();
  if (/\/vitest\/(vitest\.mjs|dist\/cli[\w-]*\.m?js)$/.test(entry)) {
    addVitestReporter();
  } else if (/\/mocha\/(bin\/_?mocha(\.c?js)?|lib\/cli\/cli\.c?js)$/.test(entry)) {
    require("./mocha.cjs").hookProgram();
  } else if (process.execArgv.includes("--test") || (entry && !isPackage)) {
    require("./node-test.cjs").watch(entry);
  }
}

const probes = path.resolve(folder, "../probes/probes.cjs");
if (fs.existsSync(probes)) require(probes);
if (isMainThread && fs.existsSync(path.join(folder, "request.json"))) start();
