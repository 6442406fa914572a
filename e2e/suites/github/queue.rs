//! Which decisions reach a merge-queue group.

use serde_json::{Value, json};

use super::forge::*;
use crate::harness::*;

#[test]
fn a_group_takes_a_waived_failure_only_from_what_it_contains_and_only_the_same() {
    let team = Team::new();
    // It fails in one way with `flaky`, and in another once `clash` is there too. It fails as the first with `news`.
    let script = "if [ -e flaky ] && [ -e clash ]; then echo FAIL clash; exit 1; fi; \
                  if [ -e flaky ] || [ -e news ]; then echo FAIL rounding; exit 1; fi";
    let forge = Forge::bound(&team, policy(json!({"reviewers": [command("tests", script)]})), json!({}));
    let (flaky, head) = forge.open("flaky", json!({"flaky": "1\n"}));
    forge.published(&head, "failure");
    let id = forge.runs()[0].status().findings.remove(0).id;
    forge.say(flaky, "maintainer", &format!("/reviewrun waive {id} it is flaky"));
    forge.published(&head, "success");
    let (clash, head) = forge.open("clash", json!({"clash": "1\n"}));
    forge.published(&head, "success");

    let enqueue = |wish: Value, wanted: &str| {
        let group = forge.act("enqueue", wish);
        forge.published(text(&group["head_sha"]), wanted);
        group
    };
    let first = enqueue(json!({"number": flaky}), "success");
    enqueue(json!({"number": clash, "behind": first["head_sha"]}), "failure");

    let (other, _) = forge.open("other", json!({"other": "1\n"}));
    enqueue(json!({"number": other, "behind": first["head_sha"]}), "success");
    let (news, _) = forge.open("news", json!({"news": "1\n"}));
    enqueue(json!({"number": news}), "failure");
}

#[test]
fn a_tier_joins_the_merge_queue_once_and_never_merges_around_it() {
    let team = Team::new();
    let forge =
        Forge::bound(&team, policy(json!({"gate": {"tiers": [{"name": "all", "autoMerge": true}]}})), json!({}));
    forge.act("set", json!({"queues": ["main"]}));
    forge.open("topic", json!({"app.js": GOOD_LINE}));
    let group = forge.until("the group", |state| count(&state["groups"]) == 1)["groups"][0].clone();
    forge.published(text(&group["head_sha"]), "success");

    forge.act("dequeue", group);
    forge.after_polls();
    let state = forge.after_polls();
    assert_eq!((count(&state["groups"]), text(&state["pulls"][0]["state"])), (1, "open"));
}
