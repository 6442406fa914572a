//! Chat Completions, as llama.cpp, vLLM, Ollama and most gateways speak it.

use serde_json::{Value, json};

use super::{ModelReply, ModelRequest, Stop, ToolCall, ToolResult, WireFormat, arguments, items, string, text};

pub struct ChatCompletions;

impl WireFormat for ChatCompletions {
    fn request(&self, request: &ModelRequest) -> Value {
        let tools = request.tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        let system = json!({"role": "system", "content": request.system});
        let messages: Value = [&system].into_iter().chain(request.messages).cloned().collect();
        let limit = if request.model.legacy_max_tokens { "max_tokens" } else { "max_completion_tokens" };
        let mut body = json!({
            "model": request.model.name,
            "tools": tools.collect::<Value>(),
            limit: request.reply_tokens,
            "messages": messages,
        });
        if let Some(effort) = request.model.effort {
            body["reasoning_effort"] = json!(effort);
        }
        body
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let message =
            |result: &ToolResult| json!({"role": "tool", "tool_call_id": result.id, "content": result.text()});
        results.iter().map(message).collect()
    }

    fn reply(&self, json: &Value) -> ModelReply {
        let choice = &json["choices"][0];
        let message = &choice["message"];
        let refusal = string(&message["refusal"]);
        let call = |call: &Value| ToolCall {
            id: call["id"].clone(),
            name: string(&call["function"]["name"]),
            arguments: arguments(&call["function"]["arguments"]),
        };
        ModelReply {
            stop: match choice["finish_reason"].as_str() {
                _ if !refusal.is_empty() => Stop::Refused(refusal),
                Some("stop" | "tool_calls" | "eos" | "eos_token") => Stop::Done,
                Some("length") => Stop::TooLong,
                Some(filter @ "content_filter") => Stop::Refused(filter.to_owned()),
                _ => Stop::Other(choice["finish_reason"].to_string()),
            },
            text: text(&message["content"]),
            calls: items(&message["tool_calls"]).map(call).collect(),
            messages: vec![message.clone()],
        }
    }
}
