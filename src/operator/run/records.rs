//! Writes to a change's record. Each is a compare-and-swap, so only its current run ever updates it.

use std::sync::Arc;

use jiff::Timestamp;
use kube::api::PostParams;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};

use super::plan::Plan;
use crate::api::{CurrentRun, ReviewRecord, ReviewRecordSpec, ReviewRun, names};
use crate::operator::archive;
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::protocol::{self, ArchiveQuery, RepositoryRef, Span};
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// Makes the run its change's current one, unless a newer run is. The run that it displaces cancels itself.
pub async fn claim(context: &Context, run: &ReviewRun, name: &str, head: &CommitId) -> Result<(), Setback> {
    let api = context.beside::<ReviewRecord>(run);
    let mut claimant = CurrentRun {
        name: run.name_any(),
        uid: run.uid().unwrap_or_default(),
        head: head.to_owned(),
        since: run.creation_timestamp().map_or_else(Timestamp::now, |created| created.0),
        verdict: None,
    };
    let mut found = api.get_opt(name).await?;
    if found.is_none() && run.spec.change.is_some() {
        found = archive::restore(context, run, ArchiveQuery::Record(name.to_owned())).await?;
    }
    let Some(mut record) = found else {
        let spec =
            ReviewRecordSpec { url: run.source().url, change: run.change(), current: claimant, ..Default::default() };
        let mut record = ReviewRecord::new(name, spec);
        record.labels_mut().extend([names::made_by_us()]);
        record.owner_references_mut().extend(run.owner_ref(&()).filter(|_| run.spec.change.is_none()));
        remember(context, run, api.create(&PostParams::default(), &record).await?);
        return Ok(());
    };
    let current = &record.spec.current;
    if (&current.uid, &current.head) == (&claimant.uid, &claimant.head) {
        return Ok(());
    }
    let newer = match claimant.since.cmp(&current.since) {
        _ if current.head == *head || current.uid == claimant.uid => true,
        _ if run.spec.retry.is_some() => false,
        // Creation times have whole seconds, so history decides.
        std::cmp::Ordering::Equal => !is_ancestor(context, run, head, &current.head).await?,
        order => order.is_gt(),
    };
    if !newer {
        return Err(Setback::superseded_by(&current.name));
    }
    if run.spec.retry.is_some() || claimant.since < current.since {
        claimant.since = current.since;
    }
    record.spec.current = claimant;
    archive::complete(context, &mut record).await?;
    // A record that goes with its run stays while a retry of that run does.
    if !record.owner_references().is_empty() {
        record.owner_references_mut().extend(run.owner_ref(&()));
    }
    remember(context, run, api.replace(name, &PostParams::default(), &record).await?);
    Ok(())
}

fn remember(context: &Context, run: &ReviewRun, record: ReviewRecord) -> Arc<ReviewRecord> {
    context.memory.with(run, |remembered| remembered.record.insert(Arc::new(record)).clone())
}

async fn is_ancestor(context: &Context, run: &ReviewRun, commit: &CommitId, of: &CommitId) -> Result<bool, Setback> {
    let span = Span { repository: RepositoryRef::of(run), base: of.to_string(), head: commit.clone() };
    match context.ask_gateway(protocol::IS_ANCESTOR, &span).await {
        Err(Setback::Final(_)) => Ok(false),
        answer => answer,
    }
}

/// The record of a run that is still its current one.
pub async fn read(context: &Context, run: &ReviewRun, name: &str) -> Result<Arc<ReviewRecord>, Setback> {
    let watched = context.caches.records.get(&ObjectRef::new(name).within(&run.namespace().unwrap_or_default()));
    let is_current = |record: &Arc<ReviewRecord>| {
        watched.is_some_and(|watched| watched.resource_version() == record.resource_version())
    };
    if let Some(record) = context.memory.with(run, |remembered| remembered.record.clone()).filter(is_current) {
        return Ok(record);
    }
    let Some(mut record) = context.beside::<ReviewRecord>(run).get_opt(name).await? else {
        let message = format!("The ReviewRecord {name} was deleted during the run. Retry the run to start a new one.");
        return Err(Setback::Final(Cause::new(Reason::RecordDeleted, message)));
    };
    if Some(&record.spec.current.uid) != run.metadata.uid.as_ref() {
        return Err(Setback::superseded_by(&record.spec.current.name));
    }
    // The round is in the ledger, but its verdict never reached the run. It is concluded again, not twice.
    if record.spec.current.verdict.take().is_some() {
        record.spec.ledger.rounds.pop();
    }
    Ok(remember(context, run, record))
}

/// Stores the round. It comes before the verdict, so that no verdict is seen whose blockers could be forgotten.
pub async fn conclude(context: &Context, run: &ReviewRun, record: &ReviewRecord, plan: &Plan) -> Result<(), Setback> {
    let mut record = record.clone();
    let mut ledger = plan.record.clone();
    if let Some(round) = ledger.rounds.last_mut() {
        round.asked = run.spec.asked_terms();
    }
    record.spec.ledger = ledger.fitted(ReviewRecordSpec::LEDGER_BYTES);
    record.spec.current.verdict = Some(plan.conclusion.verdict);
    Ok(context.beside(run).replace(&record.name_any(), &PostParams::default(), &record).await.map(drop)?)
}
