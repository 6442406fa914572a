//! What `hardcoded-secret` finds and what it mistakes for a secret, beside detect-secrets and Kingfisher.

#[path = "secrets/set.rs"]
mod set;
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use serde_json::Value;
use set::{Maker, Sample};
use support::{goals, measure, record, scratch};

const SEED: u64 = 2027;

/// In how many files with a secret, and in how many without, a scanner reported one.
#[derive(Clone, Copy)]
struct Score {
    found: usize,
    false_alarms: usize,
}

fn main() -> ExitCode {
    let home = scratch("bench-secrets");
    let set_up = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/secrets/set-up");
    assert!(Command::new(set_up).arg(&home).status().unwrap().success(), "the set-up failed");

    let mut maker = Maker::new(SEED);
    let parts = [
        ("providers", maker.providers()),
        ("tuning", maker.cases(include_str!("secrets/tuning.txt"))),
        ("held_out", maker.cases(include_str!("secrets/held-out.txt"))),
    ];
    // Outside any repository, whose ignore rules a scanner might follow.
    let folder = tempfile::Builder::new().prefix("secrets").tempdir().unwrap();
    parts.iter().for_each(|(_, samples)| set::write(folder.path(), samples));
    let reported = [
        ("reviewrun", reviewrun(&home, folder.path())),
        ("detect_secrets", detect_secrets(&home, folder.path())),
        ("kingfisher", kingfisher(&home, folder.path())),
    ];

    let mut results = Vec::new();
    for (part, samples) in &parts {
        let secrets = samples.iter().filter(|sample| sample.has_secret).count();
        record(&[
            (&format!("secrets_{part}_with_a_secret"), secrets as f64),
            (&format!("secrets_{part}_without"), (samples.len() - secrets) as f64),
        ]);
        let [ours, one, other] = reported.each_ref().map(|(scanner, files)| {
            let score = score(samples, files);
            record(&[
                (&format!("secrets_{part}_{scanner}_found"), score.found as f64),
                (&format!("secrets_{part}_{scanner}_false_alarms"), score.false_alarms as f64),
            ]);
            score
        });
        let better = if one.found > other.found { one } else { other };
        let is_met = ours.found >= better.found && 2 * ours.false_alarms <= better.false_alarms;
        results
            .push((format!("{part}: as many secrets as the rival that finds more, and half its false alarms"), is_met));
    }
    goals(&results.iter().map(|(goal, is_met)| (goal.as_str(), *is_met)).collect::<Vec<_>>())
}

fn score(samples: &[Sample], reported: &BTreeSet<String>) -> Score {
    let flagged = samples.iter().filter(|sample| reported.contains(&sample.path));
    let (right, wrong): (Vec<_>, Vec<_>) = flagged.partition(|sample| sample.has_secret);
    Score { found: right.len(), false_alarms: wrong.len() }
}

fn reviewrun(home: &Path, folder: &Path) -> BTreeSet<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reviewrun"));
    command.args(["review", "--fresh", "--format", "json", "."]);
    set::reported(&serde_json::from_str(&run(command, home, folder, 1)).unwrap())
}

/// With no call to a provider.
fn detect_secrets(home: &Path, folder: &Path) -> BTreeSet<String> {
    let mut command = Command::new(home.join("venv/bin/detect-secrets"));
    command.args(["scan", "--all-files", "--no-verify", "."]);
    let report: Value = serde_json::from_str(&run(command, home, folder, 0)).unwrap();
    report["results"].as_object().unwrap().keys().cloned().collect()
}

/// With no call to a provider, and no check for updates.
fn kingfisher(home: &Path, folder: &Path) -> BTreeSet<String> {
    let mut command = Command::new(home.join("venv/bin/kingfisher"));
    command.args(["scan", "--no-validate", "--no-update-check", "--no-dedup", "--quiet", "--format", "jsonl"]);
    command.arg("--rule-cache-dir").arg(home.join("kingfisher")).arg(folder);
    let printed = run(command, home, folder, 200);
    let rows = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let paths = rows.filter_map(|row| Some(row["finding"]["path"].as_str()?.to_owned()));
    paths.map(|path| Path::new(&path).strip_prefix(folder).unwrap().display().to_string()).collect()
}

/// What the command prints. Each scanner has its own exit code for having found something.
fn run(mut command: Command, home: &Path, folder: &Path, exit_code: i32) -> String {
    let output = home.join("output.json");
    measure(command.current_dir(folder), &output, &[exit_code]);
    fs::read_to_string(output).unwrap()
}
