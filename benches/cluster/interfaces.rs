//! What users wait for besides a verdict: each command that reads the cluster, the page, and a webhook.

use std::time::Instant;

use serde_json::json;

use crate::forge::*;
use crate::harness::*;
use crate::support::browser::PageServer;

const TRIES: usize = 3;

/// Seconds, by name.
pub type Times = Vec<(&'static str, f64)>;

fn once(work: impl Fn()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn best(work: impl Fn()) -> f64 {
    (0..TRIES).map(|_| once(&work)).fold(f64::INFINITY, f64::min)
}

/// A finished run with this many findings, lines of log and artifacts of 100 kB.
pub fn start_run(team: &Team, name: &str, size: usize) {
    let script = format!("seq {}; for n in $(seq {size}); do head -c 100000 /dev/urandom >$n.png; done", size * 1000);
    let reviewers = json!([rules("rules"), with(command("tests", &script), json!({"artifacts": ["*.png"]}))]);
    let lines: String = (0..size).map(|number| format!("console.log({number});\n")).collect();
    let source = topic_of(&team.publish(name, &change(&[("app.js", &lines)])));
    team.start(name, json!({"source": source, "change": format!("{name}-change"), "policy": {"reviewers": reviewers}}))
        .cleaned_up();
}

pub fn read(team: &Team, run: &str) -> Times {
    let folder = tempfile::tempdir().unwrap();
    let command = |arguments: &[&str]| best(|| assert_eq!(team.cli(arguments).code, 0, "{arguments:?}"));
    let mut times = vec![
        ("kubectlGet", best(|| _ = team.kubectl(&["get", "reviewrun", run]))),
        ("kubectlList", best(|| _ = team.kubectl(&["get", "reviewruns"]))),
        ("status", command(&["status", run])),
        ("explain", command(&["explain", run])),
        ("explainByChange", command(&["explain", &format!("{run}-change")])),
        ("stats", command(&["stats"])),
        ("logs", command(&["logs", run, "--full"])),
        ("artifacts", command(&["artifacts", run, "-o", folder.path().to_str().unwrap()])),
    ];
    let started = Instant::now();
    let server = PageServer::start(cli().args(["ui", "-n", &team.namespace]));
    let page = |path: &str| {
        let answer = curl(&["--fail", &server.at(path)]);
        assert_eq!(answer.code, 0, "{answer:?}");
        answer.stdout
    };
    times.push(("uiStart", started.elapsed().as_secs_f64()));
    times.push(("uiFirstOverview", once(|| assert_says(&page(""), "/runs/"))));
    // The first may be an outline, which has no links to changes.
    eventually("the whole overview", || page("").contains("/changes/").then_some(()));
    times.push(("uiWholeOverview", started.elapsed().as_secs_f64()));
    times.push(("uiOverview", best(|| _ = page(""))));
    times.push(("uiRun", best(|| _ = page(&format!("/runs/{run}")))));

    // These start pods, so they come last.
    let url = team.run(run).object().source().url;
    let submit = || assert_eq!(team.cli(&["submit", "--url", &url, "--base=main", "--head=topic"]).code, 0);
    times.push(("submitReused", best(submit)));
    times.push(("doctor", once(|| assert!(cli().arg("doctor").output().unwrap().status.success()))));
    times
}

/// Seconds from a push, which only a webhook announces, until the check has its verdict.
pub fn webhook(team: &Team) -> f64 {
    let forge = Forge::bound(team, json!({}), json!({"pollInterval": "1h"}));
    let address = get(&["-n", SYSTEM, "service", "reviewrun-webhooks"])["spec"]["clusterIP"].take();
    let url = format!("http://{}/github", text(&address));
    forge.act("set", json!({"webhook": {"url": url, "secret": WEBHOOK_SECRET}}));
    let time = |number| {
        let branch = format!("topic-{number}");
        let head = forge.push(&branch, json!({"app.js": format!("start({number});\n")}));
        let started = jiff::Timestamp::now().as_millisecond();
        forge.act("open", json!({"branch": branch}));
        let state = forge.published(&head, "success");
        let verdict = items(&state["writes"]).rfind(|write| text(&write["route"]).contains("check-runs")).unwrap();
        // The next must not wait for the pause between two writes.
        std::thread::sleep(std::time::Duration::from_secs(1));
        (verdict["at"].as_i64().unwrap() - started) as f64 / 1000.0
    };
    (0..TRIES).map(time).fold(f64::INFINITY, f64::min)
}
