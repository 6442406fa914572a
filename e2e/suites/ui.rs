//! The page in Chromium, on what only a cluster has: a pull request's run as it goes, its logs and its artifacts,
//! and more findings than a record has room for. `tests/cli/page` has the other states.

use reviewrun::review::verdict::Verdict::MustFix;
use serde_json::json;

use crate::github::forge::{Forge, policy, text};
use crate::harness::*;
use crate::support::browser::{Browser, PageServer};

const MARKUP: &str = "<img src=x onerror=document.write(1)><script>document.write(2)</script>";
/// A GIF of one pixel.
const PIXEL: &str = "R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=";

#[test]
fn the_page_follows_a_pull_requests_run_to_its_code_logs_and_artifacts() {
    let team = Team::new();
    let git_config = tempfile::NamedTempFile::new().unwrap();
    let server =
        PageServer::start(cli().args(["ui", "-n", &team.namespace]).env("GIT_CONFIG_GLOBAL", git_config.path()));
    let mut browser = Browser::start();
    browser.open(&server.address);

    let script = format!(
        "echo '{MARKUP}' >page.html; echo {PIXEL} | base64 -d >search.gif; seq 5000; echo 'FAIL expected 2 tickets'; exit 1"
    );
    let tests = with(command("tests", &script), json!({"artifacts": ["*.gif", "*.html"]}));
    let forge = Forge::bound(&team, policy(json!({"reviewers": [rules("rules"), tests]})), json!({}));
    let (number, head) = forge.open("topic", json!({"app.js": include_str!("../fixtures/shop/ticket-search.js")}));
    browser.wait_for("#runs", &format!("#{number}"));
    browser.follow("#runs a");
    forge.published(&head, "failure");
    browser.wait_for("h1", "findings block this change");
    browser.expect("#about", &[&format!("acme/{}", team.namespace), "main at "]);
    browser.expect("#blockers", &["app.js:9", "expected 2 tickets"]);
    browser.expect("#next", &["/reviewrun waive"]);
    assert_eq!(browser.texts("#timeline .legend span"), ["waited", "did not pass"]);

    browser.follow("#fetch button");
    browser.expect("#diff", &["The fetch failed"]);
    let settings = format!("[http]\nextraHeader = Authorization: Bearer {}\n", text(&forge.keys["token"]));
    std::fs::write(&git_config, settings).unwrap();
    browser.follow("#fetch button");
    browser.expect("#diff", &["export function getTicket", "API_KEY = \"********\""]);
    browser.look("cluster");
    let run = browser.evaluate("location.href");
    browser.evaluate("document.querySelector('.artifacts img').scrollIntoView()");
    browser.wait_until("document.querySelector('.artifacts img').naturalWidth === 1");
    browser.follow("#blockers a.log");
    browser.expect("body", &["1\n2\n3\n", "FAIL expected"]);
    browser.open(run.as_str().unwrap());
    browser.follow(".artifacts a[href$='.html']");
    assert_eq!(browser.text("body").trim(), MARKUP);

    let lines: String = (0..1001).map(|number| BAD_LINE.replace("tickets", &format!("tickets{number}"))).collect();
    team.start("crowded", json!({"source": team.source(&lines), "policy": {"reviewers": [rules("rules")]}}))
        .ends(MustFix);
    browser.open(&server.at("/runs/crowded"));
    let listed = browser.texts("#blockers .place").len();
    browser.expect("#unlisted", &[&format!("{listed} of 1001 open findings are listed")]);
    browser.look("crowded");
}
