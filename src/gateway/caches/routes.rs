//! What a runner asks of the cache. It names only a slot: the key comes from its run, its pod and the repository.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::Deserialize;

use super::{Caches, Found, Wanted};
use crate::api::names;
use crate::gateway::callers::Runner;
use crate::gateway::refusal::Refusal;
use crate::gateway::repositories::blocking;
use crate::gateway::supplier::MirrorSupplier;
use crate::gateway::{Gateway, for_runners, no_store, registries};
use crate::protocol::{CACHE_PATIENCE, CacheRequest, WORKLOAD_CONTAINER};
use crate::workspace::cache::{Key, failed};

/// The kubelet reports a container's start about a second late.
const IMAGE_PATIENCE: Duration = Duration::from_secs(30);
const IMAGE_PAUSE: Duration = Duration::from_millis(100);

pub struct Asked {
    caches: Arc<Caches>,
    wanted: Wanted,
    time_limit: Duration,
}

impl FromRequestParts<Arc<Gateway>> for Asked {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Fields {
            request: String,
        }
        let runner = Runner::from_request_parts(request, gateway).await?;
        let caches = gateway.caches.clone().ok_or_else(no_store)?;
        let Query(fields) = Query::<Fields>::try_from_uri(&request.uri).map_err(failed)?;
        let request = serde_json::from_str(&fields.request).map_err(failed)?;

        let key = key(gateway, &runner, request).await?;
        // A person who has failed commands run again may suspect the cache.
        let is_fresh = runner.run.spec.retry.as_ref().is_some_and(|retry| retry.failed);
        let not_before = if is_fresh { runner.run.creation_timestamp().map(|created| created.0) } else { None };
        let wanted = Wanted { namespace: runner.repository().namespace, key, not_before };
        Ok(Self { caches, wanted, time_limit: runner.reviewer.time_limit() })
    }
}

async fn key(gateway: &Gateway, runner: &Runner, request: CacheRequest) -> Result<Key, Refusal> {
    let (source, image) = tokio::try_join!(for_runners::open(gateway, runner), image_digest(gateway, runner))?;
    let repository = runner.repository();
    // One digest may name an image for several kinds of processor.
    let setting = format!("{:?}", (repository.namespace, repository.url, image, request.architecture));
    let reviewer = runner.reviewer.clone();
    let supplier = MirrorSupplier::of(gateway, runner)?;
    let registries = registries::urls(gateway, runner);
    let key = move || Ok(Key::of(&request.slot, &reviewer, &source, &supplier, &registries, &setting));
    Ok(blocking(key).await?.ok_or_else(|| failed("this cannot be cached"))?)
}

/// What the node runs, whatever the image's tag names by now.
async fn image_digest(gateway: &Gateway, runner: &Runner) -> Result<String, Refusal> {
    let (pods, started) = (gateway.api::<Pod>(&names::sandbox(&runner.run)), Instant::now());
    while started.elapsed() < IMAGE_PATIENCE {
        let status = pods.get(&runner.status.pod_name()).await?.status.unwrap_or_default();
        let workload = status.container_statuses.into_iter().flatten().find(|each| each.name == WORKLOAD_CONTAINER);
        if let Some(digest) = workload.map(|workload| workload.image_id).filter(|digest| !digest.is_empty()) {
            return Ok(digest);
        }
        tokio::time::sleep(IMAGE_PAUSE).await;
    }
    Err(failed("the pod's status names no image digest").into())
}

/// A vacancy is held by an answer that does not end, so that it passes on however its runner goes.
pub async fn find(asked: Asked) -> Result<Response, Refusal> {
    Ok(match asked.caches.find(&asked.wanted, CACHE_PATIENCE).await? {
        Found::Entry => StatusCode::OK.into_response(),
        Found::Awaited => StatusCode::ACCEPTED.into_response(),
        Found::Vacancy(vacancy) => {
            let holding = futures::stream::once(async move {
                tokio::time::sleep(asked.time_limit).await;
                drop(vacancy);
                Ok::<_, Infallible>(Bytes::new())
            });
            (StatusCode::CREATED, Body::from_stream(holding)).into_response()
        }
    })
}

pub async fn read(asked: Asked) -> Result<Response, Refusal> {
    let (size, bytes) = asked.caches.read(&asked.wanted).await?;
    Ok(([(header::CONTENT_LENGTH, size)], Body::from_stream(bytes)).into_response())
}

pub async fn write(asked: Asked, body: Body) -> Result<(), Refusal> {
    // A task of its own, so that it tidies up even if the runner hangs up.
    let writing = async move { asked.caches.write(&asked.wanted, body.into_data_stream().map_err(failed)).await };
    tokio::spawn(writing).await.map_err(failed)?
}

pub async fn discard(asked: Asked) -> Result<(), Refusal> {
    asked.caches.discard(&asked.wanted).await
}
