//! Ends the runs of a binding that is gone, and their pending checks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;

use super::bound::BoundRepository;
use super::runs::{self, Runs};
use super::sign_in::sign_in;
use super::trouble::Result;
use super::{Hub, check};
use crate::api::{ReviewRepository, ReviewRepositorySpec, ReviewRun};
use crate::operator::metrics::METRICS;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

const INTERVAL: Duration = Duration::from_secs(2);
/// How long a deletion waits for a forge that is down.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub async fn forever(hub: Arc<Hub>) {
    while hub.bindings.wait_until_ready().await.is_ok() {
        tokio::time::sleep(INTERVAL).await;
        let bindings = hub.bindings.state();
        let bound: HashSet<_> = bindings.iter().filter_map(|binding| binding.metadata.uid.as_ref()).collect();
        hub.states.lock().retain(|uid, _| bound.contains(uid));
        hub.reruns.lock().retain(|uid, _| bound.contains(uid));
        METRICS.show_audits(&bindings);
        for run in hub.context.caches.runs.state_filter(runs::is_held) {
            if let Err(trouble) = let_go(&hub, &run).await {
                tracing::warn!(run = run.name_any(), namespace = run.namespace(), %trouble, "will try again");
            }
        }
    }
}

/// If the run's binding is gone: ends the run, and the check that would stay pending.
async fn let_go(hub: &Hub, run: &ReviewRun) -> Result<()> {
    let name = run.spec.pull_request.as_ref().map(|named| named.repository_ref.as_str()).unwrap_or_default();
    let is_cached = hub.bindings.get(&ObjectRef::new(name).within(&run.namespace().unwrap_or_default())).is_some();
    if name.is_empty() || is_cached || hub.context.beside::<ReviewRepository>(run).get_opt(name).await?.is_some() {
        return Ok(());
    }
    let found = run.pull_request().cloned().unwrap_or_default();
    let spec = ReviewRepositorySpec { url: found.url, forge: found.forge, mode: found.mode, ..Default::default() };
    let mut binding = ReviewRepository::new(name, spec);
    binding.metadata.namespace = run.namespace();
    let runs = Runs::of(&hub.context, &binding);
    let Some(ended) = run.status.as_ref().and_then(|status| status.completed_at) else { return runs.cancel(run).await };
    let concluded = match sign_in(hub, &binding, &mut None).await {
        Ok(forge) => {
            let repository = BoundRepository::new(&hub.context, &binding, &*forge);
            check::cancel_if_pending(&repository, run, &repository.check_name).await
        }
        Err(trouble) => Err(trouble),
    };
    match concluded {
        Err(trouble) if trouble.is_the_forges() && Timestamp::now() < ended + PATIENCE => Err(trouble),
        _ => runs.release(run, Err(&Cause::new(Reason::Unbound, "Its ReviewRepository was deleted."))).await,
    }
}
