//! CODEOWNERS. Each forge reads it in its own way, and so do we.

mod gitea;
mod github;

use std::collections::BTreeMap;

use super::ForgeKind;
use crate::review::text::decode;

/// GitHub ignores a file of this size.
const IGNORED_BYTES: usize = 3_000_000;

/// An owner, as the file names one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner<'a> {
    User(&'a str),
    Team { organization: &'a str, name: &'a str },
    Email(&'a str),
}

impl<'a> Owner<'a> {
    pub fn parse(text: &'a str) -> Self {
        let Some(name) = text.strip_prefix('@') else { return Self::Email(text) };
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

/// For each path its owners, of whom one suffices. None if it has none.
pub fn owners(forge: ForgeKind, file: &str, paths: &[String]) -> Vec<Vec<String>> {
    let file = file.trim_start_matches('\u{feff}');
    match forge {
        ForgeKind::GitHub => github::owners(file, paths),
        ForgeKind::Gitea => gitea::owners(file, paths),
    }
}
