//! Before the chart is removed: ends every run, and waits while the controller cleans up after them.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use kube::{Api, ResourceExt};

use super::repository;
use crate::api::client::{Clients, cache};
use crate::api::{ReviewRepository, ReviewRun, names};

pub async fn drain() -> anyhow::Result<()> {
    let clients = Clients::infer().await?;
    let runs = cache(Api::<ReviewRun>::all(clients.watches.clone()), watcher::Config::default()).await?;
    let is_held = |run: &ReviewRun| run.finalizers().iter().any(|finalizer| finalizer.starts_with("reviewrun.dev/"));
    loop {
        let busy = runs.state_filter(|run| run.verdict().is_none() || is_held(run));
        for run in busy.iter().filter(|run| run.is_live()) {
            let api = Api::<ReviewRun>::namespaced(clients.calls.clone(), &run.namespace().unwrap_or_default());
            let cancel = Patch::Merge(serde_json::json!({"spec": {"cancel": true}}));
            if let Err(error) = api.patch(&run.name_any(), &PatchParams::default(), &cancel).await {
                tracing::warn!(run = run.name_any(), %error, "cannot cancel");
            }
        }
        let ours = ListParams::default().labels(names::RUN_UID);
        let sandboxes = Api::<Namespace>::all(clients.calls.clone()).list_metadata(&ours).await?.items.len();
        if busy.is_empty() && sandboxes == 0 {
            return release_bindings(&clients.calls).await;
        }
        tracing::info!(runs = busy.len(), sandboxes, "waiting for cleanup");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// With the controller gone, their finalizer would keep their namespaces from being deleted.
async fn release_bindings(client: &kube::Client) -> anyhow::Result<()> {
    for binding in Api::<ReviewRepository>::all(client.clone()).list(&ListParams::default()).await? {
        let api = Api::namespaced(client.clone(), &binding.namespace().unwrap_or_default());
        repository::set_finalizer(&api, &binding, false).await?;
    }
    Ok(())
}
