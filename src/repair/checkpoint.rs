//! The work tree, the index and the branch at one moment, kept as git objects so that no crash loses them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::unhooked::{Index, run, unhooked};
use crate::local::git;
use crate::review::digest::digest;
use crate::source::fields;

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

/// The checked-out branch. Without one there is no ledger, and nowhere to keep a way back.
pub fn branch(root: &Path) -> anyhow::Result<String> {
    git::branch(root).filter(|_| git::commit(root, "HEAD").is_some()).context(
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
        earlier.iter().rev().skip(KEPT - 1).try_for_each(|name| delete(&self.root, name))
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
