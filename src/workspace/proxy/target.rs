//! Where a request to the proxy wants to go.

use hyper::header::USER_AGENT;
use hyper::{Method, Request};

pub struct ProxyTarget {
    pub host: String,
    pub port: u16,
    pub is_tunnel: bool,
    pub is_from_java: bool,
}

impl ProxyTarget {
    /// `None` unless it is a `CONNECT`, or a request for an `http://` URL.
    pub fn of<B>(request: &Request<B>) -> Option<Self> {
        let uri = request.uri();
        let is_tunnel = request.method() == Method::CONNECT;
        let port = match uri.scheme_str() {
            _ if is_tunnel => uri.port_u16()?,
            Some("http") => uri.port_u16().unwrap_or(80),
            _ => return None,
        };
        let agent = request.headers().get(USER_AGENT).and_then(|agent| agent.to_str().ok());
        let is_from_java = agent.is_some_and(|agent| agent.contains("Java"));
        Some(Self { host: bare(uri.host()?), port, is_tunnel, is_from_java })
    }
}

pub fn bare(host: &str) -> String {
    host.trim_start_matches('[').trim_end_matches(']').to_ascii_lowercase()
}
