//! Models and the repository, as a pod reaches them: through the gateway, which holds the keys.

use std::time::Duration;

use super::link::Link;
use crate::model::{ModelCall, ModelResponse, Transport};
use crate::protocol::{self, GatewayClient};
use crate::review::outcome::Cause;
use crate::reviewers::agent::RepositoryReader;
use crate::source::{Looked, Lookup};

/// The gateway ends a call at the reviewer's deadline, and a model may think in silence until then.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);

pub struct ThroughGateway<'a> {
    link: &'a Link,
    patient: GatewayClient,
}

impl<'a> ThroughGateway<'a> {
    pub fn new(link: &'a Link, run: &str) -> reqwest::Result<Self> {
        Ok(Self { link, patient: GatewayClient::new(run, PATIENCE)? })
    }
}

impl Transport for ThroughGateway<'_> {
    fn send(&self, call: &ModelCall) -> Result<ModelResponse, Cause> {
        self.link.insist(async |_| self.patient.post(self.link.gateway, protocol::MODEL, call).await)
    }
}

impl RepositoryReader for ThroughGateway<'_> {
    fn look(&self, lookup: &Lookup) -> Result<Looked, Cause> {
        self.link.insist(async |client| client.post(self.link.gateway, protocol::LOOK, lookup).await)
    }
}
