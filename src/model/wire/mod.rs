//! The three wire formats. A reply goes back as it came, so thinking blocks and fields that we do not know survive.
//!
//! No sampling parameter is ever sent: current models refuse them.

mod chat;
mod messages;
mod responses;

use serde_json::Value;

use super::Route;
use super::tool::ToolDefinition;
use crate::review::policy::ModelConfig;

pub trait WireFormat {
    fn request(&self, request: &ModelRequest) -> Value;

    /// Plain text from the user or the assistant.
    fn message(&self, role: &str, blocks: &[&str]) -> Value {
        serde_json::json!({"role": role, "content": filled(blocks).collect::<Vec<_>>().join("\n\n")})
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value>;

    fn reply(&self, json: &Value) -> ModelReply;
}

pub fn format(route: Route) -> &'static dyn WireFormat {
    match route {
        Route::Messages => &messages::Messages,
        Route::ChatCompletions => &chat::ChatCompletions,
        Route::Responses => &responses::Responses,
    }
}

pub struct ModelRequest<'a> {
    pub model: &'a ModelConfig,
    pub reply_tokens: u32,
    pub system: &'a str,
    pub tools: &'a [&'a ToolDefinition],
    pub messages: &'a [Value],
}

pub struct ModelReply {
    pub stop: Stop,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// What the assistant said, to send back.
    pub messages: Vec<Value>,
}

#[derive(Debug, PartialEq)]
pub enum Stop {
    Done,
    /// The server wants its own message back, to go on from there.
    Paused,
    TooLong,
    /// By the model or by a filter, with the grounds that were given.
    Refused(String),
    /// For a reason that we do not know.
    Other(String),
}

pub struct ToolCall {
    pub id: Value,
    pub name: String,
    /// JSON as the model wrote it, which may not be valid.
    pub arguments: String,
}

pub struct ToolResult {
    pub id: Value,
    /// The tool's output, or the model's mistake.
    pub output: Result<String, String>,
}

impl ToolResult {
    fn text(&self) -> String {
        self.output.clone().unwrap_or_else(|mistake| format!("Error: {mistake}"))
    }
}

/// Servers refuse an empty block.
fn filled<'a>(blocks: &[&'a str]) -> impl Iterator<Item = &'a str> {
    blocks.iter().copied().filter(|block| !block.trim().is_empty())
}

/// Some compatible servers send an object where a string of JSON belongs.
fn arguments(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn text(content: &Value) -> String {
    string(content) + &of_type(content, "text").map(|block| string(&block["text"])).collect::<String>()
}

fn of_type<'a>(list: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(list).filter(move |item| item["type"] == kind)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_reply_that_says_it_is_whole_is_done() {
        let refused = |grounds: &str| Stop::Refused(grounds.to_owned());
        let other = |reason: &str| Stop::Other(reason.to_owned());
        let incomplete = |reason: &str| json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
        let message = |status: &str| json!({"status": "completed", "output": [{"type": "message", "status": status}]});
        let cases = [
            (Route::Responses, message("completed"), Stop::Done),
            (Route::Responses, message("incomplete"), Stop::TooLong),
            (Route::Responses, incomplete("max_output_tokens"), Stop::TooLong),
            (Route::Responses, incomplete("content_filter"), refused("content_filter")),
            (Route::Responses, incomplete("new"), other("\"incomplete\"")),
            (Route::Responses, json!({"status": "queued"}), other("\"queued\"")),
            (Route::Responses, json!({"output": []}), other("null")),
            (
                Route::ChatCompletions,
                json!({"choices": [{"finish_reason": "content_filter"}]}),
                refused("content_filter"),
            ),
            (Route::ChatCompletions, json!({"choices": []}), other("null")),
            (Route::Messages, json!({"stop_reason": "refusal"}), refused("refusal")),
            (Route::Messages, json!({"stop_reason": "new"}), other("\"new\"")),
        ];
        for (route, json, expected) in cases {
            assert_eq!(format(route).reply(&json).stop, expected, "{json}");
        }
    }
}
