//! What the shim and its caller say: frames of a kind byte, a length and a payload.
//!
//! The shim opens with [`Hello`]. Then each request gets any number of output frames and one [`ShimReply`].

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use crate::review::policy::WarmUp;

const FRAME_BYTES: usize = 4 << 20;
pub const CHUNK_BYTES: usize = 64 << 10;

pub type Variables = BTreeMap<String, String>;
pub type ShimReply<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// A request or reply, in JSON.
    Message,
    /// Part of a file, or of standard output where that is kept apart. An empty one ends an upload.
    Data,
    /// Other output.
    Log,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub root: String,
    /// The image's variables, which every script inherits.
    pub variables: Variables,
}

/// Paths are absolute, or read from the root.
#[derive(Debug, Serialize, Deserialize)]
pub enum ShimRequest {
    /// Followed by an upload.
    Unpack {
        dir: String,
        keep_times: bool,
    },
    /// Followed by an upload of what `Pack` sent.
    UnpackEntry,
    /// Followed by an upload, whose files are removed from `dir`.
    RemoveArchived {
        dir: String,
    },
    /// Sends those of the paths that exist, as a tar stream.
    Pack {
        paths: Vec<String>,
    },
    /// Kills every process, empties the root and these folders, and greets anew.
    Reset {
        folders: Vec<String>,
    },
    /// Followed by an upload.
    Write {
        path: String,
    },
    /// Sends up to `limit` bytes, and says whether there was such a file.
    Read {
        path: String,
        limit: u64,
    },
    /// Up to `limit` regular files that match, each with its path from `dir` and its size.
    List {
        dir: String,
        patterns: Vec<String>,
        limit: usize,
    },
    Exists {
        path: String,
    },
    Remove {
        path: String,
        recursive: bool,
    },
    Save {
        folders: Vec<String>,
    },
    /// Makes `to` what the folder `from` was when it was saved.
    Restore {
        from: String,
        to: String,
    },
    Run(ScriptRequest),
    KillOthers,
    Listening {
        port: u16,
        warm_up: Option<WarmUp>,
    },
    /// Opens a port on loopback that leads to this unix socket.
    Forward {
        socket: String,
    },
    /// The same, where no socket of the caller's can be reached.
    ForwardToCarriers,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CarriedPort {
    pub for_clients: u16,
    /// For `reviewrun-shim --carry`.
    pub for_carriers: u16,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ScriptRequest {
    pub script: String,
    pub dir: String,
    pub variables: Variables,
    pub stdout_apart: bool,
    pub limit: std::time::Duration,
}

/// How a script ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// A signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut,
    /// The kernel killed some process of the workload for memory, so no exit code can be believed.
    OutOfMemory,
    /// The shim is gone, or broke the protocol.
    Lost,
}

pub fn send(out: &mut impl Write, kind: FrameKind, payload: &[u8]) -> io::Result<()> {
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    out.write_all(&[&[kind as u8][..], &length.to_be_bytes(), payload].concat())
}

pub fn send_message(out: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    send(out, FrameKind::Message, &serde_json::to_vec(message)?)
}

pub fn receive(input: &mut impl Read) -> io::Result<(FrameKind, Vec<u8>)> {
    let mut header = [0; 5];
    input.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    let kind = [FrameKind::Message, FrameKind::Data, FrameKind::Log].into_iter().find(|&kind| kind as u8 == tag);
    let length = u32::from_be_bytes(length) as usize;
    let kind = kind.filter(|_| length <= FRAME_BYTES).ok_or(io::ErrorKind::InvalidData)?;
    let mut payload = vec![0; length];
    input.read_exact(&mut payload)?;
    Ok((kind, payload))
}

/// Sends all that is written to it as data frames.
pub struct DataWriter<W>(pub W);

impl<W: Write> Write for DataWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        if !chunk.is_empty() {
            send(&mut self.0, FrameKind::Data, chunk)?;
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Reads data frames up to the empty one.
pub struct Upload<R> {
    input: R,
    chunk: io::Cursor<Vec<u8>>,
    ended: bool,
}

impl<R: Read> Upload<R> {
    pub fn new(input: R) -> Self {
        Self { input, chunk: io::Cursor::default(), ended: false }
    }
}

impl<R: Read> Read for Upload<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.ended && self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let (_, payload) = receive(&mut self.input)?;
            self.ended = payload.is_empty();
            self.chunk = io::Cursor::new(payload);
        }
        self.chunk.read(buffer)
    }
}
