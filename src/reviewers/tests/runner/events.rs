//! Reads what the hooks wrote: one JSON object on each line, from any number of processes.

use serde::Deserialize;

use super::hooks::FOLDER;
use super::{LoadFailure, SuiteRun, TestResult, TestRunner, cargo, go, in_checkout};
use crate::review::outcome::Cause;
use crate::workspace::Workspace;

/// For the events and the logs together.
const MOST_BYTES: usize = 128 << 20;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "camelCase")]
enum TestEvent {
    /// A runner, a worker or a test file has begun. An `End` with the same key must follow.
    Start {
        key: String,
        runner: TestRunner,
        subject: String,
    },
    End {
        key: String,
    },
    Test(TestResult),
    LoadFailure(LoadFailure),
    CutShort {
        why: String,
    },
    Disarmed {
        why: String,
    },
    /// What a program printed, in `logs/`, after a line with the folder that it ran in.
    Log {
        kind: LogKind,
        name: String,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum LogKind {
    GoBuild,
    GoTest,
    Cargo,
}

pub fn read(workspace: &mut Workspace, run: &mut SuiteRun) -> Result<(), Cause> {
    let mut bytes_left = MOST_BYTES;
    let mut unfinished = Vec::new();
    for line in read_file(workspace, "events", &mut bytes_left)?.lines() {
        let Ok(event) = serde_json::from_str(line) else {
            run.cut("a test's result could not be read".to_owned());
            continue;
        };
        match event {
            TestEvent::Start { key, runner, subject } => {
                run.runners.insert(runner);
                unfinished.push((key, subject));
            }
            TestEvent::End { key } => unfinished.retain(|(started, _)| *started != key),
            TestEvent::Test(test) => run.tests.push(test),
            TestEvent::LoadFailure(failure) => run.load_failures.push(failure),
            TestEvent::CutShort { why } => run.cut(why),
            TestEvent::Disarmed { why } => run.disarmed = run.disarmed.take().or(Some(why)),
            TestEvent::Log { kind, name } => {
                let log = read_file(workspace, &format!("logs/{name}"), &mut bytes_left)?;
                read_log(&kind, &log, workspace, run);
            }
        }
    }
    // The last is the innermost.
    if let Some((_, subject)) = unfinished.pop() {
        run.cut(format!("{subject} exited before it had reported all its tests"));
    }
    if bytes_left == 0 {
        run.cut_short = Some(format!("the tests' results and output are larger than {} MiB", MOST_BYTES >> 20));
    }
    Ok(())
}

fn read_file(workspace: &mut Workspace, path: &str, bytes_left: &mut usize) -> Result<String, Cause> {
    let bytes = workspace.read(&format!("{FOLDER}/{path}"), *bytes_left)?.unwrap_or_default();
    *bytes_left -= bytes.len();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_log(kind: &LogKind, log: &str, workspace: &mut Workspace, run: &mut SuiteRun) {
    let (folder, output) = log.split_once('\n').unwrap_or_default();
    let folder = in_checkout(workspace, "", folder).unwrap_or_default();
    match kind {
        LogKind::GoBuild => go::read_build(output, &folder, workspace, run),
        LogKind::GoTest => go::read_package(output, &folder, run),
        LogKind::Cargo => cargo::read(output, &folder, workspace, run),
    }
}
