//! The way back from a repair: what it changed, byte for byte, kept in the git folder and under no ref.

mod folder;
mod history;
mod index;
pub mod legacy;
mod listing;
mod objects;
mod open;
mod repair;
mod restore;
mod state;

use std::path::Path;

use anyhow::Context;

pub use self::folder::hold;
pub use self::history::{History, Saved};
pub use self::open::{OpenRepair, finish_abandoned};
pub use self::repair::{Repair, Undone, undo};
pub use self::state::{Checkpoint, Edit};
use crate::local::git;

/// The checked-out branch. Without one there is no ledger, and nowhere to keep a way back.
pub fn branch(root: &Path) -> anyhow::Result<String> {
    git::branch(root).filter(|_| git::commit(root, "HEAD").is_some()).context(
        "editing files needs a git branch with a commit, so that it can be undone; commit, or switch to a branch",
    )
}

/// The checked-out branch and its commit.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct BranchTip {
    pub branch: String,
    pub head: String,
}

impl BranchTip {
    pub fn of(root: &Path) -> anyhow::Result<Self> {
        Ok(Self { branch: branch(root)?, head: git::ask_unhooked(root, &["rev-parse", "HEAD"])? })
    }

    /// Whether the branch is still checked out, and still has the commits that it had.
    pub fn is_kept(&self, root: &Path) -> bool {
        git::branch(root).as_ref() == Some(&self.branch)
            && git::ask_unhooked(root, &["merge-base", "--is-ancestor", &self.head, "HEAD"]).is_ok()
    }
}
