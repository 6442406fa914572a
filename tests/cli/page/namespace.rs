//! The page over a namespace. Its objects are those that an operator once stored, edited into each state.

use std::sync::Arc;

use serde_json::{Value, json};

use super::api_server::ApiServer;
use crate::support::browser::{Browser, PageServer};
use crate::support::git_server::GitServer;
use crate::support::program::{fields, reviewrun};
use crate::support::repo::Repo;

const FIRST_RUN: &str = "search";
const LAST_RUN: &str = "search-r7ba914";
const RECORD: &str = "search-e05994d456ac1acc";
const OPTIONS: &str = "-n shop --kubeconfig ../kubeconfig";

fn stored() -> Vec<Value> {
    serde_json::from_str(include_str!("../../stored/v1alpha1.json")).unwrap()
}

/// The stored object of that name, with more fields.
fn edited(name: &str, more: Value) -> Value {
    let mut object = stored().into_iter().find(|object| object["metadata"]["name"] == name).unwrap();
    json_patch::merge(&mut object, &more);
    object
}

/// A run with no record.
fn lone_run(name: &str, more: Value) -> Value {
    let mut run = edited(FIRST_RUN, json!({"metadata": {"name": name, "uid": name}, "status": {"record": null}}));
    json_patch::merge(&mut run, &more);
    run
}

/// The stand-in, and a checkout of something else with its kubeconfig beside it.
fn cluster(objects: impl IntoIterator<Item = Value>) -> (Arc<ApiServer>, Repo) {
    let (api, kubeconfig) = ApiServer::start(objects);
    let repo = Repo::new();
    repo.write("../kubeconfig", kubeconfig);
    (api, repo)
}

fn page_in(repo: &Repo) -> PageServer {
    PageServer::start(&mut reviewrun(repo.path(), &format!("ui {OPTIONS}")))
}

#[test]
fn a_replaced_or_deleted_run_says_so_and_a_lost_cluster_is_found_again() {
    let (api, repo) = cluster(stored());
    let (server, mut browser) = (page_in(&repo), Browser::start());
    browser.open(&server.at(&format!("/runs/{FIRST_RUN}/")));
    browser.expect("#about", &["git.example/git/shop", "topic at deb5207", "main at 25e10d6"]);
    browser.expect("#blockers", &["Since then: waived by admin: the id is a constant", "Since then: still open"]);
    assert_eq!(browser.texts("#next"), [""; 0]);
    browser.look("replaced-run");

    browser.follow("#notices a");
    browser.expect("#next", &[&format!("reviewrun waive 4274ef7688f0 --reason REASON --run {LAST_RUN} {OPTIONS}")]);
    api.delete(&edited(LAST_RUN, json!({})));
    browser.wait_for("#about", &format!("{LAST_RUN} (deleted)"));
    browser.expect("#next", &[&format!("--run {RECORD} {OPTIONS}")]);

    api.put(&edited(RECORD, json!({"spec": {"current": {"name": "gone", "uid": "gone", "verdict": null}}})));
    browser.wait_for("h1", "the last run was deleted");
    browser.expect("#next", &["reviewrun submit --url https://git.example/git/shop.git --change search -n shop"]);
    browser.look("deleted");
    browser.open(&server.at(&format!("/runs/{LAST_RUN}")));
    browser.expect("main", &["this verdict has been replaced", "is now Deleted"]);

    browser.open(&server.address);
    assert_eq!(browser.texts("#verdicts .legend span"), ["1 MustFix", "1 Deleted"]);
    api.set_down(true);
    browser.wait_for("#connection", "The cluster cannot be reached");
    browser.expect("#runs", &["replaced"]);
    browser.look("lost");
    api.put(&lone_run("meanwhile", json!({})));
    api.set_down(false);
    browser.wait_for("#runs", "meanwhile");
    assert_eq!(browser.evaluate("document.querySelector('#connection').hidden"), true);

    api.set_down(true);
    browser.open(&server.at("/runs/meanwhile"));
    browser.expect("main", &["The cluster cannot be reached", "keeps trying"]);
    api.set_down(false);
    browser.wait_for("h1", "2 findings block this change");
}

#[test]
fn each_verdict_has_all_its_causes_and_its_exact_commands() {
    let cause = |reason: &str, message: &str| json!({"reason": reason, "message": message});
    let protected = cause("ProtectedPaths", "The change touches gate.requireHuman: db/a.sql.");
    let row =
        |outcome: &str, message: &str| json!([{"name": "tests", "outcome": outcome, "message": message, "inputs": ""}]);
    let without_findings = |name: &str, mut status: Value| {
        json_patch::merge(&mut status, &json!({"findings": [], "blocking": 0}));
        status["counts"] = Value::Null;
        lone_run(name, json!({"status": status}))
    };
    let waiting = json!({
        "type": "Ready", "status": "Unknown", "reason": "Reviewing", "message": "Waiting for tests.",
        "lastTransitionTime": "2027-01-02T11:25:10Z",
    });
    let running = json!({"verdict": null, "causes": [], "conditions": [waiting], "reviewers": row("Running", "")});
    let timed_out = json!({
        "verdict": "Inconclusive", "reviewers": row("Failed", "It ran past 5m."),
        "causes": [cause("TimedOut", "tests: It ran past 5m."), protected],
    });
    let pull_request = json!({
        "spec": {"source": null, "change": null, "pullRequest": {"repositoryRef": "shop", "number": 41}},
        "status": {
            "pullRequest": {"url": "https://git.example/acme/shop", "base": "main", "title": "<u>Search</u>"},
            "counts": {"critical": 1000, "warning": 1}, "blocking": 1000,
            "causes": [cause("MustFix", "1000 blocking findings."), protected],
        },
    });
    let (api, repo) = cluster([
        without_findings("slow", running),
        without_findings("guarded", json!({"verdict": "NeedsHuman", "causes": [protected]})),
        lone_run("pull", pull_request),
    ]);
    let (server, mut browser) = (page_in(&repo), Browser::start());

    browser.open(&server.at("/runs/slow"));
    browser.expect("main", &["Running there is no verdict yet", "Waiting for tests.", "under way"]);
    assert_eq!(browser.texts("#next, #gaps"), [""; 0]);
    browser.look("running");
    api.put(&without_findings("slow", timed_out));
    browser.wait_for("h1", "not fully reviewed");
    browser.expect("main", &["tests: It ran past 5m.", "gate.requireHuman"]);
    let commands = ["retry slow", "waive --reviewer tests --reason REASON --run slow", "approve slow"];
    assert_eq!(browser.texts("#next pre"), commands.map(|command| format!("reviewrun {command} {OPTIONS}")));
    browser.look("inconclusive");

    browser.open(&server.at("/runs/guarded"));
    assert_eq!(browser.texts("#next pre"), [format!("reviewrun approve guarded {OPTIONS}")]);

    browser.open(&server.at("/runs/pull"));
    browser.expect("#about", &["shop#41: <u>Search</u>", "git.example/acme/shop"]);
    assert_eq!(browser.texts("a[href='https://git.example/acme/shop/pull/41']"), ["#41"]);
    browser.expect("#unlisted", &["3 of 1001 open findings are listed"]);
    assert_eq!(browser.texts("#next pre"), ["/reviewrun waive ID REASON", "/reviewrun approve"]);
    browser.look("pull-request");
}

#[test]
fn the_code_comes_from_the_users_clone_or_on_a_click_from_its_server() {
    let project = Repo::new();
    let base = project.write("README.md", "A shop.\n").branch_off("topic").id("HEAD");
    let head = project.write("app.js", "db.query(\"SELECT * FROM a WHERE id = \" + id);\nbelow();\n").commit();
    let git = GitServer::start(project.path());
    let run_at = |url: String| {
        let commits = json!({"base": base, "mergeBase": base, "head": head});
        lone_run("run", json!({"spec": {"source": {"url": url}}, "status": {"commits": commits}}))
    };
    let (api, elsewhere) = cluster([run_at(format!("{}-moved", git.url()))]);
    let (server, mut browser) = (page_in(&elsewhere), Browser::start());
    browser.open(&server.at("/runs/run"));
    assert!(git.requests().is_empty() && !browser.text("main").contains("below()"));
    browser.follow("#fetch button");
    browser.expect("#fetch", &["The fetch failed", "not found"]);

    api.put(&run_at(git.url()));
    browser.follow("#fetch button");
    browser.expect("#blockers .code", &["below();"]);

    project.write("../kubeconfig", elsewhere.read("../kubeconfig"));
    let in_a_clone = page_in(&project);
    browser.open(&in_a_clone.at("/runs/run"));
    browser.expect("#diff", &["app.js", "below();"]);
}

#[test]
fn many_runs_are_listed_in_outline_before_they_are_read_in_full() {
    let (api, repo) = cluster((0..201).map(|number| lone_run(&format!("run-{number}"), json!({}))));
    api.holds_lists.send_replace(true);
    let (server, mut browser) = (page_in(&repo), Browser::start());
    browser.open(&server.address);
    browser.expect("main", &["201 runs", "201 MustFix", "2d3h ago", "still being read", "Runs 1 to 50 of 201"]);
    api.holds_lists.send_replace(false);
    browser.wait_for("#runs", "git.example/git/shop");
    browser.follow("#pages a");
    browser.expect("#pages", &["Runs 51 to 100 of 201"]);
}

#[test]
fn stats_count_a_namespaces_findings() {
    let (_, repo) = cluster(stored());
    let stats = repo.run(&format!("stats --format json {OPTIONS}")).expect(0, &[]).json();
    assert_eq!(stats["changes"], 1);
    assert_eq!(fields(&stats["rules"], &["rule", "findings"]), ["debug-output 1", "sql-concatenation 2"]);
}
