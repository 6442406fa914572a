//! Writes the head's files as a tar archive, with just enough of a `.git` for `git diff`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tar::{Builder, EntryType, Header};

use super::error::Doing;
use super::git::{Git, USE_TEMPORARY_FILE};
use super::objects::{Store, read_up_to};
use super::scratch::Scratch;
use super::tree::{self, Listing, Mode};
use super::{Origin, Result, Source, disk, limits, names};
use crate::review::change::Commits;

const WRITE: &str = "write the checkout";

impl Source {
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
