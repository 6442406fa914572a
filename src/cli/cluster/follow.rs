//! Creates a run, shows its reviewers' progress, and prints its verdict.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use futures::StreamExt;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};

use super::Cluster;
use crate::api::conditions::RECONCILING;
use crate::api::{ReviewRun, ReviewRunStatus, shown};
use crate::cli::output::{print, remark};
use crate::render::Format;
use crate::review::reason::Reason;
use crate::review::verdict::Verdict;

const OPERATOR_PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct FollowArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print the run's name and exit, without waiting for a verdict
    #[arg(long)]
    no_wait: bool,
}

impl FollowArgs {
    pub async fn create(&self, cluster: &Cluster, run: &ReviewRun) -> anyhow::Result<ExitCode> {
        let created = cluster.api().create(&PostParams::default(), run).await?;
        if self.no_wait {
            print(&format!("{}\n", created.name_any()))?;
            return Ok(ExitCode::SUCCESS);
        }
        remark(&format!("Created the ReviewRun {} in {}.", created.name_any(), cluster.namespace));
        let Some(finished) = until_verdict(cluster, &created).await? else {
            remark("The run was deleted before it had a verdict.");
            return Ok(Verdict::Cancelled.exit_code().into());
        };
        let mut report = shown::report(&cluster.clients.calls, &finished).await?;
        report.venue = report.venue.reached_with(&cluster.options);
        let code = report.conclusion.verdict.exit_code();
        print(&self.format.render(&[report]))?;
        Ok(code.into())
    }
}

async fn until_verdict(cluster: &Cluster, created: &ReviewRun) -> anyhow::Result<Option<ReviewRun>> {
    let api = Api::<ReviewRun>::namespaced(cluster.clients.watches.clone(), &cluster.namespace);
    let mut versions = watcher::watch_object(api, &created.name_any()).default_backoff().boxed();
    let (mut shown, mut is_seen) = (HashMap::new(), false);
    loop {
        let run = match tokio::time::timeout(OPERATOR_PATIENCE, versions.next()).await {
            Ok(Some(Ok(Some(run)))) if run.uid() == created.uid() => run,
            Ok(Some(Err(_))) => {
                // A missing right never passes. The same call made plainly says which.
                if let Err(kube::Error::Api(status)) = cluster.api::<ReviewRun>().get(&created.name_any()).await {
                    return Err(kube::Error::Api(status).into());
                }
                remark("Lost sight of the run; trying again.");
                continue;
            }
            Ok(_) => return Ok(None),
            Err(_) if is_seen => continue,
            Err(_) => {
                bail!("no operator has looked at the run in two minutes; check the reviewrun-controller Deployment")
            }
        };
        let status = run.status.clone().unwrap_or_default();
        is_seen = status.observed_generation > 0;
        for (subject, line) in progress(&status) {
            if shown.insert(subject, line.clone()).as_ref() != Some(&line) {
                remark(&format!("  {line}"));
            }
        }
        if status.verdict.is_some() {
            return Ok(Some(run));
        }
    }
}

/// A line for each reviewer, and one for whatever holds up the run.
fn progress(status: &ReviewRunStatus) -> Vec<(String, String)> {
    let rows = status.reviewers.iter().map(|reviewer| &reviewer.row);
    let rows = rows.map(|row| (row.name.clone(), format!("{}: {:?}. {}", row.name, row.outcome, row.message)));
    let holdup = status.condition(RECONCILING).filter(|condition| condition.reason != Reason::Reviewing);
    rows.chain(holdup.map(|condition| (String::new(), condition.message.clone()))).collect()
}
