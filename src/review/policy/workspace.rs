//! The settings of the place where a command runs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const SIZE_PATTERN: &str = "^[1-9][0-9]{0,5}(Mi|Gi|M|G)$";
const CPU_PATTERN: &str = r"^([0-9]{1,3}(\.[0-9]{1,3})?|[0-9]{1,6}m)$";

/// Where a command runs: a scratch copy of the head, with no network and no credential.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct WorkspaceConfig {
    /// The container image, which must have `sh`. A cluster needs it; bubblewrap uses the host's tools instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512), regex(pattern = r"^\S+$"))]
    pub image: Option<String>,
    /// A script that runs first, such as `npm ci`. Only it can reach `setupHosts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    pub setup: Option<String>,
    /// Hosts that `setup` may reach by a proxy: `name` (ports 80 and 443), `name:port` or `*.domain`.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 260)))]
    pub setup_hosts: Vec<String>,
    /// Variables for `setup` and the command. They are not secret: the change's code can read them.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub env: BTreeMap<String, String>,
    /// The folder to run in, from the repository's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub dir: Option<String>,
    /// Limits on the container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// Servers that run beside the command and answer on localhost, such as a database.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub services: Vec<Service>,
}

/// Limits on a container.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Resources {
    /// Cores, such as "2" or 500m.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8), regex(pattern = CPU_PATTERN))]
    pub cpu: Option<String>,
    /// Memory, such as 512Mi or 4Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8), regex(pattern = SIZE_PATTERN))]
    pub memory: Option<String>,
    /// Disk space, such as 10Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8), regex(pattern = SIZE_PATTERN))]
    pub storage: Option<String>,
}

/// A server that runs beside the command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Service {
    /// Its name: lower-case letters, digits and hyphens.
    #[schemars(length(min = 1, max = 40), regex(pattern = super::NAME_PATTERN))]
    pub name: String,
    /// Its container image. It runs as a user other than root.
    #[schemars(length(min = 1, max = 512), regex(pattern = r"^\S+$"))]
    pub image: String,
    /// The port on localhost that must accept connections before the command starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// Arguments for the image's entrypoint.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 1024)))]
    pub args: Vec<String>,
    /// Its variables.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub env: BTreeMap<String, String>,
    /// Folders that it may write besides /tmp, such as its data folder. Known for PostgreSQL, MySQL and Redis.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), inner(length(max = 256), regex(pattern = "^/.+")))]
    pub writable: Vec<String>,
    /// Limits on its container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
}
