//! What a company with many teams relies on: its minimum, a deploy's check, a backup, and a developer's view of a run.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use reviewrun::review::verdict::Verdict::{MustFix, NeedsHuman, Pass};
use serde_json::{Value, json};

use crate::github::forge::*;
use crate::harness::*;

fn cluster_policy(team: &Team, spec: Value) -> Value {
    let selector = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}});
    team.owning(
        json!({"apiVersion": "reviewrun.dev/v1alpha1", "kind": "ClusterReviewPolicy", "spec": with(selector, spec)}),
    )
}

#[test]
fn no_run_binding_or_repository_escapes_the_cluster_policy_that_it_froze() {
    let team = Team::new();
    let lax = json!({
        "reviewers": [{"name": "rules", "rules": {"severities": {"sql-concatenation": "off"}}}],
        "gate": {"ignorePaths": ["**"], "requireHuman": ["!**"]},
    });
    apply(&team.manifest("ReviewPolicy", "lax", lax.clone()));
    let repo = change(&[("app.js", BAD_LINE)]);
    repo.switch("main").write(".reviewrun.yaml", lax.to_string()).commit();
    let url = team.publish("app", &repo);
    let forge = Forge::bound(&team, json!({}), json!({"policyRef": "lax"}));
    let [schema, elsewhere] = ["schema", "other"].map(|name| team.publish(name, &change(&[("a.sql", "SELECT 1;\n")])));
    let minimum = json!({
        "repositories": [url, forge.url, schema], "reviewers": [rules("rules")], "gate": {"requireHuman": ["*.sql"]},
    });
    apply(&cluster_policy(&team, minimum.clone()));
    let added = format!("{}-rules", team.namespace);

    let source = topic_of(&url);
    let respelled = topic_of(&url.replace("https://git.example", "http://GIT.example"));
    let waits = json!({"reviewers": [command("slow", WAIT_FOR_RELEASE)]});
    let neighbor = team.neighbor();
    let runs = [
        (team.start("committed", json!({"source": respelled})), MustFix),
        (team.start("named", json!({"source": source, "policyRef": "lax"})), MustFix),
        (team.start("inline", json!({"source": topic_of(&schema), "policy": lax})), NeedsHuman),
        (team.start("elsewhere", json!({"source": topic_of(&elsewhere), "policy": lax})), Pass),
        (neighbor.start("unselected", json!({"source": source})), Pass),
    ];
    let frozen = team.start("frozen", json!({"source": topic_of(&schema), "policy": waits}));
    let (_, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    for (run, verdict) in &runs {
        run.ends(*verdict);
    }
    forge.shows(&head, "failure");
    let status = runs[0].0.status();
    assert_eq!(status.findings[0].reviewer, added);
    assert_says(&status.policy_source.unwrap(), &format!("with the ClusterReviewPolicy {}", team.namespace));
    let impostor = team.start("impostor", json!({"source": source, "policy": {"reviewers": [rules(&added)]}}));
    assert_says(&impostor.is_inconclusive("InvalidPolicy"), "rename that one");

    frozen.running_pod("slow-1");
    apply(&cluster_policy(&team, with(minimum, json!({"gate": {"requireHuman": ["[a"]}}))));
    assert_says(&team.start("broken", json!({"source": source})).is_inconclusive("InvalidPolicy"), "gate.requireHuman");
    frozen.release("slow-1");
    frozen.ends(NeedsHuman);

    team.kubectl(&["create", "rolebinding", "lead", "--clusterrole=reviewrun-admin", "--user=lead"]);
    assert_says(
        &try_kubectl(&["--as=lead", "delete", "clusterreviewpolicy", &team.namespace]).unwrap_err(),
        "Forbidden",
    );
    let faults = [
        (json!({"gate": {"ignorePaths": ["dist"]}}), "ignorePaths"),
        (json!({"gate": {"requireHuman": ["!docs"]}}), "requireHuman"),
        (json!({"repositories": ["https://git.example/acme/*"]}), "repositories"),
        (json!({"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}), "take values"),
    ];
    for (fault, words) in faults {
        assert_says(&try_apply(&cluster_policy(&team, fault), &["--dry-run=server"]).unwrap_err(), words);
    }
    kubectl(&["delete", "clusterreviewpolicy", &team.namespace]);
}

#[test]
fn a_merge_is_verified_with_its_waiver_and_still_is_from_a_backup() {
    let team = Team::new();
    let forge = Forge::bound(&team, json!({}), json!({}));
    team.kubectl(&["create", "rolebinding", "deploy", "--clusterrole=reviewrun-view", "--user=deploy"]);
    let verify =
        |commit: &str, more: &[&str]| team.cli_as("deploy", &[&["verify", commit, "--url", &forge.url], more].concat());
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    forge.published(&head, "failure");
    let finding = forge.runs()[0].status().findings.remove(0).id;

    // A developer's own run, under a policy that finds nothing.
    let lax = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&lax, "gate: {ignorePaths: ['**']}").unwrap();
    let own_terms = ["--base=main", "--policy", lax.path().to_str().unwrap()];
    let pushed = forge.push("direct", json!({"direct.js": BAD_LINE}));
    for commit in [&head, &pushed] {
        assert_eq!(team.cli(&[&["submit", "--url", &forge.url, "--head", commit], &own_terms[..]].concat()).code, 0);
    }
    assert_eq!([verify(&head, &[]).code, verify(&head, &own_terms).code], [1, 1]);
    assert_eq!([&[][..], &["--base=main"], &own_terms].map(|terms| verify(&pushed, terms).code), [3, 3, 0]);

    forge.say(number, "maintainer", &format!("/reviewrun waive {finding} it is a constant"));
    forge.published(&head, "success");
    assert_eq!(forge.merge(number), 200);
    let merge = eventually("the merge", || {
        let commit = team.kubectl(&["get", "reviewrecords", "-o", "jsonpath={..merge.commit}"]);
        Some(commit).filter(|commit| !commit.is_empty())
    });
    let rests_on =
        format!("It rests on this: github:maintainer waived {finding} as an accepted risk: it is a constant");
    let said = verify(&merge, &[]);
    assert!(said.code == 0 && said.stdout.contains(&rests_on), "{said:?}");
    assert_eq!(verify(&merge, &["--format=json"]).json()["head"], head);

    let mut backup = get(&["-n", &team.namespace, "reviewrecords,reviewwaivers"]);
    for item in backup["items"].as_array_mut().unwrap() {
        item["metadata"] =
            with(item["metadata"].take(), json!({"uid": null, "resourceVersion": null, "ownerReferences": null}));
    }
    team.kubectl(&["delete", "reviewrepositories,reviewruns,reviewwaivers,reviewrecords", "--all"]);
    assert_eq!(verify(&merge, &[]).code, 3);
    let account = format!("backup-{}", team.namespace);
    let restore = || call(&["create", "-f", "-", "--as", &account], backup.to_string().as_bytes());
    team.kubectl(&["create", "rolebinding", "backup", "--clusterrole=reviewrun-restore", "--user", &account]);
    assert_says(&restore().unwrap_err(), "your own name");
    apply(&team.owning(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reviewrun-restore"},
        "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": account}],
    })));
    eventually("the right", || {
        try_kubectl(&["auth", "can-i", "restore", "reviewwaivers", "-A", "--as", &account]).ok()
    });
    restore().unwrap();
    let said = verify(&merge, &[]);
    assert!(said.code == 0 && said.stdout.contains(&rests_on), "{said:?}");
}

#[test]
fn a_developer_follows_a_run_reads_its_events_and_is_told_which_role_is_missing() {
    let team = Team::new();
    team.kubectl(&["create", "rolebinding", "dev", "--clusterrole=reviewrun-submit", "--user=dev"]);
    let script = format!("echo one; printf pass; echo word=Zq8v$((1))N2xL0pW7; {WAIT_FOR_RELEASE}; printf two");
    let run = team.start_reviewers("run", json!([command("tests", &script), rules("rules")]));
    let kubeconfig = kubeconfig_as("dev");
    let mut follow = cli();
    follow.args(["logs", "--follow", "run", "-n", &team.namespace, "--kubeconfig"]).arg(kubeconfig.path());
    let mut follow = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "tests | one"));
    assert_eq!(lines.next().unwrap(), "tests | password=********");

    for labeled in [run.running_pod("tests-1"), get(&["namespace", &run.sandbox()])] {
        assert_eq!(labeled["metadata"]["labels"]["reviewrun.dev/team"], team.namespace);
    }
    run.release("tests-1");
    let rest: Vec<_> = lines.collect();
    assert!(follow.wait().unwrap().success());
    assert_eq!(rest.iter().filter(|line| line.ends_with("two")).collect::<Vec<_>>(), ["tests | two"], "{rest:?}");
    assert_says(&rest.concat(), "==> tests: Complete.");
    assert_says(&team.cli_as("dev", &["logs", "-f", "run", "tests"]).stdout, "\none\n");

    eventually("an Event", || {
        team.kubectl(&["--as=dev", "describe", "reviewrun", "run"]).contains("Complete: Nothing blocks").then_some(())
    });
    let refusals: [(&[&str], &str); 3] =
        [(&["approve", "run"], "waive"), (&["retry", "run"], "submit"), (&["explain", "run"], "view")];
    for (arguments, role) in refusals {
        assert_says(&team.cli_as("stranger", arguments).stderr, &format!("ask for the role reviewrun-{role} in"));
    }
    let doctor = team.cli_as("dev", &["doctor"]).stdout;
    assert!(doctor.contains("run this as a cluster administrator") && !doctor.contains('{'), "{doctor}");
}
