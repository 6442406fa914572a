//! Sources, through the gateway.

use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::json;

use crate::harness::*;
use crate::support::cases::{self, Expected};

#[test]
fn every_awkward_change_is_right() {
    let team = Team::new();
    let cases: Vec<_> = cases::all().into_iter().filter(|case| !case.is_local_only).collect();
    for (batch, cases) in cases.chunks(6).enumerate() {
        let start = |(index, case): (usize, &cases::Case)| {
            let (repo, name) = (case.build(), format!("case-{batch}-{index}"));
            let head = repo.git(&["branch", "--show-current"]);
            team.start(&name, json!({"source": {"url": team.publish(&name, &repo), "base": "main", "head": head}}))
        };
        for (run, case) in cases.iter().enumerate().map(start).collect::<Vec<_>>().iter().zip(cases) {
            let status = run.until("a verdict", |status| status.verdict.is_some());
            match case.expected {
                Expected::Error(word) => assert_says(&run.is_inconclusive("NoMergeBase"), word),
                Expected::Findings(expected) => {
                    let debug = status.findings.iter().filter(|finding| finding.rule == "debug-output");
                    let found: Vec<_> =
                        debug.map(|finding| (finding.file.as_deref().unwrap(), finding.line.unwrap())).collect();
                    assert_eq!(
                        (status.verdict, &found[..]),
                        (Some(Pass), expected),
                        "{}: {:?}",
                        case.name,
                        status.causes
                    );
                }
            }
        }
    }
}

#[test]
fn plain_http_tags_and_short_commit_ids_work() {
    let team = Team::new();
    let repo = change(&[("app.js", BAD_LINE)]);
    repo.git(&["tag", "--annotate", "--message=First", "v1", "main"]);
    let (url, head) =
        (team.publish("app", &repo).replace("https://git.example", "http://10.96.0.50"), repo.id("topic"));
    let status = team.start("run", json!({"source": {"url": url, "base": "v1", "head": head[..7]}})).ends(MustFix);
    assert_eq!(status.commits.unwrap().head, head);
}

#[test]
fn what_one_namespaces_credential_fetched_is_not_served_to_another() {
    let team = Team::new();
    let stranger = team.neighbor();
    let repo = change(&[("app.js", BAD_LINE)]);
    let url = team.publish_under("private", "app", &repo);
    team.credential("git", json!({"urls": url, "username": "reviewer", "password": "fixture-password\n"}));
    // By commit ids, which a cache could answer with no word from the server.
    let spec = json!({"source": {"url": url, "base": repo.id("main"), "head": repo.id("topic")}});
    team.start("run", spec.clone()).ends(MustFix);
    assert_says(&stranger.start("run", spec.clone()).is_inconclusive("AuthenticationFailed"), "No credential was sent");
    stranger.credential("git", json!({"urls": url, "username": "reviewer", "password": "outdated"}));
    let wrong = stranger.start("again", spec).is_inconclusive("AuthenticationFailed");
    assert_says(&wrong, &format!("The credential {}-git was sent", stranger.namespace));
    assert!(!team.kubectl(&["get", "reviewrun,reviewreport", "-o", "yaml"]).contains("fixture-password"));
}

#[test]
fn the_gateway_does_not_fetch_from_its_own_loopback() {
    let team = Team::new();
    for (index, host) in ["127.0.0.1", "localhost", "[::1]", "2130706433"].iter().enumerate() {
        let run =
            team.start(&format!("run-{index}"), json!({"source": topic_of(&format!("http://{host}:8082/a.git"))}));
        run.is_inconclusive("AddressForbidden");
    }
}
