//! The stand-in for GitLab in `e2e/gitlab`, and what people do in one of its projects.
//!
//! `maintainer` and [`GATE`] maintain every project. `author` and `teammate` develop, and `reader` can only read.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const GATE: &str = "group_7_bot_gate";

/// It ends when dropped, or with the tests.
pub struct GitLab {
    pub site: String,
    process: Child,
    _repositories: TempDir,
}

pub struct Project {
    pub gitlab: Arc<GitLab>,
    pub url: String,
    path: String,
}

pub fn token(name: &str) -> String {
    format!("glpat-{name}")
}

impl GitLab {
    pub fn start_on(ip: &str) -> Arc<Self> {
        let repositories = TempDir::new().unwrap();
        let mut node = Command::new("node");
        node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/gitlab/server.js"), ip]);
        node.env("STAND_IN_REPOSITORIES", repositories.path());
        let mut process = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let site = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Arc::new(Self { site, process, _repositories: repositories })
    }

    fn control(&self, action: &str, project: &str, wish: Value) -> Value {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--data-binary", "@-"]);
        curl.arg(format!("{}/control/{action}", self.site));
        let mut curl = curl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        write!(curl.stdin.take().unwrap(), "{}", json!({"project": project, "wish": wish})).unwrap();
        let output = curl.wait_with_output().unwrap();
        assert!(output.status.success(), "{action}: {}", String::from_utf8_lossy(&output.stdout));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// How many calls its API has had. It also checks that none broke GitLab's rules.
    pub fn requests(&self) -> u64 {
        let totals = self.control("totals", "", Value::Null);
        assert_eq!(totals["faults"], json!([]));
        totals["requests"].as_u64().unwrap()
    }
}

impl Drop for GitLab {
    fn drop(&mut self) {
        // That closes its standard input.
        _ = self.process.wait();
    }
}

impl Project {
    /// Its branch `main` holds these files, and a merge needs nothing.
    pub fn new(gitlab: &Arc<GitLab>, path: &str, mut files: Value) -> Self {
        let project = Self { gitlab: gitlab.clone(), url: format!("{}/{path}", gitlab.site), path: path.to_owned() };
        project.act("create", Value::Null);
        files["README.md"] = json!("A project.\n");
        project.push("main", files);
        project
    }

    /// One of the actions in `e2e/gitlab/control.js`.
    pub fn act(&self, action: &str, wish: Value) -> Value {
        self.gitlab.control(action, &self.path, wish)
    }

    pub fn require_pipelines(&self) {
        self.act("set", json!({"only_allow_merge_if_pipeline_succeeds": true}));
    }

    pub fn push(&self, branch: &str, files: Value) -> String {
        self.act("push", json!({"branch": branch, "files": files})).as_str().unwrap().to_owned()
    }

    /// A merge request of `author` into `main`, whose pipeline has passed: its number and its head.
    pub fn open(&self, branch: &str, files: Value) -> (u64, String) {
        let head = self.push(branch, files);
        (self.act("open", json!({"branch": branch})).as_u64().unwrap(), head)
    }

    pub fn say(&self, number: u64, by: &str, body: &str) {
        self.act("comment", json!({"number": number, "by": by, "body": body}));
    }

    pub fn is_mergeable(&self, number: u64) -> bool {
        self.act("mergeStatus", json!({"number": number})) == "mergeable"
    }

    /// Every look also checks that no call broke GitLab's rules.
    pub fn state(&self) -> Value {
        self.gitlab.requests();
        self.act("state", Value::Null)
    }

    pub fn merge_request(&self, number: u64) -> Value {
        self.state()["requests"][number as usize - 1].take()
    }

    /// The gate's notes of this type: null in the conversation, and `DiffNote` on lines.
    pub fn our_notes(&self, number: u64, kind: Value) -> Vec<Value> {
        let mut notes = self.merge_request(number)["notes"].as_array().unwrap().clone();
        notes.retain(|note| note["author"]["username"] == GATE && note["system"] == false && note["type"] == kind);
        notes
    }

    /// The address by which git signs in as this person.
    pub fn git_url(&self, name: &str) -> String {
        format!("{}.git", self.url.replace("://", &format!("://{name}:{}@", token(name))))
    }
}
