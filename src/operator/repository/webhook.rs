//! Takes the forges' deliveries. A signed one wakes the bindings of its repository, and is answered at once.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use tokio::net::TcpListener;

use super::{Hub, sign_in};
use crate::forge::webhook::{DELIVERY_HEADER, Delivery, SIGNATURE_HEADER, TOKEN_HEADER, is_signed, is_token};
use crate::review::digest::digest;
use crate::review::ids::{CommitId, Digest};

/// The events that matter are far smaller, and polling covers one that is refused.
const BODY_BYTES: usize = 1 << 20;
const WAITING_RERUNS: usize = 100;
const SECRET: &str = "webhookSecret";

/// A press of the check's Re-run button.
pub struct Rerun {
    pub head: CommitId,
    /// A digest of the delivery's id.
    pub delivery: Digest,
}

pub async fn serve(hub: Arc<Hub>, listener: TcpListener) -> std::io::Result<()> {
    let router = Router::new()
        .route("/github", post(receive))
        .route("/gitea", post(receive))
        .route("/gitlab", post(receive))
        .layer(DefaultBodyLimit::max(BODY_BYTES));
    axum::serve(listener, router.with_state(hub)).await
}

async fn receive(State(hub): State<Arc<Hub>>, headers: HeaderMap, body: Bytes) -> (StatusCode, &'static str) {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let mut secrets = hub.credentials.values(SECRET).into_iter();
    let is_proven =
        |secret: &String| is_signed(&body, header(SIGNATURE_HEADER), secret) || is_token(header(TOKEN_HEADER), secret);
    let Some(secret) = secrets.find(is_proven) else {
        return (StatusCode::UNAUTHORIZED, "The signature matches no credential's webhookSecret.\n");
    };
    let Ok(delivery) = serde_json::from_slice::<Delivery>(&body) else {
        return (StatusCode::BAD_REQUEST, "Set the webhook's content type to application/json.\n");
    };
    let mut bindings = hub.bindings.state();
    bindings.retain(|binding| sign_in::address(binding).is_ok_and(|address| delivery.is_about(&address)));
    bindings.retain(|binding| hub.credential(binding).is_some_and(|its| its.get(SECRET) == Some(secret.as_str())));
    for binding in bindings {
        if let Some(head) = delivery.rerun(&binding.spec.check_name()) {
            let mut reruns = hub.reruns.lock();
            let waiting = reruns.entry(binding.uid().unwrap_or_default()).or_default();
            if waiting.len() < WAITING_RERUNS {
                waiting.push(Rerun { head: head.into(), delivery: digest(header(DELIVERY_HEADER), 16) });
            }
        }
        hub.wake(ObjectRef::from_obj(&*binding));
    }
    (StatusCode::ACCEPTED, "")
}
