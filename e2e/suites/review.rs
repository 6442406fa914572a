//! The main path: from `kubectl apply` or `reviewrun submit` to a verdict and `CleanedUp`.

use reviewrun::review::conclusion::Standing;
use reviewrun::review::verdict::Verdict::{Cancelled, MustFix, Pass};
use serde_json::json;

use crate::harness::*;
use crate::support::repo::Repo;

#[test]
fn a_bad_change_must_be_fixed_and_leaves_nothing_behind() {
    let team = Team::new();
    let run = team.start("bad", json!({"source": team.source(include_str!("../fixtures/shop/ticket-search.js"))}));
    let status = run.ends(MustFix);
    let found: Vec<_> =
        status.findings.iter().map(|finding| (&*finding.rule, finding.line.unwrap(), finding.blocking)).collect();
    assert_eq!(found, [("hardcoded-secret", 5, true), ("sql-concatenation", 9, true), ("debug-output", 8, false)]);
    assert_says(&status.condition("reviewer.reviewrun.dev/rules").unwrap().message, "2 critical, 1 warning");
    assert!(status.is_true("Authorized") && !status.is_true("reviewer.reviewrun.dev/rules"));

    run.cleaned_up();
    eventually("the finalizer to go", || run.object().metadata.finalizers.is_none().then_some(()));
    let stored = team.kubectl(&["get", "reviewrun,reviewreport,reviewrecord,events", "-o", "yaml"]);
    assert!(!stored.contains("k9Qw3Zr7Tx2Lm5Vb8Nc4Hd6J"), "the key is stored");
    let table = team.kubectl(&["get", "reviewruns", "--no-headers"]);
    assert_eq!(table.split_whitespace().take(6).collect::<Vec<_>>(), ["bad", "MustFix", "2", "1/1", "MustFix", "True"]);
    for reason in ["Allowed", "MustFix", "SandboxGone"] {
        eventually(reason, || team.kubectl(&["events", "--for", "reviewrun/bad"]).contains(reason).then_some(()));
    }
}

#[test]
fn after_holds_a_reviewer_back_and_paths_skips_one() {
    let team = Team::new();
    let reviewers = json!([
        rules("rules"),
        with(command("tests", "test -f app.js"), json!({"after": ["rules"]})),
        with(command("docs", "false"), json!({"paths": ["docs/**"]})),
    ]);
    apply(&team.manifest("ReviewPolicy", "policy", json!({"reviewers": reviewers})));
    let cases = [
        ("bad", BAD_LINE, MustFix, Standing::Held, vec!["rules-1"]),
        ("good", GOOD_LINE, Pass, Standing::Complete, vec!["rules-1", "tests-1"]),
    ];
    for (name, line, verdict, tests, pods) in cases {
        let run = team.start(name, json!({"source": team.source(line), "policyRef": "policy"}));
        let standings: Vec<_> = run.ends(verdict).reviewers.iter().map(|reviewer| reviewer.row.outcome).collect();
        assert_eq!(standings, [Standing::Complete, tests, Standing::Skipped]);
        assert_eq!(created("pods", &run.sandbox()), pods);
    }
}

#[test]
fn a_failed_command_keeps_the_masked_end_of_its_output() {
    let team = Team::new();
    let script =
        "seq 100000; echo \"API_KEY=$(echo J6dH4cN8bV5mL2xT7rZ3wQ9k | rev)\"; echo 'expected 2, got 3' >&2; exit 7";
    let run = team.start_reviewers("run", json!([command("tests", script)]));
    let status = run.ends(MustFix);
    assert!(status.is_true("Isolated"));
    assert_says(&status.findings[0].message, "7");
    run.cleaned_up();
    let logs = team.cli(&["logs", "run", "tests"]).stdout;
    assert_says(&logs, "100000\nAPI_KEY=");
    assert_says(&logs, "expected 2, got 3");
    assert!(logs.len() < 10_000 && !logs.contains("k9Qw3Zr7Tx2Lm5Vb8Nc4Hd6J"), "{logs}");
    assert_says(&team.cli(&["logs", "run", "test"]).stderr, "it has tests");
}

#[test]
fn one_critical_finding_behind_5000_minor_ones_blocks_and_the_objects_stay_small() {
    let team = Team::new();
    let noise: String = (0..5000).map(|number| format!("console.log({number});\n")).collect();
    let status = team.start("run", json!({"source": team.source(&(noise + BAD_LINE))})).ends(MustFix);
    assert_eq!((status.findings[0].line, status.blocking), (Some(5001), Some(1)));
    assert_eq!(status.counts.unwrap().warning, 5000);
    assert_eq!(status.findings.len() + status.findings_omitted.unwrap() as usize, 5001);
    for (kind, limit) in [("reviewruns", 20_000), ("reviewreports", 110_000), ("reviewrecords", 160_000)] {
        let size = team.list(kind)[0].to_string().len();
        assert!(size < limit, "{kind}: {size}");
    }
}

#[test]
fn the_policy_is_read_at_the_tip_of_the_base() {
    let team = Team::new();
    let repo = change(&[("app.js", "console.log(1);\n"), (".reviewrun.yaml", "gate: {ignorePaths: ['**']}\n")]);
    repo.switch("main").write(".reviewrun.yaml", "\u{feff}gate:\r\n  blockOn: [Warning]\r\n").commit();
    let status = team.start("run", json!({"source": topic_of(&team.publish("app", &repo))})).ends(MustFix);
    assert_says(&status.policy_source.unwrap(), ".reviewrun.yaml");
    assert_eq!(status.commits.unwrap().base, repo.id("main"));
}

#[test]
fn cancel_ends_a_run_and_removes_its_sandbox() {
    let team = Team::new();
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE)]));
    run.running_pod("slow-1");
    team.kubectl(&["patch", "reviewrun", "run", "--type=merge", "-p", r#"{"spec": {"cancel": true}}"#]);
    run.ends(Cancelled);
    assert_eq!(run.cleaned_up().observed_generation, 2);
}

#[test]
fn submit_shows_progress_and_exits_with_the_verdicts_code() {
    let team = Team::new();
    let repo = change(&[("app.js", BAD_LINE)]);
    repo.switch("main");
    repo.git(&["remote", "add", "origin", &team.publish("app", &repo)]);
    repo.switch("topic");
    let blocked = said(cli().args(["submit", "-n", &team.namespace]).current_dir(repo.path()).output().unwrap());
    assert_eq!(blocked.code, 1, "{blocked:?}");
    assert_says(&blocked.stderr, "rules: Running");
    assert_says(&blocked.stdout, "app.js:1");
    assert_eq!(team.list("reviewrecords")[0]["spec"]["change"], "topic");

    let url = team.publish("good", &change(&[("app.js", GOOD_LINE)]));
    let passed = team.cli(&["submit", "--url", &url, "--base", "main", "--head", "topic", "--format", "json"]);
    assert_eq!((passed.code, &passed.json()["verdict"]), (0, &json!("Pass")));
    assert_eq!(team.cli(&["submit", "--url", &url, "--head", "nowhere"]).code, 3);
    let refused = team.cli(&["submit", "--url", "file:///srv/git", "--head", "topic"]);
    assert_eq!(refused.code, 2);
    assert_says(&refused.stderr, "spec.source.url");
}

#[test]
fn a_laptop_and_the_cluster_give_the_same_findings_ids_and_verdict() {
    let team = Team::new();
    let lint =
        r#"printf '{"findings": [{"severity": "warning", "file": "%s/app.js", "line": 2, "message": "odd"}]}' "$PWD""#;
    let reviewers = json!([
        rules("rules"),
        command("tests", "test -s \"$REVIEWRUN_DIFF\"; cat \"$REVIEWRUN_FILES\"; exit 1"),
        with(command("lint", lint), json!({"command": {"report": {"format": "findings"}}})),
    ]);
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", json!({"reviewers": reviewers}).to_string()).branch_off("topic");
    repo.write("app.js", format!("{BAD_LINE}var x = a == b;\n{BAD_LINE}")).commit();
    let in_cluster =
        team.cli(&["submit", "--url", &team.publish("app", &repo), "--base=main", "--head=topic", "--format=json"]);
    let on_laptop = said(cli().args(["review", "--format=json"]).current_dir(repo.path()).output().unwrap());
    assert_eq!(on_laptop.json()["findings"].as_array().unwrap().len(), 6, "{on_laptop:?}");
    assert_eq!(in_cluster.json()["findings"], on_laptop.json()["findings"]);
    assert_eq!((in_cluster.code, on_laptop.code), (1, 1));
}
