//! Carries bytes between two sockets.

use std::io::{self, Write};
use std::net::Shutdown;
use std::thread;

use socket2::Socket;

/// Returns once both directions have ended.
pub fn relay(client: &Socket, server: &Socket) -> io::Result<()> {
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pump(client, server))?;
        pump(server, client);
        Ok(())
    })
}

/// An orderly end is passed on as one. A failure ends the other direction too.
fn pump(mut from: &Socket, mut to: &Socket) {
    if io::copy(&mut from, &mut to).and_then(|_| to.flush()).is_ok() {
        let _ = to.shutdown(Shutdown::Write);
    } else {
        let _ = (to.shutdown(Shutdown::Both), from.shutdown(Shutdown::Both));
    }
}
