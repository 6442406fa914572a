//! The `.git` that a workspace gets: the merge base, the head, an index, and tags for `git describe`.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::ancestry::Ancestry;
use crate::review::change::Commits;
use crate::source::Result;
use crate::source::error::Doing;
use crate::source::git::repository::GitRepository;
use crate::source::git::scratch::Scratch;
use crate::source::git::{Git, USE_TEMPORARY_FILE};

/// It has no remote, hook or setting of the repository's. Its files last as long as this value.
pub struct GitFolder {
    made: TempDir,
    ancestry: Ancestry,
    config: String,
    head: String,
}

impl GitFolder {
    /// The index holds `tree`. Git is told not to look at the `replaced` files, which differ from their LFS pointers.
    pub fn new(git_dir: &Path, scratch: &Scratch, commits: &Commits, tree: &str, replaced: &[&[u8]]) -> Result<Self> {
        let Commits { merge_base, head, .. } = commits;
        let mut ids: Vec<_> = [merge_base, head].into_iter().filter(|id| !id.is_empty()).collect();
        ids.dedup();
        let made = tempfile::tempdir_in(scratch.path()).doing(USE_TEMPORARY_FILE)?;
        let cuts = ids.iter().map(|id| format!("--shallow {id}\n"));
        let wanted: String = cuts.chain(ids.iter().map(|id| format!("{id}\n"))).chain([format!("{tree}\n")]).collect();
        let mut pack = scratch.git();
        pack.settings(["pack.compression=1"]).args(["pack-objects", "--quiet", "--revs", "--window=0"]);
        pack.arg(made.path().join("pack")).input(wanted.as_bytes())?.run()?;

        let index = made.path().join("index");
        scratch.git().env("GIT_INDEX_FILE", &index).args(["read-tree", tree]).run()?;
        if !replaced.is_empty() {
            let mut update = scratch.git();
            update.current_dir(made.path()).env("GIT_INDEX_FILE", &index);
            update.args(["--work-tree=.", "update-index", "--assume-unchanged", "-z", "--stdin"]);
            update.input(&replaced.join(&0))?.run()?;
        }

        let (ancestry, head) = match ids.split_last() {
            Some((head, older)) => {
                let merge_base = older.first().copied();
                (Ancestry::of(&GitRepository::at(git_dir), head, merge_base)?, head.as_str())
            }
            None => (Ancestry::default(), "ref: refs/heads/main"),
        };
        let config = format!("{}[advice]\ngraftFileDeprecated = false\n", scratch.format());
        Ok(Self { made, ancestry, config, head: head.to_owned() })
    }

    /// The index and the packs, each with its name in the folder and its place on disk.
    pub fn binary_files(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut files = Vec::new();
        for folder in [self.made.path().to_owned()].into_iter().chain(self.ancestry.pack_folder()) {
            for file in fs::read_dir(folder).doing(USE_TEMPORARY_FILE)? {
                let file = file.doing(USE_TEMPORARY_FILE)?;
                let inside = if file.file_name() == "index" { "" } else { "objects/pack" };
                files.push((Path::new(inside).join(file.file_name()), file.path()));
            }
        }
        Ok(files)
    }

    /// The other files, each with its name and its text.
    pub fn text_files(&self) -> impl Iterator<Item = (&'static str, String)> {
        let files = [
            ("config", self.config.clone()),
            ("HEAD", self.head.clone()),
            ("shallow", self.ancestry.shallow.clone().unwrap_or_default()),
            ("info/grafts", self.ancestry.grafts.join("\n")),
            ("packed-refs", self.ancestry.refs.join("\n")),
        ];
        files.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, text + "\n"))
    }
}
