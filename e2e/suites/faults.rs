//! Faults of every kind around the operator, and code under review that misbehaves.

mod stream;

use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::json;

use crate::harness::*;

#[test]
fn hostile_code_is_contained_and_a_neighbor_is_unharmed() {
    let team = Team::new();
    let repo = change(&[("app.js", GOOD_LINE)]);
    repo.link("token.js", "/var/run/reviewrun/token").commit();
    let source = topic_of(&team.publish("app", &repo));
    let neighbor = team
        .start("neighbor", json!({"source": source, "policy": {"reviewers": [command("tests", WAIT_FOR_RELEASE)]}}));
    neighbor.running_pod("tests-1");

    let reporting = json!({"command": {"report": {"format": "findings", "path": "report.json"}}});
    let forge = format!(
        "wget -qO- --header 'reviewrun-run: {}/neighbor' --header 'authorization: Bearer guess' --post-data '{{}}' http://{}:8080/v1/report",
        team.namespace,
        gateway_address()
    );
    let reviewers = json!([
        rules("rules"),
        with(command("forks", "for n in $(seq 2000); do sleep 600 & done; wait"), json!({"timeout": "40s"})),
        with(
            command("fills", "head -c 64000000 /dev/zero >big; sleep 600"),
            json!({"timeout": "150s", "workspace": {"resources": {"storage": "16Mi"}}})
        ),
        command("floods", "yes flood | head -c 100000000; exit 1"),
        command("daemon", "setsid sleep 600 & echo left behind"),
        with(command("link", "ln -s /var/run/reviewrun/token report.json"), reporting),
        command("committed-link", "cat token.js"),
        command("forges", &forge),
    ]);
    let run = team.start("hostile", json!({"source": source, "policy": {"reviewers": reviewers}}));
    let passed: Vec<_> = run
        .ends(MustFix)
        .reviewers
        .into_iter()
        .filter(|reviewer| reviewer.row.passed)
        .map(|reviewer| reviewer.row.name)
        .collect();
    assert_eq!(passed, ["rules", "daemon"]);
    assert_says(&run.report("forges").outcome.output.unwrap(), "401");
    assert_eq!(run.status().condition("reviewer.reviewrun.dev/fills").unwrap().reason, "DiskFull");
    let stored = team.kubectl(&["get", "reviews", "-o", "json"]);
    assert!(!stored.contains("eyJhbGci") && stored.len() < 300_000, "{} bytes", stored.len());
    run.cleaned_up();

    neighbor.release("tests-1");
    assert!(neighbor.ends(Pass).reviewers[0].retried.is_empty());
}
