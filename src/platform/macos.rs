//! macOS, where only the command line runs. `linux.rs` says what each item is for.

use std::io;
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;

use rustix::process::Pid;

/// They run in a Linux virtual machine.
pub const HAS_NATIVE_CONTAINERS: bool = false;
pub const SANDBOXES: &str = "Podman or Docker";

pub fn abstract_address(_name: &str) -> io::Result<SocketAddr> {
    Err(only_in_pods())
}

/// The shim runs here only under `--no-sandbox`, where the workload has all the user's rights anyway.
pub fn forbid_tracing() -> io::Result<()> {
    Ok(())
}

/// macOS cannot, so a daemon that has left its parent lives on.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// All descendants at once, since a killed child's children would pass to launchd.
pub fn processes_to_kill() -> io::Result<Vec<Pid>> {
    super::process_table::descendants(rustix::process::getpid())
}

pub fn limit_file_size(_process: Pid, _bytes: u64) -> io::Result<()> {
    Err(only_in_pods())
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

fn only_in_pods() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "this part of reviewrun runs only on Linux, in a pod")
}
