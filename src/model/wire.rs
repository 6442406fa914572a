//! The two wire formats. A reply goes back as it came, so thinking blocks and fields that we do not know survive.
//!
//! No sampling parameter is ever sent: current models refuse them.

use serde_json::{Value, json};

use super::tool::Definition;
use crate::review::policy::{ModelApi, ModelConfig};

pub struct Reply {
    pub stop: Stop,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The assistant's message, to send back.
    pub message: Value,
}

#[derive(PartialEq)]
pub enum Stop {
    Done,
    /// The server wants its own message back, to go on from there.
    Paused,
    TooLong,
    /// Refused, filtered, or for a reason that we do not know.
    Other(String),
}

pub struct ToolCall {
    pub id: Value,
    pub name: String,
    /// JSON as the model wrote it, which may not be valid.
    pub arguments: String,
}

/// Tools, system prompt and messages, in the order in which providers cache them.
pub fn request(model: &ModelConfig, system: &str, tools: &[&Definition], messages: &[Value]) -> Value {
    let mut body = json!({"model": model.name});
    let describe = |tool: &&Definition| match model.api {
        ModelApi::Anthropic => {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        }
        ModelApi::Openai => json!({
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
        }),
    };
    body["tools"] = tools.iter().map(describe).collect();
    let is_plain = model.api == ModelApi::Anthropic || model.legacy_max_tokens;
    body[if is_plain { "max_tokens" } else { "max_completion_tokens" }] = json!(model.reply_tokens());
    match model.api {
        ModelApi::Anthropic => {
            body["system"] = json!([{"type": "text", "text": system}]);
            body["messages"] = json!(messages);
            mark_for_caching(&mut body);
        }
        ModelApi::Openai => {
            let system = json!({"role": "system", "content": system});
            body["messages"] = [&system].into_iter().chain(messages).cloned().collect();
        }
    }
    body
}

/// After the system prompt, after the block that conversations share, and after all that this one has said so far.
fn mark_for_caching(body: &mut Value) {
    let last_of = |list: &Value| list.as_array().map_or(0, |items| items.len().saturating_sub(1));
    let last = last_of(&body["messages"]);
    let mut places = vec!["/system/0".to_owned(), "/messages/0/content/0".to_owned()];
    if last > 0 && body["messages"][last]["role"] == "user" {
        places.push(format!("/messages/{last}/content/{}", last_of(&body["messages"][last]["content"])));
    }
    for place in places {
        if let Some(block) = body.pointer_mut(&place) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
}

pub fn message(api: ModelApi, role: &str, blocks: &[&str]) -> Value {
    let blocks = blocks.iter().copied().filter(|block| !block.trim().is_empty());
    let content = match api {
        ModelApi::Anthropic => blocks.map(|text| json!({"type": "text", "text": text})).collect(),
        ModelApi::Openai => json!(blocks.collect::<Vec<_>>().join("\n\n")),
    };
    json!({"role": role, "content": content})
}

pub fn results(api: ModelApi, results: Vec<(Value, Result<String, String>)>) -> Vec<Value> {
    let results = results.into_iter().map(|(id, result)| {
        let is_error = result.is_err();
        let text = result.unwrap_or_else(|mistake| format!("Error: {mistake}"));
        match api {
            ModelApi::Anthropic => {
                json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error})
            }
            ModelApi::Openai => json!({"role": "tool", "tool_call_id": id, "content": text}),
        }
    });
    match api {
        ModelApi::Anthropic => vec![json!({"role": "user", "content": results.collect::<Value>()})],
        ModelApi::Openai => results.collect(),
    }
}

pub fn reply(api: ModelApi, json: &Value) -> Reply {
    match api {
        ModelApi::Anthropic => anthropic(json),
        ModelApi::Openai => openai(&json["choices"][0]),
    }
}

fn anthropic(json: &Value) -> Reply {
    let call = |block: &Value| ToolCall {
        id: block["id"].clone(),
        name: string(&block["name"]),
        arguments: block["input"].to_string(),
    };
    Reply {
        stop: match json["stop_reason"].as_str() {
            Some("end_turn" | "stop_sequence" | "tool_use") => Stop::Done,
            Some("pause_turn") => Stop::Paused,
            Some("max_tokens") => Stop::TooLong,
            _ => Stop::Other(json["stop_reason"].to_string()),
        },
        text: text(&json["content"]),
        calls: items(&json["content"]).filter(|block| block["type"] == "tool_use").map(call).collect(),
        message: json!({"role": "assistant", "content": json["content"]}),
    }
}

fn openai(choice: &Value) -> Reply {
    let message = &choice["message"];
    let call = |call: &Value| ToolCall {
        id: call["id"].clone(),
        name: string(&call["function"]["name"]),
        arguments: match &call["function"]["arguments"] {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        },
    };
    Reply {
        stop: match choice["finish_reason"].as_str() {
            _ if !string(&message["refusal"]).is_empty() => Stop::Other(format!("refusal: {}", message["refusal"])),
            Some("stop" | "tool_calls" | "eos" | "eos_token") => Stop::Done,
            Some("length") => Stop::TooLong,
            _ => Stop::Other(choice["finish_reason"].to_string()),
        },
        text: text(&message["content"]),
        calls: items(&message["tool_calls"]).map(call).collect(),
        message: message.clone(),
    }
}

fn text(content: &Value) -> String {
    let blocks = items(content).filter(|block| block["type"] == "text").map(|block| string(&block["text"]));
    string(content) + &blocks.collect::<String>()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
