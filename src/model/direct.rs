//! Calls from a laptop, with the user's own keys.

use super::http::{self, ModelKey};
use super::{ModelCall, ModelResponse, Transport};
use crate::review::outcome::Cause;
use crate::review::policy::{ModelApi, ModelConfig};
use crate::review::reason::Reason;

/// A key goes to its provider or to the user's own base URL, never to a URL that only a policy names.
pub struct Direct;

impl Transport for Direct {
    fn send(&self, call: &ModelCall) -> Result<ModelResponse, Cause> {
        let (base, key) = destination(&call.model, from_environment)?;
        let mut response = http::post(&base, key.as_ref(), call)?;
        if key.is_none() && matches!(response.status, 401 | 403) {
            let prefix = call.model.api.variable_prefix();
            response.body = format!("no key was sent: set {prefix}_API_KEY, and {prefix}_BASE_URL to this server");
        }
        Ok(response)
    }

    fn base_url(&self, model: &ModelConfig) -> String {
        // With no key, the call itself says so.
        destination(model, from_environment).map_or_else(|_| model.base_url().to_owned(), |(base, _)| base)
    }
}

fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn destination(model: &ModelConfig, env: impl Fn(&str) -> Option<String>) -> Result<(String, Option<ModelKey>), Cause> {
    let prefix = model.api.variable_prefix();
    let variable = |name: &str| {
        env(&format!("{prefix}_{name}")).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    };
    let own = variable("BASE_URL");
    let base = model.url.as_deref().or(own.as_deref()).unwrap_or(model.api.provider_url());
    let is = |url: &str| url.trim_end_matches('/') == base.trim_end_matches('/');
    let token = || variable("AUTH_TOKEN").filter(|_| model.api == ModelApi::Anthropic).map(ModelKey::Bearer);
    let key = variable("API_KEY").map(ModelKey::Api).or_else(token);
    let is_provider = is(model.api.provider_url());
    if is_provider && key.is_none() {
        return Err(Cause::new(Reason::NoModelKey, format!("{} needs a key; set {prefix}_API_KEY", model.name)));
    }
    Ok((base.to_owned(), key.filter(|_| is_provider || own.as_deref().is_some_and(is))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_only_to_its_provider_or_the_users_own_url() {
        let (own, other, provider) =
            ("https://own.example/v1", "https://other.example/v1", ModelApi::Openai.provider_url());
        let cases = [
            (None, None, (provider, true)),
            (None, Some(own), (own, true)),
            (Some(own), Some("https://own.example/v1/"), (own, true)),
            (Some(other), Some(own), (other, false)),
            (Some(other), None, (other, false)),
        ];
        for (policy, user, expected) in cases {
            let model = ModelConfig { url: policy.map(str::to_owned), .."openai:m".parse().unwrap() };
            let env = |name: &str| if name == "OPENAI_API_KEY" { Some("k") } else { user }.map(str::to_owned);
            let (base, key) = destination(&model, env).unwrap();
            assert_eq!((base.as_str(), key.is_some()), expected);
        }
        let keyless = destination(&"anthropic:m".parse().unwrap(), |_| None).err().unwrap();
        assert!(keyless.message.contains("ANTHROPIC_API_KEY"));
    }
}
