//! A reviewer's harness: the scripts that its command runs, and its tools' settings.

mod manifests;
mod scripts;

use std::collections::BTreeSet;

use super::Task;
use crate::review::change::base::{Base, BaseFile, FileKind, Overlay};
use crate::review::change::scope::Patterns;
use crate::review::languages;
use crate::review::text::{decode, some_of};
use crate::workspace::Workspace;

/// Of a script or a manifest. What follows is not read.
const FILE_BYTES: usize = 1 << 20;

pub struct Harness {
    /// Puts back the harness files that the change adds or edits. Empty if there are none.
    pub of_the_base: Overlay,
    /// Whether the command or one of its scripts reads the change's files or diff.
    pub reads_the_change: bool,
    /// Where the command runs, from the repository's root.
    pub dir: String,
}

impl Harness {
    /// Call it before the command runs, which may alter the files.
    pub fn of(task: &Task, command: &str, workspace: &mut Workspace) -> Self {
        let no_base = Base::default();
        let base = task.base.as_ref().unwrap_or(&no_base);
        let dir = workspace.dir().to_owned();
        let mut read_at_base = |path: &str| match base.file(path) {
            Some(file) => Some(decode(&file.bytes).into_owned()),
            None => read(workspace, path),
        };
        let followed = scripts::follow(command, &dir, &mut read_at_base);

        let folder = task.reviewer.folder_prefix();
        let listed = Patterns::new(&task.reviewer.harness).unwrap_or_default();
        let is_listed = |path: &str| path.strip_prefix(&folder).is_some_and(|inside| listed.matches(inside));
        let is_harness = |path: &str| {
            // A script that the base lacks could never run there, so adding it silences nothing.
            let is_an_old_script = followed.files.contains(path) && base.file(path).is_some();
            let is_known = is_an_old_script || (languages::is_settings(path) && may_steer(path, &folder));
            let is_a_new_projects = base.is_in_new_project(path) && !languages::is_test(path);
            (is_known || is_listed(path)) && !is_a_new_projects
        };
        let of_the_base = with_the_heads_dependencies(base.overlay(is_harness), workspace);
        Self { of_the_base, reads_the_change: followed.reads_the_change, dir }
    }

    /// The files that differ, for a message.
    pub fn names(&self) -> String {
        let names: BTreeSet<_> = self.of_the_base.paths().collect();
        some_of(&Vec::from_iter(names))
    }
}

/// Whether two texts of a settings file steer tools differently. `None` stands for no file.
pub fn settings_differ(path: &str, before: Option<&str>, after: Option<&str>) -> bool {
    before != after
        && manifests::mix(path, before, || after.map(str::to_owned)) != Some(manifests::Mixed::SameAsTheHead)
}

/// Tools look for settings in the folders that they work in, and above.
fn may_steer(path: &str, folder: &str) -> bool {
    let own_folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let own_folder = own_folder.trim_end_matches(".cargo/").trim_end_matches(".config/");
    path.starts_with(folder) || folder.starts_with(own_folder)
}

/// A manifest both steers tools and names dependencies. Only the first part goes back, if it differs at all.
fn with_the_heads_dependencies(overlay: Overlay, workspace: &mut Workspace) -> Overlay {
    let mut result = Overlay::default();
    let added = overlay.removed.into_iter().map(|path| (path, None));
    let edited = overlay.files.into_iter().map(|file| (file.path.clone(), Some(file)));
    for (path, at_base) in added.chain(edited) {
        let base_text = at_base.as_ref().map(|file| decode(&file.bytes));
        let mixed = manifests::mix(&path, base_text.as_deref(), || read(workspace, &path));
        match (mixed, at_base) {
            (Some(manifests::Mixed::SameAsTheHead), _) => {}
            (Some(manifests::Mixed::Text(text)), _) => {
                result.files.push(BaseFile { path, kind: FileKind::Plain, bytes: text.into_bytes() });
            }
            (None, Some(file)) => result.files.push(file),
            (None, None) => result.removed.push(path),
        }
    }
    result
}

/// `None` unless it is a regular file.
fn read(workspace: &mut Workspace, path: &str) -> Option<String> {
    let bytes = workspace.read_source(path, FILE_BYTES).ok()??;
    Some(decode(&bytes).into_owned())
}
