//! The model's server as an agent CLI sees it, on loopback. It passes on only what a review needs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use socket2::Socket;

use super::allowed::confined;
use crate::model::{Model, ModelResponse, Route};
use crate::platform::accept_soon;
use crate::review::outcome::Cause;
use crate::review::policy::ModelApi;
use crate::review::reason::Reason;

const CALLS_AT_ONCE: usize = 4;
const HEAD_BYTES: u64 = 32 << 10;
/// Below what the gateway takes.
const BODY_BYTES: u64 = 3 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Calls {
    pub answered: u32,
    /// Why the last call failed, if it did. A CLI may well go on to say that it found nothing.
    pub failure: Option<Cause>,
}

pub fn base_url(api: ModelApi, port: u16) -> String {
    format!("http://127.0.0.1:{port}{}", if api == ModelApi::Anthropic { "" } else { "/v1" })
}

/// Serves while `work` runs.
pub fn during<T>(listener: &Socket, model: Model, work: impl FnOnce() -> T) -> (T, Calls) {
    struct Closer<'a>(&'a Socket, &'a AtomicBool);
    impl Drop for Closer<'_> {
        fn drop(&mut self) {
            self.1.store(true, Ordering::SeqCst);
            _ = self.0.shutdown(Shutdown::Both);
        }
    }
    let (calls, closed) = (Mutex::default(), AtomicBool::new(false));
    let result = thread::scope(|scope| {
        let _closer = Closer(listener, &closed);
        for _ in 0..CALLS_AT_ONCE {
            scope.spawn(|| {
                while !closed.load(Ordering::SeqCst) {
                    _ = accept_soon(listener).and_then(|client| serve(&client, model, &calls));
                }
            });
        }
        work()
    });
    (result, calls.into_inner())
}

fn serve(mut client: &Socket, model: Model, calls: &Mutex<Calls>) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let response = match read(client, model.config.api) {
        // Codex tries WebSockets seven times, unless it gets this status.
        Err(error) if error.kind() == io::ErrorKind::Unsupported => refusal(426, &error.to_string()),
        Err(error) => refusal(404, &error.to_string()),
        Ok((route, body, beta)) => {
            let mut body = confined(route, body);
            body["model"] = json!(model.config.name);
            let sent = model.send(route, body, beta);
            let mut calls = calls.lock();
            calls.answered += u32::from(sent.as_ref().is_ok_and(ModelResponse::is_success));
            // Once the budget has turned a call away or a prompt was cut, something went unread, whatever smaller calls follow.
            if calls
                .failure
                .as_ref()
                .is_none_or(|cause| ![Reason::BudgetExhausted, Reason::PromptCut].contains(&cause.reason))
            {
                calls.failure = sent.as_ref().map_or_else(
                    |cause| Some(cause.clone()),
                    |response| (!response.is_success()).then(|| response.cause(model.config)),
                );
            }
            sent.unwrap_or_else(|cause| {
                refusal(if cause.reason == Reason::ModelUnreachable { 502 } else { 400 }, &cause.message)
            })
        }
    };
    let ModelResponse { status, content_type, retry_after, body, .. } = response;
    let pause = retry_after.map(|pause| format!("retry-after: {}\r\n", pause.as_secs())).unwrap_or_default();
    let head = format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-type: {content_type}\r\n{pause}");
    client.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

fn read(client: &Socket, api: ModelApi) -> io::Result<(Route, Map<String, Value>, Option<String>)> {
    let (mut reader, mut head) = (BufReader::new(client).take(HEAD_BYTES), Vec::new());
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let header = |name: &str| {
        str::from_utf8(request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?.value).ok()
    };
    if header("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket")) {
        return Err(io::Error::new(io::ErrorKind::Unsupported, "WebSockets are not served here"));
    }
    let length = header("content-length").and_then(|length| length.parse().ok()).filter(|&length| length <= BODY_BYTES);
    reader.set_limit(length.unwrap_or(0));
    let body = serde_json::from_reader(reader).ok();
    let path = request.path.unwrap_or_default().split('?').next().unwrap_or_default();
    let route = Route::of(api).iter().find(|route| request.method == Some("POST") && path.ends_with(route.path()));
    let route = *route.ok_or_else(|| io::Error::other("only model calls are served here"))?;
    let body = body.ok_or_else(|| io::Error::other("send a JSON object of at most 3 MiB, with its length"))?;
    Ok((route, body, header("anthropic-beta").map(str::to_owned)))
}

fn refusal(status: u16, message: &str) -> ModelResponse {
    let body = json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string();
    ModelResponse { status, content_type: "application/json".to_owned(), body, ..ModelResponse::default() }
}
