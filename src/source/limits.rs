//! How much a source reads. `docs/limits.md` states these numbers.

use super::{Error, Result};

const MIB: u64 = 1024 * 1024;

/// Text past this size is listed as unread.
pub const FILE_BYTES: u64 = 16 * MIB;
/// A new file past this size is named by its size and time, so that nothing has to read it.
pub const HASHED_BYTES: u64 = 64 * MIB;
/// The base's side of the changed files, for a workspace. Files past it stay as the head has them.
pub const WAY_BACK_BYTES: u64 = 32 * MIB;

const SMALLER: &str = "split the change, or leave generated files out of it";
const FEWER: &str = "use fewer or smaller files";
const SMALLER_TREE: &str = "remove generated files from the repository";
const NO_CHECKOUT: &str = "use reviewers that need no workspace";

pub const CHANGED_FILES: Limit = Limit::new(100_000, "the change has more than 100,000 files", SMALLER);
pub const TEXT_BYTES: Limit = Limit::new(256 * MIB, "the change has more than 256 MiB of text", SMALLER);
pub const DIFF_LINES: Limit = Limit::new(4_000_000, "the diff has more than 4,000,000 lines", SMALLER);
pub const SKIMMED_BYTES: Limit = Limit::new(4096 * MIB, "the change has more than 4 GiB of binaries", SMALLER);
pub const NEW_BYTES: Limit = Limit::new(
    4096 * MIB,
    "the new and edited files hold more than 4 GiB",
    "add those that are not source to .gitignore, or commit them",
);
pub const TREE_ENTRIES: Limit = Limit::new(2_000_000, "the tree has more than 2,000,000 entries", SMALLER_TREE);
pub const TREE_FOLDERS: Limit = Limit::new(250_000, "the tree has more than 250,000 folders", SMALLER_TREE);
pub const TREE_BYTES: Limit = Limit::new(256 * MIB, "the tree's names come to more than 256 MiB", SMALLER_TREE);
pub const FOLDER_BYTES: Limit = Limit::new(32 * MIB, "one folder's names come to more than 32 MiB", SMALLER_TREE);
pub const PATH_BYTES: Limit = Limit::new(4096, "a path is longer than 4,096 bytes", "shorten it");
pub const BASE_FILES: Limit = Limit::new(1000, "the policy names more than 1,000 files", FEWER);
pub const BASE_BYTES: Limit =
    Limit::new(FILE_BYTES, "the policy or the files that it names hold more than 16 MiB", FEWER);
pub const CHECKOUT_BYTES: Limit = Limit::new(8192 * MIB, "the checkout holds more than 8 GiB", NO_CHECKOUT);
pub const SUBMODULES: Limit =
    Limit::new(500, "the checkout has more than 500 submodules", "name fewer in `workspace.submodules`");
pub const MODULES_BYTES: Limit = Limit::new(MIB, ".gitmodules is larger than 1 MiB", "remove its unused entries");

/// A limit, with how much of it is left.
#[derive(Clone, Debug)]
pub struct Limit {
    left: u64,
    excess: &'static str,
    remedy: &'static str,
}

impl Limit {
    const fn new(left: u64, excess: &'static str, remedy: &'static str) -> Self {
        Self { left, excess, remedy }
    }

    /// Counts an amount toward a running total.
    pub fn spend(&mut self, amount: impl TryInto<u64>) -> Result<()> {
        let left = amount.try_into().ok().and_then(|amount| self.left.checked_sub(amount));
        self.left = left.ok_or(Error::TooLarge { excess: self.excess, remedy: self.remedy })?;
        Ok(())
    }

    pub fn check(mut self, total: impl TryInto<u64>) -> Result<()> {
        self.spend(total)
    }
}
