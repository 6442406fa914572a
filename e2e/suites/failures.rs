//! Whatever goes wrong, the run ends, names the cause, and does not pass.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::StatusCode;
use reviewrun::review::reason::Reason;
use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_reviewer_that_crashes() {
    let team = Team::new();
    let run = team.start_reviewers("run", json!([command("tests", "kill -TERM 1; sleep 60")]));
    assert_says(&run.is_inconclusive("Crashed"), "sandbox ended early");
}

#[test]
fn a_reviewer_that_hangs() {
    let team = Team::new();
    let run = team
        .start_reviewers("run", json!([with(command("tests", "echo so far; sleep 600"), json!({"timeout": "10s"}))]));
    run.is_inconclusive("TimedOut");
    assert_says(&run.report("tests").outcome.output.unwrap(), "so far");
    run.cleaned_up();
}

#[test]
fn a_reviewer_that_runs_out_of_memory_is_retried_once() {
    let team = Team::new();
    let small = json!({"workspace": {"resources": {"memory": "48Mi"}}});
    let run = team
        .start_reviewers("run", json!([with(command("tests", "dd if=/dev/zero of=/dev/null bs=400M count=1"), small)]));
    assert_says(&run.is_inconclusive("OutOfMemory"), "resources.memory");
    assert_eq!(created("pods", &run.sandbox()), ["tests-1", "tests-2"]);
}

#[test]
fn a_pull_is_tried_again_until_the_registry_says_that_it_has_no_such_image() {
    let team = Team::new();
    let is_down = Arc::new(AtomicBool::new(true));
    let state = is_down.clone();
    let answer =
        async move || if state.load(Relaxed) { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::NOT_FOUND };
    let registry = crate::support::http::serve(axum::Router::new().fallback(answer));
    let absent = json!({"workspace": {"image": format!("{}/absent:1", registry.trim_start_matches("http://"))}});
    let run = team.start_reviewers("run", json!([with(command("tests", "true"), absent), rules("rules")]));
    run.until("a failed pull", |status| {
        status.reviewers.first().is_some_and(|tests| tests.row.reason.as_str() == "WaitingForImage")
    });
    is_down.store(false, Relaxed);
    assert_says(&run.is_inconclusive("ImagePullFailed"), "absent:1: not found");
    assert!(run.status().is_true("reviewer.reviewrun.dev/rules"));
    run.cleaned_up();
}

#[test]
fn a_pod_that_a_limit_range_or_a_quota_can_never_admit() {
    let team = Team::new();
    let rules_of_the_cluster = [
        ("LimitRange", json!({"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}), "maximum memory usage"),
        ("ResourceQuota", json!({"hard": {"limits.cpu": "100"}}), "must specify limits.cpu"),
    ];
    let reviewers = json!([command("first", WAIT_FOR_RELEASE), with(rules("next"), json!({"after": ["first"]}))]);
    let runs = ["range", "quota"].map(|name| team.start_reviewers(name, reviewers.clone()));
    for (run, (kind, spec, words)) in runs.iter().zip(rules_of_the_cluster) {
        run.running_pod("first-1");
        let metadata = json!({"name": "company", "namespace": run.sandbox()});
        apply(&json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}));
        run.release("first-1");
        assert_says(&run.is_inconclusive("PodRefused"), words);
    }
}

#[test]
fn a_pod_that_no_node_can_take() {
    let team = Team::new();
    let huge = json!({"workspace": {"resources": {"cpu": "999"}}});
    let run = team.start_reviewers("run", json!([with(command("tests", "true"), huge)]));
    assert_says(&run.is_inconclusive("Unschedulable"), "Insufficient cpu");
    run.cleaned_up();
}

#[test]
fn a_run_that_passes_its_deadline() {
    let team = Team::new();
    let policy = json!({"reviewers": [command("slow", WAIT_FOR_RELEASE)]});
    let run = team.start("run", json!({"source": team.source(GOOD_LINE), "policy": policy, "timeout": "8s"}));
    assert_says(&run.is_inconclusive("DeadlineExceeded"), "spec.timeout");
    run.cleaned_up();
}

#[test]
fn a_blocker_found_before_the_deadline_is_kept() {
    let team = Team::new();
    let source = team.source(BAD_LINE);
    // So that `rules` is reused below, however slow the cluster is.
    team.start("earlier", json!({"source": source})).ends(MustFix);
    let policy = json!({"reviewers": [rules("rules"), command("slow", WAIT_FOR_RELEASE)]});
    team.start("run", json!({"source": source, "policy": policy, "timeout": "15s", "change": "topic"})).ends(MustFix);
    assert_eq!(team.cli(&["status", "run"]).code, 1);
}

#[test]
fn a_source_or_policy_that_cannot_be_had() {
    let team = Team::new();
    let source = team.source(GOOD_LINE);
    let broken = change(&[("app.js", GOOD_LINE)]);
    broken.switch("main").write(".reviewrun.yaml", "reviewrs: []\n").commit();
    let cases = [
        (json!({"source": {"head": "no-such-branch"}}), "UnknownRef", "no-such-branch"),
        (json!({"source": {"url": "http://10.96.0.50:81/a.git"}}), "RepositoryUnreachable", "10.96.0.50"),
        (json!({"source": {"base": "topic", "head": "main"}}), "NothingToReview", "already in the base"),
        (json!({"source": {"url": team.publish("broken", &broken)}}), "InvalidPolicy", "reviewers"),
        (json!({"policyRef": "absent"}), "PolicyNotFound", "absent"),
    ];
    let start = |(index, (fault, ..)): (usize, &(serde_json::Value, _, _))| {
        team.start(&format!("run-{index}"), with(json!({"source": source}), fault.clone()))
    };
    for (run, (_, reason, words)) in cases.iter().enumerate().map(start).collect::<Vec<_>>().iter().zip(&cases) {
        assert_says(&run.is_inconclusive(reason), words);
        assert_eq!(run.cleaned_up().sandbox, None);
    }
}

#[test]
fn a_lost_pod_is_replaced_but_not_for_ever() {
    let team = Team::new();
    let lose = |run: &Run, pod: &str| {
        run.running_pod(pod);
        kubectl(&["-n", &run.sandbox(), "delete", "pod", pod, "--wait=false"]);
    };
    let lucky = team.start_reviewers("lucky", json!([command("once", WAIT_FOR_RELEASE)]));
    let unlucky = team.start_reviewers("unlucky", json!([command("always", WAIT_FOR_RELEASE)]));
    lose(&lucky, "once-1");
    ["always-1", "always-2", "always-3"].iter().for_each(|pod| lose(&unlucky, pod));
    lucky.release("once-2");
    assert_eq!(lucky.ends(Pass).reviewers[0].retried, [Reason::PodLost]);
    unlucky.is_inconclusive("PodLost");
}

#[test]
fn killing_the_controller_changes_no_verdict_and_duplicates_no_pod() {
    let team = Team::alone();
    let reviewers = json!([command("slow", WAIT_FOR_RELEASE), with(rules("rules"), json!({"after": ["slow"]}))]);
    let run = team.start("run", json!({"source": team.source(BAD_LINE), "policy": {"reviewers": reviewers}}));
    kill("controller");
    run.running_pod("slow-1");
    kill("controller");
    // The report arrives while no controller is there to see it.
    let stopped = stop("controller");
    run.release("slow-1");
    eventually("the report", || team.list("reviewreports").pop());
    drop(stopped);
    run.ends(MustFix);
    kill("controller");
    assert_eq!(run.cleaned_up().verdict, Some(MustFix));
    assert_eq!(created("pods", &run.sandbox()), ["rules-1", "slow-1"]);
    assert_eq!(team.list("reviewrecords")[0]["spec"]["rounds"].as_array().unwrap().len(), 1);
}

#[test]
fn a_report_waits_for_a_gateway_that_is_away() {
    let team = Team::alone();
    let reviewers = json!([
        command("slow", &format!("touch /tmp/began; {WAIT_FOR_RELEASE}")),
        with(rules("rules"), json!({"after": ["slow"]}))
    ]);
    let run = team.start_reviewers("run", reviewers);
    run.running_pod("slow-1");
    eventually("the command", || {
        try_kubectl(&["-n", &run.sandbox(), "exec", "slow-1", "-c", "workload", "--", "ls", "/tmp/began"]).ok()
    });
    let stopped = stop("gateway");
    run.release("slow-1");
    drop(stopped);
    // The new gateway's cache is empty, so `rules` also shows that it fetches again.
    assert!(run.ends(Pass).reviewers.iter().all(|reviewer| reviewer.retried.is_empty()));
}
