//! A work tree and its index at one moment, and the edits between two such moments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::index::{self, Index, Staged};
use super::objects::{self, RepairObjects};
use super::{OpenRepair, listing};
use crate::source::names;

/// What is at one path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PathState {
    File { mode: u32, blob: String },
    Link { target: String },
    Folder { mode: u32 },
}

/// By path from the root, spelled by [`names::to_text`].
pub type Entries = BTreeMap<String, PathState>;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    entries: Entries,
    ignored: BTreeSet<String>,
    /// What is not saved, each with the time of its last change.
    uncovered: BTreeMap<String, Option<(i64, i64)>>,
    pub(super) index: Index,
}

/// A path that differs between two checkpoints.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub path: String,
    pub(super) before: Option<PathState>,
    pub(super) after: Option<PathState>,
    pub(super) is_ignored: bool,
}

#[derive(Serialize, Deserialize)]
pub struct IndexEdit {
    pub path: String,
    pub before: Option<Staged>,
    pub after: Option<Staged>,
}

/// All that differs between two checkpoints.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    /// A folder comes before what it holds.
    pub edits: Vec<Edit>,
    pub index: Vec<IndexEdit>,
    /// Uncovered paths that were seen to change.
    pub unsaved: Vec<String>,
}

impl Edit {
    pub fn is_new(&self) -> bool {
        !is_file_or_link(self.before.as_ref())
    }

    pub fn is_deleted(&self) -> bool {
        !is_file_or_link(self.after.as_ref())
    }

    /// Whether a review would see it.
    pub(super) fn is_visible(&self) -> bool {
        let is_only_a_folder = self.is_new() && self.is_deleted();
        !self.is_ignored && !is_only_a_folder
    }
}

pub fn is_file_or_link(entry: Option<&PathState>) -> bool {
    matches!(entry, Some(PathState::File { .. } | PathState::Link { .. }))
}

impl Changes {
    /// The content that taking them back needs.
    pub fn blobs(&self) -> impl Iterator<Item = &str> {
        let on_disk = self.edits.iter().filter_map(|edit| match &edit.before {
            Some(PathState::File { blob, .. }) => Some(blob.as_str()),
            _ => None,
        });
        on_disk.chain(self.index.iter().filter_map(|edit| edit.before.as_ref()?.blob()))
    }
}

impl Checkpoint {
    /// The present, without the content of its files.
    pub fn take(root: &Path) -> anyhow::Result<Self> {
        Self::read(root, None)
    }

    /// Saves the present. What changes until the result is finished or dropped is one repair.
    pub fn before_editing(root: &Path) -> anyhow::Result<OpenRepair> {
        OpenRepair::begin(root).context("cannot save the work tree, so nothing was edited")
    }

    pub(super) fn read(root: &Path, keep_in: Option<&RepairObjects>) -> anyhow::Result<Self> {
        let listing = listing::list(root)?;
        let with_time = |path: &PathBuf| (name_of(path), changed_at(&root.join(path)));
        Ok(Self {
            entries: read_entries(root, listing.visible.iter().chain(&listing.ignored), keep_in)?,
            ignored: listing.ignored.iter().map(|path| name_of(path)).collect(),
            uncovered: listing.uncovered.iter().map(with_time).collect(),
            index: index::read(root)?,
        })
    }

    /// `present` is what is on disk now.
    pub(super) fn changes_until(&self, present: &Self, root: &Path) -> anyhow::Result<Changes> {
        // A file that has come to be ignored is not gone, and one that has come to light is not new.
        let out_of_sight = self.entries.keys().filter(|path| !present.covers(path));
        let out_of_sight = entries_at(root, out_of_sight.map(String::as_str))?;
        let paths: BTreeSet<_> = self.entries.keys().chain(present.entries.keys()).collect();
        let mut changes = Changes::default();
        for path in paths.into_iter().filter(|path| self.covers(path)) {
            let before = self.entries.get(path);
            let after = present.entries.get(path).or(out_of_sight.get(path));
            if before != after {
                let is_ignored = if before.is_some() { &self.ignored } else { &present.ignored }.contains(path);
                changes.edits.push(Edit {
                    path: path.clone(),
                    before: before.cloned(),
                    after: after.cloned(),
                    is_ignored,
                });
            }
        }
        for path in self.index.keys().chain(present.index.keys()).collect::<BTreeSet<_>>() {
            let (before, after) = (self.index.get(path), present.index.get(path));
            if before != after {
                changes.index.push(IndexEdit { path: path.clone(), before: before.cloned(), after: after.cloned() });
            }
        }
        let changed = self.uncovered.iter().filter(|(path, time)| changed_at(&root.join(path_of(path))) != **time);
        let new = present.uncovered.iter().filter(|(path, _)| self.covers(path) && !self.entries.contains_key(*path));
        changes.unsaved = changed.chain(new).map(|(path, _)| path.clone()).collect();
        Ok(changes)
    }

    fn covers(&self, path: &str) -> bool {
        !folders_above(path).chain([path]).any(|step| self.uncovered.contains_key(step))
    }
}

pub fn name_of(path: &Path) -> String {
    names::to_text(names::of_path(path))
}

pub fn path_of(name: &str) -> PathBuf {
    names::as_path(&names::to_bytes(name)).to_owned()
}

/// `a` and `a/b` for `a/b/c`.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// What is at these paths now. Nothing is behind a link.
pub fn entries_at<'a>(root: &Path, paths: impl Iterator<Item = &'a str>) -> anyhow::Result<Entries> {
    let is_folder = |name: &str| root.join(path_of(name)).symlink_metadata().is_ok_and(|found| found.is_dir());
    let reachable: Vec<_> = paths.filter(|path| folders_above(path).all(is_folder)).map(path_of).collect();
    read_entries(root, reachable.iter(), None)
}

fn read_entries<'a>(
    root: &Path,
    paths: impl Iterator<Item = &'a PathBuf>,
    keep_in: Option<&RepairObjects>,
) -> anyhow::Result<Entries> {
    let mut entries = Entries::new();
    let (mut files, mut modes) = (Vec::new(), Vec::new());
    for path in paths {
        let Ok(found) = root.join(path).symlink_metadata() else { continue };
        let mode = found.mode() & 0o7777;
        if found.is_dir() {
            entries.insert(name_of(path), PathState::Folder { mode });
        } else if found.is_symlink() {
            entries.insert(name_of(path), PathState::Link { target: name_of(&fs::read_link(root.join(path))?) });
        } else if found.is_file() {
            files.push(path.as_path());
            modes.push(mode);
        }
    }
    let blobs = objects::hash(root, &files, keep_in)?;
    for ((path, mode), blob) in files.into_iter().zip(modes).zip(blobs) {
        entries.insert(name_of(path), PathState::File { mode, blob });
    }
    Ok(entries)
}

fn changed_at(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()))
}
