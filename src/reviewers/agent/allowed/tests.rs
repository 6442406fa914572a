use super::*;

fn confine(route: Route, request: &Value) -> Value {
    confined(route, request.as_object().unwrap().clone())
}

/// It names things that are removed anywhere else.
fn schema() -> Value {
    json!({"type": "object", "properties": {"source": {"type": "string", "url": "https://a.example"}, "tools": {}}})
}

fn claude() -> Value {
    let cached = json!({"type": "ephemeral"});
    let tool = json!({"name": "Read", "description": "Reads.", "input_schema": schema(), "defer_loading": true});
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}});
    json!({
        "max_tokens": 64000, "stream": true, "metadata": {"user_id": "1"},
        "thinking": {"type": "adaptive", "display": "omitted"}, "output_config": {"effort": "high"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "system": [{"type": "text", "text": "Review.", "cache_control": cached}],
        "tools": [tool, {"type": "bash_20250124", "name": "bash"}],
        "messages": [
            {"role": "user", "content": "Go."},
            {"role": "system", "output_config": {"effort": "low"}, "content": [
                {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}},
            ]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "", "signature": "signed"},
                {"type": "tool_use", "id": "1", "name": "Read", "input": {"type": "image", "source": {"url": "b"}}},
            ]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [image]}]},
        ],
    })
}

fn codex() -> Value {
    let function = json!({"type": "function", "name": "wait", "strict": false, "parameters": schema()});
    let custom = json!({"type": "custom", "name": "exec", "format": {"type": "grammar", "syntax": "lark"}});
    let namespace = json!({"type": "namespace", "name": "functions", "description": "", "tools": [function, custom]});
    json!({
        "stream": true, "store": false, "tool_choice": "auto", "parallel_tool_calls": false, "prompt_cache_key": "1",
        "reasoning": {"effort": "low", "context": "all_turns"}, "include": ["reasoning.encrypted_content"],
        "text": {"verbosity": "low", "format": {"type": "json_schema", "name": "a", "schema": schema()}},
        "tools": [namespace, {"type": "tool_search", "execution": "client", "parameters": schema()}],
        "input": [
            {"type": "additional_tools", "id": "1", "role": "developer", "tools": [namespace]},
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]},
            {"type": "reasoning", "summary": [], "encrypted_content": "sealed"},
            {"type": "function_call", "call_id": "2", "name": "wait", "namespace": "functions", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "2", "output": [{"type": "input_image", "image_url": "data:,"}]},
            {"type": "tool_search_output", "call_id": "3", "execution": "client", "tools": [function]},
        ],
    })
}

fn chat() -> Value {
    json!({
        "temperature": 0, "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {"name": "read", "parameters": schema()}}],
        "tool_choice": {"type": "function", "function": {"name": "read"}},
        "messages": [
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
            {"role": "assistant", "content": null, "tool_calls": [
                {"id": "1", "type": "function", "function": {"name": "read", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "1", "content": "Read."},
        ],
    })
}

fn requests() -> [(Route, Value); 3] {
    [(Route::Messages, claude()), (Route::Responses, codex()), (Route::ChatCompletions, chat())]
}

#[test]
fn what_the_clis_need_passes_unchanged() {
    for (route, request) in requests() {
        assert_eq!(confine(route, &request), request);
    }
}

/// The JSON pointer of each object and list of objects that the provider interprets.
fn places(value: &Value, pointer: String, found: &mut Vec<String>) {
    let is_data = |name: &str, field: &Value| {
        is_among(name, "input_schema parameters schema")
            || field["type"] == "grammar"
            || (name == "input" && field.is_object())
    };
    match value {
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|(name, field)| !is_data(name, field)) {
                places(field, format!("{pointer}/{name}"), found);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                places(item, format!("{pointer}/{index}"), found);
            }
        }
        _ => return,
    }
    found.push(pointer);
}

#[test]
fn nothing_that_the_provider_would_act_on_passes_at_any_depth() {
    let (out, url) = ("outside", "https://outside.example");
    let search = json!({"type": "web_search_20250305", "name": out});
    let mcp = json!({"type": "mcp", "server_url": url});
    let intruders = [
        search.clone(),
        mcp.clone(),
        json!({"type": "bash_code_execution", "name": out}),
        json!({"type": "shell", "environment": {"type": "container_reference", "container_id": out}}),
        json!({"type": "tool_search", "description": out}),
        json!({"type": "namespace", "name": "n", "tools": [mcp]}),
        json!({"type": "additional_tools", "tools": [mcp]}),
        json!({"type": "tool_search_output", "tools": [{"type": "namespace", "tools": [mcp]}]}),
        json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": search}}),
        json!({"type": "compaction", "tool_changes": [search]}),
        json!({"type": "image", "source": {"type": "url", "url": url}}),
        json!({"type": "image", "source": url}),
        json!({"type": "document", "source": {"type": "file", "file_id": out}}),
        json!({"type": "image_url", "image_url": url}),
        json!({"type": "image_url", "image_url": {"url": url}}),
        json!({"type": "input_image", "image_url": url}),
        json!({"type": "input_file", "file_url": url, "file_data": url, "file_id": out}),
        json!({"type": "video_url", "video_url": {"url": url}}),
        json!({"id": out}),
        json!({"type": ["function"], "name": out}),
    ];
    let fields = "fallbacks models mcp_servers container prompt previous_response_id plugins tools tool_choice source";
    for (route, request) in requests() {
        let mut pointers = Vec::new();
        places(&request, String::new(), &mut pointers);
        for pointer in &pointers {
            for intruder in &intruders {
                let mut request = request.clone();
                match request.pointer_mut(pointer).unwrap() {
                    // A call's id is a plain name, which the provider does not look up.
                    Value::Array(_) if pointer.ends_with("tool_calls") && intruder["id"] == out => {}
                    Value::Array(items) => items.push(intruder.clone()),
                    object => fields.split(' ').for_each(|name| object[name] = json!([intruder])),
                }
                let sent = confine(route, &request).to_string();
                assert!(!sent.contains(out), "{intruder} at {pointer}: {sent}");
            }
        }
    }
}

#[test]
fn a_message_is_not_left_empty() {
    let link = json!({"type": "input_image", "image_url": "https://a.example"});
    let sent = confine(Route::Responses, &json!({"input": [{"role": "user", "content": [link]}], "tools": [link]}));
    assert_eq!(sent, json!({"input": [{"role": "user", "content": [{"type": "input_text", "text": REMOVED}]}]}));
}
