// Changes jest's settings as it reads them, so that it uses our reporter and our runner of test files.
"use strict";

const path = require("node:path");

/** @param {string} text */
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** @param {any} exported Those of the package jest-config. */
function hookConfig(exported) {
  const readConfigs = async (/** @type {any} */ options, /** @type {unknown[]} */ ...more) => {
    const events = require("./events.cjs");
    const onlyLists = options.listTests || options.showConfig || options.clearCache;
    if (onlyLists || !events.claim()) return exported.readConfigs(options, ...more);
    module.exports.emitEnd = events.begin("Jest", "jest");
    const { globalConfig, configs, ...rest } = await exported.readConfigs(options, ...more);
    return { ...rest, globalConfig: withReporter(globalConfig), configs: configs.map(withRunner) };
  };
  return { __esModule: true, ...exported, readConfigs };
}

/** @param {any} config */
function withReporter(config) {
  const { selection, stopAtFirstFailure } = require("./events.cjs").request;
  return Object.freeze({
    ...config,
    ...(selection && { passWithNoTests: true, collectCoverage: false, coverageThreshold: undefined }),
    bail: Number(stopAtFirstFailure),
    ci: true,
    updateSnapshot: "none",
    // Ours is first: with `bail`, another may end the process.
    reporters: [[path.join(__dirname, "jest-reporter.cjs"), {}], ...(config.reporters ?? [["default", {}]])],
  });
}

/** @param {any} config That of one project. */
function withRunner(config) {
  const { selection } = require("./events.cjs").request;
  // By its name alone, since jest may run a compiled copy.
  const wanted = Object.keys(selection ?? {}).map((file) => escaped(path.parse(file).name));
  const unwanted = selection ? [`^(?!.*/(?:${wanted.join("|")})\\.\\w+$)`] : [];
  return Object.freeze({
    ...config,
    testLocationInResults: true,
    testPathIgnorePatterns: [...config.testPathIgnorePatterns, ...unwanted],
    transformIgnorePatterns: [...config.transformIgnorePatterns, `^${escaped(__dirname)}/`],
    testRunner: path.join(__dirname, "jest-runner.cjs"),
    reviewrunTestRunner: config.testRunner,
  });
}

module.exports = { hookConfig, emitEnd: () => {} };
