//! The trusted end of the shim's channel. Whatever arrives may be hostile, so size and time are bounded.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::wire::{self, FrameKind, ShimReply};

/// Lets a shim that stops a script at the deadline say so.
const GRACE: Duration = Duration::from_secs(2);

pub struct Channel {
    stream: UnixStream,
    pub deadline: Instant,
}

impl Channel {
    pub fn new(stream: UnixStream, deadline: Instant) -> io::Result<Self> {
        stream.set_nonblocking(false)?;
        Ok(Self { stream, deadline })
    }

    /// Hands each output frame to `output`, up to the reply.
    pub fn reply<T: DeserializeOwned>(&mut self, mut output: impl FnMut(FrameKind, &[u8])) -> io::Result<ShimReply<T>> {
        loop {
            match wire::receive(self)? {
                (FrameKind::Message, json) => return Ok(serde_json::from_slice(&json)?),
                (kind, bytes) => output(kind, &bytes),
            }
        }
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = (self.deadline + GRACE).saturating_duration_since(Instant::now());
        if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
