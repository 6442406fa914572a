//! A namespace for each test, and short ways to say what users do in it.

#![allow(dead_code, unused_imports, reason = "the benchmarks use a part of it")]

mod kubectl;
mod operator;
mod run;
mod turn;

use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use self::kubectl::{apply, call, get, kubectl, try_apply, try_kubectl};
pub use self::operator::*;
pub use self::run::Run;
use self::turn::Turn;
use crate::support::repo::Repo;

pub const BAD_LINE: &str = "db.query(\"SELECT * FROM tickets WHERE id = \" + id);\n";
pub const GOOD_LINE: &str = "db.query(\"SELECT * FROM tickets WHERE id = $1\", [id]);\n";
const PATIENCE: Duration = Duration::from_secs(180);

/// A team's namespace. If the test fails it is kept, and its state is printed.
pub struct Team {
    pub namespace: String,
    turn: Option<Turn>,
}

impl Team {
    pub fn new() -> Self {
        Self::create(Some(Turn::shared()))
    }

    /// For a test that disturbs the whole cluster.
    pub fn alone() -> Self {
        Self::create(Some(Turn::alone()))
    }

    /// A second team in the same test.
    pub fn neighbor(&self) -> Self {
        Self::create(None)
    }

    fn create(turn: Option<Turn>) -> Self {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "team-"}});
        let namespace =
            kubectl::call(&["create", "-f", "-", "-o", "jsonpath={.metadata.name}"], namespace.to_string().as_bytes());
        Self { namespace: namespace.unwrap(), turn }
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        kubectl(&[&["-n", &self.namespace], arguments].concat())
    }

    pub fn list(&self, kind: &str) -> Vec<Value> {
        get(&["-n", &self.namespace, kind])["items"].as_array().unwrap().clone()
    }

    pub fn manifest(&self, kind: &str, name: &str, spec: Value) -> Value {
        json!({
            "apiVersion": "reviewrun.dev/v1alpha1", "kind": kind,
            "metadata": {"name": name, "namespace": self.namespace}, "spec": spec,
        })
    }

    /// Puts the repository on the git server, or updates it there, and returns its URL.
    pub fn publish(&self, name: &str, repo: &Repo) -> String {
        self.publish_under("git", name, repo)
    }

    pub fn publish_under(&self, area: &str, name: &str, repo: &Repo) -> String {
        let path = format!("{area}/{}-{name}.git", self.namespace);
        let staged = tempfile::tempdir().unwrap();
        repo.git(&["clone", "--quiet", "--mirror", "--template=", ".", staged.path().join(&path).to_str().unwrap()]);
        let archive = Command::new("tar").arg("-cC").arg(staged.path()).arg(&path).output().unwrap().stdout;
        kubectl::call(&["-n", "fixtures", "exec", "-i", "server", "--", "tar", "-xC", "/srv"], &archive).unwrap();
        format!("https://git.example/{path}")
    }

    /// Publishes a repository whose branch `topic` adds `app.js`, and returns it as a run's source.
    pub fn source(&self, content: &str) -> Value {
        topic_of(&self.publish("app", &change(&[("app.js", content)])))
    }

    pub fn start(&self, name: &str, spec: Value) -> Run {
        apply(&self.manifest("ReviewRun", name, spec));
        self.run(name)
    }

    /// Starts a run of these reviewers on a harmless change.
    pub fn start_reviewers(&self, name: &str, reviewers: Value) -> Run {
        self.start(name, json!({"source": self.source(GOOD_LINE), "policy": {"reviewers": reviewers}}))
    }

    pub fn run(&self, name: &str) -> Run {
        Run { namespace: self.namespace.clone(), name: name.to_owned() }
    }

    /// The object, named for the team's namespace and going when that does.
    pub fn owning(&self, object: Value) -> Value {
        let uid = get(&["namespace", &self.namespace])["metadata"]["uid"].take();
        let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": self.namespace, "uid": uid});
        with(json!({"metadata": {"name": self.namespace, "ownerReferences": [owner]}}), object)
    }

    /// A credential for this team alone, which goes when its namespace does.
    pub fn credential(&self, name: &str, values: Value) {
        let metadata = json!({
            "name": format!("{}-{name}", self.namespace), "namespace": SYSTEM, "labels": {"reviewrun.dev/credential": "true"},
        });
        let values = with(values, json!({"namespaces": self.namespace}));
        apply(&self.owning(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values})));
    }

    /// As [`Self::cli`], with only this user's rights.
    pub fn cli_as(&self, user: &str, arguments: &[&str]) -> Said {
        let file = kubeconfig_as(user);
        self.cli(&[arguments, &["--kubeconfig", file.path().to_str().unwrap()]].concat())
    }

    /// Runs `reviewrun` on this namespace.
    pub fn cli(&self, arguments: &[&str]) -> Said {
        said(cli().args(arguments).args(["-n", &self.namespace]).output().unwrap())
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let state = try_kubectl(&["-n", &self.namespace, "get", "reviewruns,events", "-o", "wide"]);
            eprintln!("The namespace {} is kept.\n{}", self.namespace, state.unwrap_or_else(|error| error));
        } else {
            kubectl(&["delete", "namespace", &self.namespace, "--wait=false", "--ignore-not-found"]);
        }
    }
}

#[derive(Debug)]
pub struct Said {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Said {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

pub fn kubeconfig_as(user: &str) -> tempfile::NamedTempFile {
    let mut config: Value = serde_json::from_str(&kubectl(&["config", "view", "--flatten", "-o", "json"])).unwrap();
    config["users"][0]["user"]["as"] = json!(user);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    file
}

pub fn cli() -> Command {
    Command::new(env!("CARGO_BIN_EXE_reviewrun"))
}

/// To an address inside the cluster.
pub fn curl(arguments: &[&str]) -> Said {
    said(Command::new("curl").args(["--silent", "--noproxy", "*"]).args(arguments).output().unwrap())
}

pub fn said(output: Output) -> Said {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Said { code: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// A repository whose branch `topic` adds these files to `main`.
pub fn change(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new();
    repo.write("README.md", "A project.\n").branch_off("topic");
    files.iter().for_each(|(name, content)| _ = repo.write(name, content));
    repo.commit();
    repo
}

pub fn topic_of(url: &str) -> Value {
    json!({"url": url, "base": "main", "head": "topic"})
}

pub fn rules(name: &str) -> Value {
    json!({"name": name, "rules": {}})
}

pub fn command(name: &str, script: &str) -> Value {
    json!({"name": name, "command": {"run": script}, "workspace": {"image": image("busybox")}})
}

pub fn image(name: &str) -> String {
    format!("reviewrun.test/{name}:dev")
}

/// The value with more fields, merged at any depth.
pub fn with(mut value: Value, more: Value) -> Value {
    json_patch::merge(&mut value, &more);
    value
}

pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    panic!("gave up waiting for {what}");
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
