//! A model reviewer's workspace. Every run starts from fresh files, with no process left from the last.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::review::change::base::Overlay;
use crate::review::finding::judgement::ProofTest;
use crate::review::outcome::Cause;
use crate::reviewers::Task;
use crate::workspace::{self, Ran, Sandbox, Script, Side, Transcript, Workspace, normalize};

/// The shell could not run a program at all, which shows nothing about the code.
const NOT_RUN: [i32; 2] = [126, 127];

pub struct Lab<'a> {
    pub task: &'a Task,
    workspace: Mutex<Workspace>,
}

#[derive(Default)]
pub struct LabRun<'a> {
    pub command: &'a str,
    /// Written first: a path from the repository's root, and the content.
    pub file: Option<(&'a str, &'a str)>,
    pub at_base: bool,
    pub time_limit: Option<Duration>,
}

/// Each holds the end of the test's output.
pub enum Replay {
    Shows(String),
    DoesNotShow(&'static str, String),
}

impl<'a> Lab<'a> {
    pub fn open(
        task: &'a Task,
        sandbox: &dyn Sandbox,
        deadline: Instant,
        transcript: &mut Transcript,
    ) -> Result<Self, Cause> {
        let mut workspace = workspace::prepare(sandbox, &task.reviewer, Side::Head, deadline, transcript)?;
        workspace.save()?;
        Ok(Self { task, workspace: workspace.into() })
    }

    /// The workspace, as `setup` left it, for this caller alone.
    pub fn fresh(&self) -> Result<MutexGuard<'_, Workspace>, Cause> {
        self.fresh_with(&Overlay::default())
    }

    pub fn fresh_with(&self, overlay: &Overlay) -> Result<MutexGuard<'_, Workspace>, Cause> {
        let mut workspace = self.workspace.lock();
        workspace.restore_side(None, &[overlay])?;
        Ok(workspace)
    }

    pub fn has_base(&self) -> bool {
        self.task.base.is_some()
    }

    pub fn run(&self, trial: &LabRun) -> Result<Ran, Cause> {
        let mut overlay = Overlay::default();
        if let Some((path, content)) = trial.file {
            overlay.write(path, content);
        }
        let base = if trial.at_base { self.task.base.as_ref() } else { None };
        let mut workspace = self.workspace.lock();
        workspace.restore_side(base, &[&overlay])?;
        let ran = workspace.run(Script { text: trial.command, time_limit: trial.time_limit, ..Script::default() });
        if !trial.at_base {
            workspace.collect(&self.task.reviewer.artifacts);
        }
        ran
    }

    /// The exit code and the output. A run that has no exit code is an error: it shows nothing either way.
    pub fn test(&self, test: &ProofTest, at_base: bool) -> Result<(i32, String), Cause> {
        let file = Some((test.path.as_str(), test.content.as_str()));
        let ran = self.run(&LabRun { command: &test.command, file, at_base, ..LabRun::default() })?;
        Ok((ran.ending.code()?, ran.output))
    }

    /// Twice over: the test must fail on the head and pass on the base.
    pub fn replay(&self, test: &ProofTest) -> Result<Replay, Cause> {
        let mut failure = String::new();
        for _ in 0..2 {
            match self.test(test, false)? {
                (0, output) => return Ok(Replay::DoesNotShow("the test passed on the head", output)),
                (code, output) if NOT_RUN.contains(&code) => {
                    return Ok(Replay::DoesNotShow("its command could not run", output));
                }
                (_, output) => failure = output,
            }
            let (code, output) = self.test(test, true)?;
            if code != 0 {
                return Ok(Replay::DoesNotShow("the test fails on the base too", output));
            }
        }
        Ok(Replay::Shows(failure))
    }
}

/// A path inside the checkout that a patch can name without quotes.
pub fn check_new_file(path: &str) -> Result<String, String> {
    let is_plain = |path: &String| {
        (1..=200).contains(&path.len())
            && path.chars().all(|character| character.is_ascii_alphanumeric() || "._-/".contains(character))
            && !path.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
    };
    let inside = normalize(path).filter(|_| !path.starts_with('/'));
    inside
        .filter(is_plain)
        .ok_or_else(|| "give a path from the repository's root, in letters, digits and ._-/".to_owned())
}
