//! The first process of a workload: it does what its channel asks, and ends when that closes.
//!
//! It holds no credential and nothing trusts it. It needs no new thread, so a workload that forks to its limit
//! cannot stop it.

mod files;
mod forward;
mod processes;
mod snapshot;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::Serialize;

pub use self::processes::Processes;
use self::snapshot::WorkspaceSnapshot;
use super::tree::{self, Times};
use super::wire::{self, CHUNK_BYTES, DataWriter, Hello, ShimReply, ShimRequest, Upload};
use crate::platform;
use crate::review::policy::WarmUp;

const CONNECT_PATIENCE: Duration = Duration::from_secs(600);
const CONNECT_PAUSE: Duration = Duration::from_millis(10);

/// Runs a reviewer's scripts inside its sandbox.
#[derive(Debug, clap::Parser)]
#[command(name = "reviewrun-shim")]
pub struct Args {
    /// Speak over this abstract unix socket instead of standard input and output
    #[arg(long, value_name = "NAME")]
    connect: Option<String>,
    /// The writable folder to work in
    #[arg(long, value_name = "DIR", default_value = "/workspace")]
    root: PathBuf,
    /// A read-only folder whose files show through the root
    #[arg(long = "layer", value_name = "DIR")]
    layers: Vec<PathBuf>,
    /// Only join standard input and output to this port of a shim that is running
    #[arg(long, value_name = "PORT")]
    carry: Option<u16>,
}

pub fn main(args: &Args) -> ExitCode {
    let ended = match args.carry {
        Some(port) => forward::carry(port),
        None => serve(args),
    };
    match ended {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("reviewrun-shim: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(args: &Args) -> io::Result<()> {
    // The workload has our user id, and could otherwise trace us or borrow the channel.
    platform::forbid_tracing()?;
    // What the user's shell left open would otherwise lead out of the sandbox.
    close_fds::set_fds_cloexec(3, &[]);
    // The first process of a namespace gets no signal that it does not handle.
    let always = Arc::new(AtomicBool::new(true));
    signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGTERM, 0, always)?;
    let (input, output) = match &args.connect {
        Some(name) => connect(name).and_then(|stream| Ok((stream.try_clone()?, stream)))?,
        None => (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?),
    };
    let root = args.root.canonicalize()?;
    let processes = Processes::adopt()?;
    let (input, output, layers) = (input.into(), output.into(), args.layers.clone());
    let mut shim = Shim { input, output, root, layers, processes, saved: None, limits: limits() };
    let Err(end) = shim.answer_all();
    shim.processes.kill_all()?;
    match end.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
        _ => Err(end),
    }
}

fn connect(name: &str) -> io::Result<OwnedFd> {
    let (address, started) = (platform::abstract_address(name)?, Instant::now());
    loop {
        match UnixStream::connect_addr(&address) {
            Err(_) if started.elapsed() < CONNECT_PATIENCE => thread::sleep(CONNECT_PAUSE),
            result => return result.map(OwnedFd::from),
        }
    }
}

struct Shim {
    input: File,
    output: File,
    root: PathBuf,
    layers: Vec<PathBuf>,
    processes: Processes,
    saved: Option<WorkspaceSnapshot>,
    /// As they were before any script ran.
    limits: Option<String>,
}

impl Shim {
    fn answer_all(&mut self) -> io::Result<std::convert::Infallible> {
        let hello = self.hello();
        reply(&mut self.output, Ok(hello))?;
        loop {
            self.processes.reap_until_readable(&self.input)?;
            let (_, request) = wire::receive(&mut self.input)?;
            self.answer(serde_json::from_slice(&request)?)?;
        }
    }

    fn hello(&self) -> Hello {
        let text = |text: std::ffi::OsString| text.into_string().ok();
        let variables = env::vars_os().filter_map(|(name, value)| text(name).zip(text(value))).collect();
        Hello { root: self.root.to_string_lossy().into_owned(), variables }
    }

    fn reset(&mut self, folders: &[String]) -> io::Result<Hello> {
        self.processes.kill_all()?;
        self.saved = None;
        // Any process of our user may lower them, and the next scripts would inherit that.
        if limits() != self.limits {
            return Err(io::Error::other("an earlier script changed the sandbox's resource limits"));
        }
        files::empty(&self.root)?;
        folders.iter().try_for_each(|folder| files::empty(folder.as_ref()))?;
        Ok(self.hello())
    }

    fn answer(&mut self, request: ShimRequest) -> io::Result<()> {
        let Self { input, output, root, layers, processes, saved, .. } = self;
        match request {
            ShimRequest::Unpack { dir, keep_times } => {
                let times = if keep_times { Times::Archived } else { Times::Now };
                reply(output, take_upload(input, |tar| tree::unpack(tar, &root.join(dir), times)))
            }
            ShimRequest::UnpackEntry => reply(output, take_upload(input, |tar| tree::unpack(tar, root, Times::Past))),
            ShimRequest::RemoveArchived { dir } => {
                reply(output, take_upload(input, |tar| tree::remove_archived(tar, &root.join(dir))))
            }
            ShimRequest::Pack { paths } => {
                let packed = tree::pack(root, &paths, BufWriter::with_capacity(CHUNK_BYTES, DataWriter(&mut *output)));
                reply(output, packed)
            }
            ShimRequest::Reset { folders } => {
                let hello = self.reset(&folders);
                reply(&mut self.output, hello)
            }
            ShimRequest::Write { path } => {
                reply(output, take_upload(input, |bytes| files::write(bytes, &root.join(path))))
            }
            ShimRequest::Read { path, limit } => {
                let found = files::read(&root.join(path), limit, &mut DataWriter(&mut *output));
                reply(output, found)
            }
            ShimRequest::List { dir, patterns, limit } => reply(output, files::list(&root.join(dir), &patterns, limit)),
            ShimRequest::Exists { path } => reply(output, Ok(root.join(path).exists())),
            ShimRequest::Remove { path, recursive } => reply(output, tree::remove(&root.join(path), recursive)),
            ShimRequest::Save { folders } => {
                reply(output, WorkspaceSnapshot::take(root, &folders, layers).map(|taken| *saved = Some(taken)))
            }
            ShimRequest::Restore { from, to } => {
                let saved = saved.as_mut().ok_or_else(|| io::Error::other("none were saved"));
                reply(output, saved.and_then(|saved| saved.restore(&root.join(from), &root.join(to))))
            }
            ShimRequest::Run(run) => {
                let ending = processes.run(&run, &root.join(&run.dir), input, output);
                reply(output, ending)
            }
            ShimRequest::KillOthers => reply(output, processes.kill_all()),
            ShimRequest::Listening { port, warm_up } => reply(output, Ok(is_listening(port, warm_up.as_ref()))),
            ShimRequest::Forward { socket } => reply(output, forward::to_socket(socket)),
            ShimRequest::ForwardToCarriers => reply(output, forward::to_carriers()),
        }
    }
}

fn limits() -> Option<String> {
    fs::read_to_string("/proc/self/limits").ok()
}

fn reply<T: Serialize>(output: &mut impl Write, result: io::Result<T>) -> io::Result<()> {
    let reply: ShimReply<T> = result.map_err(|error| format!("{:#}", anyhow::Error::new(error)));
    wire::send_message(output, &reply)
}

/// Reads the upload to its end even if `store` fails, so that the next frame is a request.
fn take_upload(input: &File, store: impl FnOnce(&mut Upload<&File>) -> io::Result<()>) -> io::Result<()> {
    let mut upload = Upload::new(input);
    let stored = store(&mut upload);
    io::copy(&mut upload, &mut io::sink())?;
    stored
}

fn is_listening(port: u16, warm_up: Option<&WarmUp>) -> bool {
    let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))];
    let serves = |address| {
        let mut stream = TcpStream::connect_timeout(address, Duration::from_secs(1))?;
        let Some(WarmUp { question, not_yet }) = warm_up else { return Ok(true) };
        stream.set_read_timeout(Some(Duration::from_secs(2)))?;
        stream.write_all(question.as_bytes())?;
        let mut answer = [0; 512];
        // Silence counts as ready: the port may speak another protocol than its image's name suggests.
        let length = stream.read(&mut answer).unwrap_or(0);
        io::Result::Ok(!String::from_utf8_lossy(&answer[..length]).contains(not_yet))
    };
    addresses.iter().any(|address| serves(address).unwrap_or(false))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::review::policy::Service;

    #[test]
    fn a_database_that_is_starting_up_is_not_ready() {
        let warm_up = Service { image: "postgres:17".into(), ..Service::default() }.needs().warm_up.unwrap();
        assert_eq!(usize::from(warm_up.question.as_bytes()[3]), warm_up.question.len());
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = server.local_addr().unwrap().port();
        thread::spawn(move || {
            for answer in ["ESFATAL\0C57P03\0", "R\0\0\0\x08"] {
                let (mut client, _) = server.accept().unwrap();
                client.read_exact(&mut [0; 23]).and_then(|()| client.write_all(answer.as_bytes())).unwrap();
            }
        });
        assert_eq!([(); 2].map(|()| is_listening(port, Some(&warm_up))), [false, true]);
    }
}
