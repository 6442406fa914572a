//! The runner's line to the gateway, which may be restarting or not yet let through.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::runtime::Runtime;

use crate::protocol::{self, CallError, GatewayClient, UPLOAD_PATIENCE};
use crate::review::outcome::Cause;
use crate::review::outcome::evidence::EvidenceFiles;
use crate::review::reason::Reason;
use crate::reviewers::Keeper;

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

impl Keeper for Link {
    fn keep(&self, files: &EvidenceFiles) -> Result<(), Cause> {
        let archive = Bytes::from(pack(files).map_err(|error| Cause::new(Reason::UploadFailed, error.to_string()))?);
        self.insist_for(UPLOAD_PATIENCE, async |client| {
            let upload = client.upload(self.gateway, protocol::ARTIFACTS, archive.clone());
            tokio::time::timeout(UPLOAD_PATIENCE, upload).await.map_err(CallError::unavailable)?
        })
    }
}

fn pack(files: &EvidenceFiles) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..])?;
    }
    archive.into_inner()
}
