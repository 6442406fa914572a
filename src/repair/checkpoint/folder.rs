//! A repair's folder in the history: its files, its lock, and the branch that it belongs to.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::BranchTip;
use super::history::{History, REPAIRS};
use crate::local::ledger::Reflog;
use crate::repair::replacement::Replacement;

/// The files of a repair's folder. It counts once it has a start. Its changes then replace the whole state before it.
pub const START: &str = "start.json";
pub const BEFORE: &str = "before.json";
pub const CHANGES: &str = "changes.json";
/// How long an undo waits for a repair whose `fix` was just killed to be recorded.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub position: BranchTip,
    /// The newest entry of the branch's reflog, which tells it from another branch of the same name.
    pub mark: Option<String>,
}

impl Start {
    fn is_on(&self, branch: &str, reflog: &Reflog) -> bool {
        if self.position.branch == branch {
            return !reflog.began_after(self.mark.as_ref());
        }
        reflog.former_names().contains(&self.position.branch.as_str()) && reflog.holds(self.mark.as_ref())
    }
}

/// Keeps an undo away from the repair in this folder, for as long as the result lives.
pub fn hold(folder: &Path) -> std::io::Result<File> {
    let lock = File::open(folder)?;
    lock.lock_shared()?;
    Ok(lock)
}

pub fn await_end(folder: &Path) -> anyhow::Result<File> {
    let (lock, started) = (File::open(folder)?, Instant::now());
    while lock.try_lock().is_err() {
        ensure!(started.elapsed() < PATIENCE, "a repair is under way; wait for it, or stop it");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(lock)
}

/// Oldest first.
pub fn repairs_of(root: &Path, branch: &str) -> anyhow::Result<Vec<PathBuf>> {
    let reflog = Reflog::of(root, branch);
    let mut repairs = Vec::new();
    for folder in History::of(root)?.list(REPAIRS) {
        if read::<Start>(&folder, START)?.is_some_and(|start| start.is_on(branch, &reflog)) {
            repairs.push(folder);
        }
    }
    Ok(repairs)
}

pub fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> anyhow::Result<Option<T>> {
    let path = folder.join(name);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = || format!("{} is damaged; move its folder away to go on without that repair", path.display());
    serde_json::from_slice(&bytes).map(Some).with_context(damaged)
}

pub fn write(folder: &Path, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(Replacement::bytes(folder, Path::new(name), &serde_json::to_vec(value)?)?.commit()?)
}
