//! Which commits the remote of a push already has.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Push;
use crate::local::git;
use crate::review::ids::CommitId;
use crate::source::as_input;
use crate::source::git::as_user;

pub struct PushRemote {
    pub(super) root: PathBuf,
    /// Its address, if the push names no remote.
    pub name: String,
    /// Commits that it has, with all their history.
    tips: Vec<String>,
}

/// A commit that the remote lacks.
pub struct NewCommit {
    pub id: CommitId,
    pub parents: Vec<String>,
}

/// The commits that a push publishes.
pub struct Outgoing {
    /// Parents first.
    pub commits: Vec<NewCommit>,
    /// The commits of the remote that they stand on.
    boundary: Vec<String>,
}

impl PushRemote {
    /// Where `git push` with no arguments would go.
    pub fn default_name(root: &Path) -> String {
        let branch = git::branch(root).unwrap_or_default();
        let keys =
            [format!("branch.{branch}.pushRemote"), "remote.pushDefault".into(), format!("branch.{branch}.remote")];
        let configured = keys.iter().find_map(|key| git::ask(root, &["config", key]).ok().filter(|name| name != "."));
        let only = || git::ask(root, &["remote"]).ok().filter(|names| names.lines().count() == 1);
        configured.or_else(only).unwrap_or_else(|| "origin".to_owned())
    }

    /// Goes by the remote-tracking branches. The remote is asked only if there are none, or the push shows them wrong.
    pub fn of(root: &Path, name: &str, address: Option<&str>, pushes: &[Push]) -> anyhow::Result<Self> {
        let tracking = format!("refs/remotes/{name}/");
        let mut tips = tips_under(root, &tracking)?;
        let is_gone = |push: &Push| {
            let was_there = |branch| git::commit(root, &format!("{tracking}{branch}")).is_some();
            push.replaces.is_none() && push.remote_branch().is_some_and(was_there)
        };
        if let Some(address) = address
            && (tips.is_empty() || pushes.iter().any(is_gone))
            && let Ok(listed) = git::ask(root, &["ls-remote", "--heads", "--tags", "--", address])
        {
            let listed: Vec<_> = listed.lines().filter_map(|line| line.split('\t').next()).map(str::to_owned).collect();
            tips = commits_among(root, &listed)?;
            if tips.len() < listed.len() {
                // It has moved on since our last fetch, so what we fetched from anywhere is our best guess.
                tips.extend(tips_under(root, "refs/remotes/")?);
            }
        }
        tips.extend(commits_among(root, &pushes.iter().filter_map(|push| push.replaces.clone()).collect::<Vec<_>>())?);
        Ok(Self { root: root.to_owned(), name: name.to_owned(), tips })
    }

    /// What a push of `commit` sends. In a fork, a topic branch does not answer for what `upstream` has published.
    pub(super) fn outgoing(&self, commit: &str, is_topic: bool) -> anyhow::Result<Outgoing> {
        let upstream = if is_topic { tips_under(&self.root, "refs/remotes/upstream/")? } else { vec![] };
        let excluded: String = self.tips.iter().chain(&upstream).map(|tip| format!("^{tip}\n")).collect();
        let arguments = ["rev-list", "--topo-order", "--reverse", "--parents", "--boundary", "--stdin", commit];
        let listed = git::text(as_pushed(&self.root).args(arguments).stdin(as_input(excluded.as_bytes())?))?;
        let mut outgoing = Outgoing { commits: vec![], boundary: vec![] };
        for line in listed.lines() {
            let mut ids = line.split(' ').map(str::to_owned);
            let id = ids.next().unwrap_or_default();
            match id.strip_prefix('-') {
                Some(known) => outgoing.boundary.push(known.to_owned()),
                None => outgoing.commits.push(NewCommit { id: id.into(), parents: ids.collect() }),
            }
        }
        Ok(outgoing)
    }
}

impl Outgoing {
    /// One commit with all that the remote has of this history. Where that has several lines, it is their merge.
    pub(super) fn published(&self, root: &Path) -> anyhow::Result<Option<String>> {
        if self.boundary.is_empty() {
            return Ok(None);
        }
        let tips = git::text(as_pushed(root).args(["merge-base", "--independent"]).args(&self.boundary))?;
        // A git that cannot merge without a work tree leaves more to review, never less.
        Ok(tips.lines().map(str::to_owned).reduce(|ours, theirs| merge(root, &ours, &theirs).unwrap_or(ours)))
    }
}

/// A commit that no ref names. Conflicts stay in it, so whoever resolved them answers for the result.
fn merge(root: &Path, ours: &str, theirs: &str) -> Option<String> {
    let merged = as_pushed(root).args(["merge-tree", "--write-tree", ours, theirs]).output().ok()?;
    let tree = str::from_utf8(merged.stdout.split(|&byte| byte == b'\n').next()?).ok()?;
    let mut commit = as_pushed(root);
    commit.args(["-c", "user.name=reviewrun", "-c", "user.email=reviewrun@localhost"]);
    git::text(commit.args(["commit-tree", "--no-gpg-sign", "-m", "Merge", "-p", ours, "-p", theirs, tree])).ok()
}

/// Git as a push sees the history: with no commit replaced.
pub(super) fn as_pushed(root: &Path) -> Command {
    let mut command = as_user(root);
    command.arg("--no-replace-objects");
    command
}

fn tips_under(root: &Path, prefix: &str) -> anyhow::Result<Vec<String>> {
    Ok(git::ask(root, &["for-each-ref", "--format=%(objectname)", prefix])?.lines().map(str::to_owned).collect())
}

/// The commits that these ids lead to, where this repository has them.
fn commits_among(root: &Path, ids: &[String]) -> anyhow::Result<Vec<String>> {
    let questions: String = ids.iter().map(|id| format!("{id}^{{commit}}\n")).collect();
    let mut check = as_pushed(root);
    check.args(["cat-file", "--batch-check=%(objectname)"]).env("GIT_NO_LAZY_FETCH", "1");
    let answers = git::text(check.stdin(as_input(questions.as_bytes())?))?;
    Ok(answers.lines().filter(|answer| !answer.contains(' ')).map(str::to_owned).collect())
}
