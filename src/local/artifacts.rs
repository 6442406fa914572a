//! A folder of the user's, for logs and artifacts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::review::outcome::Cause;
use crate::review::outcome::evidence::{EvidenceFiles, is_storable};
use crate::review::reason::Reason;
use crate::reviewers::Keeper;

/// Marks the folder as ours, and keeps it out of the change.
const IGNORE: (&str, &str) = (".gitignore", "# Written by reviewrun.\n*\n");

#[derive(Clone, Debug)]
pub struct ArtifactFolder(PathBuf);

impl ArtifactFolder {
    /// The change chooses the files' names, so a folder that holds anything else is refused.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let ((name, text), shown) = (IGNORE, path.display());
        ensure!(
            !passes_a_link(&path.join(name)),
            "{shown} leads through a link, which the change could have made; name another"
        );
        let is_empty = fs::create_dir_all(path).and_then(|()| fs::read_dir(path)).map(|mut all| all.next().is_none());
        let is_empty = is_empty.with_context(|| format!("cannot make the folder {shown}"))?;
        let is_ours = || fs::read_to_string(path.join(name)).is_ok_and(|found| found == text);
        ensure!(is_empty || is_ours(), "{shown} holds other files, which could be overwritten; name a new folder");
        fs::write(path.join(name), text).with_context(|| format!("cannot write in {shown}"))?;
        Ok(Self(path.to_owned()))
    }

    pub fn within(&self, name: &std::ffi::OsStr) -> Self {
        Self(self.0.join(name))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> anyhow::Result<PathBuf> {
        ensure!(is_storable(name), "{name} is no plain name for a file");
        let path = self.0.join(name);
        ensure!(!passes_a_link(&path), "{} leads through a link; remove that", path.display());
        let written = fs::create_dir_all(path.parent().unwrap_or(&self.0)).and_then(|()| fs::write(&path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// Whether the way passes a link inside some checkout, where a change may have committed it.
fn passes_a_link(path: &Path) -> bool {
    let in_checkout =
        |link: &Path| super::root_around(&Path::new(".").join(link.with_file_name(""))).join(".git").exists();
    path.ancestors().any(|step| step.is_symlink() && in_checkout(step))
}

impl Keeper for ArtifactFolder {
    fn keep(&self, files: &EvidenceFiles) -> Result<(), Cause> {
        let written = files.iter().try_for_each(|(name, bytes)| self.write(name, bytes).map(drop));
        written.map_err(|error| Cause::new(Reason::StoreFailed, format!("{error:#}")))
    }
}
