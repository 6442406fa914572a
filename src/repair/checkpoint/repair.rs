//! A repair that has ended: what it changed, and taking that back.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::folder::{BEFORE, CHANGES, START, Start, await_end, read, repairs_of, write};
use super::history::Saved;
use super::objects::RepairObjects;
use super::restore::{Restoration, restore_index};
use super::state::{Changes, Checkpoint, Edit, PathState, folders_above};
use super::{BranchTip, legacy};
use crate::review::text::some_of;

pub struct Repair {
    root: PathBuf,
    folder: PathBuf,
    changes: Changes,
}

pub struct Undone {
    pub saved: Option<Saved>,
    /// Ignored files that stay as they are: they are too large to save, or have changed again.
    pub left: Vec<String>,
    pub has_new_commits: bool,
}

impl Repair {
    /// Keeps what differs from the checkpoint in `folder`, and lets the rest of the checkpoint go.
    pub(super) fn record(root: &Path, folder: &Path) -> anyhow::Result<Self> {
        let before: Checkpoint = read(folder, BEFORE)?.with_context(|| format!("{} is gone", folder.display()))?;
        let changes = before.changes_until(&Checkpoint::take(root)?, root)?;
        let objects = RepairObjects::borrowing(root, folder)?;
        objects.keep(changes.blobs())?;
        let repair = Self { root: root.to_owned(), folder: folder.to_owned(), changes };
        if repair.store()? {
            fs::remove_file(folder.join(BEFORE))?;
            objects.remove()?;
        }
        Ok(repair)
    }

    /// Says whether it is in the history: a repair that changed nothing is no step to undo.
    fn store(&self) -> anyhow::Result<bool> {
        if self.changes.edits.is_empty() && self.changes.index.is_empty() && self.changes.unsaved.is_empty() {
            fs::remove_dir_all(&self.folder)?;
            return Ok(false);
        }
        write(&self.folder, CHANGES, &self.changes).map(|()| true)
    }

    /// The edits that a review would see.
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.changes.edits.iter().filter(|edit| edit.is_visible())
    }

    /// Takes back the edits at these paths, which then are no part of the repair.
    pub fn put_back(&mut self, paths: &[String]) -> anyhow::Result<Option<Saved>> {
        let paths: BTreeSet<_> = paths.iter().map(String::as_str).collect();
        let above: BTreeSet<_> = paths.iter().flat_map(|path| folders_above(path)).collect();
        let is_refused = |edit: &Edit| {
            // A file needs its folders back, and a folder that has taken its place must be emptied.
            let is_lost_folder = above.contains(&*edit.path) && !matches!(edit.after, Some(PathState::Folder { .. }));
            is_lost_folder || folders_above(&edit.path).chain([&*edit.path]).any(|step| paths.contains(step))
        };
        let (refused, kept): (Vec<_>, Vec<_>) = self.changes.edits.iter().cloned().partition(is_refused);
        let saved = Restoration::of(&self.root, &refused)?.apply(&self.objects())?;
        self.changes.edits = kept;
        self.store()?;
        Ok(saved)
    }

    /// Takes back all of it, or nothing if somebody has since edited one of its files. `force` overwrites those too.
    pub fn take_back(&self, force: bool) -> anyhow::Result<Undone> {
        let Start { position, .. } = read(&self.folder, START)?.context("the repair is no longer in the history")?;
        let mut restoration = Restoration::of(&self.root, &self.changes.edits)?;
        let overtaken = if force { vec![] } else { restoration.overtaken() };
        // Tools rewrite their ignored logs and caches all the time, which must not stand in the way.
        let (ignored, edited): (Vec<_>, Vec<_>) = overtaken.into_iter().partition(|edit| edit.is_ignored);
        if !edited.is_empty() {
            let names: Vec<_> = edited.iter().map(|edit| &edit.path).collect();
            bail!(Overtaken(some_of(&names)));
        }
        restoration.leave_out(&ignored);
        let saved = restoration.apply(&self.objects())?;
        let has_new_commits = BranchTip::of(&self.root)?.head != position.head;
        if !has_new_commits {
            restore_index(&self.root, &self.changes.index, &self.objects(), position.head.len())
                .context("the files are back, but the index is not; run this again")?;
        }
        let left = ignored.iter().map(|edit| &edit.path).chain(&self.changes.unsaved).cloned().collect();
        Ok(Undone { saved, left, has_new_commits })
    }

    fn objects(&self) -> RepairObjects {
        RepairObjects::kept(&self.root, &self.folder)
    }
}

/// Names the files that were edited again after a repair.
#[derive(Debug, thiserror::Error)]
#[error("{0} changed again after the repair")]
struct Overtaken(String);

/// Takes back the branch's last repair.
pub fn undo(root: &Path, force: bool) -> anyhow::Result<Undone> {
    legacy::retire(root)?;
    let branch = super::branch(root)?;
    let Some(folder) = repairs_of(root, &branch)?.pop() else {
        bail!("{branch} has no repair to undo{}", legacy::hint(root, &branch)?.unwrap_or_default());
    };
    let _lock = await_end(&folder)?;
    let repair = match read(&folder, CHANGES)? {
        Some(changes) => Repair { root: root.to_owned(), folder: folder.clone(), changes },
        // It changed nothing, as turned out while we waited.
        None if !folder.exists() => return undo(root, force),
        None if force => Repair::record(root, &folder)?,
        None => bail!(
            "the last repair never finished, so its edits cannot be told from later ones, and nothing was undone; \
             `reviewrun fix --undo --force` saves every file that differs from before it, and puts them all back"
        ),
    };
    ensure!(folder.exists(), "the last repair changed nothing; run this again for the one before it");
    let undone = repair.take_back(force).map_err(|error| match error.downcast::<Overtaken>() {
        Ok(overtaken) => anyhow::anyhow!(
            "{overtaken}, so nothing was undone; `reviewrun fix --undo --force` saves such files, and overwrites them"
        ),
        Err(other) => other,
    })?;
    fs::remove_file(folder.join(START))?;
    fs::remove_dir_all(folder)?;
    Ok(undone)
}
