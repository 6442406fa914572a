//! What a workspace occupies on a laptop, and its removal however the program ends.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::virtual_machine::Carriers;
use crate::review::mask::mask;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text;
use crate::source::ScratchFolder;
use crate::workspace::Workspace;
use crate::workspace::cache::Layer;

/// Where an isolated sandbox sees the folders `root` and `door`.
pub const ROOT: &str = "/workspace";
pub const DOOR: &str = "/.reviewrun/door";
const WORKLOAD: &str = "";
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

/// A private folder, and the processes that use it.
pub struct Tenancy {
    folder: ScratchFolder,
    /// By service name.
    processes: Vec<(String, Child)>,
    /// Where the workload sees the folder of the proxy's socket.
    pub door: PathBuf,
    /// The way out instead, for a container in a virtual machine.
    pub carriers: Option<Carriers>,
    /// The workload has all the user's rights.
    pub is_bare: bool,
    /// What lies under the folder `root`, lowest first.
    pub layers: Vec<Layer>,
}

impl Tenancy {
    pub fn new() -> io::Result<Self> {
        let folder = ScratchFolder::new("box")?;
        let tenancy = Self {
            folder,
            processes: Vec::new(),
            door: DOOR.into(),
            carriers: None,
            is_bare: false,
            layers: Vec::new(),
        };
        for name in ["root", "tmp", "door"] {
            // A container's user may not be ours. The folder above keeps the machine's other users out.
            fs::create_dir(tenancy.path(name))?;
            fs::set_permissions(tenancy.path(name), Permissions::from_mode(0o1777))?;
        }
        Ok(tenancy)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// No other tenancy has this name.
    pub fn name(&self) -> String {
        self.folder.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// Has this run before the folder is removed.
    pub fn at_end(&mut self, words: &[&str]) -> io::Result<()> {
        self.folder.at_end(words)
    }

    /// Runs a command that ends in `reviewrun shim`, and attaches to that.
    pub fn attach(mut self, mut command: Command, deadline: Instant) -> Result<Workspace, Cause> {
        let program = command.get_program().to_string_lossy().into_owned();
        let failed =
            |why: String| Cause::new(Reason::SandboxFailed, format!("{program} could not start the sandbox: {why}"));
        let started = UnixStream::pair().and_then(|(ours, theirs)| {
            command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
            self.spawn(WORKLOAD, command).map(|()| ours)
        });
        match Workspace::attach(started.map_err(|error| failed(error.to_string()))?, deadline) {
            Ok(mut workspace) => {
                workspace.tenancy = Some(self);
                Ok(workspace)
            }
            Err(cause) if cause.reason == Reason::TimedOut => Err(cause),
            Err(cause) => {
                self.await_workload();
                Err(failed(self.failure_of(WORKLOAD).unwrap_or(cause.message)))
            }
        }
    }

    pub fn start_service(&mut self, name: &str, mut command: Command) -> io::Result<()> {
        command.stdin(Stdio::null()).stdout(self.log(name)?);
        self.spawn(name, command)
    }

    /// The last words of a service, if it has ended.
    pub fn failure_of(&mut self, name: &str) -> Option<String> {
        let (_, process) = self.processes.iter_mut().find(|(known, _)| known == name)?;
        let status = process.try_wait().ok()??;
        let log = fs::read(self.log_path(name)).unwrap_or_default();
        let words = text::tail(mask(&text::decode(&log)).trim(), 500);
        Some(if words.is_empty() { status.to_string() } else { words })
    }

    pub fn listener_path(&self) -> PathBuf {
        self.path("door/proxy")
    }

    /// The proxy's listener, and its path in the sandbox.
    pub fn listen(&self) -> io::Result<(Socket, String)> {
        let path = self.listener_path();
        // Setup, or an earlier run of an agent, may have had it.
        _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        fs::set_permissions(path, Permissions::from_mode(0o777))?;
        Ok((OwnedFd::from(listener).into(), self.door.join("proxy").to_string_lossy().into_owned()))
    }

    pub fn kill(&mut self) {
        for (_, mut process) in self.processes.drain(..) {
            let _ = (process.kill(), process.wait());
        }
    }

    fn spawn(&mut self, name: &str, mut command: Command) -> io::Result<()> {
        // Out of reach of Ctrl-C, so that a shim always learns of our end from its channel and cleans up.
        let process = command.stderr(self.log(name)?).process_group(0).spawn()?;
        self.processes.push((name.to_owned(), process));
        Ok(())
    }

    fn log_path(&self, name: &str) -> impl AsRef<Path> + use<> {
        self.path(&format!("log-{name}"))
    }

    fn log(&self, name: &str) -> io::Result<File> {
        File::options().create(true).append(true).open(self.log_path(name))
    }

    fn await_workload(&mut self) {
        let (started, Some((_, workload))) = (Instant::now(), self.processes.first_mut()) else { return };
        while matches!(workload.try_wait(), Ok(None)) && started.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        // Podman would not finish with the workload's container while a service still uses its network.
        if self.processes.len() == 1 {
            self.await_workload();
        }
        self.kill();
    }
}
