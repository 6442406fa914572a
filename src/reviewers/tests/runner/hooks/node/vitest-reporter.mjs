// Changes vitest's settings before it runs, and reports each of its tests, from its main process.

import { realpathSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import events from "./events.cjs";
import planted from "./planted.cjs";

const { selection, stopAtFirstFailure } = events.request;

/** @param {any} project */
function configure(project) {
  const { config } = project;
  config.bail = Number(stopAtFirstFailure);
  config.includeTaskLocation = true;
  config.snapshotOptions.updateSnapshot = "none";
  if (!config.runner && !config.browser?.enabled) {
    config.runner = fileURLToPath(new URL("vitest-runner.mjs", import.meta.url));
  }
  if (!selection) return;
  const glob = project.globTestFiles.bind(project);
  const wanted = (/** @type {string[]} */ files) => files.filter((file) => events.isFileWanted(events.relative(file)));
  project.globTestFiles = async (/** @type {unknown[]} */ ...given) => {
    const found = await glob(...given);
    if (Array.isArray(found)) return wanted(found);
    return { ...found, testFiles: wanted(found.testFiles), typecheckTestFiles: wanted(found.typecheckTestFiles) };
  };
}

/** @param {any} task @param {string} file */
function checkForExit(task, file) {
  const isExit = (/** @type {any} */ error) => /^process\.exit (unexpectedly )?called/.test(error?.message);
  if (task.result?.errors?.some(isExit)) events.emit("cutShort", { why: `${file} calls process.exit` });
}

/** @param {any} task @param {import("./events.cjs").TestId} id @param {unknown} hookError That of a suite around it. */
function report(task, id, hookError) {
  const error = task.result?.errors?.[0];
  checkForExit(task, id.file);
  if (task.tasks) {
    const hasRun = task.tasks.some((/** @type {any} */ inner) => ["pass", "fail"].includes(inner.result?.state));
    if (error && hasRun) events.emitTest({ ...id, names: [...id.names, "outside any test"] }, "Failed", undefined, error);
    for (const inner of task.tasks) report(inner, { ...id, names: [...id.names, inner.name] }, hasRun ? hookError : (error ?? hookError));
    if (error && task.tasks.length === 0) events.emitLoadFailure(id.file, error);
    return;
  }
  if (task.name === planted.NAME || !events.isWanted(id)) return;
  const state = task.result?.state ?? task.mode;
  const line = task.location?.line;
  if (state === "fail") events.emitTest(id, "Failed", line, error);
  else if (state === "pass") events.emitTest(id, task.fails ? "Skipped" : "Passed", line);
  else if (hookError) events.emitTest(id, "Failed", line, hookError);
  else if (state === "skip" || state === "todo") events.emitTest(id, "Skipped", line);
  else events.emit("cutShort", { why: `${id.file} exited before it had reported all its tests` });
}

export default class {
  /** @param {any} vitest */
  onInit(vitest) {
    if (!events.claim()) return;
    this.vitest = vitest;
    this.emitEnd = events.begin("Vitest", "vitest");
    // For vitest-runner.mjs, which lies where no package can be found.
    const entry = realpathSync(process.argv[1]);
    process.env.REVIEWRUN_VITEST = path.join(entry.replace(/\/(vitest\.mjs|dist\/[^/]+)$/, ""), "dist");
    vitest.config.bail = Number(stopAtFirstFailure);
    vitest.config.snapshotOptions.updateSnapshot = "none";
    if (selection) {
      vitest.config.passWithNoTests = true;
      vitest.config.coverage.enabled = false;
    }
    vitest.projects.forEach(configure);
  }

  /** Until vitest 3. @param {unknown} _ @param {any[]} errors */
  onFinished(_, errors) {
    this.onTestRunEnd(_, errors);
  }

  /** @param {unknown} _ @param {any[]} errors Those outside any test. */
  onTestRunEnd(_, errors = []) {
    if (!this.emitEnd) return;
    for (const task of this.vitest.state.getFiles()) {
      const file = events.relative(task.filepath);
      report(task, { file, names: [] }, undefined);
      if (["run", "queued"].includes(task.result?.state ?? task.mode)) {
        events.emit("cutShort", { why: `${file} exited before it had reported all its tests` });
      }
    }
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      const file = error.VITEST_TEST_PATH ? events.relative(error.VITEST_TEST_PATH) : "";
      checkForExit({ result: { errors: [error] } }, file);
      events.emitTest({ file, names: ["outside any test"] }, "Failed", undefined, error);
    }
    this.emitEnd();
    this.emitEnd = undefined;
  }
}
