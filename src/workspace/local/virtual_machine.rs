//! Containers that run in a virtual machine, as on macOS. They can neither run this program nor reach its sockets.
//!
//! So they get a Linux build of the shim, and each connection out travels on the standard streams of an `exec`.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use socket2::Socket;

use crate::platform::HAS_NATIVE_CONTAINERS;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::workspace::relay::relay;

/// Where the container sees the shim.
pub const SHIM: &str = "/.reviewrun/shim";
const SHIM_VARIABLE: &str = "REVIEWRUN_SHIM";
const SHIM_BESIDE_US: &str = "reviewrun-shim-linux";

/// The Linux build of the shim, or `None` where containers can run this very program.
pub fn linux_shim() -> Result<Option<PathBuf>, Cause> {
    let shim = match env::var_os(SHIM_VARIABLE).filter(|path| !path.is_empty()) {
        Some(named) => PathBuf::from(named),
        None if HAS_NATIVE_CONTAINERS => return Ok(None),
        None => {
            let program = env::current_exe().and_then(|program| program.canonicalize());
            program.unwrap_or_default().with_file_name(SHIM_BESIDE_US)
        }
    };
    if !shim.is_file() {
        let message = format!(
            "a container needs this version's static Linux build of reviewrun-shim, and {} is missing; \
             copy it there from the release or the image, or name it in {SHIM_VARIABLE}",
            shim.display()
        );
        return Err(Cause::new(Reason::NoSandbox, message));
    }
    Ok(Some(shim))
}

/// Starts carriers: processes in the container that each bring out one connection.
#[derive(Clone)]
pub struct Carriers {
    pub engine: &'static str,
    pub container: String,
}

impl Carriers {
    /// Keeps one waiting at the shim's `port`, until it is killed or our `listener` has closed.
    pub fn keep_one_ready(self, port: u16, listener: PathBuf) {
        thread::spawn(move || while self.carry_one(port, &listener).is_ok() {});
    }

    /// Returns once its connection has begun.
    fn carry_one(&self, port: u16, listener: &Path) -> io::Result<()> {
        let (mut inside, streams) = UnixStream::pair()?;
        let carrier = Carrier(self.start(port, streams)?);
        inside.read_exact(&mut [0])?;
        let outside = UnixStream::connect(listener)?;
        let [inside, outside] = [inside, outside].map(|stream| Socket::from(OwnedFd::from(stream)));
        thread::Builder::new().spawn(move || {
            _ = relay(&inside, &outside);
            drop(carrier);
        })?;
        Ok(())
    }

    fn start(&self, port: u16, streams: UnixStream) -> io::Result<Child> {
        let mut command = Command::new(self.engine);
        command.args(["exec", "--interactive", &self.container, SHIM, "--carry", &port.to_string()]);
        command.stdin(OwnedFd::from(streams.try_clone()?)).stdout(OwnedFd::from(streams));
        command.stderr(Stdio::null()).process_group(0).spawn()
    }
}

struct Carrier(Child);

impl Drop for Carrier {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
