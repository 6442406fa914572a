//! Turns folders into a tar stream, and lays such a stream over a folder.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tar::{Archive, Builder, Entry, EntryType, Header};

const COPY_BYTES: usize = 64 << 10;

/// Which modification times unpacked files get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Times {
    /// The present, as in a fresh clone.
    Now,
    Archived,
    /// The archive's, but none from the future: a build tool must see whatever is written next as newer.
    Past,
}

/// Packs those of `paths` that exist, with their names from `top`. It leaves out sockets and pipes.
pub fn pack(top: &Path, paths: &[String], out: impl Write) -> io::Result<()> {
    let mut tar = Builder::new(out);
    let mut waiting: Vec<_> = paths.iter().map(PathBuf::from).collect();
    waiting.retain(|name| top.join(name).symlink_metadata().is_ok());
    // pnpm, uv and cargo link most of their files twice.
    let mut first_names = HashMap::new();
    while let Some(name) = waiting.pop() {
        let path = top.join(&name);
        let metadata = path.symlink_metadata()?;
        let mut header = Header::new_gnu();
        header.set_mode(metadata.mode() & 0o777);
        header.set_mtime(metadata.mtime().try_into().unwrap_or(0));
        header.set_size(0);
        let inode = (metadata.dev(), metadata.ino());
        if metadata.is_dir() {
            header.set_entry_type(EntryType::Directory);
            tar.append_data(&mut header, &name, io::empty())?;
            for child in fs::read_dir(&path).map_err(about(&name))? {
                waiting.push(name.join(child?.file_name()));
            }
        } else if metadata.is_symlink() {
            header.set_entry_type(EntryType::Symlink);
            tar.append_link(&mut header, &name, fs::read_link(&path)?)?;
        } else if let Some(first_name) = first_names.get(&inode) {
            header.set_entry_type(EntryType::Link);
            tar.append_link(&mut header, &name, first_name)?;
        } else if metadata.is_file() {
            header.set_size(metadata.len());
            tar.append_data(&mut header, &name, File::open(&path).map_err(about(&name))?)?;
            if metadata.nlink() > 1 {
                first_names.insert(inode, name);
            }
        }
    }
    tar.into_inner()?.flush()
}

/// The archive's files replace whatever stands in their way. It follows no link, so nothing lands outside `top`.
pub fn unpack(tar: impl Read, top: &Path, times: Times) -> io::Result<()> {
    let mut unpacker = Unpacker { top, times, folders: HashSet::new(), folder_times: Vec::new() };
    unpacker.make_folder(top)?;
    for entry in Archive::new(tar).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        unpacker.add(&name, &mut entry).map_err(about(&name))?;
    }
    // Last, since each new file changes its folder's time.
    for (folder, time) in unpacker.folder_times {
        File::open(folder)?.set_modified(time)?;
    }
    Ok(())
}

/// Removes from `top` the files and links that the archive holds.
pub fn remove_archived(tar: impl Read, top: &Path) -> io::Result<()> {
    for entry in Archive::new(tar).entries()? {
        let entry = entry?;
        if !entry.header().entry_type().is_dir() {
            remove(&inside(top, &entry.path()?)?, true)?;
        }
    }
    Ok(())
}

struct Unpacker<'a> {
    top: &'a Path,
    times: Times,
    /// Known to be folders, and not links to one.
    folders: HashSet<PathBuf>,
    folder_times: Vec<(PathBuf, SystemTime)>,
}

impl Unpacker<'_> {
    fn add(&mut self, name: &Path, entry: &mut Entry<impl Read>) -> io::Result<()> {
        let path = inside(self.top, name)?;
        let kind = entry.header().entry_type();
        let mode = entry.header().mode()? & 0o777;
        let time = self.time_of(entry.header())?;
        if kind.is_dir() {
            self.make_folder(&path)?;
            self.folder_times.extend(time.map(|time| (path.clone(), time)));
            return fs::set_permissions(path, Permissions::from_mode(mode | 0o700));
        }
        if self.folders.contains(&path) {
            return Err(io::Error::other("it is both a folder and a file"));
        }
        self.make_folder(path.parent().unwrap_or(self.top))?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match kind {
            EntryType::Symlink => replacing(&path, || symlink(&target, &path)),
            EntryType::Link => replacing(&path, || self.link(&target, &path)),
            EntryType::Regular => {
                let mut file = replacing(&path, || File::create_new(&path))?;
                if io::copy(&mut BufReader::with_capacity(COPY_BYTES, &mut *entry), &mut file)? < entry.size() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                file.set_permissions(Permissions::from_mode(mode | 0o400))?;
                time.map_or(Ok(()), |time| file.set_modified(time))
            }
            _ => Err(io::Error::other("it is no file, folder or link")),
        }
    }

    fn link(&self, first_name: &Path, path: &Path) -> io::Result<()> {
        let original = inside(self.top, first_name)?;
        if !original.parent().is_some_and(|folder| self.folders.contains(folder)) {
            return Err(io::Error::other("it links to a file that the archive lacks"));
        }
        fs::hard_link(original, path)
    }

    fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        let is_missing = |folder: &&Path| folder.starts_with(self.top) && !self.folders.contains(*folder);
        let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
        for folder in missing.into_iter().rev() {
            if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                remove(folder, false)?;
                fs::create_dir_all(folder)?;
            }
            self.folders.insert(folder.to_owned());
        }
        Ok(())
    }

    fn time_of(&self, header: &Header) -> io::Result<Option<SystemTime>> {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let seconds = match self.times {
            Times::Now => return Ok(None),
            Times::Past if header.mtime()? > now => now - 1,
            Times::Past | Times::Archived => header.mtime()?,
        };
        Ok(UNIX_EPOCH.checked_add(Duration::from_secs(seconds)))
    }
}

/// Makes a new file or link, and removes what stands in its way. Mostly nothing does, so that is not asked first.
fn replacing<T>(path: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match make() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => remove(path, true).and_then(|()| make()),
        made => made,
    }
}

fn inside(top: &Path, name: &Path) -> io::Result<PathBuf> {
    if name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Ok(top.join(name).components().collect());
    }
    Err(io::Error::other("its path leads out of the folder"))
}

fn about(name: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", name.display()))
}

/// Removes a file or link if there is one, and with `recursive` a folder too.
pub fn remove(path: &Path, recursive: bool) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        Ok(metadata) if recursive && metadata.is_dir() => unlock(path).and_then(|()| fs::remove_dir_all(path)),
        _ => fs::remove_file(path),
    }
}

/// Go, for one, leaves read-only folders behind.
fn unlock(top: &Path) -> io::Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry's kind, name and link target. Names are written raw, as a hostile packer would.
    fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut tar = Builder::new(Vec::new());
        for (kind, name, target) in entries {
            let mut header = Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            header.set_size(0);
            header.set_mtime(u64::from(u32::MAX));
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        tar.into_inner().unwrap()
    }

    #[test]
    fn a_copy_keeps_links_modes_and_times() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let then = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        let deep = from.path().join("a").join("long".repeat(40));
        fs::create_dir_all(&deep).unwrap();
        fs::write(deep.join("tool"), "text").unwrap();
        fs::set_permissions(deep.join("tool"), Permissions::from_mode(0o751)).unwrap();
        fs::hard_link(deep.join("tool"), deep.join("twin")).unwrap();
        symlink("/nowhere", deep.join("link")).unwrap();
        for path in [deep.join("tool"), deep.clone()] {
            File::open(path).unwrap().set_modified(then).unwrap();
        }

        let mut tar = Vec::new();
        pack(from.path(), &["a".to_owned(), "absent".to_owned()], &mut tar).unwrap();
        unpack(&tar[..], to.path(), Times::Past).unwrap();

        let deep = to.path().join(deep.strip_prefix(from.path()).unwrap());
        let tool = deep.join("twin").metadata().unwrap();
        assert_eq!((tool.nlink(), tool.mode() & 0o777, tool.modified().unwrap()), (2, 0o751, then));
        assert_eq!(fs::read_to_string(deep.join("tool")).unwrap(), "text");
        assert_eq!(fs::read_link(deep.join("link")).unwrap(), Path::new("/nowhere"));
        assert_eq!(deep.metadata().unwrap().modified().unwrap(), then);
    }

    #[test]
    fn a_time_from_the_future_becomes_a_past_one() {
        let top = tempfile::tempdir().unwrap();
        unpack(&archive(&[(EntryType::Regular, "built", "")])[..], top.path(), Times::Past).unwrap();
        assert!(top.path().join("built").metadata().unwrap().modified().unwrap() < SystemTime::now());
    }

    #[test]
    fn no_archive_reaches_outside_its_folder() {
        use EntryType::{Char, Directory, Link, Regular, Symlink};
        let cases: [(&[_], bool); 7] = [
            (&[(Regular, "../outside/file", "")], false),
            (&[(Link, "copy", "../outside/file")], false),
            (&[(Symlink, "way", "../outside"), (Link, "copy", "way/file")], false),
            (&[(Directory, "way", ""), (Symlink, "way", "../outside"), (Regular, "way/file", "")], false),
            (&[(Char, "device", "")], false),
            (&[(Symlink, "way", "../outside"), (Regular, "way/file", "")], true),
            (&[(Symlink, "way", "../outside/file"), (Regular, "way", "")], true),
        ];
        for (entries, is_unpacked) in cases {
            let parent = tempfile::tempdir().unwrap();
            let file = parent.path().join("outside/file");
            fs::create_dir(parent.path().join("outside")).unwrap();
            fs::write(&file, "untouched").unwrap();
            let unpacked = unpack(&archive(entries)[..], &parent.path().join("top"), Times::Past);
            assert_eq!(unpacked.is_ok(), is_unpacked, "{entries:?}");
            assert_eq!(fs::read_to_string(&file).unwrap(), "untouched", "{entries:?}");
            assert_eq!(file.metadata().unwrap().nlink(), 1, "{entries:?}");
        }
    }
}
