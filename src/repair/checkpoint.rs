//! The work tree, the index and the branch at one moment, kept as git objects so that no crash loses them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use tempfile::TempDir;

use crate::local::git;
use crate::review::digest::digest;

/// States from before a repair, and states that were set aside to go back to one.
const UNDO: &str = "undo";
const UNDONE: &str = "undone";
const KEPT: usize = 100;

/// A commit of the work tree. As with a stash, its parents are the head and a commit of the index.
pub struct Checkpoint {
    root: PathBuf,
    pub branch: String,
    pub id: String,
    pub head: String,
}

/// A file that differs between two checkpoints.
pub struct Edit {
    pub path: Vec<u8>,
    pub is_new: bool,
    pub is_deleted: bool,
}

impl Edit {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

/// Git with no hooks: a repairer, or another author, may have written them.
pub(super) fn unhooked(root: &Path) -> Command {
    let mut command = git::command(root);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.safecrlf=false"]).env_remove("GIT_INDEX_FILE");
    command
}

pub(super) fn run(root: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    git::text(unhooked(root).args(arguments))
}

/// An index of our own, so that the user's stays as it is.
struct Index<'a>(&'a Path, TempDir);

impl<'a> Index<'a> {
    fn empty(root: &'a Path) -> anyhow::Result<Self> {
        Ok(Self(root, tempfile::tempdir()?))
    }

    fn copied(root: &'a Path) -> anyhow::Result<Self> {
        let (index, theirs) = (Self::empty(root)?, git::path(root, &["--git-path", "index"])?);
        let ours = index.1.path().join("index");
        fs::copy(&theirs, &ours)?;
        // By the index's own time git knows which entries are too fresh to trust.
        File::open(ours)?.set_modified(theirs.metadata()?.modified()?)?;
        Ok(index)
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = unhooked(self.0);
        command.env("GIT_INDEX_FILE", self.1.path().join("index")).args(arguments);
        command
    }

    fn for_each<'p>(&self, arguments: &[&str], paths: impl Iterator<Item = &'p [u8]>) -> anyhow::Result<()> {
        let mut list = tempfile::tempfile()?;
        list.write_all(&paths.flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat())?;
        list.rewind()?;
        git::bytes(self.git(arguments).args(["-z", "--stdin"]).stdin(list)).map(drop)
    }

    /// Git does not look at a file that is marked assume-unchanged or skip-worktree, and people hide edits there.
    fn add_all(&self) -> anyhow::Result<()> {
        let listed = git::bytes(&mut self.git(&["ls-files", "-z", "-v"]))?;
        let marked = fields(&listed).filter(|line| line[0] == b'S' || line[0].is_ascii_lowercase());
        let present = marked.map(|line| &line[2..]).filter(|path| self.0.join(OsStr::from_bytes(path)).exists());
        for unmark in ["--no-assume-unchanged", "--no-skip-worktree"] {
            self.for_each(&["update-index", unmark], present.clone())?;
        }
        git::bytes(&mut self.git(&["add", "--all", "--sparse"])).map(drop)
    }

    fn commit(&self, parents: &[&str]) -> anyhow::Result<String> {
        let tree = git::text(&mut self.git(&["write-tree"]))?;
        let mut commit = self.git(&["commit-tree", "--no-gpg-sign", "-m", "reviewrun checkpoint", &tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            commit.env(format!("GIT_{role}_NAME"), "reviewrun").env(format!("GIT_{role}_EMAIL"), "");
        }
        git::text(commit.args(parents.iter().flat_map(|&parent| ["-p", parent])))
    }
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// The checked-out branch. Without one there is no ledger, and nowhere to keep a way back.
pub fn branch(root: &Path) -> anyhow::Result<String> {
    let has_commit = |_: &String| run(root, &["rev-parse", "--verify", "HEAD"]).is_ok();
    git::branch(root).filter(has_commit).context(
        "editing files needs a git branch with a commit, so that it can be undone; commit, or switch to a branch",
    )
}

impl Checkpoint {
    /// Every file that git does not ignore.
    pub fn take(root: &Path) -> anyhow::Result<Self> {
        let (branch, head) = (branch(root)?, run(root, &["rev-parse", "HEAD"])?);
        let index = Index::copied(root)?;
        let staged = index.commit(&[&head]).context("cannot save the index; finish the merge, if one is under way")?;
        index.add_all().context("cannot save the work tree")?;
        Ok(Self { root: root.to_owned(), id: index.commit(&[&head, &staged])?, branch, head })
    }

    /// As [`Self::take`], and [`undo`] will come back to it.
    pub fn before_editing(root: &Path) -> anyhow::Result<Self> {
        let checkpoint = Self::take(root)?;
        checkpoint.push(UNDO)?;
        Ok(checkpoint)
    }

    /// Takes back the last [`Self::before_editing`], after which nothing was edited.
    pub fn forget(&self) -> anyhow::Result<()> {
        stack(&self.root, UNDO, &self.branch)?.last().map_or(Ok(()), |name| delete(&self.root, name))
    }

    fn push(&self, kind: &str) -> anyhow::Result<()> {
        let earlier = stack(&self.root, kind, &self.branch)?;
        let number = earlier.last().and_then(|name| name.rsplit('/').next()?.parse::<u64>().ok()).unwrap_or(0) + 1;
        run(&self.root, &["update-ref", &format!("{}/{number:010}", prefix(kind, &self.branch)), &self.id])?;
        earlier.iter().rev().skip(KEPT).try_for_each(|name| delete(&self.root, name))
    }

    pub fn edits_until(&self, later: &Self) -> anyhow::Result<Vec<Edit>> {
        let output =
            git::bytes(unhooked(&self.root).args(["diff-tree", "-r", "-z", "--name-status", &self.id, &later.id]))?;
        let edit =
            |pair: &[&[u8]]| Edit { path: pair[1].to_vec(), is_new: pair[0] == b"A", is_deleted: pair[0] == b"D" };
        Ok(fields(&output).collect::<Vec<_>>().chunks(2).map(edit).collect())
    }

    pub fn patch_until(&self, later: &Self) -> anyhow::Result<String> {
        run(&self.root, &["diff-tree", "-p", &self.id, &later.id])
    }

    /// Takes back some of the edits that lead to `present`, which is kept first.
    pub fn put_back(&self, present: &Self, edits: &[Edit]) -> anyhow::Result<()> {
        present.push(UNDONE)?;
        let index = Index::empty(&self.root)?;
        git::bytes(&mut index.git(&["read-tree", &self.id]))?;
        let (new, old): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.is_new);
        index.for_each(&["checkout-index", "--force"], old.iter().map(|edit| &edit.path[..]))?;
        // Asked only now: a file may seem new because an edit of .gitignore brought it to light.
        let untracked = git::bytes(&mut index.git(&["ls-files", "-z", "--others", "--exclude-standard"]))?;
        let untracked: HashSet<_> = fields(&untracked).collect();
        for edit in new.iter().filter(|edit| untracked.contains(&edit.path[..])) {
            let path = self.root.join(OsStr::from_bytes(&edit.path));
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", edit.name()))?;
        }
        Ok(())
    }

    /// Puts back every file and, unless there are new commits, the index. Returns the state that it replaced.
    pub fn restore(&self) -> anyhow::Result<Self> {
        let present = Self::take(&self.root)?;
        self.put_back(&present, &self.edits_until(&present)?)?;
        if present.head == self.head {
            run(&self.root, &["reset", "--quiet", &format!("{}^2", self.id), "--", "."])?;
        }
        Ok(present)
    }

    /// Whether the branch is still checked out, and still has the commits that it had.
    pub fn has_its_history(&self) -> bool {
        git::branch(&self.root).as_ref() == Some(&self.branch)
            && run(&self.root, &["merge-base", "--is-ancestor", &self.head, "HEAD"]).is_ok()
    }
}

/// Goes back to before the branch's last repair. Returns that state, and the one that it replaced.
pub fn undo(root: &Path) -> anyhow::Result<[Checkpoint; 2]> {
    let branch = branch(root)?;
    let name = stack(root, UNDO, &branch)?.pop().with_context(|| format!("{branch} has no repair to undo"))?;
    let (id, head) = (run(root, &["rev-parse", &name])?, run(root, &["rev-parse", &format!("{name}^")])?);
    let checkpoint = Checkpoint { root: root.to_owned(), branch, id, head };
    let replaced = checkpoint.restore()?;
    delete(root, &name)?;
    Ok([checkpoint, replaced])
}

fn prefix(kind: &str, branch: &str) -> String {
    format!("refs/reviewrun/{kind}/{}", digest(branch, 16))
}

/// Oldest first.
fn stack(root: &Path, kind: &str, branch: &str) -> anyhow::Result<Vec<String>> {
    Ok(run(root, &["for-each-ref", "--format=%(refname)", &prefix(kind, branch)])?.lines().map(str::to_owned).collect())
}

fn delete(root: &Path, name: &str) -> anyhow::Result<()> {
    run(root, &["update-ref", "-d", name]).map(drop)
}
