//! What the gateway and its callers say to each other. Bodies are JSON; a refusal's body is a `Cause`.

mod client;
pub mod metrics;
pub mod stored;

use std::collections::BTreeSet;
use std::net::SocketAddr;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

pub use self::client::{CallError, GatewayClient};
use crate::review::change::Manifest;
use crate::review::ids::{CommitId, Digest};
use crate::review::outcome::Outcome;
use crate::review::policy::Policy;
use crate::workspace::cache::Slot;

/// The one port that a sandbox may reach.
pub const SANDBOX_PORT: u16 = 8080;
/// Open to all, so that only a sandbox's own NetworkPolicy can be what blocks it.
pub const CANARY_PORT: u16 = 8081;
pub const CONTROLLER_PORT: u16 = 8082;
/// For people, who come through the API server.
pub const READERS_PORT: u16 = 8083;

/// The audience of the tokens that the gateway accepts. The API server refuses them.
pub const AUDIENCE: &str = "reviewrun.dev/gateway";
pub const TOKEN_FILE: &str = "/var/run/reviewrun/token";
/// The run that a runner claims to belong to, as `namespace/name`. Its token must bear that out.
pub const RUN_HEADER: &str = "reviewrun-run";
/// In an answer to [`REGISTRY`]: the registry's own status and headers, in JSON. The body is the registry's.
pub const REGISTRY_HEAD_HEADER: &str = "reviewrun-registry-head";

/// For logs and artifacts. Short, since the report waits for them.
pub const UPLOAD_PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

/// How long [`CACHE_FIND`] waits for another runner's entry before it says to ask again.
pub const CACHE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

/// 200 if the entry is there, 201 if the caller is to make it, and 202 if another still does.
pub const CACHE_FIND: &str = "/v1/cache/find";
pub const CACHE: &str = "/v1/cache";
pub const CACHE_DISCARD: &str = "/v1/cache/discard";
pub const TASK: &str = "/v1/task";
pub const CHECKOUT: &str = "/v1/checkout";
pub const CANARY: &str = "/v1/canary";
pub const ROOTS: &str = "/v1/roots";
pub const REGISTRIES: &str = "/v1/registries";
pub const REGISTRY: &str = "/v1/registry";
pub const REPORT: &str = "/v1/report";
pub const ARTIFACTS: &str = "/v1/artifacts";
/// Takes a piece of the log, and says whether anyone follows it.
pub const LIVE_LOG: &str = "/v1/live-log";
pub const MODEL: &str = "/v1/model";
pub const LOOK: &str = "/v1/look";
pub const RESOLVE: &str = "/v1/resolve";
pub const MEASURE: &str = "/v1/measure";
pub const LOCATE: &str = "/v1/locate";
pub const OUTLINE: &str = "/v1/outline";
pub const CODEOWNERS: &str = "/v1/codeowners";
pub const FIRST_PARENTS: &str = "/v1/first-parents";
pub const IS_ANCESTOR: &str = "/v1/is-ancestor";
pub const ARCHIVE: &str = "/v1/archive";
pub const ARCHIVED: &str = "/v1/archived";
pub const UNARCHIVE: &str = "/v1/unarchive";

/// Where the workload container finds the shim, works, and calls its runner.
pub const SHIM_FOLDER: &str = "/reviewrun";
pub const SHIM_NAME: &str = "reviewrun-shim";
pub const WORKSPACE_FOLDER: &str = "/workspace";
pub const SHIM_SOCKET: &str = "reviewrun-shim";
pub const WORKLOAD_CONTAINER: &str = "workload";

#[derive(Debug, Serialize, Deserialize)]
pub struct CacheRequest {
    pub slot: Slot,
    /// The kind of processor that the pod runs on.
    pub architecture: String,
}

impl CacheRequest {
    /// It travels in the query, since the body may be the entry.
    pub fn query(&self) -> String {
        let json = serde_json::to_string(self).expect("our types serialize");
        url::form_urlencoded::Serializer::new(String::new()).append_pair("request", &json).finish()
    }
}

/// A repository, and the namespace whose credentials may be used for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RepositoryRef {
    pub namespace: String,
    pub url: String,
    /// Every file of the head counts as new.
    #[serde(default)]
    pub whole: bool,
}

impl RepositoryRef {
    pub fn of(run: &crate::api::ReviewRun) -> Self {
        let crate::api::GitSource { url, whole, .. } = run.source();
        Self { namespace: run.metadata.namespace.clone().unwrap_or_default(), url, whole }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ResolveRequest {
    pub repository: RepositoryRef,
    pub base: String,
    pub head: String,
    /// With `None`, the policy is read at the base.
    pub policy: Option<Policy>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Resolved {
    pub manifest: Manifest,
    pub policy: Policy,
    pub policy_source: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LocateRequest {
    pub span: Span,
    /// Digests of the lines to find for `Manifest::located`.
    pub lines: BTreeSet<Digest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CodeownersRequest {
    #[serde(flatten)]
    pub span: Span,
    #[serde(default)]
    pub forge: crate::review::pull::ForgeKind,
}

/// Two commits of a repository, for [`MEASURE`], [`OUTLINE`], [`FIRST_PARENTS`] and [`IS_ANCESTOR`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Span {
    pub repository: RepositoryRef,
    /// A commit, or a branch's full name.
    pub base: String,
    pub head: CommitId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ArchiveRequest {
    pub namespace: String,
    pub wanted: ArchiveQuery,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ArchiveQuery {
    Record(String),
    /// The records whose names start so, up to a closing dot.
    StartingWith(String),
    /// The record of the change of this name.
    Change(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunnerReport {
    pub outcome: Outcome,
    /// What the canary showed, if the reviewer runs code.
    pub isolated: Option<bool>,
    #[serde(default)]
    pub cache: CacheUse,
}

/// How many of a reviewer's cache entries were there when it first asked for them, and how many it had to make.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CacheUse {
    pub hits: u32,
    pub misses: u32,
}

/// On every address, of both families where the pod has both.
pub async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    let everywhere: [SocketAddr; 2] = [([0u16; 8], port).into(), ([0u8; 4], port).into()];
    TcpListener::bind(&everywhere[..]).await.with_context(|| format!("cannot listen on port {port}"))
}
