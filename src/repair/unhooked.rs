//! Git with no hooks: a repairer, or another author, may have written them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::local::git;
use crate::source::{as_input, fields};

pub fn unhooked(root: &Path) -> Command {
    let mut command = git::command(root);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.safecrlf=false"]).env_remove("GIT_INDEX_FILE");
    command
}

pub fn run(root: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    git::text(unhooked(root).args(arguments))
}

/// An index of our own, so that the user's stays as it is.
pub struct Index<'a>(&'a Path, TempDir);

impl<'a> Index<'a> {
    pub fn empty(root: &'a Path) -> anyhow::Result<Self> {
        Ok(Self(root, tempfile::tempdir()?))
    }

    pub fn copied(root: &'a Path) -> anyhow::Result<Self> {
        let (index, theirs) = (Self::empty(root)?, git::path(root, &["--git-path", "index"])?);
        let ours = index.1.path().join("index");
        fs::copy(&theirs, &ours)?;
        // By the index's own time git knows which entries are too fresh to trust.
        File::open(ours)?.set_modified(theirs.metadata()?.modified()?)?;
        Ok(index)
    }

    pub fn git(&self, arguments: &[&str]) -> Command {
        let mut command = unhooked(self.0);
        command.env("GIT_INDEX_FILE", self.1.path().join("index")).args(arguments);
        command
    }

    pub fn for_each<'p>(&self, arguments: &[&str], paths: impl Iterator<Item = &'p [u8]>) -> anyhow::Result<()> {
        let list = paths.flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat();
        if !list.is_empty() {
            git::bytes(self.git(arguments).args(["-z", "--stdin"]).stdin(as_input(&list)?))?;
        }
        Ok(())
    }

    /// Git does not look at a file that is marked assume-unchanged or skip-worktree, and people hide edits there.
    pub fn add_all(&self) -> anyhow::Result<()> {
        let listed = git::bytes(&mut self.git(&["ls-files", "-z", "-v"]))?;
        let marked = fields(&listed).filter(|line| line[0] == b'S' || line[0].is_ascii_lowercase());
        let present = marked.map(|line| &line[2..]).filter(|path| self.0.join(OsStr::from_bytes(path)).exists());
        let present: Vec<_> = present.collect();
        for unmark in ["--no-assume-unchanged", "--no-skip-worktree"] {
            self.for_each(&["update-index", unmark], present.iter().copied())?;
        }
        git::bytes(&mut self.git(&["add", "--all", "--sparse"])).map(drop)
    }

    pub fn commit(&self, parents: &[&str]) -> anyhow::Result<String> {
        let tree = git::text(&mut self.git(&["write-tree"]))?;
        let mut commit = self.git(&["commit-tree", "--no-gpg-sign", "-m", "reviewrun checkpoint", &tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            commit.env(format!("GIT_{role}_NAME"), "reviewrun").env(format!("GIT_{role}_EMAIL"), "");
        }
        git::text(commit.args(parents.iter().flat_map(|&parent| ["-p", parent])))
    }
}
