//! The scenarios that all forges share.

use serde_json::{Value, json};

use super::forge::*;
use crate::scenarios::{Light, Site, on_every_forge};

const BOT: &str = "reviewrun[bot]";

on_every_forge!(Forge::unbound);

/// The bodies of those posts in a list that are ours, and on this pull request.
fn ours(list: &Value, number: u64) -> Vec<String> {
    let posts = items(list).filter(|post| post["number"] == number && post["user"]["login"] == BOT);
    posts.map(|post| text(&post["body"]).to_owned()).collect()
}

impl Site for Forge<'_> {
    const NAME: &'static str = "github";
    const TEAMMATE: &'static str = "machine";
    const CODEOWNERS: [&'static str; 2] = [".github/CODEOWNERS", "/db/ @acme/data\n"];

    fn bind(&self, spec: Value) {
        self.act("set", json!({"teams": {"data": [Self::TEAMMATE]}}));
        Forge::bind(self, "app", spec);
    }

    fn push(&self, branch: &str, files: Value) -> String {
        Forge::push(self, branch, files)
    }

    fn open(&self, branch: &str, files: Value) -> (u64, String) {
        Forge::open(self, branch, files)
    }

    fn open_from_fork(&self, branch: &str, files: Value) -> (u64, String) {
        let head = self.act("push", json!({"branch": branch, "fork": true, "files": files}));
        let number = self.act("open", json!({"branch": branch, "fork": true, "by": "reader"}));
        (number.as_u64().unwrap(), text(&head).to_owned())
    }

    fn say(&self, number: u64, by: &str, body: &str) {
        Forge::say(self, number, by, body);
    }

    fn approve(&self, number: u64, by: &str) {
        self.act("review", json!({"number": number, "by": by, "state": "APPROVED"}));
    }

    fn dismiss_review(&self, number: u64, of: &str) {
        self.act("review", json!({"number": number, "by": of, "state": "DISMISSED"}));
    }

    fn report_ci(&self, head: &str, has_passed: bool) {
        self.act(
            "check",
            json!({"name": "ci", "head": head, "conclusion": if has_passed { "success" } else { "failure" }}),
        );
    }

    fn try_to_merge(&self, number: u64) -> bool {
        self.merge(number) == 200
    }

    fn light(&self, head: &str) -> Light {
        match check(&self.state(), head) {
            "absent" => Light::Absent,
            "pending" => Light::Pending,
            "success" => Light::Green,
            _ => Light::Red,
        }
    }

    fn is_merged(&self, number: u64) -> bool {
        items(&self.state()["pulls"]).any(|pull| pull["number"] == number && pull["merged_at"].is_string())
    }

    fn has_our_approval(&self, number: u64) -> bool {
        items(&self.state()["reviews"])
            .any(|review| review["number"] == number && review["user"]["login"] == BOT && review["state"] == "APPROVED")
    }

    fn our_comments(&self, number: u64) -> Vec<String> {
        ours(&self.state()["comments"], number)
    }

    fn line_comments(&self, number: u64) -> Vec<String> {
        ours(&self.state()["inline"], number)
    }

    fn issues(&self) -> Vec<String> {
        items(&self.state()["issues"]).map(|issue| text(&issue["body"]).to_owned()).collect()
    }
}
