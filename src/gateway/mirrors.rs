//! The mirrors on disk, held together below the size at which the kubelet would evict the gateway.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::source::{self, Error, Mirror, Room};

const KEPT_UNUSED: Duration = Duration::from_secs(24 * 3600);
/// A mirror that was asked for more lately than this may still be being read.
const IN_USE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Mirrors {
    folder: PathBuf,
    most_bytes: u64,
    cached: Arc<Mutex<HashMap<String, CachedMirror>>>,
}

struct CachedMirror {
    mirror: Arc<Mirror>,
    used: Instant,
    bytes: u64,
}

impl Mirrors {
    pub fn new(cache: &Path, cache_bytes: u64) -> std::io::Result<Self> {
        // A process that was killed may have left locks and half a fetch.
        let folder = cache.join("mirrors");
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir_all(&folder)?;
        // The rest is for what fetches write between two looks at their size.
        Ok(Self { folder, most_bytes: cache_bytes / 10 * 9, cached: Arc::default() })
    }

    pub fn git_dir(&self, key: &str) -> PathBuf {
        self.folder.join(key)
    }

    pub fn open(&self, key: &str) -> source::Result<Arc<Mirror>> {
        let mut cached = self.cached.lock();
        if let Some(known) = cached.get_mut(key) {
            known.used = Instant::now();
            return Ok(known.mirror.clone());
        }
        let room = MirrorRoom { mirrors: self.clone(), key: key.to_owned() };
        let mirror = Arc::new(Mirror::open(&self.git_dir(key))?.with_size_limit(self.most_bytes).within(room));
        cached.insert(key.to_owned(), CachedMirror { mirror: mirror.clone(), used: Instant::now(), bytes: 0 });
        Ok(mirror)
    }

    /// Whether this very mirror is still on disk. It then counts as used.
    pub fn keep(&self, key: &str, mirror: &Weak<Mirror>) -> bool {
        let mut cached = self.cached.lock();
        let same = cached.get_mut(key).filter(|known| Arc::as_ptr(&known.mirror) == mirror.as_ptr());
        same.map(|known| known.used = Instant::now()).is_some()
    }

    /// Drops the least recently used of the others until this mirror fits, with `more` bytes than it has now.
    pub fn make_room(&self, key: &str, more: u64) -> source::Result<()> {
        let needed = disk_usage(&self.git_dir(key)).saturating_add(more);
        let mut cached = self.cached.lock();
        let fits_alone = needed <= self.most_bytes;
        if let Some(own) = cached.get_mut(key) {
            own.used = Instant::now();
            own.bytes = if fits_alone { needed } else { needed.saturating_sub(more) };
        }
        if !fits_alone {
            return Err(Error::HISTORY_TOO_LARGE);
        }
        while cached.values().map(|each| each.bytes).sum::<u64>() > self.most_bytes {
            let idle = cached.iter().filter(|(_, each)| each.used.elapsed() >= IN_USE);
            let (oldest, _) = idle.min_by_key(|(_, each)| each.used).ok_or(Error::CacheFull)?;
            let oldest = oldest.clone();
            self.remove(&mut cached, &oldest);
        }
        Ok(())
    }

    fn remove(&self, cached: &mut HashMap<String, CachedMirror>, key: &str) {
        cached.remove(key);
        if let Err(error) = std::fs::remove_dir_all(self.git_dir(key)) {
            tracing::warn!(%error, "cannot remove a mirror");
        }
    }

    pub async fn prune_forever(self) {
        loop {
            tokio::time::sleep(KEPT_UNUSED / 24).await;
            tokio::task::block_in_place(|| {
                let mut cached = self.cached.lock();
                let unused = cached.iter().filter(|(_, each)| each.used.elapsed() >= KEPT_UNUSED);
                for key in unused.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
                    self.remove(&mut cached, &key);
                }
            });
        }
    }
}

struct MirrorRoom {
    mirrors: Mirrors,
    key: String,
}

impl Room for MirrorRoom {
    fn check(&self) -> source::Result<()> {
        self.mirrors.make_room(&self.key, 0)
    }

    fn settle(&self, fetched: source::Result<()>) -> source::Result<()> {
        let Self { mirrors, key } = self;
        // A fetch can end between two looks, with more than fits.
        let too_large = Err(Error::HISTORY_TOO_LARGE);
        if self.check() != too_large && fetched != too_large {
            return fetched;
        }
        // It may be full of old heads, or lack the room to repack. A fresh copy can then fit where this one never will.
        let mut cached = mirrors.cached.lock();
        if cached.get(key).is_some_and(|own| own.bytes > mirrors.most_bytes / 3) {
            mirrors.remove(&mut cached, key);
        }
        too_large
    }
}

/// In whole blocks, as the kubelet counts.
fn disk_usage(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let usage = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let inside = if metadata.is_dir() { disk_usage(&entry.path()) } else { 0 };
        Some(metadata.blocks() * 512 + inside)
    };
    entries.filter_map(usage).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEGABYTE: u64 = 1 << 20;

    #[test]
    fn idle_mirrors_make_room_oldest_first_and_one_in_use_never_does() {
        let folder = tempfile::tempdir().unwrap();
        let mirrors = Mirrors::new(folder.path(), 100 * MEGABYTE).unwrap();
        let grow = |key, megabytes| mirrors.open(key).and_then(|_| mirrors.make_room(key, megabytes * MEGABYTE));
        assert_eq!([grow("older", 40), grow("old", 40)], [Ok(()), Ok(())]);
        let older = Arc::downgrade(&mirrors.open("older").unwrap());
        assert_eq!(grow("new", 91), Err(Error::HISTORY_TOO_LARGE));
        assert_eq!(grow("new", 40), Err(Error::CacheFull));

        for (key, idle) in [("older", IN_USE * 2), ("old", IN_USE)] {
            mirrors.cached.lock().get_mut(key).unwrap().used -= idle;
        }
        assert_eq!(grow("new", 40), Ok(()));
        assert_eq!(["older", "old"].map(|key| mirrors.git_dir(key).exists()), [false, true]);
        mirrors.open("older").unwrap();
        assert!(!mirrors.keep("older", &older), "what was read from the first is not in the second");
    }
}
