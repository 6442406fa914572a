//! One round on one head. [`Round::next`] and [`Round::conclude`] hold every decision, for the
//! operator and the command line alike.

mod authority;
pub mod checks;
mod conclude;
mod coverage;
mod identity;
mod ledger;
mod memory;
mod next;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use self::checks::RequiredChecks;
pub use self::memory::Memory;
use super::change::Manifest;
use super::change::scope::Scope;
use super::digest::digest;
use super::outcome::Outcome;
use super::policy::{Gate, Policy, Reviewer};
use super::record::terms::{AddedReviewer, Terms};
use super::record::{Entry, Record};
use super::waiver::Waiver;
use crate::review::ids::Digest;

/// All that is known about a round so far.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// Checked, with its includes resolved.
    pub policy: &'a Policy,
    /// What was chosen in place of the target branch and its committed policy.
    pub terms: &'a Terms,
    pub added: Option<&'a AddedReviewer>,
    /// With `located` filled for [`Record::lines_to_locate`].
    pub manifest: &'a Manifest,
    /// The change's ledger before this round.
    pub record: &'a Record,
    pub waivers: &'a [Waiver],
    /// `None` where there are no other checks to read, so that `gate.requireChecks` does not apply.
    pub checks: Option<RequiredChecks<'a>>,
    /// The sealed outcomes so far, by reviewer.
    pub outcomes: &'a BTreeMap<String, Outcome>,
    /// The reviewers whose outcome comes from an earlier round.
    pub reused: &'a BTreeSet<String>,
    /// If not empty, the user at the keyboard excuses every other reviewer.
    pub only: &'a [String],
    /// Policy files that differ from the base only by the user's own uncommitted edit. They need no approval.
    pub own_edits: &'a [String],
    /// The name under which the record keeps this round.
    pub run: &'a str,
    pub now: Timestamp,
}

impl<'a> Round<'a> {
    fn number(&self) -> u32 {
        self.record.rounds.last().map_or(1, |last| last.number + 1)
    }

    fn waiver(&self, wanted: impl Fn(&Waiver) -> bool) -> Option<&'a Waiver> {
        self.waivers.iter().rfind(|waiver| waiver.holds_at(self.now) && wanted(waiver))
    }

    fn waiver_of(&self, entry: &Entry) -> Option<&'a Waiver> {
        self.waiver(|waiver| waiver.covers(entry, &self.manifest.head, self.record))
    }

    fn approval(&self) -> Option<&'a Waiver> {
        self.waiver(|waiver| waiver.approves(&self.manifest.head))
    }
}

/// Names all that a reviewer's outcome depends on. A complete outcome may be reused under the same name.
///
/// `environment` names what only the caller knows: the program's build, the sandbox, who may trust the result.
pub fn inputs(reviewer: &Reviewer, gate: &Gate, manifest: &Manifest, environment: &str) -> Digest {
    let files = Scope::of(reviewer, gate).select(&manifest.files);
    let trees = reviewer.runs_code().then_some(&manifest.trees);
    // A model proves only what would block.
    let threshold = reviewer.uses_model().then_some(&gate.block_on);
    digest(&(env!("CARGO_PKG_VERSION"), environment, reviewer, files, trees, threshold), 40)
}
