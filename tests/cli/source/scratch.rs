//! Scratch folders are private, and go however the program ends.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::program::{reviewrun, run};
use crate::support::repo::Repo;

fn folders(tmp: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = fs::read_dir(tmp).unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    folders
}

fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A review whose command is running.
fn slow_review(tmp: &Path) -> (Repo, Child) {
    let repo = Repo::with_policy("reviewers: [{name: slow, command: {run: 'touch started; sleep 600'}}]");
    let mut command = reviewrun(repo.write("notes.txt", "private").path(), "review --no-sandbox");
    let review = command.env("TMPDIR", tmp).process_group(0).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| folders(tmp).iter().any(|folder| folder.join("root/src/started").exists()));
    (repo, review)
}

fn quick_review(tmp: &Path) {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}}]");
    run(reviewrun(repo.write("a.js", "a();\n").path(), "review").env("TMPDIR", tmp)).expect(0, &[]);
}

#[test]
fn they_are_private_and_go_with_a_killed_review_but_not_before() {
    let tmp = tempfile::tempdir().unwrap();
    let (_repo, mut review) = slow_review(tmp.path());
    let in_use = folders(tmp.path());
    assert!(in_use.len() >= 2 && in_use.iter().all(|folder| folder.metadata().unwrap().mode() & 0o077 == 0));
    quick_review(tmp.path());
    assert_eq!(folders(tmp.path()), in_use);

    kill_process_group(Pid::from_child(&review), Signal::KILL).unwrap();
    review.wait().unwrap();
    wait_until(|| folders(tmp.path()).is_empty());
}

#[test]
fn the_next_run_removes_what_no_janitor_did_and_nothing_else() {
    let tmp = tempfile::tempdir().unwrap();
    let (_repo, mut review) = slow_review(tmp.path());
    for process in folders(Path::new("/proc")) {
        let read = |name| fs::read_to_string(process.join(name)).unwrap_or_default();
        if read("status").contains(&format!("\nPPid:\t{}\n", review.id())) && read("cmdline").contains("janitor") {
            let id = process.file_name().unwrap().to_str().unwrap().parse().unwrap();
            kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
        }
    }
    review.kill().unwrap();
    review.wait().unwrap();
    assert!(!folders(tmp.path()).is_empty());

    let the_users = tmp.path().join("reviewrun-git-backup");
    fs::create_dir(&the_users).unwrap();
    quick_review(tmp.path());
    assert_eq!(folders(tmp.path()), [the_users]);
}
