//! Whether the tests hold the change, with each real runner. The change adds a source file, whose comments say what is
//! found on each line.

use serde_json::{Value, json};

use crate::support::program::{Ran, fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

const PYTHON: &str = r#"import logging

def fee(total):
    logging.info("total %d", total + 1)
    if total < 0:  # untested-change
        raise ValueError("negative")  # untested-code
    if total >= 100:  # untested-change
        return 0
    return 5

def digits(number):
    count = 0
    while number != 0:
        number = number // 10
        count += 1
    return count
"#;
const PYTHON_TESTS: &str = "import unittest, cart\nclass Cart(unittest.TestCase):\n    \
                            def test_free(self): assert cart.fee(200) == 0\n    \
                            def test_paid(self): assert cart.fee(50) == 5\n    \
                            def test_digits(self): assert cart.digits(123) == 3\n";

const SCRIPT: &str = r#"function fee(total) {
  console.debug('total', total + 1)
  if (total < 0) { // untested-change
    throw new Error('negative') // untested-code
  }
  if (total >= 100) // untested-change
    return 0
  return 5
}
function digits(number) {
  let count = 0
  while (number !== 0) {
    number = Math.floor(number / 10)
    count += 1
  }
  return count
}
"#;
/// The hook shows that each trial gets the test's set-up.
const SCRIPT_TESTS: &str = "let totals\nbeforeEach(() => { totals = [50, 200] })\n\
                            it('free', () => assert.equal(fee(totals.pop()), 0))\n\
                            it('paid', async () => assert.equal(fee(totals.shift()), 5))\n\
                            it('digits', () => assert.equal(digits(123), 3))\n";

const GO: &str = r#"package cart

import "log"

func Fee(total int) int {
	log.Println("total", total+1)
	if total < 0 { // untested-change
		panic("negative") // untested-code
	}
	if total >= 100 { // untested-change
		return 0
	}
	return 5
}

func Digits(number int) int {
	count := 0
	for number != 0 {
		number = number / 10
		count++
	}
	return count
}

type name string

func Mark(text name) name {
	name := text[:]
	return name
}
"#;

const RUST: &str = r#"pub fn fee(total: i32) -> i32 {
    eprintln!("total {}", total + 1);
    if total < 0 { // untested-change
        panic!("negative"); // untested-code
    }
    if total >= 100 { // untested-change
        return 0;
    }
    5
}

/// ```
/// assert_eq!(cart::cart::digits(123), 3);
/// ```
pub fn digits(mut number: u32) -> u32 {
    let mut count = 0;
    while number != 0 {
        number /= 10;
        count = u32::wrapping_add(count, 1);
    }
    count
}

pub fn first(items: &[u8]) -> u8 {
    match items.first() {
        Some(item) => *item,
        None => 7, // untested-code
    }
}

pub fn since(start: std::time::Instant) -> std::time::Duration {
    std::cmp::min(start - start, std::time::Duration::ZERO)
}
"#;

/// The base has these files, and the head adds or rewrites those.
fn project(tests: Value, base: &[(&str, &str)], head: &[(&str, &str)]) -> Repo {
    let repo = Repo::new();
    let setup = format!("ln -sfn {}/node_modules .", tools::folder().display());
    let is_go = base.iter().any(|(path, _)| *path == "go.mod");
    let workspace = json!({"setup": setup, "keep": Vec::from_iter(is_go.then_some("~/.cache/go-build"))});
    let policy = json!({"reviewers": [{"name": "tests", "tests": tests, "workspace": workspace}]});
    base.iter().for_each(|(path, text)| _ = repo.write(path, text));
    repo.write(".reviewrun.yaml", policy.to_string()).branch_off("work");
    head.iter().for_each(|(path, text)| _ = repo.write(path, text));
    repo
}

fn review(repo: &Repo) -> Ran {
    run(reviewrun(repo.path(), "review --format json").envs(tools::variables()))
}

/// The script fails when a workspace starts it more often than this, so that no mutant can have a start of its own.
fn starting_at_most(times: usize, script: &str) -> Value {
    json!({"run": format!("echo >>/tmp/starts; test $(wc -l </tmp/starts) -le {times}; {script}")})
}

#[track_caller]
fn assert_finds(repo: &Repo, path: &str, counts: &str) {
    let ran = review(repo);
    let marks =
        |(number, line): (u32, &str)| Some(format!("untested-{} {path} {number}", line.split_once("untested-")?.1));
    let expected: Vec<_> = (1..).zip(repo.read(path).lines()).filter_map(marks).collect();
    let ran = ran.expect(0, &[counts]);
    assert_eq!(fields(&ran.json()["findings"], &["rule", "file", "line"]), expected);
}

const NINE_MUTANTS: &str = "mutation: 9 eligible lines, 9 mutants, 7 killed, 2 survived, 0 left out";

#[test]
fn in_python() {
    for script in ["pytest", "pytest -n 2", "python -m unittest"] {
        let head = [("cart.py", PYTHON), ("test_cart.py", PYTHON_TESTS)];
        let old_test = "import unittest\nclass Old(unittest.TestCase):\n    def test(self): pass\n";
        let repo = project(starting_at_most(2, script), &[("test_old.py", old_test)], &head);
        assert_finds(&repo, "cart.py", NINE_MUTANTS);
    }
}

#[test]
fn in_javascript() {
    let source = format!("{SCRIPT}module.exports = {{ fee, digits }}\n");
    let from_node = "const { it, beforeEach } = require('node:test')\n";
    for (script, heading) in [("mocha *.test.js", ""), ("jest", ""), ("node --test", from_node)] {
        let imports = "const assert = require('assert')\nconst { fee, digits } = require('./cart')\n";
        let (old_test, tests) =
            (format!("{heading}it('old', () => {{}})"), format!("{heading}{imports}{SCRIPT_TESTS}"));
        let base = [("package.json", "{}"), ("old.test.js", &old_test)];
        let repo = project(starting_at_most(2, script), &base, &[("cart.js", &source), ("cart.test.js", &tests)]);
        assert_finds(&repo, "cart.js", NINE_MUTANTS);
    }
}

#[test]
fn in_typescript_after_a_type_check() {
    let source = SCRIPT.replace("function", "export function").replace("(total) ", "(total: number) ");
    let source = source.replace("(number) ", "(number: number) ");
    let tests = format!("import assert from 'assert'\nimport {{ fee, digits }} from './cart'\n{SCRIPT_TESTS}");
    let script = "if [ -e cart.ts ]; then tsc --strict --noEmit --typeRoots none cart.ts; fi; vitest run --globals";
    let base = [("package.json", "{}"), ("old.test.ts", "it('old', () => {})")];
    let repo = project(starting_at_most(2, script), &base, &[("cart.ts", &source), ("cart.test.ts", &tests)]);
    assert_finds(&repo, "cart.ts", NINE_MUTANTS);
}

/// The mutant of `return name` does not compile.
#[test]
fn in_go() {
    let test =
        |name: &str, is_wrong: &str| format!("func Test{name}(t *testing.T) {{ if {is_wrong} {{ t.Fail() }} }}\n");
    let cases = [
        ("Free", "Fee(200) != 0"),
        ("Paid", "Fee(50) != 5"),
        ("Digits", "Digits(123) != 3"),
        ("Mark", r#"Mark("a") != "a""#),
    ];
    let heading = "package cart\nimport \"testing\"\n";
    let tests = format!("{heading}{}", cases.map(|(name, is_wrong)| test(name, is_wrong)).concat());
    let base = [("go.mod", "module cart\ngo 1.20\n"), ("old_test.go", &format!("{heading}{}", test("Old", "false")))];
    let repo = project(starting_at_most(3, "go test ./..."), &base, &[("cart.go", GO), ("cart_test.go", &tests)]);
    assert_finds(&repo, "cart.go", "11 eligible lines, 10 mutants, 8 killed, 2 survived, 0 left out");
}

/// Only a doc test holds `digits`, and the mutant of `start - start` does not compile.
#[test]
fn in_rust() {
    let tests = "use cart::cart::*;\n#[test] fn free() { assert_eq!(fee(200), 0) }\n\
                 #[test] fn paid() { assert_eq!(fee(50), 5) }\n#[test] fn others() { assert_eq!(first(&[4]), 4); since(std::time::Instant::now()); }\n";
    let manifest = "[package]\nname = 'cart'\nedition = '2021'\n[workspace]\n";
    let base = [("Cargo.toml", manifest), ("src/lib.rs", "#[test] fn old() {}\n")];
    let head =
        [("src/lib.rs", "#[test] fn old() {}\npub mod cart;\n"), ("src/cart.rs", RUST), ("tests/cart.rs", tests)];
    let repo = project(starting_at_most(3, "cargo test"), &base, &head);
    assert_finds(&repo, "src/cart.rs", "12 eligible lines, 11 mutants, 9 killed, 2 survived, 0 left out");
}

fn python(tests: Value, source: &str, test: &str) -> Repo {
    project(tests, &[("test_old.py", "def test(): pass\n")], &[("cart.py", source), ("test_cart.py", test)])
}

#[test]
fn a_survivor_is_a_sentence_and_a_diff_and_a_file_shows_seven() {
    let source: String = (0..9).map(|number| format!("def f{number}(a):\n    return a >= {number}\n")).collect();
    let test = "import cart\ndef test():\n    assert all(getattr(cart, f'f{n}')(20) for n in range(9))\n";
    let repo = python(json!({"run": "pytest"}), &source, test);
    let findings = review(&repo).expect(0, &["cart.py has 2 more of `untested-change`"]).json()["findings"].take();
    let shown = fields(&findings, &["severity", "message", "proof"]);
    assert_eq!(shown.len(), 7);
    assert_eq!(shown[0], "warning no test fails if `>=` becomes `>` here -     return a >= 0\n+     return a > 0");
}

#[test]
fn a_mutant_that_runs_on_loading_or_in_a_shared_fixture_meets_every_test() {
    let source = "def double(a):\n    return a * 2\ndef half(a):\n    return a // 2\n\
                  def unheld(a):\n    return a + 1  # untested-change\nTWO = double(1)\nunheld(1)\n";
    let test = "import cart, pytest\n@pytest.fixture(scope='module')\ndef one(): return cart.half(2)\n\
                def test_first(one): pass\ndef test_second(one): assert (one, cart.TWO) == (1, 2)\n";
    assert_finds(&python(json!({"run": "pytest"}), source, test), "cart.py", "3 mutants, 2 killed, 1 survived");
}

#[test]
fn a_mutant_that_spoils_its_process_costs_the_others_nothing() {
    let source = "exports.stop = (code) => {\n  if (code !== 0) process.exit(0)\n}\n\
                  exports.isBig = (n) => n > 9 // untested-change\n";
    let tests = "const cart = require('./cart')\nit('stop', () => cart.stop(0))\nit('big', () => { cart.isBig(1) })\n";
    let repo = project(
        json!({"run": "mocha"}),
        &[("test.js", "it('stop', () => {})")],
        &[("cart.js", source), ("test.js", tests)],
    );
    assert_finds(&repo, "cart.js", "2 mutants, 1 killed, 1 survived");
}

#[test]
fn a_mutant_that_fails_only_a_hook_is_killed() {
    let tests = "const cart = require('./cart')\nbefore(() => cart.items().length)\nit('old', () => {})\n";
    let head = [("cart.js", "exports.items = () => []\n"), ("test.js", tests)];
    let repo = project(json!({"run": "mocha"}), &[("test.js", "it('old', () => {})")], &head);
    assert_finds(&repo, "cart.js", "1 mutant, 1 killed");
}

#[test]
fn what_is_not_measured_is_said_and_finds_nothing() {
    let reads_the_source =
        format!("{PYTHON_TESTS}def test_size():\n    assert len(open('cart.py').read()) == {}\n", PYTHON.len());
    let cases = [
        (json!({"run": "pytest"}), &*reads_the_source, "with probes in the source, test_size fails"),
        (json!({"run": "sleep 1; pytest", "budget": "1s"}), PYTHON_TESTS, "takes longer than `tests.budget`"),
        (json!({"run": "pytest", "budget": "0s"}), PYTHON_TESTS, "4 of 4 tests passed"),
    ];
    for (settings, tests, note) in cases {
        assert_eq!(review(&python(settings, PYTHON, tests)).expect(0, &[note]).json()["findings"], json!([]));
    }
}

#[test]
fn the_budget_leaves_mutants_out_and_says_so() {
    let slow =
        "import os, time\ndef test_slow():\n    cart.fee(1)\n    time.sleep(11 * ('REVIEWRUN_MUTANT' in os.environ))\n";
    let repo = python(json!({"run": "pytest", "budget": "10s"}), PYTHON, &format!("{PYTHON_TESTS}{slow}"));
    review(&repo).expect(0, &["the budget left out 8 mutants"]);
}

#[test]
fn a_change_that_adds_no_statement_starts_the_script_once() {
    let base = [("cart.py", PYTHON), ("test_cart.py", PYTHON_TESTS)];
    let commented = PYTHON.replace("    count = 0\n", "    # So far.\n    count = 0\n");
    let repo = project(starting_at_most(1, "pytest"), &base, &[("cart.py", &commented)]);
    let outcome = review(&repo).expect(0, &[]).json().to_string();
    assert!(!outcome.contains("not measured") && !outcome.contains("mutation:"), "{outcome}");
}
