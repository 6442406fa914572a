//! What a runner asks of the cache. It names only a slot: the key comes from its run, its pod and the repository.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use kube::ResourceExt;
use serde::Deserialize;

use super::images::{Digest, PodImage};
use super::{Caches, NamespacedKey, StoreLookup};
use crate::api::names;
use crate::gateway::callers::RunnerCaller;
use crate::gateway::refusal::Refusal;
use crate::gateway::repositories::blocking;
use crate::gateway::supplier::MirrorSupplier;
use crate::gateway::{Gateway, for_runners, no_store, registries};
use crate::protocol::{CACHE_PATIENCE, CacheRequest};
use crate::workspace::cache::{CacheKey, failed};

pub struct Asked {
    gateway: Arc<Gateway>,
    caches: Arc<Caches>,
    runner: RunnerCaller,
    request: CacheRequest,
    image: PodImage,
}

impl FromRequestParts<Arc<Gateway>> for Asked {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Fields {
            request: String,
        }
        let runner = RunnerCaller::from_request_parts(request, gateway).await?;
        let caches = gateway.caches.clone().ok_or_else(no_store)?;
        let Query(fields) = Query::<Fields>::try_from_uri(&request.uri).map_err(failed)?;
        let request = serde_json::from_str(&fields.request).map_err(failed)?;
        let pods = gateway.api(&names::sandbox(&runner.run));
        let image = PodImage { pods, pod_name: runner.status.pod_name(), last: caches.last_digests.clone() };
        Ok(Self { gateway: gateway.clone(), caches, runner, request, image })
    }
}

impl Asked {
    async fn wanted(&self) -> Result<NamespacedKey, Refusal> {
        self.wanted_on(&self.image.certain_digest().await?).await
    }

    /// The image's likely digest and its entry, if the digest is not yet certain and that entry is there.
    async fn guessed(&self) -> Result<Option<(String, NamespacedKey)>, Refusal> {
        let Digest::Guessed(digest) = self.image.digest_so_far().await? else { return Ok(None) };
        let wanted = self.wanted_on(&digest).await?;
        Ok(self.caches.locate(&wanted).await?.map(|_| (digest, wanted)))
    }

    async fn wanted_on(&self, image_digest: &str) -> Result<NamespacedKey, Refusal> {
        let Self { gateway, runner, request, .. } = self;
        let source = for_runners::open(gateway, runner).await?;
        let repository = runner.repository();
        // One digest may name an image for several kinds of processor.
        let setting = format!("{:?}", (&repository.namespace, repository.url, image_digest, &request.architecture));
        let (slot, reviewer) = (request.slot.clone(), runner.reviewer.clone());
        let supplier = MirrorSupplier::of(gateway, runner)?;
        let registries = registries::urls(gateway, runner);
        let key =
            blocking(move || Ok(CacheKey::of(&slot, &reviewer, &source, &supplier, &registries, &setting))).await?;
        let key = key.ok_or_else(|| failed("this cannot be cached"))?;

        // A person who has failed commands run again may suspect the cache.
        let is_fresh = runner.run.spec.retry.as_ref().is_some_and(|retry| retry.failed);
        let not_before = if is_fresh { runner.run.creation_timestamp().map(|created| created.0) } else { None };
        Ok(NamespacedKey { namespace: repository.namespace, key, not_before })
    }
}

/// A vacancy is held by an answer that does not end, so that it passes on however its runner goes.
pub async fn find(asked: Asked) -> Result<Response, Refusal> {
    if asked.guessed().await?.is_some() {
        return Ok(StatusCode::OK.into_response());
    }
    Ok(match asked.caches.find(&asked.wanted().await?, CACHE_PATIENCE).await? {
        StoreLookup::Entry => StatusCode::OK.into_response(),
        StoreLookup::Awaited => StatusCode::ACCEPTED.into_response(),
        StoreLookup::Vacancy(vacancy) => {
            let time_limit = asked.runner.reviewer.time_limit();
            let holding = futures::stream::once(async move {
                tokio::time::sleep(time_limit).await;
                drop(vacancy);
                Ok::<_, Infallible>(Bytes::new())
            });
            (StatusCode::CREATED, Body::from_stream(holding)).into_response()
        }
    })
}

/// An entry that was sent on a wrong guess never comes to its end, so the runner takes it for a damaged one.
pub async fn read(asked: Asked) -> Result<Response, Refusal> {
    let (guess, wanted) = match asked.guessed().await? {
        Some((digest, wanted)) => (Some(digest), wanted),
        None => (None, asked.wanted().await?),
    };
    let (size, bytes) = asked.caches.read(&wanted).await?;
    let is_right = async move {
        match guess {
            Some(guess) => asked.image.certain_digest().await.is_ok_and(|digest| digest == guess),
            None => true,
        }
    };
    let body = ending_only_if(is_right, bytes.map_err(io::Error::other), size);
    Ok(([(header::CONTENT_LENGTH, size)], Body::from_stream(body)).into_response())
}

/// Holds the last chunk of `size` bytes back until the condition is known.
fn ending_only_if(
    condition: impl Future<Output = bool>,
    chunks: impl Stream<Item = io::Result<Bytes>>,
    size: u64,
) -> impl Stream<Item = io::Result<Bytes>> {
    let (mut condition, mut passed) = (Some(condition), 0);
    chunks.then(move |chunk| {
        passed += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        let awaited = condition.take_if(|_| passed >= size);
        async move {
            let Some(condition) = awaited else { return chunk };
            if condition.await { chunk } else { Err(io::Error::other("the entry is another image's")) }
        }
    })
}

pub async fn write(asked: Asked, body: Body) -> Result<(), Refusal> {
    let (wanted, caches) = (asked.wanted().await?, asked.caches);
    // A task of its own, so that it tidies up even if the runner hangs up.
    let writing = async move { caches.write(&wanted, body.into_data_stream().map_err(failed)).await };
    tokio::spawn(writing).await.map_err(failed)?
}

pub async fn discard(asked: Asked) -> Result<(), Refusal> {
    asked.caches.discard(&asked.wanted().await?).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_last_chunk_comes_only_if_the_condition_holds() {
        for (holds, expected) in [(true, [true, true]), (false, [true, false])] {
            let chunks = futures::stream::iter(["ab", "c"].map(|text| Ok(Bytes::from(text))));
            let sent: Vec<_> = ending_only_if(async { holds }, chunks, 3).map(|chunk| chunk.is_ok()).collect().await;
            assert_eq!(sent, expected);
        }
    }
}
