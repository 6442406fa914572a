//! The shim's work on processes: it starts scripts, reaps orphans and kills what is left.

use std::fs::{self, File};
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use crate::platform;
use crate::workspace::wire::{self, CHUNK_BYTES, Ending, FrameKind, ScriptRequest};

/// Every process below the shim.
pub struct Processes {
    /// Readable after a child has ended.
    ended: UnixStream,
}

impl Processes {
    pub fn adopt() -> io::Result<Self> {
        platform::adopt_orphans()?;
        let (ended, notifier) = UnixStream::pair()?;
        ended.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, notifier)?;
        Ok(Self { ended })
    }

    pub fn reap_until_readable(&self, channel: &File) -> io::Result<()> {
        while !readable(&[channel.as_fd(), self.ended.as_fd()], None)?[0] {
            self.reap(None);
        }
        Ok(())
    }

    /// Sends the script's output as it comes. It ends with the shell, whoever still holds the pipes.
    pub fn run(&self, run: &ScriptRequest, dir: &Path, channel: &File, out: &mut impl Write) -> io::Result<Ending> {
        let (deadline, kills_before) = (Instant::now() + run.limit, memory_kills());
        let (shell, mut pipes) = spawn(run, dir)?;
        let ending = loop {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                let _ = process::kill_process_group(shell, Signal::KILL);
                break Ending::TimedOut;
            };
            let mut watched = vec![channel.as_fd(), self.ended.as_fd()];
            watched.extend(pipes.iter().map(|(_, pipe)| pipe.as_fd()));
            let ready = readable(&watched, Some(left))?;
            // The caller is silent during a run, so this is the end of the channel.
            if ready[0] {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            for index in (0..pipes.len()).rev().filter(|index| ready[2 + index]) {
                if pass_on(&pipes[index], out)? == 0 {
                    pipes.remove(index);
                }
            }
            if let Some(code) = self.reap(Some(shell)) {
                break Ending::Exited(code);
            }
        };
        for pipe in &pipes {
            let mut waiting = rustix::io::ioctl_fionread(&pipe.1)?;
            while waiting > 0 {
                waiting = waiting.saturating_sub(pass_on(pipe, out)?.max(1) as u64);
            }
        }
        Ok(if memory_kills() > kills_before { Ending::OutOfMemory } else { ending })
    }

    /// Returns once the shim has no descendant.
    pub fn kill_all(&self) -> io::Result<()> {
        loop {
            if process::getpid().is_init() {
                // kill(-1), which no fork outruns. Outside a namespace of our own it would end the user's session.
                let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
            } else {
                for child in platform::processes_to_kill()? {
                    let _ = process::kill_process(child, Signal::KILL);
                }
            }
            self.reap(None);
            if matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD)) {
                return Ok(());
            }
            readable(&[self.ended.as_fd()], Some(Duration::from_millis(10)))?;
        }
    }

    /// Reaps all that has ended, and gives the exit code of `wanted` if it is among them.
    fn reap(&self, wanted: Option<Pid>) -> Option<i32> {
        let _ = io::copy(&mut &self.ended, &mut io::sink());
        let mut code = None;
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if Some(pid) == wanted {
                code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            }
        }
        code
    }
}

fn spawn(run: &ScriptRequest, dir: &Path) -> io::Result<(Pid, Vec<(FrameKind, PipeReader)>)> {
    let (log, stderr) = io::pipe()?;
    let mut pipes = vec![(FrameKind::Log, log)];
    let stdout = if run.stdout_apart {
        let (data, stdout) = io::pipe()?;
        pipes.push((FrameKind::Data, data));
        stdout
    } else {
        stderr.try_clone()?
    };
    let shell = Command::new("/bin/sh")
        .args(["-ec", "--", &run.script])
        .current_dir(dir)
        .envs(&run.variables)
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0)
        .spawn()?;
    Ok((Pid::from_child(&shell), pipes))
}

fn pass_on((kind, pipe): &(FrameKind, PipeReader), out: &mut impl Write) -> io::Result<usize> {
    let mut chunk = [0; CHUNK_BYTES];
    let length = (&*pipe).read(&mut chunk)?;
    wire::send(out, *kind, &chunk[..length])?;
    Ok(length)
}

/// Waits until one of them can be read or has closed, or a signal comes.
fn readable(watched: &[BorrowedFd], limit: Option<Duration>) -> io::Result<Vec<bool>> {
    let mut polled: Vec<_> = watched.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    match poll(&mut polled, limit.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(polled.iter().map(|fd| !fd.revents().is_empty()).collect()),
        Err(error) => Err(error.into()),
    }
}

/// How often the kernel has killed for memory in this container, under either version of cgroups.
fn memory_kills() -> Option<u64> {
    let files = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];
    let counters = files.iter().find_map(|file| fs::read_to_string(file).ok())?;
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
