//! One repository at a real Gitea on the node, and its binding.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::github::forge::{condition_of, text};
use crate::harness::*;
use crate::scenarios::{Light, Site, unbind};
use crate::support::gitea::{Gitea, USER};
use crate::support::gitea_project::{GATE, Project};

pub struct GiteaSite<'a> {
    team: &'a Team,
    pub project: Project,
}

/// On the node, under the authority that the operator trusts.
pub fn server() -> Gitea {
    Gitea::start_on(&node_address(), Some(&PathBuf::from(std::env::var("FIXTURES_CA").unwrap())))
}

impl<'a> GiteaSite<'a> {
    pub fn unprotected(team: &'a Team, files: Value) -> Self {
        Self { team, project: Project::new(server(), &files) }
    }

    pub fn new(team: &'a Team, files: Value) -> Self {
        let site = Self::unprotected(team, files);
        site.project.protect();
        site
    }

    pub fn bind_as(&self, name: &str, spec: Value) {
        let url = &self.project.url;
        self.team.credential("gitea", json!({"urls": url, "token": self.project.token(GATE)}));
        apply(&self.team.manifest(
            "ReviewRepository",
            name,
            with(json!({"url": url, "forge": "Gitea", "pollInterval": "2s"}), spec),
        ));
        condition_of(self.team, name, "Ready", "Reporting");
    }

    pub fn reviews_by(&self, number: u64, login: &str) -> Vec<Value> {
        let mut reviews = self.project.list(&format!("pulls/{number}/reviews?"));
        reviews.retain(|review| review["user"]["login"] == login);
        reviews
    }
}

fn bodies<'a>(posts: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let ours = posts.into_iter().filter(|post| post["user"]["login"] == GATE);
    ours.map(|post| text(&post["body"]).to_owned()).collect()
}

impl Drop for GiteaSite<'_> {
    fn drop(&mut self) {
        unbind(self.team);
    }
}

impl Site for GiteaSite<'_> {
    const NAME: &'static str = "gitea";
    const TEAMMATE: &'static str = "teammate";
    const CODEOWNERS: [&'static str; 2] = [".gitea/CODEOWNERS", "db/.* @acme/data\n"];

    fn bind(&self, spec: Value) {
        self.bind_as("shop", spec);
    }

    fn push(&self, branch: &str, files: Value) -> String {
        self.project.push(branch, &files)
    }

    fn open(&self, branch: &str, files: Value) -> (u64, String) {
        self.project.open(branch, &files)
    }

    fn open_from_fork(&self, branch: &str, files: Value) -> (u64, String) {
        self.project.open_from_fork(branch, &files)
    }

    fn say(&self, number: u64, by: &str, body: &str) {
        self.project.say(number, by, body);
    }

    fn approve(&self, number: u64, by: &str) {
        self.project.review(number, by, "APPROVED");
    }

    fn dismiss_review(&self, number: u64, of: &str) {
        let id = &self.reviews_by(number, of).pop().unwrap()["id"];
        self.project.api(USER, "POST", &format!("pulls/{number}/reviews/{id}/dismissals"), json!({"message": "No."}));
    }

    fn report_ci(&self, head: &str, has_passed: bool) {
        self.project.set_status(USER, "ci", head, if has_passed { "success" } else { "failure" });
    }

    fn try_to_merge(&self, number: u64) -> bool {
        self.project.merge(number, "merge").is_ok()
    }

    fn light(&self, head: &str) -> Light {
        match self.project.status(head).as_str() {
            "absent" => Light::Absent,
            "pending" => Light::Pending,
            "success" => Light::Green,
            _ => Light::Red,
        }
    }

    fn is_merged(&self, number: u64) -> bool {
        self.project.get(&format!("pulls/{number}"))["merged"] == true
    }

    fn has_our_approval(&self, number: u64) -> bool {
        self.reviews_by(number, GATE).iter().any(|review| review["state"] == "APPROVED" && review["dismissed"] == false)
    }

    fn our_comments(&self, number: u64) -> Vec<String> {
        bodies(self.project.get(&format!("issues/{number}/comments")).as_array().unwrap())
    }

    fn line_comments(&self, number: u64) -> Vec<String> {
        let comments = |review: &Value| {
            bodies(self.project.get(&format!("pulls/{number}/reviews/{}/comments", review["id"])).as_array().unwrap())
        };
        self.reviews_by(number, GATE).iter().flat_map(comments).collect()
    }

    fn issues(&self) -> Vec<String> {
        bodies(&self.project.list("issues?type=issues&state=all&"))
    }
}
