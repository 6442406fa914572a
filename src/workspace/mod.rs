//! Runs a command somewhere safe.
//!
//! A [`Sandbox`] starts the [`shim`] in isolation. Everything after that is the same in a pod and on a laptop.

mod artifacts;
pub mod cache;
mod channel;
mod checkout;
pub mod dial;
mod environment;
mod handle;
mod install;
mod keep;
pub mod local;
mod prepare;
mod proxy;
pub mod registry;
mod relay;
pub mod server;
pub mod shim;
mod sides;
mod tree;
mod wire;

use std::io::Write;
use std::net::TcpStream;
use std::time::Instant;

use self::cache::{Cache, Layer};
pub use self::checkout::Checkout;
pub use self::handle::{Ending, Ran, Script, Workspace};
pub use self::prepare::{Transcript, prepare};
use self::registry::Registries;
pub use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;

/// The checkout, the home folder and the files that describe the change, under a workspace's root.
pub const SOURCE: &str = "src";
pub const HOME: &str = "home";
pub const CHANGE: &str = "change";

/// A place where the change's code may run.
pub trait Sandbox: Send + Sync {
    /// Starts the reviewer's workload and services, and attaches to its shim.
    ///
    /// Once the earlier workspace is dropped it may be called again. No process or file of that one is then left.
    fn start(&self, reviewer: &Reviewer, deadline: Instant) -> Result<Workspace, Cause>;

    /// As [`Self::start`], with a view of the layers' files that takes writes and leaves the layers as they are.
    ///
    /// A later layer covers an earlier one. `None` where they cannot be mounted.
    fn start_on(&self, _reviewer: &Reviewer, _layers: Vec<Layer>, _deadline: Instant) -> Option<Workspace> {
        None
    }

    /// Writes these files as a tar stream, with paths from the repository's root.
    fn checkout(&self, reviewer: &Reviewer, checkout: Checkout, out: &mut dyn Write) -> Result<(), Cause>;

    fn cache(&self) -> Option<&dyn Cache> {
        None
    }

    /// What [`Self::keep_base_result`] kept under this name, for the same merge base, reviewer and tools.
    fn base_result(&self, reviewer: &Reviewer, name: &str) -> Option<Vec<u8>> {
        cache::read_result(self.cache()?, reviewer, name)
    }

    /// Keeps a small result for other changes, if it can. It must depend on nothing of the change.
    fn keep_base_result(&self, reviewer: &Reviewer, name: &str, bytes: &[u8]) {
        if let Some(cache) = self.cache() {
            cache::keep_result(cache, reviewer, name, bytes);
        }
    }

    /// The certificate authorities that `setup` is to trust, in PEM, where they are not its image's own.
    fn trusted_roots(&self) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// The private registries among the reviewer's `setupHosts`.
    fn registries(&self, _reviewer: &Reviewer) -> Result<Option<Box<dyn Registries>>, Cause> {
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
