//! The pre-push hook, under real pushes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::program::{ADVICE, BLOCKER, Ran, reviewrun, run};
use crate::support::repo::{Repo, git_command};

/// A remote with `main`, and a clone of it on the branch `work`.
fn remote_and_clone() -> (Repo, Repo) {
    let remote = Repo::with_policy("gate: {requireHuman: [db]}");
    remote.switch("main").config("receive.denyCurrentBranch", "ignore").git(&["branch", "--delete", "work"]);
    let clone = remote.cloned(&[]);
    clone.git(&["switch", "--quiet", "--create", "work"]);
    (remote, clone)
}

fn push(repo: &Repo, refs: &str) -> Ran {
    run(git_command(repo.path()).args(["push", "origin"]).args(refs.split(' ')))
}

fn write_hook(repo: &Repo, path: &str, script: &str) {
    repo.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(repo.path().join(path), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn it_reviews_the_commits_being_pushed_and_not_the_work_tree() {
    let (remote, repo) = remote_and_clone();
    repo.run("hook install").expect(0, &[]);
    repo.write("a.js", BLOCKER).commit();
    repo.write("a.js", ADVICE).write(".reviewrun.yaml", "gate: {ignorePaths: ['**']}");
    for refs in ["work", "HEAD", "HEAD:main", "work:refs/tags/v1"] {
        push(&repo, refs).expect(1, &["a.js:1", "The push is stopped"]);
    }
    assert_eq!(remote.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");

    repo.git(&["restore", ".reviewrun.yaml"]);
    let repaired = repo.commit();
    repo.switch("main").write("b.js", BLOCKER);
    push(&repo, "work").expect(0, &["fixed in round 5"]);
    assert_eq!(remote.id("work"), repaired);
    for refs in ["work", "main:copy", ":work"] {
        assert_eq!(push(&repo, refs).expect(0, &[]).out, "");
    }
    repo.commit();
    push(&repo, "main").expect(1, &["b.js:1"]);
}

#[test]
fn a_commit_that_is_pushed_under_several_names_is_reviewed_once() {
    let (_remote, repo) = remote_and_clone();
    repo.run("hook install").expect(0, &[]);
    repo.write("a.js", BLOCKER).commit();
    repo.git(&["tag", "--message=Release", "v1"]);
    assert_eq!(push(&repo, "work v1 work:copy").expect(1, &["a.js:1"]).out.matches("Reviewed:").count(), 1);
}

#[test]
fn the_first_push_of_a_history_is_reviewed() {
    let (remote, repo) = (Repo::made_by(&["init", "--quiet", "--bare"]), Repo::new());
    repo.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
    repo.write("a.js", BLOCKER).commit();
    repo.run("hook install").expect(0, &[]);
    push(&repo, "main").expect(1, &["a.js:1"]);
    repo.write("a.js", ADVICE).commit();
    push(&repo, "main").expect(0, &["Pass"]);
}

#[test]
fn a_change_that_needs_a_person_is_shown_and_pushed() {
    let (remote, repo) = remote_and_clone();
    repo.config("core.hooksPath", "../my hooks").write("db/a.sql", "1").commit();
    run(&mut reviewrun(&repo.path().join("db"), "hook install")).expect(0, &["my hooks/pre-push"]);
    push(&repo, "work").expect(0, &["NeedsHuman", "The push goes ahead"]);
    assert_eq!(remote.id("work"), repo.id("work"));
}

#[test]
fn an_existing_hook_still_runs_and_still_decides() {
    let (_remote, repo) = remote_and_clone();
    write_hook(&repo, ".git/hooks/pre-push", "echo \"mine: $1 $(cut -d' ' -f1)\"; test ! -e refuse");
    for _ in 0..2 {
        repo.run("hook install").expect(0, &["pre-push.before-reviewrun runs first"]);
    }
    repo.write("a.js", ADVICE).commit();
    push(repo.write("refuse", ""), "work").expect(1, &["mine: origin refs/heads/work"]);
    push(repo.remove("refuse"), "work").expect(0, &["mine: origin refs/heads/work", "debug-output"]);
}

#[test]
fn a_hook_managers_script_is_left_alone() {
    for script in ["exec manager \"$(basename \"$0\")\"", ". \"${0%/*}/manager\"", "manager \"$BASH_SOURCE\""] {
        let repo = Repo::new();
        write_hook(&repo, ".git/hooks/pre-push", script);
        repo.run("hook install").expect(2, &["reviewrun hook pre-push"]);
        assert!(fs::read_to_string(repo.path().join(".git/hooks/pre-push")).unwrap().contains(script));
    }
}

#[test]
fn the_pre_commit_tool_names_the_push_in_variables() {
    let (_remote, repo) = remote_and_clone();
    let commit = repo.write("a.js", BLOCKER).commit();
    let variables = [("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/work"), ("PRE_COMMIT_TO_REF", &commit)];
    run(reviewrun(repo.switch("main").path(), "hook pre-push").envs(variables)).expect(1, &["a.js:1"]);
}
