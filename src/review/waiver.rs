//! A person's decision on one change.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conclusion::Standing;
use super::finding::State;
use super::record::{PastRound, Record};
use super::text::nearest;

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
    pub finding: Option<String>,
    /// How the finding is set aside: accepted-risk (the default), false-positive or deferred.
    #[serde(default, rename = "as", skip_serializing_if = "Option::is_none")]
    pub disposition: Option<Disposition>,
    /// The unfinished reviewer to excuse on `head`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 56))]
    pub reviewer: Option<String>,
    /// The full commit id on which `reviewer` is excused or, with no `reviewer`, that is approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), regex(pattern = "^([0-9a-f]{40}|[0-9a-f]{64})$"))]
    pub head: Option<String>,
    /// When the decision lapses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
}

/// How a finding is set aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Disposition {
    #[default]
    AcceptedRisk,
    FalsePositive,
    Deferred,
}

impl Waiver {
    /// Completes a decision as a person typed it: the finding's whole id from its start, or else the round's head.
    pub fn aimed_at(mut self, record: &Record, round: &PastRound) -> Result<Self, String> {
        match &self.finding {
            Some(start) => self.finding = Some(full_id(record, start)?),
            None => {
                self.reviewer.iter().try_for_each(|name| check_unfinished(round, name))?;
                self.head = Some(round.head.clone());
            }
        }
        Ok(self)
    }

    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub fn excuses(&self, reviewer: &str, head: &str) -> bool {
        self.reviewer.as_deref() == Some(reviewer) && self.head.as_deref() == Some(head)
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

pub(super) fn full_id(record: &Record, start: &str) -> Result<String, String> {
    match record.finding_from(start)? {
        finding if finding.state == State::Fixed => {
            Err(format!("{} is fixed already, and needs no waiver", finding.id))
        }
        finding => Ok(finding.id.clone()),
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
