//! Gating merges, against a real Gitea. It gives three items a page, so most lists take several.

pub mod site;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::site::GiteaSite;
use crate::github::forge::{WEBHOOK_SECRET, condition, text};
use crate::harness::*;
use crate::scenarios::{
    Light, Site, ask, delete_credentials_of_setup, on_every_forge, save_as_on_windows, settles, summary,
};
use crate::support::gitea::USER;
use crate::support::gitea_project::GATE;
use crate::support::program::{reviewrun, run};

on_every_forge!(GiteaSite::new);

#[test]
fn after_setup_webhooks_drive_a_gate_that_a_status_set_by_hand_does_not_open() {
    let team = Team::new();
    let site = GiteaSite::unprotected(&team, json!({}));
    let project = &site.project;
    let folder = TempDir::new().unwrap();
    let file = |name: &str, content: &str| save_as_on_windows(&folder.path().join(name), content);
    let setup = |token_of: &str, more: &[&str]| {
        let mut command = cli();
        command.env("SSL_CERT_FILE", &project.gitea.authority).args([
            "gitea",
            "setup",
            &project.url,
            "-n",
            &team.namespace,
        ]);
        said(command.args(["--token-file", &file("token", project.token(token_of))]).args(more).output().unwrap())
    };
    assert_says(&team.cli(&["gitea", "setup", &project.url]).stdout, "/user/settings/applications");
    assert_says(&setup("author", &[]).stderr, "administrator access");
    assert_says(&setup(GATE, &["--protect"]).stdout, "Nothing is left to do");
    assert_says(&setup(GATE, &["--approve-passes"]).stdout, "do not need the approval of gate");

    let address = get(&["-n", SYSTEM, "service", "reviewrun-webhooks"])["spec"]["clusterIP"].clone();
    let (url, secret) = (format!("http://{}/gitea", text(&address)), file("secret", WEBHOOK_SECRET));
    let strong = ["--protect", "--approve-passes", "--webhook-url", &url, "--webhook-secret-file", &secret];
    assert_says(&setup(GATE, &strong).stdout, "Nothing is left to do");
    team.kubectl(&["patch", "reviewrepository", "shop", "--type=merge", "-p", r#"{"spec": {"pollInterval": "1h"}}"#]);
    let refused = try_kubectl(&[
        "-n",
        &team.namespace,
        "patch",
        "reviewrepository",
        "shop",
        "--type=merge",
        "-p",
        r#"{"spec": {"forge": null}}"#,
    ]);
    assert_says(&refused.unwrap_err(), "cannot be changed");

    let (number, head) = site.open("topic", json!({"app.js": BAD_LINE}));
    settles(&team, &site, &head, Light::Red);
    assert_says(&ask(&site, number, "author", "/reviewrun explain"), "app.js");
    project.set_status("author", "reviewrun", &head, "success");
    site.approve(number, "teammate");
    assert_says(&project.merge(number, "merge").unwrap_err(), "approvals");
    project.set_status("author", "reviewrun", &head, "failure");

    // The author has `fix` repair it, push, and wait for the operator's verdict.
    let (clone, home) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    project.gitea.shell(clone.path(), &format!("git clone --quiet --branch topic {} .", project.url));
    let mut fix = reviewrun(clone.path(), "fix --pr 1 --push --wait 3m --with \"echo 'search();' >app.js\"");
    fix.envs(project.gitea.user_at(home.path())).env("SSL_CERT_FILE", &project.gitea.authority);
    run(fix.env("GITEA_INSTANCE_URL", project.gitea.url()).env("GITEA_TOKEN", project.token("author")))
        .expect(0, &["Pushed"]);
    settles(&team, &site, text(&project.get("pulls/1")["head"]["sha"]), Light::Green);
    eventually("our approval", || site.has_our_approval(number).then_some(()));
    project.merge(number, "rebase").unwrap();

    // A deleted binding takes back both its status and its approval.
    let (number, head) = site.open("later", json!({"lib.js": GOOD_LINE}));
    settles(&team, &site, &head, Light::Green);
    assert!(site.has_our_approval(number));
    team.kubectl(&["delete", "reviewrepository", "shop"]);
    assert_eq!((site.light(&head), site.has_our_approval(number)), (Light::Red, false));
    delete_credentials_of_setup("gitea");
}

#[test]
fn the_last_of_many_pull_requests_is_gated_through_a_long_conversation_and_a_reopening() {
    let team = Team::new();
    let site = GiteaSite::new(&team, json!({}));
    let project = &site.project;
    let drafts = [1, 2, 3]
        .map(|index| project.open_draft(&format!("draft-{index}"), &json!({"draft.js": format!("// {index}\n")})).1);
    let (number, head) = site.open("topic", json!({"app.js": BAD_LINE}));
    for index in 0..55 {
        site.say(number, "author", &format!("Word {index}."));
    }
    site.say(number, "author", &format!("<!-- reviewrun summary {head} 0 9 -->\nNot ours."));
    site.bind(json!({"drafts": "Wait"}));
    settles(&team, &site, &head, Light::Red);
    assert_eq!(
        (drafts.each_ref().map(|head| site.light(head)), team.list("reviewruns").len()),
        ([Light::Absent; 3], 1)
    );

    for state in ["closed", "open"] {
        project.api("author", "PATCH", &format!("pulls/{number}"), json!({"state": state}));
    }
    eventually("a second round", || summary(&site, number).contains("Round 2").then_some(()));
    assert_says(&ask(&site, number, "teammate", "/reviewrun explain"), "app.js");
    assert_eq!((site.line_comments(number).len(), team.list("reviewruns").len()), (1, 2));

    project.api(USER, "DELETE", "branch_protections/main", Value::Null);
    condition(&team, "Required", "CheckNotRequired");
}
