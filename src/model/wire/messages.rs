//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{ModelReply, ModelRequest, Stop, ToolCall, ToolResult, WireFormat, filled, of_type, string, text};
use crate::review::policy::Effort;

pub struct Messages;

impl WireFormat for Messages {
    fn request(&self, request: &ModelRequest) -> Value {
        let tools = request.tools.iter();
        let tools = tools
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
        let mut body = json!({
            "model": request.model.name,
            "tools": tools.collect::<Value>(),
            "max_tokens": request.reply_tokens,
            "system": [{"type": "text", "text": request.system}],
            "messages": request.messages,
        });
        match request.model.effort {
            None => {}
            Some(Effort::None) => body["thinking"] = json!({"type": "disabled"}),
            Some(effort) => {
                // Some models think only when asked.
                body["thinking"] = json!({"type": "adaptive"});
                body["output_config"] = json!({"effort": effort});
            }
        }
        mark_for_caching(&mut body);
        body
    }

    fn message(&self, role: &str, blocks: &[&str]) -> Value {
        let content: Value = filled(blocks).map(|text| json!({"type": "text", "text": text})).collect();
        json!({"role": role, "content": content})
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let block = |result: &ToolResult| {
            let is_error = result.output.is_err();
            json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text(), "is_error": is_error})
        };
        vec![json!({"role": "user", "content": results.iter().map(block).collect::<Value>()})]
    }

    fn reply(&self, json: &Value) -> ModelReply {
        let call = |block: &Value| ToolCall {
            id: block["id"].clone(),
            name: string(&block["name"]),
            arguments: block["input"].to_string(),
        };
        ModelReply {
            stop: match json["stop_reason"].as_str() {
                Some("end_turn" | "stop_sequence" | "tool_use") => Stop::Done,
                Some("pause_turn") => Stop::Paused,
                Some("max_tokens") => Stop::TooLong,
                Some("refusal") => Stop::Refused(grounds(&json["stop_details"])),
                _ => Stop::Other(json["stop_reason"].to_string()),
            },
            text: text(&json["content"]),
            calls: of_type(&json["content"], "tool_use").map(call).collect(),
            messages: vec![json!({"role": "assistant", "content": json["content"]})],
        }
    }
}

fn grounds(details: &Value) -> String {
    let category = details["category"].as_str().unwrap_or("refusal");
    match details["explanation"].as_str() {
        Some(explanation) => format!("{category}: {explanation}"),
        None => category.to_owned(),
    }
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
