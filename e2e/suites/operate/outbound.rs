//! The ways out: SSH with pinned host keys, and a proxy with a private certificate authority.

use std::process::Command;

use reviewrun::review::verdict::Verdict::{MustFix, Pass};
use serde_json::{Value, json};

use crate::agent::server;
use crate::github::forge::*;
use crate::harness::*;
use crate::support::reviewer::reviewer;

fn on_server(script: &str) -> String {
    kubectl(&["-n", "fixtures", "exec", "server", "-c", "ssh", "--", "sh", "-c", script])
}

/// A repository with a blocker over SSH, and a credential's values for it.
fn over_ssh(team: &Team) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("key");
    assert!(
        Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key).status().unwrap().success()
    );
    let [private, public] = ["", "pub"].map(|ending| std::fs::read_to_string(key.with_extension(ending)).unwrap());
    on_server(&format!("echo '{}' >>/etc/ssh/allowed", public.trim()));
    let path =
        team.publish_under("private", "ssh", &change(&[("app.js", BAD_LINE)])).replace("https://git.example", "/srv");
    let hosts = format!("git.example {}", on_server("cat /etc/ssh/host.pub"));
    // As pasted on Windows.
    let private = private.trim().replace('\n', "\r\n");
    (path, json!({"urls": "ssh://git.example", "sshPrivateKey": private, "knownHosts": hosts}))
}

#[test]
fn ssh_takes_a_credential_and_only_the_pinned_host() {
    let team = Team::new();
    let (path, values) = over_ssh(&team);
    let run = |name: &str, url: String| team.start(name, json!({"source": topic_of(&url)}));
    assert_says(
        &run("keyless", format!("git@git.example:{path}")).is_inconclusive("InvalidRepository"),
        "sshPrivateKey",
    );
    team.credential("ssh", values.clone());
    run("short", format!("git@Git.Example:{path}")).ends(MustFix);
    run("long", format!("ssh://git@git.example:22{path}")).ends(MustFix);
    run("absent", "ssh://git@git.example/srv/none.git".to_owned()).is_inconclusive("RepositoryNotFound");
    run("user", format!("ssh://nobody@git.example{path}")).is_inconclusive("AuthenticationFailed");

    let impostor = format!("git.example {}", on_server("tail -n 1 /etc/ssh/allowed"));
    team.credential("ssh", with(values, json!({"knownHosts": impostor})));
    run("impostor", format!("git@git.example:{path}")).is_inconclusive("UnknownHostKey");
    assert!(!team.kubectl(&["get", "reviews", "-o", "yaml"]).contains("PRIVATE KEY"));
}

/// tinyproxy, the only one to know the servers' names. Beside it, HTTPS for GitHub and for the model.
fn start_proxy(model: &str) -> (String, Undo) {
    let tls = "fork,reuseaddr,verify=0,cert=/etc/tls/tls.crt,key=/etc/tls/tls.key";
    let script = format!(
        "socat OPENSSL-LISTEN:443,{tls} TCP:10.96.0.60:80 & socat OPENSSL-LISTEN:8443,{tls} TCP:{model} &
         printf 'Port 3128\\nTimeout 600\\nLogLevel Connect\\nLogFile \"/tmp/log\"\\n' >/tmp/settings; exec tinyproxy -d -c /tmp/settings"
    );
    let names = json!([
        {"ip": "10.96.0.50", "hostnames": ["git.example", "packages.example"]},
        {"ip": "127.0.0.1", "hostnames": ["github.example", "models.example"]},
    ]);
    let container = json!({
        "name": "proxy", "image": image("fixtures"), "command": ["sh", "-c", script],
        "volumeMounts": [{"name": "tls", "mountPath": "/etc/tls"}],
        "startupProbe": {"tcpSocket": {"port": 3128}, "periodSeconds": 1, "failureThreshold": 60},
    });
    apply(&json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "proxy", "namespace": "fixtures"},
        "spec": {
            "serviceAccountName": "server", "terminationGracePeriodSeconds": 1, "hostAliases": names,
            "containers": [container], "volumes": [{"name": "tls", "secret": {"secretName": "server"}}],
        },
    }));
    let undo = Undo(Box::new(|| _ = kubectl(&["-n", "fixtures", "delete", "pod", "proxy"])));
    kubectl(&["-n", "fixtures", "wait", "pod/proxy", "--for=condition=Ready", "--timeout=120s"]);
    (format!("http://{}:3128", text(&get(&["-n", "fixtures", "pod", "proxy"])["status"]["podIP"])), undo)
}

#[test]
fn one_proxy_and_one_private_authority_hold_for_git_github_models_and_setup() {
    let (team, model) = (Team::alone(), server(|request| reviewer(request, &[])));
    let mut forge = Forge::named(&team, &format!("acme/{}", team.namespace), json!({}));
    let (proxy, _stop) = start_proxy(model.url("anthropic").trim_start_matches("http://"));
    let _undo = install_for_now(&json!({"outbound": {"proxy": proxy, "hostAliases": []}}));

    let url = "https://models.example:8443";
    team.credential("model", json!({"urls": url, "apiKey": "the-key"}));
    let setup = "git ls-remote https://packages.example/git/none.git 2>&1 | grep 'not found'";
    let reviewers = json!([
        {"name": "bugs", "agent": {"model": {"api": "anthropic", "name": "m", "url": url}}},
        with(command("tests", "true"), json!({"workspace": {"image": image("node"), "setup": setup, "setupHosts": ["packages.example"]}})),
    ]);
    team.start_reviewers("https", reviewers).ends(Pass);
    assert_eq!(model.take_requests()[0].key(), Some("the-key"));

    let (path, values) = over_ssh(&team);
    team.credential("ssh", values);
    team.start("ssh", json!({"source": topic_of(&format!("git@git.example:{path}"))})).ends(MustFix);

    forge.url = forge.url.replace("http://10.96.0.60", "https://github.example");
    forge.bind("app", json!({}));
    forge.published(&forge.open("topic", json!({"app.js": BAD_LINE})).1, "failure");

    let log = kubectl(&["-n", "fixtures", "exec", "proxy", "--", "cat", "/tmp/log"]);
    for host in
        ["git.example:443", "git.example:22", "packages.example:443", "models.example:8443", "github.example:443"]
    {
        assert_says(&log, &format!("CONNECT {host}"));
    }

    // The control: without the authority, the same servers are refused.
    install(&json!({"outbound": {"proxy": proxy, "hostAliases": [], "caConfigMap": ""}}));
    assert_says(&condition(&team, "Ready", "GitHubUnavailable"), "certificate");
    assert_says(
        &team.start_reviewers("untrusted", json!([rules("rules")])).is_inconclusive("RepositoryUnreachable"),
        "certificate",
    );
}
