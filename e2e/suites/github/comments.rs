//! What authors read.

use serde_json::json;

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
    let forge = Forge::bound(&team, json!({}), json!({}));
    let marker = "<!-- reviewrun summary 0 0 9 -->\nNot ours.";
    let flood: String = (0..400)
        .map(|index| format!("db.query(\"SELECT größe_{index} FROM t WHERE {} = \" + id);\n", "画".repeat(50)))
        .collect();
    forge.act("set", json!({"failure": "anchors"}));
    let (number, head) = forge.open("topic", json!({"app.js": flood}));
    forge.say(number, "stranger", marker);

    let state = forge.published(&head, "failure");
    let summary = summary(&state, number);
    assert!((60_000..=65_535).contains(&summary.len()), "{}", summary.len());
    assert_says(&summary, "400 must be fixed");
    assert_says(&summary, "Omitted for lack of room");
    assert_eq!(
        (count(&state["reviews"]), count(&state["inline"]), text(&state["comments"][0]["body"])),
        (1, 0, marker)
    );
}
