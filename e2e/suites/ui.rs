//! The page, in Chromium. It leaves its screenshots in target/tmp.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use reviewrun::review::verdict::Verdict::MustFix;
use serde_json::json;

use crate::harness::*;

/// The document as the browser holds it once it has loaded.
fn browse(address: &str, screenshot: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium
        .args(["--dump-dom", "--hide-scrollbars", "--window-size=1100,1300"])
        .arg(format!("--user-data-dir={}", profile.path().display()));
    said(
        chromium
            .arg(format!("--screenshot={}/{screenshot}.png", env!("CARGO_TARGET_TMPDIR")))
            .arg(address)
            .output()
            .unwrap(),
    )
    .stdout
}

#[test]
fn the_page_shows_runs_findings_and_rounds_and_users_text_stays_text() {
    let team = Team::new();
    let mut server = cli().args(["ui", "-n", &team.namespace]).stdout(Stdio::piped()).spawn().unwrap();
    let address = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap().replace("Open ", "");
    let _stop = Undo(Box::new(move || _ = (server.kill(), server.wait())));

    let markup = "<img src=x onerror=document.write(1)><script>document.write(2)</script>";
    let reviewers = json!([
        rules("rules"),
        with(
            command("tests", "echo 'FAIL search: expected 2 tickets, got 0'; exit 1"),
            json!({"artifacts": ["*.png"]})
        ),
        with(command("lint", &format!("echo '{markup}' | tee page.html")), json!({"artifacts": ["*.html"]}))
    ]);
    browse(
        "data:text/html,<body style='zoom:5;font-family:sans-serif'><h3>Tickets</h3><input value=printer><p>No tickets found.",
        "shop",
    );
    let repo = change(&[("app.js", include_str!("../fixtures/shop/ticket-search.js"))]);
    repo.write("search.png", std::fs::read(concat!(env!("CARGO_TARGET_TMPDIR"), "/shop.png")).unwrap()).commit();
    let source = topic_of(&team.publish("app", &repo));
    let run = team.start(
        "ticket-search",
        json!({"source": source, "change": "ticket-search", "policy": {"reviewers": reviewers}}),
    );
    let record = run.ends(MustFix).record.unwrap();

    assert_says(&browse(&address, "runs"), "/runs/ticket-search");
    let page = browse(&format!("{address}/runs/ticket-search"), "run");
    ["app.js:9", "expected 2 tickets", "<rect class=\"MustFix\"", "&lt;script&gt;"]
        .iter()
        .for_each(|words| assert_says(&page, words));
    assert!(page.matches("<img").count() == 1 && !page.contains("<script"), "{page}");
    let artifact = |reviewer: &str, name: &str| {
        let report = run.status().reviewers.into_iter().find(|each| each.row.name == reviewer).unwrap().report.unwrap();
        browse(&format!("{address}/artifacts/{report}/{reviewer}%2F{name}"), "artifact")
    };
    assert_says(&artifact("tests", "search.png"), "(1100×");
    assert_says(&artifact("lint", "page.html"), "&lt;script&gt;");
    assert_says(&browse(&format!("{address}/changes/{record}"), "change"), "open, must be fixed");
    assert!(!browse(address.rsplit_once('/').unwrap().0, "no-secret").contains("ticket-search"));
}
