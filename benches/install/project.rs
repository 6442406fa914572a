//! The projects that `set-up` has fetched, as git repositories.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::figures;
use crate::support::repo::Repo;

pub fn folder() -> PathBuf {
    figures::scratch("install")
}

/// Not yet committed.
pub fn repository(name: &str) -> Repo {
    let repo = Repo::new();
    let copied = Command::new("cp").arg("-r").arg(folder().join(name).join(".")).arg(repo.path()).status();
    assert!(copied.unwrap().success(), "run benches/install/set-up {}", folder().display());
    repo
}

/// Changes a source file in a way that no earlier review has seen.
pub fn edit(repo: &Repo, file: &str, comment_mark: &str) {
    let text = fs::read_to_string(repo.path().join(file)).unwrap();
    repo.write(file, format!("{text}{comment_mark} Edited after {} bytes.\n", text.len()));
}
