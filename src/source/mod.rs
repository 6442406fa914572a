//! Git repositories, folders and patches, read as a change. `docs/scope.md` says what counts.

pub mod address;
mod base_files;
mod checkout;
mod diff;
mod discover;
mod disk;
mod error;
mod extras;
pub mod git;
mod limits;
mod lookup;
mod mirror;
pub mod names;
mod open;
mod patch;
mod scratch_folder;
mod snapshot;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::diff::content::{self, Loader};
use self::diff::paths::Trees;
pub use self::discover::{Target, discover};
pub use self::error::{Error, Result};
pub use self::extras::{CheckoutExtras, LfsPointer, Submodule, Supplier};
pub use self::git::base_branch::BaseBranch;
use self::git::objects::ContentStore;
use self::git::tree::TreeListing;
pub use self::git::{as_input, fields};
pub use self::lookup::{Looked, Lookup};
pub use self::mirror::{Mirror, Remote, Room, SshLogin};
use self::patch::Patch;
pub use self::scratch_folder::ScratchFolder;
use crate::review::change::{Change, ChangedFile, ChangedPath, Manifest, Size};

/// A change, fixed at the moment it was opened. Every method blocks.
pub struct Source {
    manifest: Manifest,
    origin: Origin,
    store: ContentStore,
    root: PathBuf,
    base_name: String,
    branch: Option<String>,
}

enum Origin {
    Git { common_dir: PathBuf, trees: Trees, unstored: TreeListing, is_work_tree: bool },
    Folder,
    Patch(Patch),
}

impl Source {
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The manifest, with the change's size unless it is not in git or is too large to read.
    pub fn measured_manifest(&self) -> Manifest {
        let mut loader = Loader::new(&self.store);
        let add = |sum: Size, file| {
            let size = content::size(&loader.sides(file).ok()?);
            Some(Size { added: sum.added + size.added, removed: sum.removed + size.removed })
        };
        let size = self.git_dir().and_then(|_| self.manifest.files.iter().try_fold(Size::default(), add));
        Manifest { size, ..self.manifest.clone() }
    }

    /// The base as a person would name it, such as `origin/main`. Empty where there is none.
    pub fn base_name(&self) -> &str {
        &self.base_name
    }

    /// The local branch under review.
    pub fn branch(&self) -> Option<String> {
        self.branch.clone()
    }

    /// The git directory that all of a repository's work trees share.
    pub fn git_dir(&self) -> Option<&Path> {
        let Origin::Git { common_dir, .. } = &self.origin else { return None };
        Some(common_dir)
    }

    /// The folder that paths start from. For [`Self::commits`], the git directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The content of some of the manifest's files. All lines of one with no `before` are added.
    pub fn read(&self, files: &[ChangedPath]) -> Result<Change> {
        let contents: Vec<_> = if let Origin::Patch(patch) = &self.origin {
            files.iter().map(|file| patch.content(file)).collect::<Result<_>>()?
        } else {
            let mut loader = Loader::new(&self.store);
            let load = |file: &ChangedPath| if file.is_deleted() { Ok([None, None]) } else { loader.sides(file) };
            let sides: Vec<_> = files.iter().map(load).collect::<Result<_>>()?;
            files.par_iter().zip(sides).map(|(file, sides)| content::content(file, sides)).collect()
        };
        let with_content = |(file, content): (&ChangedPath, _)| ChangedFile {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            content,
        };
        let mut files: Vec<_> = files.iter().zip(contents).map(with_content).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Change { files })
    }

    /// The head's first-parent commits that the base lacks, newest first. For [`Self::commits`].
    pub fn first_parents(&self) -> Result<Vec<String>> {
        let range = format!("{}..{}", self.manifest.commits.base, self.manifest.commits.head);
        let output = git::Git::run(git::sealed(&self.root).args(["rev-list", "--first-parent", &range]))?;
        Ok(git::line(&output).lines().map(str::to_owned).collect())
    }
}
