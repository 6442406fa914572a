//! `reviewrun review`, where the change or the environment is awkward.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::assert_right;
use crate::support::cases;
use crate::support::program::{ADVICE, Ran, fields, reviewrun, run};
use crate::support::repo::Repo;

fn debug_findings(ran: &Ran) -> Result<Vec<(String, u32)>, String> {
    if ran.code == 2 {
        return Err(ran.err.clone());
    }
    let report = ran.json();
    let debug = report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == "debug-output");
    let place = |it: &Value| (it["file"].as_str().unwrap().to_owned(), it["line"].as_u64().unwrap() as u32);
    let mut found: Vec<_> = debug.map(place).collect();
    found.sort();
    Ok(found)
}

/// A folder with a `git` that runs a line of shell and then the real one.
fn with_git_after(line: &str) -> Repo {
    let (folder, git) = (Repo::new(), which::which("git").unwrap());
    folder.write("git", format!("#!/bin/sh\n{line}\nexec '{}' \"$@\"\n", git.display()));
    fs::set_permissions(folder.path().join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

#[test]
fn every_case_is_right() {
    for case in cases::all() {
        assert_right(&case, debug_findings(&case.build().run("review --base main --format json")));
    }
}

#[test]
fn the_variables_of_a_hook_and_the_users_settings_change_nothing() {
    let (repo, other) = (Repo::new(), Repo::new());
    repo.write("a.js", "run();\n").branch_off("change").write("a.js", ADVICE).write("new.js", ADVICE);
    other.write(
        ".gitconfig",
        "[diff]\nexternal = true\n[status]\nshowUntrackedFiles = no\n[filter \"x\"]\nclean = true\n",
    );
    other.write(".config/git/attributes", "*.js filter=x -diff\n").write(".config/git/ignore", "*.local.js\n").commit();
    repo.write("mine.local.js", ADVICE);
    let mut command = reviewrun(repo.path(), "review --format json");
    command.env("HOME", other.path()).env("GIT_WORK_TREE", other.path());
    for (name, path) in [("GIT_DIR", ""), ("GIT_INDEX_FILE", "index"), ("GIT_OBJECT_DIRECTORY", "objects")] {
        command.env(name, other.path().join(".git").join(path));
    }
    command.env("GIT_CONFIG_PARAMETERS", "'core.excludesFile'='/missing'").env("GIT_NAMESPACE", "elsewhere");
    assert_eq!(fields(&run(&mut command).json()["findings"], &["file"]), ["a.js", "new.js"]);
}

#[test]
fn a_checkout_of_another_user_is_refused_until_it_is_trusted() {
    let repo = Repo::new();
    repo.branch_off("change").write("src/a.js", ADVICE);
    // Only root can give a folder away, so git's own switch for its tests stands in.
    let home = with_git_after("export GIT_TEST_ASSUME_DIFFERENT_OWNER=1");
    let mut command = reviewrun(repo.path(), "review src");
    command.env("PATH", home.path()).env("HOME", home.path());
    run(&mut command).expect(2, &["ownership", &format!("safe.directory {}`", repo.path().display())]);
    home.write(".gitconfig", format!("[safe]\ndirectory = {}\n", repo.path().display()));
    run(&mut command).expect(0, &["debug-output"]);
}

#[test]
fn a_git_that_is_too_old_or_missing_is_named() {
    let (repo, old) = (Repo::new(), with_git_after("case $* in *version) echo git version 2.9.5; exit; esac"));
    run(reviewrun(repo.path(), "review").env("PATH", old.path())).expect(2, &["2.9.5 is too old; install git 2.32"]);
    run(reviewrun(repo.path(), "review").env("PATH", repo.path())).expect(2, &["cannot run git"]);
}
