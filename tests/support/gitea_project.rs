//! The repository `acme/shop` at a real Gitea, and what people do in it.
//!
//! `maintainer` owns the organization. `author` writes as a collaborator, and `teammate` through the team `data`.
//! `reader` can only read. `gate` administers the repository, and is in that team.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::gitea::{Gitea, USER};

pub const GATE: &str = "gate";
const REPOSITORY: &str = "repos/acme/shop";
/// The least that the manual says a token needs.
const GATE_SCOPES: [&str; 4] = ["write:repository", "write:issue", "read:user", "read:organization"];

pub struct Project {
    pub gitea: Gitea,
    pub url: String,
    tokens: HashMap<&'static str, String>,
}

impl Project {
    /// Its branch `main` holds these files, and is not protected.
    pub fn new(gitea: Gitea, files: &Value) -> Self {
        let root = format!("root:{}", gitea.create_administrator("root"));
        let mut tokens = HashMap::from([(USER, gitea.token.clone())]);
        for name in ["author", "teammate", "reader", GATE] {
            let password = "a password for tests";
            let user = json!({"username": name, "email": format!("{name}@git.example"), "password": password, "must_change_password": false});
            gitea.api_as(&root, "POST", "admin/users", &user);
            let scopes = if name == GATE { &GATE_SCOPES[..] } else { &["all"] };
            let token = json!({"name": "test", "scopes": scopes});
            let token = gitea.api_as(&format!("{name}:{password}"), "POST", &format!("users/{name}/tokens"), &token);
            tokens.insert(name, text(&token["sha1"]));
        }
        gitea.api("POST", "orgs/acme/repos", &json!({"name": "shop", "private": true, "auto_init": true}));
        let project = Self { url: format!("{}/acme/shop", gitea.url()), gitea, tokens };
        for (name, level) in [("author", "write"), ("reader", "read"), (GATE, "admin")] {
            project.give_access(name, level);
        }
        project.add_team("data", "write", &["teammate", GATE]);
        if files != &json!({}) {
            project.push_as(USER, REPOSITORY, "main", files);
        }
        project
    }

    pub fn token(&self, name: &str) -> &str {
        &self.tokens[name]
    }

    fn login(&self, name: &str) -> String {
        format!("{name}:{}", self.token(name))
    }

    /// Calls a path under the repository, and expects success.
    #[track_caller]
    pub fn api(&self, by: &str, method: &str, path: &str, body: Value) -> Value {
        self.gitea.api_as(&self.login(by), method, &format!("{REPOSITORY}/{path}"), &body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api(USER, "GET", path, Value::Null)
    }

    /// Every page. The path ends in `?` or `&`.
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.gitea.list(&format!("{REPOSITORY}/{path}"))
    }

    pub fn give_access(&self, name: &str, level: &str) {
        self.api(USER, "PUT", &format!("collaborators/{name}"), json!({"permission": level}));
    }

    /// `level` is for the code. Every team can write on pull requests.
    pub fn add_team(&self, name: &str, level: &str, members: &[&str]) {
        let units = json!({"repo.code": level, "repo.pulls": "write", "repo.issues": "write"});
        let team = json!({"name": name, "includes_all_repositories": true, "units_map": units});
        let id = &self.gitea.api("POST", "orgs/acme/teams", &team)["id"];
        for member in members {
            self.gitea.api("PUT", &format!("teams/{id}/members/{member}"), &Value::Null);
        }
    }

    /// Merges into `main` need the check. Writers may still push to it.
    pub fn protect(&self) {
        let rule = json!({"rule_name": "main", "enable_push": true, "enable_status_check": true, "status_check_contexts": ["reviewrun"]});
        self.api(USER, "POST", "branch_protections", rule);
    }

    fn push_as(&self, by: &str, repository: &str, branch: &str, files: &Value) -> String {
        let upload = |(path, content): (&String, &Value)| json!({"operation": "upload", "path": path, "content": BASE64_STANDARD.encode(text(content))});
        let files: Vec<_> = files.as_object().unwrap().iter().map(upload).collect();
        let exists =
            self.gitea.call(&self.login(by), "GET", &format!("{repository}/branches/{branch}"), &Value::Null).0 == 200;
        let commit = json!({"branch": if exists { branch } else { "main" }, "new_branch": branch, "files": files});
        text(&self.gitea.api_as(&self.login(by), "POST", &format!("{repository}/contents"), &commit)["commit"]["sha"])
    }

    /// A new branch starts from `main`. Gives the commit.
    pub fn push(&self, branch: &str, files: &Value) -> String {
        self.push_as("author", REPOSITORY, branch, files)
    }

    fn propose(&self, by: &str, head: &str, title: &str) -> u64 {
        self.api(by, "POST", "pulls", json!({"head": head, "base": "main", "title": title}))["number"].as_u64().unwrap()
    }

    /// A pull request of `author` into `main`: its number and its head.
    pub fn open(&self, branch: &str, files: &Value) -> (u64, String) {
        let head = self.push(branch, files);
        (self.propose("author", branch, branch), head)
    }

    pub fn open_draft(&self, branch: &str, files: &Value) -> (u64, String) {
        let head = self.push(branch, files);
        (self.propose("author", branch, &format!("WIP: {branch}")), head)
    }

    /// From the fork that `reader` makes for it.
    pub fn open_from_fork(&self, branch: &str, files: &Value) -> (u64, String) {
        self.api("reader", "POST", "forks", json!({}));
        let head = self.push_as("reader", "repos/reader/shop", branch, files);
        (self.propose("reader", &format!("reader:{branch}"), branch), head)
    }

    /// Gitea takes note of a push a moment after it.
    pub fn await_head(&self, number: u64, head: &str) {
        for _ in 0..300 {
            if self.get(&format!("git/refs/pull/{number}/"))[0]["object"]["sha"] == head {
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("#{number} never got the head {head}");
    }

    pub fn say(&self, number: u64, by: &str, body: &str) {
        self.api(by, "POST", &format!("issues/{number}/comments"), json!({"body": body}));
    }

    /// `event` is APPROVED, REQUEST_CHANGES or COMMENT. Gives the review's id.
    pub fn review(&self, number: u64, by: &str, event: &str) -> i64 {
        self.api(by, "POST", &format!("pulls/{number}/reviews"), json!({"event": event, "body": "Seen."}))["id"]
            .as_i64()
            .unwrap()
    }

    pub fn set_status(&self, by: &str, name: &str, head: &str, state: &str) {
        self.api(by, "POST", &format!("statuses/{head}"), json!({"context": name, "state": state}));
    }

    /// The state of the status `reviewrun`, or `absent`.
    pub fn status(&self, head: &str) -> String {
        let statuses = self.list(&format!("statuses/{head}?"));
        let latest = statuses
            .iter()
            .filter(|status| status["context"] == "reviewrun")
            .max_by_key(|status| status["id"].as_i64());
        latest.map_or("absent".to_owned(), |status| text(&status["status"]))
    }

    /// As `author`. An error is Gitea's reason.
    pub fn merge(&self, number: u64, method: &str) -> Result<(), String> {
        let path = format!("{REPOSITORY}/pulls/{number}/merge");
        for _ in 0..300 {
            match self.gitea.call(&self.login("author"), "POST", &path, &json!({"Do": method})) {
                (200, _) => return Ok(()),
                // It is still looking for conflicts.
                (_, answer) if answer["message"] == "Please try again later" => {
                    std::thread::sleep(Duration::from_millis(200))
                }
                (_, answer) => return Err(answer["message"].to_string()),
            }
        }
        panic!("Gitea never finished its check of #{number}");
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}
