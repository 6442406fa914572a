//! A verdict never changes, so a waiver that arrives, lapses or is withdrawn starts a further round. So does a dispute.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use serde_json::json;

use crate::api::client::create_once;
use crate::api::{ReviewDispute, ReviewRecord, ReviewRun, ReviewRunStatus, ReviewWaiver};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::review::digest::digest;
use crate::review::finding::judgement::Dispute;
use crate::review::ids::Digest;
use crate::review::waiver::Waiver;

/// The waivers on a run's change, oldest first.
pub fn waivers(context: &Context, run: &ReviewRun, record: &str) -> Vec<Waiver> {
    let beside = context.caches.waivers.state_filter(|waiver| waiver.metadata.namespace == run.metadata.namespace);
    let carried = run.pull_request().map(|found| found.carried.clone()).unwrap_or_default();
    [carried, ReviewWaiver::on(record, beside.iter().map(|waiver| &**waiver))].concat()
}

/// The disputes on a run's change that were filed at `since` or later.
pub fn disputes(context: &Context, run: &ReviewRun, record: &str, since: Option<Time>) -> Vec<Dispute> {
    let beside = context.caches.disputes.state_filter(|dispute| {
        dispute.metadata.namespace == run.metadata.namespace && dispute.creation_timestamp() >= since
    });
    ReviewDispute::on(record, beside.iter().map(|dispute| &**dispute))
}

/// One that is older than the run had its chance in it. Were it counted, a model that is down would loop for ever.
async fn has_unheard_dispute(context: &Context, run: &ReviewRun, record: &str) -> Result<bool, Setback> {
    let disputes = disputes(context, run, record, run.creation_timestamp());
    if disputes.is_empty() {
        return Ok(false);
    }
    let record = context.beside::<ReviewRecord>(run).get_opt(record).await?;
    Ok(record.is_some_and(|record| disputes.iter().any(|dispute| dispute.is_pending_in(&record.spec.ledger))))
}

pub fn waivers_digest(waivers: &[Waiver], now: Timestamp) -> Digest {
    digest(&waivers.iter().filter(|waiver| waiver.holds_at(now)).collect::<Vec<_>>(), 16)
}

/// Whether a further round will start from this run when a waiver lapses.
pub fn is_awaited(context: &Context, run: &ReviewRun, now: Timestamp) -> bool {
    let record =
        run.status.as_ref().filter(|status| status.followed_by.is_none()).and_then(|status| status.record.as_ref());
    let will_lapse = |waiver: &Waiver| waiver.until.is_some() && waiver.holds_at(now);
    record.is_some_and(|record| waivers(context, run, record).iter().any(will_lapse))
}

/// For a finished run, of which the cache's trimmed copy will do.
pub async fn when_waivers_change(context: &Context, run: &ReviewRun) -> Result<Action, Setback> {
    let Some(ReviewRunStatus { record: Some(record), waivers: Some(then), followed_by: None, .. }) = &run.status else {
        return Ok(Action::await_change());
    };
    let (waivers, now) = (waivers(context, run, record), Timestamp::now());
    let is_outdated = waivers_digest(&waivers, now) != *then || has_unheard_dispute(context, run, record).await?;
    if is_outdated && run.metadata.deletion_timestamp.is_none() {
        start_next_round(context, run, record).await?;
        return Ok(Action::await_change());
    }
    let lapses = waivers.iter().filter_map(|waiver| Duration::try_from(now.duration_until(waiver.until?)).ok());
    // The timer cannot hold years.
    Ok(lapses.min().map_or_else(Action::await_change, |wait| Action::requeue(wait.min(Duration::from_secs(86_400)))))
}

async fn start_next_round(context: &Context, run: &ReviewRun, record: &str) -> Result<(), Setback> {
    let record = context.beside::<ReviewRecord>(run).get_opt(record).await?;
    if record.map(|record| record.spec.current.uid) != run.uid() {
        return Ok(());
    }
    let api = context.beside::<ReviewRun>(run);
    let Some(whole) = api.get_opt(&run.name_any()).await?.filter(|live| live.uid() == run.uid()) else { return Ok(()) };
    let next = whole.next_round("waivers", false);
    create_once(&api, &next).await?;
    let patch = Patch::Merge(json!({"status": {"followedBy": next.name_any()}}));
    Ok(api.patch_status(&run.name_any(), &PatchParams::default(), &patch).await.map(drop)?)
}
