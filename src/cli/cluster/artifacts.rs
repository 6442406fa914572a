//! `reviewrun artifacts`: fetches a run's full logs and artifacts.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt};

use super::{Cluster, ClusterArgs, bare_name};
use crate::api::client::find;
use crate::api::{ReviewRun, shown};
use crate::cli::output::print_line;
use crate::local::artifacts::ArtifactFolder;
use crate::protocol::stored::{ARTIFACTS, StorePath};

const FILES_AT_ONCE: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// The ReviewRun's name. The run may have expired
    run: String,
    /// The folder to write to [default: the run's name]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// List the files and their sizes instead
    #[arg(long, conflicts_with = "output")]
    list: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.cluster.run(async |cluster| {
        let name = bare_name(&args.run);
        let nothing = || {
            let namespace = &cluster.namespace;
            format!("nothing is stored for {name} in {namespace}: no such run left a log, or it has expired")
        };
        let (stored, mut files) = (cluster.stored().await?.with_context(nothing)?, Vec::new());
        for folder in folders(&cluster, name).await? {
            files.extend(stored.list(&folder).await?.into_iter().map(|file| (folder.join(&file.path), file)));
        }
        ensure!(!files.is_empty(), nothing());
        if args.list {
            files.iter().try_for_each(|(_, file)| print_line(&format!("{:>10}  {}", file.bytes, file.path)))?;
            return Ok(ExitCode::SUCCESS);
        }
        let output = ArtifactFolder::open(&args.output.clone().unwrap_or_else(|| name.into()))?;
        let fetches = futures::stream::iter(&files).map(async |(place, file)| {
            let bytes = stored.read(place).await?.with_context(|| format!("{} has just expired", file.path))?;
            output.write(&file.path, &bytes)
        });
        let show = async |path: PathBuf| Ok(print_line(&path.to_string_lossy())?);
        fetches.buffered(FILES_AT_ONCE).try_for_each(show).await?;
        Ok(ExitCode::SUCCESS)
    })
}

/// A run that is still there knows which earlier outcomes it reused. Of any other, only its own folder is known.
async fn folders(cluster: &Cluster, name: &str) -> anyhow::Result<Vec<StorePath>> {
    let Some(run) = find(&cluster.api::<ReviewRun>(), name).await? else {
        return Ok(vec![StorePath::new(ARTIFACTS, &cluster.namespace, name)]);
    };
    Ok(shown::reports(&cluster.clients.calls, &run).await?.values().map(StorePath::of).collect())
}
