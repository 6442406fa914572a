//! A controller that does not lead passes webhook deliveries on to the one that does. The Service sends them to either.

use std::convert::Infallible;
use std::time::Duration;

use axum::serve::Listener;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use tokio::net::TcpStream;

use super::WEBHOOK_PORT;
use crate::operator::leadership::{LEASE, own_name};

/// GitHub waits no longer.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn relay_webhooks(client: Client, namespace: &str) -> anyhow::Result<Infallible> {
    let mut listener = crate::protocol::listen(WEBHOOK_PORT).await?;
    let (leases, pods) = (Api::namespaced(client.clone(), namespace), Api::namespaced(client, namespace));
    loop {
        let (mut caller, _) = Listener::accept(&mut listener).await;
        let (leases, pods) = (leases.clone(), pods.clone());
        tokio::spawn(tokio::time::timeout(PATIENCE, async move {
            tokio::io::copy_bidirectional(&mut caller, &mut leader(&leases, &pods).await?).await.ok()
        }));
    }
}

async fn leader(leases: &Api<Lease>, pods: &Api<Pod>) -> Option<TcpStream> {
    let holder = leases.get(LEASE).await.ok()?.spec?.holder_identity;
    let holder = holder.filter(|holder| own_name().is_ok_and(|own| own != *holder))?;
    TcpStream::connect((pods.get(&holder).await.ok()?.status?.pod_ip?, WEBHOOK_PORT)).await.ok()
}
