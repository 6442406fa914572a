//! What a workload asks of a private registry, to which we add the credential.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::IntoResponse;
use url::Url;

use super::Gateway;
use super::callers::RunnerCaller;
use super::refusal::Refusal;
use crate::protocol::REGISTRY_HEAD_HEADER;
use crate::review::policy::hosts;
use crate::review::reason::Reason;
use crate::workspace::DialError;
use crate::workspace::registry::{RegistryRequest, RegistryResponse, forward};

pub async fn list(State(gateway): State<Arc<Gateway>>, runner: RunnerCaller) -> Json<Vec<Url>> {
    Json(urls(&gateway, &runner))
}

/// The registries that this reviewer's scripts may read with a credential.
pub fn urls(gateway: &Gateway, runner: &RunnerCaller) -> Vec<Url> {
    if runner.run.pull_request().is_some_and(|pull_request| !pull_request.uses_registries) {
        return Vec::new();
    }
    let asked_for = runner.reviewer.workspace.as_ref().map_or(&[][..], |workspace| &workspace.setup_hosts);
    let is_open = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && hosts::allows_url(asked_for, url)
            && hosts::allows_url(&gateway.settings.sandbox.setup_hosts, url)
    };
    gateway.credentials.registry_urls(&runner.repository().namespace).into_iter().filter(is_open).collect()
}

pub async fn send(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Json(request): Json<RegistryRequest>,
) -> Result<impl IntoResponse, Refusal> {
    if !urls(&gateway, &runner).iter().any(|registry| registry.origin() == request.url.origin()) {
        return Err(Refusal::forbidden(Reason::HostRefused, "this run has no credential for a registry there"));
    }
    let login = gateway.credentials.registry_login(&runner.repository().namespace, &request.url);
    let client = gateway.outbound.client(&request.url).await?;
    let RegistryResponse { head, body } =
        forward(&client, request, login.as_ref()).await.map_err(|error| match error {
            DialError::Refused(why) => Refusal::forbidden(Reason::RegistryRefused, why),
            DialError::Unreachable(why) => Refusal::for_now(Reason::HostUnreachable, why),
        })?;
    Ok(([(REGISTRY_HEAD_HEADER, serde_json::json!(head).to_string())], Body::from_stream(body)))
}
