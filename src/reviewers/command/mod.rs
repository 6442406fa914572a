//! The `command` reviewer: any program, judged by its exit code or by its report, against the base.

mod baseline;
mod hidden;
mod inputs;
mod matching;
mod placement;
pub mod report;
mod run;

use std::time::Instant;

use self::baseline::Comparer;
use self::hidden::Reruns;
pub(super) use self::inputs::hand_over;
pub(super) use self::run::{clear_report, proof};
use super::Task;
use super::harness::Harness;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::CommandConfig;
use crate::workspace::{self, Sandbox, Side, Transcript};

pub fn review(task: &Task, config: &CommandConfig, sandbox: &dyn Sandbox, deadline: Instant) -> Outcome {
    let mut transcript = Transcript::default();
    let judged = judge(task, config, sandbox, deadline, &mut transcript);
    transcript.into_outcome(judged)
}

fn judge(
    task: &Task,
    config: &CommandConfig,
    sandbox: &dyn Sandbox,
    deadline: Instant,
    transcript: &mut Transcript,
) -> Result<Outcome, Cause> {
    let mut workspace = workspace::prepare(sandbox, &task.reviewer, Side::Head, deadline, transcript)?;
    let harness = Harness::of(task, &config.run, &mut workspace);
    let reruns = Reruns::plan(task, config, &harness);
    if !reruns.is_empty() {
        workspace.save()?;
    }
    let head = run::on_the_head(task, config, &mut workspace, &mut transcript.output);
    workspace.collect(&task.reviewer.artifacts);
    let head = head?;
    let reruns = reruns.run(&head, &mut workspace)?;
    // The base gets a sandbox of its own, and in a pod only one can be open.
    drop(workspace);

    let mut comparer = Comparer::new(task, config, &harness, sandbox, deadline);
    let mut judged = comparer.judge(head);
    for rerun in reruns {
        let hidden = rerun.hidden_from(&judged.findings, &mut comparer);
        judged.findings.extend(hidden);
    }
    transcript.notes.extend(judged.notes);
    match judged.shortfall {
        None => Ok(Outcome::complete(judged.findings)),
        Some(cause) if judged.findings.is_empty() => Err(cause),
        Some(cause) => Ok(Outcome::partial(judged.findings, cause)),
    }
}
