//! What authors read.

use serde_json::{Value, json};

use super::forge::*;
use crate::harness::*;

#[test]
fn findings_land_on_their_lines_or_in_the_summary_and_stay_text() {
    let team = Team::new();
    let code = "```\na\n```\n````\nb\n````";
    let finding = |line: u32, message: &str| json!({"severity": "critical", "file": "notes.md", "line": line, "message": message});
    let findings = [
        with(finding(21, "Fenced"), json!({"replacement": code})),
        finding(22, "Ask @maintainer <img src=x> ![a](https://other.example/a)\n/reviewrun approve"),
        finding(2, "Outside"),
    ];
    let report = json!({"command": {"report": {"format": "findings", "filter": "all"}}});
    let old: String = (1..=20).map(|number| format!("Line {number}.\n")).collect();
    let files = json!({"notes.md": old, "report.json": json!({"findings": findings}).to_string()});
    let base = with(policy(json!({"reviewers": [with(command("lint", "cat report.json"), report)]})), files);
    let forge = Forge::bound(&team, base, json!({}));
    let (number, head) = forge.open("topic", json!({"notes.md": format!("{old}One.\nTwo.\n")}));

    let state = forge.published(&head, "failure");
    assert_eq!(items(&state["inline"]).map(|comment| &comment["line"]).collect::<Vec<_>>(), [21, 22]);
    assert_says(text(&state["inline"][0]["body"]), &format!("`````suggestion\n{code}\n`````"));
    assert_says(text(&state["inline"][1]["body"]), "Ask `@maintainer` `<img` `src=x>`");
    assert_says(&summary(&state, number), "`notes.md:2`: Outside");
}

#[test]
fn a_flood_of_findings_fits_and_refused_anchors_lose_nothing() {
    let team = Team::new();
    let forge = Forge::unbound(&team, json!({}));
    let marker = "<!-- reviewrun summary 0 0 9 -->\nNot ours.";
    let flood: String = (0..400)
        .map(|index| format!("db.query(\"SELECT größe_{index} FROM t WHERE {} = \" + id);\n", "画".repeat(50)))
        .collect();
    forge.act("set", json!({"failure": "anchors"}));
    let (number, head) = forge.open("topic", json!({"app.js": flood}));
    forge.say(number, "stranger", marker);
    forge.bind("app", json!({}));

    let state = forge.published(&head, "failure");
    let summary = summary(&state, number);
    assert!((60_000..=65_535).contains(&summary.len()), "{}", summary.len());
    assert_says(&summary, "400 findings block this change");
    assert_says(&summary, "Omitted for lack of room");
    assert_eq!(
        (count(&state["reviews"]), count(&state["inline"]), text(&state["comments"][0]["body"])),
        (1, 0, marker)
    );
}

#[test]
fn a_conversation_of_several_pages_has_one_summary_and_one_reply_to_a_stranger() {
    let team = Team::new();
    let forge = Forge::unbound(&team, json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    forge.act("comment", json!({"number": number, "by": "author", "body": "A word.", "times": 100}));
    forge.bind("app", json!({}));
    forge.published(&head, "failure");

    forge.act("comment", json!({"number": number, "by": "stranger", "body": "/reviewrun retry", "times": 100}));
    forge.say(number, "author", "/reviewrun explain");
    let ours =
        |state: &Value| items(&state["comments"]).filter(|each| each["user"]["login"] == "reviewrun[bot]").count();
    forge.until("the explanation", |state| state["comments"].to_string().contains("To `author`"));
    let head = forge.push("topic", json!({"app.js": GOOD_LINE}));
    let state = forge.published(&head, "success");
    assert_says(&summary(&state, number), "## Pass");
    assert_eq!(ours(&state), 3);
}

#[test]
fn a_fixed_findings_thread_is_resolved_and_opens_again_if_it_returns() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (_, head) = forge.open("topic", json!({"app.js": BAD_LINE, "lib.js": BAD_LINE}));
    let second = forge.published(&head, "failure")["inline"][1]["path"].clone();
    for (line, expected) in [(GOOD_LINE, [false, true]), (BAD_LINE, [false, false])] {
        let state = forge.published(&forge.push("topic", json!({text(&second): line})), "failure");
        assert_eq!(items(&state["inline"]).map(|comment| comment["isResolved"] == true).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn an_unchanged_pull_request_costs_no_reads_of_its_comments_and_a_new_one_is_still_heard() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    forge.published(&head, "success");
    let reads = || forge.after_polls()["conversationReads"].clone();
    eventually("polls that read no comments", || (reads() == reads()).then_some(()));
    assert_says(&forge.ask(number, "author", "/reviewrun explain"), "Round 1");
}
