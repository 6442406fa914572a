//! What `init` knows of each kind of project.

mod go;
mod java;
mod node;
mod python;
mod rust;

use super::folder::Folder;
use super::project::Project;
use crate::review::languages::is_ci_file;

pub struct Ecosystem {
    /// The languages that its projects are written in, with spaces.
    pub languages: &'static str,
    /// The folders under the root that may be projects.
    pub find: fn(Folder) -> Vec<Folder>,
    /// Whether the first project's commands take care of the second, which lies inside it.
    pub includes: fn(Folder, Folder) -> bool,
    /// Fails if a manifest cannot be read.
    pub read: fn(Folder) -> anyhow::Result<Project>,
}

pub static ALL: [&Ecosystem; 5] = [&node::NODE, &python::PYTHON, &rust::RUST, &go::GO, &java::JAVA];

/// Whether one of a workspace's member patterns, such as `packages/*`, names the inner folder.
fn is_member(patterns: &[&str], outer: Folder, inner: Folder) -> bool {
    let path = inner.prefix[outer.prefix.len()..].trim_end_matches('/');
    patterns.iter().any(|pattern| {
        let glob = globset::Glob::new(pattern.trim_start_matches("./").trim_end_matches('/'));
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    })
}

/// Whether the repository's CI, or a task runner's file in the folder, holds these words.
fn automation_mentions(folder: Folder, words: &str) -> bool {
    let root = folder.root();
    root.paths().filter(|path| is_ci_file(path)).any(|path| root.text(path).contains(words))
        || ["Makefile", "justfile", ".pre-commit-config.yaml"].iter().any(|path| folder.text(path).contains(words))
}
