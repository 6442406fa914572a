//! `reviewrun init`: writes a policy, tries it, and says what came of that.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::options::SandboxArgs;
use super::output::{print_line, remark};
use super::policy::summary;
use crate::local;
use crate::local::init::{CheckTrial, TrialEvent, TrialStatus};
use crate::review::policy::POLICY_FILE;
use crate::review::text::count;

/// How much of a failure's output is shown.
const OUTPUT_LINES: usize = 15;

#[derive(clap::Args)]
pub struct Args {
    /// Only write the policy, and run none of its commands
    #[arg(long)]
    no_trial: bool,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let mut written = local::init::write(&local::root_around(Path::new(".")))?;
    print_line(&format!("Wrote {POLICY_FILE}, with {}.", summary(&written.policy())))?;
    if !args.no_trial {
        let style = ProgressStyle::with_template("  {spinner} {elapsed} {wide_msg}")?;
        let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        written.try_out(args.sandbox.mode(), &|event| show(event, &spinner))?;
    }
    written.gaps().try_for_each(|gap| print_line(&format!("not covered: {gap}")))?;
    written.advice().try_for_each(|advice| print_line(&format!("note: {advice}")))?;
    print_line(
        "Review a change with `reviewrun review`. Once on the base branch, the policy applies to every change.",
    )?;
    Ok(ExitCode::SUCCESS)
}

fn show(event: TrialEvent, spinner: &ProgressBar) {
    let lines = match event {
        TrialEvent::Begun(base) => vec![format!("Trying it on {base}:")],
        TrialEvent::Running(reviewer) if spinner.is_hidden() => return remark(&format!("  running {reviewer}")),
        TrialEvent::Running(reviewer) => {
            spinner.set_message(format!("running {reviewer}"));
            spinner.reset_elapsed();
            return spinner.enable_steady_tick(Duration::from_millis(100));
        }
        TrialEvent::Tried(trial) => describe(trial),
    };
    // The trial still improves the policy if nobody reads of it.
    spinner.suspend(|| _ = lines.iter().try_for_each(|line| print_line(line)));
}

fn describe(trial: &CheckTrial) -> Vec<String> {
    let (status, has_failed) = match &trial.status {
        TrialStatus::Passes => ("works".to_owned(), false),
        TrialStatus::PassesChanged(difference) => {
            (format!("works only {difference}, so the policy runs it that way"), false)
        }
        TrialStatus::HasOldFindings(findings) => {
            (format!("works; what it reports already ({}) will not block", count(*findings, "finding")), false)
        }
        TrialStatus::TestsFail => {
            ("fails already; a test that goes on failing in the same way will not block".to_owned(), true)
        }
        TrialStatus::MadeAdvisory(cause) => {
            (format!("does not work, so it is set to `required: false`: {cause}"), true)
        }
        TrialStatus::CannotRun(cause) => (format!("cannot run, so no review will pass: {cause}"), true),
    };
    let mut lines = vec![format!("  {} ({} s) {status}", trial.reviewer, trial.time.as_secs())];
    if has_failed {
        let output: Vec<_> = trial.output.iter().flat_map(|output| output.trim_end().lines()).collect();
        lines.extend(output[output.len().saturating_sub(OUTPUT_LINES)..].iter().map(|line| format!("    | {line}")));
    }
    lines
}
