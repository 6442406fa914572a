//! Walks git trees. Git's own walks hold every entry before they print one, so a small hostile tree could exhaust
//! memory; this one stops at a limit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::objects::ObjectReader;
use crate::source::limits::{self, Limit};
use crate::source::{Error, Result, git, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Folder = 0o40_000,
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
}

impl FileMode {
    /// Git's modes are those of `stat`.
    pub fn of(bits: u32) -> Self {
        match bits & 0o170_000 {
            0o40_000 => Self::Folder,
            0o120_000 => Self::Link,
            0o100_000 if bits & 0o100 == 0 => Self::File,
            0o100_000 => Self::Executable,
            _ => Self::Submodule,
        }
    }

    pub fn parse(octal: &[u8]) -> Option<Self> {
        u32::from_str_radix(str::from_utf8(octal).ok()?, 8).ok().map(Self::of)
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

impl fmt::Display for FileMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:o}", *self as u32)
    }
}

/// What stands at a path. Its text is the `before` or `after` of a changed path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub mode: FileMode,
    pub id: String,
}

impl TreeEntry {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = text.split_once(':').and_then(|(mode, id)| Some((FileMode::parse(mode.as_bytes())?, id)));
        let (mode, id) = parsed.ok_or_else(|| Error::MissingObject(text.to_owned()))?;
        Ok(Self { mode, id: id.to_owned() })
    }
}

impl fmt::Display for TreeEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.mode, self.id)
    }
}

/// Entries by their path. None is a folder.
pub type TreeListing = BTreeMap<Vec<u8>, TreeEntry>;

/// The id of a commit's tree.
pub fn of_commit(objects: &mut ObjectReader, commit: &str) -> Result<String> {
    let bytes = objects.read(commit, |size| limits::TEXT_BYTES.check(size))?;
    let id = bytes.strip_prefix(b"tree ").and_then(|rest| git::split_once(rest, b'\n'));
    id.map(|(id, _)| git::line(id)).ok_or_else(|| Error::UnknownRef(commit.to_owned()))
}

/// The entries of each tree that the other lacks. Folders that they share are not opened.
pub fn compare(objects: &mut ObjectReader, before: &str, after: &str) -> Result<[TreeListing; 2]> {
    walk(objects, [Some(before), Some(after)], &|_| true, limits::CHANGED_FILES)
}

/// The entries that `wanted` takes, in the folders that it takes.
pub fn list(objects: &mut ObjectReader, tree: &str, wanted: &dyn Fn(&[u8]) -> bool) -> Result<TreeListing> {
    let [_, listing] = walk(objects, [None, Some(tree)], wanted, limits::TREE_ENTRIES)?;
    Ok(listing)
}

/// The entries at these paths, and any file, link or submodule that stands where one of their folders would.
pub fn find<'a>(
    objects: &mut ObjectReader,
    tree: &str,
    paths: impl IntoIterator<Item = &'a str>,
) -> Result<TreeListing> {
    let with_folders = |path: &'a str| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    let wanted: BTreeSet<_> = paths.into_iter().flat_map(with_folders).map(names::to_bytes).collect();
    list(objects, tree, &|path| wanted.contains(path))
}

fn walk(
    objects: &mut ObjectReader,
    roots: [Option<&str>; 2],
    wanted: &dyn Fn(&[u8]) -> bool,
    mut files: Limit,
) -> Result<[TreeListing; 2]> {
    let (mut entries, mut opened) = (limits::TREE_ENTRIES, limits::TREE_FOLDERS);
    let (mut tree_bytes, mut path_bytes) = (limits::TREE_BYTES, limits::TREE_BYTES);
    let mut found = [TreeListing::new(), TreeListing::new()];
    let mut pending = vec![(Vec::new(), roots.map(|id| id.map(str::to_owned)))];
    while let Some((prefix, ids)) = pending.pop() {
        let mut read = |id: &Option<String>| match id {
            Some(id) => objects.read(id, |size| limits::FOLDER_BYTES.check(size)),
            None => Ok(Vec::new()),
        };
        let trees = [read(&ids[0])?, read(&ids[1])?];
        tree_bytes.spend(trees[0].len().max(trees[1].len()))?;
        let id_bytes = ids.iter().flatten().next().map_or(0, |id| id.len() / 2);
        for (name, pair) in pair_up(&trees, id_bytes, &prefix)? {
            entries.spend(1)?;
            if pair[0] == pair[1] {
                continue;
            }
            let path = [&prefix, name].concat();
            if !wanted(&path) {
                continue;
            }
            limits::PATH_BYTES.check(path.len())?;
            path_bytes.spend(path.len())?;
            if pair[1].is_some() && !names::is_safe_part(name) {
                return Err(Error::HostileTree(names::to_text(&path)));
            }
            let mut folders = [None, None];
            let mut is_file = false;
            for (side, entry) in pair.into_iter().enumerate() {
                match entry {
                    Some((FileMode::Folder, id)) => folders[side] = Some(hex::encode(id)),
                    Some((mode, id)) => {
                        found[side].insert(path.clone(), TreeEntry { mode, id: hex::encode(id) });
                        is_file = true;
                    }
                    None => {}
                }
            }
            files.spend(u64::from(is_file))?;
            if folders.iter().any(Option::is_some) {
                opened.spend(1)?;
                pending.push(([&path[..], b"/"].concat(), folders));
            }
        }
    }
    Ok(found)
}

type EntryPairs<'a> = BTreeMap<&'a [u8], [Option<(FileMode, &'a [u8])>; 2]>;

/// Each name in two tree objects, with its mode and id in each.
fn pair_up<'a>(trees: &'a [Vec<u8>; 2], id_bytes: usize, prefix: &[u8]) -> Result<EntryPairs<'a>> {
    let hostile = |name: &[u8]| Error::HostileTree(names::to_text(&[prefix, name].concat()));
    let mut pairs = EntryPairs::new();
    for (side, tree) in trees.iter().enumerate() {
        let mut rest = &tree[..];
        while !rest.is_empty() {
            let (mode, name, id);
            (mode, name, id, rest) = next_entry(rest, id_bytes).ok_or_else(|| hostile(b""))?;
            // With one name twice, a link and then a folder, a checkout would write through the link.
            if pairs.entry(name).or_default()[side].replace((mode, id)).is_some() {
                return Err(hostile(name));
            }
        }
    }
    Ok(pairs)
}

type ParsedEntry<'a> = (FileMode, &'a [u8], &'a [u8], &'a [u8]);

fn next_entry(tree: &[u8], id_bytes: usize) -> Option<ParsedEntry<'_>> {
    let (mode, rest) = git::split_once(tree, b' ')?;
    let (name, rest) = git::split_once(rest, 0)?;
    let (id, rest) = rest.split_at_checked(id_bytes)?;
    Some((FileMode::parse(mode)?, name, id, rest))
}
