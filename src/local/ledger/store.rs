//! The ledgers' files: one for each branch, in `reviewrun/` under the git folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::LocalLedger;
use super::reflog::Reflog;
use crate::local::git;
use crate::review::digest::digest;
use crate::review::record::Record;

const FOLDER: &str = "reviewrun";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredLedger<L = LocalLedger> {
    format: u32,
    branch: String,
    /// The newest entry of the branch's reflog when this was written.
    mark: Option<String>,
    ledger: L,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

/// One branch's file.
pub struct LedgerStore {
    pub branch: String,
    root: PathBuf,
    folder: PathBuf,
    reflog: Reflog,
    lock: Option<File>,
    /// The file that the ledger was read from.
    read_from: Option<PathBuf>,
}

impl LedgerStore {
    pub fn of(root: &Path, git_dir: &Path, branch: String) -> Self {
        let reflog = Reflog::of(root, &branch);
        Self { branch, root: root.to_owned(), folder: git_dir.join(FOLDER), reflog, lock: None, read_from: None }
    }

    /// Keeps other writers out until this is dropped. Calls `waiting` if one is at work. Lock before loading.
    pub fn lock(&mut self, waiting: impl FnOnce(&str)) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.path().with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {
                waiting(&format!("Waiting for another reviewrun that is at work on {}.", self.branch));
                lock.lock()?;
            }
        }
        self.lock = Some(lock);
        Ok(())
    }

    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    /// The ledger under this name or a former one, unless that was another branch's.
    pub fn load(&mut self) -> anyhow::Result<LocalLedger> {
        let own = read(&self.path())?.filter(|stored| self.is_same_work(stored));
        let found = match own {
            Some(stored) => Some((self.path(), stored)),
            None => self.under_a_former_name()?,
        };
        let (path, stored) = found.unzip();
        self.read_from = path;
        Ok(stored.map(|stored| stored.ledger).unwrap_or_default())
    }

    /// A branch that was deleted and checked out again still has the commits that were reviewed.
    fn is_same_work(&self, stored: &StoredLedger) -> bool {
        let last = stored.ledger.record.rounds.last().map(|round| &round.commits);
        let mut own_commit = last.iter().filter(|commits| commits.head != commits.merge_base);
        let name = format!("refs/heads/{}", self.branch);
        let is_ancestor = |of: &str, commit| git::ask(&self.root, &["merge-base", "--is-ancestor", commit, of]).is_ok();
        // Once merged, those commits are in every new branch.
        let is_merged = |commit| is_ancestor(&stored.ledger.base, commit);
        !self.reflog.began_after(stored.mark.as_ref())
            || own_commit.any(|commits| is_ancestor(&name, &commits.head) && !is_merged(&commits.head))
    }

    fn under_a_former_name(&self) -> anyhow::Result<Option<(PathBuf, StoredLedger)>> {
        for name in self.reflog.former_names() {
            for path in files(&self.folder).filter(|path| is_named(path, name)) {
                if let Some(stored) = read(&path)?.filter(|stored| self.reflog.holds(stored.mark.as_ref())) {
                    return Ok(Some((path, stored)));
                }
            }
        }
        Ok(None)
    }

    /// A crash leaves the old file or the new one, never a part.
    pub fn save(&mut self, ledger: &LocalLedger) -> anyhow::Result<()> {
        let path = self.path();
        self.write(&path, ledger).with_context(|| format!("cannot write the ledger {}", path.display()))?;
        self.read_from = Some(path);
        Ok(())
    }

    /// Replaces the branch's file, whatever has become of it.
    pub fn overwrite(&mut self, ledger: &LocalLedger) -> anyhow::Result<()> {
        self.read_from = Some(self.path());
        self.save(ledger)
    }

    fn write(&self, path: &Path, ledger: &LocalLedger) -> io::Result<()> {
        let stored =
            StoredLedger { format: FORMAT, branch: self.branch.clone(), mark: self.reflog.newest().cloned(), ledger };
        // The lock makes this name ours alone.
        let draft = path.with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(&stored)?)?;
        file.sync_data()?;
        if self.read_from.as_deref() != Some(path) {
            if path.exists() {
                // An earlier branch of this name. It still counts in `stats`, and may live on under another name.
                fs::rename(path, path.with_extension(format!("{}.json", jiff::Timestamp::now().as_nanosecond())))?;
            }
            if let Some(former) = &self.read_from {
                fs::rename(former, path)?;
            }
        }
        fs::rename(draft, path)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", stem(&self.branch)))
    }
}

/// The record of every branch that was ever reviewed here.
pub fn records(root: &Path) -> anyhow::Result<Vec<Record>> {
    all(&git::common_dir(root)?).map(|kept| Ok(kept?.ledger.record)).collect()
}

/// A ledger as its file has it, whatever has become of its branch.
pub struct KeptLedger {
    /// The file's name, without its extension.
    pub name: String,
    pub branch: String,
    pub ledger: LocalLedger,
}

impl KeptLedger {
    fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(read(path)?.map(|stored| Self { name, branch: stored.branch, ledger: stored.ledger }))
    }

    /// Whether other work has been reviewed under its branch's name since.
    pub fn is_of_an_earlier_branch(&self) -> bool {
        self.name != stem(&self.branch)
    }
}

pub fn all(git_dir: &Path) -> impl Iterator<Item = anyhow::Result<KeptLedger>> + use<> {
    files(&git_dir.join(FOLDER)).filter_map(|path| KeptLedger::read(&path).transpose())
}

/// By its [`KeptLedger::name`].
pub fn named(git_dir: &Path, name: &str) -> anyhow::Result<Option<KeptLedger>> {
    let path = files(&git_dir.join(FOLDER)).find(|path| path.file_stem().is_some_and(|stem| stem == name));
    path.map_or(Ok(None), |path| KeptLedger::read(&path))
}

/// Readable, short, and distinct even where the file system ignores letter case.
fn stem(branch: &str) -> String {
    let readable: String = branch.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{readable}-{}", digest(branch, 16))
}

fn is_named(path: &Path, branch: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&stem(branch)))
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

fn read(path: &Path) -> anyhow::Result<Option<StoredLedger>> {
    let name = path.display();
    let bytes = match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        bytes => bytes.with_context(|| format!("cannot read the ledger {name}"))?,
    };
    match serde_json::from_slice::<StoredLedger>(&bytes) {
        Ok(stored) if stored.format == FORMAT => Ok(Some(stored)),
        _ if serde_json::from_slice::<Version>(&bytes).is_ok_and(|version| version.format > FORMAT) => {
            bail!("a newer reviewrun wrote the ledger {name}; upgrade this one")
        }
        damaged => bail!(
            "the ledger {name} is damaged ({}). Restore it, or move it away to start afresh without its waivers and open findings",
            damaged.map_or_else(|error| error.to_string(), |stored| format!("format {}", stored.format))
        ),
    }
}
