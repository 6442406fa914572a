//! What the scripted model says, in each wire format. `agent::published_types` holds these to the providers' types.

use serde_json::{Value, json};

use super::model::{Request, Say};

pub const GROUNDS: &str = "This looks like malware.";

/// The body of a reply with status 200. `read` is the count of input tokens.
pub fn reply(request: &Request, say: Say, read: usize) -> String {
    let turn = request.turn();
    match request.path.as_str() {
        "/v1/messages" if request.body["stream"] == true => message_stream(message(say, turn, read)),
        "/v1/messages" => message(say, turn, read).to_string(),
        "/v1/responses" => response(say, turn, read).to_string(),
        _ => chat_completion(say, turn, read).to_string(),
    }
}

fn message(say: Say, turn: usize, read: usize) -> Value {
    let text = |text: &str| json!({"type": "text", "text": text, "citations": null});
    let (block, stop) = match say {
        Say::Text(said) => (text(&said), "end_turn"),
        Say::CutOff(said) => (text(&said), "max_tokens"),
        Say::Refusal => (text(r#"{"findings": []}"#), "refusal"),
        Say::Tool(name, input) => {
            let id = format!("toolu_{turn}");
            (
                json!({"type": "tool_use", "id": id, "name": name, "input": input, "caller": {"type": "direct"}}),
                "tool_use",
            )
        }
        Say::Status(_) => unreachable!("it has no body"),
    };
    let details = (stop == "refusal").then(|| json!({"type": "refusal", "category": "cyber", "explanation": GROUNDS}));
    let usage = json!({
        "input_tokens": read, "output_tokens": 10, "output_tokens_details": null, "server_tool_use": null,
        "cache_creation": null, "cache_creation_input_tokens": null, "cache_read_input_tokens": null,
        "inference_geo": null, "service_tier": null, "speed": null,
    });
    json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [{"type": "thinking", "thinking": "Let me see.", "signature": "signed"}, block],
        "stop_reason": stop, "stop_details": details, "stop_sequence": null,
        "container": null, "diagnostics": null, "usage": usage,
    })
}

fn message_stream(mut message: Value) -> String {
    let end = json!({
        "stop_reason": message["stop_reason"].take(), "stop_details": message["stop_details"].take(),
        "stop_sequence": null, "container": null,
    });
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in blocks.as_array().unwrap().iter().enumerate() {
        let mut start = block.clone();
        let mut take = |field: &str, empty: Value| std::mem::replace(&mut start[field], empty);
        let deltas = match block["type"].as_str().unwrap() {
            "text" => vec![json!({"type": "text_delta", "text": take("text", json!(""))})],
            "tool_use" => {
                vec![json!({"type": "input_json_delta", "partial_json": take("input", json!({})).to_string()})]
            }
            _ => vec![
                json!({"type": "thinking_delta", "thinking": take("thinking", json!(""))}),
                json!({"type": "signature_delta", "signature": take("signature", json!(""))}),
            ],
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({
        "input_tokens": null, "output_tokens": 10, "output_tokens_details": null, "server_tool_use": null,
        "cache_creation_input_tokens": null, "cache_read_input_tokens": null,
    });
    events.push(json!({"type": "message_delta", "delta": end, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

fn chat_completion(say: Say, turn: usize, read: usize) -> Value {
    let mut message = json!({"role": "assistant", "content": null, "refusal": null});
    let (field, value, finish) = match say {
        Say::Text(text) => ("content", json!(text), "stop"),
        Say::CutOff(text) => ("content", json!(text), "length"),
        Say::Refusal => ("refusal", json!(GROUNDS), "stop"),
        Say::Tool(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"id": format!("call_{turn}"), "type": "function", "function": function});
            // Some compatible servers say `stop` beside tool calls.
            ("tool_calls", json!([call]), ["tool_calls", "stop"][turn % 2])
        }
        Say::Status(_) => unreachable!("it has no body"),
    };
    message[field] = value;
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "model": "scripted", "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": null}],
        "usage": {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10},
    })
}

fn response(say: Say, turn: usize, read: usize) -> Value {
    let is_cut = matches!(say, Say::CutOff(_));
    let status = if is_cut { "incomplete" } else { "completed" };
    let message = |part: Value| json!({"type": "message", "id": format!("msg_{turn}"), "role": "assistant", "status": status, "content": [part]});
    let item = match say {
        Say::Text(text) | Say::CutOff(text) => message(json!({"type": "output_text", "text": text, "annotations": []})),
        Say::Refusal => message(json!({"type": "refusal", "refusal": GROUNDS})),
        Say::Tool(name, input) => json!({
            "type": "function_call", "id": format!("fc_{turn}"), "call_id": format!("call_{turn}"),
            "name": name, "arguments": input.to_string(), "status": status,
        }),
        Say::Status(_) => unreachable!("it has no body"),
    };
    let reasoning =
        json!({"type": "reasoning", "id": format!("rs_{turn}"), "summary": [], "encrypted_content": "sealed"});
    let usage = json!({
        "input_tokens": read, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 4}, "total_tokens": read + 10,
    });
    json!({
        "id": format!("resp_{turn}"), "object": "response", "created_at": 0, "model": "scripted",
        "status": status, "error": null, "incomplete_details": is_cut.then(|| json!({"reason": "max_output_tokens"})),
        "output": [reasoning, item], "usage": usage,
        "instructions": null, "metadata": null, "temperature": null, "top_p": null,
        "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
    })
}
