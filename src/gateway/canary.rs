//! The canary: a port that answers everyone, so that a sandbox which cannot reach it has learned something.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use tokio::net::{TcpListener, TcpStream};

use super::Gateway;
use super::callers::RunnerCaller;
use super::refusal::Refusal;
use crate::protocol::CANARY_PORT;
use crate::review::reason::Reason;

pub async fn answer(listener: TcpListener) {
    loop {
        if listener.accept().await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

/// Succeeds only if the canary answers at the address where the runner will try it.
pub async fn check(State(gateway): State<Arc<Gateway>>, _: RunnerCaller) -> Result<(), Refusal> {
    let reach = async {
        let connection = TcpStream::connect((gateway.service.address()?, CANARY_PORT));
        tokio::time::timeout(Duration::from_secs(3), connection).await.ok()?.ok()
    };
    reach.await.map(drop).ok_or_else(|| {
        let message = format!(
            "The gateway cannot reach port {CANARY_PORT} of its own Service, so isolation cannot be tested. \
             Check the Service, and any NetworkPolicy on the gateway."
        );
        Refusal::for_now(Reason::CanaryDown, message)
    })
}
