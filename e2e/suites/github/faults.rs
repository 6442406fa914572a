//! The check always ends, and once.

use serde_json::json;

use super::forge::*;
use crate::harness::*;

#[test]
fn the_verdict_arrives_once_through_an_outage_a_rate_limit_and_restarts() {
    let team = Team::alone();
    let reviewers = json!({"reviewers": [rules("rules"), command("slow", WAIT_FOR_RELEASE)]});
    let forge = Forge::bound(&team, policy(reviewers), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    forge.shows(&head, "pending");
    let run = forge.runs().remove(0);
    run.running_pod("slow-1");

    forge.act("set", json!({"failure": "down"}));
    run.release("slow-1");
    let unpublished = |reason: &str| {
        run.until(reason, |status| status.condition("Published").is_some_and(|each| each.reason == reason))
    };
    unpublished("GitHubUnavailable");
    forge.act("set", json!({"failure": "limited"}));
    kill("controller");
    unpublished("RateLimited");
    assert_says(&condition(&team, "Ready", "RateLimited"), "Resuming at");

    // Each write now succeeds, and says that it failed.
    forge.act("set", json!({"failure": "lossy"}));
    forge.shows(&head, "failure");
    kill("controller");
    run.until("Published", |status| status.is_true("Published"));
    let state = forge.after_polls();
    assert_eq!(routes(&state), ["POST check-runs", "PATCH {check_run_id}", "POST reviews", "POST comments"]);
    assert_says(&summary(&state, number), "## MustFix");
    assert_eq!(forge.runs().len(), 1);
}

#[test]
fn a_pending_check_ends_whatever_becomes_of_its_run() {
    let team = Team::new();
    let forge = Forge::bound(&team, policy(json!({"gate": {"requireChecks": ["never"]}})), json!({}));
    let (number, first) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    forge.shows(&first, "pending");
    let head = forge.push("topic", json!({"lib.js": GOOD_LINE}));
    forge.shows(&first, "cancelled");

    let ends_after = |event: &dyn Fn()| {
        forge.shows(&head, "pending");
        event();
        forge.published(&head, "cancelled");
    };
    ends_after(&|| _ = team.kubectl(&["delete", "reviewruns", "--all"]));
    assert!(forge.after_polls()["checkRuns"].get(2).is_none() && forge.runs().is_empty());
    forge.say(number, "author", "/reviewrun retry");
    ends_after(&|| _ = forge.act("edit", json!({"number": number, "action": "closed"})));
    forge.act("edit", json!({"number": number, "action": "reopened"}));
    ends_after(&|| _ = team.kubectl(&["delete", "reviewrepository", "shop"]));
    assert!(items(&forge.state()["checkRuns"]).all(|run| run["conclusion"] == "cancelled"));
    assert_eq!(team.list("reviewrecords").len(), 1, "reopening forgets nothing");
}

#[test]
fn a_pass_does_not_outlive_the_run_that_would_take_it_back() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    forge.published(&head, "success");
    team.kubectl(&["delete", "reviewruns", "--all"]);
    forge.shows(&head, "cancelled");
    forge.say(number, "author", "/reviewrun retry");
    forge.published(&head, "success");
}

#[test]
fn a_pass_does_not_outlive_its_namespace_even_if_the_controller_restarts() {
    let team = Team::alone();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (_, green) = forge.open("good", json!({"app.js": GOOD_LINE}));
    let (_, red) = forge.open("bad", json!({"app.js": BAD_LINE}));
    forge.published(&green, "success");
    forge.published(&red, "failure");
    forge.act("set", json!({"failure": "down"}));
    kubectl(&["delete", "namespace", &team.namespace, "--wait=false"]);
    eventually("the runs to go", || team.list("reviewruns").is_empty().then_some(()));
    kill("controller");
    forge.act("set", json!({"failure": ""}));
    assert_eq!(check(&forge.shows(&green, "cancelled"), &red), "failure");
    eventually("the namespace to go", || try_kubectl(&["get", "namespace", &team.namespace]).err());
}

#[test]
fn a_change_of_mode_leaves_no_check_pending_under_the_old_name() {
    let team = Team::new();
    let forge = Forge::bound(&team, policy(json!({"gate": {"requireChecks": ["ci"]}})), json!({"mode": "Observe"}));
    let (_, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    forge.shows(&head, "pending");
    forge.respecify(json!({"mode": "Enforce"}));
    forge.until("the check under its new name", |state| count(&state["checkRuns"]) == 2);
    forge.act("check", json!({"name": "ci", "head": head, "conclusion": "success"}));
    let state = forge.published(&head, "success");
    let ends: Vec<_> = items(&state["checkRuns"]).map(|run| (text(&run["name"]), text(&run["conclusion"]))).collect();
    assert_eq!(ends, [("reviewrun-observe", "cancelled"), ("reviewrun", "success"), ("ci", "success")]);
}

#[test]
fn what_slips_between_the_pages_of_a_list_is_not_taken_for_gone() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({"branches": ["ma*"], "audit": {"commitsEvery": "1s"}}));
    let (_, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    forge.published(&head, "success");
    let pushed = forge.push("main", json!({"direct.md": "Pushed.\n"}));
    condition(&team, "Audited", "UngatedCommits");

    forge.act("set", json!({"failure": "shifting"}));
    forge.after_polls();
    assert_eq!(team.list("reviewrepositories")[0]["status"]["branches"][0]["ungated"], json!([pushed]));
    assert!(team.list("reviewrecords")[0]["spec"]["pullRequest"]["closedAt"].is_null());
}

#[test]
fn one_pull_requests_lasting_server_error_holds_up_no_other() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (gone, gone_head) = forge.open("gone", json!({"gone.js": BAD_LINE}));
    forge.published(&gone_head, "failure");
    forge.act("set", json!({"brokenPulls": [gone, gone + 1]}));
    forge.act("edit", json!({"number": gone, "action": "closed"}));
    let (_, broken) = forge.open("broken", json!({"broken.js": GOOD_LINE}));
    let (number, head) = forge.open("sound", json!({"sound.js": GOOD_LINE}));

    let state = forge.published(&head, "success");
    assert_says(&summary(&state, number), "## Pass");
    assert_eq!(check(&state, &broken), "absent");
    assert_says(&condition(&team, "Ready", "GitHubUnavailable"), "status 500");
    forge.act("set", json!({"brokenPulls": []}));
    forge.published(&broken, "success");
    condition(&team, "Ready", "Reporting");
}
