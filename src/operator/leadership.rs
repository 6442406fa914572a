//! One controller works at a time. A moment's overlap does no harm: every write is a compare-and-swap or has a fixed name.

use std::time::Duration;

use anyhow::Context;
use kube::Client;
use kube_lease_manager::LeaseManagerBuilder;

pub const LEASE: &str = "reviewrun-controller";
const LEASE_SECONDS: u64 = 15;
const RENEWED_WITH_SECONDS_LEFT: u64 = 8;

pub fn own_name() -> anyhow::Result<String> {
    std::env::var("HOSTNAME").context("HOSTNAME must name this pod")
}

/// Waits for the Lease, works while it holds it, and hands it over at the end.
pub async fn while_leading(
    client: Client,
    namespace: &str,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let lease = LeaseManagerBuilder::new(client.clone(), LEASE)
        .with_namespace(namespace)
        .with_identity(own_name()?)
        .with_duration(LEASE_SECONDS)
        .with_grace(RENEWED_WITH_SECONDS_LEFT);
    let (mut is_leader, keeper) = lease.build().await?.watch().await;
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        leading = is_leader.wait_for(|&leads| leads) => drop(leading?),
        Err(error) = super::repository::relay_webhooks(client, namespace) => return Err(error),
        _ = terminate.recv() => return Ok(()),
    }
    tracing::info!("leading");
    let result = tokio::select! {
        result = work => result,
        _ = is_leader.wait_for(|&leads| !leads) => Err(anyhow::anyhow!("another controller has taken the Lease")),
        // Work that is slow to end is safe to cut off.
        _ = async { terminate.recv().await; tokio::time::sleep(Duration::from_secs(1)).await } => Ok(()),
    };
    drop(is_leader);
    _ = tokio::time::timeout(Duration::from_secs(3), keeper).await;
    result
}
