//! A scripted model server that speaks both wire formats, and refuses what real ones refuse.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::http::read_head;

pub const APIS: [&str; 2] = ["anthropic", "openai"];

/// What the model does with one request.
#[derive(Clone)]
pub enum Say {
    Text(String),
    /// Calls a tool with these arguments.
    Tool(&'static str, Value),
    /// Text that ends at the length limit.
    CutOff(String),
    /// Fails with this HTTP status, and repeats the key that it was sent.
    Status(u16),
}

impl Say {
    pub fn json(answer: Value) -> Self {
        Self::Text(answer.to_string())
    }
}

/// What these requests and their replies cost.
pub fn total_tokens(requests: &[Request]) -> usize {
    requests.iter().map(|request| request.tokens() + 10).sum()
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Request {
    /// The system prompt and every message, as plain text.
    pub fn text(&self) -> String {
        strings(&self.body["system"]) + &strings(&self.body["messages"])
    }

    pub fn says(&self, text: &str) -> bool {
        self.text().contains(text)
    }

    /// What the tools have returned so far, in order.
    pub fn tool_results(&self) -> Vec<String> {
        let blocks = self.messages().flat_map(|message| message["content"].as_array().into_iter().flatten());
        let results =
            self.messages().chain(blocks).filter(|item| item["role"] == "tool" || item["type"] == "tool_result");
        results.map(|result| strings(&result["content"]).trim_end().to_owned()).collect()
    }

    /// How many times the model has spoken in this conversation.
    pub fn turn(&self) -> usize {
        self.messages().filter(|message| message["role"] == "assistant").count()
    }

    /// The input as a server counts it.
    pub fn tokens(&self) -> usize {
        self.body.to_string().len() / 4
    }

    pub fn key(&self) -> Option<&str> {
        let header = self.headers.get("x-api-key").or(self.headers.get("authorization"))?;
        Some(header.trim_start_matches("Bearer "))
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        self.body["messages"].as_array().into_iter().flatten()
    }

    /// Why a real server would answer 400.
    fn fault(&self, is_anthropic: bool) -> Option<&'static str> {
        let has = |field: &str| !self.body[field].is_null();
        let lost_thinking = |message: &Value| {
            let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
            blocks.iter().any(|block| block["type"] == "tool_use") && blocks[0]["signature"] != "signed"
        };
        let faults = [
            (has("temperature") || has("top_p") || has("top_k"), "temperature is not supported"),
            (is_anthropic && !has("max_tokens"), "max_tokens is required"),
            (is_anthropic && !self.headers.contains_key("anthropic-version"), "anthropic-version is required"),
            (is_anthropic && self.messages().any(lost_thinking), "thinking blocks must come back unchanged"),
            (self.body.to_string().matches("\"cache_control\":").count() > 4, "at most 4 cache breakpoints"),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(_) => strings(&value["text"]) + &strings(&value["content"]),
        _ => String::new(),
    }
}

type Script = Arc<dyn Fn(&Request) -> Say + Send + Sync>;

/// Each reply is counted as [`Request::tokens`] in and 10 out.
#[derive(Clone)]
pub struct ModelServer {
    address: std::net::SocketAddr,
    script: Arc<Mutex<Script>>,
    requests: Arc<Mutex<Vec<Request>>>,
    window: Arc<AtomicUsize>,
}

impl ModelServer {
    /// Listens on loopback. Conversations run side by side, so a script decides by what a request says.
    pub fn start(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        Self::start_on("127.0.0.1:0", script)
    }

    /// Says these in turn in each conversation, and then repeats the last.
    pub fn in_turn(steps: Vec<Say>) -> Self {
        Self::start(move |request| steps[request.turn().min(steps.len() - 1)].clone())
    }

    /// The environment that makes it the user's own model.
    pub fn variables(&self) -> [(&str, String); 2] {
        [("REVIEWRUN_MODEL", "openai:never-seen-1".to_owned()), ("OPENAI_BASE_URL", self.url("openai"))]
    }

    pub fn start_on(address: &str, script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let script: Script = Arc::new(script);
        let server = Self {
            address: listener.local_addr().unwrap(),
            script: Arc::new(script.into()),
            requests: Arc::default(),
            window: Arc::new(usize::MAX.into()),
        };
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                thread::spawn(move || serving.answer(&stream));
            }
        });
        server
    }

    /// Replaces the script, as for a further round.
    pub fn script(&self, script: impl Fn(&Request) -> Say + Send + Sync + 'static) {
        *self.script.lock().unwrap() = Arc::new(script);
    }

    /// From now on it reads no more of a prompt than this, and says so only in its count.
    pub fn cut_prompts_at(&self, tokens: usize) {
        self.window.store(tokens, Ordering::SeqCst);
    }

    /// The base URL for `anthropic` or `openai`.
    pub fn url(&self, api: &str) -> String {
        format!("http://{}{}", self.address, if api == "openai" { "/v1" } else { "" })
    }

    /// A policy's `model`, as YAML on one line.
    pub fn model(&self, api: &str) -> String {
        format!("{{api: {api}, name: never-seen-1, url: '{}'}}", self.url(api))
    }

    /// The requests since this was last called.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn answer(&self, mut stream: &TcpStream) -> Option<()> {
        let request = read(stream)?;
        self.requests.lock().unwrap().push(request.clone());
        let is_anthropic = request.path == "/v1/messages";
        let error = |status: u16, message: &str| (status, json!({"error": {"message": message}}).to_string());
        let script = self.script.lock().unwrap().clone();
        let is_stream = request.body["stream"] == true;
        let read = request.tokens().min(self.window.load(Ordering::SeqCst));
        let (status, body) = match request.fault(is_anthropic) {
            _ if !is_anthropic && !["/v1/chat/completions", "/v1/responses"].contains(&&*request.path) => {
                error(404, "no such path")
            }
            Some(fault) => error(400, fault),
            None => match script(&request) {
                Say::Status(status) => error(status, &format!("scripted failure for {:?}", request.key())),
                say if is_anthropic && is_stream => (200, anthropic_stream(anthropic(say, request.turn(), read))),
                say if is_anthropic => (200, anthropic(say, request.turn(), read).to_string()),
                Say::Text(text) if request.path == "/v1/responses" => {
                    let output = json!([{"type": "message", "content": [{"type": "output_text", "text": text}]}]);
                    (200, json!({"output": output, "usage": {"input_tokens": read, "output_tokens": 10}}).to_string())
                }
                say => (200, openai(say, request.turn(), read).to_string()),
            },
        };
        let kind = if body.starts_with("event:") { "text/event-stream" } else { "application/json" };
        let headers = format!("content-type: {kind}\r\nretry-after-ms: 1\r\nconnection: close\r\n");
        write!(stream, "HTTP/1.1 {status} Scripted\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).ok()
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let (path, headers) = read_head::<BTreeMap<_, _>>(&mut reader)?;
    let body = serde_json::from_reader(reader.take(headers.get("content-length")?.parse().ok()?)).ok()?;
    Some(Request { path, headers, body })
}

fn anthropic(say: Say, turn: usize, read: usize) -> Value {
    let (block, stop) = match say {
        Say::Text(text) => (json!({"type": "text", "text": text}), "end_turn"),
        Say::CutOff(text) => (json!({"type": "text", "text": text}), "max_tokens"),
        Say::Tool(name, input) => {
            (json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": name, "input": input}), "tool_use")
        }
        Say::Status(_) => unreachable!("it has no body"),
    };
    json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "scripted", "stop_reason": stop,
        "content": [{"type": "thinking", "thinking": "Let me see.", "signature": "signed"}, block],
        "usage": {"input_tokens": read, "cache_read_input_tokens": null, "output_tokens": 10},
    })
}

fn anthropic_stream(mut message: Value) -> String {
    let (blocks, stop) = (message["content"].take(), message["stop_reason"].take());
    message["content"] = json!([]);
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in blocks.as_array().unwrap().iter().enumerate() {
        let mut start = block.clone();
        let deltas = match block["type"].as_str().unwrap() {
            "text" => vec![json!({"type": "text_delta", "text": std::mem::replace(&mut start["text"], json!(""))})],
            "tool_use" => {
                let input = std::mem::replace(&mut start["input"], json!({}));
                vec![json!({"type": "input_json_delta", "partial_json": input.to_string()})]
            }
            _ => vec![
                json!({"type": "thinking_delta", "thinking": std::mem::replace(&mut start["thinking"], json!(""))}),
                json!({"type": "signature_delta", "signature": start["signature"].take()}),
            ],
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

fn openai(say: Say, turn: usize, read: usize) -> Value {
    let (message, finish) = match say {
        Say::Text(text) => (json!({"role": "assistant", "content": text, "refusal": null}), "stop"),
        Say::CutOff(text) => (json!({"role": "assistant", "content": text}), "length"),
        Say::Tool(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"id": format!("call_{turn}"), "type": "function", "function": function});
            // Some compatible servers say `stop` beside tool calls.
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), ["tool_calls", "stop"][turn % 2])
        }
        Say::Status(_) => unreachable!("it has no body"),
    };
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "model": "scripted", "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10},
    })
}
