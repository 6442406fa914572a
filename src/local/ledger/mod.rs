//! What a laptop remembers of one branch.

mod reflog;
mod store;

use std::collections::BTreeMap;
use std::mem;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::reflog::Reflog;
pub use self::store::{KeptLedger, LedgerStore, all, named, records};
use crate::render::Venue;
use crate::review::change::Manifest;
use crate::review::conclusion::Standing;
use crate::review::digest::digest;
use crate::review::finding::judgement::Dispute;
use crate::review::ids::{CommitId, Digest};
use crate::review::outcome::Outcome;
use crate::review::record::Record;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

const KEPT_ROUNDS: usize = 200;
const KEPT_OUTCOMES_EACH: usize = 3;
const KEPT_BASES: usize = 8;
const RECORD_BYTES: usize = 256 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LocalLedger {
    pub record: Record,
    pub waivers: Vec<Waiver>,
    #[serde(default)]
    pub disputes: Vec<Dispute>,
    /// What the last round stood on.
    pub basis: Option<Basis>,
    /// The base that `record` is against.
    base: String,
    /// Against another base the branch is another change, with a record of its own. Oldest first.
    other_bases: Vec<(String, Record)>,
    /// Complete outcomes, oldest first.
    outcomes: Vec<KeptOutcome>,
}

#[derive(Debug, Serialize, Deserialize)]
struct KeptOutcome {
    reviewer: String,
    inputs: Digest,
    outcome: Outcome,
}

/// All that would have to stay the same for a verdict to stay true.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Basis {
    /// The base that the user named, if any.
    pub asked_base: Option<String>,
    /// Whether the round had every file and every reviewer.
    pub whole: bool,
    /// Whether it passed under a base or policy that does not speak for the branch.
    #[serde(default)]
    pub is_side_review: bool,
    head: String,
    base: CommitId,
    waivers: Digest,
}

impl Basis {
    pub fn of(manifest: &Manifest, waivers: &[Waiver], now: Timestamp) -> Self {
        let holding: Vec<_> = waivers.iter().filter(|waiver| waiver.holds_at(now)).collect();
        let (head, base) = (manifest.head.clone(), manifest.commits.base.clone());
        Self { asked_base: None, whole: true, is_side_review: false, head, base, waivers: digest(&holding, 16) }
    }

    /// Why the verdict says nothing of the present, if that is so.
    pub fn stale_against(&self, present: &Self) -> Option<&'static str> {
        let changes = [
            (self.is_side_review, "the last review was not under the target branch's committed policy"),
            (self.head != present.head, "the code has changed since"),
            (self.base != present.base, "the base has moved since"),
            (self.waivers != present.waivers, "a waiver or approval has come or lapsed since"),
            (!self.whole, "the last review left out files or reviewers"),
        ];
        changes.into_iter().find_map(|(changed, what)| changed.then_some(what))
    }
}

impl LocalLedger {
    /// How commands review the branch again.
    pub fn venue(&self) -> Venue {
        let basis = self.basis.as_ref().filter(|basis| !basis.is_side_review);
        Venue::branch(basis.and_then(|basis| basis.asked_base.as_deref()))
    }

    /// The base that `record` is against.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// By reviewer: the outcomes of those that finished in the last round.
    pub fn last_outcomes(&self) -> BTreeMap<String, Outcome> {
        let rows = self.record.rounds.last().into_iter().flat_map(|round| &round.reviewers);
        let finished = rows.filter(|row| row.outcome == Standing::Complete);
        let kept = finished.filter_map(|row| self.outcomes.iter().rfind(|kept| kept.reviewer == row.name));
        kept.map(|kept| (kept.reviewer.clone(), kept.outcome.clone())).collect()
    }

    /// Makes `record` the one against this base. Were it shared, a nearer base would pass for a repair.
    pub fn turn_to(&mut self, base: &str, merge_base: &str, is_the_target: bool) {
        let is_same = |name: &str, record: &Record| {
            is_same_branch(name, base)
                || record.rounds.last().is_none_or(|round| round.commits.merge_base == merge_base)
        };
        if !is_same(&self.base, &self.record) {
            let known = self.other_bases.iter().rposition(|(name, record)| is_same(name, record));
            let (name, record) = known.map(|index| self.other_bases.remove(index)).unwrap_or_default();
            self.other_bases.push((mem::replace(&mut self.base, name), mem::replace(&mut self.record, record)));
            self.other_bases.drain(..self.other_bases.len().saturating_sub(KEPT_BASES));
        }
        // A base that only shares the merge base must not rename the record, or a rebase would lose it.
        if is_the_target || self.record.rounds.is_empty() {
            base.clone_into(&mut self.base);
        }
    }

    /// Whether the last round against this other base did not pass.
    pub fn is_held_against(&self, base: &str) -> bool {
        let records = self.other_bases.iter().filter(|(name, _)| is_same_branch(name, base));
        records.filter_map(|(_, record)| record.rounds.last()).any(|round| round.verdict != Verdict::Pass)
    }

    pub fn add_round(&mut self, mut record: Record, basis: Basis) {
        record.rounds.drain(..record.rounds.len().saturating_sub(KEPT_ROUNDS));
        (self.record, self.basis) = (record.fitted(RECORD_BYTES), Some(basis));
    }

    pub fn outcome(&self, inputs: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|kept| kept.inputs == inputs).map(|kept| &kept.outcome)
    }

    /// Keeps a complete outcome for reuse. Any other only displaces what was kept for those inputs.
    pub fn keep(&mut self, reviewer: &str, inputs: &str, outcome: &Outcome) {
        self.outcomes.retain(|kept| kept.inputs != inputs);
        if outcome.is_complete() {
            self.outcomes.push(KeptOutcome {
                reviewer: reviewer.into(),
                inputs: inputs.into(),
                outcome: outcome.clone(),
            });
        }
        let own: Vec<_> = (0..self.outcomes.len()).filter(|&index| self.outcomes[index].reviewer == reviewer).collect();
        if own.len() > KEPT_OUTCOMES_EACH {
            self.outcomes.remove(own[0]);
        }
    }
}

/// `main` and `origin/main` are one base.
fn is_same_branch(one: &str, other: &str) -> bool {
    one == other || one.ends_with(&format!("/{other}")) || other.ends_with(&format!("/{one}"))
}
