//! Writes one side's files as a tar archive, with just enough of a `.git` for `git diff`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tar::{Builder, EntryType, Header};

use super::error::Doing;
use super::git::{self, Git, USE_TEMPORARY_FILE};
use super::objects::{Store, read_up_to};
use super::scratch::Scratch;
use super::tree::{self, Listing, Mode};
use super::{Error, Origin, Result, Source, disk, limits, names};
use crate::review::change::{Commits, Side};

const WRITE: &str = "write the checkout";

impl Source {
    /// Streams a tar archive of the head's files and, for a source in git, a `.git` of the merge base and the head.
    ///
    /// After an error, what was written may still look like a whole archive: throw it away.
    pub fn write_checkout(&self, out: impl Write) -> Result<()> {
        self.write_side(Side::Head, out)
    }

    /// As [`Self::write_checkout`], for either side. The base's `.git` knows nothing of the head.
    pub fn write_side(&self, side: Side, out: impl Write) -> Result<()> {
        let mut archive = Archive::new(out);
        let (own_store, files) = self.files_of(side)?;
        archive.add_files(own_store.as_ref().unwrap_or(&self.store), &files)?;
        if let (Origin::Git { trees, .. }, Some(scratch)) = (&self.origin, &self.store.scratch) {
            let commits = &self.manifest.commits;
            match side {
                Side::Head => archive.add_git(scratch, commits, &trees.head)?,
                Side::Base => {
                    let only_base = Commits { head: commits.merge_base.clone(), ..commits.clone() };
                    archive.add_git(scratch, &only_base, &trees.merge_base)?;
                }
            }
        }
        archive.finish()
    }

    /// Only the wanted files, and `folder` (empty for the root) if the side has it. Equal files give equal bytes.
    pub fn write_some(&self, side: Side, wanted: &dyn Fn(&str) -> bool, folder: &str, out: impl Write) -> Result<()> {
        let mut archive = Archive { time: 0, ..Archive::new(out) };
        let (own_store, mut files) = self.files_of(side)?;
        let prefix = format!("{folder}/");
        if files.keys().any(|name| name.starts_with(prefix.as_bytes())) {
            archive.add(Path::new(folder), Mode::Folder, 0, &mut io::empty())?;
        }
        files.retain(|name, _| wanted(&names::to_text(name)));
        archive.add_files(own_store.as_ref().unwrap_or(&self.store), &files)?;
        archive.finish()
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
    fn files_of(&self, side: Side) -> Result<(Option<Store>, Listing)> {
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
                let mut store = Store::default();
                let files = disk::enter(&mut store, &self.root, self.files_on_disk()?)?;
                Ok((Some(store), files))
            }
        }
    }

    fn files_on_disk(&self) -> Result<disk::Files> {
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

struct Archive<W: Write> {
    tar: Builder<W>,
    /// One time for all files, so that build tools see none as newer than another.
    time: u64,
}

impl<W: Write> Archive<W> {
    fn new(out: W) -> Self {
        Self { tar: Builder::new(out), time: jiff::Timestamp::now().as_second().unsigned_abs() }
    }

    /// Blobs as they are stored: `git archive` would let the change's attributes drop or rewrite files.
    fn add_files(&mut self, store: &Store, files: &Listing) -> Result<()> {
        let (mut objects, mut budget) = (store.objects(), limits::CHECKOUT_BYTES);
        for (name, entry) in files {
            let path = names::as_path(name);
            if entry.mode == Mode::Submodule {
                self.add(path, Mode::Folder, 0, &mut io::empty())?;
            } else {
                objects.stream(&entry.id, |size, content| {
                    budget.spend(size)?;
                    self.add(path, entry.mode, size, content)
                })?;
            }
        }
        Ok(())
    }

    /// A shallow repository of the merge base and the head, whose index holds `tree`.
    fn add_git(&mut self, scratch: &Scratch, commits: &Commits, tree: &str) -> Result<()> {
        let Commits { merge_base, head, .. } = commits;
        let mut ids: Vec<_> = [merge_base, head].into_iter().filter(|id| !id.is_empty()).collect();
        ids.dedup();
        let made = tempfile::tempdir_in(scratch.path()).doing(USE_TEMPORARY_FILE)?;
        let cuts = ids.iter().map(|id| format!("--shallow {id}\n"));
        let wanted: String = cuts.chain(ids.iter().map(|id| format!("{id}\n"))).chain([format!("{tree}\n")]).collect();
        let mut pack = scratch.git();
        pack.settings(["pack.compression=1"]).args(["pack-objects", "--quiet", "--revs", "--window=0"]);
        pack.arg(made.path().join("pack")).input(wanted.as_bytes())?.run()?;
        scratch.git().env("GIT_INDEX_FILE", made.path().join("index")).args(["read-tree", tree]).run()?;

        for file in fs::read_dir(made.path()).doing(USE_TEMPORARY_FILE)? {
            let file = file.doing(USE_TEMPORARY_FILE)?;
            let folder = if file.file_name() == "index" { ".git" } else { ".git/objects/pack" };
            let (size, mut content) = disk::open(&file.path())?;
            self.add(&Path::new(folder).join(file.file_name()), Mode::File, size, &mut content)?;
        }
        self.add(Path::new(".git/refs/heads"), Mode::Folder, 0, &mut io::empty())?;
        self.add_text(".git/config", &format!("{}[advice]\ngraftFileDeprecated = false\n", scratch.format()))?;
        self.add_text(".git/HEAD", if head.is_empty() { "ref: refs/heads/main" } else { head })?;
        if let Some(oldest) = ids.first() {
            self.add_text(".git/shallow", oldest)?;
        }
        if ids.len() == 2 {
            // The commits between the two are left out. The graft joins them, so that `BASE...HEAD` works.
            self.add_text(".git/info/grafts", &format!("{head} {merge_base}"))?;
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.tar.into_inner().and_then(|mut out| out.flush()).doing(WRITE)
    }

    fn add_text(&mut self, path: &str, text: &str) -> Result<()> {
        let line = format!("{text}\n");
        self.add(Path::new(path), Mode::File, line.len() as u64, &mut line.as_bytes())
    }

    fn add(&mut self, path: &Path, mode: Mode, size: u64, content: &mut dyn Read) -> Result<()> {
        let mut header = Header::new_gnu();
        header.set_mode(if mode == Mode::File { 0o644 } else { 0o755 });
        header.set_mtime(self.time);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(if mode.is_file() { size } else { 0 });
        if mode == Mode::Link {
            limits::PATH_BYTES.check(size)?;
            header.set_entry_type(EntryType::Symlink);
            return self.tar.append_link(&mut header, path, names::as_path(&read_up_to(size, content)?)).doing(WRITE);
        }
        header.set_entry_type(if mode.is_file() { EntryType::Regular } else { EntryType::Directory });
        self.tar.append_data(&mut header, path, content).doing(WRITE)
    }
}
