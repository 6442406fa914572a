//! `reviewrun ui`: a namespace's reviews, or this repository's, in the browser.

use std::path::Path;
use std::process::ExitCode;

use super::ClusterArgs;
use crate::cli::output::{print_line, remark};
use crate::ui::{LaptopReviews, NamespaceReviews, PagePort, Reviews};

#[derive(clap::Args)]
pub struct Args {
    /// The port on loopback [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Show this repository's ledgers [default: only if no cluster can be read]
    #[arg(long, conflicts_with_all = ["namespace", "context", "kubeconfig"])]
    local: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let port = PagePort::bind(args.port.unwrap_or(0))?;
    let here = || LaptopReviews::around(Path::new("."));
    if args.local {
        return serve_laptop(&port, here()?);
    }
    match serve_namespace(&port, &args.cluster) {
        Err(error) if !args.cluster.are_given() => {
            let Ok(laptop) = here() else { return Err(error) };
            remark(&format!("Showing this repository's ledgers, as with --local. For a namespace: {error:#}."));
            serve_laptop(&port, laptop)
        }
        ended => ended,
    }
}

fn serve_namespace(port: &PagePort, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    cluster.run(async |cluster| {
        let reviews = NamespaceReviews::open(&cluster.clients, &cluster.namespace, &cluster.options).await?;
        port.serve(Reviews::Namespace(reviews), announce).await?;
        Ok(ExitCode::SUCCESS)
    })
}

fn serve_laptop(port: &PagePort, laptop: LaptopReviews) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(port.serve(Reviews::Laptop(laptop), announce))?;
    Ok(ExitCode::SUCCESS)
}

fn announce(address: &str) {
    _ = print_line(&format!("Open {address}"));
}
