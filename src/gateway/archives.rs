//! Keeps the records that the controller is about to delete, and hands them back.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use kube::ResourceExt;

use super::callers::Controller;
use super::refusal::Refusal;
use super::{Gateway, for_readers};
use crate::api::Archived;
use crate::protocol::RecordName;
use crate::protocol::stored::{Place, RECORDS};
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

/// A name that ends in a dot stands for all the records that start with it.
pub async fn find(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(RecordName { namespace, name }): Json<RecordName>,
) -> Result<Json<Vec<Archived>>, Refusal> {
    let store = gateway.store()?;
    let files = match name.strip_suffix('.') {
        None => vec![Place::of_record(&namespace, &name)],
        Some(start) => {
            let folder = Place::new(RECORDS, &namespace, start.replace('.', "/"));
            store.list(&folder).await?.iter().map(|file| folder.join(&file.path)).collect()
        }
    };
    let mut found = Vec::new();
    for file in files {
        let unusable = |why| Cause::new("ArchiveUnreadable", format!("In {RECORDS}/{namespace}/{}, {why}.", file.path));
        found.extend(store.read(&file).await?.map(|json| Archived::parse(&json).map_err(unusable)).transpose()?);
    }
    Ok(Json(found))
}

pub async fn forget(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(RecordName { namespace, name }): Json<RecordName>,
) -> Result<Json<()>, Refusal> {
    gateway.store()?.remove(&Place::of_record(&namespace, &name)).await.map(Json)
}
