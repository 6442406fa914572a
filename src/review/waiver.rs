//! A person's decision on one change.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conclusion::Standing;
use super::finding::failure::{self, CHANGED_BEHAVIOR};
use super::finding::{Finding, FindingScope, NEW_CRASH, NEW_HANG, State, UNTESTED_BEHAVIOR};
use super::outcome::Cause;
use super::record::{Entry, PastRound, Record};
use super::text::nearest;
use crate::review::ids::{Digest, FindingId};

/// A person's decision: set a finding aside, excuse a reviewer on one head, or approve one head.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waiver {
    /// Who decided. In a cluster, admission refuses any name but the caller's own.
    #[schemars(length(min = 1, max = 320))]
    pub by: String,
    /// Why.
    #[schemars(length(min = 1, max = 1000))]
    pub reason: String,
    /// The id of the finding to set aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 12), regex(pattern = "^[0-9a-f]{12}$"))]
    pub finding: Option<FindingId>,
    /// How the finding is set aside: accepted-risk (the default), false-positive or deferred.
    #[serde(default, rename = "as", skip_serializing_if = "Option::is_none")]
    pub disposition: Option<Disposition>,
    /// The unfinished reviewer to excuse on `head`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 56))]
    pub reviewer: Option<String>,
    /// The full commit id on which `finding` is set aside or `reviewer` is excused. With neither, it is approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), regex(pattern = "^([0-9a-f]{40}|[0-9a-f]{64})$"))]
    pub head: Option<String>,
    /// A digest of the failure or the difference that the person saw. The decision covers no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 12), regex(pattern = "^[0-9a-f]{12}$"))]
    pub seen: Option<Digest>,
    /// When the decision lapses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
}

/// How a finding is set aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Disposition {
    #[default]
    AcceptedRisk,
    FalsePositive,
    Deferred,
}

/// How far a person's look at a finding reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WaiverReach {
    /// Its id names its line or file, so it is the same on every head.
    Place,
    /// Its id names a function, which can go on to differ in other ways.
    Difference,
    /// It has no place in the code, so any edit may be its cause.
    Head,
}

impl WaiverReach {
    fn of(finding: &Finding) -> Self {
        match finding.scope {
            FindingScope::Change => Self::Head,
            _ if [NEW_CRASH, NEW_HANG, UNTESTED_BEHAVIOR, CHANGED_BEHAVIOR].contains(&finding.rule.as_str()) => {
                Self::Difference
            }
            FindingScope::Line | FindingScope::File => Self::Place,
        }
    }
}

impl Waiver {
    /// Completes a decision as a person typed it, with what `round` showed them.
    pub fn aimed_at(mut self, record: &Record, round: &PastRound) -> Result<Self, String> {
        let Some(start) = &self.finding else {
            self.reviewer.iter().try_for_each(|name| check_unfinished(round, name))?;
            return Ok(Self { head: Some(round.head.clone()), ..self });
        };
        let finding = unfixed(record, start)?;
        let reach = WaiverReach::of(finding);
        // The record shows a difference only as the last head has it.
        let is_last_head = record.rounds.last().is_some_and(|last| last.head == round.head);
        if reach == WaiverReach::Head || (reach == WaiverReach::Difference && !is_last_head) {
            self.head = Some(round.head.clone());
        }
        if reach != WaiverReach::Place {
            self.seen = Some(failure::of_finding(finding));
        }
        Ok(Self { finding: Some(finding.id.clone()), ..self })
    }

    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    /// Whether the entry, as it is on `head`, is what the person saw.
    pub fn covers(&self, entry: &Entry, head: &str, record: &Record) -> bool {
        let finding = &entry.finding;
        let is_the_same = self.finding.as_ref() == Some(&finding.id)
            && self.head.as_ref().is_none_or(|own| own == head)
            && self.seen.as_ref().is_none_or(|seen| *seen == failure::of_finding(finding));
        let says_enough = match WaiverReach::of(finding) {
            WaiverReach::Place => true,
            WaiverReach::Difference => self.head.is_some() || self.seen.is_some(),
            WaiverReach::Head => self.head.is_some(),
        };
        is_the_same && (says_enough || has_had_one_head(entry, head, record))
    }

    /// `cause` is why the reviewer did not finish, once it has tried.
    pub fn excuses(&self, reviewer: &str, head: &str, cause: Option<&Cause>) -> bool {
        let is_its_cause = |seen: &Digest| cause.is_some_and(|it| *seen == failure::of_cause(&it.reason, &it.message));
        self.reviewer.as_deref() == Some(reviewer)
            && self.head.as_deref() == Some(head)
            && self.seen.as_ref().is_none_or(is_its_cause)
    }

    /// What this decision on a change, now at `head`, means for a merge-queue group that contains that change.
    ///
    /// The group has other changes in it too, so a failure is covered there only if it is the very same.
    pub fn for_group(&self, head: &str, record: &Record, group_head: &str) -> Option<Self> {
        let seen = match (&self.finding, &self.reviewer) {
            (Some(id), _) => {
                let entry = record.entry(id)?;
                if entry.finding.state == State::Fixed || !self.covers(entry, head, record) {
                    return None;
                }
                (WaiverReach::of(&entry.finding) != WaiverReach::Place).then(|| failure::of_finding(&entry.finding))
            }
            (None, _) if self.head.as_deref() != Some(head) => return None,
            (None, Some(reviewer)) => Some(last_failure(record, reviewer, head)?),
            (None, None) => None,
        };
        Some(Self { head: Some(group_head.to_owned()), seen, ..self.clone() })
    }

    pub fn approves(&self, head: &str) -> bool {
        self.finding.is_none() && self.reviewer.is_none() && self.head.as_deref() == Some(head)
    }

    /// The state that it gives its finding.
    pub fn state(&self) -> State {
        match self.disposition.unwrap_or_default() {
            Disposition::AcceptedRisk => State::Waived,
            Disposition::FalsePositive => State::Refuted,
            Disposition::Deferred => State::Deferred,
        }
    }
}

/// If so, even a waiver that names only the finding can have been given on no other head.
fn has_had_one_head(entry: &Entry, head: &str, record: &Record) -> bool {
    let mut since = record.rounds.iter().filter(|round| round.number >= entry.raised_in);
    record.round(entry.raised_in).is_some() && since.all(|round| round.head == head)
}

/// Names the cause for which the reviewer last did not finish on this head.
fn last_failure(record: &Record, reviewer: &str, head: &str) -> Option<Digest> {
    let rounds = record.rounds.iter().filter(|round| round.head == head);
    let mut rows = rounds.flat_map(|round| &round.reviewers);
    let failed =
        rows.rfind(|row| row.name == reviewer && matches!(row.outcome, Standing::Failed | Standing::Partial))?;
    Some(failure::of_cause(&failed.reason, &failed.message))
}

/// The finding whose id starts so, unless it is fixed.
pub(super) fn unfixed<'a>(record: &'a Record, start: &str) -> Result<&'a Finding, String> {
    match record.finding_from(start)? {
        finding if finding.state == State::Fixed => {
            Err(format!("{} is fixed already, and needs no waiver", finding.id))
        }
        finding => Ok(finding),
    }
}

fn check_unfinished(round: &PastRound, name: &str) -> Result<(), String> {
    match round.reviewers.iter().find(|row| row.name == name) {
        None => {
            let nearest = nearest(name, round.reviewers.iter().map(|row| row.name.as_str())).unwrap_or_default();
            Err(format!("no reviewer is named `{name}`; did you mean `{nearest}`?"))
        }
        Some(row) if row.outcome == Standing::Complete => {
            Err(format!("{name} finished, so there is nothing to excuse; waive its findings by id"))
        }
        Some(_) => Ok(()),
    }
}
