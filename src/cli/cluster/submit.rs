//! `reviewrun submit`: has a cluster review a pushed change.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context;
use kube::ResourceExt;

use super::ClusterArgs;
use super::follow::FollowArgs;
use crate::api::{GitSource, ReviewRun, ReviewRunSpec, names};
use crate::review::policy::Policy;

#[derive(clap::Args)]
pub struct Args {
    /// The repository's http or https URL [default: this checkout's origin]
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

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let origin = || git(&["remote", "get-url", "origin"]).map(|url| over_https(&url));
    let url = args.url.or_else(origin).context("this folder has no git remote named origin; give --url")?;
    let change = args.change.or_else(|| git(&["symbolic-ref", "--short", "HEAD"]).filter(|_| args.head.is_none()));
    let head = args
        .head
        .or_else(|| git(&["rev-parse", "--verify", "HEAD"]))
        .context("this folder has no commit; give --head")?;
    let read_policy = |path: PathBuf| {
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        anyhow::Ok(Policy::parse(&bytes, &path.to_string_lossy())?)
    };
    let start = names::slug(change.as_ref().unwrap_or(&head), 40);
    let spec = ReviewRunSpec {
        source: Some(GitSource { url, base: args.base.unwrap_or_else(|| "HEAD".to_owned()), head, whole: false }),
        policy: args.policy.map(read_policy).transpose()?,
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
    args.cluster.run(async |cluster| args.follow.create(&cluster, &run).await)
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A remote as the gateway can fetch it, and without the token that CI systems put in its URL.
fn over_https(remote: &str) -> String {
    let Some(mut url) = url::Url::parse(remote).ok().filter(url::Url::has_host) else {
        let scp_like = remote.rsplit('@').next().and_then(|rest| rest.split_once(':'));
        return scp_like
            .map_or(remote.to_owned(), |(host, path)| format!("https://{host}/{}", path.trim_start_matches('/')));
    };
    if url.scheme() == "ssh" {
        return format!("https://{}{}", url.host_str().unwrap_or_default(), url.path());
    }
    _ = (url.set_username(""), url.set_password(None));
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_becomes_an_https_url_with_no_credential() {
        for remote in [
            "git@git.example:acme/shop.git",
            "ssh://git@git.example:2222/acme/shop.git",
            "https://ci:token@git.example/acme/shop.git",
        ] {
            assert_eq!(over_https(remote), "https://git.example/acme/shop.git");
        }
    }
}
