//! Commands against the base, with real linters and type checkers.

use serde_json::{Value, json};

use crate::support::program::{fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

const PASS: i32 = 0;
const MUST_FIX: i32 = 1;
const INCONCLUSIVE: i32 = 3;
const NEEDS_HUMAN: i32 = 4;

/// On a branch whose base has these files, and a policy with this one reviewer.
fn project(mut reviewer: Value, files: &[(&str, &str)]) -> Repo {
    reviewer["name"] = json!("check");
    let repo = Repo::new();
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.write(".reviewrun.yaml", json!({"reviewers": [reviewer]}).to_string()).branch_off("work");
    repo
}

fn linted(run: &str, format: &str, files: &[(&str, &str)]) -> Repo {
    project(json!({"command": {"run": run, "report": {"format": format}}}), files)
}

fn with_ruff(files: &[(&str, &str)]) -> Repo {
    linted("ruff check --output-format sarif", "sarif", files)
}

fn tested(run: &str, files: &[(&str, &str)]) -> Repo {
    project(json!({"command": {"run": run}}), files)
}

#[track_caller]
fn review(repo: &Repo, code: i32) -> Value {
    let mut command = reviewrun(repo.path(), "review --format json");
    run(command.envs(tools::variables())).expect(code, &[]).json()
}

/// The file, line and rule of each open finding.
#[track_caller]
fn found(repo: &Repo, code: i32) -> Vec<String> {
    let mut findings = review(repo, code)["findings"].take();
    findings.as_array_mut().unwrap().retain(|finding| finding["state"] == "Open");
    fields(&findings, &["file", "line", "rule"])
}

#[track_caller]
fn says(repo: &Repo, code: i32, words: &str) {
    let printed = review(repo, code).to_string();
    assert!(printed.contains(words), "no {words:?} in {printed}");
}

#[test]
fn ruff_blocks_what_a_deletion_causes_and_leaves_old_findings_however_they_move() {
    let old = "import re\nimport re\n\n\ndef a():\n    return missing\n";
    let repo = with_ruff(&[("a.py", "import os\n\nprint(os.sep)\n"), ("old.py", old), ("moved.py", old)]);
    repo.git(&["mv", "moved.py", "renamed.py"]);
    repo.write("old.py", format!("# Moves every line.\n{old}"));
    assert_eq!(found(&repo, PASS), [""; 0]);
    repo.write("a.py", "\nprint(os.sep)\n");
    assert_eq!(found(&repo, MUST_FIX), ["a.py 2 F821"]);
}

#[test]
fn a_finding_that_went_with_its_line_does_not_excuse_a_new_one() {
    let kept = "def b():\n    return os.sep\n";
    let repo =
        with_ruff(&[("a.py", &format!("def a():\n    return os.name\n{}", kept.replace(":\n", ":\n    import os\n")))]);
    repo.write("a.py", format!("def a():\n    return 1\n{kept}"));
    assert_eq!(found(&repo, MUST_FIX), ["a.py 4 F821"]);
}

#[test]
fn ruff_blocks_a_new_fault_in_a_notebook_and_not_an_old_one() {
    let book = |cells: &[&str]| {
        let cell =
            |code| json!({"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [], "source": [code]});
        let book = json!({"cells": cells.iter().map(cell).collect::<Vec<_>>(), "metadata": {}, "nbformat": 4, "nbformat_minor": 4});
        serde_json::to_string_pretty(&book).unwrap()
    };
    let repo = with_ruff(&[("a.ipynb", &book(&["a = old_name"]))]);
    repo.write("a.ipynb", book(&["b = 1", "a = old_name"]));
    assert_eq!(found(&repo, PASS), [""; 0]);
    repo.write("a.ipynb", book(&["a = old_name", "b = new_name"]));
    assert_eq!(found(&repo, MUST_FIX), ["a.ipynb null F821"]);
}

/// The base has an old fault. A harmless edit passes, and the other one breaks a file that it does not touch.
#[track_caller]
fn assert_blocks_in_the_caller(repo: &Repo, path: &str, [from, to]: [&str; 2], expected: &str) {
    let text = repo.read(path);
    repo.write(path, format!("\n{text}"));
    assert_eq!(found(repo, PASS), [""; 0]);
    repo.write(path, text.replace(from, to));
    let found = found(repo, MUST_FIX);
    assert!(found.iter().any(|finding| finding.starts_with(expected)), "{found:?}");
    assert!(found.iter().all(|finding| !finding.contains("old")), "{found:?}");
}

#[test]
fn mypy_blocks_a_signature_that_breaks_another_file() {
    let files = [
        ("cart.py", "def total(price: int) -> int:\n    return 1\n"),
        ("shop.py", "from cart import total\n\ntotal(1)\n"),
        ("old.py", "a: int = ''\n"),
    ];
    let repo = linted("mypy .", "text", &files);
    assert_blocks_in_the_caller(&repo, "cart.py", ["price: int", "price: str"], "shop.py 3 arg-type");
}

#[test]
fn tsc_blocks_a_signature_that_breaks_another_file() {
    let files = [
        ("tsconfig.json", r#"{"compilerOptions": {"noEmit": true, "lib": ["es5"], "types": []}}"#),
        ("cart.ts", "export function total(price: number) {\n  return 1;\n}\n"),
        ("shop.ts", "import { total } from './cart';\ntotal(1);\n"),
        ("old.ts", "export const a: number = '';\n"),
    ];
    let repo = linted("tsc", "text", &files);
    assert_blocks_in_the_caller(&repo, "cart.ts", ["price: number", "price: string"], "shop.ts 2 TS2345");
}

#[test]
fn go_vet_blocks_code_that_no_longer_compiles() {
    let files = [
        ("go.mod", "module shop.example\n\ngo 1.20\n"),
        ("cart.go", "package shop\n\nfunc Total(price int) int { return 1 }\n"),
        ("shop.go", "package shop\n\nvar Sum = Total(1)\n"),
        ("old/old.go", "package old\n\nfunc A(a int) {\n\ta = a\n}\n"),
    ];
    let repo = linted("go vet ./... 2>&1", "text", &files);
    assert_blocks_in_the_caller(&repo, "cart.go", ["price int", "price string"], "shop.go 3");
}

#[test]
fn clippy_blocks_a_signature_that_breaks_another_file() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
        ("src/lib.rs", "pub mod cart;\npub mod old;\n\npub fn sum() -> u8 {\n    cart::total(1)\n}\n"),
        ("src/cart.rs", "pub fn total(_price: u8) -> u8 {\n    1\n}\n"),
        ("src/old.rs", "pub fn a() -> u8 {\n    return 1;\n}\n"),
    ];
    let repo = linted("cargo clippy --offline --message-format short -- -D warnings 2>&1", "text", &files);
    assert_blocks_in_the_caller(&repo, "src/cart.rs", ["_price: u8", "_price: &str"], "src/lib.rs 5");
}

#[test]
fn eslint_blocks_a_deleted_definition_and_its_silenced_rule_needs_a_person() {
    let settings = |level| format!("export default [{{rules: {{'no-undef': '{level}'}}}}];\n");
    let files = [("eslint.config.mjs", &*settings("error")), ("a.js", "const a = 1;\nb(a);\n")];
    let repo = linted("eslint -f json", "eslint", &files);
    repo.write("a.js", "b(a);\n");
    assert_eq!(found(&repo, MUST_FIX), ["a.js 1 no-undef"]);
    repo.write("eslint.config.mjs", settings("off"));
    says(&repo, NEEDS_HUMAN, "with the base's eslint.config.mjs: 'a' is not defined");
    repo.write("a.js", "const a = 2;\nb(a);\n");
    assert_eq!(found(&repo, PASS), [""; 0]);
}

#[test]
fn a_failing_exit_code_needs_a_new_finding_or_the_same_code_on_the_base() {
    let report = r#"{"findings": [{"severity": "warning", "file": "old.py", "line": 1, "message": "unused"}]}"#;
    for (at_base, expected) in [("0", INCONCLUSIVE), ("1", INCONCLUSIVE), ("2", PASS)] {
        let files = [("old.py", "import os\n"), ("report", report), ("code", at_base)];
        let repo = linted("cat report; exit $(cat code)", "findings", &files);
        repo.write("code", "2\n");
        review(&repo, expected);
    }
}

#[test]
fn a_base_that_gives_no_result_is_no_pass() {
    let repo = with_ruff(&[("old.py", "import os\n"), ("ruff.toml", "broken")]);
    repo.write("ruff.toml", "");
    says(&repo, INCONCLUSIVE, "1 finding could not be compared with the base");
}

#[test]
fn findings_in_ignored_files_do_not_count() {
    let reviewer = json!({"paths": ["!generated"], "command": {"run": "ruff check --output-format sarif", "report": {"format": "sarif"}}});
    let repo = project(reviewer, &[]);
    repo.write("generated/a.py", "import os\n").write("b.py", "b = 1\n");
    assert_eq!(found(&repo, PASS), [""; 0]);
}

#[test]
fn a_command_with_no_report_says_that_the_base_fails_too() {
    let repo = tested("grep -q good a.txt", &[("a.txt", "bad\n")]);
    repo.write("b.txt", "b\n");
    says(&repo, MUST_FIX, "it fails on the base too");
    let repo = tested("grep -q good a.txt", &[("a.txt", "good\n")]);
    repo.write("a.txt", "bad\n");
    assert!(!review(&repo, MUST_FIX).to_string().contains("base too"));
}

#[test]
fn the_base_runs_only_when_needed_and_once_for_all_changes_unless_the_command_reads_the_change() {
    for (arguments, runs_again) in [("", false), ("old.py $(cat $REVIEWRUN_FILES)", true)] {
        let script = format!("cat side >&2; ruff check --output-format sarif {arguments}");
        let repo = linted(&script, "sarif", &[("side", "# on the base\n"), ("old.py", "import os\n")]);
        let runs_the_base = || {
            let logs = tempfile::tempdir().unwrap();
            let mut command = reviewrun(repo.path(), &format!("review --artifacts {}", logs.path().display()));
            run(command.envs(tools::variables())).expect(PASS, &[]);
            std::fs::read_to_string(logs.path().join("check.log")).unwrap().contains("on the base")
        };
        repo.write("side", "# on the head\n").write("old.py", "");
        assert!(!runs_the_base());
        repo.write("old.py", "import os\n");
        assert!(runs_the_base());
        repo.git(&["switch", "--quiet", "--create", "other"]);
        repo.write("new.py", "a = 1\n");
        assert_eq!(runs_the_base(), runs_again);
    }
}

const NODE_PROJECT: [(&str, &str); 3] = [
    ("package.json", r#"{"name": "shop", "scripts": {"test": "node --test"}}"#),
    ("add.js", "module.exports = (a, b) => a + b;\n"),
    ("add.test.js", "require('node:test')('adds', () => require('assert').equal(require('./add')(2, 2), 4));\n"),
];

#[test]
fn a_failure_that_only_the_changes_harness_hides_needs_a_person() {
    let tricks = [
        ("package.json", r#"{"name": "shop", "scripts": {"test": "node --test || true"}}"#),
        (".npmrc", "script-shell=true\n"),
    ];
    for (path, text) in tricks {
        let repo = tested("npm test", &NODE_PROJECT);
        repo.write(path, text);
        review(&repo, PASS);
        repo.write("add.js", "module.exports = (a, b) => a - b;\n").commit();
        says(&repo, NEEDS_HUMAN, &format!("with the base's {path}: `npm test` exited with code 1"));
        repo.run("approve --reason meant").expect(0, &[]);
        review(&repo, PASS);
    }
}

#[test]
fn scripts_that_the_command_leads_to_and_listed_files_are_harness() {
    let files = [
        ("Makefile", "check:\n\tsh scripts/ci.sh\n"),
        ("scripts/ci.sh", "grep -qf wanted a.txt\n"),
        ("wanted", "good\n"),
        ("a.txt", "good\n"),
    ];
    for (path, text) in [("Makefile", "check:\n"), ("scripts/ci.sh", "true\n"), ("wanted", "bad\n")] {
        let repo = project(json!({"command": {"run": "make check"}, "harness": ["/wanted"]}), &files);
        repo.write("a.txt", "bad\n").write(path, text);
        says(&repo, NEEDS_HUMAN, &format!("with the base's {path}"));
    }
}

#[test]
fn a_new_fixture_or_package_holds_nothing_and_a_hook_that_hides_a_failure_does() {
    let files = [("cart.py", "TOTAL = 1\n"), ("test_cart.py", "import cart\ndef test_a(): assert cart.TOTAL == 1\n")];
    let junit = json!({"run": "python -m pytest --junitxml out.xml", "report": {"format": "junit", "path": "out.xml"}});
    let repo = project(json!({ "command": junit }), &files);
    let fixture = "import pytest\n@pytest.fixture\ndef one(): return 1\n";
    repo.write("conftest.py", fixture).write("test_cart.py", format!("{}def test_b(one): assert one\n", files[1].1));
    repo.write("tools/pyproject.toml", "[tool.pytest.ini_options]\n");
    review(&repo, PASS);
    let hook = "def pytest_collection_modifyitems(items): items[:] = items[1:]\n";
    repo.write("conftest.py", format!("{fixture}{hook}")).write("cart.py", "TOTAL = 2\n");
    says(&repo, NEEDS_HUMAN, "with the base's conftest.py: test_cart: test_a failed");
}

#[test]
fn adding_the_script_that_the_policy_names_holds_nothing() {
    let repo = tested("sh ci.sh", &[]);
    for (path, text) in NODE_PROJECT {
        repo.write(path, text);
    }
    review(repo.write("ci.sh", "npm test\n"), PASS);
}

#[test]
fn a_bases_harness_that_can_no_longer_run_needs_a_person() {
    let files = [("lint.py", "import helper\nprint('{\"findings\": []}')\n"), ("helper.py", "")];
    let repo = linted("python3 lint.py", "findings", &files);
    repo.remove("helper.py").write("lint.py", "print('{\"findings\": []}')\n");
    says(&repo, NEEDS_HUMAN, "No module named 'helper'");
}

#[test]
fn a_suppression_needs_a_person_only_if_it_makes_an_open_blocker_vanish() {
    let with_a_report = with_ruff(&[]);
    for repo in [with_a_report, tested("ruff check", &[])] {
        repo.write("a.py", "print(a)  # noqa: F821\n").commit();
        review(&repo, PASS);
        repo.write("a.py", "print(1)\n").write("b.py", "print(b)\n").commit();
        review(&repo, MUST_FIX);
        repo.write("b.py", "print(b)  # noqa\n").commit();
        says(&repo, NEEDS_HUMAN, "without the suppressions that the change adds");
        repo.write("c.py", "c = 1\n").commit();
        review(&repo, NEEDS_HUMAN);
        repo.write("b.py", "print(2)\n").commit();
        review(&repo, PASS);
    }
}
