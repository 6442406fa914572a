//! What a change holds, whichever way it is read.

mod checkout;
mod command_line;
mod commits;
mod extras;
mod folder;
mod mirror;
mod patch;
mod scratch;
mod work_tree;

use std::path::Path;

use reviewrun::review::change::{Commits, Content};
use reviewrun::source::{Result, Source};

use crate::support::cases::{self, Case, Expected};
use crate::support::repo::Repo;

/// The commits of `main...HEAD`, read as the gateway would.
fn by_commits(repo: &Repo) -> Result<Source> {
    let commits: Commits = Source::revision(repo.path(), Some("main"), "HEAD")?.manifest().commits.clone();
    Source::commits(&repo.path().join(".git"), &commits)
}

fn work_tree(path: &Path) -> Source {
    Source::work_tree(path, None).unwrap()
}

/// Each added line, as file, number and text.
fn added_lines(source: &Source) -> Vec<(String, u32, String)> {
    let mut lines = Vec::new();
    for file in source.read(&source.manifest().files).unwrap().files {
        let Content::Text(text) = &file.content else { continue };
        lines.extend(text.added_lines().map(|(number, line)| (file.path.clone(), number, line.to_owned())));
    }
    lines
}

/// Each added line as `file:number`.
fn added(source: &Source) -> Vec<String> {
    added_lines(source).into_iter().map(|(file, number, _)| format!("{file}:{number}")).collect()
}

fn paths(source: &Source) -> Vec<&str> {
    source.manifest().files.iter().map(|file| file.path.as_str()).collect()
}

fn contents(source: &Source) -> Vec<Content> {
    source.read(&source.manifest().files).unwrap().files.into_iter().map(|file| file.content).collect()
}

/// The reason and the message of the error that `result` must be.
#[track_caller]
fn failure<T>(result: Result<T>) -> String {
    let cause = result.err().expect("an error").cause();
    format!("{}: {}", cause.reason, cause.message)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &str) {
    let failure = failure(result);
    assert!(failure.contains(words), "{failure}");
}

/// Enough distinct lines for git to pair a renamed file.
fn numbered(count: u32) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

fn debug_lines(source: Source) -> Vec<(String, u32)> {
    let debug = added_lines(&source).into_iter().filter(|(.., line)| line.starts_with("console.log"));
    debug.map(|(file, number, _)| (file, number)).collect()
}

fn assert_right(case: &Case, found: Result<Vec<(String, u32)>, impl ToString>) {
    match (case.expected, found.map_err(|error| error.to_string())) {
        (Expected::Findings(expected), Ok(found)) => {
            let found: Vec<_> = found.iter().map(|(file, line)| (file.as_str(), *line)).collect();
            assert_eq!(found, expected, "{}", case.name);
        }
        (Expected::Error(word), Err(error)) => assert!(error.contains(word), "{}: {error}", case.name),
        (expected, found) => panic!("{}: expected {expected:?}, got {found:?}", case.name),
    }
}

#[test]
fn every_case_is_right_from_the_work_tree_and_from_commits() {
    for case in cases::all() {
        let repo = case.build();
        assert_right(&case, Source::work_tree(repo.path(), None).map(debug_lines));
        assert_right(&case, by_commits(&repo).map(debug_lines));
    }
}
