//! What people decide on a pull request.

use serde_json::json;

use super::forge::*;
use crate::agent::{credited, server};
use crate::harness::*;
use crate::support::reviewer::{BROKEN, SOUND, answer, claim, except};

#[test]
fn a_maintainers_deferral_passes_the_queue_and_becomes_an_issue() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE, "lib.js": BAD_LINE}));
    forge.published(&head, "failure");
    let ids: Vec<_> = forge.runs()[0].status().findings.into_iter().map(|finding| finding.id).collect();

    let waive = format!("/reviewrun waive {} it is a constant\r\nMore text.", &ids[0][..8]);
    assert_says(&forge.ask(number, "author", &waive), "their own change");
    assert_says(&forge.ask(number, "reader", &waive), "need write access");
    assert_says(&forge.ask(number, "maintainer", "/reviewrun waive ffffffffffff why not"), "no finding");
    assert_says(&forge.ask(number, "author", "/reviewrun explain"), &ids[1]);
    forge.say(number, "reader", &waive);
    forge.say(number, "other[bot]", &waive);
    forge.say(number, "maintainer", &waive);
    forge.say(number, "owner", &format!("/reviewrun defer {}", ids[1]));
    let state = forge.published(&head, "success");
    assert_eq!(items(&state["comments"]).filter(|comment| comment["user"]["login"] == "reviewrun[bot]").count(), 1 + 4);
    let mut waivers = team.list("reviewwaivers");
    assert_eq!(waivers.len(), 2);
    let waiver = &waivers.remove(0)["spec"];
    assert_eq!((text(&waiver["by"]), text(&waiver["reason"])), ("github:maintainer", "it is a constant"));

    let group = forge.act("enqueue", json!({"number": number}));
    let state = forge.published(text(&group["head_sha"]), "success");
    assert_eq!(items(&state["checkRuns"]).next_back().unwrap()["name"], "reviewrun");
    forge.act("set", json!({"failure": "lossy"}));
    forge.act("dequeue", group);
    assert_eq!(forge.merge(number), 200);
    eventually("the merge", || {
        team.kubectl(&["get", "reviewrecords", "-o", "json"]).contains("\"merge\"").then_some(())
    });
    let issues = &forge.state()["issues"];
    assert!(
        count(issues) == 1
            && issues.to_string().contains(ids[1].as_str())
            && !issues.to_string().contains(ids[0].as_str()),
        "{issues}"
    );
}

#[test]
fn only_the_bases_code_owners_on_this_head_clear_needs_human() {
    let team = Team::new();
    let owners = json!({".github/CODEOWNERS": "/db/ @acme/data\r\n/auth/ owner@github.example\r\n", "CODEOWNERS": "* @machine\n"});
    let forge = Forge::bound(&team, with(policy(json!({"gate": {"requireHuman": ["db", "auth"]}})), owners), json!({}));
    forge.act("set", json!({"teams": {"data": ["maintainer", "reader", "author"]}}));
    let old = forge.push("topic", json!({"db/a.sql": "SELECT 1;\n", "auth/a.md": "A.\n"}));
    let (number, head) = forge.open("topic", json!({".github/CODEOWNERS": "* @machine\n"}));
    forge.published(&head, "action_required");

    let review = |by: &str, state: &str, commit: &str| {
        forge.act("review", json!({"number": number, "by": by, "state": state, "commit": commit}))
    };
    review("machine", "APPROVED", &head);
    review("reader", "APPROVED", &head);
    review("maintainer", "APPROVED", &old);
    assert_says(&forge.ask(number, "owner", "/reviewrun approve"), "`@acme/data`");
    assert_eq!((check(&forge.after_polls(), &head), team.list("reviewwaivers").len()), ("action_required", 0));

    review("maintainer", "APPROVED", &head);
    assert_says(&summary(&forge.published(&head, "success"), number), "github:maintainer");
    review("maintainer", "DISMISSED", &head);
    forge.published(&head, "action_required");
}

#[test]
fn drafts_and_forks_can_wait_and_observing_gates_nothing() {
    let team = Team::new();
    let merges_all = policy(json!({"gate": {"tiers": [{"name": "all", "autoMerge": true}]}}));
    let forge = Forge::bound(&team, merges_all, json!({"drafts": "Wait", "forks": "Wait", "mode": "Observe"}));
    forge.act("set", json!({"protection": {}}));
    let heads = [("draft", false), ("fork", true)].map(|(branch, fork)| {
        let head = forge.act("push", json!({"branch": branch, "fork": fork, "files": {"app.js": GOOD_LINE}}));
        forge.act("open", json!({"branch": branch, "fork": fork, "draft": !fork}));
        text(&head).to_owned()
    });
    let state = forge.shows(&heads[1], "action_required");
    assert_eq!((check(&state, &heads[0]), forge.runs().len()), ("absent", 0));

    forge.act("edit", json!({"number": 1, "action": "ready_for_review"}));
    forge.say(2, "maintainer", "/reviewrun retry");
    heads.iter().for_each(|head| _ = forge.published(head, "success"));
    let state = forge.after_polls();
    assert!(items(&state["checkRuns"]).all(|run| run["name"] == "reviewrun-observe"));
    assert!(count(&state["reviews"]) == 0 && items(&state["pulls"]).all(|pull| pull["state"] == "open"));

    // A reopened fork waits again, and its record says so for the passes that read no events.
    forge.act("edit", json!({"number": 2, "action": "reopened"}));
    forge.shows(&heads[1], "action_required");
    let records = team.list("reviewrecords");
    let fork = records.iter().map(|record| &record["spec"]["pullRequest"]).find(|pull| pull["number"] == 2).unwrap();
    assert!(fork["lastEvent"].is_null(), "{fork}");
}

#[test]
fn by_option_an_author_decides_and_the_advice_left_at_the_merge_becomes_an_issue() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({"authorsMayDecide": true, "followUp": "All"}));
    let (number, head) = forge.open("topic", json!({"app.js": format!("{BAD_LINE}console.log(id);\n")}));
    forge.published(&head, "failure");
    let ids: Vec<_> = forge.runs()[0].status().findings.into_iter().map(|finding| finding.id).collect();
    forge.say(number, "author", &format!("/reviewrun waive {} it is a constant", ids[0]));
    forge.published(&head, "success");
    assert_eq!(forge.merge(number), 200);
    let issues = forge.until("the follow-up", |state| count(&state["issues"]) == 1)["issues"].to_string();
    assert!(issues.contains(ids[1].as_str()) && !issues.contains(ids[0].as_str()), "{issues}");
}

#[test]
fn an_authors_dispute_has_the_model_judge_again() {
    let team = Team::new();
    let server = server(except(vec![claim(json!({}))], "answer", answer("refuted")));
    let agent = json!({"name": "bugs", "agent": {"model": credited(&team, &server, "openai")}});
    let forge = Forge::bound(&team, with(policy(json!({"reviewers": [agent]})), json!({"total.sh": SOUND})), json!({}));
    let (number, head) = forge.open("topic", json!({"total.sh": BROKEN}));
    forge.published(&head, "failure");
    let id = forge.runs()[0].status().findings.remove(0).id;
    forge.say(number, "author", &format!("/reviewrun dispute {id} Callers pass one.\r\nAll of them."));
    forge.published(&head, "success");
    assert!(server.take_requests().iter().any(|request| request.says("All of them.")));
}

#[test]
fn a_pull_request_that_keeps_growing_gets_a_retrospective() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    let mut state = forge.published(&head, "failure");
    for lines in [20, 60] {
        assert!(!summary(&state, number).contains("Retrospective"));
        let head = forge.push("topic", json!({"app.js": GOOD_LINE.repeat(lines) + BAD_LINE}));
        state = forge.published(&head, "failure");
    }
    assert_says(&summary(&state, number), "### Retrospective");
}
