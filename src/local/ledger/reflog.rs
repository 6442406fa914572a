//! Tells from a branch's reflog whether it is the branch that a ledger was kept for.
//!
//! Git moves a reflog with a renamed branch, and deletes it with a deleted one.

use std::path::Path;

use crate::local::git;

/// "time commit subject", newest first.
pub struct Reflog(Vec<String>);

impl Reflog {
    /// Empty for a branch with no commit, and where reflogs are off.
    pub fn of(root: &Path, branch: &str) -> Self {
        let name = format!("refs/heads/{branch}");
        let arguments = ["log", "-g", "--no-show-signature", "--date=unix", "--format=%gd %H %gs", &name, "--"];
        let text = git::ask(root, &arguments).unwrap_or_default();
        Self(text.lines().filter_map(|line| Some(line.split_once("@{")?.1.replacen('}', "", 1))).collect())
    }

    pub fn newest(&self) -> Option<&String> {
        self.0.first()
    }

    pub fn holds(&self, entry: Option<&String>) -> bool {
        entry.is_some_and(|entry| self.0.contains(entry))
    }

    /// Whether the branch began after `entry` was written. Old entries also expire, but the first goes first.
    pub fn began_after(&self, entry: Option<&String>) -> bool {
        let has_its_start = self.0.last().is_some_and(|first| first.contains(" branch: Created from "));
        entry.is_some() && has_its_start && !self.holds(entry)
    }

    pub fn former_names(&self) -> Vec<&str> {
        let renames = self.0.iter().filter_map(|entry| entry.split_once(" Branch: renamed refs/heads/"));
        renames.filter_map(|(_, names)| names.split(' ').next()).collect()
    }
}
