//! The `behavior` reviewer on real Python and Node.js, in bubblewrap.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::program::{fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

/// A path, its text at the base, and the replacements that make the head.
type File<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)]);

const CART: &str = r#"from dataclasses import dataclass
from .money import cents

@dataclass
class Item:
    name: str
    price: int

def _rebate(total):
    return 5 if total >= 100 else 0

class Cart:
    def __init__(self, limit=10):
        self._limit, self._items = limit, []

    def add(self, item):
        if len(self._items) >= self._limit:
            raise ValueError("full")
        self._items.append(item)

    def total(self):
        total = sum(item.price for item in self._items)
        return cents(total - _rebate(total))

def median(prices):
    return sorted(prices)[len(prices) // 2] if prices else 0

async def names(count: int):
    return [f"n{number}" for number in range(count % 5)]

def powers(base):
    """
    >>> next(powers(2))
    1
    """
    power = 1
    while True:
        yield power
        power = power * base % 1000

def digits(number: int):
    found = 0
    while number > 0:
        number, found = number // 10, found + 1
    return found
"#;
const CART_TEST: &str = "from shop.cart import *\n\ndef test_cart():\n    cart = Cart()\n    cart.add(Item('pen', 3))\n    \
                         assert cart.total() == 300\n    assert median([2, 1, 3]) == 2\n";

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

fn project(behavior: Value, files: &[File]) -> Repo {
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", json!({"reviewers": [{"name": "drift", "behavior": behavior}]}).to_string());
    for (path, text, _) in files {
        repo.write(path, text);
    }
    repo.branch_off("work");
    for (path, text, edits) in files {
        let edit = |text: String, (old, new): &(&str, &str)| {
            assert!(text.contains(old), "{old}");
            text.replace(old, new)
        };
        repo.write(path, edits.iter().fold(text.to_string(), edit));
    }
    repo.commit();
    repo
}

/// With a budget that a busy machine cannot use up.
fn testing(script: &str) -> Value {
    json!({"test": script, "budget": "3m"})
}

fn shop(edits: &[(&str, &str)]) -> Repo {
    let files: [File; 4] = [
        ("src/shop/__init__.py", "", &[]),
        ("src/shop/money.py", "def cents(amount):\n    return amount * 100\n", &[]),
        ("src/shop/cart.py", CART, edits),
        ("tests/test_cart.py", CART_TEST, &[]),
    ];
    project(testing("PYTHONPATH=src pytest -q"), &files)
}

fn queue(commonjs: &[(&str, &str)], module: &[(&str, &str)]) -> Repo {
    let files: [File; 3] =
        [("lib/queue.cjs", QUEUE, commonjs), ("lib/lists.mjs", LISTS, module), ("test.mjs", QUEUE_TEST, &[])];
    project(testing("node test.mjs"), &files)
}

#[track_caller]
fn review(repo: &Repo, options: &str, code: i32) -> Value {
    let mut command = reviewrun(repo.path(), &format!("review --base main --format json {options}"));
    run(command.env("PATH", tools::path())).expect(code, &[]).json()
}

/// Each finding's rule and function. Its test is run as its author would run it, on both sides.
#[track_caller]
fn proven(repo: &Repo, report: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let test = finding["proof"].as_str().unwrap();
        let words: Vec<_> = test.lines().next().unwrap().rsplit(' ').collect();
        for (branch, passes) in [("main", true), ("work", false)] {
            repo.switch(branch).write(words[0], test);
            let ran =
                run(Command::new(words[1]).arg(words[0]).current_dir(repo.path()).env("PYTHONDONTWRITEBYTECODE", "1"));
            assert_eq!(ran.code == 0, passes, "on {branch}:\n{test}\n{}{}", ran.out, ran.err);
            repo.remove(words[0]);
        }
        format!(
            "{} {}",
            finding["rule"].as_str().unwrap(),
            finding["message"].as_str().unwrap().split('`').nth(1).unwrap()
        )
    };
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_python_package_is_probed_and_crashes_and_hangs_come_first() {
    let repo = shop(&[
        (">= 100", "> 100"),
        (">= self._limit", "> self._limit"),
        (" if prices else 0", ""),
        ("count % 5)]", "count % 5)] or None"),
        ("% 1000", "% 10000"),
        ("number > 0", "number != 0"),
    ]);
    let report = review(&repo, "", 0);
    let changed = ["_rebate", "Cart.add", "names", "powers"].map(|name| format!("changed-behavior {name}"));
    assert_eq!(proven(&repo, &report), [&["new-crash median".into(), "new-hang digits".into()], &changed[..]].concat());
    let told = fields(&report["findings"], &["severity", "line", "trigger", "consequence"]);
    assert_eq!(
        told[0],
        "warning 26 median([]) The base returns 0; the head raises IndexError (list index out of range)."
    );
    assert_eq!(told[2], "warning 10 _rebate(100) The base returns 5; the head returns 0.");
    assert_eq!(told[4], "warning 29 names(0) The base returns []; the head returns None.");
}

#[test]
fn commonjs_and_es_modules_are_probed_down_to_what_they_do_not_export() {
    let commonjs = [("size < 1", "size < 0"), (".shift()", ".pop()"), (r"/\s*,", "/,")];
    let repo = queue(&commonjs, &[("[...scores]", "scores"), ("if (word) ", "")]);
    let report = review(&repo, "", 0);
    let expected = ["top", "words", "tags", "clamp", "Queue.push"].map(|name| format!("changed-behavior {name}"));
    let mut found = proven(&repo, &report);
    // The private method shows in either of its class's.
    found[4] = found[4].replace("Queue.all", "Queue.push");
    assert_eq!(found, expected, "{report:#}");
}

#[test]
fn an_option_that_no_test_sets_is_tried() {
    let code = "exports.price = (net, options) => (options.taxed ? net * 1.2 : net);\n";
    let repo = project(testing("node -e 'require(\"./a.js\").price(5, {})'"), &[("a.js", code, &[("1.2", "1.25")])]);
    assert_eq!(fields(&review(&repo, "", 0)["findings"], &["trigger"]), [r#"price(1, {"taxed": true})"#]);
}

#[test]
fn edits_that_keep_behavior_give_no_finding() {
    let python = shop(&[
        (
            "_rebate(total):\n    return 5 if total >= 100 else 0",
            "_rebate(total):\n    return total - 5 * (total > 99)",
        ),
        ("total - _rebate(total)", "_rebate(total)"),
        ("._items", "._held"),
        ("if prices else", "if len(prices) > 0 else"),
    ]);
    let javascript = queue(&[("size < 1 ? 1 : size", "Math.max(size, 1)")], &[("[...scores]", "scores.slice()")]);
    for repo in [python, javascript] {
        let report = review(&repo, "", 0);
        assert_eq!(report["findings"], json!([]));
        assert!(report["reviewers"][0]["notes"].to_string().contains("saw no difference in"), "{report:#}");
    }
}

#[test]
fn what_changes_from_run_to_run_and_what_cannot_be_called_are_notes() {
    let code = "import random\ndef roll(sides: int):\n    return random.random() * sides\n\
                def ask(connection):\n    return connection.query(1)\n";
    let report =
        review(&project(testing("true"), &[("a.py", code, &[("* sides", "* (sides)"), ("(1)", "(2)")])]), "", 0);
    assert_eq!(report["findings"], json!([]));
    let notes = report["reviewers"][0]["notes"].to_string();
    assert!(notes.contains("roll that did not repeat") && notes.contains("could not call `ask` in a.py"), "{notes}");
}

#[test]
fn a_blocker_keeps_its_identity_until_it_is_fixed() {
    let code = "\u{feff}def first(names: list[str]):\r\n\treturn names[0] if names else ''\r\n";
    let behavior = json!({"test": "true", "budget": "3m", "block": "crashes"});
    let repo = project(behavior, &[("a.py", code, &[(" if names else ''", "")])]);
    let first = review(&repo, "", 1);
    repo.write("a.py", "# Moved.\n\ndef first(names: list[str]):\n    return min(names[:1])\n").commit();
    assert_eq!(fields(&review(&repo, "", 1)["findings"], &["id"]), fields(&first["findings"], &["id"]));
    repo.write("a.py", "def first(names: list[str]):\n    return min(names[:1], default='')\n").commit();
    assert_eq!(fields(&review(&repo, "", 0)["findings"], &["state"]), ["Fixed"]);
}

#[test]
fn a_probe_that_fell_short_never_passes() {
    let sound = "def twice(number: int):\n    return number * 2\n";
    let cases = [
        ("exit 1", sound, "", "`behavior.test` exited with code 1"),
        ("no-such-runner", sound, "", "exited with code 127"),
        ("true", &format!("import no_such_module\n{sound}"), "", "No module named 'no_such_module'"),
        ("true", "def twice(link):\n    return link.get() * 2\n", "", "could call no changed function"),
        ("true", sound, "--no-sandbox", "only in a sandbox"),
    ];
    for (test, code, options, expected) in cases {
        let report = review(&project(testing(test), &[("a.py", code, &[("* 2", "* (2)")])]), options, 3).to_string();
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn tests_that_fail_only_for_the_recorder_do_not_count_as_failed() {
    let files: [File; 1] = [("a.py", "def twice(number: int):\n    return number * 2\n", &[("* 2", "+ number")])];
    review(&project(testing("test $(wc -l <a.py) = 2"), &files), "", 0);
}

#[test]
fn a_change_of_comments_alone_runs_nothing() {
    let files: [File; 1] =
        [("a.py", "def one():\n    return 1\n", &[("    return 1", "    'One.'\n    return 1  # one")])];
    assert!(review(&project(testing("false"), &files), "", 0).to_string().contains("found no changed"));
}

#[test]
fn too_many_definitions_on_either_side_are_named() {
    let many: String = (0..3001).map(|number| format!("a{number} = 1\n")).collect();
    for (base, head) in [(many.as_str(), "b = 1\n"), ("b = 1\n", many.as_str())] {
        let report = review(&project(testing("true"), &[("a.py", base, &[(base, head)])]), "", 3).to_string();
        assert!(report.contains("more than 3,000 definitions"), "{report}");
    }
}

#[test]
fn a_syntax_error_is_not_taken_for_a_change_of_nothing() {
    let files: [File; 1] = [("a.py", "def next_to(number: int):\n    return number + 1\n", &[("int):", "int)")])];
    let report = review(&project(testing("true"), &files), "", 3).to_string();
    assert!(report.contains("does not load on the head: SyntaxError"), "{report}");
}
