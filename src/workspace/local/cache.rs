//! The cache on a laptop: a folder of files for each entry, which workspaces mount or copy and never write.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::toolchains::entries;
use crate::review::outcome::Cause;
use crate::workspace::cache::{CacheEntry, CacheKey, CacheLookup, Layer, Pack, Vacancy, failed};
use crate::workspace::tree::{self, Times};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const DEFAULT_BYTES: u64 = 20 << 30;
const SIZE_VARIABLE: &str = "REVIEWRUN_CACHE_SIZE";
const LOCK_PAUSE: Duration = Duration::from_millis(10);

const ENTRIES: &str = "entries";
const LOCKS: &str = "locks";
const FILES: &str = "files";
/// Written last. Its modification time is the entry's last use.
const SEAL: &str = "seal.json";

pub struct LocalCache {
    folder: PathBuf,
    most_bytes: u64,
    /// Entries that were made earlier are not used.
    oldest: SystemTime,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    made: SystemTime,
    contents: EntryContents,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct EntryContents {
    bytes: u64,
    /// Changes when a file is added, removed or written.
    stamp: u64,
}

impl LocalCache {
    /// In the user's cache folder. `None` if the environment names none, or allows it no room.
    pub fn of_user(is_fresh: bool) -> Result<Option<Self>, String> {
        let most_bytes = match env::var(SIZE_VARIABLE).ok().filter(|size| !size.is_empty()) {
            Some(size) => parse_size::parse_size(&size)
                .map_err(|_| format!("{SIZE_VARIABLE} is `{size}`; give a size such as 20Gi, or 0 for no cache"))?,
            None => DEFAULT_BYTES,
        };
        let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let Some(caches) = caches.filter(|_| most_bytes > 0) else { return Ok(None) };
        let oldest = if is_fresh { SystemTime::now() } else { SystemTime::now() - LIFETIME };
        Ok(Some(Self { folder: caches.join("reviewrun"), most_bytes, oldest }))
    }

    pub fn find(&self, key: &CacheKey, deadline: Instant) -> io::Result<CacheLookup<'_>> {
        if let Some(entry) = self.open(key) {
            return Ok(CacheLookup::Entry(Box::new(entry)));
        }
        for name in [ENTRIES, LOCKS] {
            DirBuilder::new().recursive(true).mode(0o700).create(self.folder.join(name))?;
        }
        let lock = File::create(self.folder.join(LOCKS).join(key.name.as_str()))?;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(LOCK_PAUSE),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(match self.open(key) {
            Some(entry) => CacheLookup::Entry(Box::new(entry)),
            None => CacheLookup::Vacancy(Box::new(LocalVacancy {
                cache: self,
                prefix: prefix(key, &key.versions[0]),
                lock,
            })),
        })
    }

    fn open(&self, key: &CacheKey) -> Option<LocalEntry> {
        let mut names: Vec<_> = self.entry_folders().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| name.starts_with(key.name.as_str()));
        key.versions.iter().find_map(|version| {
            let prefix = prefix(key, version);
            let mut candidates = names.iter().filter(|name| name.starts_with(&prefix));
            candidates.find_map(|name| self.open_folder(self.folder.join(ENTRIES).join(name)))
        })
    }

    fn open_folder(&self, folder: PathBuf) -> Option<LocalEntry> {
        let entry = LocalEntry::hold(folder).ok()?;
        let seal = Seal::read(&entry.folder)?;
        // After the clock was set back, its files would be newer than the checkout's.
        let is_current = (self.oldest..=SystemTime::now()).contains(&seal.made);
        if !is_current || EntryContents::of(&entry.folder.join(FILES), Path::new("")).ok()? != seal.contents {
            return None;
        }
        File::open(entry.folder.join(SEAL)).and_then(|seal| seal.set_modified(SystemTime::now())).ok()?;
        Some(entry)
    }

    fn entry_folders(&self) -> impl Iterator<Item = fs::DirEntry> {
        entries(&self.folder.join(ENTRIES))
    }

    /// Removes what has expired or was never finished, and then the least recently used until the others fit.
    fn evict(&self) {
        let expiry = SystemTime::now() - LIFETIME;
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let mut folders: Vec<_> = self.entry_folders().map(|entry| entry.path()).collect();
        folders.sort_by_cached_key(|folder| Reverse(modified(&folder.join(SEAL))));
        let mut room = self.most_bytes;
        for folder in folders {
            match Seal::read(&folder) {
                Some(seal) if seal.made > expiry && seal.contents.bytes <= room => room -= seal.contents.bytes,
                _ => _ = remove_unless_in_use(&folder),
            }
        }
        for lock in entries(&self.folder.join(LOCKS)).map(|lock| lock.path()) {
            if modified(&lock).is_some_and(|time| time < expiry) {
                _ = fs::remove_file(lock);
            }
        }
    }
}

fn prefix(key: &CacheKey, version: &str) -> String {
    format!("{}-{version}-", key.name)
}

fn remove_unless_in_use(folder: &Path) -> io::Result<()> {
    let lock = File::open(folder)?;
    lock.try_lock()?;
    tree::remove(folder, true)
}

impl Seal {
    fn read(entry: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(entry.join(SEAL)).ok()?).ok()
    }
}

impl EntryContents {
    /// Of all that `folder` holds, whose own name in the entry is `name`. It reads no file.
    fn of(folder: &Path, name: &Path) -> io::Result<Self> {
        let measure = |child: fs::DirEntry| -> io::Result<Self> {
            let (name, metadata) = (name.join(child.file_name()), child.metadata()?);
            let mut hasher = DefaultHasher::new();
            (&name, metadata.mode()).hash(&mut hasher);
            if !metadata.is_dir() {
                (metadata.len(), metadata.modified()?).hash(&mut hasher);
            }
            let own = Self { bytes: metadata.blocks() * 512 / metadata.nlink().max(1), stamp: hasher.finish() };
            if metadata.is_dir() { Ok(own.plus(&Self::of(&child.path(), &name)?)) } else { Ok(own) }
        };
        let children = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        children.into_par_iter().map(measure).try_reduce(Self::default, |sum, next| Ok(sum.plus(&next)))
    }

    fn plus(&self, other: &Self) -> Self {
        Self { bytes: self.bytes + other.bytes, stamp: self.stamp.wrapping_add(other.stamp) }
    }
}

struct LocalEntry {
    folder: PathBuf,
    /// A shared lock on the folder.
    in_use: Arc<File>,
}

impl LocalEntry {
    fn hold(folder: PathBuf) -> io::Result<Self> {
        let in_use = File::open(&folder)?;
        in_use.try_lock_shared()?;
        Ok(Self { folder, in_use: Arc::new(in_use) })
    }
}

impl CacheEntry for LocalEntry {
    fn write(&self, out: &mut dyn Write) -> Result<(), Cause> {
        let files = self.folder.join(FILES);
        let names = fs::read_dir(&files).map_err(failed)?.flatten();
        let names: Vec<_> = names.map(|name| name.file_name().to_string_lossy().into_owned()).collect();
        tree::pack(&files, &names, out).map_err(failed)
    }

    fn discard(&self) {
        _ = fs::remove_file(self.folder.join(SEAL));
    }

    fn layer(&self) -> Option<Layer> {
        Some(Layer { folder: self.folder.join(FILES), in_use: self.in_use.clone() })
    }
}

struct LocalVacancy<'a> {
    cache: &'a LocalCache,
    prefix: String,
    lock: File,
}

impl LocalVacancy<'_> {
    /// Each filling has a folder of its own, since a review may still use the one that it replaces.
    fn fill_new_folder(&self, pack: Pack) -> io::Result<LocalEntry> {
        let folder = tempfile::Builder::new().prefix(&self.prefix).tempdir_in(self.cache.folder.join(ENTRIES))?;
        let entry = LocalEntry::hold(folder.path().to_owned())?;
        let files = entry.folder.join(FILES);
        unpack_from(pack, &files)?;
        let seal = Seal { made: SystemTime::now(), contents: EntryContents::of(&files, Path::new(""))? };
        for earlier in self.cache.entry_folders() {
            if earlier.file_name().as_encoded_bytes().starts_with(self.prefix.as_bytes()) {
                _ = fs::remove_file(earlier.path().join(SEAL));
            }
        }
        fs::write(entry.folder.join(SEAL), serde_json::to_vec(&seal)?)?;
        _ = folder.keep();
        Ok(entry)
    }
}

impl Vacancy for LocalVacancy<'_> {
    fn fill(self: Box<Self>, pack: Pack) -> Result<(), Cause> {
        let filled = self.fill_new_folder(pack);
        drop(self.lock);
        self.cache.evict();
        filled.map(drop).map_err(failed)
    }
}

fn unpack_from(pack: Pack, folder: &Path) -> io::Result<()> {
    let (reader, mut writer) = io::pipe()?;
    thread::scope(|scope| {
        let unpacking = scope.spawn(move || {
            let mut reader = io::BufReader::with_capacity(1 << 16, reader);
            tree::unpack(&mut reader, folder, Times::Past)?;
            io::copy(&mut reader, &mut io::sink())
        });
        let packed = pack(&mut writer).map_err(|cause| io::Error::other(cause.message));
        drop(writer);
        unpacking.join().expect("unpacking does not panic").and(packed)
    })
}
