//! A repair that is under way, from its checkpoint until it is recorded.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::folder::{BEFORE, CHANGES, START, Start, hold, read, repairs_of, write};
use super::history::{History, KEPT, REPAIRS};
use super::index::Staged;
use super::objects::{self, RepairObjects};
use super::state::{Checkpoint, Edit, PathState, path_of};
use super::{BranchTip, Repair, legacy};
use crate::local::ledger::Reflog;

/// It is recorded when it is finished or dropped.
pub struct OpenRepair {
    root: PathBuf,
    pub folder: PathBuf,
    _lock: File,
}

impl OpenRepair {
    pub(super) fn begin(root: &Path) -> anyhow::Result<Self> {
        legacy::retire(root)?;
        let position = BranchTip::of(root)?;
        let older = repairs_of(root, &position.branch)?;
        let folder = History::of(root)?.add(REPAIRS)?;
        let lock = hold(&folder)?;
        if let Err(error) = save_start(root, &folder, position) {
            _ = fs::remove_dir_all(&folder);
            return Err(error);
        }
        older.iter().rev().skip(KEPT - 1).try_for_each(fs::remove_dir_all)?;
        Ok(Self { root: root.to_owned(), folder, _lock: lock })
    }

    pub fn finish(self) -> anyhow::Result<Repair> {
        Repair::record(&self.root, &self.folder).context("cannot record what the repair changed")
    }

    /// The edits of files so far, as a patch. `present` is what is on disk now.
    pub fn patch_until(&self, present: &Checkpoint) -> anyhow::Result<String> {
        let before: Checkpoint = read(&self.folder, BEFORE)?.context("the checkpoint is gone")?;
        let mut edits = before.changes_until(present, &self.root)?.edits;
        edits.retain(Edit::is_visible);
        let as_staged = |entry: &Option<PathState>| match entry {
            Some(PathState::File { mode, blob }) => {
                let mode = if mode & 0o100 == 0 { "100644" } else { "100755" };
                Some(Staged { mode: mode.to_owned(), id: blob.clone(), is_conflict: false })
            }
            _ => None,
        };
        let old: Vec<_> = edits.iter().filter_map(|edit| Some((&*edit.path, as_staged(&edit.before)?))).collect();
        let new: Vec<_> = edits.iter().filter_map(|edit| Some((&*edit.path, as_staged(&edit.after)?))).collect();
        let objects = RepairObjects::borrowing(&self.root, &self.folder)?;
        let written: Vec<_> = new.iter().map(|(path, _)| path_of(path)).collect();
        objects::hash(&self.root, &written.iter().map(PathBuf::as_path).collect::<Vec<_>>(), Some(&objects))?;
        objects.patch(&old, &new)
    }
}

impl Drop for OpenRepair {
    fn drop(&mut self) {
        // If this fails the checkpoint stays, and an undo says that the repair never finished.
        _ = finish_abandoned(&self.root, &self.folder);
    }
}

/// Records the repair in this folder, unless that was done.
pub fn finish_abandoned(root: &Path, folder: &Path) -> anyhow::Result<()> {
    if folder.join(BEFORE).exists() && !folder.join(CHANGES).exists() {
        Repair::record(root, folder)?;
    }
    Ok(())
}

fn save_start(root: &Path, folder: &Path, position: BranchTip) -> anyhow::Result<()> {
    let before = Checkpoint::read(root, Some(&RepairObjects::borrowing(root, folder)?))?;
    ensure!(!before.index.values().any(|staged| staged.is_conflict), "a merge is under way; finish it first");
    write(folder, BEFORE, &before)?;
    let mark = Reflog::of(root, &position.branch).newest().cloned();
    write(folder, START, &Start { position, mark })
}
