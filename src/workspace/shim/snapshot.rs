//! A copy of the workspace's files that the workload cannot reach, to put them back from.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::workspace::tree;

pub struct WorkspaceSnapshot {
    /// The bytes of every file that no layer holds. It has no name, and the shim's descriptors are closed to other processes.
    store: File,
    /// By absolute path, so that a folder comes just before what it holds.
    entries: BTreeMap<PathBuf, SavedEntry>,
}

struct SavedEntry {
    saved: Metadata,
    content: SavedContent,
    /// Of the file that last stood there with the saved content.
    stamp: Stamp,
}

enum SavedContent {
    Folder,
    Link(PathBuf),
    /// At this offset of the store.
    Stored(u64),
    /// In this file of a layer, which nothing can write.
    InLayer(PathBuf),
}

/// A write changes this. Before Linux 6.13 the change time moves only every few milliseconds, in which the base's file
/// can take the place, inode and size of the head's. The modification time tells those two apart.
type Stamp = (u64, u64, [i64; 4]);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), times(file))
}

fn times(file: &Metadata) -> [i64; 4] {
    [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()]
}

impl WorkspaceSnapshot {
    /// `layers` are the read-only folders that lie under `root`. Their files, mostly an install, are not copied.
    pub fn take(root: &Path, folders: &[String], layers: &[PathBuf]) -> io::Result<Self> {
        let (mut store, mut entries) = (tempfile::tempfile_in(root)?, BTreeMap::new());
        let mut waiting: Vec<_> = folders.iter().map(|folder| root.join(folder)).collect();
        while let Some(path) = waiting.pop() {
            let saved = path.symlink_metadata()?;
            let content = if saved.is_dir() {
                waiting.extend(children(&path)?);
                SavedContent::Folder
            } else if saved.is_symlink() {
                SavedContent::Link(fs::read_link(&path)?)
            } else if !saved.is_file() {
                continue;
            } else if let Some(original) = original_in(layers, path.strip_prefix(root).unwrap_or(&path), &saved) {
                SavedContent::InLayer(original)
            } else {
                let offset = store.stream_position()?;
                io::copy(&mut File::open(&path)?, &mut store)?;
                SavedContent::Stored(offset)
            };
            entries.insert(path, SavedEntry { stamp: stamp(&saved), saved, content });
        }
        Ok(Self { store, entries })
    }

    /// Makes `to` what `from` was. Where the two are one, only what has changed is written.
    pub fn restore(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let mut waiting = vec![to.to_owned()];
        let mut intact = HashSet::new();
        while let Some(path) = waiting.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            match self.entries.get(&path) {
                Some(entry) if entry.saved.is_dir() && found.is_dir() => {
                    // Setting them would copy a layer's folder up, even if they are the same.
                    if found.permissions() != folder_rights(&entry.saved) {
                        fs::set_permissions(&path, folder_rights(&entry.saved))?;
                    }
                    waiting.extend(children(&path)?);
                }
                Some(entry) if entry.stamp == stamp(&found) => {}
                _ => {
                    tree::remove(&path, true)?;
                    continue;
                }
            }
            intact.insert(path);
        }
        for (saved_as, entry) in self.entries.range_mut(from.to_owned()..) {
            let Ok(inside) = saved_as.strip_prefix(from) else { break };
            let path: PathBuf = to.components().chain(inside.components()).collect();
            if !intact.contains(&path) {
                entry.write(&self.store, &path)?;
                if from == to {
                    entry.stamp = stamp(&path.symlink_metadata()?);
                }
            }
        }
        Ok(())
    }
}

impl SavedEntry {
    fn write(&self, mut store: &File, path: &Path) -> io::Result<()> {
        match &self.content {
            SavedContent::Folder => {
                fs::create_dir(path).and_then(|()| fs::set_permissions(path, folder_rights(&self.saved)))
            }
            SavedContent::Link(target) => symlink(target, path),
            SavedContent::InLayer(original) => self.write_file(&File::open(original)?, path),
            SavedContent::Stored(offset) => {
                store.seek(SeekFrom::Start(*offset))?;
                self.write_file(store, path)
            }
        }
    }

    fn write_file(&self, bytes: &File, path: &Path) -> io::Result<()> {
        let mut file = File::create_new(path)?;
        io::copy(&mut bytes.take(self.saved.len()), &mut file)?;
        file.set_permissions(self.saved.permissions())?;
        // Build tools then find what `setup` built as fresh as it was.
        file.set_modified(self.saved.modified()?)
    }
}

/// A file that was written, or put in the place of a layer's, has a later change time than that.
fn original_in(layers: &[PathBuf], name: &Path, file: &Metadata) -> Option<PathBuf> {
    let is_same = |original: Metadata| original.len() == file.len() && times(&original) == times(file);
    layers.iter().map(|layer| layer.join(name)).find(|original| original.symlink_metadata().is_ok_and(is_same))
}

fn folder_rights(saved: &Metadata) -> Permissions {
    Permissions::from_mode(saved.mode() | 0o700)
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
