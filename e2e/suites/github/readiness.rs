//! Other checks, and tiers.

use serde_json::json;

use super::forge::*;
use crate::harness::*;

#[test]
fn required_checks_must_have_run_and_passed_also_with_a_token() {
    let team = Team::new();
    let forge = Forge::unbound(&team, policy(json!({"gate": {"requireChecks": ["ci"]}})));
    forge.push("hasty", policy(json!({"gate": {"requireChecks": ["ci"], "checksTimeout": "1s"}})));
    forge.bind("token", json!({"branches": ["main", "hasty"]}));
    let (_, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    let late = forge.push("late", json!({"lib.js": GOOD_LINE}));
    let number = forge.act("open", json!({"branch": "late", "base": "hasty"})).as_u64().unwrap();
    let state = forge.until("the deadline", |state| check(state, &late) == "error" && count(&state["comments"]) == 1);
    assert_says(&summary(&state, number), "did not finish in time");

    eventually("the wait", || team.kubectl(&["get", "reviewruns"]).contains("WaitingForChecks").then_some(()));
    assert_eq!(check(&forge.after_polls(), &head), "pending");
    for (conclusion, expected) in [("skipped", "error"), ("success", "success"), ("failure", "failure")] {
        forge.act("check", json!({"name": "ci", "head": head, "conclusion": conclusion}));
        forge.published(&head, expected);
    }
    assert_eq!(forge.runs().len(), 4);
}

#[test]
fn only_a_plain_pass_of_a_trusted_author_in_its_tier_merges_itself() {
    let team = Team::new();
    let tiers = json!([{"name": "docs", "paths": ["docs"], "maxLines": 3, "autoMerge": true}, {"name": "code"}]);
    let forge = Forge::bound(&team, policy(json!({"gate": {"tiers": tiers}})), json!({"mergeMethod": "squash"}));
    let (large, large_head) = forge.open("large", json!({"docs/b.md": "1\n2\n3\n4\n"}));
    let (waived, waived_head) = forge.open("waived", json!({"docs/c.js": BAD_LINE}));
    let strangers = forge.push("strangers", json!({"docs/d.md": "D.\n"}));
    forge.act("open", json!({"branch": "strangers", "by": "reader"}));
    forge.published(&waived_head, "failure");
    let id = forge.runs().iter().find_map(|run| run.status().findings.pop()).unwrap().id;
    forge.say(waived, "maintainer", &format!("/reviewrun waive {id} an example"));
    let (_, head) = forge.open("small", json!({"docs/a.md": "A.\n"}));

    forge.until("the merge", |state| state["pulls"][3]["merged_by"]["login"] == "reviewrun[bot]");
    [large_head, waived_head, strangers].iter().for_each(|head| _ = forge.published(head, "success"));
    let state = forge.after_polls();
    assert_eq!(
        items(&state["pulls"]).map(|pull| text(&pull["state"])).collect::<Vec<_>>(),
        ["open", "open", "open", "closed"]
    );
    let approved: Vec<_> = items(&state["reviews"])
        .filter(|review| review["state"] == "APPROVED")
        .map(|review| text(&review["commit_id"]))
        .collect();
    assert_eq!(approved, [head]);
    assert_says(&summary(&state, large), "Tier: `code`\n\n### Where to look first\n\n- `docs/b.md`: 4 changed lines");
}

#[test]
fn a_failed_job_gives_way_only_to_a_later_run_of_its_workflow_for_the_same_event() {
    let team = Team::new();
    let forge = Forge::unbound(&team, policy(json!({"gate": {"requireChecks": ["ci"]}})));
    let (_, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    let job = |event: &str, conclusion: &str| {
        forge.act("job", json!({"name": "ci", "head": head, "event": event, "conclusion": conclusion}))
    };
    job("pull_request", "failure");
    job("push", "success");
    forge.bind("app", json!({}));
    forge.published(&head, "failure");
    job("pull_request", "success");
    forge.published(&head, "success");

    forge.act("set", json!({"isTokenFineGrained": true}));
    forge.sign_in("token");
    assert_says(&condition(&team, "Ready", "MissingPermission"), "classic token");
}
