//! What no event starts: expiry, taking stock, and removing the sandboxes that no run will, as when its finalizer
//! was taken off by hand or a slow create landed late.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, ResourceExt};

use super::context::Context;
use super::metrics::METRICS;
use super::run::expiry;
use super::run::reconcile::is_settled;
use super::setback::Setback;
use super::{archive, repository, sandbox};
use crate::api::{ReviewRun, conditions, names};

const INTERVAL: Duration = Duration::from_secs(5);

pub async fn forever(context: Arc<Context>) {
    context.ready().await;
    let mut archivist = archive::Archivist::default();
    loop {
        tokio::time::sleep(INTERVAL).await;
        context.queue.retain(|run| context.caches.runs.get(run).is_some_and(|run| run.verdict().is_none()));
        let with_work = context.caches.runs.state_filter(|run| !is_settled(run) || repository::is_held(run));
        METRICS.take_stock(&with_work, &context.queue.usage());
        let unsettled: HashSet<_> =
            with_work.iter().filter(|run| !is_settled(run)).filter_map(|run| run.uid()).collect();
        context.memory.retain(|uid| unsettled.contains(uid));
        for namespace in context.caches.sandboxes.state() {
            let Some(uid) = namespace.labels().get(names::RUN_UID).filter(|uid| !unsettled.contains(*uid)) else {
                continue;
            };
            if let Err(setback) = remove_if_orphan(&context, &namespace, uid).await {
                tracing::warn!(sandbox = namespace.name_any(), %setback, "cannot sweep");
            }
        }
        let now = jiff::Timestamp::now();
        if let Err(setback) = expiry::expire(&context, now).await.and(archivist.expire(&context, now).await) {
            tracing::warn!(%setback, "cannot delete what has expired");
        }
    }
}

async fn remove_if_orphan(context: &Context, namespace: &Namespace, uid: &str) -> Result<(), Setback> {
    let is_sandbox = namespace.name_any().strip_prefix(names::SANDBOX_PREFIX) == Some(uid);
    let Some(owner) = super::run_of(namespace).filter(|_| is_sandbox) else { return Ok(()) };
    let runs = Api::<ReviewRun>::namespaced(context.client.clone(), &owner.namespace.unwrap_or_default());
    let will_clean_up = runs.get_opt(&owner.name).await?.is_some_and(|run| {
        let is_done = run.status.as_ref().is_some_and(|status| status.is_true(conditions::CLEANED_UP));
        run.uid().as_deref() == Some(uid) && !is_done
    });
    if !will_clean_up {
        tracing::info!(sandbox = namespace.name_any(), "sweeping an orphan");
        sandbox::remove(context, &namespace.name_any(), uid, false).await?;
    }
    Ok(())
}
