//! Reads the files that a change must not choose for itself: policy, roles and conventions.

use std::collections::BTreeMap;
use std::path::Path;

use super::error::Doing;
use super::git::objects::ContentStore;
use super::git::tree::{self, FileMode};
use super::{Error, Origin, Result, Source, disk, limits, names};
use crate::review::change::scope::Patterns;

type BaseFiles = BTreeMap<String, Vec<u8>>;

impl Source {
    /// The matching files at the tip of the base, or on disk where there is no git. A link among them is an error.
    pub fn base_files(&self, patterns: &[String]) -> Result<BTreeMap<String, Vec<u8>>> {
        match &self.origin {
            Origin::Git { trees, .. } => in_tree(&self.store, &trees.base, patterns),
            Origin::Folder | Origin::Patch(_) => on_disk(&self.root, patterns),
        }
    }

    /// The names of the files at the base's root, or on disk where there is no git.
    pub fn base_root_names(&self) -> Result<Vec<String>> {
        let Origin::Git { trees, .. } = &self.origin else {
            let entries = std::fs::read_dir(&self.root).reading(&self.root)?.flatten();
            return Ok(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect());
        };
        let listing = tree::list(&mut self.store.objects(), &trees.base, &|path| !path.contains(&b'/'))?;
        Ok(listing.keys().map(|name| names::to_text(name)).collect())
    }

    /// The work tree's file at `path`, if it differs from the head commit's.
    pub fn uncommitted_edit(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Origin::Git { trees, is_work_tree: true, .. } = &self.origin else { return Ok(None) };
        let (name, mut objects, mut budget) = (names::to_bytes(path), self.store.objects(), limits::BASE_BYTES);
        let committed = tree::find(&mut objects, &trees.committed, [path])?;
        let current = tree::find(&mut objects, &trees.head, [path])?;
        match current.get(&name) {
            // Git knows nothing of it, or of a link or submodule on the way to it: it can only be an ignored file.
            None if committed.is_empty() && current.is_empty() => disk::read(&self.root, &name, &mut budget),
            Some(entry) if committed.get(&name).is_some_and(|old| old.id == entry.id) => Ok(None),
            Some(entry) if entry.mode == FileMode::Link => Err(Error::Link(path.to_owned())),
            Some(entry) if entry.mode.is_file() => objects.read(&entry.id, |size| budget.spend(size)).map(Some),
            _ => Ok(None),
        }
    }
}

/// Patterns, and the only places where they can match.
#[derive(Clone)]
struct WantedFiles {
    patterns: Patterns,
    places: Vec<Vec<u8>>,
}

impl WantedFiles {
    fn new(patterns: &[String]) -> Result<Self> {
        let places = patterns.iter().filter(|pattern| !pattern.starts_with('!')).map(|pattern| place(pattern));
        let patterns = Patterns::new(patterns).map_err(|error| Error::InvalidPattern(error.to_string()))?;
        Ok(Self { patterns, places: places.collect() })
    }

    fn may_hold(&self, path: &[u8]) -> bool {
        self.places.iter().any(|place| names::is_within(path, place) || names::is_within(place, path))
    }

    /// A link on the way to a wanted file is refused too: otherwise the file would seem absent.
    fn takes(&self, path: &[u8], is_link: bool) -> Result<Option<String>> {
        let name = names::to_text(path);
        let matches = self.patterns.matches(&name);
        if is_link && (matches || self.places.iter().any(|place| names::is_within(place, path))) {
            return Err(Error::Link(name));
        }
        Ok(matches.then_some(name))
    }
}

/// The leading parts of a pattern that hold no wildcard. Empty if it can match anywhere.
fn place(pattern: &str) -> Vec<u8> {
    let pattern = pattern.trim_end_matches('/');
    if !pattern.contains('/') {
        return Vec::new();
    }
    let parts = pattern.split('/').filter(|part| !matches!(*part, "" | "."));
    parts.take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect::<Vec<_>>().join("/").into_bytes()
}

fn in_tree(store: &ContentStore, tree: &str, patterns: &[String]) -> Result<BaseFiles> {
    let (wanted, mut objects) = (WantedFiles::new(patterns)?, store.objects());
    let (mut files, mut count, mut bytes) = (BaseFiles::new(), limits::BASE_FILES, limits::BASE_BYTES);
    for (path, entry) in tree::list(&mut objects, tree, &|path| wanted.may_hold(path))? {
        if let Some(name) = wanted.takes(&path, entry.mode == FileMode::Link)?.filter(|_| entry.mode.is_file()) {
            count.spend(1)?;
            files.insert(name, objects.read(&entry.id, |size| bytes.spend(size))?);
        }
    }
    Ok(files)
}

fn on_disk(root: &Path, patterns: &[String]) -> Result<BaseFiles> {
    let wanted = WantedFiles::new(patterns)?;
    let filter = wanted.clone();
    let (mut files, mut count, mut bytes) = (BaseFiles::new(), limits::BASE_FILES, limits::BASE_BYTES);
    let mut listed = BTreeMap::from_iter(disk::walk(root, move |path| filter.may_hold(path), limits::TREE_ENTRIES)?);
    // A file that is named outright counts even if it is ignored.
    for place in &wanted.places {
        listed.extend(disk::look(root, place)?.map(|found| (place.clone(), found)));
    }
    for (path, found) in listed {
        if let Some(name) = wanted.takes(&path, found.is_symlink())? {
            count.spend(1)?;
            files.extend(disk::read(root, &path, &mut bytes)?.map(|content| (name, content)));
        }
    }
    Ok(files)
}
