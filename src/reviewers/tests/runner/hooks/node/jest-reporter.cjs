// Reports each of jest's tests, from its main process.
"use strict";

const events = require("./events.cjs");
const jest = require("./jest.cjs");

/** @param {any} test @returns {import("./events.cjs").Status} */
function statusOf(test) {
  if (test.status === "failed") return "Failed";
  return test.status === "passed" && !test.failing ? "Passed" : "Skipped";
}

module.exports = class {
  /** @param {any} _ @param {any} result */
  onTestResult(_, result) {
    const file = events.relative(result.testFilePath);
    if (!events.isFileWanted(file)) return;
    for (const test of result.testResults) {
      const id = { file, names: [...test.ancestorTitles, test.title].map(String) };
      const { line } = events.placeOf(result.testFilePath, test.location?.line);
      if (events.isWanted(id)) events.emitTest(id, statusOf(test), line, test.failureMessages[0]);
    }
    const error = result.testExecError;
    if (!error) return;
    // After its tests, as in a hook, a file can still fail.
    if (result.testResults.length > 0) events.emitTest({ file, names: ["outside any test"] }, "Failed", undefined, error);
    else events.emitLoadFailure(file, error);
  }

  onRunComplete() {
    jest.emitEnd();
  }
};
