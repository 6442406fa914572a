//! Sends one of the workload's requests on, with a credential if it is a read.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::{Client, ClientBuilder, Method, redirect};
use serde_json::{Map, Value};

use super::echo::Spellings;
use super::{RegistryLogin, RegistryRequest, RegistryResponse, ResponseHead, text_headers};
use crate::workspace::DialError;

/// These describe one connection, and not the message.
const HOP_HEADERS: [&str; 9] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// All that may go along with a credential. Other headers can change a request's method, path or user. A range or
/// an encoding would keep [`Spellings`] from seeing the answer whole.
const READ_HEADERS: [&str; 5] = ["accept", "cache-control", "if-modified-since", "if-none-match", "user-agent"];
/// All that may come back for a credential. A cookie, for one, would be a credential too.
const ANSWER_HEADERS: [&str; 9] = [
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-length",
    "content-type",
    "etag",
    "last-modified",
    "location",
    "retry-after",
];
const CARGO_SETTINGS_BYTES: usize = 64 << 10;

/// For a client that [`forward`] may be given. It follows no redirect, which would take the credential along.
pub fn client_builder() -> ClientBuilder {
    crate::model::http::install_crypto();
    let builder = Client::builder().redirect(redirect::Policy::none());
    builder.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(120))
}

/// The caller has decided that `login` may go to the request's URL.
pub async fn forward(
    client: &Client,
    mut request: RegistryRequest,
    login: Option<&RegistryLogin>,
) -> Result<RegistryResponse, DialError> {
    let is_read = matches!(request.method.as_str(), "GET" | "HEAD");
    match login {
        Some(login) if is_read => read(client, request, login).await,
        _ => {
            request.headers.retain(|(name, _)| !HOP_HEADERS.contains(&name.as_str()));
            send(client, request).await
        }
    }
}

async fn read(
    client: &Client,
    mut request: RegistryRequest,
    login: &RegistryLogin,
) -> Result<RegistryResponse, DialError> {
    let wants_cargo_settings = request.method == "GET" && request.url.path().ends_with("/config.json");
    request.body.clear();
    request.headers.retain(|(name, _)| READ_HEADERS.contains(&name.as_str()));
    request.headers.push(("authorization".to_owned(), login.authorization.clone()));

    let RegistryResponse { mut head, body } = send(client, request).await?;
    if head.status == 401 {
        return Err(DialError::Refused(format!("the registry does not accept the token from {}", login.source)));
    }
    let secrets = Spellings::of(&login.authorization);
    head.headers.retain(|(name, value)| ANSWER_HEADERS.contains(&name.as_str()) && !secrets.are_in(value.as_bytes()));
    let response = RegistryResponse { head, body: secrets.withhold_from(body) };
    if wants_cargo_settings && response.head.status == 200 {
        return without_auth_required(response).await.map_err(unreachable);
    }
    Ok(response)
}

async fn send(client: &Client, request: RegistryRequest) -> Result<RegistryResponse, DialError> {
    let method = Method::from_bytes(request.method.as_bytes()).map_err(unreachable)?;
    let mut outgoing = client.request(method, request.url);
    for (name, value) in request.headers {
        outgoing = outgoing.header(name, value);
    }
    if !request.body.is_empty() {
        outgoing = outgoing.body(request.body);
    }
    let answer = outgoing.send().await.map_err(|error| unreachable(error.without_url()))?;
    let mut headers = text_headers(answer.headers());
    headers.retain(|(name, _)| !HOP_HEADERS.contains(&name.as_str()));
    let head = ResponseHead { status: answer.status().as_u16(), headers };
    Ok(RegistryResponse { head, body: answer.bytes_stream().map_err(io::Error::other).boxed() })
}

/// Cargo gives up on a registry whose settings say `auth-required`, unless it has a token of its own.
async fn without_auth_required(
    RegistryResponse { mut head, mut body }: RegistryResponse,
) -> io::Result<RegistryResponse> {
    let mut bytes = Vec::new();
    while bytes.len() <= CARGO_SETTINGS_BYTES
        && let Some(chunk) = body.try_next().await?
    {
        bytes.extend(chunk);
    }
    if let Ok(mut settings) = serde_json::from_slice::<Map<String, Value>>(&bytes)
        && settings.remove("auth-required").is_some()
    {
        bytes = serde_json::to_vec(&settings)?;
        head.headers.retain(|(name, _)| name != "content-length");
    }
    Ok(RegistryResponse { head, body: stream::iter([Ok(Bytes::from(bytes))]).chain(body).boxed() })
}

fn unreachable(error: impl Into<anyhow::Error>) -> DialError {
    DialError::Unreachable(format!("{:#}", error.into()))
}
