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
