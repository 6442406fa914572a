//! The submodules of a tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::review::ids::CommitId;
use crate::review::text;
use crate::source::git::objects::ContentStore;
use crate::source::git::tree::{self, FileMode};
use crate::source::git::{self, Git};
use crate::source::{Error, Result, limits, names};

pub const FILE: &str = ".gitmodules";

/// An entry of `.gitmodules` whose path holds a submodule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submodule {
    pub name: String,
    pub path: String,
    /// As it is written, so perhaps relative.
    pub url: String,
    pub commit: CommitId,
    /// It has `update = none`, so git would not check it out either.
    pub is_skipped: bool,
}

impl Submodule {
    pub fn has_url_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|module| module.url.trim_end_matches('/').trim_end_matches(".git"));
        own == other
    }

    /// A relative URL is read from that of the repository around it, as git does.
    pub fn url_from(&self, parent: &str) -> String {
        if !self.url.starts_with("./") && !self.url.starts_with("../") {
            return self.url.clone();
        }
        let mut start = format!("{}/", parent.trim_end_matches('/'));
        let mut rest = self.url.trim_start_matches("./");
        while let Some(inner) = rest.strip_prefix("../") {
            start.pop();
            start.truncate(start.rfind(['/', ':']).map_or(0, |separator| separator + 1));
            rest = inner;
        }
        start + rest
    }
}

pub fn read(store: &ContentStore, tree: &str) -> Result<Vec<Submodule>> {
    let mut objects = store.objects();
    let file = tree::find(&mut objects, tree, [FILE])?.into_values().find(|entry| entry.mode.is_file());
    let (Some(file), Some(scratch)) = (file, &store.scratch) else { return Ok(Vec::new()) };
    let bytes = objects.read(&file.id, |size| limits::MODULES_BYTES.check(size))?;

    let mut config = scratch.git();
    config
        .args(["config", "--file", "-", "--no-includes", "--null", "--list"])
        .input(text::decode(&bytes).as_bytes())?;
    let listed = config.run().map_err(|_| Error::InvalidModules)?;
    let mut sections: BTreeMap<String, BTreeMap<String, String>> = BTreeMap::new();
    for (key, value) in git::fields(&listed).filter_map(|field| git::split_once(field, b'\n')) {
        if let Some((name, key)) = names::to_text(key).strip_prefix("submodule.").and_then(|key| key.rsplit_once('.')) {
            sections.entry(name.to_owned()).or_default().insert(key.to_owned(), names::to_text(value));
        }
    }

    let paths = sections.values().filter_map(|section| section.get("path"));
    let entries = tree::find(&mut objects, tree, paths.map(String::as_str))?;
    let module = |(name, mut section): (String, BTreeMap<String, String>)| {
        let path = section.remove("path")?;
        let entry = entries.get(&names::to_bytes(&path)).filter(|entry| entry.mode == FileMode::Submodule)?;
        let is_skipped = section.get("update").is_some_and(|update| update == "none");
        Some(Submodule { name, path, url: section.remove("url")?, commit: entry.id.as_str().into(), is_skipped })
    };
    Ok(sections.into_iter().filter_map(module).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_is_read_as_git_reads_it() {
        let cases = [
            ("https://git.example/acme/shop.git", "../lib.git", "https://git.example/acme/lib.git"),
            ("https://git.example/acme/shop/", "../../other/lib", "https://git.example/other/lib"),
            ("https://git.example/acme/shop", "./lib", "https://git.example/acme/shop/lib"),
            ("git@git.example:acme/shop.git", "../../other/lib", "git@git.example:other/lib"),
            ("https://git.example/acme/shop", "https://two.example/lib", "https://two.example/lib"),
        ];
        for (parent, url, expected) in cases {
            let [name, path, commit] = [(); 3].map(|()| String::new());
            let module = Submodule { name, path, url: url.to_owned(), commit: commit.into(), is_skipped: false };
            assert_eq!(module.url_from(parent), expected);
        }
    }
}
