//! The settings of the place where a command runs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::{patterns, require};
use super::{Kind, PolicyError, Reviewer};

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
    /// Installs the dependencies. It runs first, and what it leaves is cached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<Install>,
    /// Folders of a compiler's cache, such as target or ~/.cache/go-build. A run of the base fills them.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 256)))]
    pub keep: Vec<String>,
    /// A script that runs on every review, with the whole checkout, before the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    pub setup: Option<String>,
    /// Hosts that `install` and `setup` may reach by a proxy: `name` (ports 80 and 443), `name:port` or `*.domain`.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 260)))]
    pub setup_hosts: Vec<String>,
    /// Variables for `install`, `setup` and the command. They are not secret: the change's code can read them.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub env: BTreeMap<String, String>,
    /// The folder to run in, from the repository's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub dir: Option<String>,
    /// The submodules to check out, as path patterns. Default: all. `[]` leaves their folders empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub submodules: Option<Vec<String>>,
    /// The Git LFS files that are to have their content, as path patterns. Others stay pointers.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub lfs: Vec<String>,
    /// Limits on the container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// Servers that run beside the command and answer on localhost, such as a database.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub services: Vec<Service>,
}

/// A script that installs dependencies, and the only files that it sees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Install {
    /// The script, such as `npm ci`.
    #[schemars(length(min = 1, max = 16384))]
    pub run: String,
    /// The files that it needs, as .gitignore patterns like `paths`. A change to one of them installs again.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub inputs: Vec<String>,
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

impl Reviewer {
    pub fn install(&self) -> Option<&Install> {
        self.workspace.as_ref()?.install.as_ref()
    }

    /// The folder that its scripts run in, from the repository's root. It may hold `.` and `..`.
    pub fn working_dir(&self) -> String {
        let dir = self.workspace.as_ref().and_then(|workspace| workspace.dir.as_deref());
        format!("{}{}", self.folder_prefix(), dir.unwrap_or_default())
    }

    /// The script that fills `workspace.keep` on the base, after `setup`. None that calls a model is run for that.
    pub fn building_script(&self) -> Option<&str> {
        match self.kind()? {
            Kind::Command(command) if command.model.is_none() => Some(&command.run),
            Kind::Tests(tests) => Some(&tests.run),
            Kind::Behavior(behavior) => Some(&behavior.test),
            Kind::Command(_) | Kind::Agent(_) | Kind::Rules(_) => None,
        }
    }

    pub(super) fn check_cached(&self) -> Result<(), PolicyError> {
        if let Some(install) = self.install() {
            let is_blank = install.run.trim().is_empty();
            require(!is_blank, "workspace.install.run", || "it is blank; give the script".to_owned())?;
            patterns("workspace.install.inputs", &install.inputs)?;
        }
        for path in self.workspace.iter().flat_map(|workspace| &workspace.keep) {
            let is_plain = !path.contains(['*', '?', '$', '\\']) && path.trim() == path;
            require(is_plain, "workspace.keep", || {
                format!("`{path}` must be a plain path, with no pattern or variable")
            })?;
            let is_inside = match path.strip_prefix("~/") {
                Some(in_home) => stays_inside(in_home),
                None => !path.starts_with(['/', '~']) && stays_inside(&format!("{}/{path}", self.working_dir())),
            };
            require(is_inside, "workspace.keep", || {
                format!("`{path}` must be a relative path inside the checkout, or start with `~/`")
            })?;
        }
        Ok(())
    }
}

fn stays_inside(path: &str) -> bool {
    let step = |depth: usize, part: &str| match part {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.split('/').try_fold(0, step).is_some()
}
