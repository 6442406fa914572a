//! Runs the user's own repairer, within a time limit.

use std::io;
use std::path::Path;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::ensure;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{flag, low_level};

use super::checkpoint::OpenRepair;
use super::supervisor::{self, INTERRUPTS, PAUSE, STOP};
use crate::source::as_input;
use crate::workspace::shim::Processes;

/// How long it may take to end by itself after an interrupt, which reaches it too.
const GRACE: Duration = Duration::from_secs(3);

pub struct RepairProgram<'a> {
    /// For `sh -c`, with all the user's rights.
    script: &'a str,
    time_limit: Duration,
    /// Whether a signal ends this process at once, as it does but for the time of a repair.
    is_mortal: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl<'a> RepairProgram<'a> {
    pub fn new(script: &'a str, time_limit: Duration) -> io::Result<Self> {
        let program = Self { script, time_limit, is_mortal: Arc::new(true.into()), signal: Arc::default() };
        for signal in INTERRUPTS.map(Signal::as_raw) {
            flag::register_conditional_default(signal, program.is_mortal.clone())?;
            flag::register_usize(signal, program.signal.clone(), signal as usize)?;
        }
        Ok(program)
    }

    /// An interrupt ends the program, and is held back until [`Self::obey_signals`].
    pub(super) fn run(&self, root: &Path, brief: &str, repair: &OpenRepair) -> anyhow::Result<()> {
        let input = as_input(brief.as_bytes())?;
        let processes = Processes::adopt()?;
        self.is_mortal.store(false, Ordering::SeqCst);
        let mut command = supervisor::command(&repair.folder, self.script)?;
        // Standard output is kept for the result.
        let mut supervisor = command.current_dir(root).stdin(input).stdout(io::stderr()).spawn()?;
        let is_in_time = self.wait_for(&mut supervisor)?;
        if !is_in_time {
            kill_process(Pid::from_child(&supervisor), STOP)?;
        }
        let status = supervisor.wait()?;
        if status.code().is_none() {
            // The supervisor was killed, and what it watched over has passed to us.
            processes.kill_all()?;
        }
        ensure!(is_in_time, "it did not end in {}; raise --with-timeout", humantime::format_duration(self.time_limit));
        ensure!(status.success(), "it ended with {status}");
        Ok(())
    }

    /// Says whether it ended in time.
    fn wait_for(&self, supervisor: &mut Child) -> io::Result<bool> {
        let (started, mut time_limit) = (Instant::now(), self.time_limit);
        while started.elapsed() < time_limit {
            if supervisor.try_wait()?.is_some() {
                return Ok(true);
            }
            if self.signal.load(Ordering::SeqCst) != 0 {
                time_limit = time_limit.min(started.elapsed() + GRACE);
            }
            std::thread::sleep(PAUSE);
        }
        Ok(false)
    }

    /// For when the guards have put back what they must.
    pub(super) fn obey_signals(&self) -> io::Result<()> {
        self.is_mortal.store(true, Ordering::SeqCst);
        match self.signal.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => low_level::emulate_default_handler(signal as i32),
        }
    }
}
