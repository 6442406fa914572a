//! A running workspace, as its reviewer sees it.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

use super::channel::Channel;
use super::local::Tenancy;
pub use super::wire::Ending;
use super::wire::{self, CHUNK_BYTES, DataWriter, FrameKind, Hello, ScriptRequest, ShimReply, ShimRequest, Variables};
use super::{HOME, SOURCE, cache, environment};
use crate::review::outcome::evidence::Evidence;
use crate::review::outcome::{Cause, OUTPUT_BYTES};
use crate::review::reason::Reason;
use crate::review::text::{self, plain};

/// More than an outcome keeps, so that a secret cut here is cut away later.
const TAIL_BYTES: usize = 8 * OUTPUT_BYTES;

/// A sandbox with a shim in it. Paths are the sandbox's, absolute or from its root. Dropping it ends the workload.
///
/// Every call fails with `TimedOut` after the deadline, and with `WorkloadLost` once the shim is gone.
pub struct Workspace {
    channel: Channel,
    root: String,
    own_paths: Regex,
    /// What every script is given.
    pub(super) variables: Variables,
    /// Where scripts run, from the repository's root: empty, or with a closing slash.
    pub(super) dir: String,
    pub(super) evidence: Option<Arc<Mutex<Evidence>>>,
    /// Must succeed before any script runs.
    guard: Box<dyn Fn() -> Result<(), Cause> + Send + Sync>,
    /// After `channel`, whose closing it waits for.
    pub(super) tenancy: Option<Tenancy>,
}

/// Something to run with `sh -ec`.
#[derive(Default)]
pub struct Script<'a> {
    pub text: &'a str,
    pub variables: Variables,
    /// Keeps this many bytes of standard output, from its start.
    pub stdout_limit: Option<usize>,
    /// Stops it before the workspace's deadline.
    pub time_limit: Option<Duration>,
    /// Keeps it out of the log, for a script that only our own code reads.
    pub is_quiet: bool,
}

pub struct Ran {
    pub ending: Ending,
    /// The end of standard output and error, with no colors and no path of the sandbox. It is not masked.
    pub output: String,
    pub stdout: Vec<u8>,
}

impl Ending {
    /// The exit code, or why there is none.
    pub fn code(self) -> Result<i32, Cause> {
        let (reason, message) = match self {
            Self::Exited(code) => return Ok(code),
            Self::TimedOut => (Reason::TimedOut, "it did not finish in time; make it faster, or raise its `timeout`"),
            Self::OutOfMemory => (Reason::OutOfMemory, "it ran out of memory; raise `workspace.resources.memory`"),
            Self::Lost => (Reason::WorkloadLost, "its sandbox ended early; see its output, and check its memory limit"),
        };
        Err(Cause::new(reason, message))
    }

    fn of(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::TimedOut,
            _ => Self::Lost,
        }
    }
}

impl Workspace {
    /// Waits for the shim's greeting on `stream`. No code under review may have run yet.
    pub fn attach(stream: UnixStream, deadline: Instant) -> Result<Self, Cause> {
        let mut channel = Channel::new(stream, deadline).map_err(broken)?;
        let Hello { root, variables } = answered(channel.reply(|_, _| ()), "start the shim")?;
        let pattern = format!(r"(^|[^\w./-]|file://){}/(?:({SOURCE})|{HOME})(/|\b)", regex::escape(&root));
        let own_paths = Regex::new(&pattern);
        let own_paths = own_paths.map_err(|error| broken(io::Error::other(error)))?;
        let variables = environment::standard(&root, &variables);
        let guard = Box::new(|| Ok(()));
        Ok(Self { channel, root, own_paths, variables, dir: String::new(), evidence: None, guard, tenancy: None })
    }

    /// No script runs unless `guard` allows it.
    pub fn guarded_by(mut self, guard: impl Fn() -> Result<(), Cause> + Send + Sync + 'static) -> Self {
        self.guard = Box::new(guard);
        self
    }

    /// As [`Self::attach`], to a shim that has served a workspace. It first empties its root and these folders.
    pub fn attach_again(mut stream: UnixStream, folders: &[&str], deadline: Instant) -> Result<Self, Cause> {
        let folders = folders.iter().map(ToString::to_string).collect();
        wire::send_message(&mut stream, &ShimRequest::Reset { folders }).map_err(broken)?;
        Self::attach(stream, deadline)
    }

    /// The root's absolute path in the sandbox.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// Where scripts run, from the repository's root: empty, or with a closing slash.
    pub fn dir(&self) -> &str {
        &self.dir
    }

    /// The text as it would read in any other sandbox: it has no colors, the checkout's paths are relative, and home is `~`.
    pub fn portable(&self, text: &str) -> String {
        let replace = |found: &Captures| {
            let before = found[1].strip_suffix("file://").unwrap_or(&found[1]);
            match (found.get(2), &found[3]) {
                (Some(_), "/") => before.to_owned(),
                (Some(_), _) => format!("{before}."),
                (None, slash) => format!("{before}~{slash}"),
            }
        };
        let text = if text.contains('\x1b') { plain(text.as_bytes()) } else { text.to_owned() };
        self.own_paths.replace_all(&text, replace).into_owned()
    }

    /// Unpacks the tar stream that `pack` writes.
    pub fn unpack(&mut self, dir: &str, pack: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> Result<(), Cause> {
        self.upload(&ShimRequest::Unpack { dir: dir.to_owned(), keep_times: false }, "unpack the checkout", pack)
    }

    /// Writes those of the paths that exist as a tar stream.
    pub(super) fn pack(&mut self, paths: &[String], out: &mut dyn Write) -> Result<(), Cause> {
        let mut written = Ok(());
        let reply = self.exchange(&ShimRequest::Pack { paths: paths.to_vec() }, |_, chunk| {
            if written.is_ok() {
                written = out.write_all(chunk);
            }
        });
        answered::<()>(reply, "pack its files")?;
        written.map_err(cache::failed)
    }

    pub fn write(&mut self, path: &str, bytes: &[u8]) -> Result<(), Cause> {
        let fill = |out: &mut dyn Write| out.write_all(bytes).map_err(broken);
        self.upload(&ShimRequest::Write { path: path.to_owned() }, &format!("write {path}"), fill)
    }

    /// The first `limit` bytes of a regular file, or `None` if nothing has that name.
    pub fn read(&mut self, path: &str, limit: usize) -> Result<Option<Vec<u8>>, Cause> {
        let mut bytes = Vec::new();
        let request = ShimRequest::Read { path: path.to_owned(), limit: limit as u64 };
        let reply = self.exchange(&request, |_, chunk| keep_start(&mut bytes, chunk, limit));
        Ok(answered::<bool>(reply, &format!("read {path}"))?.then_some(bytes))
    }

    /// As [`Self::read`], by its path from the repository's root.
    pub fn read_source(&mut self, path: &str, limit: usize) -> Result<Option<Vec<u8>>, Cause> {
        self.read(&format!("{SOURCE}/{path}"), limit)
    }

    pub fn has_source(&mut self, path: &str) -> Result<bool, Cause> {
        self.exists(&format!("{SOURCE}/{path}"))
    }

    /// The absolute path, in the sandbox, of a file of the checkout.
    pub fn source_path(&self, path: &str) -> String {
        format!("{}/{SOURCE}/{path}", self.root)
    }

    pub fn exists(&mut self, path: &str) -> Result<bool, Cause> {
        self.call(&ShimRequest::Exists { path: path.to_owned() }, &format!("look for {path}"))
    }

    /// Removes a file or link, if there is one.
    pub fn remove_file(&mut self, path: &str) -> Result<(), Cause> {
        self.call(&ShimRequest::Remove { path: path.to_owned(), recursive: false }, &format!("remove {path}"))
    }

    /// As [`Self::remove_file`], or a folder with all that it holds.
    pub fn remove_all(&mut self, path: &str) -> Result<(), Cause> {
        self.call(&ShimRequest::Remove { path: path.to_owned(), recursive: true }, &format!("remove {path}"))
    }

    /// Returns once the shim is the workload's only process.
    pub fn kill_others(&mut self) -> Result<(), Cause> {
        self.call(&ShimRequest::KillOthers, "stop its processes")
    }

    /// Fails only if the script could not start. What it leaves in the background goes on.
    pub fn run(&mut self, script: Script) -> Result<Ran, Cause> {
        (self.guard)()?;
        let left = self.time_left();
        let request = ShimRequest::Run(ScriptRequest {
            script: script.text.replace("\r\n", "\n"),
            dir: format!("{SOURCE}/{}", self.dir),
            variables: self.variables.clone().into_iter().chain(script.variables).collect(),
            stdout_apart: script.stdout_limit.is_some(),
            limit: script.time_limit.map_or(left, |limit| limit.min(left)),
        });
        let (mut tail, mut stdout) = (VecDeque::new(), Vec::new());
        let evidence = self.evidence.clone().filter(|_| !script.is_quiet);
        let mut heading = format!("\n$ {}\n", script.text.trim());
        let reply = self.exchange(&request, |kind, chunk| {
            if let Some(evidence) = evidence.as_ref().filter(|_| !chunk.is_empty()) {
                evidence.lock().log(&[std::mem::take(&mut heading).as_bytes(), chunk].concat());
            }
            tail.extend(chunk);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            if kind == FrameKind::Data {
                keep_start(&mut stdout, chunk, script.stdout_limit.unwrap_or(0));
            }
        });
        let reply = reply.unwrap_or_else(|error| Ok(Ending::of(&error)));
        let ending = answered(Ok(reply), "start /bin/sh, which the image must have")?;
        Ok(Ran { ending, output: self.portable(&plain(tail.make_contiguous())), stdout })
    }

    /// As [`Self::run`], and fails too if the workspace is lost or its own time is up.
    pub fn run_within(&mut self, script: Script) -> Result<Ran, Cause> {
        let ran = self.run(script)?;
        if ran.ending == Ending::Lost || self.time_left().is_zero() {
            ran.ending.code()?;
        }
        Ok(ran)
    }

    pub fn time_left(&self) -> Duration {
        self.channel.deadline.saturating_duration_since(Instant::now())
    }

    /// Whether what runs here is kept from the user's own files.
    pub fn is_confined(&self) -> bool {
        self.tenancy.as_ref().is_none_or(|tenancy| !tenancy.is_bare)
    }

    pub(super) fn call<T: DeserializeOwned>(&mut self, request: &ShimRequest, action: &str) -> Result<T, Cause> {
        answered(self.exchange(request, |_, _| ()), action)
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &ShimRequest,
        output: impl FnMut(FrameKind, &[u8]),
    ) -> io::Result<ShimReply<T>> {
        wire::send_message(&mut self.channel, request)?;
        self.channel.reply(output)
    }

    pub(super) fn upload(
        &mut self,
        request: &ShimRequest,
        action: &str,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        wire::send_message(&mut self.channel, request).map_err(broken)?;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, DataWriter(&mut self.channel));
        let filled = fill(&mut out);
        out.into_inner().map_err(|error| broken(error.into_error()))?;
        wire::send(&mut self.channel, FrameKind::Data, &[]).map_err(broken)?;
        let reply = self.channel.reply(|_, _| ());
        filled.and(answered(reply, action))
    }
}

/// Unmounting an overlay flushes the whole file system under it. With only the shim left, nobody need wait for that.
impl Drop for Workspace {
    fn drop(&mut self) {
        if self.tenancy.as_ref().is_none_or(|tenancy| tenancy.layers.is_empty()) {
            return;
        }
        self.channel.deadline = Instant::now();
        if self.kill_others().is_ok() {
            self.tenancy.iter_mut().for_each(Tenancy::kill);
        }
    }
}

fn answered<T>(reply: io::Result<ShimReply<T>>, action: &str) -> Result<T, Cause> {
    let failed =
        |error: String| Cause::new(Reason::WorkspaceFailed, format!("cannot {action}: {}", text::head(&error, 4096)));
    reply.map_err(broken)?.map_err(failed)
}

fn broken(error: io::Error) -> Cause {
    Ending::of(&error).code().expect_err("a broken channel has no exit code")
}

fn keep_start(kept: &mut Vec<u8>, chunk: &[u8], limit: usize) {
    kept.extend_from_slice(&chunk[..chunk.len().min(limit - kept.len())]);
}
