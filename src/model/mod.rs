//! Model calls: two wire formats, retries, a budget, and a loop in which a model uses tools and then answers.
//!
//! A [`Transport`] carries each call and alone knows any key. Everything else is the same in a pod and on a laptop.

mod answer;
mod budget;
mod conversation;
mod direct;
pub mod http;
mod tool;
pub mod usage;
mod window;
mod wire;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::answer::{Answer, answer_schema, read_answer};
pub use self::budget::Budget;
pub use self::conversation::{Ask, BAD_ANSWERS};
pub use self::direct::Direct;
pub use self::tool::{Tool, ToolError};
pub use self::window::PROMPT_CUT;
use crate::review::mask::{MaskedJson, Masker};
use crate::review::outcome::Cause;
use crate::review::policy::{ModelApi, ModelConfig};
use crate::review::text;

const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// Carries one call to a model's server.
pub trait Transport: Send + Sync {
    /// Any answer of the server is `Ok`, whatever its status. Only an [`http::UNREACHABLE`] error is tried again.
    fn send(&self, call: &Call) -> Result<Response, Cause>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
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

    /// The first is the one that our own conversations take.
    pub fn of(api: ModelApi) -> &'static [Self] {
        match api {
            ModelApi::Anthropic => &[Self::Messages],
            ModelApi::Openai => &[Self::ChatCompletions, Self::Responses],
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    pub content_type: String,
    pub retry_after: Option<Duration>,
    pub should_retry: Option<bool>,
    pub body: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn is_worth_retrying(&self) -> bool {
        let is_passing = matches!(self.status, 408 | 409 | 429 | 500..) && !self.body.contains("insufficient_quota");
        self.should_retry.unwrap_or(is_passing)
    }

    /// What a failed call means to the person who reads the review.
    pub fn cause(&self, model: &ModelConfig) -> Cause {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let said = json["error"]["message"].as_str().or(json["error"].as_str()).unwrap_or(&self.body);
        let (reason, remedy) = match self.status {
            401 | 403 => ("ModelUnauthorized", "check the key, and that it may be sent to this URL"),
            429 => ("ModelRateLimited", "retry later, or raise the account's limits"),
            500.. => ("ModelUnavailable", "retry later"),
            _ => ("ModelRejected", "check the model's `api`, `name`, `url` and `contextTokens`"),
        };
        let said = text::head(said.trim(), 400);
        Cause::new(reason, format!("the server of {} answered {} ({said}); {remedy}", model.name, self.status))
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
}

impl Model<'_> {
    /// One try, charged to the budget. The body may ask for a stream, which is then returned whole.
    ///
    /// It fails if the server's count shows that it did not read the whole prompt.
    pub fn send(&self, route: Route, body: Value, beta: Option<String>) -> Result<Response, Cause> {
        let body = self.masker.mask_json(body);
        let sent = usage::estimate(body.to_string().len());
        let least = window::least_tokens(&body);
        let reservation = self.budget.reserve(sent)?;
        let call = Call { model: self.config.clone(), route, body, beta, time_limit: self.budget.time_left()? };
        let response = self.transport.send(&call);
        if let Some(response) = response.as_ref().ok().filter(|response| response.is_success()) {
            reservation.settle(usage::of(route, &response.body, sent));
            window::check_read_whole(self.config, least, usage::reported(route, &response.body).input)?;
        }
        response.map_err(|cause| self.budget.time_left().err().unwrap_or(cause))
    }

    /// The reply's JSON, after a few tries if the server is busy or away.
    fn call(&self, body: &Value) -> Result<Value, Cause> {
        let mut tries = 0;
        loop {
            tries += 1;
            let (cause, asked_pause) = match self.send(Route::of(self.config.api)[0], body.clone(), None) {
                Ok(response) if response.is_success() => {
                    let json = serde_json::from_str::<Value>(&response.body).ok();
                    return json.filter(|json| json["error"].is_null()).ok_or_else(|| response.cause(self.config));
                }
                Ok(response) if response.is_worth_retrying() => (response.cause(self.config), response.retry_after),
                Ok(response) => return Err(response.cause(self.config)),
                Err(cause) if cause.reason == http::UNREACHABLE => (cause, None),
                Err(cause) => return Err(cause),
            };
            // Parallel perspectives that were turned away together must not come back together.
            let jitter = Duration::from_millis(fastrand::u64(..250));
            let pause = asked_pause.unwrap_or(FIRST_PAUSE * 2_u32.pow(tries - 1) + jitter);
            if tries == TRIES || self.budget.time_left().ok().is_none_or(|left| left <= pause) {
                return Err(cause);
            }
            std::thread::sleep(pause);
        }
    }
}
