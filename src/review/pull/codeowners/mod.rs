//! CODEOWNERS. Each forge reads it in its own way, and so do we.

mod gitea;
mod github;
mod gitlab;

use std::collections::BTreeMap;

use super::ForgeKind;
use crate::review::text::decode;

/// GitHub ignores a file of this size.
const IGNORED_BYTES: usize = 3_000_000;

/// An owner, as the file names one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner<'a> {
    User(&'a str),
    Team {
        organization: &'a str,
        name: &'a str,
    },
    Email(&'a str),
    /// All who have this role in the repository. Only GitLab has these.
    Role(&'a str),
}

/// That so many of these owners approve.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub owners: Vec<String>,
    pub approvals: usize,
}

impl<'a> Owner<'a> {
    pub fn parse(text: &'a str) -> Self {
        let Some(name) = text.strip_prefix('@') else { return Self::Email(text) };
        if let Some(role) = name.strip_prefix('@') {
            return Self::Role(role);
        }
        match name.split_once('/') {
            Some((organization, name)) => Self::Team { organization, name },
            None => Self::User(name),
        }
    }
}

/// The first of these that the base has is the one.
fn places(forge: ForgeKind) -> [&'static str; 3] {
    match forge {
        ForgeKind::GitHub => [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
        ForgeKind::Gitea => ["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"],
        ForgeKind::GitLab => ["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"],
    }
}

/// Which of the base's files to read for [`first_of`].
pub fn patterns(forge: ForgeKind) -> [String; 3] {
    places(forge).map(|place| format!("/{place}"))
}

/// The text of the one that counts, or nothing.
pub fn first_of(forge: ForgeKind, files: &BTreeMap<String, Vec<u8>>) -> String {
    let first = places(forge).into_iter().find_map(|place| files.get(place)).filter(|file| file.len() < IGNORED_BYTES);
    first.map(|file| decode(file).into_owned()).unwrap_or_default()
}

/// For each path, all that it needs. Nothing if no one owns it.
pub fn requirements(forge: ForgeKind, file: &str, paths: &[String]) -> Vec<Vec<Requirement>> {
    let file = file.trim_start_matches('\u{feff}');
    let one_of =
        |owners: Vec<String>| if owners.is_empty() { vec![] } else { vec![Requirement { owners, approvals: 1 }] };
    match forge {
        ForgeKind::GitHub => github::owners(file, paths).into_iter().map(one_of).collect(),
        ForgeKind::Gitea => gitea::owners(file, paths).into_iter().map(one_of).collect(),
        ForgeKind::GitLab => gitlab::requirements(file, paths),
    }
}

/// A line's pattern, and what follows it. A space in the pattern has a backslash before it.
fn split_entry(line: &str) -> (&str, &str) {
    let ends_pattern = |&(at, character): &(usize, char)| character.is_whitespace() && !line[..at].ends_with('\\');
    line.split_at(line.char_indices().find(ends_pattern).map_or(line.len(), |(at, _)| at))
}

/// For each path, the owners that its requirements name.
pub fn owners(forge: ForgeKind, file: &str, paths: &[String]) -> Vec<Vec<String>> {
    let named = |all: Vec<Requirement>| all.into_iter().flat_map(|each| each.owners).collect();
    requirements(forge, file, paths).into_iter().map(named).collect()
}
