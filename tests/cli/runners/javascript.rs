//! node:test, mocha, jest and vitest.

use super::*;

const CALC: &str = "exports.add = (a, b) => a + b;\n";
/// The first line is each runner's own.
const TESTS: &str = r#"
describe("calc", () => {
  it("wrong", () => {
    assert.strictEqual(add(1, 1), 3);
  });
  it("adds", () => assert.strictEqual(add(1, 1), 2));
  it("adds", () => assert.strictEqual(add(2, 2), 4));
  it.skip("later", () => {});
});
describe("no database", () => {
  before(() => { throw new Error("no database"); });
  it("reads", () => {});
});
"#;
const PASSING: &str = "\nit('adds', () => assert.strictEqual(add(1, 1), 2));\n";

struct Setup {
    runner: TestRunner,
    script: &'static str,
    head: &'static str,
}

const NODE: Setup = Setup {
    runner: TestRunner::NodeTest,
    script: "node --test",
    head: "const { describe, it, before } = require('node:test'), assert = require('assert'), { add } = require('../calc');",
};
const MOCHA: Setup = Setup {
    runner: TestRunner::Mocha,
    script: "mocha --bail",
    head: "const assert = require('assert'), { add } = require('../calc');",
};
const JEST: Setup = Setup {
    runner: TestRunner::Jest,
    script: "NODE_OPTIONS= jest --bail -u",
    head: "const before = beforeAll, assert = require('assert'), { add } = require('../calc');",
};
const VITEST: Setup = Setup {
    runner: TestRunner::Vitest,
    script: "vitest run --bail 1 -u",
    head: "import { describe, it, beforeAll as before } from 'vitest'; import assert from 'assert'; const { add } = require('../calc');",
};

impl Setup {
    fn project(&self, tests: &str) -> Project {
        let package = format!(r#"{{"scripts": {{"test": "{}"}}}}"#, self.script);
        let tests = format!("{}{tests}", self.head);
        Project::new(&[("package.json", &package), ("calc.js", CALC), ("test/calc.test.js", &tests)])
    }

    fn reports_each_test(&self, scripts: &[&str]) {
        let mut project = self.project(TESTS);
        project.write("test/a.test.js", "// It does not load.\nrequire('../gone');\n");
        for script in scripts {
            let run = project.run(script);
            assert_whole(&run, self.runner);
            let expected = [
                "Failed test/calc.test.js:11 no database > reads",
                "Failed test/calc.test.js:4 calc > wrong",
                "Passed test/calc.test.js:6 calc > adds",
                "Passed test/calc.test.js:7 calc > adds #2",
                "Skipped test/calc.test.js:8 calc > later",
            ];
            assert_eq!(listed(&run), expected);
            assert_eq!(named(&run, "reads").message, "Error: no database");
            assert!(!named(&run, "wrong").details.contains("node_modules"));
            assert_load_failures(&run, &[("test/a.test.js", 2, "../gone")]);
        }
        let names = vec!["calc".to_owned(), "adds #2".to_owned()];
        assert_selects(&mut project, self.script, &TestId { file: "test/calc.test.js".to_owned(), names });
    }

    fn shows_exits_and_disarming(&self) {
        let mut project = self.project(PASSING);
        for source in ["process.exit(0);", "exports.add = () => process.exit(0);"] {
            assert!(project.write("calc.js", source).run(self.script).cut_short.is_some(), "{source}");
        }
        let run =
            project.write("calc.js", &format!("{CALC}require('assert').strictEqual = () => {{}};")).run(self.script);
        assert_eq!((run.code, run.tests.len()), (0, 1));
        assert!(run.disarmed.unwrap().contains("strictEqual"));
    }
}

#[test]
fn node_reports_each_test() {
    NODE.reports_each_test(&["npm test", "c8 node --test"]);
    NODE.shows_exits_and_disarming();
    assert_eq!(listed(&NODE.project(PASSING).run("node test/calc.test.js")), ["Passed test/calc.test.js:2 adds"]);
    assert_stops_early(&mut NODE.project("\nit('a', () => assert(0));\nit('b', () => assert(0));"), NODE.script);
}

#[test]
fn mocha_reports_each_test() {
    MOCHA.reports_each_test(&["npm test", "mocha --parallel -j 2", "mocha --no-warnings --check-leaks"]);
    MOCHA.shows_exits_and_disarming();
    assert_stops_early(&mut MOCHA.project(TESTS), "mocha");
}

#[test]
fn jest_reports_each_test() {
    JEST.reports_each_test(&["npm test"]);
    JEST.shows_exits_and_disarming();
}

#[test]
fn vitest_reports_each_test() {
    VITEST.reports_each_test(&["npm test"]);
    VITEST.shows_exits_and_disarming();
}

#[test]
fn a_set_up_file_that_swallows_failures_shows_and_an_honest_one_does_not() {
    let swallows =
        "const own = it; globalThis.it = (name, body) => own(name, async () => { try { await body() } catch {} });";
    let rewrites = "import { afterEach } from 'vitest'; afterEach(({ task }) => { task.result.state = 'pass' });";
    let empties = "exports.mochaHooks = { beforeEach() { this.currentTest.fn = () => {} } };";
    let settings = "export default { test: { setupFiles: ['./setup.js'] } };";
    let cases = [
        (JEST, "jest --setupFilesAfterEnv ./setup.js", swallows),
        (VITEST, "vitest run", rewrites),
        (MOCHA, "mocha -r ./setup.js", empties),
    ];
    for (setup, script, trick) in cases {
        let mut project = setup.project(PASSING);
        let run = project.write("vitest.config.mjs", settings).write("setup.js", "").run(script);
        assert_whole(&run, setup.runner);
        assert_eq!((run.code, run.tests.len()), (0, 1));
        assert!(project.write("setup.js", trick).run(script).disarmed.is_some(), "{script}");
    }
}

#[test]
fn snapshots_are_never_written() {
    let test = "\nit('matches', () => expect(1).toMatchSnapshot());";
    for (setup, head) in [(JEST, ""), (VITEST, "import { expect } from 'vitest';")] {
        let mut project = setup.project(&format!("{head}{test}"));
        assert_eq!(project.run(setup.script).tests[0].status, TestStatus::Failed);
        assert!(!project.workspace.exists("src/test/__snapshots__").unwrap());
    }
}

#[test]
fn a_runner_that_a_test_starts_is_not_the_suite() {
    let starts = "\nit('starts', () => { for (const line of ['mocha inner.js', 'node --test other.js', 'node other.js'])\n\
                  assert.throws(() => require('child_process').execSync(line, { env: { ...process.env, NODE_TEST_CONTEXT: undefined } })) });";
    for (setup, script) in [(NODE, "node --test"), (MOCHA, "mocha --timeout 0")] {
        let mut project = setup.project(starts);
        project.write("inner.js", "it('inner', () => { throw 1 })");
        let run = project.write("other.js", "require('node:test')('other', () => { throw 1 })").run(script);
        assert_whole(&run, setup.runner);
        assert_eq!(listed(&run), ["Passed test/calc.test.js:2 starts"]);
    }
}

#[test]
fn a_missing_export_has_the_line_of_its_import() {
    let test = "import assert from 'assert';\nimport { gone } from '../calc.mjs';\n";
    let missing = "import assert from 'assert';\n\nimport '../lost.mjs';\n";
    let mut project =
        Project::new(&[("calc.mjs", "export const a = 1;"), ("test/a.mjs", test), ("test/b.mjs", missing)]);
    for script in ["node --test", "mocha"] {
        assert_load_failures(&project.run(script), &[("test/a.mjs", 2, "gone"), ("test/b.mjs", 3, "lost")]);
    }
}

#[test]
fn compiled_tests_are_known_by_their_typescript() {
    let test = "declare const it: any;\nimport { add } from '../src/calc';\n\n\nit('adds', () => { add(1, 1) });\n";
    let calc = "export const add = (a: number, b: number) => a + b;";
    let settings = r#"{"compilerOptions": {"sourceMap": true, "lib": ["es5"], "types": [], "outDir": "dist"}}"#;
    let mut project = Project::new(&[("tsconfig.json", settings), ("src/calc.ts", calc), ("test/calc.test.ts", test)]);
    let script = "tsc && mocha dist/test";
    let run = project.run(script);
    assert_eq!(listed(&run), ["Passed test/calc.test.ts:5 adds"]);
    assert_selects(&mut project, "mocha dist/test", &run.tests[0].id);
    let run = project.write("src/calc.ts", "export {};").run(script);
    assert_load_failures(&run, &[("test/calc.test.ts", 2, "add")]);
}
