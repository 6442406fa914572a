//! Runs a command somewhere safe.
//!
//! A [`Sandbox`] starts the [`shim`] in isolation. Everything after that is the same in a pod and on a laptop.

mod artifacts;
mod channel;
pub mod dial;
mod environment;
mod handle;
pub mod local;
mod prepare;
mod proxy;
mod relay;
pub mod shim;
mod sides;
mod wire;

use std::io::Write;
use std::net::TcpStream;
use std::time::Instant;

pub use self::handle::{Ending, Ran, Script, Workspace};
pub use self::prepare::{Transcript, prepare};
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;

/// The checkout, the home folder and the files that describe the change, under a workspace's root.
pub const SOURCE: &str = "src";
pub const HOME: &str = "home";
pub const CHANGE: &str = "change";
/// Where [`Workspace::lay_base_beside`] puts the base.
pub const BASE: &str = "base";

/// A place where the change's code may run.
pub trait Sandbox: Send + Sync {
    /// Starts the reviewer's workload and services, and attaches to its shim.
    fn start(&self, reviewer: &Reviewer, deadline: Instant) -> Result<Workspace, Cause>;

    /// Writes the head's files as a tar stream, with paths from the repository's root.
    fn checkout(&self, out: &mut dyn Write) -> Result<(), Cause>;

    /// The certificate authorities that `setup` is to trust, in PEM, where they are not its image's own.
    fn trusted_roots(&self) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// Connects to a host that the reviewer's `setupHosts` allow. The end of setup waits for it, so it must time out.
    fn dial(&self, host: &str, port: u16) -> Result<TcpStream, DialError>;
}

/// Why a host could not be had. Each text is shown after the host's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DialError {
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unreachable(String),
}

/// A relative path with no `.`, `..` or doubled slash. `None` if it climbs out of its start.
pub fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
