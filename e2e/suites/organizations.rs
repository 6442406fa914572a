//! One binding for many repositories, on each forge.

use serde_json::{Value, json};

use crate::gitea::site::GiteaSite;
use crate::github::forge::{self, Forge, condition_at, text};
use crate::gitlab::site::GitLabSite;
use crate::harness::*;
use crate::scenarios::{Light, Site, settles};
use crate::support::gitea_project::GATE;
use crate::support::gitlab::{self, Project};

const ACME: &str = "revieworganization/acme";

fn bind(team: &Team, forge: &str, url: &str, credential: Value) {
    team.credential("acme", with(credential, json!({"urls": url})));
    let spec = json!({"url": url, "forge": forge, "exclude": ["**/*-OLD"], "pollInterval": "1s"});
    apply(&team.manifest("ReviewOrganization", "acme", spec));
}

/// Waits until just these repositories are bound, by the last parts of their URLs, and all are ready.
fn await_bindings(team: &Team, expected: &[&str]) {
    eventually(&format!("bindings of {expected:?}"), || {
        let bindings = team.list("reviewrepositories");
        let mut names: Vec<_> =
            bindings.iter().filter_map(|each| text(&each["spec"]["url"]).rsplit('/').next()).collect();
        names.sort_unstable();
        let counted = team.list("revieworganizations")[0]["status"]["repositories"] == expected.len();
        (names == expected && counted).then_some(())
    });
    condition_at(team, ACME, "Ready", "Reporting");
}

/// `site` is the organization's repository `shop`. `add` makes another.
fn finds_repositories_and_wakes_one_for_its_first_pull_request(team: &Team, site: &impl Site, add: impl Fn(&str)) {
    await_bindings(team, &["shop"]);
    add("web-old");
    add("web");
    await_bindings(team, &["shop", "web"]);
    let (number, head) = site.open("topic", json!({"app.js": BAD_LINE}));
    settles(team, site, &head, Light::Red);
    assert!(!site.try_to_merge(number));
}

#[test]
fn at_github_one_app_covers_an_organization_whose_idle_repositories_cost_nothing() {
    let team = Team::new();
    let organization = &team.namespace;
    let keys = forge::create(organization);
    let site = Forge::named(&team, &format!("{organization}/shop"), json!({}));
    let url = site.url.trim_end_matches("/shop");
    bind(&team, "GitHub", url, with(keys.clone(), json!({"token": ""})));
    let add = |name: &str| {
        forge::create(&format!("{organization}/{name}"));
        forge::control("push", &format!("{organization}/{name}"), &json!({"branch": "main", "files": {"a.md": "A."}}));
    };
    finds_repositories_and_wakes_one_for_its_first_pull_request(&team, &site, add);
    assert_says(&condition_at(&team, ACME, "Required", "RepositoriesNotRequired"), "true for web-");

    // Three lists pass with no call about the idle repository, and with no rate limit spent.
    let state = |name: &str| forge::control("state", name, &Value::Null);
    let lists = || state(organization)["requests"].as_u64().unwrap();
    let costs = || {
        let spent = forge::control("totals", organization, &Value::Null)["spent"].take();
        [state(&format!("{organization}/web"))["requests"].take(), spent]
    };
    eventually("lists that cost nothing", || {
        let (first, before) = (lists(), costs());
        eventually("three lists", || (lists() >= first + 3).then_some(()));
        (costs() == before).then_some(())
    });

    team.credential("acme", json!({"urls": url, "token": "wrong", "appId": "", "privateKey": ""}));
    condition_at(&team, ACME, "Stalled", "BadCredential");
    team.credential("acme", json!({"urls": url, "token": keys["token"], "appId": "", "privateKey": ""}));
    await_bindings(&team, &["shop", "web"]);
    assert_eq!(forge::control("totals", organization, &Value::Null)["faults"], json!([]));
    team.kubectl(&["delete", ACME]);
}

#[test]
fn at_gitea_one_token_covers_an_organization() {
    let team = Team::new();
    let site = GiteaSite::new(&team, json!({}));
    let project = &site.project;
    project.gitea.create_repository("empty");
    let administrators = json!({"name": "gates", "permission": "admin", "includes_all_repositories": true});
    let id = &project.gitea.api("POST", "orgs/acme/teams", &administrators)["id"];
    project.gitea.api("PUT", &format!("teams/{id}/members/{GATE}"), &Value::Null);
    bind(&team, "Gitea", project.url.trim_end_matches("/shop"), json!({"token": project.token(GATE)}));
    let add = |name: &str| _ = project.gitea.api("POST", "orgs/acme/repos", &json!({"name": name, "auto_init": true}));
    finds_repositories_and_wakes_one_for_its_first_pull_request(&team, &site, add);
}

#[test]
fn at_gitlab_the_bindings_of_a_group_and_its_subgroups_follow_the_spec_and_go_with_it() {
    let team = Team::new();
    let site = GitLabSite::new(&team, json!({}));
    let server = &site.project.gitlab;
    bind(&team, "GitLab", &format!("{}/acme/", server.site), json!({"token": gitlab::token(gitlab::GATE)}));
    let add = |name: &str| _ = Project::new(server, &format!("acme/{name}"), json!({}));
    finds_repositories_and_wakes_one_for_its_first_pull_request(&team, &site, add);

    let respecify =
        |spec: Value| team.kubectl(&["patch", ACME, "--type=merge", "-p", &json!({"spec": spec}).to_string()]);
    respecify(json!({"repositories": ["eng/["]}));
    condition_at(&team, ACME, "Stalled", "InvalidPattern");
    assert_eq!(team.list("reviewrepositories").len(), 2);
    let forged =
        ["-n", &team.namespace, "patch", ACME, "--subresource=status", "--type=merge", "-p", r#"{"status": null}"#];
    assert_says(&try_kubectl(&forged).unwrap_err(), "only reviewrun's controller");
    respecify(json!({"repositories": ["eng/*"], "approvePasses": true}));
    await_bindings(&team, &["shop"]);
    let head = site.push("topic", json!({"app.js": GOOD_LINE}));
    settles(&team, &site, &head, Light::Green);
    assert!(site.has_our_approval(1));

    team.kubectl(&["delete", ACME]);
    eventually("its bindings to go", || team.list("reviewrepositories").is_empty().then_some(()));
    assert_eq!((site.light(&head), site.has_our_approval(1)), (Light::Red, false));
}
