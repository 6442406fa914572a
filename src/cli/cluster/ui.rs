//! `reviewrun ui`: a namespace's reviews in the browser.

use std::process::ExitCode;

use super::ClusterArgs;
use crate::cli::output::print_line;

#[derive(clap::Args)]
pub struct Args {
    /// The port on loopback [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.cluster.run(async |cluster| {
        let show = |address: &str| _ = print_line(&format!("Open {address}"));
        crate::ui::serve(&cluster.clients, &cluster.namespace, args.port.unwrap_or(0), show).await?;
        Ok(ExitCode::SUCCESS)
    })
}
