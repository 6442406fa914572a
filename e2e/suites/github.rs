//! Gating merges, against the stand-in for GitHub in `e2e/github`.

mod after_merge;
mod comments;
mod decisions;
mod faults;
pub mod forge;
mod heads;
mod queue;
mod readiness;
mod scenarios;

use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::{Value, json};

use self::forge::*;
use crate::harness::*;

#[test]
fn a_pull_request_is_blocked_repaired_and_merged() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    let (number, head) = forge.open("search", json!({"app.js": BAD_LINE}));
    let state = forge.published(&head, "failure");
    assert_eq!(forge.merge(number), 405);
    assert_eq!(routes(&state), ["POST check-runs", "PATCH {check_run_id}", "POST reviews", "POST comments"]);
    assert_says(&summary(&state, number), "## MustFix");
    assert_eq!((&state["inline"][0]["path"], &state["inline"][0]["line"]), (&json!("app.js"), &json!(1)));

    // A rebase moves the line down by five.
    let moved = format!("{}{BAD_LINE}", "// A line.\n".repeat(5));
    let head = forge.act("push", json!({"branch": "search", "from": "main", "files": {"app.js": moved}}));
    let state = forge.published(text(&head), "failure");
    assert_eq!((count(&state["inline"]), count(&state["reviews"]), routes(&state).len()), (1, 1, 4 + 3));
    assert_says(&summary(&state, number), "app.js:6");

    let head = forge.push("search", json!({"app.js": GOOD_LINE}));
    let state = forge.published(&head, "success");
    assert_says(text(&state["inline"][0]["body"]), "**Fixed:**");
    assert_says(&summary(&state, number), "Round 3");
    assert_eq!(forge.runs().len(), 3);

    forge.runs().iter().for_each(|run| _ = run.cleaned_up());
    let versions = || team.kubectl(&["get", "reviews", "-o", "jsonpath={.items[*].metadata.resourceVersion}"]);
    let (before, spent) = (forge.after_polls(), versions());
    let after = forge.after_polls();
    assert_eq!((&after["spent"], versions()), (&before["spent"], spent), "an idle repository costs nothing");

    assert_eq!(forge.merge(number), 200);
    let merge = eventually("the merge", || team.list("reviewrecords")[0]["spec"]["pullRequest"].get("merge").cloned());
    let commit = &forge.state()["pulls"][0]["merge_commit_sha"];
    assert_eq!((&merge["commit"], text(&merge["by"]), text(&merge["verdict"])), (commit, "maintainer", "Pass"));
}

#[test]
fn a_forks_last_of_301_files_is_reviewed_under_odd_names() {
    let team = Team::new();
    let forge = Forge::named(&team, &format!("Some_Org/.Site-{}", team.namespace), json!({}));
    forge.bind("app", json!({}));
    let mut files: serde_json::Map<_, _> =
        (0..300).map(|index| (format!("src/{index:03}.js"), json!(GOOD_LINE))).collect();
    files.insert("src/last.js".into(), json!(BAD_LINE));
    let heads = [("a", Value::Object(files)), ("b", json!({"app.js": GOOD_LINE}))].map(|(end, files)| {
        let branch = format!("{}{end}", &"feature/long-".repeat(7)[..89]);
        let head = forge.act("push", json!({"branch": branch, "fork": true, "files": files}));
        forge.act("open", json!({"branch": branch, "fork": true, "by": "stranger"}));
        head
    });
    assert_eq!(forge.published(text(&heads[0]), "failure")["inline"][0]["path"], "src/last.js");
    forge.published(text(&heads[1]), "success");
    assert_eq!(team.list("reviewrecords").len(), 2);
}

#[test]
fn neither_a_lax_branch_nor_a_run_made_by_hand_turns_a_head_green() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({"branches": ["main", "lax/*"]}));
    let lax = json!({"reviewers": [rules("rules")], "gate": {"ignorePaths": ["**"]}});
    forge.push("lax/one", json!({".reviewrun.yaml": lax.to_string()}));
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    forge.published(&head, "failure");
    let second = forge.act("open", json!({"branch": "topic", "base": "lax/one"}));
    let state = forge.until("the second summary", |state| count(&state["comments"]) == 2);
    assert_says(&summary(&state, second.as_u64().unwrap()), "## Pass");

    let named = json!({"repositoryRef": "shop", "number": number});
    for (field, value) in
        [("policy", lax.clone()), ("policyRef", json!("lax")), ("change", json!("c")), ("source", topic_of(&forge.url))]
    {
        let refused = try_apply(&team.manifest("ReviewRun", "own", json!({"pullRequest": named, field: value})), &[]);
        assert_says(&refused.unwrap_err(), &format!("spec.{field}"));
    }
    let by_hand = team.start("by-hand", json!({"pullRequest": named}));
    assert_eq!(by_hand.ends(MustFix).commits.unwrap().head, head);
    let record = by_hand.until("Published", |status| status.is_true("Published")).record.unwrap();
    let source = team.start("source", json!({"source": topic_of(&forge.url), "change": record, "policy": lax}));
    assert_ne!(source.ends(Pass).record.unwrap(), record);
    team.start("closed", json!({"pullRequest": {"repositoryRef": "shop", "number": 99}})).is_inconclusive("NotGated");

    let waiver = json!({"recordRef": record, "by": "github:maintainer", "reason": "r", "head": head});
    team.kubectl(&["create", "rolebinding", "lead", "--clusterrole=reviewrun-admin", "--user=lead"]);
    let forged = team.manifest("ReviewWaiver", "forged", waiver);
    assert_says(&try_apply(&forged, &["--as=lead"]).unwrap_err(), "your own name");
    let neighbor = team.neighbor();
    apply(&neighbor.manifest("ReviewRepository", "shop", json!({"url": forge.url})));
    condition(&neighbor, "Ready", "NoCredential");

    assert!(!forge.after_polls()["checkRuns"].to_string().contains("success"));
    assert_eq!(forge.merge(number), 405);
}

#[test]
fn signed_webhooks_give_each_occasion_one_run() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({"pollInterval": "1h", "branches": ["main", "next"]}));
    forge.push("next", json!({"next.md": "Next.\n"}));
    let address = get(&["-n", SYSTEM, "service", "reviewrun-webhooks"])["spec"]["clusterIP"].clone();
    forge
        .act("set", json!({"webhook": {"url": format!("http://{}/github", text(&address)), "secret": WEBHOOK_SECRET}}));
    let (number, head) = forge.open("topic", json!({"app.js": GOOD_LINE}));
    let rounds = |wanted: usize| {
        forge.until("the round's check", |state| count(&state["checkRuns"]) >= wanted);
        let state = forge.published(&head, "success");
        assert_eq!((forge.runs().len(), count(&state["checkRuns"])), (wanted, wanted));
    };
    rounds(1);

    let facts = json!({"check_run": {"name": "reviewrun", "head_sha": head}});
    let rerun = json!({"event": "check_run", "action": "rerequested", "facts": facts});
    for secret in [json!("another"), json!(""), Value::Null] {
        let mut forged = rerun.clone();
        forged["secret"] = secret;
        assert_eq!(forge.act("deliver", forged), 401);
    }
    assert_eq!(forge.act("deliver", with(rerun.clone(), json!({"facts": {"padding": "x".repeat(1 << 20)}}))), 413);
    let once = with(rerun.clone(), json!({"id": "one-delivery"}));
    assert_eq!(forge.act("deliver", once.clone()), 202);
    rounds(2);
    assert!(forge.runs().iter().any(|run| run.object().spec.retry.is_some_and(|retry| retry.failed)));

    // Another repository's secret is known, and starts nothing here.
    apply(&json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": format!("{}-other", team.namespace), "namespace": SYSTEM, "labels": {"reviewrun.dev/credential": "true"}},
        "stringData": {"urls": format!("{}-other", forge.url), "namespaces": team.namespace, "token": "t", "webhookSecret": "theirs"},
    }));
    let foreign = with(rerun, json!({"secret": "theirs"}));
    eventually("their secret to be known", || (forge.act("deliver", foreign.clone()) == 202).then_some(()));

    // A repeated delivery, two that come late, and one that nobody knows.
    let late = |action: &str| json!({"event": "pull_request", "action": action, "facts": {"number": number}});
    for delivery in [once, late("closed"), late("opened"), late("pondered")] {
        assert_eq!(forge.act("deliver", delivery), 202);
    }
    forge.act("edit", json!({"number": number, "action": "reopened"}));
    rounds(3);
    forge.act("edit", json!({"number": number, "action": "edited", "base": "next"}));
    rounds(4);
    assert_eq!(team.list("reviewrecords").len(), 2);
}

#[test]
fn setup_binds_a_repository_and_its_status_says_what_is_left() {
    let team = Team::new();
    let forge = Forge::unbound(&team, json!({}));
    assert_says(&team.cli(&["github", "setup", &forge.url]).stdout, "/organizations/acme/settings/apps/new?name=");

    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, format!("\u{feff}{}", text(&forge.keys["privateKey"]).replace('\n', "\r\n"))).unwrap();
    let permissions = forge.state()["permissions"].clone();
    forge.act("set", json!({"protection": {}, "permissions": with(permissions.clone(), json!({"checks": "read"}))}));
    let setup = || {
        let app = ["--app-id", text(&forge.keys["appId"]), "--private-key", key.path().to_str().unwrap()];
        team.cli(&[&["github", "setup", &forge.url, "--name", "shop"][..], &app].concat())
    };
    let said = setup();
    assert!(said.code == 2 && said.stdout.contains("checks=write"), "{said:?}");

    forge.act("set", json!({"permissions": permissions}));
    forge.respecify(json!({"pollInterval": "1s"}));
    condition(&team, "Required", "CheckNotRequired");
    let said = setup();
    assert!(said.code == 0 && said.stdout.contains("/settings/branches"), "{said:?}");
    forge.act("set", json!({"rulesets": {"main": [{"context": "reviewrun"}]}}));
    condition(&team, "Required", "CheckNotPinned");
    forge.protect();
    condition(&team, "Required", "Required");
    assert_says(&setup().stdout, "Nothing is left to do");

    apply(&team.manifest("ReviewRepository", "again", json!({"url": forge.url})));
    eventually("a duplicate to be refused", || {
        team.kubectl(&["get", "reviewrepositories"]).contains("Duplicate").then_some(())
    });
}
