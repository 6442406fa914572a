//! HTTP clients for the servers that a run names. Each connects only to an address that was checked.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Client;
use url::Url;

use super::addresses;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::source::address;
use crate::workspace::registry::client_builder;

/// Each holds its connections and a copy of the trusted roots.
const CLIENTS: usize = 16;

/// A host, and the address that it is pinned to.
type PinnedServer = (String, Option<SocketAddr>);

#[derive(Clone, Default)]
pub struct Outbound(Arc<Mutex<HashMap<PinnedServer, Client>>>);

impl Outbound {
    /// For requests to this URL's server. It follows no redirect.
    pub async fn client(&self, url: &Url) -> Result<Client, Cause> {
        let host = url.host_str().unwrap_or_default();
        let pinned = addresses::resolve(url.scheme(), host, address::port(url)).await?;
        let server = (host.to_owned(), pinned);
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&server) {
            return Ok(client.clone());
        }
        let builder = match pinned {
            Some(address) => client_builder().no_proxy().resolve(host, address),
            None => client_builder(),
        };
        let client =
            builder.build().map_err(|error| Cause::new(Reason::GatewayError, format!("No HTTP client: {error}")))?;
        if clients.len() == CLIENTS {
            clients.clear();
        }
        clients.insert(server, client.clone());
        Ok(client)
    }
}
