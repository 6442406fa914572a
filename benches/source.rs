//! A 50-line change in a repository of 100,000 files: beside git itself, and beside the same change in 1,000 files.

#[path = "../tests/support/repo.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod repo;
mod support;

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use repo::{Repo, git_command};
use reviewrun::source::Source;
use serde_json::Value;
use support::{Cost, best_of, goals, measure, record, scratch};

const RUNS: usize = 15;
const ADDED_LINES: usize = 50;

fn main() -> ExitCode {
    let (small, large) = (repository(1000), repository(100_000));
    let review_commit = |repo| best_of(RUNS, || review(repo, &["--head", "change"]));
    let (small_commit, large_commit) = (review_commit(&small), review_commit(&large));
    let (small_read, large_read) = (read_commits(&small), read_commits(&large));

    // The same lines, now as edits that are not staged. Git rereads files that are as new as its index.
    std::thread::sleep(Duration::from_secs(1));
    large.git(&["reset", "--quiet", "main"]);
    large.git(&["status"]);
    let git = |command| best_of(RUNS, || measure(git_command(large.path()).arg(command), &output(), &[0]));
    let (status, diff) = (git("status"), git("diff"));
    let work_tree = best_of(RUNS, || review(&large, &[]));

    let against_git = work_tree.seconds / (status.seconds + diff.seconds);
    let (review_growth, read_growth) = (large_commit.seconds / small_commit.seconds, large_read / small_read);
    record(&[
        ("source_work_tree_seconds", work_tree.seconds),
        ("source_git_status_and_diff_seconds", status.seconds + diff.seconds),
        ("source_work_tree_ratio_to_git", against_git),
        ("source_work_tree_cpu_ratio_to_git", work_tree.cpu_seconds / (status.cpu_seconds + diff.cpu_seconds)),
        ("source_commit_review_seconds", large_commit.seconds),
        ("source_commit_review_hundredfold_ratio", review_growth),
        ("source_commit_read_seconds", large_read),
        ("source_commit_read_hundredfold_ratio", read_growth),
    ]);
    goals(&[
        ("a work tree takes under twice as long as git status and git diff", against_git < 2.0),
        ("by commits, 100 times the files cost at most 1.5 times as much", review_growth.max(read_growth) <= 1.5),
    ])
}

/// Packages of 1,000 files each on `main`, and a branch that adds ten lines to each of five files.
fn repository(files: usize) -> Repo {
    let name = |number: usize| format!("package{}/folder{}/file{}.js", number / 1000, number / 50 % 20, number % 50);
    let code = |number: usize| (0..20).map(|line| format!("export const v{line} = {number};\n")).collect::<String>();
    let mut script = "commit refs/heads/main\ncommitter Bench <> 0 +0000\ndata 0\n".to_owned();
    script.extend((0..files).map(|number| format!("M 644 inline {}\ndata <<END\n{}END\n", name(number), code(number))));
    let repo = Repo::new();
    repo.config("gc.auto", "0").git_with_input(&["fast-import", "--quiet"], script);
    repo.git(&["switch", "--quiet", "--force", "--create", "change", "main"]);
    for number in (0..5).map(|file| file * 200) {
        repo.write(name(number), code(number) + &"console.log('added');\n".repeat(ADDED_LINES / 5));
    }
    repo.commit();
    repo
}

fn output() -> std::path::PathBuf {
    scratch("bench-source").join("output")
}

fn review(repo: &Repo, options: &[&str]) -> Cost {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reviewrun"));
    let cost = measure(
        command.current_dir(repo.path()).args(["review", "--fresh", "--format", "json"]).args(options),
        &output(),
        &[0],
    );
    let report: Value = serde_json::from_slice(&std::fs::read(output()).unwrap()).unwrap();
    assert_eq!(report["findings"].as_array().unwrap().len(), ADDED_LINES, "every added line is a finding");
    cost
}

/// The seconds that the gateway needs to read the change and the policy, with no program start to hide behind.
fn read_commits(repo: &Repo) -> f64 {
    let commits = Source::revision(repo.path(), None, "change").unwrap().manifest().commits.clone();
    let once = |_| {
        let started = Instant::now();
        let source = Source::commits(&repo.path().join(".git"), &commits).unwrap();
        source.base_files(&["/.reviewrun.yaml".to_owned()]).unwrap();
        assert_eq!(source.read(&source.manifest().files).unwrap().files.len(), 5);
        started.elapsed().as_secs_f64()
    };
    (0..3 * RUNS).map(once).fold(f64::INFINITY, f64::min)
}
