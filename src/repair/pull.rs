//! A pull request of the `origin` remote, seen with the user's own token.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::fix::Logs;
use crate::forge::Readiness;
use crate::forge::user::UserSession;
use crate::local::git;
use crate::review::ids::CommitId;
use crate::review::mask::mask;
use crate::review::policy::OWN_CHECK;
use crate::review::pull::Pull;
use crate::review::text::tail;
use crate::source::address::on_the_web;

pub const REMOTE: &str = "origin";
const MARKS: [&str; 2] = ["<!-- reviewrun description -->", "<!-- end of reviewrun description -->"];
const LOG_BYTES: usize = 8000;
const LOGGED_JOBS: usize = 10;

pub struct PullRequest {
    session: UserSession,
    root: PathBuf,
    /// As it was when it was opened here.
    pub pull: Pull,
}

impl PullRequest {
    /// Also fetches its base branch.
    pub fn open(root: &Path, number: u32) -> anyhow::Result<Self> {
        let url = git::ask_unhooked(root, &["config", &format!("remote.{REMOTE}.url")])
            .ok()
            .context("--pr needs a remote named origin")?;
        let session = UserSession::open(&on_the_web(&url))?;
        let opened = Self { pull: session.pull(number)?, session, root: root.to_owned() };
        opened.fetch(&format!("+refs/heads/{}:refs/remotes/{}", opened.pull.base, opened.base()))?;
        Ok(opened)
    }

    /// Its address, by which a cluster knows its record.
    pub fn address(&self) -> String {
        crate::api::names::pull_request(&self.session.forge.address().url(), self.pull.number)
    }

    pub fn base(&self) -> String {
        format!("{REMOTE}/{}", self.pull.base)
    }

    pub fn fetch_head(&self) -> anyhow::Result<()> {
        self.fetch(&self.session.forge.address().forge.head_ref(self.pull.number))
    }

    fn fetch(&self, refspec: &str) -> anyhow::Result<()> {
        git::ask_unhooked(&self.root, &["fetch", "--quiet", REMOTE, refspec]).map(drop)
    }

    pub fn is_the_users(&self) -> bool {
        self.pull.is_by(self.session.forge.account())
    }

    /// `None` while the check is absent or pending.
    pub fn readiness(&self, head: &CommitId) -> anyhow::Result<Option<Readiness>> {
        self.session.wait(self.session.forge.readiness(OWN_CHECK, head))
    }

    /// The end of each failed job's log.
    pub fn failed_jobs(&self, head: &CommitId) -> anyhow::Result<Logs> {
        let jobs = self.session.wait(self.session.forge.failed_jobs(head, OWN_CHECK, LOGGED_JOBS))?;
        let end_of = |log: &str| tail(&mask(&strip_ansi_escapes::strip_str(tail(log, 8 * LOG_BYTES))), LOG_BYTES);
        Ok(jobs.into_iter().map(|job| (job.name, end_of(&job.log))).collect())
    }

    /// Replaces our part of the description, and leaves what people wrote.
    pub fn set_description(&self, markdown: &str) -> anyhow::Result<()> {
        let forge = &self.session.forge;
        let old = self.session.wait(forge.description(self.pull.number))?;
        let new = with_description(&old, markdown);
        if new != old {
            self.session.wait(forge.set_description(self.pull.number, &new))?;
        }
        Ok(())
    }
}

fn with_description(body: &str, markdown: &str) -> String {
    let [start, end] = MARKS;
    let ours = format!("{start}\n{}\n{end}", markdown.replace("<!--", "<!- -"));
    match body.rsplit_once(end).and_then(|(before, after)| Some((before.rsplit_once(start)?.0, after))) {
        Some((before, after)) => format!("{before}{ours}{after}"),
        None if body.trim().is_empty() => ours,
        None => format!("{body}\n\n{ours}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_part_of_a_description_is_replaced() {
        let first = with_description("Mine.", "old") + "\nMine too.";
        assert_eq!(with_description(&first, "new"), first.replace("old", "new"));
    }
}
