//! Linux, where every part of the program runs.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;
use std::{fs, io};

use rustix::process::{self, DumpableBehavior, Pid, Resource, Rlimit};

/// Whether containers share this kernel, and so can run this very program and reach its sockets.
pub const HAS_NATIVE_CONTAINERS: bool = true;
/// What to install for a sandbox.
pub const SANDBOXES: &str = "bubblewrap, Podman or Docker";

pub fn abstract_address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}

/// Keeps other processes of our user from tracing this one.
pub fn forbid_tracing() -> io::Result<()> {
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// With no PID namespace, daemons would otherwise pass to the machine's init.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// What to kill, again and again until none is left, to end all below this process.
///
/// Its own children. None can lose its id to a stranger before it is reaped, and each leaves its children to us.
pub fn processes_to_kill() -> io::Result<Vec<Pid>> {
    let own = std::process::id().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (_, after_name) = stat.rsplit_once(')')?;
        (after_name.split_whitespace().nth(1)? == own).then_some(pid)
    };
    Ok(fs::read_dir("/proc")?.flatten().filter_map(child).collect())
}

pub fn limit_file_size(process: Pid, bytes: u64) -> io::Result<()> {
    process::prlimit(Some(process), Resource::Fsize, Rlimit { current: Some(bytes), maximum: Some(bytes) })?;
    Ok(())
}

/// Under this name, a process is not among those that `killall reviewrun` ends.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}
