//! The HTTP proxy that exists only during setup, and leads only to `setupHosts`.

mod authority;
mod intercept;
mod target;

use std::collections::BTreeSet;
use std::net::TcpStream;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderMap};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use socket2::Socket;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::task::block_in_place;
use url::Url;

pub use self::intercept::Interceptor;
use self::target::ProxyTarget;
use super::DialError;
use super::server::{self, Connection};
use crate::review::policy::hosts;
use crate::review::text;

const CONNECTIONS: usize = 256;
const DENIALS: usize = 20;
const BUFFER_BYTES: usize = 32 << 10;
const HOP_HEADERS: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "proxy-authorization"];

pub type Dial<'a> = &'a (dyn Fn(&str, u16) -> Result<TcpStream, DialError> + Sync);

struct Proxy<'a> {
    hosts: &'a [String],
    dial: Dial<'a>,
    interceptor: Option<&'a Interceptor>,
    denials: Mutex<BTreeSet<String>>,
}

enum Destination<'a> {
    Server(Connection),
    Registry(&'a Interceptor, &'a Url),
}

/// It starts once the answer to its `CONNECT` is sent.
struct Tunnel<'a> {
    client: OnUpgrade,
    target: ProxyTarget,
    destination: Destination<'a>,
}

/// Serves while `work` runs, then closes every connection. Also says which hosts were not to be had, and why.
pub fn during<T>(
    listener: Socket,
    hosts: &[String],
    dial: Dial,
    interceptor: Option<&Interceptor>,
    work: impl FnOnce() -> T,
) -> (T, Vec<String>) {
    let proxy = Proxy { hosts, dial, interceptor, denials: Mutex::default() };
    let result = server::during(&listener, CONNECTIONS, async |client| _ = proxy.serve(client).await, work);
    (result, proxy.denials.into_inner().into_iter().collect())
}

impl<'a> Proxy<'a> {
    async fn serve(&self, client: Connection) -> anyhow::Result<()> {
        let tunnel = Mutex::new(None);
        let answer = service_fn(|request| async { anyhow::Ok(self.answer(request, &tunnel).await) });
        server::http().serve_connection(TokioIo::new(client), answer).with_upgrades().await?;
        let Some(Tunnel { client, target, destination }) = tunnel.into_inner() else { return Ok(()) };
        let mut client = TokioIo::new(client.await?);
        match destination {
            Destination::Server(mut server) => {
                copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER_BYTES, BUFFER_BYTES).await?;
            }
            Destination::Registry(interceptor, registry) => {
                interceptor.serve(client, registry, &|error| self.deny(&target, error)).await?;
            }
        }
        Ok(())
    }

    async fn answer(&self, mut request: Request<Incoming>, tunnel: &Mutex<Option<Tunnel<'a>>>) -> Response {
        let Some(target) = ProxyTarget::of(&request) else {
            let message = "this proxy takes CONNECT, or a request for an http:// URL\n";
            return (StatusCode::BAD_REQUEST, message).into_response();
        };
        let answered = match self.reach(&target) {
            Ok(destination) if target.is_tunnel => {
                *tunnel.lock() = Some(Tunnel { client: hyper::upgrade::on(&mut request), target, destination });
                return Response::default();
            }
            Ok(Destination::Server(server)) => forward(request, server).await.map_err(unreachable),
            Ok(Destination::Registry(interceptor, registry)) => interceptor.ask(request, registry).await,
            Err(error) => Err(error),
        };
        answered.unwrap_or_else(|error| self.deny(&target, &error))
    }

    fn reach(&self, target: &ProxyTarget) -> Result<Destination<'a>, DialError> {
        if !hosts::allows(self.hosts, &target.host, target.port) {
            return Err(DialError::Refused("add it to `workspace.setupHosts`".to_owned()));
        }
        if let Some(interceptor) = self.interceptor
            && let Some(registry) = interceptor.registry_at(target)
        {
            return Ok(Destination::Registry(interceptor, registry));
        }
        let server = block_in_place(|| (self.dial)(&target.host, target.port))?;
        server::connection(server).map(Destination::Server).map_err(unreachable)
    }

    /// Notes the error, and gives the answer to it.
    fn deny(&self, target: &ProxyTarget, error: &DialError) -> Response {
        let address = format!("{}:{}", text::head(&target.host, 260), target.port);
        let (status, denial) = match error {
            DialError::Refused(why) => (StatusCode::FORBIDDEN, format!("was refused {address} ({why})")),
            DialError::Unreachable(why) => (StatusCode::BAD_GATEWAY, format!("could not reach {address} ({why})")),
        };
        let message = format!("setup {denial}\n");
        let mut denials = self.denials.lock();
        if denials.len() < DENIALS {
            denials.insert(denial);
        }
        (status, message).into_response()
    }
}

fn unreachable(error: impl ToString) -> DialError {
    DialError::Unreachable(error.to_string())
}

/// Sends a plain request on to the server that its URL names.
async fn forward(mut request: Request<Incoming>, server: Connection) -> anyhow::Result<Response> {
    let uri = request.uri().clone();
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    *request.uri_mut() = uri.path_and_query().map_or("/", |path| path.as_str()).parse()?;
    request.headers_mut().insert(HOST, host.parse()?);
    remove_hop_headers(request.headers_mut());

    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(server)).await?;
    tokio::spawn(connection);
    let mut response = sender.send_request(request).await?;
    remove_hop_headers(response.headers_mut());
    Ok(response.map(Body::new))
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}
