//! Writes one side's files as a tar archive, with just enough of a `.git` for `git diff` and `git describe`.

mod ancestry;
mod git_folder;
mod tags;
mod way_back;

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tar::{Builder, EntryType, Header};

use self::git_folder::GitFolder;
use super::error::Doing;
use super::git::objects::{ContentStore, read_up_to};
use super::git::tree::{self, FileMode, TreeListing};
use super::git::{self, Git};
use super::limits::{self, Limit};
use super::{CheckoutExtras, Error, Origin, Result, Source, disk, names};
use crate::review::change::Side;

const WRITE: &str = "write the checkout";

impl Source {
    /// Streams a tar archive of the head's files and, for a source in git, a `.git` of the merge base and the head.
    ///
    /// After an error, what was written may still look like a whole archive: throw it away.
    pub fn write_checkout(&self, out: impl Write) -> Result<()> {
        self.write_side(Side::Head, &CheckoutExtras::default(), out)
    }

    /// As [`Self::write_checkout`], for either side and with its extras. The base's `.git` knows nothing of the head.
    pub fn write_side(&self, side: Side, extras: &CheckoutExtras, out: impl Write) -> Result<()> {
        let mut archive = Archive::new(out);
        for part in self.parts(side, extras, PathBuf::new()) {
            let (own_store, files) = part.source.files_of(part.side)?;
            archive.add_files(&part, own_store.as_ref(), &files)?;
            if let Some(git_folder) = part.git_folder()? {
                archive.add_git(&part.top.join(".git"), &git_folder)?;
            }
        }
        archive.finish()
    }

    /// Only the wanted files, and `folder` (empty for the root) if the side has it. Equal files give equal bytes.
    pub fn write_some(
        &self,
        side: Side,
        extras: &CheckoutExtras,
        wanted: &dyn Fn(&str) -> bool,
        folder: &str,
        out: impl Write,
    ) -> Result<()> {
        let mut archive = Archive { time: 0, ..Archive::new(out) };
        let prefix = format!("{folder}/");
        for part in self.parts(side, extras, PathBuf::new()) {
            let (own_store, mut files) = part.source.files_of(part.side)?;
            let path_of = |name: &[u8]| names::to_text(names::of_path(&part.top.join(names::as_path(name))));
            if !folder.is_empty() && files.keys().any(|name| path_of(name).starts_with(&prefix)) {
                archive.add(Path::new(folder), FileMode::Folder, 0, &mut io::empty())?;
            }
            files.retain(|name, _| wanted(&path_of(name)));
            archive.add_files(&part, own_store.as_ref(), &files)?;
        }
        archive.finish()
    }

    /// This repository, and then its submodules at any depth.
    fn parts<'a>(&'a self, side: Side, extras: &'a CheckoutExtras, top: PathBuf) -> Vec<CheckoutPart<'a>> {
        let mut parts = vec![CheckoutPart { source: self, side, extras, top: top.clone() }];
        for (name, (submodule, extras)) in &extras.submodules {
            parts.extend(submodule.parts(Side::Head, extras, top.join(names::as_path(name))));
        }
        parts
    }

    /// The merge base and then its first parents, `count` commits at most. Empty if there is no merge base.
    pub fn merge_base_and_ancestors(&self, count: usize) -> Result<Vec<String>> {
        let merge_base = &self.manifest.commits.merge_base;
        let Some(git_dir) = self.git_dir().filter(|_| !merge_base.is_empty()) else { return Ok(Vec::new()) };
        let arguments = ["rev-list", "--first-parent", &format!("--max-count={count}"), merge_base];
        let output = git::sealed(git_dir).args(arguments).run()?;
        Ok(git::line(&output).lines().map(str::to_owned).collect())
    }

    /// A side's files, with the store that holds them unless that is the source's own.
    fn files_of(&self, side: Side) -> Result<(Option<ContentStore>, TreeListing)> {
        let list = |tree| tree::list(&mut self.store.objects(), tree, &|_| true);
        match (&self.origin, side) {
            (Origin::Git { trees, .. }, Side::Base) => Ok((None, list(&trees.merge_base)?)),
            (Origin::Git { trees, unstored, .. }, Side::Head) => {
                let mut files = list(&trees.head)?;
                files.extend(unstored.clone());
                Ok((None, files))
            }
            (Origin::Folder | Origin::Patch(_), Side::Base) => Err(Error::NoBase),
            (Origin::Folder | Origin::Patch(_), Side::Head) => {
                let mut store = ContentStore::default();
                let files = disk::enter(&mut store, &self.root, self.files_on_disk()?)?;
                Ok((Some(store), files))
            }
        }
    }

    fn files_on_disk(&self) -> Result<disk::DiskFiles> {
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
        Ok(files)
    }
}

/// One repository of a checkout.
struct CheckoutPart<'a> {
    source: &'a Source,
    side: Side,
    extras: &'a CheckoutExtras,
    /// Its place in the archive.
    top: PathBuf,
}

impl CheckoutPart<'_> {
    fn git_folder(&self) -> Result<Option<GitFolder>> {
        let Source { origin, store, manifest, .. } = self.source;
        let (Origin::Git { common_dir, trees, .. }, Some(scratch)) = (origin, &store.scratch) else { return Ok(None) };
        let mut commits = manifest.commits.clone();
        if self.side == Side::Base {
            commits.head.clone_from(&commits.merge_base);
        }
        let replaced: Vec<_> = self.extras.lfs_files.keys().map(Vec::as_slice).collect();
        GitFolder::new(common_dir, scratch, &commits, trees.of(self.side), &replaced).map(Some)
    }
}

struct Archive<W: Write> {
    tar: Builder<W>,
    /// One time for all files, so that build tools see none as newer than another.
    time: u64,
    bytes_left: Limit,
}

impl<W: Write> Archive<W> {
    fn new(out: W) -> Self {
        Self {
            tar: Builder::new(out),
            time: jiff::Timestamp::now().as_second().unsigned_abs(),
            bytes_left: limits::CHECKOUT_BYTES,
        }
    }

    /// Blobs as they are stored: `git archive` would let the change's attributes drop or rewrite files.
    fn add_files(&mut self, part: &CheckoutPart, own_store: Option<&ContentStore>, files: &TreeListing) -> Result<()> {
        let mut objects = own_store.unwrap_or(&part.source.store).objects();
        for (name, entry) in files {
            let path = part.top.join(names::as_path(name));
            let mut add = |size: u64, content: &mut dyn Read| {
                self.bytes_left.spend(size)?;
                self.add(&path, entry.mode, size, content)
            };
            if entry.mode == FileMode::Submodule {
                add(0, &mut io::empty())?;
            } else if let Some(file) = part.extras.lfs_files.get(name) {
                let (size, mut content) = disk::open(file)?;
                add(size, &mut content)?;
            } else {
                objects.stream(&entry.id, add)?;
            }
        }
        Ok(())
    }

    fn add_git(&mut self, top: &Path, git_folder: &GitFolder) -> Result<()> {
        for (name, file) in git_folder.binary_files()? {
            let (size, mut content) = disk::open(&file)?;
            self.add(&top.join(name), FileMode::File, size, &mut content)?;
        }
        for (name, text) in git_folder.text_files() {
            self.add(&top.join(name), FileMode::File, text.len() as u64, &mut text.as_bytes())?;
        }
        self.add(&top.join("refs/heads"), FileMode::Folder, 0, &mut io::empty())
    }

    fn finish(self) -> Result<()> {
        self.tar.into_inner().and_then(|mut out| out.flush()).doing(WRITE)
    }

    fn add(&mut self, path: &Path, mode: FileMode, size: u64, content: &mut dyn Read) -> Result<()> {
        let mut header = Header::new_gnu();
        header.set_mode(if mode == FileMode::File { 0o644 } else { 0o755 });
        header.set_mtime(self.time);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(if mode.is_file() { size } else { 0 });
        if mode == FileMode::Link {
            limits::PATH_BYTES.check(size)?;
            header.set_entry_type(EntryType::Symlink);
            return self.tar.append_link(&mut header, path, names::as_path(&read_up_to(size, content)?)).doing(WRITE);
        }
        header.set_entry_type(if mode.is_file() { EntryType::Regular } else { EntryType::Directory });
        self.tar.append_data(&mut header, path, content).doing(WRITE)
    }
}
