//! A temporary git directory that borrows a repository's objects and nothing else.
//!
//! Content is read only through it, so the repository's settings, filters and hooks are out of git's sight, and
//! whatever git writes lands here.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::USE_TEMPORARY_FILE;
use super::repository::GitRepository;
use crate::source::error::Doing;
use crate::source::{Result, ScratchFolder, git, names};

const SETTINGS: &str = "[core]\ncompression = 0\nfsync = none\nprotectNTFS = false\nuntrackedCache = false\n";

pub struct Scratch {
    folder: ScratchFolder,
    sha256: bool,
}

impl Scratch {
    /// `id_length` tells the repository's hash function.
    pub fn over(repository: &GitRepository, id_length: usize) -> Result<Self> {
        let folder = ScratchFolder::new("git").doing(USE_TEMPORARY_FILE)?;
        let scratch = Self { folder, sha256: id_length == 64 };
        let objects = std::path::absolute(repository.common_dir.join("objects")).reading(&repository.common_dir)?;
        for folder in ["objects/info", "objects/pack", "refs", "info"] {
            fs::create_dir_all(scratch.path().join(folder)).doing(USE_TEMPORARY_FILE)?;
        }
        scratch.write("HEAD", "ref: refs/heads/unborn\n")?;
        scratch.write("config", format!("{}{SETTINGS}bare = true\n", scratch.format()))?;
        scratch.write("objects/info/alternates", names::quote(names::of_path(&objects)))?;
        Ok(scratch)
    }

    /// The settings that another git directory needs to hold these objects.
    pub fn format(&self) -> &'static str {
        match self.sha256 {
            true => "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n",
            false => "[core]\nrepositoryFormatVersion = 0\n",
        }
    }

    /// Git knows this tree without storing it.
    pub fn empty_tree(&self) -> &'static str {
        match self.sha256 {
            true => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
            false => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path().join(name), content).doing(USE_TEMPORARY_FILE)
    }

    pub fn git(&self) -> Command {
        git::sealed(self.path())
    }
}
