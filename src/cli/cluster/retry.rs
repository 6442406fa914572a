//! `reviewrun retry`: a further round on a run's head.

use std::process::ExitCode;

use anyhow::ensure;

use super::follow::FollowArgs;
use super::{ChartRole, ClusterArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The ReviewRun's name
    run: String,
    /// Also repeat the commands that failed, for a flaky test
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    follow: FollowArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.cluster.run_needing(ChartRole::Submit, async |cluster| {
        let run = cluster.run(&args.run).await?;
        ensure!(run.verdict().is_some(), "{} is still running; wait for its verdict, or set spec.cancel", args.run);
        args.follow.create(&cluster, &run.next_round(&jiff::Timestamp::now().to_string(), args.failed)).await
    })
}
