//! Git repositories, folders and patches, read as a change. `docs/scope.md` says what counts.

pub mod address;
mod base;
mod base_files;
mod checkout;
mod content;
mod discover;
mod disk;
mod error;
mod git;
mod history;
mod limits;
mod lookup;
mod mirror;
mod names;
mod objects;
mod open;
mod patch;
mod repository;
mod scratch;
mod snapshot;
mod tree;
mod unified;
mod way_back;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::checkout::Archive;
use self::content::Loader;
pub use self::discover::{Target, discover};
use self::error::Doing;
pub use self::error::{Error, Result};
use self::history::Trees;
pub use self::lookup::{Looked, Lookup};
pub use self::mirror::{Mirror, Remote, SshLogin};
use self::objects::Store;
use self::patch::Patch;
use self::tree::{Listing, Mode};
use crate::review::change::{Change, ChangedFile, ChangedPath, Manifest, Size};

/// A change, fixed at the moment it was opened. Every method blocks.
pub struct Source {
    manifest: Manifest,
    origin: Origin,
    store: Store,
    root: PathBuf,
    base_name: String,
    branch: Option<String>,
}

enum Origin {
    Git { common_dir: PathBuf, trees: Trees, unstored: Listing, is_work_tree: bool },
    Folder,
    Patch(Patch),
}

impl Source {
    /// No change at all, in a plain folder from which a policy's files are to be read.
    pub fn of_no_files(root: &Path) -> Self {
        Self::outside_git(root, vec![], Origin::Folder)
    }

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

    /// A unified diff of some of the manifest's files. `git apply` takes it, if their text is UTF-8.
    pub fn diff(&self, files: &[ChangedPath]) -> Result<String> {
        if let Origin::Patch(patch) = &self.origin {
            return Ok(patch.diff(files));
        }
        let (mut loader, mut diff) = (Loader::new(&self.store), String::new());
        for file in files {
            unified::write(&mut diff, file, &loader.sides(file)?);
        }
        Ok(diff)
    }

    /// How these files changed since an earlier head. `None` if that commit is gone, or was never one.
    pub fn diff_since(&self, old_head: &str, files: &[ChangedPath]) -> Result<Option<String>> {
        let mut objects = self.store.objects();
        let old_tree = match tree::of_commit(&mut objects, old_head) {
            Err(Error::MissingObject(_) | Error::UnknownRef(_)) => return Ok(None),
            found => found?,
        };
        let then = tree::find(&mut objects, &old_tree, files.iter().flat_map(|file| [&file.path, file.origin()]))?;
        let entry = |path: &str| then.get(&names::to_bytes(path)).map(ToString::to_string);
        let since = |file: &ChangedPath| match entry(&file.path) {
            None => ChangedPath { before: entry(file.origin()), ..file.clone() },
            before => ChangedPath { before, old_path: None, ..file.clone() },
        };
        let differs = |file: &ChangedPath| file.before != file.after || file.old_path.is_some();
        self.diff(&files.iter().map(since).filter(differs).collect::<Vec<_>>()).map(Some)
    }

    /// The head's first-parent commits that the base lacks, newest first. For [`Self::commits`].
    pub fn first_parents(&self) -> Result<Vec<String>> {
        let range = format!("{}..{}", self.manifest.commits.base, self.manifest.commits.head);
        let output = git::Git::run(git::sealed(&self.root).args(["rev-list", "--first-parent", &range]))?;
        Ok(git::line(&output).lines().map(str::to_owned).collect())
    }

    /// The matching files at the tip of the base, or on disk where there is no git. A link among them is an error.
    pub fn base_files(&self, patterns: &[String]) -> Result<BTreeMap<String, Vec<u8>>> {
        match &self.origin {
            Origin::Git { trees, .. } => base_files::in_tree(&self.store, &trees.base, patterns),
            Origin::Folder | Origin::Patch(_) => base_files::on_disk(&self.root, patterns),
        }
    }

    /// The names of the files at the base's root, or on disk where there is no git.
    pub fn base_root_names(&self) -> Result<Vec<String>> {
        let Origin::Git { trees, .. } = &self.origin else {
            let entries = std::fs::read_dir(&self.root).reading(&self.root)?.flatten();
            return Ok(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect());
        };
        let listing = tree::list(&mut self.store.objects(), &trees.base, &|path| !path.contains(&b'/'))?;
        Ok(listing.keys().map(|name| names::to_text(name)).collect())
    }

    /// The work tree's file at `path`, if it differs from the head commit's.
    pub fn uncommitted_edit(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Origin::Git { trees, is_work_tree: true, .. } = &self.origin else { return Ok(None) };
        let (name, mut objects, mut budget) = (names::to_bytes(path), self.store.objects(), limits::BASE_BYTES);
        let committed = tree::find(&mut objects, &trees.committed, [path])?;
        let current = tree::find(&mut objects, &trees.head, [path])?;
        match current.get(&name) {
            // Git knows nothing of it, or of a link or submodule on the way to it: it can only be an ignored file.
            None if committed.is_empty() && current.is_empty() => disk::read(&self.root, &name, &mut budget),
            Some(entry) if committed.get(&name).is_some_and(|old| old.id == entry.id) => Ok(None),
            Some(entry) if entry.mode == Mode::Link => Err(Error::Link(path.to_owned())),
            Some(entry) if entry.mode.is_file() => objects.read(&entry.id, |size| budget.spend(size)).map(Some),
            _ => Ok(None),
        }
    }

    /// Streams a tar archive of the head's files and, for a source in git, a `.git` of the merge base and the head.
    ///
    /// After an error, what was written may still look like a whole archive: throw it away.
    pub fn write_checkout(&self, out: impl Write) -> Result<()> {
        let mut archive = Archive::new(out);
        if let (Origin::Git { trees, unstored, .. }, Some(scratch)) = (&self.origin, &self.store.scratch) {
            archive.add_files(&self.store, &tree::list(&mut self.store.objects(), &trees.head, &|_| true)?)?;
            archive.add_files(&self.store, unstored)?;
            archive.add_git(scratch, &self.manifest.commits, &trees.head)?;
        } else {
            if let Origin::Patch(patch) = &self.origin {
                patch.require_applied()?;
            }
            let mut files = disk::walk(&self.root, |_| true, limits::TREE_ENTRIES)?;
            // A file under review belongs in the checkout even if it is ignored.
            let reviewed = self.manifest.files.iter().filter(|file| !file.is_deleted());
            let listed: BTreeSet<_> = files.iter().map(|(name, _)| name.clone()).collect();
            for name in reviewed.map(|file| names::to_bytes(&file.path)).filter(|name| !listed.contains(name)) {
                files.extend(disk::look(&self.root, &name)?.filter(|found| found.is_file()).map(|found| (name, found)));
            }
            let mut store = Store::default();
            let listing = disk::enter(&mut store, &self.root, files)?;
            archive.add_files(&store, &listing)?;
        }
        archive.finish()
    }
}
