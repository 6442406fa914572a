//! `reviewrun logs`: what a run's reviewers printed. It comes from their reports, since the pods are gone.

mod follow;

use std::process::ExitCode;

use anyhow::bail;

use super::{Cluster, ClusterArgs};
use crate::api::conditions::READY;
use crate::api::{ReviewReport, ReviewRunStatus, ReviewerStatus};
use crate::cli::output::print;
use crate::protocol::stored::StorePath;
use crate::review::outcome::evidence::log_name;
use crate::review::text::{decode, inert, inert_line};

#[derive(clap::Args)]
pub struct Args {
    /// The ReviewRun's name
    run: String,
    /// One reviewer's name [default: all]
    reviewer: Option<String>,
    /// Print the whole logs from the store, not only their ends
    #[arg(long)]
    full: bool,
    /// Show the output as it is printed, until the reviewers have ended
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// How much of a reviewer's output is printed after its result.
#[derive(Clone, Copy, PartialEq)]
enum Output {
    None,
    End,
    Whole,
}

impl Args {
    fn output(&self) -> Output {
        if self.full { Output::Whole } else { Output::End }
    }

    fn wanted<'a>(&self, status: &'a ReviewRunStatus) -> anyhow::Result<Vec<&'a ReviewerStatus>> {
        let is_wanted =
            |reviewer: &&ReviewerStatus| self.reviewer.as_ref().is_none_or(|name| *name == reviewer.row.name);
        let wanted: Vec<_> = status.reviewers.iter().filter(is_wanted).collect();
        if let Some(unknown) = self.reviewer.as_ref().filter(|_| wanted.is_empty() && !status.reviewers.is_empty()) {
            let names: Vec<_> = status.reviewers.iter().map(|reviewer| reviewer.row.name.as_str()).collect();
            bail!("{} has no reviewer {unknown}; it has {}", self.run, names.join(", "));
        }
        Ok(wanted)
    }
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.cluster.run(async |cluster| {
        let mut run = cluster.run(&args.run).await?;
        if args.follow {
            run = follow::until_ended(&cluster, args, run).await?;
        }
        let status = run.status.unwrap_or_default();
        if status.reviewers.is_empty() {
            let why = status.condition(READY).map_or("The operator has not seen it yet.", |ready| &ready.message);
            print(&format!("No reviewer has started. {}\n", inert_line(why)))?;
        } else if !args.follow {
            for reviewer in args.wanted(&status)? {
                print(&log(&cluster, reviewer, args.output()).await?)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn heading(reviewer: &ReviewerStatus) -> String {
    format!("==> {}: {:?}. {}", reviewer.row.name, reviewer.row.outcome, reviewer.row.message)
}

async fn log(cluster: &Cluster, reviewer: &ReviewerStatus, wanted: Output) -> anyhow::Result<String> {
    let mut lines = vec![heading(reviewer)];
    lines.extend(reviewer.retried.iter().map(|reason| format!("An earlier attempt was given up: {reason}.")));
    let report = match &reviewer.report {
        Some(name) => cluster.api::<ReviewReport>().get_opt(name).await?,
        None => None,
    };
    if report.is_none() && reviewer.report.is_some() {
        lines.push("Its report was deleted with the run that made it.".to_owned());
    }
    let whole = match report.as_ref().filter(|report| wanted == Output::Whole && report.spec.outcome.output.is_some()) {
        Some(report) => whole_log(cluster, report).await?.or_else(|| {
            lines.push("Its full log is not in the store. This is its end.".to_owned());
            None
        }),
        None => None,
    };
    let outcome = report.map(|report| report.spec.outcome).unwrap_or_default();
    lines.extend(outcome.notes);
    lines
        .extend(outcome.rules.iter().map(|rule| format!("{}: ran on {}, fired {}", rule.rule, rule.files, rule.fired)));
    lines.extend(outcome.skipped.iter().map(|file| format!("skipped {}: {}", file.file, file.reason)));
    let output = whole.or(outcome.output).filter(|_| wanted != Output::None).map(|output| inert(output.trim_end()));
    Ok(lines.iter().map(|line| inert_line(line)).chain(output).map(|line| line + "\n").collect())
}

async fn whole_log(cluster: &Cluster, report: &ReviewReport) -> anyhow::Result<Option<String>> {
    let Some(stored) = cluster.stored().await? else { return Ok(None) };
    let log = stored.read(&StorePath::of(report).join(&log_name(&report.spec.reviewer))).await?;
    Ok(log.map(|log| decode(&log).into_owned()))
}
