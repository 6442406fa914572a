//! Serves a workload's connections while one of its scripts runs.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use hyper::server::conn::http1;
use socket2::Socket;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::platform::accept_soon;

const PAUSE: Duration = Duration::from_millis(10);

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a thread can start"));

/// It also stands for a TCP socket, which is read and written in the same way.
pub type Connection = tokio::net::UnixStream;

pub fn connection(socket: impl Into<OwnedFd>) -> io::Result<Connection> {
    let stream = std::os::unix::net::UnixStream::from(socket.into());
    stream.set_nonblocking(true)?;
    Connection::from_std(stream)
}

pub fn http() -> http1::Builder {
    let mut server = http1::Builder::new();
    // BusyBox's wget ends its side of the connection once it has asked.
    server.half_close(true);
    server
}

/// Serves while `work` runs, then closes every connection. Those beyond `at_once` wait in the listener's queue.
///
/// Each has a thread of its own, so `serve` may use `block_in_place`.
pub fn during<T>(
    listener: &Socket,
    at_once: usize,
    serve: impl AsyncFn(Connection) + Sync,
    work: impl FnOnce() -> T,
) -> T {
    let closed = CancellationToken::new();
    let open = AtomicUsize::new(0);
    let serve_one = |client: Socket| {
        RUNTIME.block_on(closed.run_until_cancelled(async {
            if let Ok(client) = connection(client) {
                serve(client).await;
            }
        }));
        open.fetch_sub(1, Ordering::SeqCst);
    };
    thread::scope(|scope| {
        let _closer = Closer { listener, closed: &closed };
        scope.spawn(|| {
            while !closed.is_cancelled() {
                let has_room = open.load(Ordering::SeqCst) < at_once;
                let Some(Ok(client)) = has_room.then(|| accept_soon(listener)) else {
                    thread::sleep(PAUSE);
                    continue;
                };
                open.fetch_add(1, Ordering::SeqCst);
                if thread::Builder::new().spawn_scoped(scope, || serve_one(client)).is_err() {
                    open.fetch_sub(1, Ordering::SeqCst);
                }
            }
        });
        work()
    })
}

/// Closes on a panic too, since the scope would otherwise wait for ever.
struct Closer<'a> {
    listener: &'a Socket,
    closed: &'a CancellationToken,
}

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.closed.cancel();
        _ = self.listener.shutdown(Shutdown::Both);
    }
}
