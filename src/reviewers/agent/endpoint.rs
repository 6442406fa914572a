//! The model's server as an agent CLI sees it, on loopback. It passes on only what a review needs.

use std::time::Duration;

use axum::body::Body;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, RETRY_AFTER, UPGRADE};
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use socket2::Socket;
use tokio::task::block_in_place;

use super::allowed::confined;
use crate::model::{Model, ModelResponse, Route};
use crate::review::outcome::Cause;
use crate::review::policy::ModelApi;
use crate::review::reason::Reason;
use crate::workspace::server;

const CALLS_AT_ONCE: usize = 4;
/// Below what the gateway takes.
const BODY_BYTES: usize = 3 << 20;
/// A client that stays silent must give up its place.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Calls {
    pub answered: u32,
    /// Why the last call failed, if it did. A CLI may well go on to say that it found nothing.
    pub failure: Option<Cause>,
}

impl Calls {
    fn note(&mut self, sent: &Result<ModelResponse, Cause>, model: Model) {
        let failure = match sent {
            Ok(response) if response.is_success() => None,
            Ok(response) => Some(response.cause(model.config)),
            Err(cause) => Some(cause.clone()),
        };
        if failure.is_none() {
            self.answered += 1;
        }
        // After these something went unread, whatever smaller calls follow.
        let is_lasting = |cause: &Cause| [Reason::BudgetExhausted, Reason::PromptCut].contains(&cause.reason);
        if !self.failure.as_ref().is_some_and(is_lasting) {
            self.failure = failure;
        }
    }
}

struct CliCall {
    route: Route,
    body: Map<String, Value>,
    beta: Option<String>,
}

pub fn base_url(api: ModelApi, port: u16) -> String {
    format!("http://127.0.0.1:{port}{}", if api == ModelApi::Anthropic { "" } else { "/v1" })
}

/// Serves while `work` runs.
pub fn during<T>(listener: &Socket, model: Model, work: impl FnOnce() -> T) -> (T, Calls) {
    let calls = Mutex::default();
    let serve = async |client| {
        let answer = service_fn(|request| async {
            let response = match read(request, model.config.api).await {
                Ok(call) => block_in_place(|| send(call, model, &calls)),
                Err(refusal) => refusal,
            };
            http_response(response)
        });
        let mut http = server::http();
        http.keep_alive(false).timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        _ = http.serve_connection(TokioIo::new(client), answer).await;
    };
    let result = server::during(listener, CALLS_AT_ONCE, serve, work);
    (result, calls.into_inner())
}

async fn read(request: Request<Incoming>, api: ModelApi) -> Result<CliCall, ModelResponse> {
    let (head, body) = request.into_parts();
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    if header(UPGRADE.as_str()).is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket")) {
        // Codex tries WebSockets seven times, unless it gets this status.
        return Err(refusal(426, "WebSockets are not served here"));
    }
    let body = Limited::new(body, BODY_BYTES).collect().await.ok();
    let route =
        Route::of(api).iter().find(|route| head.method == Method::POST && head.uri.path().ends_with(route.path()));
    let route = *route.ok_or_else(|| refusal(404, "only model calls are served here"))?;
    let body = body.and_then(|body| serde_json::from_slice(&body.to_bytes()).ok());
    let body = body.ok_or_else(|| refusal(404, "send a JSON object of at most 3 MiB"))?;
    Ok(CliCall { route, body, beta: header("anthropic-beta").map(str::to_owned) })
}

fn send(CliCall { route, body, beta }: CliCall, model: Model, calls: &Mutex<Calls>) -> ModelResponse {
    let mut body = confined(route, body);
    body["model"] = json!(model.config.name);
    let sent = model.send(route, body, beta);
    calls.lock().note(&sent, model);
    sent.unwrap_or_else(|cause| {
        refusal(if cause.reason == Reason::ModelUnreachable { 502 } else { 400 }, &cause.message)
    })
}

fn http_response(response: ModelResponse) -> hyper::http::Result<Response<Body>> {
    let mut head = Response::builder().status(response.status).header(CONTENT_TYPE, response.content_type);
    if let Some(pause) = response.retry_after {
        head = head.header(RETRY_AFTER, pause.as_secs());
    }
    head.body(response.body.into())
}

fn refusal(status: u16, message: &str) -> ModelResponse {
    let body = json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string();
    ModelResponse { status, content_type: "application/json".to_owned(), body, ..ModelResponse::default() }
}
