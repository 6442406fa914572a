//! Posts a call to a model's server. The caller has decided that the key may go there.

use std::io::Read;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::redirect;

use super::{ModelCall, ModelResponse};
use crate::review::mask::MASK;
use crate::review::outcome::Cause;
use crate::review::policy::ModelApi;
use crate::review::reason::Reason;

const REPLY_BYTES: u64 = 32 << 20;
/// A shorter key may be a plain word, as self-hosted servers take, and masking that would spoil a reply.
const SHORTEST_REAL_KEY: usize = 20;

/// It has no `Debug`, so it cannot end in a log.
pub enum ModelKey {
    /// Sent as the wire format's own header.
    Api(String),
    Bearer(String),
}

/// Blocks. `base` is the server's base URL.
pub fn post(base: &str, key: Option<&ModelKey>, call: &ModelCall) -> Result<ModelResponse, Cause> {
    let url = format!("{}{}", base.trim_end_matches('/'), call.route.path());
    let unreachable = |error: anyhow::Error| {
        let name = &call.model.name;
        Cause::new(Reason::ModelUnreachable, format!("the server of {name} did not answer ({error:#}); check its URL"))
    };
    let client = client(url.starts_with("http:")).map_err(|error| unreachable(error.into()))?;
    let mut request = client.post(url).timeout(call.time_limit).json(&call.body);
    let is_anthropic = call.model.api == ModelApi::Anthropic;
    if is_anthropic {
        request = request.header("anthropic-version", "2023-06-01");
        request = call.beta.iter().fold(request, |request, beta| request.header("anthropic-beta", beta));
    }
    request = match key {
        Some(ModelKey::Api(key)) if is_anthropic => request.header("x-api-key", key),
        Some(ModelKey::Api(key) | ModelKey::Bearer(key)) => request.bearer_auth(key),
        None => request,
    };
    let answer = request.send().map_err(|error| unreachable(error.without_url().into()))?;
    let header = |name: &str| answer.headers().get(name)?.to_str().ok();
    let pause = |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let mut response = ModelResponse {
        status: answer.status().as_u16(),
        content_type: header("content-type").unwrap_or("application/json").to_owned(),
        retry_after: pause("retry-after-ms", 0.001).or_else(|| pause("retry-after", 1.0)),
        should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
        body: String::new(),
    };
    let mut bytes = Vec::new();
    answer.take(REPLY_BYTES).read_to_end(&mut bytes).map_err(|error| unreachable(error.into()))?;
    response.body = String::from_utf8_lossy(&bytes).into_owned();
    if let Some(ModelKey::Api(key) | ModelKey::Bearer(key)) = key {
        hide(key, &mut response);
    }
    Ok(response)
}

/// Some servers repeat a key that they refuse, and some send that error with status 200.
fn hide(key: &str, response: &mut ModelResponse) {
    if !response.is_success() || key.len() >= SHORTEST_REAL_KEY {
        response.body = response.body.replace(key, MASK);
    }
}

/// Plain HTTP has a client of its own, which needs no certificates on the machine.
fn client(is_plain: bool) -> reqwest::Result<&'static Client> {
    static CLIENTS: [OnceLock<Client>; 2] = [OnceLock::new(), OnceLock::new()];
    let slot = &CLIENTS[usize::from(is_plain)];
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    install_crypto();
    // A redirect would take the key to a server that nobody listed.
    let builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(Duration::from_secs(10));
    let client = if is_plain { builder.tls_certs_only([]) } else { builder }.build()?;
    Ok(slot.get_or_init(|| client))
}

/// rustls needs this before its first use.
#[expect(deprecated, reason = "ring is what kube builds by default, and it needs no C++ toolchain")]
pub fn install_crypto() {
    // An error only says that it is done already.
    _ = rustls::crypto::ring::default_provider().install_default();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_key_is_hidden_whatever_the_status() {
        let real = "3fa9c1e7".repeat(4);
        for (status, key, shown) in [(200, &*real, MASK), (401, "local", MASK), (200, "local", "local")] {
            let mut response = ModelResponse { status, body: key.to_owned(), ..ModelResponse::default() };
            hide(key, &mut response);
            assert_eq!(response.body, shown, "{status} {key}");
        }
    }
}
