//! `reviewrun investigate`: from a log to a failing test and a patch.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;

use super::input;
use super::options::{Common, NO_MODEL, SandboxArgs};
use super::output::{remark, show};
use crate::local;
use crate::repair::bench::{RepairBench, test_reviewer};
use crate::repair::checkpoint;
use crate::repair::investigate::{ProposedRepair, repair};
use crate::repair::trace::LoggedError;
use crate::review::verdict::Verdict;
use crate::reviewers::secrets;

#[derive(clap::Args)]
pub struct Args {
    /// A plain or JSON log with a stack trace; - reads standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// The script that runs all the tests [default: that of the policy's test reviewer]
    #[arg(long, value_name = "COMMAND")]
    suite: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(Serialize)]
struct Investigation<'a> {
    #[serde(flatten)]
    failure: &'a LoggedError,
    #[serde(flatten)]
    repair: Option<&'a ProposedRepair>,
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let Common { format, change, model } = args.common;
    let root = local::root_around(Path::new("."));
    let log = input::text(&args.log)?;
    let subject = change.open_code()?;
    let failure = LoggedError::in_log(&log, &root, &secrets::for_helper(&subject.policy, &subject.source)?)
        .context("found no error or stack trace of Node, Python, Rust, Go or Java in the log")?;
    let tell = |repair| show(format, &Investigation { failure: &failure, repair }, &text(&failure, repair));
    let Some(account) = model.account(&subject)? else {
        tell(None)?;
        remark(&format!("For a failing test and a patch, {NO_MODEL}."));
        return Ok(ExitCode::SUCCESS);
    };
    checkpoint::branch(&root)?;
    let of_policy = test_reviewer(&subject.policy).and_then(|reviewer| reviewer.script().map(str::to_owned));
    let suite = args.suite.or(of_policy).context("the policy runs no tests; give their command with --suite")?;
    let repaired = repair(account.model(), &RepairBench::new(&subject, args.sandbox.mode())?, &failure, &suite);
    tell(repaired.as_ref().ok())?;
    if let Err(error) = &repaired {
        remark(&format!("No patch was accepted: {error:#}."));
        return Ok(Verdict::Inconclusive.exit_code().into());
    }
    remark("The patch is in the work tree. `reviewrun fix --undo` takes it back.");
    Ok(ExitCode::SUCCESS)
}

fn text(failure: &LoggedError, repair: Option<&ProposedRepair>) -> String {
    let place = match &failure.frame {
        Some(frame) => format!("at {}:{}\n\n{}", frame.file, frame.line, failure.context),
        None => "No frame of it is in this repository.\n".to_owned(),
    };
    let repair = repair.map(|ProposedRepair { cause, test, patch }| {
        let seen = format!("{} failed with this error. With the patch, it and the whole suite pass.", test.path);
        format!("\nCause, says the model: {cause}\n{seen}\n\n{}", patch.replace("\r\n", "\n"))
    });
    format!("{}\n{place}{}", failure.error, repair.unwrap_or_default())
}
