//! The shim's work on files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::review::change::scope::Patterns;
use crate::workspace::tree::remove;

/// Replaces whatever stands at `path`, and writes through no link there.
pub fn write(mut bytes: impl Read, path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    remove(path, false)?;
    io::copy(&mut bytes, &mut File::create_new(path)?).map(drop)
}

/// `false` if there is no such file.
pub fn read(path: &Path, limit: u64, out: &mut impl Write) -> io::Result<bool> {
    let irregular = || io::Error::other("it is a link, a folder or a pipe, not a regular file");
    // Opening a pipe would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(rustix::io::Errno::NOENT) => return Ok(false),
        Err(rustix::io::Errno::LOOP) => return Err(irregular()),
        opened => File::from(opened?),
    };
    if !file.metadata()?.is_file() {
        return Err(irregular());
    }
    io::copy(&mut file.take(limit), out).map(|_| true)
}

/// It follows no link, and passes over git's and npm's folders.
pub fn list(top: &Path, patterns: &[String], limit: usize) -> io::Result<Vec<(String, u64)>> {
    let patterns = Patterns::new(patterns).map_err(io::Error::other)?;
    let (mut folders, mut found) = (vec![String::new()], Vec::new());
    while let Some(folder) = folders.pop().filter(|_| found.len() < limit) {
        for entry in fs::read_dir(top.join(&folder)).into_iter().flatten().flatten() {
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let path = format!("{folder}{}", name.to_string_lossy());
            if kind.is_dir() && name != ".git" && name != "node_modules" {
                folders.push(path + "/");
            } else if kind.is_file() && patterns.matches(&path) {
                found.extend(entry.metadata().ok().map(|metadata| (path, metadata.len())));
            }
        }
    }
    found.sort();
    found.truncate(limit);
    Ok(found)
}

/// Removes all that a folder holds, if there is such a folder.
pub fn empty(folder: &Path) -> io::Result<()> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        entries => entries?.try_for_each(|entry| remove(&entry?.path(), true)),
    }
}
