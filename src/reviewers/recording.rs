//! Gathers a reviewer's evidence from each workspace that it starts, and has it kept.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::review::mask::Masker;
use crate::review::outcome::evidence::{Evidence, EvidenceFiles, log_name};
use crate::review::outcome::live_log::Unread;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::workspace::cache::{Cache, Layer};
use crate::workspace::registry::Registries;
use crate::workspace::{Checkout, DialError, Sandbox, Workspace};

/// Where logs and artifacts go.
pub trait Keeper: Send + Sync {
    fn keep(&self, files: &EvidenceFiles) -> Result<(), Cause>;

    /// Where the log is also to go as it is written.
    fn follower(&self) -> Option<Arc<Mutex<Unread>>> {
        None
    }
}

pub struct RecordingSandbox<'a> {
    sandbox: &'a dyn Sandbox,
    keeper: &'a dyn Keeper,
    evidence: Arc<Mutex<Evidence>>,
}

impl<'a> RecordingSandbox<'a> {
    pub fn new(sandbox: &'a dyn Sandbox, keeper: &'a dyn Keeper) -> Self {
        Self { sandbox, keeper, evidence: Arc::new(Mutex::new(Evidence::followed_by(keeper.follower()))) }
    }

    /// The outcome lists only what was kept. A store that fails costs no verdict.
    pub fn finish(self, reviewer: &str, masker: &Masker, outcome: &mut Outcome) {
        let (files, left_out) = std::mem::take(&mut *self.evidence.lock()).finish(reviewer, masker);
        outcome.notes.extend(left_out);
        if files.is_empty() {
            return;
        }
        match self.keeper.keep(&files) {
            Ok(()) => outcome.artifacts = files.into_keys().collect(),
            Err(cause) if files.keys().any(|name| *name != log_name(reviewer)) || cause.reason != Reason::NoStore => {
                outcome.notes.push(format!("its log and artifacts were not kept: {cause}"));
            }
            Err(_) => {}
        }
    }
}

impl Sandbox for RecordingSandbox<'_> {
    fn start(&self, reviewer: &Reviewer, deadline: Instant) -> Result<Workspace, Cause> {
        Ok(self.sandbox.start(reviewer, deadline)?.recorded_in(self.evidence.clone()))
    }

    fn start_on(&self, reviewer: &Reviewer, layers: Vec<Layer>, deadline: Instant) -> Option<Workspace> {
        Some(self.sandbox.start_on(reviewer, layers, deadline)?.recorded_in(self.evidence.clone()))
    }

    fn checkout(&self, reviewer: &Reviewer, checkout: Checkout, out: &mut dyn Write) -> Result<(), Cause> {
        self.sandbox.checkout(reviewer, checkout, out)
    }

    fn cache(&self) -> Option<&dyn Cache> {
        self.sandbox.cache()
    }

    fn trusted_roots(&self) -> Result<Option<String>, Cause> {
        self.sandbox.trusted_roots()
    }

    fn registries(&self, reviewer: &Reviewer) -> Result<Option<Box<dyn Registries>>, Cause> {
        self.sandbox.registries(reviewer)
    }

    fn dial(&self, host: &str, port: u16) -> Result<TcpStream, DialError> {
        self.sandbox.dial(host, port)
    }
}
