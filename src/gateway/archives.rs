//! Keeps the records that the controller is about to delete, and hands them back.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use kube::ResourceExt;

use super::callers::Controller;
use super::refusal::Refusal;
use super::store::Store;
use super::{Gateway, for_readers};
use crate::api::{Archived, ReviewRecord};
use crate::protocol::stored::{COMMITS, RECORDS, StorePath};
use crate::protocol::{ArchiveQuery, ArchiveRequest};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

pub async fn keep(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(archived): Json<Archived>,
) -> Result<Json<()>, Refusal> {
    let (store, record) = (gateway.store()?, &archived.record);
    let (namespace, name) = (record.namespace().unwrap_or_default(), record.name_any());
    store.put(&StorePath::of_record(&namespace, &name), crate::render::json::text(&archived)).await?;
    for known_as in BTreeSet::from_iter(record.names()) {
        store.put(&StorePath::of_name(&namespace, &known_as), name.clone()).await?;
    }
    index_commits(store, record).await?;
    for_readers::admit(&gateway, &namespace).await.map(Json)
}

async fn index_commits(store: &Store, record: &ReviewRecord) -> Result<(), Refusal> {
    let namespace = record.namespace().unwrap_or_default();
    for commit in record.commits() {
        store.put(&StorePath::new(COMMITS, &namespace, commit).join(&record.name_any()), "").await?;
    }
    Ok(())
}

/// Indexes, once for a store, the records that a version with no index of commits archived.
pub async fn index_older(store: Store) {
    while let Err(refusal) = index_all(&store).await {
        tracing::warn!(error = refusal.1.message, "cannot index the archive; trying again");
        tokio::time::sleep(Duration::from_secs(60)).await;
    }
}

async fn index_all(store: &Store) -> Result<(), Refusal> {
    // No namespace can have this name.
    let done = StorePath::new(COMMITS, "-", "indexed");
    if store.get(&done).await?.is_some() {
        return Ok(());
    }
    let all = StorePath::new(RECORDS, "", "");
    for file in store.list(&all).await? {
        let json = store.read(&all.join(&file.path)).await?.unwrap_or_default();
        if let Ok(archived) = Archived::parse(&json) {
            index_commits(store, &archived.record).await?;
        }
    }
    store.put(&done, "").await
}

pub async fn find(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(request): Json<ArchiveRequest>,
) -> Result<Json<Vec<Archived>>, Refusal> {
    let (store, mut found) = (gateway.store()?, Vec::new());
    for file in files(store, &request).await? {
        let unusable = |why| {
            Cause::new(Reason::ArchiveUnreadable, format!("In {RECORDS}/{}/{}, {why}.", file.namespace, file.path))
        };
        found.extend(store.read(&file).await?.map(|json| Archived::parse(&json).map_err(unusable)).transpose()?);
    }
    Ok(Json(found))
}

pub async fn forget(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(request): Json<ArchiveRequest>,
) -> Result<Json<()>, Refusal> {
    let store = gateway.store()?;
    for file in files(store, &request).await? {
        store.remove(&file).await?;
    }
    Ok(Json(()))
}

async fn files(
    store: &Store,
    ArchiveRequest { namespace, wanted }: &ArchiveRequest,
) -> Result<Vec<StorePath>, Refusal> {
    Ok(match wanted {
        ArchiveQuery::Record(name) => vec![StorePath::of_record(namespace, name)],
        ArchiveQuery::StartingWith(start) => {
            let folder = StorePath::new(RECORDS, namespace, start.replace('.', "/"));
            store.list(&folder).await?.iter().map(|file| folder.join(&file.path)).collect()
        }
        ArchiveQuery::Change(name) => {
            let record = store.read(&StorePath::of_name(namespace, name)).await?;
            record.iter().map(|record| StorePath::of_record(namespace, &String::from_utf8_lossy(record))).collect()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_archive_from_before_the_index_is_found_by_its_commits() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path()).unwrap();
        let json = include_str!("../../tests/stored/archive-1.json");
        let record = Archived::parse(json.as_bytes()).unwrap().record;
        let namespace = record.namespace().unwrap();
        store.put(&StorePath::of_record(&namespace, &record.name_any()), json).await.unwrap();
        store.put(&StorePath::of_record(&namespace, "damaged"), "{").await.unwrap();
        index_all(&store).await.unwrap();
        let listed =
            store.list(&StorePath::new(COMMITS, &namespace, &record.spec.ledger.rounds[0].head)).await.unwrap();
        assert_eq!(listed.into_iter().map(|file| file.path).collect::<Vec<_>>(), [record.name_any()]);
    }
}
