//! The process between `fix` and the user's repairer. It ends the repairer however `fix` ends, even by `kill -9`.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::{self, Pid, Signal};
use signal_hook::flag;

use super::checkpoint;
use crate::platform;
use crate::workspace::shim::Processes;

pub(super) const PAUSE: Duration = Duration::from_millis(10);
pub(super) const INTERRUPTS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];
/// What `fix` sends to have the repairer ended.
pub(super) const STOP: Signal = Signal::USR1;

#[derive(clap::Args)]
pub struct Args {
    /// The process id of `fix`
    parent: i32,
    /// The folder of the repair that is under way
    repair: PathBuf,
    script: String,
}

/// To be started in the work tree's root. It ends with the script's exit code.
pub(super) fn command(repair: &Path, script: &str) -> io::Result<Command> {
    let mut command = Command::new(platform::own_program()?);
    command.args(["supervise", "--", &std::process::id().to_string()]).arg(repair).arg(script);
    Ok(command)
}

pub fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let _repair = checkpoint::hold(&args.repair)?;
    let processes = Processes::adopt()?;
    let ended = supervise(args);
    processes.kill_all()?;
    if parent(args).is_none() {
        checkpoint::finish_abandoned(Path::new("."), &args.repair)?;
    }
    Ok(ended?)
}

/// `fix`, while it lives.
fn parent(args: &Args) -> Option<Pid> {
    process::getppid().filter(|parent| parent.as_raw_pid() == args.parent)
}

fn supervise(args: &Args) -> io::Result<ExitCode> {
    let must_stop = Arc::new(AtomicBool::new(false));
    flag::register(STOP.as_raw(), must_stop.clone())?;
    let interrupt = Arc::new(AtomicUsize::new(0));
    for signal in INTERRUPTS {
        flag::register_usize(signal.as_raw(), interrupt.clone(), signal.as_raw() as usize)?;
    }
    let mut shell = Command::new("sh").args(["-c", &args.script]).spawn()?;
    // The repairer stays in the process group of `fix`, where it can use the terminal. We must outlive that group.
    process::setpgid(None, None)?;
    loop {
        let status = shell.try_wait()?;
        let Some(parent) = parent(args) else { return Ok(ExitCode::FAILURE) };
        // A script that signals its parent means `fix`.
        if let Some(signal) = Signal::from_named_raw(interrupt.swap(0, Ordering::SeqCst) as i32) {
            process::kill_process(parent, signal)?;
        }
        if let Some(status) = status {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
        }
        if must_stop.load(Ordering::SeqCst) {
            return Ok(ExitCode::FAILURE);
        }
        std::thread::sleep(PAUSE);
    }
}
