//! A sandbox goes, and only a sandbox does.

use reviewrun::review::verdict::Verdict::Pass;
use serde_json::json;

use crate::harness::*;

fn is_gone(namespace: &str) -> Option<()> {
    kubectl(&["get", "namespace", namespace, "--ignore-not-found"]).is_empty().then_some(())
}

#[test]
fn a_foreign_namespace_of_the_same_name_is_left_alone() {
    let team = Team::alone();
    let stopped = stop("controller");
    let run = team.start("run", json!({"source": team.source(GOOD_LINE)}));
    let name = run.sandbox();
    kubectl(&["create", "namespace", &name]);
    let before = get(&["namespace", &name]);
    drop(stopped);
    assert_says(&run.is_inconclusive("ForeignNamespace"), &name);
    team.kubectl(&["delete", "reviewrun", "run"]);
    assert_eq!(get(&["namespace", &name]), before);
    assert_eq!(kubectl(&["-n", &name, "get", "pods,networkpolicies,resourcequotas"]), "");
    kubectl(&["delete", "namespace", &name, "--wait=false"]);
}

#[test]
fn a_stuck_namespace_is_named_with_what_holds_it_while_the_verdict_stands() {
    let team = Team::new();
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE)]));
    run.running_pod("slow-1");
    let hold = |finalizers| {
        let patch = json!({"metadata": {"finalizers": finalizers}}).to_string();
        kubectl(&["-n", &run.sandbox(), "patch", "pod", "slow-1", "--type=merge", "-p", &patch]);
    };
    hold(json!(["backup.example/hold"]));
    run.release("slow-1");
    run.ends(Pass);
    eventually("its deletion", || {
        (get(&["namespace", &run.sandbox()])["status"]["phase"] == "Terminating").then_some(())
    });
    let status = run.until("SandboxStuck", |status| status.condition("CleanedUp").unwrap().reason == "SandboxStuck");
    assert_says(&status.condition("CleanedUp").unwrap().message, "the finalizer backup.example/hold on the pod slow-1");
    assert!(status.is_true("Ready") && !status.is_true("CleanedUp"));
    hold(json!(null));
    run.cleaned_up();
}

#[test]
fn deleting_a_run_midway_removes_its_sandbox_first() {
    let team = Team::new();
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE), rules("rules")]));
    run.running_pod("slow-1");
    let sandbox = run.sandbox();
    team.kubectl(&["delete", "reviewrun", "run", "--timeout=120s"]);
    assert!(is_gone(&sandbox).is_some());
    eventually("its reports and its own record to go", || {
        team.list("reviewreports,reviewrecords").is_empty().then_some(())
    });
}

#[test]
fn the_sweep_removes_a_sandbox_whose_run_was_forced_away() {
    let team = Team::alone();
    let run = team.start_reviewers("run", json!([command("slow", WAIT_FOR_RELEASE)]));
    run.running_pod("slow-1");
    let (sandbox, stopped) = (run.sandbox(), stop("controller"));
    team.kubectl(&["patch", "reviewrun", "run", "--type=merge", "-p", r#"{"metadata": {"finalizers": null}}"#]);
    team.kubectl(&["delete", "reviewrun", "run"]);
    assert!(is_gone(&sandbox).is_none());
    drop(stopped);
    eventually("the sweep", || is_gone(&sandbox));
}
