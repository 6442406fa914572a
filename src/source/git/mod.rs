//! The one place that starts `git`. Each function here is one degree of trust in the user's set-up.
//!
//! What is reviewed is read through [`sealed`] and [`in_checkout`], which inherit next to nothing.

pub(super) mod base_branch;
pub(super) mod objects;
pub(super) mod repository;
pub(super) mod scratch;
pub(super) mod tree;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use super::error::Doing;
use super::{Error, Result};
use crate::review::text;

pub const USE_TEMPORARY_FILE: &str = "use the temporary folder (set TMPDIR to a writable one)";

const ENVIRONMENT: [(&str, &str); 8] = [
    ("LC_ALL", "C"),
    // Unset, curl would look up the user's home and send what its .netrc holds.
    ("HOME", "/dev/null"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_GRAFT_FILE", "/dev/null/none"),
    // A partial clone fetches what it lacks, with programs that its settings name.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];
const SETTINGS: [&str; 3] = ["core.fsmonitor=", "core.hooksPath=/dev/null", "core.useReplaceRefs=false"];

/// A hook has these set for the user's repository, and they would outweigh the folder that we name.
const HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE"];

fn git() -> Command {
    let mut command = Command::new("git");
    command.stdin(Stdio::null());
    for name in HOOK_VARIABLES {
        command.env_remove(name);
    }
    command
}

fn isolated() -> Command {
    let mut command = git();
    command.env_clear().envs(ENVIRONMENT).inherit(&["PATH"]).settings(SETTINGS);
    command
}

/// Git in a directory of ours, blind to the user's and the system's settings.
pub fn sealed(git_dir: &Path) -> Command {
    let mut command = isolated();
    command.env("GIT_DIR", git_dir).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
    command
}

/// Git in a user's checkout, with the settings that say whom they trust and what they ignore.
/// Only for commands that read refs and settings, never the content of files.
pub fn in_checkout(folder: &Path) -> Command {
    let mut command = isolated();
    command.inherit(&["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "SUDO_UID"]).arg("-C").arg(folder);
    command
}

/// Git as the user would run it in `folder`.
pub fn as_user(folder: &Path) -> Command {
    let mut command = git();
    command.arg("-C").arg(folder);
    command
}

/// As [`as_user`], with no hooks: a repairer, or another author, may have written them.
pub fn unhooked(root: &Path) -> Command {
    let mut command = as_user(root);
    command.settings(["core.hooksPath=/dev/null", "core.fsmonitor=", "core.safecrlf=false"]);
    command.env_remove("GIT_INDEX_FILE");
    command
}

/// Git in a directory of ours, with the user's credentials and the protocols that it allows a submodule.
pub fn for_downloads(git_dir: &Path) -> Command {
    let mut command = git();
    command.env_remove("GIT_INDEX_FILE").env_remove("GIT_OBJECT_DIRECTORY").env_remove("GIT_LFS_SKIP_SMUDGE");
    command.current_dir(git_dir).env("GIT_DIR", git_dir);
    command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_PROTOCOL_FROM_USER", "0")]);
    command.settings(["core.hooksPath=/dev/null", "http.lowSpeedLimit=1", "http.lowSpeedTime=120"]);
    command
}

/// An older git passes over a setting or variable that it does not know, and some of ours are there for safety.
pub fn require_version(least: [u32; 2]) -> Result<()> {
    static VERSION: OnceLock<String> = OnceLock::new();
    let version = match VERSION.get() {
        Some(version) => version,
        None => isolated().arg("version").run().map(|output| VERSION.get_or_init(|| line(&output)))?,
    };
    let numbers = version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
    if numbers.ge(least) { Ok(()) } else { Err(Error::GitTooOld { found: version.clone(), least }) }
}

pub trait Git {
    fn inherit(&mut self, variables: &[&str]) -> &mut Self;
    fn settings(&mut self, settings: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self;
    fn input(&mut self, bytes: &[u8]) -> Result<&mut Self>;
    /// The standard output, or `None` for exit code 1, by which git answers "no".
    fn ask(&mut self) -> Result<Option<Vec<u8>>>;
    fn run(&mut self) -> Result<Vec<u8>>;
}

impl Git for Command {
    fn inherit(&mut self, variables: &[&str]) -> &mut Self {
        self.envs(variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
    }

    fn settings(&mut self, settings: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        settings.into_iter().fold(self, |command, setting| command.arg("-c").arg(setting))
    }

    fn input(&mut self, bytes: &[u8]) -> Result<&mut Self> {
        Ok(self.stdin(as_input(bytes).doing(USE_TEMPORARY_FILE)?))
    }

    fn ask(&mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output().map_err(not_started)?;
        if output.status.code() == Some(1) { Ok(None) } else { succeeded(output).map(Some) }
    }

    fn run(&mut self) -> Result<Vec<u8>> {
        succeeded(self.output().map_err(not_started)?)
    }
}

/// A program's standard input. Unlike a pipe, a file cannot fill up while the program does not read.
pub fn as_input(bytes: &[u8]) -> std::io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file)
}

pub fn not_started(error: std::io::Error) -> Error {
    Error::GitMissing(error.to_string())
}

fn succeeded(output: Output) -> Result<Vec<u8>> {
    match output.status.success() {
        true => Ok(output.stdout),
        false if output.stderr.is_empty() => Err(Error::Git(output.status.to_string())),
        false => Err(Error::Git(text::head(&line(&output.stderr), 2000))),
    }
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim().to_owned()
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

pub fn is_object_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
