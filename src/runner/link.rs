//! The runner's line to the gateway, which may be restarting or not yet let through.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

use crate::protocol::{CallError, GatewayClient};
use crate::review::outcome::Cause;

/// How long the gateway may be away, or silent while it fetches.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Link {
    pub gateway: SocketAddr,
    pub client: GatewayClient,
    pub runtime: Runtime,
}

impl Link {
    pub fn new(gateway: SocketAddr, run: &str) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { gateway, client: GatewayClient::new(run, PATIENCE)?, runtime })
    }

    /// Repeats a call until the gateway has answered it or refused it.
    pub fn insist<R>(&self, call: impl AsyncFn(&GatewayClient) -> Result<R, CallError>) -> Result<R, Cause> {
        self.insist_for(PATIENCE, call)
    }

    pub fn insist_for<R>(
        &self,
        patience: Duration,
        call: impl AsyncFn(&GatewayClient) -> Result<R, CallError>,
    ) -> Result<R, Cause> {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(20));
        loop {
            match self.runtime.block_on(call(&self.client)) {
                Err(CallError::Unavailable(cause)) if started.elapsed() < patience => eprintln!("{cause}"),
                result => return result.map_err(CallError::into_cause),
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }
}
