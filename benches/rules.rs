//! `rules` on two whole projects as one change, beside semgrep and ast-grep, and at ten times the size.

mod support;

use std::path::Path;
use std::process::{Command, ExitCode};

use serde_json::Value;
use support::{Cost, best_of, goals, measure, record, scratch};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/rules");

fn main() -> ExitCode {
    let home = scratch("bench-rules");
    assert!(Command::new(format!("{HERE}/set-up")).arg(&home).status().unwrap().success(), "the set-up failed");

    // First, while this process is small: a child's peak memory is never reported as less than its parent's.
    let ((once, found_once), (tenfold, found_tenfold)) = (reviewrun(&home, "once"), reviewrun(&home, "tenfold"));
    assert_eq!(found_tenfold, 10.0 * found_once, "ten copies must give ten times the findings");
    assert!(tenfold.peak_bytes > once.peak_bytes, "the peaks are this process's, not the review's");
    let (ours, our_findings) = reviewrun(&home, "project");

    let mut ast_grep = Command::new(home.join("venv/bin/ast-grep"));
    ast_grep.args([
        "scan",
        "--json",
        "--no-ignore=vcs",
        "--no-ignore=parent",
        "--rule",
        &format!("{HERE}/ast-grep.yaml"),
    ]);
    let (ast_grep, ast_grep_findings) = run(ast_grep, &home, "project", 3, "");

    let mut semgrep = Command::new(home.join("venv/bin/semgrep"));
    semgrep.args(["scan", "--json", "--quiet", "--metrics=off", "--disable-version-check", "--no-git-ignore"]);
    semgrep.args(["--project-root=.", "--config", &format!("{HERE}/semgrep.yaml")]);
    semgrep.env("PATH", format!("{}/venv/bin:{}", home.display(), std::env::var("PATH").unwrap()));
    let (semgrep, semgrep_findings) = run(semgrep, &home, "project", 1, "/results");

    let growth =
        [tenfold.seconds / once.seconds, tenfold.cpu_seconds / once.cpu_seconds, tenfold.peak_bytes / once.peak_bytes];
    record(&[
        ("rules_seconds", ours.seconds),
        ("rules_cpu_seconds", ours.cpu_seconds),
        ("rules_peak_megabytes", ours.peak_bytes / 1e6),
        ("rules_findings", our_findings),
        ("rules_semgrep_findings", semgrep_findings),
        ("rules_ast_grep_findings", ast_grep_findings),
        ("rules_speedup_over_semgrep", semgrep.seconds / ours.seconds),
        ("rules_cpu_speedup_over_semgrep", semgrep.cpu_seconds / ours.cpu_seconds),
        ("rules_speedup_over_ast_grep", ast_grep.seconds / ours.seconds),
        ("rules_cpu_speedup_over_ast_grep", ast_grep.cpu_seconds / ours.cpu_seconds),
        ("rules_tenfold_time_ratio", growth[0]),
        ("rules_tenfold_cpu_ratio", growth[1]),
        ("rules_tenfold_memory_ratio", growth[2]),
    ]);
    let is_faster = |rival: Cost, times: f64| {
        rival.seconds >= times * ours.seconds && rival.cpu_seconds >= times * ours.cpu_seconds
    };
    goals(&[
        ("at least 10 times as fast as semgrep", is_faster(semgrep, 10.0)),
        ("no slower than ast-grep", is_faster(ast_grep, 1.0)),
        ("ten times the change costs at most 12 times the time and memory", growth.iter().all(|&ratio| ratio <= 12.0)),
    ])
}

fn reviewrun(home: &Path, folder: &str) -> (Cost, f64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reviewrun"));
    command.args(["review", "--fresh", "--format", "json"]);
    run(command, home, folder, 3, "/findings")
}

/// The command's cost in the folder, and the length of the list at `findings` in the JSON that it prints.
fn run(mut command: Command, home: &Path, folder: &str, runs: usize, findings: &str) -> (Cost, f64) {
    let output = home.join("output.json");
    command.arg(".").current_dir(home.join(folder));
    let cost = best_of(runs, || measure(&mut command, &output, &[0, 1]));
    let printed: Value = serde_json::from_slice(&std::fs::read(output).unwrap()).unwrap();
    let found = printed.pointer(findings).and_then(Value::as_array).map_or(0, Vec::len);
    assert!(found > 0, "{command:?} found nothing");
    (cost, found as f64)
}
