//! The `behavior` reviewer on real test runners, in bubblewrap.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::program::{fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

mod javascript;
mod python;

/// A path, its text at the base, and the replacements that make the head.
type File<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)]);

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

/// With a quarter of the usual work, which these small projects do not need.
fn testing(script: &str) -> Value {
    json!({"test": script, "budget": "5s"})
}

/// For a project with no tests.
fn blocking_crashes() -> Value {
    json!({"test": "true", "budget": "5s", "block": "crashes"})
}

#[track_caller]
fn review(repo: &Repo, options: &str, code: i32) -> Value {
    let mut command = reviewrun(repo.path(), &format!("review --base main --format json {options}"));
    run(command.env("PATH", tools::path())).expect(code, &[]).json()
}

fn notes(report: &Value) -> String {
    report["reviewers"][0]["notes"].to_string()
}

/// Each finding's rule, and the call that it names.
fn found(report: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let call = finding["message"].as_str().unwrap().split('`').nth(1).unwrap();
        format!("{} {call}", finding["rule"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

/// Applies a finding's test as its author would, and runs it on both sides.
#[track_caller]
fn assert_proven(repo: &Repo, finding: &Value) {
    let test = &finding["tests"]["keep"];
    for (branch, passes) in [("main", true), ("work", false)] {
        repo.switch(branch).git_with_input(&["apply"], test["patch"].as_str().unwrap());
        let mut command = Command::new("sh");
        command.args(["-ec", test["command"].as_str().unwrap()]).current_dir(repo.path());
        let ran = run(command.env("PYTHONDONTWRITEBYTECODE", "1").env("PATH", tools::path()));
        assert_eq!(ran.code == 0, passes, "on {branch}:\n{test:#}\n{}{}", ran.out, ran.err);
        repo.git(&["checkout", "--", "."]);
        repo.git(&["clean", "-fdq"]);
    }
}

/// Commits the test of the head's result, after which the difference is only listed.
#[track_caller]
fn assert_can_be_accepted(repo: &Repo, finding: &Value) {
    repo.git_with_input(&["apply"], finding["tests"]["accept"]["patch"].as_str().unwrap());
    repo.commit();
    let report = review(repo, "", 0);
    let mut states = fields(&report["findings"], &["rule", "state"]);
    states.sort();
    assert_eq!(states, ["changed-behavior Open".to_owned(), format!("{} Fixed", finding["rule"].as_str().unwrap())]);
}

const PRICES: &str = "def rebate(total):\n    return 5 if total >= 100 else 0\n\n\
                      def first(names):\n    return names[0] if names else ''\n";
const PRICES_TEST: &str = "from prices import *\n\ndef test_prices():\n    assert rebate(3) == 0\n    \
                           assert first(['a']) == 'a'\n";
const AT_THE_EDGE: (&str, &str) = (">= 100", "> 100");
const ON_NOTHING: (&str, &str) = (" if names else ''", "");

fn prices(behavior: Value, code: &[(&str, &str)], tests: &[(&str, &str)]) -> Repo {
    project(behavior, &[("prices.py", PRICES, code), ("test_prices.py", PRICES_TEST, tests)])
}

#[test]
fn a_test_accounts_only_for_the_lines_that_it_runs() {
    let pins_the_edge = ("def test_prices", "def test_edge():\n    assert rebate(100) == 0\n\ndef test_prices");
    let report = review(&prices(testing("pytest -q"), &[AT_THE_EDGE, ON_NOTHING], &[pins_the_edge]), "", 1);
    assert_eq!(found(&report), ["new-crash first", "changed-behavior rebate"]);
    assert_eq!(fields(&report["findings"], &["blocking"]), ["true", "false"]);
}

#[test]
fn a_test_that_passes_on_the_base_or_only_lacks_a_name_there_accounts_for_nothing() {
    let new_name = ("def first", "def zero():\n    return 0\n\ndef first");
    let tests = "from prices import zero\n\ndef test_new():\n    assert rebate(100) == zero()\n\n\
                 def test_idle():\n    rebate(100)\n\ndef test_prices";
    let repo = prices(testing("pytest -q"), &[AT_THE_EDGE, new_name], &[("def test_prices", tests)]);
    assert_eq!(found(&review(&repo, "", 1)), ["untested-behavior rebate"]);
}

#[test]
fn the_earlier_values_of_block_keep_their_meaning() {
    let pins_the_edge = ("rebate(3)", "rebate(100)");
    for (block, code, blocking) in [("nothing", 0, 0), ("crashes", 1, 1), ("all", 1, 2)] {
        let behavior = json!({"test": "pytest -q", "budget": "5s", "block": block});
        let report = review(&prices(behavior, &[AT_THE_EDGE, ON_NOTHING], &[pins_the_edge]), "", code);
        let held = fields(&report["findings"], &["blocking"]);
        assert_eq!((held.len(), held.iter().filter(|it| *it == "true").count()), (2, blocking), "{block}");
    }
}

#[test]
fn a_blocker_keeps_its_identity_until_it_is_fixed() {
    let code = "\u{feff}def first(names: list[str]):\r\n\treturn names[0] if names else ''\r\n";
    let repo = project(blocking_crashes(), &[("a.py", code, &[ON_NOTHING])]);
    let first = review(&repo, "", 1);
    assert_proven(&repo, &first["findings"][0]);
    repo.write("a.py", "# Moved.\n\ndef first(names: list[str]):\n    return min(names[:1])\n").commit();
    assert_eq!(fields(&review(&repo, "", 1)["findings"], &["id"]), fields(&first["findings"], &["id"]));
    repo.write("a.py", "def first(names: list[str]):\n    return min(names[:1], default='')\n").commit();
    assert_eq!(fields(&review(&repo, "", 0)["findings"], &["state"]), ["Fixed"]);
}

#[test]
fn a_difference_that_the_suite_could_not_account_for_only_warns() {
    let repo = project(testing("true"), &[("a.py", "def twice(it: int):\n    return it * 2\n", &[("2", "3")])]);
    assert_eq!(fields(&review(&repo, "", 0)["findings"], &["rule", "severity"]), ["untested-behavior warning"]);
}

#[test]
fn a_difference_on_guessed_types_only_warns() {
    let files: [File; 2] =
        [("a.py", "def twice(it):\n    return it * 2\n", &[("2", "3")]), ("test_a.py", "def test(): pass\n", &[])];
    let repo = project(testing("pytest -q"), &files);
    assert_eq!(fields(&review(&repo, "", 0)["findings"], &["rule", "severity"]), ["untested-behavior warning"]);
}

#[test]
fn noise_and_lines_that_were_not_reached_are_notes() {
    let code = "import random\ndef roll(sides: int):\n    return random.random() * sides\n\
                def ask(connection):\n    return connection.query(1) and \\\n  connection.close()\n\
                def rare(number: int):\n    if hash((number, 1)) == 7:\n        return 1\n";
    let edits = [("* sides", "* (sides)"), ("(1)", "(2)"), ("return 1", "return 2")];
    let report = review(&project(testing("true"), &[("a.py", code, &edits)]), "", 0);
    assert_eq!(report["findings"], json!([]));
    for note in
        ["roll that did not repeat", "reached the changed lines a.py:3\"", "did not reach the changed lines a.py:5,9"]
    {
        assert!(notes(&report).contains(note), "{report:#}");
    }
}

#[test]
fn a_probe_that_fell_short_never_passes() {
    let sound = "def twice(number: int):\n    return number * 2\n";
    let cases = [
        ("exit 1", "", "`behavior.test` exited with code 1"),
        ("no-such-runner", "", "exited with code 127"),
        ("true", "--no-sandbox", "only in a sandbox"),
    ];
    for (test, options, expected) in cases {
        let report = review(&project(testing(test), &[("a.py", sound, &[("* 2", "* (2)")])]), options, 3).to_string();
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn tests_that_fail_only_for_the_probes_do_not_count_as_failed() {
    let files: [File; 1] = [("a.py", "def twice(number: int):\n    return number * 2\n", &[("* 2", "+ number")])];
    review(&project(testing("test $(wc -l <a.py) = 2"), &files), "", 0);
}

#[test]
fn a_change_of_comments_alone_runs_nothing() {
    let files: [File; 1] =
        [("a.py", "def one():\n    return 1\n", &[("    return 1", "    'One.'\n    return 1  # one")])];
    assert!(notes(&review(&project(testing("false"), &files), "", 0)).contains("found no changed"));
}

#[test]
fn a_syntax_error_is_not_taken_for_a_change_of_nothing() {
    let files: [File; 1] = [("a.py", "def next_to(number: int):\n    return number + 1\n", &[("int):", "int)")])];
    let report = review(&project(blocking_crashes(), &files), "", 1);
    assert!(report["findings"][0]["consequence"].to_string().contains("the head raises SyntaxError"), "{report:#}");
}

#[test]
fn a_surviving_mutant_comes_with_the_test_that_it_lacks() {
    let repo = Repo::new();
    let policy = json!({"reviewers": [{"name": "tests", "tests": {"run": "pytest -q", "budget": "2m"}}]});
    let test = "from prices import is_large\n\ndef test_large():\n    assert is_large(500) and not is_large(3)\n";
    repo.write(".reviewrun.yaml", policy.to_string()).write("test_prices.py", "def test_nothing():\n    assert 1\n");
    repo.branch_off("work").write("prices.py", "def is_large(total):\n    return total >= 100\n");
    repo.write("test_large.py", test).commit();
    let report = review(&repo, "", 0);
    assert_eq!(fields(&report["findings"], &["rule", "trigger"]), ["untested-change prices.is_large(100)"]);
    let test = report["findings"][0]["tests"]["keep"]["content"].to_string();
    assert!(test.contains("assert prices.is_large(100) is True"), "{test}");
}

#[test]
fn a_test_that_reads_what_another_left_in_a_cache_still_accounts_for_it() {
    let code = "import functools\n\n@functools.cache\ndef limit(size):\n    size += 0\n    return size * 2\n";
    let test = "from limits import limit\n\ndef test_first():\n    assert limit(4)\n";
    let later = ("limit(4)\n", "limit(4)\n\ndef test_value():\n    assert limit(4) == 12\n");
    let files: [File; 2] = [("limits.py", code, &[("* 2", "* 3")]), ("test_limits.py", test, &[later])];
    assert_eq!(found(&review(&project(testing("pytest -q"), &files), "", 0)), ["changed-behavior limit"]);
}
