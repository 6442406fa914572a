//! `reviewrun explain`, `status` and `stats`: what the ledger knows.

use std::path::Path;
use std::process::ExitCode;

use super::cluster::ClusterArgs;
use super::output::{Plain, print};
use crate::local::decide::BranchLedger;
use crate::local::ledger;
use crate::render::stats::Stats;
use crate::render::status::Status;
use crate::render::{self, json};
use crate::review::record::Record;

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A run, record or change in the cluster or its archive [default: this branch, on this machine]
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Explain this pull request of origin, with a summary of its code and, given --namespace, its record
    #[arg(long, value_name = "N", conflicts_with = "name")]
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
    if let Some(name) = args.cluster.target(args.name)? {
        return args.cluster.run(async |cluster| {
            print(&cluster.explain(&name).await?)?;
            Ok(ExitCode::SUCCESS)
        });
    }
    let branch = BranchLedger::read(Path::new("."))?;
    print(&render::explain::render(
        &format!("Branch {}", branch.name()),
        &branch.ledger.record,
        &branch.ledger.waivers,
    ))?;
    Ok(ExitCode::SUCCESS)
}

pub fn status(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let show = |status: Status| {
        print(&if args.format == Plain::Json { json::text(&status) } else { status.text() })?;
        Ok(status.exit_code().into())
    };
    if let Some(name) = args.cluster.target(args.name)? {
        return args.cluster.run(async |cluster| {
            let ledger = cluster.ledger(&name).await?;
            show(Status::of(&ledger.record.spec.ledger, ledger.staleness().as_deref(), "reviewrun submit"))
        });
    }
    let branch = BranchLedger::read(Path::new("."))?;
    let basis = branch.ledger.basis.as_ref().filter(|basis| !basis.is_side_review);
    let base = basis.and_then(|basis| basis.asked_base.as_deref());
    let base = base.map(shlex::try_quote).transpose()?.map(|base| format!(" --base {base}")).unwrap_or_default();
    show(Status::of(&branch.ledger.record, branch.staleness()?, &format!("reviewrun review{base}")))
}

pub fn stats(args: StatsArgs) -> anyhow::Result<ExitCode> {
    let show = |records: Vec<Record>| {
        let stats = Stats::of(&records);
        print(&if args.format == Plain::Json { json::text(&stats) } else { stats.text() })?;
        Ok(ExitCode::SUCCESS)
    };
    if args.in_cluster || args.cluster.are_given() {
        return args.cluster.run(async |cluster| {
            show(cluster.records().await?.into_iter().map(|record| record.spec.ledger).collect())
        });
    }
    show(ledger::records(Path::new("."))?)
}
