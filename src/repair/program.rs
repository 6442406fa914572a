//! Runs the user's own repairer, within a time limit.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::source::as_input;
use crate::workspace::shim::Processes;

const PAUSE: Duration = Duration::from_millis(10);
/// How long it may take to end by itself after an interrupt, which reaches it too.
const GRACE: Duration = Duration::from_secs(3);

pub struct Program<'a> {
    /// For `sh -c`, with all the user's rights.
    script: &'a str,
    time_limit: Duration,
    /// Whether a signal ends this process at once, as it does but for the time of a repair.
    is_mortal: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl<'a> Program<'a> {
    pub fn new(script: &'a str, time_limit: Duration) -> io::Result<Self> {
        let program = Self { script, time_limit, is_mortal: Arc::new(true.into()), signal: Arc::default() };
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            flag::register_conditional_default(signal, program.is_mortal.clone())?;
            flag::register_usize(signal, program.signal.clone(), signal as usize)?;
        }
        Ok(program)
    }

    /// An interrupt ends the program, and is held back until [`Self::obey_signals`].
    pub(super) fn run(&self, root: &Path, brief: &str) -> anyhow::Result<()> {
        let input = as_input(brief.as_bytes())?;
        // It stays in our process group, where it can use the terminal. So its descendants are adopted, to be ended.
        let processes = Processes::adopt()?;
        self.is_mortal.store(false, Ordering::SeqCst);
        let mut shell = Command::new("sh");
        // Standard output is kept for the result.
        let mut shell = shell.args(["-c", self.script]).current_dir(root).stdin(input).stdout(io::stderr()).spawn()?;
        let (started, mut time_limit) = (Instant::now(), self.time_limit);
        while started.elapsed() < time_limit {
            if let Some(status) = shell.try_wait()? {
                ensure!(status.success(), "it ended with {status}");
                return Ok(());
            }
            if self.signal.load(Ordering::SeqCst) != 0 {
                time_limit = time_limit.min(started.elapsed() + GRACE);
            }
            std::thread::sleep(PAUSE);
        }
        processes.kill_all()?;
        bail!("it did not end in {}; raise --with-timeout", humantime::format_duration(self.time_limit))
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
