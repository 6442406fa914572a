//! The HTTP proxy that exists only during setup, and leads only to `setupHosts`.

mod authority;
pub mod head;
mod intercept;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::thread::{self, Scope};
use std::time::Duration;

use hyper::StatusCode;
use parking_lot::{Mutex, MutexGuard};
use socket2::Socket;

pub use self::intercept::Interceptor;
use super::DialError;
use super::relay::relay;
use crate::platform::accept_soon;
use crate::review::policy::hosts;
use crate::review::text;

/// Each connection costs two threads. Further ones wait in the listener's queue.
const CONNECTIONS: usize = 256;
const DENIALS: usize = 20;
const PAUSE: Duration = Duration::from_millis(10);
const TUNNEL_IS_OPEN: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

pub type Dial<'a> = &'a (dyn Fn(&str, u16) -> Result<TcpStream, DialError> + Sync);

struct Proxy<'a> {
    listener: Socket,
    hosts: &'a [String],
    dial: Dial<'a>,
    interceptor: Option<&'a Interceptor>,
    state: Mutex<ProxyState>,
}

#[derive(Default)]
struct ProxyState {
    closed: bool,
    /// Both sockets of each connection.
    open: HashMap<u64, Vec<Arc<Socket>>>,
    denials: BTreeSet<String>,
}

/// Serves while `work` runs, then closes every connection. Also says which hosts were not to be had, and why.
pub fn during<T>(
    listener: Socket,
    hosts: &[String],
    dial: Dial,
    interceptor: Option<&Interceptor>,
    work: impl FnOnce() -> T,
) -> (T, Vec<String>) {
    let proxy = Proxy { listener, hosts, dial, interceptor, state: Mutex::default() };
    let result = thread::scope(|scope| {
        let _closer = Closer(&proxy);
        scope.spawn(|| proxy.accept_all(scope));
        work()
    });
    let denials = proxy.state().denials.iter().cloned().collect();
    (result, denials)
}

/// Closes on a panic too, since the scope would otherwise wait for ever.
struct Closer<'a>(&'a Proxy<'a>);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.closed = true;
        for socket in state.open.values().flatten().map(Arc::as_ref).chain([&self.0.listener]) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Proxy<'_> {
    fn state(&self) -> MutexGuard<'_, ProxyState> {
        self.state.lock()
    }

    fn accept_all<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        for id in (0..).take_while(|_| !self.state().closed) {
            let has_room = self.state().open.len() < CONNECTIONS;
            let Some(Ok(client)) = has_room.then(|| accept_soon(&self.listener)) else {
                thread::sleep(PAUSE);
                continue;
            };
            let Ok(client) = self.track(id, client) else { return };
            let serve = move || {
                let _ = self.serve(id, &client);
                self.state().open.remove(&id);
            };
            if thread::Builder::new().spawn_scoped(scope, serve).is_err() {
                self.state().open.remove(&id);
            }
        }
    }

    /// Fails once the proxy has closed, so that no socket slips past its closing.
    fn track(&self, id: u64, socket: Socket) -> io::Result<Arc<Socket>> {
        let (mut state, socket) = (self.state(), Arc::new(socket));
        if state.closed {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        state.open.entry(id).or_default().push(socket.clone());
        Ok(socket)
    }

    /// One connection leads to one host, whatever else the client sends on it.
    fn serve(&self, id: u64, mut client: &Socket) -> io::Result<()> {
        let mut from_client = BufReader::new(client);
        let Some(target) = head::target(&head::read(&mut from_client)?) else {
            return answer(client, (400, "this proxy takes CONNECT, or a request for an http:// URL".to_owned()));
        };
        let deny = |error: &DialError| self.deny(&format!("{}:{}", text::head(&target.host, 260), target.port), error);
        if !hosts::allows(self.hosts, &target.host, target.port) {
            return answer(client, deny(&DialError::Refused("add it to `workspace.setupHosts`".to_owned())));
        }
        let received = [target.forwarded.as_deref().unwrap_or_default(), from_client.buffer()].concat();
        let is_tunnel = target.forwarded.is_none();
        if let Some(interceptor) = self.interceptor
            && let Some(registry) = interceptor.registry_at(&target)
        {
            if is_tunnel {
                client.write_all(TUNNEL_IS_OPEN)?;
            }
            return interceptor.serve(client, received, registry, &deny);
        }
        let server = match (self.dial)(&target.host, target.port) {
            Ok(server) => self.track(id, server.into())?,
            Err(error) => return answer(client, deny(&error)),
        };
        let mut server = &*server;
        server.set_read_timeout(None)?;
        server.set_write_timeout(None)?;
        server.write_all(&received)?;
        if !is_tunnel {
            return relay(client, server, head::ClosingResponse::new(server));
        }
        client.write_all(TUNNEL_IS_OPEN)?;
        relay(client, server, server)
    }

    /// Notes the error, and gives the status and the text to answer with.
    fn deny(&self, address: &str, error: &DialError) -> (u16, String) {
        let (status, denial) = match error {
            DialError::Refused(why) => (403, format!("was refused {address} ({why})")),
            DialError::Unreachable(why) => (502, format!("could not reach {address} ({why})")),
        };
        let message = format!("setup {denial}");
        let mut state = self.state();
        if state.denials.len() < DENIALS {
            state.denials.insert(denial);
        }
        (status, message)
    }
}

fn answer(mut client: &Socket, (status, message): (u16, String)) -> io::Result<()> {
    let status = StatusCode::from_u16(status).map_err(io::Error::other)?;
    let length = message.len() + 1;
    let response = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{message}\n");
    client.write_all(response.as_bytes())
}
