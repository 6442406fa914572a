//! `reviewrun verify`: tells a deploy pipeline whether a commit passed its review.

mod answer;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use kube::ResourceExt;
use kube::api::ListParams;

use self::answer::{ChangeHistory, Question, Verification};
use super::submit::url_or_origin;
use super::{Cluster, ClusterArgs};
use crate::api::{GitSource, ReviewRunSpec, ReviewWaiver};
use crate::cli::output::{Plain, show};
use crate::cli::policy;
use crate::local::git;
use crate::protocol::stored::{COMMITS, StorePath};
use crate::review::verdict::Verdict;

const PAUSE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// The full commit id or, in a checkout, any name for it
    commit: String,
    /// The repository's URL [default: this checkout's origin]
    #[arg(long)]
    url: Option<String>,
    /// Also count runs that were submitted with this --base; HEAD stands for none [default: only pull requests' runs]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Those runs must have had this policy file [default: the base's .reviewrun.yaml]
    #[arg(long, value_name = "FILE", requires = "base", conflicts_with = "policy_ref")]
    policy: Option<PathBuf>,
    /// Those runs must have had this ReviewPolicy
    #[arg(long, value_name = "NAME", requires = "base")]
    policy_ref: Option<String>,
    /// How long to wait while there is no verdict, as just after a merge
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "0s")]
    wait: Duration,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Plain,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let spec = ReviewRunSpec {
        source: args.base.map(|base| GitSource { base, ..GitSource::default() }),
        policy: args.policy.as_deref().map(policy::read).transpose()?,
        policy_ref: args.policy_ref,
        ..ReviewRunSpec::default()
    };
    let question =
        Question { commit: full_id(args.commit.trim())?, url: url_or_origin(args.url)?, terms: spec.asked_terms() };
    args.cluster.run(async |cluster| {
        let started = Instant::now();
        let answer = loop {
            let answer = Verification::to(&question, &changes_with(&cluster, &question.commit).await?);
            if answer.verdict.is_some() || started.elapsed() >= args.wait {
                break answer;
            }
            tokio::time::sleep(PAUSE).await;
        };
        show(args.format, &answer, &answer.text())?;
        Ok(answer.verdict.unwrap_or(Verdict::Inconclusive).exit_code().into())
    })
}

/// A start of an id is not looked for in the records, where another commit could share it.
fn full_id(name: &str) -> anyhow::Result<String> {
    if matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(name.to_ascii_lowercase());
    }
    git::commit(Path::new("."), name).with_context(|| format!("this folder has no commit {name}; give its full id"))
}

/// The cluster is read before the archive, since a record is archived before it is deleted.
async fn changes_with(cluster: &Cluster, commit: &str) -> anyhow::Result<Vec<ChangeHistory>> {
    let live_waivers = cluster.api::<ReviewWaiver>().list(&ListParams::default()).await?.items;
    let mut changes = Vec::new();
    for record in cluster.records_where(|record| record.commits().contains(commit)).await? {
        let waivers = ReviewWaiver::on(&record.name_any(), live_waivers.iter());
        changes.push(ChangeHistory { record, waivers });
    }
    let Some(stored) = cluster.stored().await? else { return Ok(changes) };
    for name in
        stored.list(&StorePath::new(COMMITS, &cluster.namespace, commit)).await?.into_iter().map(|file| file.path)
    {
        if changes.iter().any(|change| change.record.name_any() == name) {
            continue;
        }
        if let Some(archived) = stored.archived(&name).await? {
            let waivers = ReviewWaiver::on(&name, archived.waivers.iter().chain(&live_waivers));
            changes.push(ChangeHistory { record: archived.record, waivers });
        }
    }
    Ok(changes)
}
