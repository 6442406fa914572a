//! One repair in the history: recording it, finding it again, and taking it back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::history::{History, KEPT, REPAIRS, Saved};
use super::index::Staged;
use super::objects::{self, Objects};
use super::restore::{Restoration, restore_index};
use super::state::{Changes, Checkpoint, Edit, Entry, folders_above, path_of};
use super::{Position, legacy};
use crate::local::ledger::Reflog;
use crate::repair::replacement::Replacement;
use crate::review::text::some_of;

/// The files of a repair's folder. It counts once it has a start. Its changes then replace the whole state before it.
const START: &str = "start.json";
const BEFORE: &str = "before.json";
const CHANGES: &str = "changes.json";
/// How long an undo waits for a repair whose `fix` was just killed to be recorded.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Start {
    position: Position,
    /// The newest entry of the branch's reflog, which tells it from another branch of the same name.
    mark: Option<String>,
}

impl Start {
    fn is_on(&self, branch: &str, reflog: &Reflog) -> bool {
        if self.position.branch == branch {
            return !reflog.began_after(self.mark.as_ref());
        }
        reflog.former_names().contains(&self.position.branch.as_str()) && reflog.holds(self.mark.as_ref())
    }
}

/// A repair that is under way. It is recorded when it is finished or dropped.
pub struct OpenRepair {
    root: PathBuf,
    pub folder: PathBuf,
    _lock: File,
}

/// A repair that has ended.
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

impl OpenRepair {
    pub(super) fn begin(root: &Path) -> anyhow::Result<Self> {
        legacy::retire(root)?;
        let position = Position::of(root)?;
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
        let as_staged = |entry: &Option<Entry>| match entry {
            Some(Entry::File { mode, blob }) => {
                let mode = if mode & 0o100 == 0 { "100644" } else { "100755" };
                Some(Staged { mode: mode.to_owned(), id: blob.clone(), is_conflict: false })
            }
            _ => None,
        };
        let old: Vec<_> = edits.iter().filter_map(|edit| Some((&*edit.path, as_staged(&edit.before)?))).collect();
        let new: Vec<_> = edits.iter().filter_map(|edit| Some((&*edit.path, as_staged(&edit.after)?))).collect();
        let objects = Objects::borrowing(&self.root, &self.folder)?;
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

/// Keeps an undo away from the repair in this folder, for as long as the result lives.
pub fn hold(folder: &Path) -> std::io::Result<File> {
    let lock = File::open(folder)?;
    lock.lock_shared()?;
    Ok(lock)
}

/// Records the repair in this folder, unless that was done.
pub fn finish_abandoned(root: &Path, folder: &Path) -> anyhow::Result<()> {
    if folder.join(BEFORE).exists() && !folder.join(CHANGES).exists() {
        Repair::record(root, folder)?;
    }
    Ok(())
}

fn save_start(root: &Path, folder: &Path, position: Position) -> anyhow::Result<()> {
    let before = Checkpoint::read(root, Some(&Objects::borrowing(root, folder)?))?;
    ensure!(!before.index.values().any(|staged| staged.is_conflict), "a merge is under way; finish it first");
    write(folder, BEFORE, &before)?;
    let mark = Reflog::of(root, &position.branch).newest().cloned();
    write(folder, START, &Start { position, mark })
}

impl Repair {
    /// Keeps what differs from the checkpoint in `folder`, and lets the rest of the checkpoint go.
    fn record(root: &Path, folder: &Path) -> anyhow::Result<Self> {
        let before: Checkpoint = read(folder, BEFORE)?.with_context(|| format!("{} is gone", folder.display()))?;
        let changes = before.changes_until(&Checkpoint::take(root)?, root)?;
        let objects = Objects::borrowing(root, folder)?;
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
            let is_lost_folder = above.contains(&*edit.path) && !matches!(edit.after, Some(Entry::Folder { .. }));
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
        let has_new_commits = Position::of(&self.root)?.head != position.head;
        if !has_new_commits {
            restore_index(&self.root, &self.changes.index, &self.objects(), position.head.len())
                .context("the files are back, but the index is not; run this again")?;
        }
        let left = ignored.iter().map(|edit| &edit.path).chain(&self.changes.unsaved).cloned().collect();
        Ok(Undone { saved, left, has_new_commits })
    }

    fn objects(&self) -> Objects {
        Objects::kept(&self.root, &self.folder)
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

fn await_end(folder: &Path) -> anyhow::Result<File> {
    let (lock, started) = (File::open(folder)?, Instant::now());
    while lock.try_lock().is_err() {
        ensure!(started.elapsed() < PATIENCE, "a repair is under way; wait for it, or stop it");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(lock)
}

/// Oldest first.
fn repairs_of(root: &Path, branch: &str) -> anyhow::Result<Vec<PathBuf>> {
    let reflog = Reflog::of(root, branch);
    let mut repairs = Vec::new();
    for folder in History::of(root)?.list(REPAIRS) {
        if read::<Start>(&folder, START)?.is_some_and(|start| start.is_on(branch, &reflog)) {
            repairs.push(folder);
        }
    }
    Ok(repairs)
}

fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> anyhow::Result<Option<T>> {
    let path = folder.join(name);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = || format!("{} is damaged; move its folder away to go on without that repair", path.display());
    serde_json::from_slice(&bytes).map(Some).with_context(damaged)
}

fn write(folder: &Path, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(Replacement::bytes(folder, Path::new(name), &serde_json::to_vec(value)?)?.commit()?)
}
