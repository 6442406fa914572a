//! One project in a subgroup, at a stand-in for GitLab on the node, and its binding.

use serde_json::{Value, json};

use crate::github::forge::{condition_of, items, text};
use crate::harness::*;
use crate::scenarios::{Light, Site, unbind};
use crate::support::gitlab::{GATE, GitLab, Project, token};

pub struct GitLabSite<'a> {
    team: &'a Team,
    pub project: Project,
}

impl<'a> GitLabSite<'a> {
    pub fn unprotected(team: &'a Team, files: Value) -> Self {
        Self { team, project: Project::new(&GitLab::start_on(&node_address()), "acme/eng/shop", files) }
    }

    pub fn new(team: &'a Team, files: Value) -> Self {
        let site = Self::unprotected(team, files);
        site.project.require_pipelines();
        site
    }

    pub fn bind_as(&self, name: &str, spec: Value) {
        let url = &self.project.url;
        self.team.credential("gitlab", json!({"urls": url, "token": token(GATE)}));
        let spec = with(json!({"url": url, "forge": "GitLab", "pollInterval": "1s"}), spec);
        apply(&self.team.manifest("ReviewRepository", name, spec));
        condition_of(self.team, name, "Ready", "Reporting");
    }
}

impl Drop for GitLabSite<'_> {
    fn drop(&mut self) {
        unbind(self.team);
    }
}

fn bodies(notes: Vec<Value>) -> Vec<String> {
    notes.iter().map(|note| text(&note["body"]).to_owned()).collect()
}

impl Site for GitLabSite<'_> {
    const NAME: &'static str = "gitlab";
    const TEAMMATE: &'static str = "teammate";
    const CODEOWNERS: [&'static str; 2] = [".gitlab/CODEOWNERS", "[Data] @acme/data\n/db/\n"];
    const REQUIRED: &'static str = "CheckCanBeMissing";

    fn bind(&self, spec: Value) {
        self.bind_as("shop", spec);
    }

    fn push(&self, branch: &str, files: Value) -> String {
        self.project.push(branch, files)
    }

    fn open(&self, branch: &str, files: Value) -> (u64, String) {
        self.project.open(branch, files)
    }

    fn open_from_fork(&self, branch: &str, files: Value) -> (u64, String) {
        let head = self.project.act("push", json!({"branch": branch, "files": files, "fork": true}));
        let number = self.project.act("open", json!({"branch": branch, "fork": true}));
        (number.as_u64().unwrap(), text(&head).to_owned())
    }

    fn say(&self, number: u64, by: &str, body: &str) {
        self.project.say(number, by, body);
    }

    fn approve(&self, number: u64, by: &str) {
        self.project.act("approve", json!({"number": number, "by": by}));
    }

    fn dismiss_review(&self, number: u64, of: &str) {
        self.project.act("unapprove", json!({"number": number, "by": of}));
    }

    fn report_ci(&self, head: &str, has_passed: bool) {
        let status = if has_passed { "success" } else { "failed" };
        self.project.act("job", json!({"head": head, "name": "ci", "status": status}));
    }

    fn try_to_merge(&self, number: u64) -> bool {
        self.project.act("merge", json!({"number": number})) == true
    }

    /// In the commit's newest pipeline.
    fn light(&self, head: &str) -> Light {
        let state = self.project.state();
        let pipeline = items(&state["pipelines"]).rfind(|pipeline| pipeline["sha"] == head).unwrap();
        match items(&pipeline["jobs"]).find(|job| job["name"] == "reviewrun").map(|job| text(&job["status"])) {
            None => Light::Absent,
            Some("pending") => Light::Pending,
            Some("success") => Light::Green,
            Some(_) => Light::Red,
        }
    }

    fn is_merged(&self, number: u64) -> bool {
        self.project.merge_request(number)["state"] == "merged"
    }

    fn has_our_approval(&self, number: u64) -> bool {
        items(&self.project.merge_request(number)["approvals"]).any(|approval| approval["user"]["username"] == GATE)
    }

    /// The other forges have an approval's text in the review itself.
    fn our_comments(&self, number: u64) -> Vec<String> {
        let mut comments = bodies(self.project.our_notes(number, Value::Null));
        comments.retain(|comment| !comment.starts_with("<!-- reviewrun approval "));
        comments
    }

    fn line_comments(&self, number: u64) -> Vec<String> {
        bodies(self.project.our_notes(number, json!("DiffNote")))
    }

    fn issues(&self) -> Vec<String> {
        items(&self.project.state()["issues"]).map(|issue| text(&issue["description"]).to_owned()).collect()
    }
}
