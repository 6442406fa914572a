//! The content of files, as git objects in a repair's own folder, where no push can reach them.
//!
//! While a repair is under way, content that the repository has is borrowed from it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::index::{self, Staged};
use crate::local::git;
use crate::source::git::unhooked;
use crate::source::{as_input, names};

const BORROWING: &str = "borrowing";
const OWN: &str = "own";

pub struct RepairObjects {
    root: PathBuf,
    folder: PathBuf,
}

/// The ids of these files' bytes, with no filter and no conversion of line endings.
pub fn hash(root: &Path, paths: &[&Path], keep_in: Option<&RepairObjects>) -> anyhow::Result<Vec<String>> {
    let mut command = keep_in.map_or_else(|| unhooked(root), RepairObjects::git);
    command.args(["hash-object", "--no-filters", "--stdin-paths"]).args(keep_in.map(|_| "-w"));
    let lines: String = paths.iter().map(|path| names::quote(names::of_path(path)) + "\n").collect();
    Ok(git::text(command.stdin(as_input(lines.as_bytes())?))?.lines().map(str::to_owned).collect())
}

impl RepairObjects {
    /// Those of a repair that is under way, or that never finished.
    pub fn borrowing(root: &Path, repair: &Path) -> anyhow::Result<Self> {
        let folder = repair.join(BORROWING);
        let lender = git::path(root, &["--git-path", "objects"])?.canonicalize()?;
        fs::create_dir_all(folder.join("info"))?;
        fs::write(folder.join("info/alternates"), names::quote(names::of_path(&lender)))?;
        Ok(Self { root: root.to_owned(), folder })
    }

    /// Those that [`Self::keep`] kept.
    pub fn kept(root: &Path, repair: &Path) -> Self {
        Self { root: root.to_owned(), folder: repair.join(OWN) }
    }

    /// Copies these blobs, borrowed or not, so that they outlast the repository's garbage collection.
    pub fn keep<'a>(&self, ids: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
        let packs = self.folder.with_file_name(OWN).join("pack");
        fs::create_dir_all(&packs)?;
        let lines: String = ids.flat_map(|id| [id, "\n"]).collect();
        let mut pack = self.git();
        pack.args(["pack-objects", "--quiet", "--window=0"]).arg(packs.join("pack"));
        git::bytes(pack.stdin(as_input(lines.as_bytes())?)).map(drop)
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::remove_dir_all(&self.folder)
    }

    pub fn copy(&self, id: &str, to: &File) -> anyhow::Result<()> {
        git::bytes(self.git().args(["cat-file", "blob", id]).stdout(to.try_clone()?)).map(drop)
    }

    /// Gives these blobs to the repository, whose index is about to name them.
    pub fn give_back<'a>(&self, ids: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
        let lines: String = ids.flat_map(|id| [id, "\n"]).collect();
        let pack = git::bytes(self.git().args(["pack-objects", "-q", "--stdout"]).stdin(as_input(lines.as_bytes())?))?;
        git::bytes(unhooked(&self.root).args(["unpack-objects", "-q"]).stdin(as_input(&pack)?)).map(drop)
    }

    /// The patch from one set of files to another.
    pub fn patch(&self, before: &[(&str, Staged)], after: &[(&str, Staged)]) -> anyhow::Result<String> {
        git::text(self.git().args(["diff-tree", "-p", &self.tree(before, "before")?, &self.tree(after, "after")?]))
    }

    fn tree(&self, files: &[(&str, Staged)], name: &str) -> anyhow::Result<String> {
        let with_index = |arguments: &[&str]| {
            let mut command = self.git();
            command.env("GIT_INDEX_FILE", self.folder.join(name)).args(["-c", "core.splitIndex=false"]).args(arguments);
            command
        };
        let input = index::update_input(files.iter().map(|(path, staged)| (*path, Some(staged))), 0)?;
        git::bytes(with_index(&["update-index", "-z", "--index-info"]).stdin(input))?;
        git::text(&mut with_index(&["write-tree"]))
    }

    fn git(&self) -> Command {
        let mut command = unhooked(&self.root);
        command.env("GIT_OBJECT_DIRECTORY", &self.folder).env("GIT_NO_REPLACE_OBJECTS", "1");
        command
    }
}
