//! Which paths of a work tree a checkpoint covers.
//!
//! The disk is walked, since git overlooks submodules, empty folders and files that are marked assume-unchanged.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};

use crate::local::git;
use crate::source::git::unhooked;
use crate::source::{fields, names};

/// What git ignores is a person's settings, which are small, or a tool's output, which may be huge.
const IGNORED_EACH: TreeSize = TreeSize { paths: 1000, bytes: 8 << 20 };
const IGNORED_IN_ALL: TreeSize = TreeSize { paths: 10_000, bytes: 64 << 20 };

#[derive(Clone, Copy, Default)]
struct TreeSize {
    paths: usize,
    bytes: u64,
}

impl TreeSize {
    fn plus(self, other: Self) -> Self {
        Self { paths: self.paths + other.paths, bytes: self.bytes + other.bytes }
    }

    fn fits(self, limit: Self) -> bool {
        self.paths <= limit.paths && self.bytes <= limit.bytes
    }
}

/// Paths from the root.
#[derive(Default)]
pub struct CoveredPaths {
    pub visible: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
    /// Files and whole folders that are ignored and too large, or that cannot be read.
    pub uncovered: Vec<PathBuf>,
}

pub fn list(root: &Path) -> anyhow::Result<CoveredPaths> {
    let mut listing = CoveredPaths::default();
    let mut ignored = ignored_in(root, Path::new(""))?;
    let mut waiting = children(root, Path::new(""))?;
    while let Some(path) = waiting.pop() {
        if ignored.contains(&path) {
            continue;
        }
        let Some((_, inside)) = look_at(root, &path) else {
            listing.uncovered.push(path);
            continue;
        };
        if !inside.is_empty() && root.join(&path).join(".git").exists() {
            // A `.git` that is no repository ignores nothing.
            ignored.extend(ignored_in(root, &path).unwrap_or_default());
        }
        waiting.extend(inside);
        listing.visible.push(path);
    }
    add_ignored(root, ignored, &mut listing);
    Ok(listing)
}

/// Covers the smallest first.
fn add_ignored(root: &Path, ignored: BTreeSet<PathBuf>, listing: &mut CoveredPaths) {
    let mut small = Vec::new();
    for top in ignored {
        match small_tree(root, &top) {
            Some((size, paths)) => small.push((size, top, paths)),
            None => listing.uncovered.push(top),
        }
    }
    small.sort_by_key(|(size, ..)| size.bytes);
    let mut total = TreeSize::default();
    for (size, top, paths) in small {
        if total.plus(size).fits(IGNORED_IN_ALL) {
            total = total.plus(size);
            listing.ignored.extend(paths);
        } else {
            listing.uncovered.push(top);
        }
    }
}

/// `top` and all under it, unless that is too much, holds a repository, or some of it cannot be read.
fn small_tree(root: &Path, top: &Path) -> Option<(TreeSize, Vec<PathBuf>)> {
    let mut size = TreeSize::default();
    let mut paths = vec![top.to_owned()];
    while let Some(path) = paths.get(size.paths) {
        let (found, inside) = look_at(root, path)?;
        size = size.plus(TreeSize { paths: 1, bytes: if found.is_file() { found.len() } else { 0 } });
        // An ignored checkout, such as another work tree, is where somebody else works.
        if !size.fits(IGNORED_EACH) || root.join(path).join(".git").exists() {
            return None;
        }
        paths.extend(inside);
    }
    Some((size, paths))
}

/// What is at the path, and the paths directly under it. `None` for what cannot be read, such as a socket.
fn look_at(root: &Path, path: &Path) -> Option<(Metadata, Vec<PathBuf>)> {
    let whole = root.join(path);
    let found = whole.symlink_metadata().ok()?;
    if found.is_dir() {
        return Some((found, children(root, path).ok()?));
    }
    let is_readable = found.is_symlink() || (found.is_file() && File::open(whole).is_ok());
    is_readable.then_some((found, vec![]))
}

fn children(root: &Path, folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        let name = entry?.file_name();
        if name != ".git" {
            children.push(folder.join(name));
        }
    }
    Ok(children)
}

/// The files and whole folders that the repository at `repository` ignores.
fn ignored_in(root: &Path, repository: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let listed = git::bytes(unhooked(&root.join(repository)).args(arguments))?;
    // Collecting the components drops a folder's last slash.
    let whole = |name| repository.join(names::as_path(name)).components().collect::<PathBuf>();
    let mut ignored: BTreeSet<_> = fields(&listed).map(whole).collect();
    // Git also lists a folder that is not ignored itself, if all in it is.
    let holders: Vec<_> = ignored.iter().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
    for holder in &holders {
        ignored.remove(holder);
    }
    Ok(ignored)
}
