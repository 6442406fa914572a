//! One repository at the stand-in, and its binding.

use std::process::Command;
use std::sync::Once;

use serde_json::{Value, json};

use crate::harness::*;

pub const WEBHOOK_SECRET: &str = "It's a Secret to Everybody";

pub struct Forge<'a> {
    team: &'a Team,
    name: String,
    pub url: String,
    /// `appId`, `privateKey` and `token`.
    pub keys: Value,
}

pub fn control(action: &str, repo: &str, wish: &Value) -> Value {
    // Not through the Service, whose endpoints lag the pod's readiness.
    let path = format!("/api/v1/namespaces/fixtures/pods/github:80/proxy/control/{action}");
    let order = json!({"repo": repo, "wish": wish}).to_string();
    serde_json::from_str(&call(&["create", "--raw", &path, "-f", "-"], order.as_bytes()).unwrap()).unwrap()
}

/// Makes a repository, or an organization if the name has no slash. Gives `appId`, `privateKey` and `token`.
pub fn create(name: &str) -> Value {
    static DEPLOYED: Once = Once::new();
    DEPLOYED.call_once(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/github/stand-in");
        let said = said(Command::new(script).arg("deploy").output().unwrap());
        assert_eq!(said.code, 0, "{said:?}");
    });
    control("create", name, &Value::Null)
}

impl<'a> Forge<'a> {
    /// Its protected branch `main` holds these files.
    pub fn named(team: &'a Team, name: &str, files: Value) -> Self {
        let keys = create(name);
        let forge = Self { team, name: name.to_owned(), url: format!("http://10.96.0.60/{name}"), keys };
        forge.push("main", with(json!({"README.md": "A project.\n"}), files));
        forge.protect();
        forge
    }

    pub fn unbound(team: &'a Team, files: Value) -> Self {
        Self::named(team, &format!("acme/{}", team.namespace), files)
    }

    pub fn bound(team: &'a Team, files: Value, spec: Value) -> Self {
        let forge = Self::unbound(team, files);
        forge.bind("app", spec);
        forge
    }

    pub fn protect(&self) {
        let app: u64 = text(&self.keys["appId"]).parse().unwrap();
        self.act("set", json!({"protection": {"main": [{"context": "reviewrun", "app_id": app}]}}));
    }

    /// As `app` or with a `token`.
    pub fn sign_in(&self, how: &str) {
        let namespace = &self.team.namespace;
        let values = json!({"urls": self.url, "namespaces": namespace, "webhookSecret": WEBHOOK_SECRET});
        let unused = if how == "app" { json!({"token": ""}) } else { json!({"appId": "", "privateKey": ""}) };
        apply(&json!({
            "apiVersion": "v1", "kind": "Secret", "stringData": with(with(self.keys.clone(), unused), values),
            "metadata": {"name": namespace, "namespace": SYSTEM, "labels": {"reviewrun.dev/credential": "true"}},
        }));
    }

    pub fn bind(&self, how: &str, spec: Value) {
        self.sign_in(how);
        apply(&self.team.manifest(
            "ReviewRepository",
            "shop",
            with(json!({"url": self.url, "pollInterval": "1s"}), spec),
        ));
        condition(self.team, "Ready", "Reporting");
    }

    /// Merges this into the binding's spec.
    pub fn respecify(&self, spec: Value) {
        let patch = json!({"spec": spec}).to_string();
        self.team.kubectl(&["patch", "reviewrepository", "shop", "--type=merge", "-p", &patch]);
    }

    pub fn act(&self, action: &str, wish: Value) -> Value {
        control(action, &self.name, &wish)
    }

    pub fn push(&self, branch: &str, files: Value) -> String {
        text(&self.act("push", json!({"branch": branch, "files": files}))).to_owned()
    }

    /// A pull request into `main`: its number and its head.
    pub fn open(&self, branch: &str, files: Value) -> (u64, String) {
        let head = self.push(branch, files);
        (self.act("open", json!({"branch": branch})).as_u64().unwrap(), head)
    }

    pub fn say(&self, number: u64, by: &str, body: &str) {
        self.act("comment", json!({"number": number, "by": by, "body": body}));
    }

    /// Says something, and returns the operator's reply.
    pub fn ask(&self, number: u64, by: &str, body: &str) -> String {
        let before = count(&self.state()["comments"]);
        self.say(number, by, body);
        text(&self.until("a reply", |state| count(&state["comments"]) == before + 2)["comments"][before + 1]["body"])
            .into()
    }

    pub fn merge(&self, number: u64) -> Value {
        self.act("merge", json!({"number": number}))
    }

    /// Every look also checks that the operator has kept to GitHub's contract.
    pub fn state(&self) -> Value {
        let state = self.act("state", Value::Null);
        assert_eq!(state["faults"], json!([]));
        state
    }

    pub fn until(&self, what: &str, reached: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || Some(self.state()).filter(&reached))
    }

    /// Waits until the operator has been through the repository at least twice more.
    pub fn after_polls(&self) -> Value {
        let before = self.state()["requests"].as_u64().unwrap();
        self.until("some polls", |state| state["requests"].as_u64() >= Some(before + 30))
    }

    pub fn shows(&self, head: &str, wanted: &str) -> Value {
        self.until(&format!("the check to be {wanted}"), |state| check(state, head) == wanted)
    }

    /// Waits until the head's check says this, and the round has nothing more to send.
    pub fn published(&self, head: &str, wanted: &str) -> Value {
        self.shows(head, wanted);
        let finalizers = || self.team.kubectl(&["get", "reviewruns", "-o", "jsonpath={..finalizers}"]);
        eventually("all to be published", || (!finalizers().contains("reviewrun.dev/check")).then_some(()));
        self.shows(head, wanted)
    }

    pub fn runs(&self) -> Vec<Run> {
        self.team.list("reviewruns").iter().map(|run| self.team.run(text(&run["metadata"]["name"]))).collect()
    }
}

impl Drop for Forge<'_> {
    /// A binding that outlived its test would go on polling.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let bindings = try_kubectl(&[
                "-n",
                &self.team.namespace,
                "get",
                "reviewrepositories",
                "-o",
                "jsonpath={..status.conditions}",
            ]);
            eprintln!("{bindings:?}");
        }
        _ = try_kubectl(&["-n", &self.team.namespace, "delete", "reviewrepositories", "--all", "--timeout=30s"]);
        let secrets = get(&["-n", SYSTEM, "secrets", "-l", "reviewrun.dev/credential"]);
        let names = secrets["items"].as_array().unwrap().iter().map(|secret| text(&secret["metadata"]["name"]));
        for name in names.filter(|name| name.contains(&self.team.namespace)) {
            _ = try_kubectl(&["-n", SYSTEM, "delete", "secret", name]);
        }
    }
}

/// Waits until the binding's condition has this reason, and returns its message.
pub fn condition(team: &Team, kind: &str, reason: &str) -> String {
    condition_of(team, "shop", kind, reason)
}

pub fn condition_of(team: &Team, name: &str, kind: &str, reason: &str) -> String {
    condition_at(team, &format!("reviewrepository/{name}"), kind, reason)
}

/// `object` is `KIND/NAME`.
pub fn condition_at(team: &Team, object: &str, kind: &str, reason: &str) -> String {
    eventually(&format!("{kind} to be {reason}"), || {
        let binding = get(&["-n", &team.namespace, object]);
        let conditions = binding["status"]["conditions"].as_array()?;
        let found = conditions.iter().find(|each| each["type"] == kind && each["reason"] == reason)?;
        Some(text(&found["message"]).to_owned())
    })
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn count(list: &Value) -> usize {
    items(list).count()
}

/// The latest word of our check on a commit, in either mode and either form.
pub fn check<'a>(state: &'a Value, head: &str) -> &'a str {
    let run =
        items(&state["checkRuns"]).rfind(|run| run["head_sha"] == head && text(&run["name"]).starts_with("reviewrun"));
    let status = items(&state["statuses"]).rfind(|status| status["sha"] == head).map(|status| text(&status["state"]));
    run.map(|run| run["conclusion"].as_str().unwrap_or("pending")).or(status).unwrap_or("absent")
}

/// The pull request's one summary.
pub fn summary(state: &Value, number: u64) -> String {
    let ours = items(&state["comments"]).filter(|each| each["number"] == number && each["user"]["login"] != "stranger");
    let summaries: Vec<_> = ours
        .map(|each| text(&each["body"]))
        .filter(|body| body.contains(" summary ") && !body.contains(" reply "))
        .collect();
    assert_eq!(summaries.len(), 1, "{summaries:?}");
    summaries[0].to_owned()
}

/// The writes so far, each as its method and the end of its path.
pub fn routes(state: &Value) -> Vec<String> {
    let short = |route: &str| format!("{} {}", route.split(' ').next().unwrap(), route.rsplit('/').next().unwrap());
    items(&state["writes"]).map(|write| short(text(&write["route"]))).collect()
}

/// A base's files, with this policy.
pub fn policy(policy: Value) -> Value {
    json!({".reviewrun.yaml": policy.to_string()})
}
