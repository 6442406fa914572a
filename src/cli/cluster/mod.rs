//! The commands that talk to a cluster, as the user and with the user's kubeconfig.

pub mod artifacts;
pub mod doctor;
mod follow;
mod ledger;
pub mod logs;
pub mod retry;
pub mod submit;
pub mod ui;

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::NamespaceResourceScope;
use kube::{Api, Config, Resource};

use crate::api::ReviewRun;
use crate::api::client::{Clients, find};
use crate::protocol::stored::Stored;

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
}

impl ClusterArgs {
    /// Connects, and does the work.
    pub fn run<T>(&self, work: impl AsyncFnOnce(Cluster) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let config = self.config().await.map_err(no_cluster)?;
            let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
            work(Cluster { clients: Clients::new(config)?, namespace }).await.map_err(in_plain_words)
        })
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

/// Only the first line of the kubeconfig's fault: the others quote the file, which holds credentials.
fn no_cluster(error: anyhow::Error) -> anyhow::Error {
    let fault = error.chain().find(|cause| cause.is::<KubeconfigError>()).unwrap_or(error.root_cause()).to_string();
    let fault = fault.lines().next().unwrap_or_default();
    anyhow!("found no cluster ({fault}); set KUBECONFIG, or use `reviewrun review`, which needs none")
}

fn in_plain_words(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(kube::Error::Api(status))
            if status.code == 404 && status.details.as_ref().is_none_or(|about| about.name.is_empty()) =>
        {
            anyhow!("this cluster does not know reviewrun's resources; install the chart")
        }
        Some(kube::Error::Api(status)) if status.code == 403 => {
            anyhow!(
                "{}; ask for the role reviewrun-view, reviewrun-submit or reviewrun-waive in this namespace",
                status.message
            )
        }
        Some(kube::Error::Api(status)) => anyhow!("{}", status.message),
        Some(_) => anyhow!("cannot reach the cluster ({}); check your kubeconfig", error.root_cause()),
        None => error,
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
