//! One `git fetch` over HTTP, HTTPS or SSH, and what its failure means.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use url::Url;

use super::SshLogin;
use crate::platform;
use crate::review::text;
use crate::source::error::Doing;
use crate::source::git::repository::GitRepository;
use crate::source::git::{self, Git};
use crate::source::{Error, Result, address};

pub const WAIT_FOR_REFS: &str = "core.filesRefLockTimeout=10000";

/// How often a fetch is asked whether it still fits.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

const SETTINGS: [&str; 10] = [
    // Git can follow every redirect or none, and a redirect would carry the credential past the caller's checks.
    "http.followRedirects=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    // Under load, some versions of curl break off a fetch over HTTP/2, which gains nothing here.
    "http.version=HTTP/1.1",
    "protocol.version=2",
    "credential.helper=",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "fetch.showForcedUpdates=false",
    WAIT_FOR_REFS,
];
const NETWORK_VARIABLES: [&str; 9] = [
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "http_proxy",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
];

/// Where to fetch from. Which addresses are allowed is for the caller to decide.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Remote {
    pub url: String,
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    /// For an ssh address.
    pub ssh: Option<SshLogin>,
    /// The address that the caller checked, so that a second DNS answer cannot differ from it.
    pub pinned: Option<SocketAddr>,
}

impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("url", &self.url).field("pinned", &self.pinned).finish_non_exhaustive()
    }
}

impl Remote {
    pub(super) fn check(&self) -> Result<Url> {
        let url = address::fetchable(&self.url)?;
        if url.scheme() == "ssh" && self.ssh.is_none() {
            return Err(Error::InvalidRemote("SSH takes a credential for it, with sshPrivateKey and knownHosts"));
        }
        if self.authorization.as_ref().is_some_and(|value| value.contains(char::is_control)) {
            return Err(Error::InvalidRemote("its credential holds a line break or control character; remove that"));
        }
        if self.pinned.is_some() {
            // The first to know http.curloptResolve.
            git::require_version([2, 37])?;
        }
        Ok(url)
    }

    fn configure(&self, command: &mut Command, url: &Url) {
        if let Some(value) = &self.authorization {
            // Every process can read another's arguments, but not its environment.
            command.envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "http.extraHeader")]);
            command.env("GIT_CONFIG_VALUE_0", format!("Authorization: {value}"));
        }
        if let (Some(pinned), Some(host), Some(port)) = (self.pinned, url.domain(), url.port_or_known_default()) {
            let address = match pinned.ip() {
                IpAddr::V4(address) => address.to_string(),
                IpAddr::V6(address) => format!("[{address}]"),
            };
            command.settings([format!("http.curloptResolve={host}:{port}:{address}")]);
        }
    }
}

/// A disk that a mirror shares with others.
pub trait Room: Send + Sync {
    /// Before a fetch and while it writes. An error stops it.
    fn check(&self) -> Result<()>;
    /// Once it has ended so, and left nothing unfinished.
    fn settle(&self, fetched: Result<()>) -> Result<()>;
}

/// What one fetch may take.
#[derive(Clone)]
pub struct Allowed {
    pub time: Duration,
    /// For its pack.
    pub bytes: u64,
    pub room: Option<Arc<dyn Room>>,
}

enum FetchFailure {
    /// Git's words, or ours if it was too slow.
    Said(String),
    NoRoom(Error),
}

pub fn fetch(repository: &GitRepository, remote: &Remote, refspecs: &BTreeSet<String>, limit: &Allowed) -> Result<()> {
    let attempt = || try_addresses(repository, remote, refspecs, limit);
    match &limit.room {
        Some(room) => room.settle(room.check().and_then(|()| attempt())),
        None => attempt(),
    }
}

fn try_addresses(
    repository: &GitRepository,
    remote: &Remote,
    refspecs: &BTreeSet<String>,
    limit: &Allowed,
) -> Result<()> {
    let attempt = |url: &Url| {
        let mut command = repository.git();
        command.inherit(&NETWORK_VARIABLES).env("GIT_ALLOW_PROTOCOL", "http:https").settings(SETTINGS);
        remote.configure(&mut command, url);
        let login = remote.ssh.as_ref().filter(|_| url.scheme() == "ssh");
        let _keys = login.map(|login| login.configure(&mut command, url, remote.pinned)).transpose()?;
        command.args(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]);
        match run_within(command.args(["--", url.as_str()]).args(refspecs), limit)? {
            None => Ok(()),
            Some(FetchFailure::NoRoom(error)) => {
                // A fetch of few objects writes each to a file of its own, and no ref leads to those yet.
                _ = repository.git().args(["prune", "--expire=now"]).run();
                drop_unfinished_packs(repository);
                Err(error)
            }
            Some(_) if drop_unfinished_packs(repository) >= limit.bytes => Err(Error::HISTORY_TOO_LARGE),
            Some(FetchFailure::Said(said)) => Err(explain(&said, remote)),
        }
    };
    let (mut url, started) = (remote.check()?, Instant::now());
    match attempt(&url) {
        // GitLab redirects the address that a browser shows to this one.
        Err(redirected @ Error::Redirected(_)) if !url.path().ends_with(".git") => {
            url.set_path(&format!("{}.git", url.path().trim_end_matches('/')));
            attempt(&url).map_err(|error| if let Error::RepositoryNotFound(_) = error { redirected } else { error })
        }
        // One dropped connection must not cost a run its verdict.
        Err(Error::RepositoryUnreachable { .. }) if started.elapsed() < limit.time / 4 => {
            std::thread::sleep(Duration::from_millis(300));
            attempt(&url)
        }
        result => result,
    }
}

/// Git would leave them for two weeks. Returns the size of the largest.
fn drop_unfinished_packs(repository: &GitRepository) -> u64 {
    let packs = std::fs::read_dir(repository.git_dir.join("objects/pack")).into_iter().flatten().flatten();
    let unfinished = packs.filter(|pack| pack.file_name().to_string_lossy().starts_with("tmp_"));
    let sizes = unfinished.filter_map(|pack| {
        pack.metadata().and_then(|size| std::fs::remove_file(pack.path()).map(|()| size.len())).ok()
    });
    sizes.max().unwrap_or(0)
}

/// What went wrong, if anything did.
fn run_within(command: &mut Command, limit: &Allowed) -> Result<Option<FetchFailure>> {
    let mut child =
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map_err(git::not_started)?;
    let (mut stderr, group) = (child.stderr.take().expect("it is piped"), Pid::from_child(&child));
    // Git has no such setting. It starts the process that writes the pack only once the server has answered.
    _ = platform::limit_file_size(group, limit.bytes);
    let (done, finished) = mpsc::channel::<()>();
    let limit = limit.clone();
    // Asked to end, git removes its lock files.
    let stop = move |_: &FetchFailure| kill_process_group(group, Signal::TERM).is_ok();
    let watchdog = std::thread::spawn(move || breach(&limit, &finished).filter(stop));
    let mut said = Vec::new();
    let read = stderr.by_ref().take(64 * 1024).read_to_end(&mut said);
    let drained = read.and_then(|_| std::io::copy(&mut stderr, &mut std::io::sink()));
    drop(done);
    let stopped = watchdog.join().unwrap_or(None);
    let status = child.wait().and_then(|status| drained.map(|_| status)).doing("wait for git")?;
    Ok((!status.success()).then(|| stopped.unwrap_or_else(|| FetchFailure::Said(git::line(&said)))))
}

/// Waits until the fetch has finished, or has passed a limit.
fn breach(limit: &Allowed, finished: &mpsc::Receiver<()>) -> Option<FetchFailure> {
    let started = Instant::now();
    while finished.recv_timeout(BETWEEN_LOOKS) == Err(mpsc::RecvTimeoutError::Timeout) {
        if started.elapsed() >= limit.time {
            let time = humantime::format_duration(limit.time);
            return Some(FetchFailure::Said(format!("the fetch did not end within {time}")));
        }
        if let Some(error) = limit.room.as_ref().and_then(|room| room.check().err()) {
            return Some(FetchFailure::NoRoom(error));
        }
    }
    None
}

fn explain(said: &str, remote: &Remote) -> Error {
    let url = remote.url.clone();
    // The server's own words are left out: it could repeat the credential in them.
    let lines = said.lines().filter(|line| !line.starts_with("remote:") && !line.starts_with("warning:"));
    let mut said = lines.map(|line| line.trim_start_matches("fatal: ")).collect::<Vec<_>>().join("; ");
    if let Some(secret) = remote.authorization.as_ref().and_then(|value| value.split_whitespace().last()) {
        said = said.replace(secret, "***");
    }
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let word_after = |phrase: &&str| said.split_once(*phrase)?.1.split([' ', ';']).next();
    if let Some(name) = ["not our ref ", "unadvertised object ", "find remote ref "].iter().find_map(word_after) {
        Error::UnknownRef(text::head(name, 200))
    } else if has(&["Host key verification failed"]) {
        Error::UnknownHostKey(url)
    } else if has(&[
        "could not read Username",
        "Authentication failed",
        "error: 401",
        "error: 403",
        "Permission denied (",
    ]) {
        Error::AuthenticationFailed(url)
    } else if has(&["returned error: 30"]) {
        Error::Redirected(url)
    } else if has(&["' not found", "is this a git repository?", "does not appear to be a git", "Repository not found"])
    {
        Error::RepositoryNotFound(url)
    } else {
        let problem =
            said.split_once("': ").filter(|_| said.starts_with("unable to access")).map_or(&*said, |(_, p)| p);
        Error::RepositoryUnreachable { url, problem: text::head(problem, 500) }
    }
}
