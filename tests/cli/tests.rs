//! The `tests` reviewer's failures, options and summary, and `fix` under it. `catalogue.rs` has the bent tests.

use serde_json::{Value, json};

use crate::support::program::{Ran, fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

const CART: &str = "def total():\n    return 1\n";
const BROKEN: &str = "def total():\n    return 2\n";
const TEST: &str = "import cart\n\ndef test_total():\n    assert cart.total() == 1\n\ndef test_other():\n    pass\n";

fn project(mut settings: Value, files: &[(&str, &str)]) -> Repo {
    settings["run"] = json!("python -m pytest");
    settings["budget"] = json!("0s");
    let repo = Repo::new();
    for (path, text) in [("cart.py", CART), ("test_cart.py", TEST)].iter().chain(files) {
        repo.write(path, text);
    }
    let policy = json!({"reviewers": [{"name": "tests", "tests": settings}]});
    repo.write(".reviewrun.yaml", policy.to_string()).branch_off("work");
    repo
}

fn program(repo: &Repo, arguments: &str) -> Ran {
    run(reviewrun(repo.path(), arguments).envs(tools::variables()))
}

#[track_caller]
fn found(repo: &Repo, code: i32) -> Vec<String> {
    let mut findings = program(repo, "review --format json").expect(code, &[]).json()["findings"].take();
    findings.as_array_mut().unwrap().retain(|finding| finding["state"] == "Open");
    fields(&findings, &["rule", "file", "line"])
}

#[test]
fn a_failed_test_is_one_finding_and_so_are_many_with_one_cause() {
    let many = ["a", "b", "c", "d"].map(|name| format!("def test_{name}():\n    cart.tax()\n"));
    let many = format!("import cart\n{}", many.concat());
    let repo = project(json!({}), &[]);
    repo.write("cart.py", BROKEN).write("test_many.py", many);
    assert_eq!(found(&repo, 1), ["test-failed test_cart.py 4", "test-failed test_many.py 3"]);
    program(&repo, "review").expect(1, &["test_total failed: ", "assert 2 == 1", "4 tests (test_a, test_b"]);
}

#[test]
fn a_test_that_was_red_blocks_only_if_it_fails_in_another_way() {
    let repo = project(json!({}), &[("cart.py", BROKEN)]);
    repo.write("README.md", "A cart.\n");
    assert_eq!(found(&repo, 0), ["already-failing test_cart.py 4"]);
    repo.write("cart.py", BROKEN.replace('2', "3"));
    assert_eq!(found(&repo, 1), ["test-failed test_cart.py 4"]);
}

#[test]
fn a_suite_that_vouches_for_nothing_is_inconclusive() {
    let cases = [("import missing\n", "loads on neither side"), ("def test_a():\n    assert 0\n", "no test passed")];
    for (tests, words) in cases {
        let repo = project(json!({}), &[("test_cart.py", tests)]);
        repo.write("README.md", "A cart.\n");
        program(&repo, "review").expect(3, &[words]);
    }
}

/// `/tmp` keeps its files between the runs in one sandbox, and an edited test makes them share one.
#[test]
fn a_flaky_test_blocks_only_if_it_is_steady_on_the_base() {
    let flaky = "import os\n\ndef total():\n    was = os.path.exists('/tmp/ran')\n    open('/tmp/ran', 'w')\n    return int(was)\n";
    for (at_base, code) in [(CART, 1), (&*flaky.replace("int(was)", "int(was) or -1"), 0)] {
        let repo = project(json!({}), &[("cart.py", at_base)]);
        repo.write("cart.py", flaky).write("test_cart.py", format!("{TEST}\n"));
        assert_eq!(found(&repo, code), ["flaky-test test_cart.py 4"]);
    }
}

#[test]
fn a_failure_whose_numbers_vary_is_old_only_if_the_base_fails_alike() {
    let by_chance = "import random\n\ndef total():\n    return random.randrange(2, 10**15)\n";
    let cases = [
        (by_chance, by_chance, "already-failing"),
        (CART, by_chance, "test-failed"),
        (by_chance, BROKEN, "test-failed"),
    ];
    for (at_base, at_head, rule) in cases {
        let repo = project(json!({}), &[("cart.py", at_base), ("test_other.py", "def test_other():\n    pass\n")]);
        repo.write("cart.py", format!("{at_head}# The end.\n"));
        assert_eq!(found(&repo, i32::from(rule == "test-failed")), [format!("{rule} test_cart.py 4")]);
    }
}

#[test]
fn a_flaky_test_that_runs_no_changed_line_blocks_nothing() {
    // It fails on the head alone, as if by chance.
    let flaky = "import cart, os\n\ndef test_flaky():\n    was = os.path.exists('/tmp/ran')\n    \
                 open('/tmp/ran', 'w')\n    assert was or 'head' not in cart.total.__doc__\n";
    let documented = |side: &str| CART.replace("\n    ", &format!("\n    'On the {side}.'\n    "));
    let repo = project(json!({}), &[("cart.py", &documented("base")), ("test_flaky.py", flaky)]);
    repo.write("cart.py", documented("head")).write("test_cart.py", format!("{TEST}\n"));
    assert_eq!(found(&repo, 0), ["flaky-test test_flaky.py 6"]);
}

#[test]
fn a_changed_expectation_is_shown_old_beside_new_and_the_policy_can_raise_it() {
    for (severities, code) in [(json!({}), 0), (json!({"expectation-changed": "critical"}), 4)] {
        let repo = project(json!({ "severities": severities }), &[]);
        repo.write("cart.py", BROKEN).write("test_cart.py", TEST.replace("== 1", "== 2"));
        let diff = ["-     assert cart.total() == 1", "+     assert cart.total() == 2"];
        let heading = if code == 0 { "Behavior changed on purpose" } else { "a person must decide" };
        program(&repo, "review").expect(code, &diff).expect(code, &[heading]);
    }
    let mistyped = project(json!({"severities": {"test-droped": "off"}}), &[]);
    program(&mistyped, "validate").expect(2, &["did you mean `test-dropped`"]);
}

#[test]
fn the_policy_can_require_a_test_that_fails_on_the_base() {
    let repo = project(json!({"requireFailingTest": true}), &[]);
    repo.write("cart.py", format!("{CART}def tax():\n    return 2\n"));
    repo.write("test_tax.py", "from cart import tax\n\ndef test_tax():\n    pass\n");
    assert_eq!(found(&repo, 1), ["no-failing-test null null"]);
    repo.write("test_tax.py", "from cart import tax\n\ndef test_tax():\n    assert tax() == 2\n");
    assert_eq!(found(&repo, 0), [""; 0]);
}

#[test]
fn a_repair_passes_only_by_repairing_the_code() {
    let cases = [
        ("sed -i s/2/1/ cart.py", 0, "Pass"),
        ("sed -i \"s/== 1/== 2/\" test_cart.py", 4, "The repair changed what the tests expect (test_cart.py)"),
        ("sed -i \"s/== 1/> 0/\" test_cart.py", 4, "test-weakened"),
        ("printf \"[pytest]\\naddopts = -k other\" >pytest.ini", 1, "tests-not-run"),
    ];
    for (repair, code, words) in cases {
        let repo = project(json!({}), &[]);
        repo.write("cart.py", BROKEN).commit();
        program(&repo, &format!("fix --max-rounds 1 --with '{repair}'")).expect(code, &[words]);
    }
}

#[test]
fn a_repair_cannot_drop_a_test_that_the_change_brought() {
    let repo = project(json!({}), &[]);
    repo.write("test_new.py", "def test_new():\n    assert False\n").commit();
    program(&repo, "fix --max-rounds 1 --with 'rm test_new.py'").expect(4, &["test_new.py"]);
}
