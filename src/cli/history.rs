//! `reviewrun explain`, `status` and `stats`: what the ledger knows.

use std::path::Path;
use std::process::ExitCode;

use super::cluster::ClusterArgs;
use super::output::{Plain, print};
use crate::local::decide::BranchLedger;
use crate::local::ledger;
use crate::render::stats::{FindingEnding, Stats};
use crate::render::status::Status;
use crate::render::{explain, json};

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A finding's id; or a run, record or change in the cluster or its archive [default: this branch, on this machine]
    #[arg(value_name = "ID|NAME")]
    name: Option<String>,
    /// In the cluster: the ReviewRun or ReviewRecord whose change has that finding
    #[arg(long, visible_alias = "record", value_name = "NAME")]
    run: Option<String>,
    /// Explain this pull request of origin, with a summary of its code and, given --namespace, its record
    #[arg(long, value_name = "N", conflicts_with_all = ["name", "run"])]
    pr: Option<u32>,
    #[command(flatten)]
    model: super::options::ModelArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
pub struct StatusArgs {
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
    /// A ReviewRun or ReviewRecord in the cluster [default: this branch, on this machine]
    #[arg(value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
pub struct StatsArgs {
    /// How to print them
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
    /// Read the namespace's ReviewRecords, not this repository's ledgers; --namespace implies it
    #[arg(long = "cluster")]
    in_cluster: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn explain(args: ExplainArgs) -> anyhow::Result<ExitCode> {
    if let Some(number) = args.pr {
        return super::helpers::explain_pull(number, &args.model, &args.cluster);
    }
    let cluster = &args.cluster;
    let text = match (args.name, args.run) {
        (Some(id), Some(run)) => cluster.run(async |cluster| cluster.explain_finding(&run, &id).await)?,
        (Some(id), None) if !cluster.are_given() && means_a_local_finding(&id) => explain_local_finding(&id)?,
        (name, run) => match cluster.target(name.or(run))? {
            Some(name) => cluster.run(async |cluster| cluster.explain(&name).await)?,
            None => explain_branch()?,
        },
    };
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// A change in a cluster may be named `cafe`, so the start of an id counts only if this branch has such a finding.
fn means_a_local_finding(word: &str) -> bool {
    const ID_DIGITS: usize = 12;
    if !word.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return false;
    }
    let Ok(branch) = BranchLedger::read(Path::new(".")) else { return false };
    let start = word.to_lowercase();
    word.len() == ID_DIGITS || branch.ledger.record.findings.iter().any(|entry| entry.finding.id.starts_with(&start))
}

fn explain_local_finding(id: &str) -> anyhow::Result<String> {
    let ledger = BranchLedger::read(Path::new("."))?.ledger;
    let entry = ledger.record.entry_from(id).map_err(anyhow::Error::msg)?;
    Ok(explain::finding(entry, &ledger.waivers, &ledger.venue()))
}

fn explain_branch() -> anyhow::Result<String> {
    let branch = BranchLedger::read(Path::new("."))?;
    Ok(explain::render(&format!("Branch {}", branch.name()), &branch.ledger.record, &branch.ledger.waivers))
}

pub fn status(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let show = |status: Status| {
        print(&if args.format == Plain::Json { json::text(&status) } else { status.text() })?;
        Ok(status.exit_code().into())
    };
    if let Some(name) = args.cluster.target(args.name)? {
        return args.cluster.run(async |cluster| {
            let ledger = cluster.ledger(&name).await?;
            let venue = cluster.venue(&ledger).await?;
            show(Status::of(&ledger.record.spec.ledger, ledger.staleness().as_deref(), &venue))
        });
    }
    let branch = BranchLedger::read(Path::new("."))?;
    show(Status::of(&branch.ledger.record, branch.staleness()?, &branch.ledger.venue()))
}

pub fn stats(args: StatsArgs) -> anyhow::Result<ExitCode> {
    let by_change = if args.in_cluster || args.cluster.are_given() {
        args.cluster.run(async |cluster| cluster.endings().await)?
    } else {
        ledger::records(Path::new("."))?.iter().map(|record| FindingEnding::all_of(record).collect()).collect()
    };
    let endings = by_change.concat();
    let stats = Stats::of(by_change.len(), &endings);
    print(&if args.format == Plain::Json { json::text(&stats) } else { stats.text() })?;
    Ok(ExitCode::SUCCESS)
}
