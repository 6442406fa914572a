//! Reads and sets entries of the user's index.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::local::git;
use crate::source::git::unhooked;
use crate::source::{as_input, fields, names};

/// By path.
pub type Index = BTreeMap<String, Staged>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub mode: String,
    pub id: String,
    pub is_conflict: bool,
}

impl Staged {
    /// `None` for a submodule, whose id is a commit of another repository.
    pub fn blob(&self) -> Option<&str> {
        (self.mode != "160000").then_some(&self.id)
    }
}

pub fn read(root: &Path) -> anyhow::Result<Index> {
    let listed = git::bytes(unhooked(root).args(["ls-files", "-z", "--stage"]))?;
    let parse = |line: &[u8]| {
        let line = names::to_text(line);
        let (entry, path) = line.split_once('\t')?;
        let [mode, id, stage] = entry.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some((path.to_owned(), Staged { mode: mode.to_owned(), id: id.to_owned(), is_conflict: stage != "0" }))
    };
    Ok(fields(&listed).filter_map(parse).collect())
}

/// The input of `git update-index -z --index-info` that sets these entries, and removes those that are `None`.
pub fn update_input<'a>(
    entries: impl Iterator<Item = (&'a str, Option<&'a Staged>)>,
    id_length: usize,
) -> std::io::Result<std::fs::File> {
    let line = |(path, staged): (&str, Option<&Staged>)| match staged {
        Some(Staged { mode, id, .. }) => format!("{mode} {id}\t{path}\0"),
        None => format!("0 {}\t{path}\0", "0".repeat(id_length)),
    };
    as_input(&names::to_bytes(&entries.map(line).collect::<String>()))
}
