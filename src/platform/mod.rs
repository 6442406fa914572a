//! All that differs between Linux and macOS. No other folder asks which one it is built for.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test))]
mod process_table;

use std::io;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::Socket;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(target_os = "macos")]
pub use self::macos::*;

const ACCEPT_PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// The next connection, or an error after a moment. Only on Linux does shutting a listener down end a blocking `accept`.
pub fn accept_soon(listener: &Socket) -> io::Result<Socket> {
    listener.set_nonblocking(true)?;
    poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&ACCEPT_PATIENCE))?;
    let (client, _) = listener.accept()?;
    // On macOS it inherits the listener's mode.
    client.set_nonblocking(false)?;
    Ok(client)
}
