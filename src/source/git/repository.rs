//! A repository as it is on disk, asked only about refs, history and settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Git;
use crate::review::ids::CommitId;
use crate::source::{Error, Result, git, names};

pub struct GitRepository {
    /// The work tree or, without one, the git directory.
    pub root: PathBuf,
    /// Holds this work tree's index and HEAD.
    pub git_dir: PathBuf,
    /// Holds the objects and refs that linked work trees share.
    pub common_dir: PathBuf,
    is_checkout: bool,
}

/// A commit, with the name that a person knows it by.
#[derive(Clone, Debug, Default)]
pub struct NamedCommit {
    pub name: String,
    pub id: CommitId,
}

impl GitRepository {
    pub fn at(git_dir: &Path) -> Self {
        Self { root: git_dir.into(), git_dir: git_dir.into(), common_dir: git_dir.into(), is_checkout: false }
    }

    /// The checkout that holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        // The first to know GIT_CONFIG_GLOBAL, which keeps the user's filters away from the work tree.
        git::require_version([2, 32])?;
        let places = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = git::in_checkout(folder).args(places).run().map_err(|error| match error {
            Error::Git(said) if said.contains("safe.directory") => {
                let top = said.split_once(" at '").and_then(|(_, rest)| rest.lines().next()?.strip_suffix('\''));
                Error::ForeignOwner(top.map_or(folder, Path::new).into())
            }
            Error::Git(said) if said.contains("not a git repository (or any") || said.contains("in a work tree") => {
                Error::NotARepository(folder.into())
            }
            other => other,
        })?;
        let places: Vec<_> = output.split(|&byte| byte == b'\n').map(names::as_path).collect();
        let [root, git_dir, common_dir, _] = places[..] else { return Err(Error::NotARepository(folder.into())) };
        Ok(Self { root: root.into(), git_dir: git_dir.into(), common_dir: common_dir.into(), is_checkout: true })
    }

    pub fn git(&self) -> Command {
        if self.is_checkout { git::in_checkout(&self.root) } else { git::sealed(&self.git_dir) }
    }

    /// The commit that each revision names, if any, in one process.
    pub fn commits(&self, revisions: &[impl AsRef<str>]) -> Result<Vec<Option<CommitId>>> {
        let mut questions = String::new();
        for revision in revisions.iter().map(AsRef::as_ref) {
            if revision.is_empty() || revision.starts_with('-') || revision.contains(char::is_control) {
                return Err(Error::InvalidRef(revision.to_owned()));
            }
            questions.push_str(&format!("{revision}^{{commit}}\n"));
        }
        let answers =
            self.git().args(["cat-file", "--batch-check=%(objectname)"]).input(questions.as_bytes())?.run()?;
        Ok(git::line(&answers).lines().map(|answer| git::is_object_id(answer).then(|| answer.into())).collect())
    }

    /// The commit that a person means by `name`. A branch wins over a tag, which anyone may have pushed.
    pub fn find(&self, name: &str) -> Result<NamedCommit> {
        let mut meanings = vec![name.to_owned()];
        if name != "HEAD" && !git::is_object_id(name) {
            meanings.splice(..0, ["heads", "remotes", "remotes/origin"].map(|kind| format!("refs/{kind}/{name}")));
        }
        let id = self.commits(&meanings)?.into_iter().flatten().next();
        Ok(NamedCommit { name: name.to_owned(), id: id.ok_or_else(|| Error::UnknownRef(name.to_owned()))? })
    }

    /// The checked-out branch, even if it has no commit yet.
    pub fn branch(&self) -> Result<Option<String>> {
        let target = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).ask()?;
        Ok(target.and_then(|target| Some(git::line(&target).strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The local branch that `commit` was named by or, failing that, one that stands on it.
    pub fn branch_at(&self, commit: &NamedCommit) -> Result<Option<String>> {
        let options = ["for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", &commit.id, "refs/heads"];
        let branches = git::line(&self.git().args(options).run()?);
        let asked = commit.name.strip_prefix("refs/heads/").unwrap_or(&commit.name);
        Ok(branches.lines().min_by_key(|&branch| branch != asked).map(str::to_owned))
    }

    /// The merge base of `base` and of `head`, as it will be once the commits in `merging` are merged into it.
    pub fn merge_base(&self, base: &NamedCommit, head: &NamedCommit, merging: &[CommitId]) -> Result<CommitId> {
        if let Some(id) = self.git().args(["merge-base", &base.id, &head.id]).args(merging).ask()? {
            return Ok(git::line(&id).into());
        }
        let (base, head) = (base.name.clone(), head.name.clone());
        let shallow = self.common_dir.join("shallow").exists();
        Err(if shallow { Error::Shallow { base, head } } else { Error::NoMergeBase { base, head } })
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> Result<bool> {
        Ok(self.git().args(["merge-base", "--is-ancestor", ancestor, of]).ask()?.is_some())
    }
}
