//! What the installer decides. The chart writes it to one file that the controller and the gateway read.

use std::path::Path;

use anyhow::Context;
use jiff::SignedDuration;
use serde::Deserialize;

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
    pub sandbox: SandboxSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SandboxSettings {
    /// The hosts that a policy may open to `setup`.
    pub setup_hosts: Vec<String>,
    /// How long a pod may wait for a node. An autoscaler needs minutes.
    pub schedule_timeout: SignedDuration,
}

impl Settings {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice::<Self>(&std::fs::read(path)?)?);
        let settings = read().with_context(|| format!("cannot read the settings in {}", path.display()))?;
        for host in &settings.sandbox.setup_hosts {
            crate::review::hosts::check(host).map_err(anyhow::Error::msg).context("sandbox.setupHosts")?;
        }
        Ok(settings)
    }
}
