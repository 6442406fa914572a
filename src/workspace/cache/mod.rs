//! What outlives a workspace: installs, compilers' caches and small results of the base.
//!
//! An entry is a function of its [`CacheKey`] alone. A cache that fails costs time and nothing else.

mod digesting;
mod key;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::digesting::Digesting;
pub use self::key::{CacheKey, build};
use super::Side;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;

/// Another reviewer holds a result's vacancy only while it writes.
const RESULT_PATIENCE: Duration = Duration::from_secs(10);

/// Which of a reviewer's entries is meant. Only the cache turns that into a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// What this side's install leaves.
    Install(Side),
    /// What a run of the base left in `workspace.keep`, for use on this side.
    Keep(Side),
    BaseResult(String),
}

pub trait Cache: Send + Sync {
    /// Waits, until the deadline at most, while another reviewer holds the vacancy.
    fn find(&self, reviewer: &Reviewer, slot: &Slot, deadline: Instant) -> CacheLookup<'_>;
}

pub enum CacheLookup<'a> {
    Entry(Box<dyn CacheEntry + 'a>),
    Vacancy(Box<dyn Vacancy + 'a>),
    /// This cannot be cached.
    Nothing,
}

pub trait CacheEntry {
    /// Writes its files as a tar stream. It fails, perhaps only at the end, if they are damaged.
    fn write(&self, out: &mut dyn Write) -> Result<(), Cause>;

    /// Takes it out of the cache.
    fn discard(&self);

    /// Its files, if they lie on this machine.
    fn layer(&self) -> Option<Layer> {
        None
    }
}

/// Writes a tar stream.
pub type Pack<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<(), Cause>;

/// The right to make a missing entry. Others wait until it is filled or dropped.
pub trait Vacancy {
    /// Nothing is stored unless `pack` succeeds.
    fn fill(self: Box<Self>, pack: Pack) -> Result<(), Cause>;
}

/// A folder to be mounted read-only. It is not evicted while this value or a clone lives.
#[derive(Clone)]
pub struct Layer {
    pub folder: PathBuf,
    pub in_use: Arc<File>,
}

pub fn failed(error: impl std::fmt::Display) -> Cause {
    Cause::new(Reason::CacheFailed, error.to_string())
}

pub(super) fn read_result(cache: &dyn Cache, reviewer: &Reviewer, name: &str) -> Option<Vec<u8>> {
    let CacheLookup::Entry(entry) = find_result(cache, reviewer, name) else { return None };
    let mut tar = Vec::new();
    let result = entry.write(&mut tar).ok().and_then(|()| first_file(&tar));
    if result.is_none() {
        entry.discard();
    }
    result
}

pub(super) fn keep_result(cache: &dyn Cache, reviewer: &Reviewer, name: &str, bytes: &[u8]) {
    if let CacheLookup::Vacancy(vacancy) = find_result(cache, reviewer, name) {
        _ = vacancy.fill(&mut |out| pack_result(bytes, out).map_err(failed));
    }
}

fn find_result<'a>(cache: &'a dyn Cache, reviewer: &Reviewer, name: &str) -> CacheLookup<'a> {
    cache.find(reviewer, &Slot::BaseResult(name.to_owned()), Instant::now() + RESULT_PATIENCE)
}

fn pack_result(bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o600);
    header.set_size(bytes.len() as u64);
    let mut tar = tar::Builder::new(out);
    tar.append_data(&mut header, "result", bytes)?;
    tar.finish()
}

fn first_file(tar: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    tar::Archive::new(tar).entries().ok()?.next()?.ok()?.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
