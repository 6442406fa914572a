//! Calls the gateway, as the controller or as a runner.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{RUN_HEADER, TOKEN_FILE};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// Asking again would give the same answer.
    #[error(transparent)]
    Refused(Cause),
    #[error(transparent)]
    Unavailable(Cause),
}

impl CallError {
    pub fn unavailable(error: impl Into<anyhow::Error>) -> Self {
        let message = format!("The gateway did not answer ({:#}). Check its pod if this lasts.", error.into());
        Self::Unavailable(Cause::new(Reason::GatewayUnavailable, message))
    }

    pub fn into_cause(self) -> Cause {
        let (Self::Refused(cause) | Self::Unavailable(cause)) = self;
        cause
    }
}

#[derive(Clone)]
pub struct GatewayClient {
    http: reqwest::Client,
    run: String,
}

impl GatewayClient {
    /// `run` is `namespace/name` for a runner. `patience` bounds each silence of the gateway.
    pub fn new(run: &str, patience: Duration) -> reqwest::Result<Self> {
        crate::api::client::install_crypto();
        let http = reqwest::Client::builder()
            .no_proxy()
            // It speaks plain HTTP, and loading the system's roots would cost each runner's start.
            .tls_certs_only([])
            .connect_timeout(Duration::from_secs(2))
            .read_timeout(patience)
            .build()?;
        Ok(Self { http, run: run.to_owned() })
    }

    /// For the same caller, with connections of its own.
    pub fn apart(&self, patience: Duration) -> reqwest::Result<Self> {
        Self::new(&self.run, patience)
    }

    /// Read anew for each call, since the kubelet rotates the token.
    pub fn headers(&self) -> Result<[(&'static str, String); 2], CallError> {
        let token = std::fs::read_to_string(TOKEN_FILE).map_err(CallError::unavailable)?;
        Ok([("authorization", format!("Bearer {}", token.trim())), (RUN_HEADER, self.run.clone())])
    }

    pub async fn get(&self, gateway: SocketAddr, path: &str) -> Result<Response, CallError> {
        self.send(self.http.request(Method::GET, format!("http://{gateway}{path}"))).await
    }

    pub async fn get_json<R: DeserializeOwned>(&self, gateway: SocketAddr, path: &str) -> Result<R, CallError> {
        self.get(gateway, path).await?.json().await.map_err(CallError::unavailable)
    }

    pub async fn post<R: DeserializeOwned>(
        &self,
        gateway: SocketAddr,
        path: &str,
        body: &impl Serialize,
    ) -> Result<R, CallError> {
        self.post_for_stream(gateway, path, body).await?.json().await.map_err(CallError::unavailable)
    }

    pub async fn post_for_stream(
        &self,
        gateway: SocketAddr,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Response, CallError> {
        self.send(self.http.post(format!("http://{gateway}{path}")).json(body)).await
    }

    pub async fn upload(
        &self,
        gateway: SocketAddr,
        path: &str,
        body: impl Into<reqwest::Body>,
    ) -> Result<(), CallError> {
        self.send(self.http.post(format!("http://{gateway}{path}")).body(body)).await.map(drop)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, CallError> {
        let request = self.headers()?.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = request.send().await.map_err(CallError::unavailable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let cause = response
            .json()
            .await
            .unwrap_or_else(|_| Cause::new(Reason::GatewayError, format!("The gateway said {status}.")));
        // In an upgrade, the old controller loses its token first, and the old gateway lacks the new one's paths.
        Err(if status.is_server_error() || matches!(status, StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND) {
            CallError::Unavailable(cause)
        } else {
            CallError::Refused(cause)
        })
    }
}
