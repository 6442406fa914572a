//! The operator's rights: it fails closed without one, and cannot use them outside its sandboxes.

use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::json;

use crate::harness::*;

#[test]
fn with_one_right_missing_nothing_is_created_until_it_is_back() {
    let team = Team::alone();
    let taken = take_right("delete", "namespaces");
    let run = team.start("run", json!({"source": team.source(GOOD_LINE)}));
    let status = run.until("an answer", |status| status.condition("Authorized").is_some());
    let authorized = status.condition("Authorized").unwrap();
    assert_eq!(authorized.status, "False");
    assert_says(&authorized.message, "may not delete namespaces");
    let sandbox = run.sandbox();
    let touches_sandbox = |entry: &serde_json::Value| {
        [&entry["objectRef"]["name"], &entry["objectRef"]["namespace"]].contains(&&json!(sandbox))
    };
    assert!(!run.has_sandbox() && !audit_log().iter().any(touches_sandbox));
    drop(taken);
    assert!(run.ends(Pass).is_true("Authorized"));
    assert!(audit_log().iter().any(touches_sandbox));
}

#[test]
fn cleanup_asks_again_and_says_when_it_may_not() {
    let team = Team::alone();
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE)]));
    run.running_pod("slow-1");
    let taken = take_right("delete", "pods");
    run.release("slow-1");
    run.ends(Pass);
    let status = run.until("a refusal", |status| status.condition("CleanedUp").unwrap().reason == "CleanupRefused");
    assert_says(&status.condition("CleanedUp").unwrap().message, "may not delete pods");
    drop(taken);
    run.cleaned_up();
}

#[test]
fn admission_confines_the_controller_to_its_sandboxes() {
    let team = Team::new();
    let attempts: [&[&str]; 4] = [
        &["create", "namespace", "reviewrun-sandbox-unrestricted"],
        &["delete", "namespace", &team.namespace],
        &["-n", &team.namespace, "create", "serviceaccount", "borrowed"],
        &["-n", SYSTEM, "delete", "pods", "-l", "app.kubernetes.io/component=gateway"],
    ];
    for attempt in attempts {
        let refusal = try_kubectl(&[attempt, &[AS_CONTROLLER, "--dry-run=server"]].concat()).unwrap_err();
        assert_says(&refusal, "only to its own sandboxes");
    }
    for user in [AS_CONTROLLER, &AS_CONTROLLER.replace("controller", "gateway")] {
        assert!(try_kubectl(&["-n", &team.namespace, "auth", "can-i", "list", "secrets", user]).is_err());
    }
}

#[test]
fn not_even_an_administrator_can_write_a_result() {
    let team = Team::new();
    let status = team.start("run", json!({"source": team.source(BAD_LINE)})).ends(MustFix);
    let report =
        team.manifest("ReviewReport", "forged", json!({"run": "run", "reviewer": "rules", "completion": "Complete"}));
    assert_says(&try_apply(&report, &[]).unwrap_err(), "only reviewrun's gateway");
    let patch = |target: &[&str], patch: &str| {
        try_kubectl(&[&["-n", &team.namespace, "patch", "--type=merge", "-p", patch], target].concat()).unwrap_err()
    };
    let relabel = r#"{"metadata": {"labels": {"reviewrun.dev/inputs": "another"}}}"#;
    assert_says(
        &patch(&["reviewreport", status.reviewers[0].report.as_ref().unwrap()], relabel),
        "only reviewrun's gateway",
    );
    assert_says(
        &patch(&["reviewrecord", &status.record.unwrap()], r#"{"spec": {"findings": []}}"#),
        "only reviewrun's controller",
    );
    assert_says(
        &patch(&["rr", "run", "--subresource=status"], r#"{"status": {"blocking": 0}}"#),
        "only reviewrun's controller",
    );
    assert_says(&patch(&["rr", "run", "--subresource=status"], r#"{"status": {"verdict": "Pass"}}"#), "never changes");
}
