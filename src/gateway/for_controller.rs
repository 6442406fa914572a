//! What the controller asks: which commits, which policy, which files.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::Gateway;
use super::callers::Controller;
use super::refusal::Refusal;
use crate::protocol::{ManifestRequest, ResolveRequest, Resolved, Span};
use crate::review::change::Manifest;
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

pub async fn manifest(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(request): Json<ManifestRequest>,
) -> Result<Json<Manifest>, Refusal> {
    let source = gateway.repositories.open(&request.repository, &request.commits.base, &request.commits.head).await?;
    let locate = move || {
        let mut manifest = source.measured_manifest();
        if !request.locate.is_empty() {
            manifest.located = source.read(&manifest.files)?.locate(&request.locate);
        }
        Ok(Json(manifest))
    };
    gateway.repositories.read(locate).await
}

/// Whether the head is in the base already.
pub async fn is_ancestor(
    State(gateway): State<Arc<Gateway>>,
    _: Controller,
    Json(span): Json<Span>,
) -> Result<Json<bool>, Refusal> {
    Ok(Json(gateway.repositories.open(&span.repository, &span.base, &span.head).await?.manifest().already_merged))
}
