//! Moves the records of changes that are over to the object store, and back when their change goes on.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, ListParams, ObjectMeta, PartialObjectMeta, Preconditions};
use kube::{Resource, ResourceExt};

use super::context::Context;
use super::repository;
use super::setback::Setback;
use crate::api::client::{create_once, create_or_get};
use crate::api::settings::StorageType;
use crate::api::{Archived, PullRequestRecord, ReviewDispute, ReviewRecord, ReviewWaiver, names};
use crate::protocol::{self, ArchiveQuery, ArchiveRequest};

/// So that a backlog does not hold up the sweep.
const RECORDS_AT_A_TIME: usize = 50;
const SECOND_TRY: SignedDuration = SignedDuration::from_mins(1);
/// On a record that is back from the archive, until its waivers are back too.
const RESTORING: &str = "reviewrun.dev/restoring";

/// Knows when each record that it has read falls due, by UID. Losing that costs one more read of each.
#[derive(Default)]
pub struct Archivist(HashMap<String, Timestamp>);

impl Archivist {
    pub async fn expire(&mut self, context: &Context, now: Timestamp) -> Result<(), Setback> {
        if !has_store(context) {
            return Ok(());
        }
        let kept = context.settings.retention.records;
        let is_old = |record: &PartialObjectMeta<ReviewRecord>| {
            let first_chance = record.creation_timestamp().map_or(now, |created| created.0 + kept);
            let due = record.metadata.uid.as_ref().and_then(|uid| self.0.get(uid)).unwrap_or(&first_chance);
            let is_busy = repository::is_tracked(record.meta()) || record.annotations().contains_key(RESTORING);
            *due <= now && !is_busy
        };
        let old = context.caches.records.state_filter(is_old);
        if old.is_empty() {
            return Ok(());
        }
        let runs = context.caches.runs.state();
        let in_use: HashSet<_> =
            runs.iter().filter_map(|run| Some((&run.metadata.namespace, run.record_name()?))).collect();
        let unused = old.iter().filter(|record| !in_use.contains(&(&record.metadata.namespace, &*record.name_any())));
        self.0.retain(|_, due| *due > now);
        for cached in unused.take(RECORDS_AT_A_TIME).collect::<Vec<_>>() {
            let Some(record) = context.beside::<ReviewRecord>(&**cached).get_opt(&cached.name_any()).await? else {
                continue;
            };
            let due = record.spec.last_activity() + kept;
            if due > now {
                self.0.insert(record.uid().unwrap_or_default(), due);
            } else if !repository::is_tracked(record.meta())
                && let Err(setback) = put_away(context, record).await
            {
                // The others come first next time. This pass ends, since each could take as long to fail.
                self.0.insert(cached.uid().unwrap_or_default(), now + SECOND_TRY);
                return Err(setback);
            }
        }
        Ok(())
    }
}

fn has_store(context: &Context) -> bool {
    context.settings.storage.kind != StorageType::None
}

async fn put_away(context: &Context, record: ReviewRecord) -> Result<(), Setback> {
    let api = context.beside::<ReviewRecord>(&record);
    let unchanged = Preconditions { uid: record.uid(), resource_version: record.resource_version() };
    // One that was never a change of its own, or never got as far as a round, has nothing to tell.
    if record.owner_references().is_empty() && !record.spec.ledger.rounds.is_empty() {
        let all = ListParams::default();
        let archived = Archived {
            format: Archived::FORMAT,
            waivers: owned_by(&record, context.beside::<ReviewWaiver>(&record).list(&all).await?.items),
            disputes: owned_by(&record, context.beside::<ReviewDispute>(&record).list(&all).await?.items),
            record: portable(record.clone()),
        };
        context.ask_gateway::<()>(protocol::ARCHIVE, &archived).await?;
    }
    match api
        .delete_opt(&record.name_any(), &DeleteParams::default().preconditions(unchanged))
        .await
        .map_err(Setback::from)
    {
        // Its change went on at this very moment.
        Err(Setback::Stale) => return forget(context, &record).await,
        deleted => drop(deleted?),
    }
    tracing::info!(record = record.name_any(), namespace = record.namespace(), "expired");
    Ok(())
}

/// Those that go with the record. Any other stays in the cluster.
fn owned_by<K: Resource>(record: &ReviewRecord, all: Vec<K>) -> Vec<K> {
    let is_owned =
        |each: &K| each.owner_references().iter().any(|owner| Some(&owner.uid) == record.meta().uid.as_ref());
    all.into_iter().filter(is_owned).map(portable).collect()
}

/// Without what the API server made of this one incarnation.
fn portable<K: Resource>(mut object: K) -> K {
    let ObjectMeta { name, namespace, labels, annotations, creation_timestamp, .. } = object.meta().clone();
    *object.meta_mut() = ObjectMeta { name, namespace, labels, annotations, creation_timestamp, ..Default::default() };
    object
}

async fn find(context: &Context, beside: &impl Resource, wanted: ArchiveQuery) -> Result<Vec<Archived>, Setback> {
    if !has_store(context) {
        return Ok(vec![]);
    }
    context
        .ask_gateway(protocol::ARCHIVED, &ArchiveRequest { namespace: beside.namespace().unwrap_or_default(), wanted })
        .await
}

/// A copy that outlived its record's return could bring back a waiver that is withdrawn later.
async fn forget(context: &Context, record: &ReviewRecord) -> Result<(), Setback> {
    let (namespace, wanted) = (record.namespace().unwrap_or_default(), ArchiveQuery::Record(record.name_any()));
    context.ask_gateway(protocol::UNARCHIVE, &ArchiveRequest { namespace, wanted }).await
}

pub async fn was_merged_with_pass(context: &Context, beside: &impl Resource, change: String) -> Result<bool, Setback> {
    let found = find(context, beside, ArchiveQuery::Change(change)).await?;
    Ok(found.iter().filter_map(|archived| archived.record.spec.pull_request.as_ref()).any(PullRequestRecord::passed))
}

/// Brings an archived record back, unless it was merged. Whoever next writes it must [`complete`] it.
/// A store that is away is a setback: it may hold open blockers.
pub async fn restore(
    context: &Context,
    beside: &impl Resource,
    wanted: ArchiveQuery,
) -> Result<Option<ReviewRecord>, Setback> {
    let is_unmerged = |record: &ReviewRecord| record.spec.pull_request.as_ref().is_none_or(|pull| pull.merge.is_none());
    for mut record in
        find(context, beside, wanted).await?.into_iter().map(|archived| archived.record).filter(is_unmerged)
    {
        record.annotations_mut().insert(RESTORING.to_owned(), String::new());
        // The record may never have left, and have been merged since.
        let record = create_or_get(&context.beside(beside), &record).await?;
        if is_unmerged(&record) {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

/// Gives a restored record its waivers and disputes back. Safe to repeat until the record is written.
pub async fn complete(context: &Context, record: &mut ReviewRecord) -> Result<(), Setback> {
    if record.annotations_mut().remove(RESTORING).is_none() {
        return Ok(());
    }
    for Archived { waivers, disputes, .. } in find(context, record, ArchiveQuery::Record(record.name_any())).await? {
        for waiver in waivers {
            create_once(&context.beside(record), &adopted(record, waiver)).await?;
        }
        for dispute in disputes {
            create_once(&context.beside(record), &adopted(record, dispute)).await?;
        }
        forget(context, record).await?;
    }
    Ok(())
}

fn adopted<K: Resource>(record: &ReviewRecord, mut object: K) -> K {
    object.owner_references_mut().extend(record.owner_ref(&()));
    object.annotations_mut().insert(names::RESTORED.to_owned(), "true".to_owned());
    object
}
