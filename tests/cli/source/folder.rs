//! Plain folders, and what the paths on a command line stand for.

use std::fs;
use std::path::{Path, PathBuf};

use reviewrun::source::{Source, Target, discover};

use super::{added, assert_fails, paths};
use crate::support::repo::{Repo, git};

/// The builder's files, without its repository.
fn plain_folder() -> Repo {
    let folder = Repo::new();
    fs::remove_dir_all(folder.path().join(".git")).unwrap();
    folder
}

/// Whatever git knows of it.
fn as_folder(root: &Path) -> Source {
    Target { root: root.into(), is_repository: false, paths: vec![] }.open(None).unwrap()
}

/// Each target's folder, from `top`, with its changed files.
fn reviewed(top: &Path, names: &[&str]) -> Vec<String> {
    let targets = discover(&names.iter().map(|name| top.join(name)).collect::<Vec<PathBuf>>()).unwrap();
    let sources = targets.iter().map(|target| target.open(None).unwrap());
    sources.map(|it| format!("{}: {}", it.root().strip_prefix(top).unwrap().display(), paths(&it).join(" "))).collect()
}

#[test]
fn every_line_of_a_folder_is_added_but_what_it_ignores() {
    let folder = plain_folder();
    folder.write(".gitignore", "\u{feff}build/\r\n/policy\r\n").write("build/out.js", "x\n").write("policy", "mine");
    folder.write(".env", "a\n").write("src/a.js", "a\nb\n").link("alias", "src");
    let source = as_folder(folder.path());
    assert_eq!(added(&source), [".env:1", ".gitignore:1", ".gitignore:2", "src/a.js:1", "src/a.js:2"]);
    assert_eq!(source.base_files(&["/policy".into()]).unwrap()["policy"], b"mine");
    assert_fails(source.base_files(&["alias/a.js".into()]), "symbolic link");
    assert_eq!(source.git_dir(), None);

    let empty = Repo::new();
    empty.git_with_input(&["apply"], source.diff(&source.manifest().files).unwrap());
    assert_eq!(as_folder(empty.path()).manifest(), source.manifest());
    assert_ne!(as_folder(folder.write(".env", "b\n").path()).manifest().trees, source.manifest().trees);
}

#[test]
fn paths_become_repositories_and_the_files_beside_them() {
    let folder = plain_folder();
    let top = folder.path();
    for name in ["api", "team/web"] {
        git(top, &["init", "--quiet", name]);
        folder.write(format!("{name}/src/a.js"), "a\n").write(format!("{name}/srcs.js"), "b\n");
    }
    let both = ["api: src/a.js srcs.js", "team/web: src/a.js srcs.js"];
    assert_eq!(reviewed(top, &["."]), both);
    folder.write("team/loose.js", "c\n").write("team/other.js", "d\n");
    assert_eq!(reviewed(top, &["."]), [": team/loose.js team/other.js", both[0], both[1]]);
    assert_eq!(reviewed(top, &["api/src", "team/loose.js"]), ["api: src/a.js", "team: loose.js"]);
    assert_eq!(reviewed(top, &["api/srcs.js", "api", "api/../api"]), [both[0]]);
    folder.write("api/.git/info/exclude", "vendor\n").write("api/vendor/v.js", "v\n");
    assert_eq!(reviewed(top, &["api/vendor"]), ["api/vendor: v.js"]);
    assert_fails(discover(&[top.join("typo")]), "typo: No such file");
}

#[test]
fn a_broken_or_bare_repository_is_not_taken_for_a_plain_folder() {
    let bare = Repo::made_by(&["init", "--bare"]);
    assert_fails(discover(&[bare.path().into()]), "NotARepository");
    let broken = Repo::new();
    assert_fails(discover(&[broken.remove(".git/HEAD").path().into()]), "NotARepository");
}
