//! What people ask, through the API server: the stored files of a namespace whose key they hold.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use kube::ResourceExt;

use super::Gateway;
use super::callers::header;
use super::refusal::Refusal;
use crate::api::client::create_once;
use crate::api::{ReviewArchive, ReviewArchiveSpec, names};
use crate::protocol::stored::{CACHES, KEY_HEADER, Listed, NAMES, StorePath};
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// A place that the caller may read.
pub struct Opened(pub StorePath);

impl FromRequestParts<Arc<Gateway>> for Opened {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let locked = || Refusal::forbidden(Reason::WrongKey, "that is not the key in the namespace's ReviewArchive");
        let Query(place) = Query::<StorePath>::try_from_uri(&request.uri).map_err(|_| locked())?;
        // Entries hold source and private packages, which a reader of verdicts may have no right to.
        if place.area == CACHES {
            return Err(Refusal::forbidden(Reason::NotReadable, "only reviewers' pods are given cache entries"));
        }
        let key =
            header(request, KEY_HEADER).filter(|_| names::is_name(&place.area) && names::is_name(&place.namespace));
        // Digests, so that the time taken says nothing of the key.
        let shown = digest(key.ok_or_else(locked)?, 64);
        let archive = gateway.api::<ReviewArchive>(&place.namespace).get_opt(ReviewArchive::NAME).await?;
        archive.filter(|archive| digest(&archive.spec.key, 64) == shown).map(|_| Self(place)).ok_or_else(locked)
    }
}

pub async fn list(State(gateway): State<Arc<Gateway>>, Opened(folder): Opened) -> Result<Json<Vec<Listed>>, Refusal> {
    Ok(Json(gateway.store()?.list(&folder).await?))
}

pub async fn file(State(gateway): State<Arc<Gateway>>, Opened(file): Opened) -> Result<Response, Refusal> {
    let found = gateway.store()?.get(&file).await?;
    let found = found.ok_or_else(|| Cause::new(Reason::NoSuchFile, "The store has no such file."))?;
    // The API server's proxy would rewrite what it takes for a page.
    Ok(([("content-type", "application/octet-stream")], Body::from_stream(found.into_stream())).into_response())
}

/// It reads a folder that no namespace can have, so it needs no key.
pub async fn health(State(gateway): State<Arc<Gateway>>) -> Result<(), Refusal> {
    gateway.store()?.list(&StorePath::new(NAMES, "-", "")).await.map(drop)
}

/// Gives the namespace a key, unless it has one.
pub async fn admit(gateway: &Gateway, namespace: &str) -> Result<(), Refusal> {
    let api = gateway.api::<ReviewArchive>(namespace);
    if api.get_opt(ReviewArchive::NAME).await?.is_none() {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| Refusal::for_now(Reason::GatewayError, error.to_string()))?;
        let service = format!("{}/{}", gateway.settings.namespace, gateway.settings.gateway);
        let mut archive = ReviewArchive::new(ReviewArchive::NAME, ReviewArchiveSpec { service, key: hex::encode(key) });
        archive.labels_mut().extend([names::made_by_us()]);
        create_once(&api, &archive).await?;
    }
    Ok(())
}
