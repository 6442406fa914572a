//! Reviewers that are models: `agent`, and a `command` that is an agent CLI.
//!
//! A model only proposes. What blocks, and what closes, is decided by the code in `verify` and `earlier`.

mod allowed;
mod briefing;
mod checklist;
mod claim;
mod cli;
mod diff;
mod earlier;
mod endpoint;
mod find;
mod gathered;
mod intent;
mod lab;
mod masked;
mod new_code;
mod page;
mod parts;
pub mod prompt;
mod quotes;
pub mod roles;
mod score;
mod session;
pub mod tools;
mod verify;

use std::time::Instant;

pub use self::briefing::Briefing;
use self::claim::Candidate;
use self::parts::Part;
use self::session::AgentSession;
use super::{ReviewerServices, Task};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{AgentConfig, CommandConfig};
use crate::source::{Looked, Lookup, Source};

/// Reads the pristine repository, which nothing that the change runs can write to.
pub trait RepositoryReader: Send + Sync {
    fn look(&self, lookup: &Lookup) -> Result<Looked, Cause>;
}

impl RepositoryReader for Source {
    fn look(&self, lookup: &Lookup) -> Result<Looked, Cause> {
        Source::look(self, lookup).map_err(|error| error.cause())
    }
}

pub fn review(task: &Task, config: &AgentConfig, services: ReviewerServices, deadline: Instant) -> Outcome {
    pipeline(task, config, services, deadline, |session, parts| {
        let mut candidates = find::in_passes(session, parts);
        candidates.extend(checklist::check(session));
        candidates
    })
}

/// The command finds, and our own calls to its model do every later stage.
pub fn review_by_command(
    task: &Task,
    command: &CommandConfig,
    services: ReviewerServices,
    deadline: Instant,
) -> Outcome {
    let model = command.model.clone().unwrap_or_default();
    let config = AgentConfig { model, max_tokens: command.max_tokens, ..AgentConfig::default() };
    pipeline(task, &config, services, deadline, |session, parts| cli::find(session, command, parts))
}

fn pipeline(
    task: &Task,
    config: &AgentConfig,
    services: ReviewerServices,
    deadline: Instant,
    find: impl FnOnce(&AgentSession, &[Part]) -> Vec<Candidate>,
) -> Outcome {
    let session = match AgentSession::open(task, config, services, deadline) {
        Ok(session) => session,
        Err(outcome) => return *outcome,
    };
    let earlier = earlier::account_for(&session);
    let mut found = find(&session, &parts::split(&session));
    found.extend(intent::judge(&session));
    let mut found = score::merge(&session, found, &earlier.findings);
    let unplaced = gathered::take_unplaced(&session, &mut found);
    let mut candidates = score::shortlist(&session, found);
    candidates.extend(earlier.unverified);
    let mut findings = earlier.findings;
    findings.extend(verify::judge(&session, candidates));
    findings.extend(unplaced);
    session.close(findings)
}
