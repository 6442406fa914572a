//! The `command` reviewer: any program, judged by its exit code or by its report.

mod inputs;

use std::time::Instant;

use super::Task;
use crate::review::finding::{Finding, Severity};
use crate::review::mask::mask;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::CommandConfig;
use crate::review::text;
use crate::workspace::{self, Sandbox, Script, Transcript};

/// Below what a finding keeps, which would cut the end off.
const PROOF_BYTES: usize = 1900;

pub fn review(task: &Task, config: &CommandConfig, sandbox: &dyn Sandbox, deadline: Instant) -> Outcome {
    let mut transcript = Transcript::default();
    let mut outcome = judge(task, config, sandbox, deadline, &mut transcript).unwrap_or_else(Outcome::failed);
    outcome.notes.extend(transcript.notes);
    outcome.output = transcript.output.filter(|output| !output.trim().is_empty());
    outcome
}

fn judge(
    task: &Task,
    config: &CommandConfig,
    sandbox: &dyn Sandbox,
    deadline: Instant,
    transcript: &mut Transcript,
) -> Result<Outcome, Cause> {
    let mut workspace = workspace::prepare(sandbox, &task.reviewer, deadline, transcript)?;
    let variables = inputs::hand_over(task, &mut workspace)?;
    if config.report.is_some() {
        return Err(Cause::new("Unsupported", "this build cannot read reports"));
    }
    let ran = workspace.run(Script { text: &config.run, variables, ..Script::default() })?;
    let output = transcript.output.insert(ran.output);
    Ok(Outcome::complete(match ran.ending.code()? {
        0 => vec![],
        code => vec![failure(&config.run, code, output)],
    }))
}

fn failure(script: &str, code: i32, output: &str) -> Finding {
    let script = script.trim();
    let subject = if script.len() > 80 || script.contains('\n') { "the command".into() } else { format!("`{script}`") };
    let finding = Finding::new("command-failed", Severity::Critical, format!("{subject} exited with code {code}"));
    Finding { proof: proof(output), ..finding.keyed("exit code") }
}

/// The end of some output, masked before it is cut.
fn proof(output: &str) -> Option<String> {
    Some(text::tail(mask(output).trim_end().trim_start_matches('\n'), PROOF_BYTES)).filter(|proof| !proof.is_empty())
}
