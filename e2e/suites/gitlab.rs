//! Gating merges, against a stand-in for GitLab. It gives two items a page, so most lists take several.

pub mod site;

use serde_json::json;
use tempfile::TempDir;

use self::site::GitLabSite;
use crate::github::forge::{WEBHOOK_SECRET, count, policy, text};
use crate::harness::*;
use crate::scenarios::{Light, Site, delete_credentials_of_setup, on_every_forge, save_as_on_windows, settles};
use crate::support::gitlab::{GATE, token};
use crate::support::program::{reviewrun, run};
use crate::support::repo::Repo;

on_every_forge!(GitLabSite::new);

#[test]
fn after_setup_webhooks_drive_a_gate_that_no_pipeline_opens_without_a_pass() {
    let team = Team::new();
    let site = GitLabSite::unprotected(&team, json!({}));
    let project = &site.project;
    let folder = TempDir::new().unwrap();
    let file = |name: &str, content: &str| save_as_on_windows(&folder.path().join(name), content);
    let setup = |token_of: &str, more: &[&str]| {
        team.cli(&[&["gitlab", "setup", &project.url, "--token-file", &file("token", &token(token_of))], more].concat())
    };
    assert_says(&team.cli(&["gitlab", "setup", &project.url]).stdout, "/-/settings/access_tokens");
    assert_says(&setup("reader", &[]).stderr, "the role Developer");
    let address = get(&["-n", SYSTEM, "service", "reviewrun-webhooks"])["spec"]["clusterIP"].clone();
    let (url, secret) = (format!("http://{}/gitlab", text(&address)), file("secret", WEBHOOK_SECRET));
    let hooked = ["--protect", "--webhook-url", &url, "--webhook-secret-file", &secret];
    assert_says(&setup(GATE, &hooked).stdout, "A pipeline that lacks the check");
    assert_says(&setup(GATE, &[&hooked[..], &["--approve-passes"]].concat()).stdout, "Nothing is left to do");
    assert_eq!(count(&project.state()["hooks"]), 1);
    let forged = curl(&["-H", "X-Gitlab-Token: a guess", "--data", "{}", &url]);
    assert_says(&forged.stdout, "matches no credential");
    team.kubectl(&["patch", "reviewrepository", "shop", "--type=merge", "-p", r#"{"spec": {"pollInterval": "1h"}}"#]);

    // Neither a status set by hand nor a fork's own pipeline, which we cannot join, opens the gate.
    let (number, head) = site.open("topic", json!({"app.js": BAD_LINE}));
    settles(&team, &site, &head, Light::Red);
    project.act("status", json!({"head": head, "name": "reviewrun", "state": "success"}));
    site.approve(number, "teammate");
    assert!(!site.try_to_merge(number));
    let passed = json!([{"name": "build", "status": "success"}]);
    project.act("pipeline", json!({"number": number, "kind": "fork", "jobs": passed}));
    assert!(!site.try_to_merge(number));
    project.act("pipeline", json!({"number": number, "kind": "head", "jobs": passed}));
    settles(&team, &site, &head, Light::Red);

    // The author has `fix` repair it, push, and wait for the operator's verdict.
    let clone = Repo::new();
    clone.git(&["remote", "add", "origin", &project.git_url("author")]);
    clone.git(&["fetch", "--quiet", "origin"]);
    clone.git(&["switch", "--quiet", "topic"]);
    let mut fix = reviewrun(clone.path(), "fix --pr 1 --push --wait 3m --with \"echo 'search();' >app.js\"");
    run(fix.env("GITLAB_HOST", &project.gitlab.site).env("GITLAB_TOKEN", token("author"))).expect(0, &["Pushed"]);
    let head = project.merge_request(number)["sha"].take();
    settles(&team, &site, text(&head), Light::Green);
    assert_eq!(project.our_notes(number, json!("DiffNote"))[0]["resolved"], true);
    assert!(project.is_mergeable(number));

    // A deleted binding takes back both its status and its approval.
    team.kubectl(&["delete", "reviewrepository", "shop"]);
    assert_eq!((site.light(text(&head)), site.has_our_approval(number)), (Light::Red, false));
    delete_credentials_of_setup("gitlab");
}

#[test]
fn a_tier_boards_the_merge_train_where_each_car_is_reviewed_with_those_ahead_of_it() {
    let team = Team::new();
    let tiers = json!([{"name": "small", "maxFiles": 1, "autoMerge": true}]);
    let site = GitLabSite::new(&team, policy(json!({"gate": {"tiers": tiers}})));
    let project = &site.project;
    project.act("set", json!({"merge_trains_enabled": true}));
    site.bind(json!({}));
    let car = |index: usize| {
        eventually("a car", || Some(project.state()["cars"].get(index)?["pipeline"]["sha"].as_str()?.to_owned()))
    };

    // A maintainer has waived the first. That waiver reaches the second's car, which holds the same line.
    let (first, head) = site.open("first", json!({"app.js": BAD_LINE}));
    settles(&team, &site, &head, Light::Red);
    let id = site.line_comments(first)[0].split(' ').nth(3).unwrap().to_owned();
    site.say(first, "maintainer", &format!("/reviewrun waive {id} it is a constant"));
    settles(&team, &site, &head, Light::Green);
    project.act("board", json!({"number": first}));
    let (second, _) = site.open("second", json!({"lib.js": GOOD_LINE}));
    for index in [0, 1] {
        settles(&team, &site, &car(index), Light::Green);
    }
    assert!(!site.is_merged(second));
    assert_eq!([0, 1].map(|_| project.act("arrive", json!({}))), ["success", "success"]);
    assert!(site.is_merged(first) && site.is_merged(second));
}
