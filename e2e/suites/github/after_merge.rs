//! The audit.

use serde_json::json;

use super::forge::*;
use crate::harness::*;

#[test]
fn the_audit_reports_what_went_around_the_gate_in_one_issue() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({"old.js": BAD_LINE}), json!({"audit": {"commitsEvery": "1s"}}));
    let (passed, good) = forge.open("good", json!({"good.js": GOOD_LINE}));
    let (blocked, bad) = forge.open("bad", json!({"bad.js": BAD_LINE}));
    forge.published(&good, "success");
    forge.published(&bad, "failure");
    condition(&team, "Audited", "Clean");

    assert_eq!(forge.merge(passed), 200);
    let pushed = forge.push("main", json!({"direct.md": "Pushed.\n"}));
    forge.act("merge", json!({"number": blocked, "bypass": true}));
    let bypassed = forge.state()["pulls"][1]["merge_commit_sha"].clone();
    let issue_says = |words: &str| forge.until(words, |state| state["issues"].to_string().contains(words));
    issue_says(text(&bypassed));
    let ungated = || Some(team.list("reviewrepositories")[0]["status"]["branches"][0]["ungated"].clone());
    assert_eq!(
        eventually("both commits", || ungated().filter(|list| list.get(1).is_some())),
        json!([pushed, bypassed])
    );
    condition(&team, "Audited", "UngatedCommits");

    apply(&team.manifest("ReviewPolicy", "nightly", json!({"reviewers": [rules("rules")]})));
    forge.respecify(json!({"audit": {"accepted": [pushed[..7], bypassed], "policyRef": "nightly"}}));
    assert_says(&condition(&team, "Audited", "Findings"), "2 findings");
    let issues = &issue_says("old.js:1")["issues"];
    assert!(count(issues) == 1 && issues[0]["state"] == "open" && !issues.to_string().contains(&pushed), "{issues}");

    let gauge = format!(
        "reviewrun_audit_findings{{run_namespace=\"{}\",repository=\"shop\",kind=\"finding\"}} 2",
        team.namespace
    );
    eventually("the gauge", || metrics().contains(&gauge).then_some(()));
}
