//! Observes that the pod's NetworkPolicy is enforced.
//!
//! A failed connection alone proves nothing. So the gateway's open port must answer, and the gateway must itself
//! reach the canary port, both before and after this pod repeatedly fails to.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::net::TcpStream;

use super::link::Link;
use super::routes;
use crate::protocol::{self, CANARY_PORT, CallError};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// A network plugin may take a moment to reach a new pod.
const ENFORCEMENT_PATIENCE: Duration = Duration::from_secs(15);
const GATEWAY_PATIENCE: Duration = Duration::from_secs(60);
/// Several tries over half a second, since a SYN can be lost and a busy node can take 150 ms to connect.
const TRIES: u32 = 6;
const BETWEEN_TRIES: Duration = Duration::from_millis(50);
const WINDOW: Duration = Duration::from_millis(500);

/// The test, which is made once, in the background.
#[derive(Clone)]
pub struct Canary {
    is_isolated: Arc<OnceLock<Result<bool, Cause>>>,
}

impl Canary {
    pub fn start(link: Link) -> Self {
        let canary = Self { is_isolated: Arc::default() };
        let result = canary.is_isolated.clone();
        std::thread::spawn(move || result.set(is_isolated(&link)));
        canary
    }

    /// Waits for the test's end. `None` if it could not be made.
    pub fn result(&self) -> Option<bool> {
        self.is_isolated.wait().clone().ok()
    }

    pub fn require_isolation(&self) -> Result<(), Cause> {
        if self.is_isolated.wait().clone()? {
            return Ok(());
        }
        let message = "The cluster does not enforce NetworkPolicy, so the change's code was not run. \
                       Install a network plugin that does, such as Calico or Cilium.";
        Err(Cause::new(Reason::NetworkPolicyNotEnforced, message))
    }
}

/// Whether the canary is blocked. An error means that the test could not be made, or would prove nothing.
fn is_isolated(link: &Link) -> Result<bool, Cause> {
    refuse_second_way_out(link.gateway.ip())?;
    let canary = SocketAddr::new(link.gateway.ip(), CANARY_PORT);
    let started = Instant::now();
    while started.elapsed() < ENFORCEMENT_PATIENCE {
        // One call, so that a gateway which was away in the middle spoils the whole trial.
        let blocked = link.insist_for(GATEWAY_PATIENCE, async |client| {
            client.get(link.gateway, protocol::CANARY).await?;
            let blocked = !answers(canary).await;
            client.get(link.gateway, protocol::CANARY).await?;
            Ok::<_, CallError>(blocked)
        })?;
        if blocked {
            return Ok(true);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(false)
}

pub fn refuse_second_way_out(gateway: IpAddr) -> Result<(), Cause> {
    let message = match routes::second_way_out(gateway) {
        Ok(None) => return Ok(()),
        Ok(Some(interface)) => format!(
            "The pod has a second default route, on {interface}, which its NetworkPolicy may not cover, so the change's \
             code was not run. Have the network plugin add none: for the AWS VPC CNI, set ENABLE_V4_EGRESS and \
             ENABLE_V6_EGRESS to false."
        ),
        Err(error) => format!(
            "The pod's routes in /proc/net cannot be read ({error}), so the change's code was not run. \
             Use a container runtime that shows them."
        ),
    };
    Err(Cause::new(Reason::SecondDefaultRoute, message))
}

async fn answers(address: SocketAddr) -> bool {
    let attempt = |number| {
        Box::pin(async move {
            tokio::time::sleep(BETWEEN_TRIES * number).await;
            // Each gets its own wait, from when it really starts: a starved process must not pass for a blocked one.
            tokio::time::timeout(WINDOW - BETWEEN_TRIES * number, TcpStream::connect(address)).await?
        })
    };
    futures::future::select_ok((0..TRIES).map(attempt)).await.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_port_that_opens_after_the_first_try_counts_as_reached() {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        assert!(!answers(address).await);
        let open_late = async {
            tokio::time::sleep(BETWEEN_TRIES / 2).await;
            socket.listen(8).unwrap()
        };
        assert!(tokio::join!(open_late, answers(address)).1);
    }
}
