//! Takes edits back on disk and in the index, after saving what is there.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, ensure};

use super::history::{History, Saved};
use super::index;
use super::objects::RepairObjects;
use super::state::{Edit, Entries, IndexEdit, PathState, entries_at, folders_above, is_file_or_link, path_of};
use crate::local::git;
use crate::repair::replacement::Replacement;
use crate::source::git::unhooked;

/// Edits that are still to be taken back, and what is on disk at and above them.
pub struct Restoration<'a> {
    root: &'a Path,
    edits: Vec<&'a Edit>,
    present: Entries,
}

impl<'a> Restoration<'a> {
    /// Leaves out what is already as it was before, so an undo that was cut short can be run again.
    pub fn of(root: &'a Path, edits: &'a [Edit]) -> anyhow::Result<Self> {
        let paths: BTreeSet<_> = edits.iter().flat_map(|edit| folders_above(&edit.path).chain([&*edit.path])).collect();
        let present = entries_at(root, paths.into_iter())?;
        let edits = edits.iter().filter(|edit| present.get(&edit.path) != edit.before.as_ref()).collect();
        Ok(Self { root, edits, present })
    }

    /// The edits at whose paths somebody has worked since.
    pub fn overtaken(&self) -> Vec<&'a Edit> {
        self.edits.iter().copied().filter(|edit| self.present.get(&edit.path) != edit.after.as_ref()).collect()
    }

    pub fn leave_out(&mut self, left: &[&Edit]) {
        let left: BTreeSet<_> = left.iter().map(|edit| &edit.path).collect();
        self.edits.retain(|edit| !left.contains(&edit.path));
    }

    /// Nothing is touched before all old content is on disk beside its place, and all present content is saved.
    pub fn apply(&self, objects: &RepairObjects) -> anyhow::Result<Option<Saved>> {
        self.check_room()?;
        let mut replacements = Vec::new();
        for edit in &self.edits {
            let replacement = self.prepare(edit, objects);
            replacements.push(replacement.with_context(|| format!("cannot write {}; nothing changed", edit.path))?);
        }
        let saved = self.save()?;
        for edit in self.edits.iter().rev() {
            self.clear(edit).with_context(|| format!("cannot remove {}", edit.path))?;
        }
        for (edit, replacement) in self.edits.iter().zip(replacements) {
            let written = match (replacement, &edit.before) {
                (Some(replacement), _) => replacement.commit(),
                (None, Some(PathState::Folder { .. })) => fs::create_dir_all(self.root.join(path_of(&edit.path))),
                (None, _) => Ok(()),
            };
            written.with_context(|| format!("cannot write {}", edit.path))?;
        }
        // Last, since a folder may be read-only.
        for edit in self.edits.iter().rev() {
            if let Some(PathState::Folder { mode }) = edit.before {
                fs::set_permissions(self.root.join(path_of(&edit.path)), Permissions::from_mode(mode))?;
            }
        }
        Ok(saved)
    }

    /// Fails if something that is not among the edits is in the way of one.
    fn check_room(&self) -> anyhow::Result<()> {
        let edited: BTreeSet<_> = self.edits.iter().map(|edit| edit.path.as_str()).collect();
        let edited_paths: BTreeSet<_> = edited.iter().map(|path| self.root.join(path_of(path))).collect();
        for edit in self.edits.iter().filter(|edit| edit.before.is_some()) {
            for folder in folders_above(&edit.path).filter(|folder| !edited.contains(folder)) {
                ensure!(!is_file_or_link(self.present.get(folder)), "{folder} is no longer a folder; move it away");
            }
            if !edit.is_new() && matches!(self.present.get(&edit.path), Some(PathState::Folder { .. })) {
                let walk =
                    ignore::WalkBuilder::new(self.root.join(path_of(&edit.path))).standard_filters(false).build();
                let is_all_edited = walk.flatten().all(|inner| edited_paths.contains(inner.path()));
                ensure!(is_all_edited, "{} is now a folder with other files in it; move it away", edit.path);
            }
        }
        Ok(())
    }

    fn prepare(&self, edit: &Edit, objects: &RepairObjects) -> anyhow::Result<Option<Replacement>> {
        let path = path_of(&edit.path);
        Ok(match &edit.before {
            Some(PathState::File { mode, blob }) => {
                Some(Replacement::file(self.root, &path, Some(*mode), |file| objects.copy(blob, file))?)
            }
            Some(PathState::Link { target }) => Some(Replacement::link(self.root, &path, &path_of(target))?),
            Some(PathState::Folder { .. }) | None => None,
        })
    }

    fn save(&self) -> anyhow::Result<Option<Saved>> {
        let overwritten = self.edits.iter().filter(|edit| is_file_or_link(self.present.get(&edit.path)));
        let paths: Vec<_> = overwritten.map(|edit| path_of(&edit.path)).collect();
        if paths.is_empty() {
            return Ok(None);
        }
        let paths: Vec<_> = paths.iter().map(|path| path.as_path()).collect();
        History::of(self.root)?.save(self.root, &paths).map(Some)
    }

    /// Removes what is there, unless the old entry can take its place in one step.
    fn clear(&self, edit: &Edit) -> std::io::Result<()> {
        let path = self.root.join(path_of(&edit.path));
        match (self.present.get(&edit.path), &edit.before) {
            (Some(PathState::Folder { .. }), Some(PathState::Folder { .. })) | (None, _) => Ok(()),
            (Some(PathState::Folder { .. }), _) => match fs::remove_dir(path) {
                // Somebody has put files of their own in the repair's new folder.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
                removed => removed,
            },
            (Some(_), _) if edit.is_new() => fs::remove_file(path),
            (Some(_), _) => Ok(()),
        }
    }
}

/// Takes back what was staged or unstaged, except where somebody has staged something else since.
pub fn restore_index(
    root: &Path,
    edits: &[IndexEdit],
    objects: &RepairObjects,
    id_length: usize,
) -> anyhow::Result<()> {
    let present = index::read(root)?;
    let edits: Vec<_> = edits.iter().filter(|edit| present.get(&edit.path) == edit.after.as_ref()).collect();
    if edits.is_empty() {
        return Ok(());
    }
    objects.give_back(edits.iter().filter_map(|edit| edit.before.as_ref()?.blob()))?;
    let input = index::update_input(edits.iter().map(|edit| (edit.path.as_str(), edit.before.as_ref())), id_length)?;
    git::bytes(unhooked(root).args(["update-index", "-z", "--index-info"]).stdin(input)).map(drop)
}
