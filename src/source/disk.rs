//! Reads files on disk without following links.

use std::fs::{self, File, Metadata};
use std::io::{Cursor, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use rayon::prelude::*;
use rustix::fs::OFlags;
use sha2::{Digest, Sha256};

use super::error::Doing;
use super::git::objects::{ContentStore, Exactly, read_up_to};
use super::git::tree::{FileMode, TreeEntry, TreeListing};
use super::limits::{self, HASHED_BYTES, Limit};
use super::{Error, Result, names};
use crate::review::digest::digest;

/// Paths from a root, with what `lstat` says of each.
pub type DiskFiles = Vec<(Vec<u8>, Metadata)>;

/// The size and bytes of a file, or of a link's target.
pub fn open(path: &Path) -> Result<(u64, Box<dyn Read>)> {
    if let Ok(target) = fs::read_link(path) {
        let target = names::of_path(&target).to_vec();
        return Ok((target.len() as u64, Box::new(Cursor::new(target))));
    }
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty()).reading(path)?);
    let size = file.metadata().reading(path)?.len();
    Ok((size, Box::new(Exactly(file.take(size)))))
}

/// What stands at `name`, if anything. A link there, or on the way there, is an error.
pub fn look(root: &Path, name: &[u8]) -> Result<Option<Metadata>> {
    let (mut path, mut found) = (PathBuf::new(), None);
    for part in name.split(|&byte| byte == b'/') {
        if !names::is_safe_part(part) {
            return Ok(None);
        }
        path.push(names::as_path(part));
        found = match fs::symlink_metadata(root.join(&path)) {
            Ok(found) if found.is_symlink() => return Err(Error::Link(names::to_text(names::of_path(&path)))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            other => Some(other.reading(&root.join(&path))?),
        };
    }
    Ok(found)
}

/// The plain file at `name`, if there is one.
pub fn read(root: &Path, name: &[u8], budget: &mut Limit) -> Result<Option<Vec<u8>>> {
    if !look(root, name)?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    let (size, mut content) = open(&root.join(names::as_path(name)))?;
    budget.spend(size)?;
    read_up_to(size, &mut content).map(Some)
}

/// Files and links under `root` that no `.gitignore` ignores, in the folders that `wanted` takes.
pub fn walk(
    root: &Path,
    wanted: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    mut limit: Limit,
) -> Result<DiskFiles> {
    let top = root.to_owned();
    let name = move |path: &Path| names::of_path(path.strip_prefix(&top).unwrap_or(path)).to_vec();
    let filter_name = name.clone();
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(move |entry| {
        let is_history = [".git", ".hg", ".jj", ".svn"].iter().any(|name| entry.file_name() == *name);
        !is_history && wanted(&filter_name(entry.path()))
    });
    let mut files = DiskFiles::new();
    for entry in walk.build().skip(1) {
        let entry = entry.reading(root)?;
        if entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()) {
            limit.spend(1)?;
            files.push((name(entry.path()), entry.metadata().reading(entry.path())?));
        }
    }
    Ok(files)
}

/// Gives each file an id, by which `store` can then read it.
pub fn enter(store: &mut ContentStore, root: &Path, files: DiskFiles) -> Result<TreeListing> {
    limits::NEW_BYTES.check(files.iter().map(|(_, found)| found.len()).filter(|&n| n <= HASHED_BYTES).sum::<u64>())?;
    let identify = |(name, found): (Vec<u8>, Metadata)| {
        let id = match found.len() > HASHED_BYTES {
            true => digest(&(&name, found.len(), found.ctime(), found.ctime_nsec()), 40),
            false => sha256(&root.join(names::as_path(&name)))?[..40].into(),
        };
        Ok((name, TreeEntry { mode: FileMode::of(found.mode()), id: id.into() }))
    };
    let listing: TreeListing = files.into_par_iter().map(identify).collect::<Result<_>>()?;
    store.on_disk.extend(listing.iter().map(|(name, entry)| (entry.id.clone(), root.join(names::as_path(name)))));
    Ok(listing)
}

pub fn sha256(path: &Path) -> Result<String> {
    let (_, mut content) = open(path)?;
    let (mut hash, mut buffer) = (Sha256::new(), [0; 32 * 1024]);
    loop {
        match content.read(&mut buffer).reading(path)? {
            0 => return Ok(hex::encode(hash.finalize())),
            count => hash.update(&buffer[..count]),
        }
    }
}
