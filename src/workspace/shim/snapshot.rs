//! A copy of the workspace's files that the workload cannot reach, to put them back from.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::workspace::tree;

pub struct Snapshot {
    /// Every file's bytes. It has no name, and the shim's descriptors are closed to other processes.
    store: File,
    /// By absolute path, so that a folder comes just before what it holds.
    entries: BTreeMap<PathBuf, Entry>,
}

struct Entry {
    saved: Metadata,
    offset: u64,
    link: Option<PathBuf>,
    /// Of the file that last stood there with the saved content.
    stamp: Stamp,
}

/// A write changes this. Before Linux 6.13 the change time moves only every few milliseconds, in which the base's file
/// can take the place, inode and size of the head's. The modification time tells those two apart.
type Stamp = (u64, u64, [i64; 4]);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()])
}

impl Snapshot {
    pub fn take(root: &Path, folders: &[String]) -> io::Result<Self> {
        let (mut store, mut entries) = (tempfile::tempfile_in(root)?, BTreeMap::new());
        let mut waiting: Vec<_> = folders.iter().map(|folder| root.join(folder)).collect();
        while let Some(path) = waiting.pop() {
            let (saved, offset) = (path.symlink_metadata()?, store.stream_position()?);
            let link = saved.is_symlink().then(|| fs::read_link(&path)).transpose()?;
            if saved.is_dir() {
                waiting.extend(children(&path)?);
            } else if saved.is_file() {
                io::copy(&mut File::open(&path)?, &mut store)?;
            } else if link.is_none() {
                continue;
            }
            entries.insert(path, Entry { stamp: stamp(&saved), saved, offset, link });
        }
        Ok(Self { store, entries })
    }

    /// Makes `to` what `from` was. Where the two are one, only what has changed is written.
    pub fn restore(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let mut waiting = vec![to.to_owned()];
        while let Some(path) = waiting.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            match self.entries.get(&path) {
                Some(entry) if entry.saved.is_dir() && found.is_dir() => {
                    fs::set_permissions(&path, folder_rights(&entry.saved))?;
                    waiting.extend(children(&path)?);
                }
                Some(entry) if entry.stamp == stamp(&found) => {}
                _ => tree::remove(&path, true)?,
            }
        }
        for (saved_as, entry) in self.entries.range_mut(from.to_owned()..) {
            let Ok(inside) = saved_as.strip_prefix(from) else { break };
            let path: PathBuf = to.components().chain(inside.components()).collect();
            if path.symlink_metadata().is_err() {
                entry.write(&self.store, &path)?;
                if from == to {
                    entry.stamp = stamp(&path.symlink_metadata()?);
                }
            }
        }
        Ok(())
    }
}

impl Entry {
    fn write(&self, mut store: &File, path: &Path) -> io::Result<()> {
        if let Some(target) = &self.link {
            return symlink(target, path);
        }
        if self.saved.is_dir() {
            return fs::create_dir(path).and_then(|()| fs::set_permissions(path, folder_rights(&self.saved)));
        }
        let mut file = File::create_new(path)?;
        store.seek(SeekFrom::Start(self.offset))?;
        io::copy(&mut store.take(self.saved.len()), &mut file)?;
        file.set_permissions(self.saved.permissions())?;
        // Build tools then find what `setup` built as fresh as it was.
        file.set_modified(self.saved.modified()?)
    }
}

fn folder_rights(saved: &Metadata) -> Permissions {
    Permissions::from_mode(saved.mode() | 0o700)
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
