//! Keeps the records that the controller is about to delete, and hands them back.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use kube::ResourceExt;

use super::callers::Controller;
use super::refusal::Refusal;
use super::store::Store;
use super::{Gateway, for_readers};
use crate::api::Archived;
use crate::protocol::stored::{Place, RECORDS};
use crate::protocol::{ArchiveRequest, Wanted};
use crate::review::outcome::Cause;

pub async fn keep(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(archived): Json<Archived>,
) -> Result<Json<()>, Refusal> {
    let (store, record) = (gateway.store()?, &archived.record);
    let (namespace, name) = (record.namespace().unwrap_or_default(), record.name_any());
    store.put(&Place::of_record(&namespace, &name), crate::render::json::text(&archived)).await?;
    for known_as in BTreeSet::from_iter(record.names()) {
        store.put(&Place::of_name(&namespace, &known_as), name.clone()).await?;
    }
    for_readers::admit(&gateway, &namespace).await.map(Json)
}

pub async fn find(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(request): Json<ArchiveRequest>,
) -> Result<Json<Vec<Archived>>, Refusal> {
    let (store, mut found) = (gateway.store()?, Vec::new());
    for file in files(store, &request).await? {
        let unusable =
            |why| Cause::new("ArchiveUnreadable", format!("In {RECORDS}/{}/{}, {why}.", file.namespace, file.path));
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

async fn files(store: &Store, ArchiveRequest { namespace, wanted }: &ArchiveRequest) -> Result<Vec<Place>, Refusal> {
    Ok(match wanted {
        Wanted::Record(name) => vec![Place::of_record(namespace, name)],
        Wanted::StartingWith(start) => {
            let folder = Place::new(RECORDS, namespace, start.replace('.', "/"));
            store.list(&folder).await?.iter().map(|file| folder.join(&file.path)).collect()
        }
        Wanted::Change(name) => {
            let record = store.read(&Place::of_name(namespace, name)).await?;
            record.iter().map(|record| Place::of_record(namespace, &String::from_utf8_lossy(record))).collect()
        }
    })
}
