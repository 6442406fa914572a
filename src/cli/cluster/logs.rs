//! `reviewrun logs`: what a run's reviewers printed. It comes from their reports, since the pods are gone.

use std::process::ExitCode;

use anyhow::bail;

use super::{Cluster, ClusterArgs};
use crate::api::conditions::READY;
use crate::api::{ReviewReport, ReviewerStatus};
use crate::cli::output::print;
use crate::review::text::{inert, inert_line};

#[derive(clap::Args)]
pub struct Args {
    /// The ReviewRun's name
    run: String,
    /// One reviewer's name [default: all]
    reviewer: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.cluster.run(async |cluster| {
        let status = cluster.run(&args.run).await?.status.unwrap_or_default();
        let names: Vec<_> = status.reviewers.iter().map(|reviewer| reviewer.row.name.as_str()).collect();
        if names.is_empty() {
            let why = status.condition(READY).map_or("The operator has not seen it yet.", |ready| &ready.message);
            print(&format!("No reviewer has started. {}\n", inert_line(why)))?;
        } else if let Some(unknown) = args.reviewer.as_ref().filter(|name| !names.contains(&name.as_str())) {
            bail!("{} has no reviewer {unknown}; it has {}", args.run, names.join(", "));
        }
        let is_wanted =
            |reviewer: &&ReviewerStatus| args.reviewer.as_ref().is_none_or(|name| *name == reviewer.row.name);
        for reviewer in status.reviewers.iter().filter(is_wanted) {
            print(&log(&cluster, reviewer).await?)?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

async fn log(cluster: &Cluster, reviewer: &ReviewerStatus) -> anyhow::Result<String> {
    let row = &reviewer.row;
    let mut lines = vec![format!("==> {}: {:?}. {}", row.name, row.outcome, row.message)];
    lines.extend(reviewer.retried.iter().map(|reason| format!("An earlier attempt was given up: {reason}.")));
    let report = match &reviewer.report {
        Some(name) => cluster.api::<ReviewReport>().get_opt(name).await?,
        None => None,
    };
    if report.is_none() && reviewer.report.is_some() {
        lines.push("Its report was deleted with the run that made it.".to_owned());
    }
    let outcome = report.map(|report| report.spec.outcome).unwrap_or_default();
    lines.extend(outcome.notes);
    lines
        .extend(outcome.rules.iter().map(|rule| format!("{}: ran on {}, fired {}", rule.rule, rule.files, rule.fired)));
    lines.extend(outcome.skipped.iter().map(|file| format!("skipped {}: {}", file.file, file.reason)));
    let output = outcome.output.map(|output| inert(output.trim_end()));
    Ok(lines.iter().map(|line| inert_line(line)).chain(output).map(|line| line + "\n").collect())
}
