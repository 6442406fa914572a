//! `reviewrun submit`: has a cluster review a pushed change.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use kube::ResourceExt;

use super::follow::FollowArgs;
use super::{ChartRole, ClusterArgs};
use crate::api::{DEFAULT_BRANCH, GitSource, ReviewRun, ReviewRunSpec, names};
use crate::cli::policy;
use crate::local::git;
use crate::source::address;

#[derive(clap::Args)]
pub struct Args {
    /// The repository's https or ssh URL [default: this checkout's origin, over https]
    #[arg(long)]
    url: Option<String>,
    /// The branch, tag or commit to merge into [default: the repository's default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The branch, tag or commit to review; it must be pushed [default: this checkout's HEAD]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Runs with one URL and change share a ledger [default: this checkout's branch, if --head is not given]
    #[arg(long, value_name = "NAME")]
    change: Option<String>,
    /// The change's title
    #[arg(long)]
    title: Option<String>,
    /// Review by this file instead of the base's .reviewrun.yaml
    #[arg(long, value_name = "FILE", conflicts_with = "policy_ref")]
    policy: Option<PathBuf>,
    /// Review by this ReviewPolicy
    #[arg(long, value_name = "NAME")]
    policy_ref: Option<String>,
    /// How long the whole run may take, such as 45m
    #[arg(long)]
    timeout: Option<String>,
    /// The run's name [default: made from the change]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    follow: FollowArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn url_or_origin(given: Option<String>) -> anyhow::Result<String> {
    let origin =
        || git::ask(Path::new("."), &["remote", "get-url", "origin"]).ok().map(|url| address::on_the_web(&url));
    given.or_else(origin).context("this folder has no git remote named origin; give --url")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let here = Path::new(".");
    let url = url_or_origin(args.url)?;
    let change = args.change.or_else(|| git::branch(here).filter(|_| args.head.is_none()));
    let head = args.head.or_else(|| git::commit(here, "HEAD")).context("this folder has no commit; give --head")?;
    let start = names::slug(change.as_ref().unwrap_or(&head), 40);
    let spec = ReviewRunSpec {
        source: Some(GitSource {
            url,
            base: args.base.unwrap_or_else(|| DEFAULT_BRANCH.to_owned()),
            head,
            whole: false,
        }),
        policy: args.policy.as_deref().map(policy::read).transpose()?,
        policy_ref: args.policy_ref,
        title: args.title,
        timeout: args.timeout,
        change,
        ..ReviewRunSpec::default()
    };
    let mut run = ReviewRun::new("", spec);
    run.metadata.generate_name = Some(format!("{start}-"));
    run.metadata.name = args.name;
    run.labels_mut().extend([names::made_by_us()]);
    args.cluster.run_needing(ChartRole::Submit, async |cluster| args.follow.create(&cluster, &run).await)
}
