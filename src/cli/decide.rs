//! `reviewrun waive` and `approve`: a person's decisions.

use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::cluster::{ChartRole, ClusterArgs};
use super::output::{print_line, remark};
use crate::api::ReviewRun;
use crate::local::decide::BranchLedger;
use crate::render::explain::decision;
use crate::review::ids::FindingId;
use crate::review::waiver::{Disposition, Waiver};

const MAX_REASON: usize = 1000;

#[derive(clap::Args)]
pub struct WaiveArgs {
    /// The finding's id, or enough of its start
    #[arg(required_unless_present = "reviewer")]
    id: Option<FindingId>,
    /// Instead, excuse this unfinished reviewer, on this head only
    #[arg(long, value_name = "NAME", conflicts_with_all = ["id", "disposition"])]
    reviewer: Option<String>,
    /// Why
    #[arg(long, value_parser = reason)]
    reason: String,
    /// How the finding is set aside [default: accepted-risk]
    #[arg(long = "as", value_name = "KIND", value_enum, ignore_case = true)]
    disposition: Option<Disposition>,
    /// The last day on which it holds, such as 2031-03-01, or a time with its zone
    #[arg(long, value_name = "DATE", value_parser = until)]
    until: Option<Timestamp>,
    /// Decide in the cluster, on this ReviewRun's or ReviewRecord's change [default: this branch, on this machine]
    #[arg(long, visible_alias = "record", value_name = "NAME")]
    run: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl clap::ValueEnum for Disposition {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::AcceptedRisk, Self::FalsePositive, Self::Deferred]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let name = match self {
            Self::AcceptedRisk => "accepted-risk",
            Self::FalsePositive => "false-positive",
            Self::Deferred => "deferred",
        };
        Some(name.into())
    }
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// Why
    #[arg(long, value_parser = reason, default_value = "no reason given")]
    reason: String,
    /// Approve this ReviewRun's head, or a ReviewRecord's last, in the cluster [default: this branch, on this machine]
    #[arg(value_name = "RUN")]
    run: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn waive(args: WaiveArgs) -> anyhow::Result<ExitCode> {
    let WaiveArgs { id, reviewer, reason, disposition, until, run, cluster } = args;
    decide(&cluster, run, Waiver { finding: id, reviewer, reason, disposition, until, ..Waiver::default() })
}

pub fn approve(args: ApproveArgs) -> anyhow::Result<ExitCode> {
    decide(&args.cluster, args.run, Waiver { reason: args.reason, ..Waiver::default() })
}

fn decide(cluster: &ClusterArgs, name: Option<String>, waiver: Waiver) -> anyhow::Result<ExitCode> {
    let Some(name) = cluster.target(name)? else { return decide_locally(waiver) };
    cluster.run_needing(ChartRole::Waive, async |cluster| {
        let ledger = cluster.ledger(&name).await?;
        print_line(&decision(&cluster.decide(&ledger, waiver).await?))?;
        print_line(&match cluster.api::<ReviewRun>().get_opt(&ledger.record.spec.current.name).await? {
            Some(_) => {
                format!("The operator starts a further round. See `reviewrun status {name} {}`.", cluster.options)
            }
            None => "The change's last run is gone, so this takes effect with its next one.".to_owned(),
        })?;
        Ok(ExitCode::SUCCESS)
    })
}

/// The ledger fills in who, and the full id or the head.
fn decide_locally(waiver: Waiver) -> anyhow::Result<ExitCode> {
    let waiver = BranchLedger::lock(Path::new("."), remark)?.decide(waiver)?;
    print_line(&decision(&waiver))?;
    print_line("This holds on this machine only. Run `reviewrun review` for the new verdict.")?;
    Ok(ExitCode::SUCCESS)
}

fn reason(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_REASON).contains(&text.trim().chars().count());
    fits.then(|| text.trim().to_owned()).ok_or(format!("say why, in at most {MAX_REASON} characters"))
}

fn until(text: &str) -> Result<Timestamp, &'static str> {
    let end_of_day =
        || Date::strptime("%Y-%m-%d", text)?.tomorrow()?.to_zoned(TimeZone::system()).map(|start| start.timestamp());
    let until = text
        .parse()
        .or_else(|_| end_of_day())
        .map_err(|_| "write a day as 2031-03-01, or a time as 2031-03-01T12:00:00Z")?;
    if until > Timestamp::now() { Ok(until) } else { Err("that is in the past") }
}
