//! What the controller asks: which commits, which policy, which files.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::Gateway;
use super::callers::Controller;
use super::refusal::Refusal;
use crate::protocol::{LocateRequest, ResolveRequest, Resolved, Span};
use crate::review::change::Manifest;
use crate::review::ids::Digest;
use crate::reviewers;

pub async fn resolve(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(request): Json<ResolveRequest>,
) -> Result<Json<Resolved>, Refusal> {
    let source = gateway.repositories.open(&request.repository, &request.base, &request.head).await?;
    let resolve = move || {
        let (policy, policy_source) = reviewers::policy::resolve(request.policy, &source)?;
        Ok(Json(Resolved { manifest: source.measured_manifest(), policy, policy_source }))
    };
    gateway.repositories.read(resolve).await
}

pub async fn measure(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(span): Json<Span>,
) -> Result<Json<Manifest>, Refusal> {
    let source = gateway.repositories.open(&span.repository, &span.base, &span.head).await?;
    gateway.repositories.read(move || Ok(Json(source.measured_manifest()))).await
}

pub async fn locate(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(LocateRequest { span, lines }): Json<LocateRequest>,
) -> Result<Json<BTreeMap<Digest, String>>, Refusal> {
    let source = gateway.repositories.open(&span.repository, &span.base, &span.head).await?;
    gateway.repositories.read(move || Ok(Json(source.read(&source.manifest().files)?.locate(&lines)))).await
}

/// Whether the head is in the base already.
pub async fn is_ancestor(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(span): Json<Span>,
) -> Result<Json<bool>, Refusal> {
    Ok(Json(gateway.repositories.open(&span.repository, &span.base, &span.head).await?.manifest().already_merged))
}
