//! The private folder that holds the repairs of a repository, and whatever was overwritten to take one back.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::local::git;

/// How many repairs a branch keeps, and how many archives of overwritten files a repository keeps.
pub const KEPT: usize = 100;
pub const REPAIRS: &str = "repairs";
const SAVED: &str = "saved";

pub struct History {
    pub(super) folder: PathBuf,
}

/// An archive of files that were about to be overwritten.
pub struct Saved {
    archive: PathBuf,
    root: PathBuf,
}

impl Saved {
    /// A sentence that ends in the command that brings the files back.
    pub fn way_back(&self) -> String {
        let [archive, root] = [&self.archive, &self.root].map(|path| path.to_string_lossy());
        let command = shlex::try_join(["tar", "-xpf", &archive, "-C", &root]).expect("a path holds no NUL");
        format!("To have back what was overwritten: {command}")
    }
}

impl History {
    pub fn of(root: &Path) -> anyhow::Result<Self> {
        Ok(Self { folder: git::common_dir(root)?.canonicalize()?.join("reviewrun-undo") })
    }

    pub(super) fn create(&self, kind: &str) -> anyhow::Result<PathBuf> {
        let folder = self.folder.join(kind);
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// The numbered folders of one kind, oldest first.
    pub(super) fn list(&self, kind: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.folder.join(kind)).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).filter(|path| number(path).is_some()).collect();
        folders.sort();
        folders
    }

    /// Makes the next numbered folder of one kind.
    pub(super) fn add(&self, kind: &str) -> anyhow::Result<PathBuf> {
        let parent = self.create(kind)?;
        let mut last = self.list(kind).last().and_then(|folder| number(folder)).unwrap_or(0);
        loop {
            last += 1;
            let folder = parent.join(format!("{last:010}"));
            match fs::create_dir(&folder) {
                // Another work tree's repair took this number.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return Ok(created.map(|()| folder)?),
            }
        }
    }

    /// Archives these paths under `root` as they are on disk. A folder is saved without its content.
    pub fn save(&self, root: &Path, paths: &[&Path]) -> anyhow::Result<Saved> {
        let archive = self.add(SAVED)?.join("files.tar");
        write_archive(&archive, root, paths).context("cannot save the files that would be overwritten")?;
        self.list(SAVED).iter().rev().skip(KEPT).try_for_each(fs::remove_dir_all)?;
        Ok(Saved { archive, root: root.canonicalize()? })
    }
}

fn number(folder: &Path) -> Option<u64> {
    folder.file_name()?.to_str()?.parse().ok()
}

fn write_archive(archive: &Path, root: &Path, paths: &[&Path]) -> io::Result<()> {
    let mut builder = tar::Builder::new(BufWriter::new(File::create(archive)?));
    builder.follow_symlinks(false);
    for path in paths {
        builder.append_path_with_name(root.join(path), path)?;
    }
    builder.into_inner()?.into_inner()?.sync_all()
}
