//! Deletes finished runs. One that someone else applied stays unless it asks, or GitOps would create it again for ever.

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::follow_up;
use crate::api::settings::Retention;
use crate::api::{ReviewRun, names};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::operator::{repository, sandbox};

pub async fn expire(context: &Context, now: Timestamp) -> Result<(), Setback> {
    let is_due = |run: &ReviewRun| expires_at(run, &context.settings.retention).is_some_and(|time| time <= now);
    for run in context.caches.runs.state_filter(|run| is_due(run) && run.metadata.deletion_timestamp.is_none()) {
        if !follow_up::is_awaited(context, &run, now) && !repository::is_open(context, &run) {
            context.beside::<ReviewRun>(&*run).delete_opt(&run.name_any(), &sandbox::only(&*run)).await?;
        }
    }
    Ok(())
}

fn expires_at(run: &ReviewRun, retention: &Retention) -> Option<Timestamp> {
    let (label, us) = names::made_by_us();
    let by_default = (run.labels().get(&label) == Some(&us)).then_some(retention.runs);
    let asked = run.spec.ttl_seconds_after_finished.map(|seconds| SignedDuration::from_secs(seconds.into()));
    run.status.as_ref()?.completed_at?.checked_add(asked.or(by_default)?).ok()
}
