//! Which model to call, and where.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

const DEFAULT_CONTEXT_TOKENS: u32 = 128_000;
const DEFAULT_REPLY_TOKENS: u32 = 16_000;

/// A model. A policy never holds its key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(transform = with_fallback)]
pub struct ModelConfig {
    /// The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere).
    pub api: ModelApi,
    /// The model's name on that server.
    #[schemars(length(min = 1, max = 256), regex(pattern = r"^\S+$"))]
    pub name: String,
    /// The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), regex(pattern = r"^https?://[^\s/@?#]+(/[^\s?#]*)?$"))]
    pub url: Option<String>,
    /// The size of its context window, which decides how a large change is split. Default: 128000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 4096, max = 10_000_000))]
    pub context_tokens: Option<u32>,
    /// The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 16, max = 1_000_000))]
    pub reply_tokens: Option<u32>,
    /// Sends `max_tokens` in place of `max_completion_tokens`, for an openai server that knows only the former.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub legacy_max_tokens: bool,
    /// How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub fallback: Option<Box<ModelConfig>>,
}

/// A custom resource's schema cannot refer to itself, so a fallback is a copy that has none of its own.
fn with_fallback(model: &mut Schema) {
    let mut fallback = model.clone();
    let description = "The model that takes over when this one refuses, or its server is away.";
    fallback.insert("description".to_owned(), description.into());
    if let Some(properties) = model.get_mut("properties") {
        properties["fallback"] = fallback.to_value();
    }
}

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    #[serde(alias = "None", alias = "NONE")]
    None,
    #[serde(alias = "Minimal", alias = "MINIMAL")]
    Minimal,
    #[serde(alias = "Low", alias = "LOW")]
    Low,
    #[serde(alias = "Medium", alias = "MEDIUM")]
    Medium,
    #[serde(alias = "High", alias = "HIGH")]
    High,
    #[serde(alias = "Xhigh", alias = "XHigh", alias = "XHIGH")]
    Xhigh,
    #[serde(alias = "Max", alias = "MAX")]
    Max,
}

/// A wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    #[default]
    #[serde(alias = "Anthropic", alias = "ANTHROPIC")]
    Anthropic,
    #[serde(alias = "OpenAI", alias = "Openai", alias = "OPENAI")]
    Openai,
    #[serde(rename = "openai-responses", alias = "OpenAI-Responses", alias = "OPENAI-RESPONSES")]
    OpenaiResponses,
}

impl ModelApi {
    pub fn provider_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai | Self::OpenaiResponses => "https://api.openai.com/v1",
        }
    }

    /// How the names of the provider's usual variables start.
    pub fn variable_prefix(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC",
            Self::Openai | Self::OpenaiResponses => "OPENAI",
        }
    }
}

impl ModelConfig {
    pub fn base_url(&self) -> &str {
        self.url.as_deref().unwrap_or(self.api.provider_url())
    }

    pub fn and_fallback(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.fallback.as_deref())
    }

    /// What a prompt must fit, whichever of the two answers it.
    pub fn smallest_window(&self) -> u32 {
        self.and_fallback().map(Self::context_tokens).fold(u32::MAX, u32::min)
    }

    pub fn context_tokens(&self) -> u32 {
        self.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS)
    }

    pub fn reply_tokens(&self) -> u32 {
        self.reply_tokens.unwrap_or(DEFAULT_REPLY_TOKENS.min(self.context_tokens() / 4))
    }
}

/// Reads `anthropic:NAME` or `openai:NAME`, as on the command line.
impl std::str::FromStr for ModelConfig {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const USAGE: &str = "write anthropic:NAME or openai:NAME";
        let (api, name) = text.split_once(':').filter(|(_, name)| !name.is_empty()).ok_or(USAGE)?;
        let api = serde_json::from_value(api.to_ascii_lowercase().into()).map_err(|_| USAGE)?;
        Ok(Self { api, name: name.to_owned(), ..Self::default() })
    }
}
