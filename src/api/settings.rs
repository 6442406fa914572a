//! What the installer decides. The chart writes it to one file that the controller and the gateway read.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use globset::{Glob, GlobSet};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Toleration;
use serde::Deserialize;

use crate::review::policy::Resources;

/// The ConfigMap that holds the settings, and its key.
pub const CONFIG_MAP: (&str, &str) = ("reviewrun-settings", "settings.json");
/// Where the chart mounts the installer's own certificate authorities, if there are any.
pub const PRIVATE_CA_FILE: &str = "/etc/reviewrun-ca/ca.crt";
/// Where it mounts the storage volume.
pub const VOLUME_FOLDER: &str = "/var/lib/reviewrun";
/// Much more would overflow a date.
const CENTURY: SignedDuration = SignedDuration::from_hours(876_000);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// The operator's own namespace.
    pub namespace: String,
    /// The name of the controller's ServiceAccount.
    pub controller: String,
    /// The name of the gateway's Service.
    pub gateway: String,
    /// Our own image, for runners.
    pub image: String,
    pub image_pull_policy: String,
    pub allow_inline_policies: bool,
    /// The cluster gives each pod its user and group ids.
    #[serde(default)]
    pub assigned_user_ids: bool,
    /// How many reviewers may work at once, in the whole cluster.
    pub max_live_pods: usize,
    #[serde(default)]
    pub fair_share: FairShare,
    pub retention: Retention,
    pub storage: Storage,
    /// The size of the gateway's git cache.
    pub cache_size: String,
    /// The tokens that a namespace may use in a day.
    pub daily_tokens: ByNamespace<u64>,
    /// The base URLs of model servers that need no key. A credential lists those that do.
    pub model_urls: Vec<String>,
    pub sandbox: SandboxSettings,
}

/// A value for each namespace: under its name, or else under `*`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct ByNamespace<T>(BTreeMap<String, T>);

impl<T: Copy> ByNamespace<T> {
    pub fn of(&self, namespace: &str) -> Option<T> {
        self.0.get(namespace).or(self.0.get("*")).copied()
    }
}

/// What keeps one namespace from starving the others.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FairShare {
    /// The part of `max_live_pods` that goes only to namespaces with no live pod.
    pub reserved_percent: usize,
    pub max_live_pods: ByNamespace<usize>,
    /// The longest `timeout` that a reviewer may have.
    pub max_reviewer_time: ByNamespace<SignedDuration>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Retention {
    /// From its verdict, for a run that the operator or the command line made.
    pub runs: SignedDuration,
    /// From the last that happened to a change, once it is closed and has no run left.
    pub records: SignedDuration,
    /// From when they were stored.
    pub artifacts: SignedDuration,
    /// From when they were stored.
    pub caches: Option<SignedDuration>,
}

/// The object store. The chart alone reads its other keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    #[serde(rename = "type")]
    pub kind: StorageType,
    /// How large all logs and artifacts may be together.
    pub max_artifacts: String,
    /// How large all cache entries may be together.
    pub max_caches: Option<String>,
    pub s3: Bucket,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StorageType {
    #[default]
    Volume,
    S3,
    None,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Bucket {
    pub bucket: String,
    pub region: String,
    /// Empty for Amazon's own.
    pub endpoint: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SandboxSettings {
    /// The hosts that a policy may open to `setup`.
    pub setup_hosts: Vec<String>,
    /// How long a pod may wait for a node. An autoscaler needs minutes.
    pub schedule_timeout: SignedDuration,
    /// Patterns for the images that a policy may name.
    pub allowed_images: Vec<String>,
    /// The most that one container may have.
    pub max_resources: Resources,
    /// Containers request their volumes' size as `ephemeral-storage`.
    #[serde(default)]
    pub reserve_storage: bool,
    /// Secrets in the operator's namespace, which are copied into each sandbox.
    pub image_pull_secrets: Vec<String>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    pub runtime_class_name: String,
    pub priority_class_name: String,
    /// For sandboxes and their pods.
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Settings {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let read = || Self::parse(&std::fs::read(path)?);
        read().with_context(|| format!("cannot use the settings in {}", path.display()))
    }

    pub fn parse(json: &[u8]) -> anyhow::Result<Self> {
        let settings: Self = serde_json::from_slice(json)?;
        for host in &settings.sandbox.setup_hosts {
            crate::review::policy::hosts::check(host).map_err(anyhow::Error::msg).context("sandbox.setupHosts")?;
        }
        let Retention { records, artifacts, caches, .. } = settings.retention;
        anyhow::ensure!(
            records.max(artifacts).max(caches.unwrap_or_default()) <= CENTURY,
            "a retention may be 876000h, a century, at most"
        );
        settings.sandbox.image_patterns().context("sandbox.allowedImages")?;
        Ok(settings)
    }
}

impl SandboxSettings {
    fn image_patterns(&self) -> Result<GlobSet, globset::Error> {
        GlobSet::new(self.allowed_images.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?)
    }

    pub fn allows_image(&self, image: &str) -> bool {
        self.image_patterns().is_ok_and(|patterns| patterns.is_match(image))
    }
}
