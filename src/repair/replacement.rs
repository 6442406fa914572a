//! Writes a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

const PREFIX: &str = ".reviewrun-new-";

/// New content that waits on the same file system as its place. Dropping it changes nothing.
pub struct Replacement {
    waiting: TempPath,
    place: PathBuf,
}

impl Replacement {
    /// With no `mode`, it gets that of the file that it replaces, or else that of any new file.
    pub fn file(
        root: &Path,
        path: &Path,
        mode: Option<u32>,
        write: impl FnOnce(&File) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let place = root.join(path);
        let old = place.symlink_metadata().ok().filter(|old| old.is_file());
        let mode = mode.or(old.as_ref().map(|old| old.mode()));
        let at_first = Permissions::from_mode(if mode.is_some() { 0o600 } else { 0o666 });
        let file = Builder::new().prefix(PREFIX).permissions(at_first).tempfile_in(nearest_folder(root, path))?;
        write(file.as_file())?;
        if let Some(old) = old {
            // Only root may give a file away, and only root would otherwise take it from its owner unnoticed.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        if let Some(mode) = mode {
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
        }
        file.as_file().sync_all()?;
        Ok(Self { waiting: file.into_temp_path(), place })
    }

    pub fn bytes(root: &Path, path: &Path, bytes: &[u8]) -> anyhow::Result<Self> {
        Self::file(root, path, None, |mut file| Ok(file.write_all(bytes)?))
    }

    pub fn link(root: &Path, path: &Path, target: &Path) -> io::Result<Self> {
        let link = Builder::new().prefix(PREFIX).make_in(nearest_folder(root, path), |link| symlink(target, link))?;
        Ok(Self { waiting: link.into_temp_path(), place: root.join(path) })
    }

    pub fn commit(self) -> io::Result<()> {
        self.place.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(self.waiting.persist(self.place)?)
    }
}

/// The deepest folder above `path` that exists and is not behind a link.
fn nearest_folder(root: &Path, path: &Path) -> PathBuf {
    let mut folder = root.to_owned();
    for name in path.parent().into_iter().flatten() {
        if !folder.join(name).symlink_metadata().is_ok_and(|found| found.is_dir()) {
            break;
        }
        folder.push(name);
    }
    folder
}
