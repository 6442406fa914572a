//! A scripted model server that speaks the three wire formats, and refuses what real ones refuse.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::http::read_head;
use super::model_replies::reply;

pub const APIS: [&str; 3] = ["anthropic", "openai", "openai-responses"];

/// What the model does with one request.
#[derive(Clone)]
pub enum Say {
    Text(String),
    /// Calls a tool with these arguments.
    Tool(&'static str, Value),
    /// Text that ends at the length limit.
    CutOff(String),
    /// Declines, as a classifier does.
    Refusal,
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
        ["system", "instructions", "messages", "input"].map(|field| strings(&self.body[field])).concat()
    }

    pub fn says(&self, text: &str) -> bool {
        self.text().contains(text)
    }

    /// What the tools have returned so far, in order.
    pub fn tool_results(&self) -> Vec<String> {
        let blocks = self.messages().flat_map(|message| message["content"].as_array().into_iter().flatten());
        let is_result = |item: &&Value| {
            item["role"] == "tool" || item["type"] == "tool_result" || item["type"] == "function_call_output"
        };
        self.messages().chain(blocks).filter(is_result).map(|result| strings(result).trim_end().to_owned()).collect()
    }

    /// How many times the model has spoken in this conversation.
    pub fn turn(&self) -> usize {
        self.messages().filter(|message| message["role"] == "assistant" || message["type"] == "function_call").count()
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
        ["messages", "input"].into_iter().filter_map(|field| self.body[field].as_array()).flatten()
    }

    /// Why a real server would answer 400.
    fn fault(&self) -> Option<&'static str> {
        let is_anthropic = self.path == "/v1/messages";
        let items = |kind: &str| self.messages().filter(|item| item["type"] == kind).count();
        let reasonings = self.messages().filter(|item| item["encrypted_content"] == "sealed").count();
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
            (items("function_call") > reasonings, "a function call must come back with its reasoning"),
            (items("function_call") != items("function_call_output"), "each function call needs an output"),
            (self.body.to_string().matches("\"cache_control\":").count() > 4, "at most 4 cache breakpoints"),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(_) => strings(&value["text"]) + &strings(&value["content"]) + &strings(&value["output"]),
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

    /// The base URL for one of [`APIS`].
    pub fn url(&self, api: &str) -> String {
        format!("http://{}{}", self.address, if api == "anthropic" { "" } else { "/v1" })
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
        let (status, body) = self.reply_to(&request);
        let kind = if body.starts_with("event:") { "text/event-stream" } else { "application/json" };
        let headers = format!("content-type: {kind}\r\nretry-after-ms: 1\r\nconnection: close\r\n");
        write!(stream, "HTTP/1.1 {status} Scripted\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).ok()
    }

    fn reply_to(&self, request: &Request) -> (u16, String) {
        let error = |status: u16, message: &str| (status, json!({"error": {"message": message}}).to_string());
        if !["/v1/messages", "/v1/chat/completions", "/v1/responses"].contains(&&*request.path) {
            return error(404, "no such path");
        }
        if let Some(fault) = request.fault() {
            return error(400, fault);
        }
        let script = self.script.lock().unwrap().clone();
        let read = request.tokens().min(self.window.load(Ordering::SeqCst));
        match script(request) {
            Say::Status(status) => error(status, &format!("scripted failure for {:?}", request.key())),
            say => (200, reply(request, say, read)),
        }
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let (path, headers) = read_head::<BTreeMap<_, _>>(&mut reader)?;
    let body = serde_json::from_reader(reader.take(headers.get("content-length")?.parse().ok()?)).ok()?;
    Some(Request { path, headers, body })
}
