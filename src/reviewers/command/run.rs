//! Runs the command once, and reads its exit code and its report.

use std::collections::BTreeMap;
use std::path::Path;

use super::inputs::hand_over;
use super::placement::{PlacedFinding, Placer};
use super::report::{self, REPORT_BYTES, ReportEntry};
use crate::review::finding::failure::signature;
use crate::review::finding::{Finding, Severity};
use crate::review::mask::mask;
use crate::review::outcome::Cause;
use crate::review::policy::{CommandConfig, ReportConfig};
use crate::review::reason::Reason;
use crate::review::text;
use crate::reviewers::Task;
use crate::workspace::{SOURCE, Script, Workspace};

/// Below what a finding keeps, which would cut the end off.
const PROOF_BYTES: usize = 1900;
/// `timeout` struck, the shell could not run a program, or one was aborted or killed. No finding explains that.
const CUT_SHORT: [i32; 7] = [124, 126, 127, 134, 137, 139, 143];

/// One run, with its report's entries as they were read, or as they were placed on the change.
pub struct CommandRun<T> {
    pub code: i32,
    pub entries: Vec<T>,
    /// Why the entries may not be all.
    pub shortfall: Option<Cause>,
}

/// Runs it on the workspace's files as they are. With no report, a failure is the one entry.
pub fn on_the_head(
    task: &Task,
    config: &CommandConfig,
    workspace: &mut Workspace,
    output: &mut Option<String>,
) -> Result<CommandRun<PlacedFinding>, Cause> {
    let variables = hand_over(task, workspace)?;
    let CommandRun { code, entries, shortfall } = once(config, variables, workspace, output)?;
    let mut placer = Placer::new(&task.change, workspace);
    let mut entries = entries.into_iter().map(|entry| placer.place(entry)).collect::<Result<Vec<_>, _>>()?;
    if config.report.is_none() && code != 0 {
        entries.push(PlacedFinding::failure(failure(&config.run, code, output.as_deref().unwrap_or_default())));
    }
    Ok(CommandRun { code, entries, shortfall })
}

/// `output` gets the end of what it printed, even if it did not finish.
pub fn once(
    config: &CommandConfig,
    variables: BTreeMap<String, String>,
    workspace: &mut Workspace,
    output: &mut Option<String>,
) -> Result<CommandRun<ReportEntry>, Cause> {
    let script = Script { text: &config.run, variables, ..Script::default() };
    let Some(report) = &config.report else {
        let ran = workspace.run(script)?;
        *output = Some(ran.output);
        return Ok(CommandRun { code: ran.ending.code()?, entries: vec![], shortfall: None });
    };
    by_report(report, script, workspace, output)
}

fn by_report(
    config: &ReportConfig,
    script: Script,
    workspace: &mut Workspace,
    output: &mut Option<String>,
) -> Result<CommandRun<ReportEntry>, Cause> {
    let (code, bytes) = run_for_report(config.path.as_deref(), script, workspace, output)?;
    let report = bytes.and_then(|bytes| report::read(config.format, &bytes));
    let report = report.map(|report| report.with_exit_code(code)).map_err(|why| {
        let format = format!("{:?}", config.format).to_lowercase();
        let place = config.path.as_ref().map_or("on standard output".to_owned(), |path| format!("in {path}"));
        let why = workspace.portable(&why);
        let remedy = "see its output, and check `report.format` and `report.path`";
        Cause::new(Reason::ReportUnreadable, format!("the {format} report {place} {why} (exit code {code}); {remedy}"))
    })?;

    let has_faults = report.entries.iter().any(|entry| entry.finding.ignored.is_none());
    let shortfall = match report.unfinished {
        Some(why) => {
            let message = format!("its report says that it did not finish: {}", workspace.portable(&why));
            Some(Cause::new(Reason::ToolFailed, message))
        }
        None if code == 0 || has_faults && !CUT_SHORT.contains(&code) => None,
        None => {
            let message = format!("it exited with code {code}, which its report does not explain; see its output");
            Some(Cause::new(Reason::UnexplainedFailure, message))
        }
    };
    Ok(CommandRun { code, entries: report.entries, shortfall })
}

/// The exit code, and the report or what became of it.
fn run_for_report(
    path: Option<&str>,
    script: Script,
    workspace: &mut Workspace,
    output: &mut Option<String>,
) -> Result<(i32, Result<Vec<u8>, String>), Cause> {
    let limit = REPORT_BYTES + 1;
    let file = path.map(|path| clear_report(workspace, path)).transpose()?;
    let ran = workspace.run(Script { stdout_limit: file.is_none().then_some(limit), ..script })?;
    *output = Some(ran.output);
    let code = ran.ending.code()?;
    let Some(file) = file else { return Ok((code, Ok(ran.stdout))) };
    workspace.kill_others()?;
    Ok((code, workspace.read(&file, limit)?.ok_or_else(|| "was not written".to_owned())))
}

/// Removes the report's file, since the change may have committed a clean one, and gives its path from the root.
pub fn clear_report(workspace: &mut Workspace, path: &str) -> Result<String, Cause> {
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
pub fn proof(output: &str) -> Option<String> {
    Some(text::tail(mask(output).trim_end().trim_start_matches('\n'), PROOF_BYTES)).filter(|proof| !proof.is_empty())
}
