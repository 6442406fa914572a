//! Model calls: three wire formats, retries, a fallback, a budget, and a loop in which a model uses tools and then answers.
//!
//! A [`Transport`] carries each call and alone knows any key. Everything else is the same in a pod and on a laptop.

mod answer;
mod budget;
mod conversation;
mod direct;
mod failure;
mod fallback;
pub mod http;
mod retry;
mod tool;
pub mod usage;
mod window;
mod wire;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

pub use self::answer::{Answer, answer_schema, read_answer};
pub use self::budget::Budget;
pub use self::conversation::{Ask, BAD_ANSWERS};
pub use self::direct::Direct;
pub use self::fallback::FallbackLog;
pub use self::tool::{Tool, ToolError};
use crate::review::mask::{MaskedJson, Masker};
use crate::review::outcome::Cause;
use crate::review::policy::{ModelApi, ModelConfig};

/// Carries one call to a model's server.
pub trait Transport: Send + Sync {
    /// Any answer of the server is `Ok`, whatever its status. Only an `ModelUnreachable` error is tried again.
    fn send(&self, call: &ModelCall) -> Result<ModelResponse, Cause>;

    /// Where the model's calls go.
    fn base_url(&self, model: &ModelConfig) -> String {
        model.base_url().to_owned()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCall {
    pub model: ModelConfig,
    pub route: Route,
    pub body: MaskedJson,
    /// The `anthropic-beta` header, which an agent CLI needs for the fields that it sends.
    pub beta: Option<String>,
    pub time_limit: Duration,
}

/// The only paths that a call can take, so that a key opens nothing else of its provider's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Messages,
    ChatCompletions,
    Responses,
}

impl Route {
    /// What follows the base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "/v1/messages",
            Self::ChatCompletions => "/chat/completions",
            Self::Responses => "/responses",
        }
    }

    /// Those that an agent CLI may take.
    pub fn of(api: ModelApi) -> &'static [Self] {
        match api {
            ModelApi::Anthropic => &[Self::Messages],
            ModelApi::Openai | ModelApi::OpenaiResponses => &[Self::ChatCompletions, Self::Responses],
        }
    }

    /// OpenAI's own models take tools only through Responses, which few other servers speak.
    fn for_conversations(api: ModelApi, base_url: &str) -> Self {
        let url = Url::parse(base_url).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        match api {
            ModelApi::Anthropic => Self::Messages,
            ModelApi::Openai if host == "api.openai.com" || host.ends_with(".api.openai.com") => Self::Responses,
            ModelApi::Openai => Self::ChatCompletions,
            ModelApi::OpenaiResponses => Self::Responses,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelResponse {
    pub status: u16,
    pub content_type: String,
    pub retry_after: Option<Duration>,
    pub should_retry: Option<bool>,
    pub body: String,
}

impl ModelResponse {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// A model, the way to it, and what may be spent on it. Several may share one budget.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub config: &'a ModelConfig,
    pub transport: &'a dyn Transport,
    pub budget: &'a Budget,
    /// What it must not be sent.
    pub masker: &'a Masker,
    pub fallbacks: &'a FallbackLog,
    /// The longest outage to sit out, if the budget's time allows.
    pub patience: Duration,
}

impl Model<'_> {
    /// One try, charged to the budget. The body may ask for a stream, which is then returned whole.
    ///
    /// It fails if the server's count shows that it did not read the whole prompt.
    pub fn send(&self, route: Route, body: Value, beta: Option<String>) -> Result<ModelResponse, Cause> {
        self.send_within(self.budget.time_left()?, route, body, beta)
    }

    fn send_within(
        &self,
        time_limit: Duration,
        route: Route,
        body: Value,
        beta: Option<String>,
    ) -> Result<ModelResponse, Cause> {
        let body = self.masker.mask_json(body);
        let sent = usage::estimate(body.to_string().len());
        let least = window::least_tokens(&body);
        let reservation = self.budget.reserve(sent)?;
        let call = ModelCall { model: self.config.clone(), route, body, beta, time_limit };
        let response = self.transport.send(&call);
        if let Some(response) = response.as_ref().ok().filter(|response| response.is_success()) {
            reservation.settle(usage::of(route, &response.body, sent));
            window::check_read_whole(self.config, least, usage::reported(route, &response.body).input)?;
        }
        response.map_err(|cause| self.budget.time_left().err().unwrap_or(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openais_own_service_gets_responses_and_other_servers_chat_completions() {
        let cases = [
            (ModelApi::Openai, ModelApi::Openai.provider_url(), Route::Responses),
            (ModelApi::Openai, "https://EU.api.openai.com/v1/", Route::Responses),
            (ModelApi::Openai, "https://api.openai.com.models.example/v1", Route::ChatCompletions),
            (ModelApi::Openai, "http://127.0.0.1:8080/v1", Route::ChatCompletions),
            (ModelApi::OpenaiResponses, "https://models.example/v1", Route::Responses),
            (ModelApi::Anthropic, "https://models.example", Route::Messages),
        ];
        for (api, base, expected) in cases {
            assert_eq!(Route::for_conversations(api, base), expected, "{base}");
        }
    }
}
