//! Past a limit of `docs/limits.md`, the program says which one within a cap on its memory, and never passes.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::Repo;

const MIB: u64 = 1 << 20;
const CAP: u64 = 768 * MIB;
const REFUSED: i32 = 2;
const INCONCLUSIVE: i32 = 3;

/// The cap is on data, since threads reserve far more address space than they use. Git inherits it.
pub fn review(repo: &Repo, options: &str) -> Ran {
    let program = reviewrun(repo.path(), &format!("review {options}"));
    let mut capped = Command::new("sh");
    capped.arg("-c").arg(format!("ulimit -d {} && exec \"$@\"", CAP / 1024)).arg("sh");
    capped.arg(program.get_program()).args(program.get_args()).current_dir(repo.path()).env_clear();
    capped.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Each thread's stack counts, so the machine's cores must not.
    run(capped.env("RAYON_NUM_THREADS", "2"))
}

/// A file of NULs that takes no room on disk.
fn sparse(repo: &Repo, name: impl AsRef<Path>, size: u64) {
    File::create(repo.path().join(name)).unwrap().set_len(size).unwrap();
}

fn blob(repo: &Repo, content: &str) -> String {
    format!("100644 blob {}", repo.git_with_input(&["hash-object", "-w", "--stdin"], content))
}

/// A folder that holds one entry under many names, which costs git next to nothing.
fn folder(repo: &Repo, copies: usize, name: &str, entry: &str) -> String {
    let entries: String = (0..copies).map(|number| format!("{entry}\t{number}{name}\n")).collect();
    format!("40000 tree {}", repo.git_with_input(&["mktree", "--missing"], entries))
}

fn review_folder(repo: &Repo, root: &str) -> Ran {
    let tree = root.rsplit(' ').next().unwrap();
    review(repo, &format!("--head {}", repo.git(&["commit-tree", "-p", "main", "-m", "Change", tree])))
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + &close.repeat(depth)
}

#[test]
fn a_repository_that_is_too_large_is_refused() {
    let repo = Repo::with_policy("");
    let file = blob(&repo, "a\n");
    let folders = folder(&repo, 250_001, "", &folder(&repo, 0, "", &file));
    review_folder(&repo, &folders).expect(REFUSED, &["more than 250,000 folders"]);

    let listing = ["hash-object", "-w", "-t", "tree", "--literally", "--stdin"];
    let listing = format!("40000 tree {}", repo.git_with_input(&listing, vec![0u8; 33 << 20]));
    review_folder(&repo, &folder(&repo, 1, "", &listing)).expect(REFUSED, &["folder's names come to more than 32 MiB"]);

    let long = |length: usize, entry: &str| folder(&repo, 1, &"x".repeat(length), entry);
    review_folder(&repo, &long(4096, &file)).expect(REFUSED, &["a path is longer than 4,096 bytes"]);
    let long_paths = long(4000, &folder(&repo, 300, "", &folder(&repo, 300, "", &file)));
    review_folder(&repo, &long_paths).expect(REFUSED, &["tree's names come to more than 256 MiB"]);
}

#[test]
fn a_checkout_that_is_too_large_fails_its_reviewer() {
    let repo = Repo::with_policy("reviewers: [{name: tests, command: {run: 'true'}}]");
    sparse(&repo, "disk.img", 8193 * MIB);
    review(&repo, "--no-sandbox").expect(INCONCLUSIVE, &["the checkout holds more than 8 GiB"]);
}

#[test]
fn a_change_that_is_too_large_does_not_pass() {
    let repo = Repo::with_policy("");
    let billion = (0..3).fold(blob(&repo, "a\n"), |entry, _| folder(&repo, 1000, "", &entry));
    review_folder(&repo, &billion).expect(REFUSED, &["more than 100,000 files"]);
    let text = folder(&repo, 1000, ".txt", &blob(&repo, &"x".repeat(15 << 20)));
    review_folder(&repo, &text).expect(INCONCLUSIVE, &["more than 256 MiB of text"]);
}

#[test]
fn a_work_tree_that_is_too_large_is_refused_before_it_is_copied() {
    let (new, edited) = (Repo::with_policy(""), Repo::with_policy(""));
    (0..65).for_each(|number| sparse(&new, format!("{number}.bin"), 64 * MIB));
    edited.write("data.bin", "small").commit();
    sparse(&edited, "data.bin", 4097 * MIB);
    for repo in [new, edited] {
        review(&repo, "").expect(REFUSED, &["files hold more than 4 GiB"]);
    }
}

#[test]
fn a_file_or_a_line_that_is_too_long_is_unread() {
    for size in [16 * MIB + 1, 100_000 * MIB] {
        let repo = Repo::with_policy("");
        sparse(&repo, "a.js", size);
        review(&repo, "").expect(INCONCLUSIVE, &["a.js (it is text of more than 16 MiB"]);
    }
}

#[test]
fn code_that_nests_too_deep_for_a_rule_is_unread() {
    let rule = "{id: same, message: Both sides are the same., pattern: '$A == $A', languages: [javascript]}";
    let repo = Repo::with_policy(&format!("reviewers: [{{name: rules, rules: {{custom: [{rule}]}}}}]"));
    repo.write("a.js", format!("{0} == {0};\n", nested("[", "]", 5000)));
    review(&repo, "").expect(INCONCLUSIVE, &["a.js", "500 levels"]);
}

#[test]
fn a_diff_that_is_too_large_does_not_pass() {
    let repo = Repo::with_policy("");
    let at_line = |line: u32| format!("--- a/a.js\n+++ b/a.js\n@@ -{line} +{line} @@\n-a\n+b\n");
    let cases = [
        ("\n".repeat(4_000_001), REFUSED, "more than 4,000,000 lines"),
        ("Binary files a and b differ\n".repeat(100_001), REFUSED, "more than 100,000 files"),
        (at_line(250_000_000), INCONCLUSIVE, "a.js (it is text of more than 16 MiB"),
        (at_line(4_000_000_000), REFUSED, "more than 256 MiB of text"),
    ];
    for (diff, code, message) in cases {
        review(repo.write("../diff", diff), "--diff ../diff").expect(code, &[message]);
    }
    sparse(&repo, "../diff", 257 * MIB);
    review(&repo, "--diff ../diff").expect(REFUSED, &["more than 256 MiB of text"]);
}

#[test]
fn a_policy_that_is_too_large_is_refused() {
    let repo = Repo::with_policy("");
    let laughs: String = (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let reviewers: String = (0..65).map(|number| format!("- {{name: r{number}, rules: {{}}}}\n")).collect();
    let cases = [
        ("#".repeat(256 * 1024 + 1), "256 KiB at most"),
        (format!("gate: {}", nested("[", "]", 100)), "nests deeper than 32 levels"),
        (format!("gate: {}", nested("[", "]", 100_000)), "nests deeper than 32 levels"),
        (format!("kind: ReviewPolicy\nmetadata:\n  a0: &a0 x\n{laughs}"), "aliases"),
        (format!("reviewers:\n{reviewers}"), "65 items is above the most, 64"),
    ];
    for (policy, message) in cases {
        review(repo.write(".reviewrun.yaml", policy), "").expect(REFUSED, &[message]);
    }
    sparse(&repo, ".reviewrun.yaml", 17 * MIB);
    review(&repo, "").expect(REFUSED, &["the policy or the files that it names hold more than 16 MiB"]);
    sparse(&repo, "../policy", 100_000 * MIB);
    review(&repo, "--policy ../policy").expect(REFUSED, &["256 KiB at most"]);

    let repo = Repo::new();
    (0..1001).fold(&repo, |repo, number| repo.write(format!("parts/{number}.yaml"), ""));
    repo.write(".reviewrun.yaml", "include: [parts]").branch_off("work");
    review(&repo, "").expect(REFUSED, &["the policy names more than 1,000 files"]);
}

#[test]
fn a_report_that_is_too_large_fails_its_reviewer() {
    let repo = Repo::with_policy("");
    let review_with = |script: &str, format: &str| {
        let command = json!({"run": script, "report": {"format": format, "path": "out"}});
        repo.write("../policy", json!({"reviewers": [{"name": "lint", "command": command}]}).to_string());
        review(repo.write("a.js", "a\n"), "--no-sandbox --policy ../policy")
    };
    review_with("truncate -s 100G out", "findings").expect(INCONCLUSIVE, &["larger than 32 MiB"]);

    let findings = vec![r#"{"severity":"info","message":"m"}"#; 100_001].join(",");
    let cases = [
        ("findings", format!(r#"{{"findings": [{findings}]}}"#), "more than 100000 findings"),
        (
            "findings",
            format!(r#"{{"findings": [{{"line": {}}}]}}"#, nested("[", "]", 100_000)),
            "expected a whole number",
        ),
        ("junit", nested("<testsuite>", "</testsuite>", 100_000), "nested more than 128 deep"),
    ];
    let copy = format!("cp '{}/../report' out", repo.path().display());
    for (format, report, message) in cases {
        repo.write("../report", report);
        review_with(&copy, format).expect(INCONCLUSIVE, &[message]);
    }
}

#[test]
fn code_too_large_to_parse_is_unread() {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}}]");
    repo.write("bundle.js", format!("console.log(1);\n{}", "a(b(1),[2]);".repeat(400_000)));
    review(&repo, "").expect(INCONCLUSIVE, &["bundle.js (a rule must parse it, and it is over 4 MiB)"]);
}

#[test]
fn findings_without_end_are_cut_off() {
    let rule = "{id: any, regex: x, severity: info, message: Found.}";
    let repo = Repo::with_policy(&format!("reviewers: [{{name: rules, rules: {{custom: [{rule}]}}}}]"));
    repo.write("a.txt", "x\n".repeat(200_001));
    review(&repo, "").expect(INCONCLUSIVE, &["over 200,000 findings"]);
}
