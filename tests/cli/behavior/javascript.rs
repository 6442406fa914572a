//! JavaScript and TypeScript, under each runner and under none.

use super::*;

const QUEUE: &str = r#"'use strict';
const SEPARATOR = /\s*,\s*/;
const clamp = (size) => (size < 1 ? 1 : size);
class Queue {
  #items = [];
  constructor(size) { this.size = clamp(size); }
  #trim() { while (this.#items.length > this.size) this.#items.shift(); }
  push(item) { this.#items.push(item); this.#trim(); }
  all() { return [...this.#items]; }
}
module.exports = { Queue, tags: (text) => text.split(SEPARATOR) };
"#;
const LISTS: &str = r#"export const top = async ({ scores }, count) => [...scores].sort((a, b) => b - a).slice(0, count);
/** @param {string} text */
export default function* words(text) { for (const word of text.split(' ')) if (word) yield word; }
"#;
const QUEUE_TEST: &str = "import lib from './lib/queue.cjs';\nimport { top } from './lib/lists.mjs';\n\
                          const queue = new lib.Queue(3);\nqueue.push('a');\nqueue.push('b');\nqueue.all();\n\
                          lib.tags('a,b');\nawait top({ scores: [3, 2, 1] }, 2);\n";

fn queue(commonjs: &[(&str, &str)], module: &[(&str, &str)]) -> Repo {
    let files: [File; 3] =
        [("lib/queue.cjs", QUEUE, commonjs), ("lib/lists.mjs", LISTS, module), ("test.mjs", QUEUE_TEST, &[])];
    project(testing("node test.mjs"), &files)
}

#[test]
fn commonjs_and_es_modules_are_compared_through_what_they_export() {
    let repo = queue(&[(".shift()", ".pop()"), (r"/\s*,", "/,")], &[("[...scores]", "scores"), ("if (word) ", "")]);
    let report = review(&repo, "", 1);
    let expected = ["top", "words", "lib.tags", "Queue.all"].map(|name| format!("untested-behavior {name}"));
    assert_eq!(found(&report), expected, "{report:#}");
    assert_proven(&repo, &report["findings"][3]);
}

#[test]
fn edits_that_keep_behavior_give_no_finding() {
    let repo = queue(&[("size < 1 ? 1 : size", "Math.max(size, 1)")], &[("[...scores]", "scores.slice()")]);
    let report = review(&repo, "", 0);
    assert_eq!(report["findings"], json!([]));
    assert!(notes(&report).contains("reached the changed lines lib/lists.mjs:1"), "{report:#}");
}

#[test]
fn each_runner_gets_a_test_in_its_own_style_for_an_option_that_no_test_sets() {
    let code = "exports.price = (net, options) => (options.taxed ? net * 2 : net);\n";
    let assert = "const assert = require('node:assert');\n";
    let equal = "assert.deepStrictEqual(price(1, { taxed: true }), 2);";
    let runners = [
        (
            "node --test",
            &*format!("{assert}const {{ test }} = require('node:test');\ntest"),
            "assert.equal(X, 5)",
            equal,
        ),
        ("mocha", &format!("{assert}it"), "assert.equal(X, 5)", equal),
        ("jest --config {}", "test", "expect(X).toBe(5)", "expect(price(1, { taxed: true })).toBe(2);"),
    ];
    for (command, start, check, expected) in runners {
        let check = check.replace('X', "price(5, {})");
        let test = format!("const {{ price }} = require('../price');\n{start}('prices', () => {{ {check}; }});\n");
        let files: [File; 2] = [("price.js", code, &[("* 2", "* 3")]), ("test/price.test.js", &test, &[])];
        let repo = project(testing(command), &files);
        let finding = &review(&repo, "", 1)["findings"][0];
        assert!(finding["proof"].to_string().contains(expected), "{finding:#}");
        if command == "node --test" {
            assert_can_be_accepted(&repo, finding);
        }
    }
}

#[test]
fn typescript_with_jsx_is_loaded_by_the_project_s_own_runner() {
    let code = "/** @jsxRuntime classic @jsx h */\nconst h = (tag: string, _: unknown, text: string) => `<${tag}>${text}`;\n\
                export function label(text: string): string {\n  \
                return /^\\d+px$/.test(text) ? <code>{text}</code> : <b>{text}</b>;\n}\n";
    let test = "import { label } from './label';\n\nit.each([['a', '<b>a']])('%s', (text: string, html: string) => {\n  \
                expect(label(text)).toBe(html);\n});\n";
    let files: [File; 2] = [("src/label.tsx", code, &[(r"\d+", r"\d")]), ("src/label.test.ts", test, &[])];
    let finding = &review(&project(testing("vitest run --globals"), &files), "", 1)["findings"][0];
    assert_eq!((&finding["line"], &finding["tests"]["keep"]["path"]), (&json!(4), &json!("src/label.test.ts")));
    assert!(finding["proof"].to_string().contains("px')).toBe('<code>"), "{finding:#}");
}

#[test]
fn a_loop_that_no_longer_ends_is_a_hang() {
    let code =
        "exports.digits = (n) => { let count = 0; for (; n > 0; n = Math.floor(n / 10)) count++; return count; };\n";
    let test = "require('node:assert').equal(require('./a').digits(12), 2);\nconst a = require('./a');\na.digits(1);\n";
    let files: [File; 2] = [("a.js", code, &[("n > 0", "n !== 0")]), ("test.js", test, &[])];
    assert_eq!(found(&review(&project(testing("node test.js"), &files), "", 1)), ["new-hang a.digits"]);
}

#[test]
fn calls_are_recorded_in_a_helper_that_is_handed_the_function() {
    let helper = "const assert = require('assert');\nexports.check = (work, given, wanted) => assert.equal(work(given), wanted);\n";
    let test = "const { check } = require('./helper');\nconst { size } = require('../a');\ncheck(size, 'ab', 2);\n";
    let code = "exports.size = (text) => text.trim().length;\n";
    let files: [File; 3] =
        [("a.js", code, &[(".trim()", "")]), ("test/helper.js", helper, &[]), ("test/a.js", test, &[])];
    assert_eq!(found(&review(&project(testing("node test/a.js"), &files), "", 1)), ["untested-behavior size"]);
}
