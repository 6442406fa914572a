//! Which policy a review uses, and `validate` and `schema`.

use crate::support::program::{ADVICE, BLOCKER, fields};
use crate::support::repo::Repo;

const LAX: &str = "gate: {ignorePaths: ['*.js']}";
const STRICT: &str = "gate: {blockOn: [warning]}";

#[test]
fn an_uncommitted_edit_wins_and_a_committed_one_needs_a_person() {
    let repo = Repo::with_policy(STRICT);
    repo.write("a.js", ADVICE).write(".reviewrun.yaml", "{}");
    repo.run("review").expect(0, &["Policy: your uncommitted .reviewrun.yaml"]);
    repo.commit();
    repo.run("review").expect(1, &["Policy: .reviewrun.yaml at main"]);
    repo.remove("a.js").run("review").expect(4, &["edits the review policy"]);
    repo.write(".reviewrun.yaml", "{} # More.").run("review").expect(4, &["your uncommitted"]);
}

#[test]
fn the_policy_is_read_at_the_tip_of_the_base_unless_one_is_given() {
    let repo = Repo::with_policy(LAX);
    repo.switch("main").write(".reviewrun.yaml", STRICT).commit();
    repo.switch("work").write("a.js", ADVICE).write("../lax.yaml", "{}");
    repo.run("review --policy ../lax.yaml").expect(0, &["Policy: --policy ../lax.yaml"]);
    repo.run("status").expect(3, &["--policy ../lax.yaml"]);
    repo.review("", 1);
    repo.run("review --policy none.yaml").expect(2, &["none.yaml"]);
}

#[test]
fn another_spelling_of_the_name_is_the_policy_too() {
    for name in [".reviewrun.yml", ".ReviewRun.YAML"] {
        let repo = Repo::new();
        repo.write(name, STRICT).branch_off("work").write("a.js", ADVICE);
        repo.run("review").expect(1, &[&format!("Policy: {name} at main")]);
        repo.run("validate").expect(0, &[name]);
        repo.run("init").expect(2, &["exists already"]);
        repo.remove("a.js").write(name, LAX).commit();
        repo.review("", 4);
    }
}

#[test]
fn a_monorepo_runs_each_folders_reviewers_in_that_folder() {
    let tests = "reviewers: [{name: tests, after: [rules], command: {run: 'test -e here'}}]";
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", "include: ['*/review.yaml']").write("api/review.yaml", tests);
    repo.write("web/review.yaml", tests).branch_off("work").write("api/here", "");
    let outcomes = |code| fields(&repo.review("", code)["reviewers"], &["name", "outcome"]);
    assert_eq!(outcomes(0), ["rules Complete", "api-tests Complete", "web-tests Skipped"]);
    repo.run("validate").expect(0, &["3 reviewers"]);
    repo.run("validate api/review.yaml").expect(0, &["api-tests"]);

    repo.write("web/review.yaml", "{}").run("review").expect(0, &["with your uncommitted web/review.yaml"]);
    repo.commit();
    assert_eq!(outcomes(1)[2], "web-tests Complete");
    repo.write("web/review.yaml", LAX).run("validate").expect(2, &["web/review.yaml: gate.ignorePaths"]);
}

#[test]
fn a_cluster_policy_is_validated_before_it_can_stop_every_team() {
    let repo = Repo::new();
    let cases = [
        ("reviewers: [{name: r, rules: {}}]", 0, "adds 1 reviewer"),
        ("gate: {blockOn: [warning]}", 0, "adds 0 reviewers"),
        ("reviewers: [{name: r, rules: {custom: [{id: a, message: m, regex: '('}]}}]", 2, "reviewer `r`"),
        ("gate: {ignorePaths: [dist]}", 2, "unknown key `ignorePaths`"),
    ];
    for (spec, code, words) in cases {
        repo.write("company.yaml", format!("\u{feff}kind: ClusterReviewPolicy\r\nspec:\r\n  {spec}\r\n"));
        repo.run("validate company.yaml").expect(code, &[words]);
    }
}

#[test]
fn a_broken_policy_stops_the_review_and_says_where() {
    let cases = [
        ("gate:\n  blockon: [critical]", "line 2: unknown key `blockon`; did you mean `blockOn`?"),
        ("reviewers: [{name: r, rules: {severities: {debug-ouput: off}}}]", "debug-output"),
        ("reviewers: [{name: r, rules: {custom: [{id: a, message: m, regex: '('}]}}]", "reviewer `r`"),
        ("include: [api/review.yaml]", "has no `api/review.yaml`"),
    ];
    for (policy, fault) in cases {
        let repo = Repo::with_policy(policy);
        repo.write("a.js", BLOCKER).run("review").expect(2, &[".reviewrun.yaml at main", fault]);
        repo.run("validate").expect(2, &[fault]);
    }
}

#[test]
fn the_published_schema_is_current() {
    let printed = Repo::new().run("schema").expect(0, &[]).out;
    assert!(printed == include_str!("../../schema/policy.json"), "run `cargo run -- schema > schema/policy.json`");
}

#[test]
fn the_manuals_first_example_is_valid() {
    let example = include_str!("../../docs/policy.md").split("```").nth(1).unwrap().trim_start_matches("yaml");
    Repo::with_policy(example).run("validate").expect(0, &["rules, tests"]);
}
