//! OpenAI's Responses. Nothing is stored at the provider, so reasoning travels in the conversation, encrypted.

use serde_json::{Value, json};

use super::{ModelReply, ModelRequest, Stop, ToolCall, ToolResult, WireFormat, arguments, items, of_type, string};

pub struct Responses;

impl WireFormat for Responses {
    fn request(&self, request: &ModelRequest) -> Value {
        // Strict schemas may have no optional field, and ours do.
        let tools = request.tools.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": false,
            })
        });
        let mut body = json!({
            "model": request.model.name,
            "tools": tools.collect::<Value>(),
            "max_output_tokens": request.reply_tokens,
            "instructions": request.system,
            "input": request.messages,
            "store": false,
        });
        if let Some(effort) = request.model.effort {
            body["reasoning"] = json!({"effort": effort});
        }
        body
    }

    fn results(&self, results: Vec<ToolResult>) -> Vec<Value> {
        let item = |result: &ToolResult| json!({"type": "function_call_output", "call_id": result.id, "output": result.text()});
        results.iter().map(item).collect()
    }

    fn reply(&self, json: &Value) -> ModelReply {
        let output = &json["output"];
        let call = |item: &Value| ToolCall {
            id: item["call_id"].clone(),
            name: string(&item["name"]),
            arguments: arguments(&item["arguments"]),
        };
        // Commentary is said on the way, and may hold an example of an answer.
        let answers = of_type(output, "message").filter(|message| message["phase"] != "commentary");
        let parts = answers.flat_map(|message| of_type(&message["content"], "output_text"));
        // With nothing stored, the server could not look up reasoning that came without its content.
        let is_whole = |item: &&Value| item["type"] != "reasoning" || has_content(item);
        ModelReply {
            stop: stop(json),
            text: parts.map(|part| string(&part["text"])).collect(),
            calls: of_type(output, "function_call").map(call).collect(),
            messages: items(output).filter(is_whole).cloned().collect(),
        }
    }
}

fn has_content(reasoning: &Value) -> bool {
    reasoning["encrypted_content"].is_string() || items(&reasoning["content"]).next().is_some()
}

fn stop(json: &Value) -> Stop {
    let mut refusals = of_type(&json["output"], "message").flat_map(|message| of_type(&message["content"], "refusal"));
    if let Some(refusal) = refusals.next() {
        return Stop::Refused(string(&refusal["refusal"]));
    }
    let has_cut_item = items(&json["output"]).any(|item| item["status"] == "incomplete");
    match (json["status"].as_str(), json["incomplete_details"]["reason"].as_str()) {
        (Some("completed"), _) if has_cut_item => Stop::TooLong,
        (Some("completed"), _) => Stop::Done,
        (Some("incomplete"), Some("max_output_tokens")) => Stop::TooLong,
        (Some("incomplete"), Some(filter @ "content_filter")) => Stop::Refused(filter.to_owned()),
        _ => Stop::Other(json["status"].to_string()),
    }
}
