//! The digest of the image that a pod runs, whatever the image's tag names by now.
//!
//! The kubelet reports it about a second after the pod starts. Meanwhile the last one on that node is a good guess.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use parking_lot::Mutex;

use crate::gateway::refusal::Refusal;
use crate::protocol::WORKLOAD_CONTAINER;
use crate::workspace::cache::failed;

const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(25);
const MOST_REMEMBERED: usize = 4096;

/// By node and image name.
#[derive(Clone, Default)]
pub struct LastDigests(Arc<Mutex<HashMap<(String, String), String>>>);

pub struct PodImage {
    pub pods: Api<Pod>,
    pub pod_name: String,
    pub last: LastDigests,
}

pub enum Digest {
    Certain(String),
    Guessed(String),
    Unknown,
}

impl PodImage {
    pub async fn digest_so_far(&self) -> Result<Digest, Refusal> {
        let pod = self.pods.get(&self.pod_name).await?;
        let spec = pod.spec.unwrap_or_default();
        let workload = spec.containers.into_iter().find(|container| container.name == WORKLOAD_CONTAINER);
        let name = workload.and_then(|workload| workload.image).unwrap_or_default();

        let statuses = pod.status.unwrap_or_default().container_statuses.unwrap_or_default();
        let status = statuses.into_iter().find(|status| status.name == WORKLOAD_CONTAINER);
        let reported = status.map(|status| status.image_id).filter(|digest| !digest.is_empty());
        let place = (spec.node_name.unwrap_or_default(), name);
        let mut last = self.last.0.lock();
        let Some(digest) = reported else {
            return Ok(last.get(&place).cloned().map_or(Digest::Unknown, Digest::Guessed));
        };
        if last.len() >= MOST_REMEMBERED {
            last.clear();
        }
        last.insert(place, digest.clone());
        Ok(Digest::Certain(digest))
    }

    pub async fn certain_digest(&self) -> Result<String, Refusal> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Digest::Certain(digest) = self.digest_so_far().await? {
                return Ok(digest);
            }
            // Soon at first, and seldom if the kubelet is slow.
            tokio::time::sleep(PAUSE.max(started.elapsed() / 20)).await;
        }
        Err(failed("the pod's status names no image digest").into())
    }
}
