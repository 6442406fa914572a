//! Takes GitHub's deliveries. A signed one wakes the bindings of its repository, and is answered at once.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use tokio::net::TcpListener;

use super::Hub;
use crate::github::Address;
use crate::github::webhook::{Delivery, SIGNATURE_HEADER, is_signed};
use crate::review::digest::digest;

/// The events that matter are far smaller, and polling covers one that is refused.
const BODY_BYTES: usize = 1 << 20;
const WAITING_RERUNS: usize = 100;

pub async fn serve(hub: Arc<Hub>, listener: TcpListener) -> std::io::Result<()> {
    let router = Router::new().route("/github", post(receive)).layer(DefaultBodyLimit::max(BODY_BYTES));
    axum::serve(listener, router.with_state(hub)).await
}

async fn receive(State(hub): State<Arc<Hub>>, headers: HeaderMap, body: Bytes) -> (StatusCode, &'static str) {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // One App serves many repositories, so each secret is tried once.
    let mut tried = HashMap::new();
    let mut signers = hub.bindings.state();
    signers.retain(|binding| {
        let secret = hub.credential(binding).and_then(|credential| credential.get("webhookSecret").map(str::to_owned));
        secret.is_some_and(|secret| {
            *tried.entry(secret).or_insert_with_key(|secret| is_signed(&body, header(SIGNATURE_HEADER), secret))
        })
    });
    if signers.is_empty() {
        return (StatusCode::UNAUTHORIZED, "The signature matches no bound repository's webhookSecret.\n");
    }
    let Ok(delivery) = serde_json::from_slice::<Delivery>(&body) else {
        return (StatusCode::BAD_REQUEST, "Set the webhook's content type to application/json.\n");
    };
    signers.retain(|binding| Address::parse(&binding.spec.url).is_ok_and(|address| delivery.is_about(&address)));
    for binding in signers {
        if let Some(head) = delivery.rerun(&binding.spec.check_name()) {
            let mut reruns = hub.reruns.lock();
            let waiting = reruns.entry(binding.uid().unwrap_or_default()).or_default();
            if waiting.len() < WAITING_RERUNS {
                waiting.push((head.to_owned(), digest(header("x-github-delivery"), 16)));
            }
        }
        hub.wake(ObjectRef::from_obj(&*binding));
    }
    (StatusCode::ACCEPTED, "")
}
