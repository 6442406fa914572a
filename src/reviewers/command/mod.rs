//! The `command` reviewer: any program, judged by its exit code or by its report.

mod inputs;
mod placement;
pub mod report;

use std::path::Path;
use std::time::Instant;

pub(super) use self::inputs::hand_over;
use self::placement::Placer;
use self::report::REPORT_BYTES;
use super::Task;
use crate::review::failure::signature;
use crate::review::finding::{Finding, Severity};
use crate::review::mask::mask;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{CommandConfig, ReportConfig};
use crate::review::text;
use crate::workspace::{self, SOURCE, Sandbox, Script, Side, Transcript, Workspace};

/// Below what a finding keeps, which would cut the end off.
const PROOF_BYTES: usize = 1900;
/// `timeout` struck, the shell could not run a program, or one was aborted or killed. No finding explains that.
const CUT_SHORT: [i32; 7] = [124, 126, 127, 134, 137, 139, 143];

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
    let variables = hand_over(task, &mut workspace)?;
    let script = Script { text: &config.run, variables, ..Script::default() };
    let judged = match &config.report {
        Some(report) => by_report(task, report, script, &mut workspace, transcript),
        None => by_exit_code(script, &mut workspace, transcript),
    };
    workspace.collect(&task.reviewer.artifacts);
    judged
}

fn by_exit_code(script: Script, workspace: &mut Workspace, transcript: &mut Transcript) -> Result<Outcome, Cause> {
    let text = script.text;
    let ran = workspace.run(script)?;
    let output = transcript.output.insert(ran.output);
    Ok(Outcome::complete(match ran.ending.code()? {
        0 => vec![],
        code => vec![failure(text, code, output)],
    }))
}

fn by_report(
    task: &Task,
    config: &ReportConfig,
    script: Script,
    workspace: &mut Workspace,
    transcript: &mut Transcript,
) -> Result<Outcome, Cause> {
    let (code, bytes) = run_for_report(config.path.as_deref(), script, workspace, transcript)?;
    let report = bytes.and_then(|bytes| report::read(config.format, &bytes)).map_err(|why| {
        let format = format!("{:?}", config.format).to_lowercase();
        let place = config.path.as_ref().map_or("on standard output".to_owned(), |path| format!("in {path}"));
        let why = workspace.portable(&why);
        let remedy = "see its output, and check `report.format` and `report.path`";
        Cause::new("ReportUnreadable", format!("the {format} report {place} {why} (exit code {code}); {remedy}"))
    })?;

    let has_faults = report.entries.iter().any(|entry| entry.finding.ignored.is_none());
    let shortfall = match report.unfinished {
        Some(why) => {
            let message = format!("its report says that it did not finish: {}", workspace.portable(&why));
            Some(Cause::new("ToolFailed", message))
        }
        None if code == 0 || has_faults && !CUT_SHORT.contains(&code) => None,
        None => {
            let message = format!("it exited with code {code}, which its report does not explain; see its output");
            Some(Cause::new("UnexplainedFailure", message))
        }
    };

    let reported = report.entries.len();
    let mut placer = Placer::new(&task.change, config.filter.unwrap_or_default(), workspace);
    let placed = report.entries.into_iter().filter_map(|entry| placer.place(entry).transpose());
    let findings = placed.collect::<Result<Vec<_>, _>>()?;
    if findings.len() < reported {
        let old = text::count(reported - findings.len(), "finding");
        transcript.notes.push(format!("left out {old} on code that the change does not touch"));
    }
    match shortfall {
        None => Ok(Outcome::complete(findings)),
        Some(cause) if findings.is_empty() => Err(cause),
        Some(cause) => Ok(Outcome::partial(findings, cause)),
    }
}

/// The exit code, and the report or what became of it.
fn run_for_report(
    path: Option<&str>,
    script: Script,
    workspace: &mut Workspace,
    transcript: &mut Transcript,
) -> Result<(i32, Result<Vec<u8>, String>), Cause> {
    let limit = REPORT_BYTES + 1;
    let file = path.map(|path| clear_report(workspace, path)).transpose()?;
    let ran = workspace.run(Script { stdout_limit: file.is_none().then_some(limit), ..script })?;
    transcript.output = Some(ran.output);
    let code = ran.ending.code()?;
    let Some(file) = file else { return Ok((code, Ok(ran.stdout))) };
    workspace.kill_others()?;
    Ok((code, workspace.read(&file, limit)?.ok_or_else(|| "was not written".to_owned())))
}

/// Removes the report's file, since the change may have committed a clean one, and gives its path from the root.
pub(super) fn clear_report(workspace: &mut Workspace, path: &str) -> Result<String, Cause> {
    let file = Path::new(SOURCE).join(workspace.dir()).join(path).display().to_string();
    workspace.remove_file(&file).map(|()| file)
}

fn failure(script: &str, code: i32, output: &str) -> Finding {
    let script = script.trim();
    let subject = if script.len() > 80 || script.contains('\n') { "the command".into() } else { format!("`{script}`") };
    let finding = Finding::new("command-failed", Severity::Critical, format!("{subject} exited with code {code}"));
    Finding { proof: proof(output), ..finding.keyed(&signature(code, output)) }
}

/// The end of some output, masked before it is cut.
fn proof(output: &str) -> Option<String> {
    Some(text::tail(mask(output).trim_end().trim_start_matches('\n'), PROOF_BYTES)).filter(|proof| !proof.is_empty())
}
