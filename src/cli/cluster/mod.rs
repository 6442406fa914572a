//! The commands that talk to a cluster, as the user and with the user's kubeconfig.

pub mod artifacts;
pub mod doctor;
mod errors;
mod follow;
mod ledger;
pub mod logs;
mod proxy;
pub mod retry;
mod stats;
pub mod submit;
pub mod ui;
pub mod verify;

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::NamespaceResourceScope;
use kube::{Api, Config, Resource};

pub use self::errors::ChartRole;
use crate::api::ReviewRun;
use crate::api::client::{Clients, find};
use crate::protocol::stored::Stored;
use crate::render::venue::quoted;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The namespace [default: your context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The kubeconfig context [default: the current one]
    #[arg(long)]
    context: Option<String>,
    /// The kubeconfig file [default: as kubectl finds it, or the pod's own identity]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

pub struct Cluster {
    pub clients: Clients,
    pub namespace: String,
    /// The options with which a further command reaches the same namespace.
    pub options: String,
}

impl ClusterArgs {
    /// Connects, and does the work.
    pub fn run<T>(&self, work: impl AsyncFnOnce(Cluster) -> anyhow::Result<T>) -> anyhow::Result<T> {
        self.run_needing(ChartRole::View, work)
    }

    /// For work that writes. Whichever of its calls is refused, the user is told of this role.
    pub fn run_needing<T>(
        &self,
        role: ChartRole,
        work: impl AsyncFnOnce(Cluster) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let mut config = self.config().await.map_err(errors::no_cluster)?;
            proxy::choose_as_kubectl(&mut config)?;
            let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
            let is_proxied = config.proxy_url.is_some();
            let options = self.as_options(&namespace);
            let cluster = Cluster { clients: Clients::new(config)?, namespace: namespace.clone(), options };
            work(cluster).await.map_err(|error| errors::in_plain_words(error, role, &namespace, is_proxied))
        })
    }

    fn as_options(&self, namespace: &str) -> String {
        let mut options = format!("-n {namespace}");
        options.extend(self.context.iter().map(|context| format!(" --context {}", quoted(context))));
        options.extend(self.kubeconfig.iter().map(|file| format!(" --kubeconfig {}", quoted(&file.to_string_lossy()))));
        options
    }

    pub fn are_given(&self) -> bool {
        self.namespace.is_some() || self.context.is_some() || self.kubeconfig.is_some()
    }

    /// The run or record that a command is about. Without one it is about this machine's ledger.
    pub fn target(&self, name: Option<String>) -> anyhow::Result<Option<String>> {
        anyhow::ensure!(name.is_some() || !self.are_given(), "name the ReviewRun or ReviewRecord in that cluster");
        Ok(name)
    }

    async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await?,
        })
    }
}

impl Cluster {
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.clients.calls.clone(), &self.namespace)
    }

    /// `None` if nothing was ever stored for the namespace.
    pub async fn stored(&self) -> kube::Result<Option<Stored>> {
        Stored::open(&self.clients.calls, &self.namespace).await
    }

    pub async fn run(&self, name: &str) -> anyhow::Result<ReviewRun> {
        let run = find(&self.api(), bare_name(name)).await?;
        run.with_context(|| {
            format!("the namespace {} has no ReviewRun {name}; see `kubectl get reviewruns`", self.namespace)
        })
    }
}

/// Takes `NAME`, or `reviewrun.reviewrun.dev/NAME` as kubectl prints it. Any other slash is part of a change's name.
fn bare_name(name: &str) -> &str {
    let is_ours = |kind: &str| {
        let kind = kind.trim_end_matches(".reviewrun.dev").trim_end_matches('s');
        ["reviewrun", "reviewrecord", "rr"].iter().any(|ours| ours.eq_ignore_ascii_case(kind))
    };
    name.split_once('/').filter(|(kind, _)| is_ours(kind)).map_or(name, |(_, name)| name)
}
