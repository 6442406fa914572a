//! `reviewrun explain`, `status` and `stats`: what the ledger knows.

use std::path::Path;
use std::process::ExitCode;

use super::output::{Plain, print};
use crate::local::decide::Branch;
use crate::local::ledger;
use crate::render::stats::Stats;
use crate::render::status::Status;
use crate::render::{self, json};

#[derive(clap::Args)]
pub struct ExplainArgs {}

#[derive(clap::Args)]
pub struct StatusArgs {
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
}

#[derive(clap::Args)]
pub struct StatsArgs {
    /// How to print them
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
}

pub fn explain(_: ExplainArgs) -> anyhow::Result<ExitCode> {
    let branch = Branch::read(Path::new("."))?;
    print(&render::explain::render(
        &format!("Branch {}", branch.name()),
        &branch.ledger.record,
        &branch.ledger.waivers,
    ))?;
    Ok(ExitCode::SUCCESS)
}

pub fn status(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let branch = Branch::read(Path::new("."))?;
    let base = branch.ledger.basis.as_ref().and_then(|basis| basis.asked_base.as_deref());
    let base = base.map(shlex::try_quote).transpose()?.map(|base| format!(" --base {base}")).unwrap_or_default();
    let status = Status::of(&branch.ledger.record, branch.staleness()?, &format!("reviewrun review{base}"));
    print(&if args.format == Plain::Json { json::text(&status) } else { status.text() })?;
    Ok(status.exit_code().into())
}

pub fn stats(args: StatsArgs) -> anyhow::Result<ExitCode> {
    let records = ledger::records(Path::new("."))?;
    let stats = Stats::of(&records);
    print(&if args.format == Plain::Json { json::text(&stats) } else { stats.text() })?;
    Ok(ExitCode::SUCCESS)
}
