//! The commands that the chart's pods run.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use super::output::print_line;
use crate::api::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    Controller(ServiceArgs),
    #[command(hide = true)]
    Gateway(ServiceArgs),
    #[command(hide = true)]
    Drain(ServiceArgs),
    #[command(hide = true)]
    Probe {
        gateway: std::net::IpAddr,
        #[arg(long)]
        awaits_policy: bool,
    },
    /// ssh's way through the outbound proxy.
    #[command(hide = true)]
    Tunnel { host: String, port: u16 },
    #[command(hide = true)]
    Runner {
        #[arg(long)]
        gateway: SocketAddr,
        #[arg(long, value_name = "NAMESPACE/NAME")]
        run: String,
    },
}

#[derive(clap::Args)]
pub struct ServiceArgs {
    #[arg(long)]
    settings: PathBuf,
    #[arg(long, default_value = "info")]
    log_level: tracing::Level,
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Controller(service) => service.start(crate::operator::run),
        Command::Gateway(service) => {
            service.start(async |settings| crate::gateway::run(settings, std::env::temp_dir()).await)
        }
        Command::Drain(service) => service.start(async |_| crate::operator::drain::drain().await),
        Command::Probe { gateway, awaits_policy } => {
            print_line(&crate::operator::doctor::probe(gateway, awaits_policy))?;
            crate::runner::refuse_second_way_out(gateway).or_else(|refusal| Ok(print_line(&refusal.message)?))
        }
        Command::Tunnel { host, port } => crate::workspace::dial::join_standard_streams(&host, port),
        Command::Runner { gateway, run } => crate::runner::run(gateway, &run),
    }?;
    Ok(ExitCode::SUCCESS)
}

impl ServiceArgs {
    fn start(self, serve: impl AsyncFnOnce(Settings) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let filter = format!("warn,reviewrun={}", self.log_level);
        tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_env_filter(filter).init();
        // The work is waiting, not computing. A thread for each core of a large node would only cost memory.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let result = runtime.block_on(serve(Settings::load(&self.settings)?));
        // A fetch that is still going must not hold up the exit.
        runtime.shutdown_background();
        result
    }
}
