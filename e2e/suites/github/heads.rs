//! What a person says of one head does not pass to the next.

use serde_json::json;

use super::forge::*;
use crate::harness::*;

#[test]
fn a_fork_that_waits_runs_only_the_head_that_the_maintainer_saw() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({"forks": "Wait"}));
    let push = |file: &str, more| {
        let wish = with(json!({"branch": "fork", "fork": true, "files": {file: GOOD_LINE}}), more);
        text(&forge.act("push", wish)).to_owned()
    };
    let seen = push("seen.js", json!({}));
    forge.act("open", json!({"branch": "fork", "fork": true, "by": "stranger"}));
    forge.shows(&seen, "action_required");

    let retry = json!({"number": 1, "by": "maintainer", "body": "/reviewrun retry"});
    let unseen = push("unseen.js", json!({"after": retry}));
    let state = forge.until("a refusal", |state| count(&state["comments"]) == 2);
    assert_says(text(&state["comments"][1]["body"]), &format!("/reviewrun retry {unseen}"));
    assert_says(&forge.ask(1, "maintainer", &format!("/reviewrun retry {seen}")), "Nothing was done");
    assert!(forge.runs().is_empty());
    forge.say(1, "maintainer", "/reviewrun retry");
    forge.published(&unseen, "success");

    // A further round of the last run would be on whatever head there is by then.
    let released = forge.runs().remove(0);
    let later = push("later.js", json!({}));
    forge.shows(&later, "action_required");
    let retry = team.cli(&["retry", &released.name, "--no-wait"]);
    team.run(retry.stdout.trim()).is_inconclusive("ForkWaits");
    assert_eq!(check(&forge.after_polls(), &later), "action_required");
}

#[test]
fn an_approval_that_github_moves_to_a_newer_head_does_not_approve_it() {
    let team = Team::new();
    let forge = Forge::bound(&team, policy(json!({"gate": {"requireHuman": ["db"]}})), json!({}));
    let (number, first) = forge.open("topic", json!({"db/a.js": GOOD_LINE}));
    let approve = || forge.act("review", json!({"number": number, "by": "maintainer", "state": "APPROVED"}));
    forge.published(&first, "action_required");
    approve();
    forge.published(&first, "success");

    let rebase = json!({"branch": "topic", "from": "main", "files": {"db/b.js": GOOD_LINE}, "movesReviews": true});
    let second = text(&forge.act("push", rebase)).to_owned();
    forge.published(&second, "action_required");
    let state = forge.after_polls();
    assert_eq!((text(&state["reviews"][0]["commit_id"]), check(&state, &second)), (&*second, "action_required"));
    approve();
    forge.published(&second, "success");
}
