//! Private registries, as a pod reaches them: through the gateway, which holds the credentials.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt};
use url::Url;

use super::link::Link;
use crate::protocol::{self, CallError, GatewayClient, REGISTRY_HEAD_HEADER};
use crate::review::outcome::Cause;
use crate::workspace::DialError;
use crate::workspace::registry::{Registries, RegistryRequest, RegistryResponse};

/// Longer than the gateway waits for a registry.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct GatewayRegistries {
    gateway: SocketAddr,
    /// Not the link's, whose connections work only while the link's runtime is waiting for a call.
    client: GatewayClient,
    urls: Vec<Url>,
}

impl GatewayRegistries {
    pub fn ask(link: &Link) -> Result<Self, Cause> {
        let urls = link.insist(async |client| client.get_json(link.gateway, protocol::REGISTRIES).await)?;
        let client = link.client.apart(PATIENCE).map_err(|error| CallError::unavailable(error).into_cause())?;
        Ok(Self { gateway: link.gateway, client, urls })
    }

    async fn relay(&self, request: RegistryRequest) -> Result<RegistryResponse, DialError> {
        let sent = self.client.post_for_stream(self.gateway, protocol::REGISTRY, &request).await;
        let answer = sent.map_err(|error| match error {
            CallError::Refused(cause) => DialError::Refused(cause.message),
            CallError::Unavailable(cause) => DialError::Unreachable(cause.message),
        })?;
        let head =
            answer.headers().get(REGISTRY_HEAD_HEADER).and_then(|head| serde_json::from_slice(head.as_bytes()).ok());
        let head = head.ok_or_else(|| DialError::Unreachable("the gateway's answer is unreadable".to_owned()))?;
        Ok(RegistryResponse { head, body: answer.bytes_stream().map_err(io::Error::other).boxed() })
    }
}

impl Registries for GatewayRegistries {
    fn urls(&self) -> Vec<Url> {
        self.urls.clone()
    }

    fn send(&self, request: RegistryRequest) -> BoxFuture<'_, Result<RegistryResponse, DialError>> {
        self.relay(request).boxed()
    }
}
