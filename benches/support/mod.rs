//! What the benchmarks share: measuring commands, and recording figures in `target/bench.json`.

#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use serde_json::{Map, Value};
use wait4::Wait4;

/// What a command and its children used.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Never less than the benchmark's own peak so far, which a child inherits.
    pub peak_bytes: f64,
}

/// A folder for a benchmark's inputs, which is kept between runs.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Runs the command once, with its standard output in the file `output`. Another exit code than these is a panic.
pub fn measure(command: &mut Command, output: &Path, exit_codes: &[i32]) -> Cost {
    command.stdin(Stdio::null()).stdout(fs::File::create(output).unwrap());
    let started = Instant::now();
    let ended = command.spawn().and_then(|child| child.wait4()).unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let seconds = started.elapsed().as_secs_f64();
    assert!(ended.status.code().is_some_and(|code| exit_codes.contains(&code)), "{command:?}: {}", ended.status);
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Cost { seconds, cpu_seconds, peak_bytes: ended.rusage.maxrss as f64 }
}

/// The least of each figure over some runs: other work on the machine only ever adds to them.
pub fn best_of(runs: usize, mut run: impl FnMut() -> Cost) -> Cost {
    let least = |a: Cost, b: Cost| Cost {
        seconds: a.seconds.min(b.seconds),
        cpu_seconds: a.cpu_seconds.min(b.cpu_seconds),
        peak_bytes: a.peak_bytes.min(b.peak_bytes),
    };
    (0..runs).map(|_| run()).reduce(least).expect("at least one run")
}

/// Prints the figures and merges them into `target/bench.json`, keeping other benchmarks' keys.
pub fn record(figures: &[(&str, f64)]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/bench.json");
    let mut all: Map<String, Value> =
        fs::read(&path).map_or_else(|_| Map::new(), |json| serde_json::from_slice(&json).unwrap());
    for &(key, figure) in figures {
        println!("{key:<48}{figure:>12.3}");
        all.insert(key.to_owned(), figure.into());
    }
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, serde_json::to_vec_pretty(&all).unwrap()).unwrap();
}

/// Prints whether each goal was met, and fails if one was not.
pub fn goals(goals: &[(&str, bool)]) -> ExitCode {
    for (goal, is_met) in goals {
        println!("{}: {goal}", if *is_met { "met" } else { "MISSED" });
    }
    ExitCode::from(u8::from(goals.iter().any(|(_, is_met)| !is_met)))
}
