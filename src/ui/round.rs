//! One round as its page needs it, whether a run or a ledger tells of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::listing::Badge;
use crate::render::layout::Step;
use crate::render::{Report, Venue};
use crate::review::finding::{Finding, State};
use crate::review::policy::Policy;
use crate::review::record::retrospective::Retrospective;
use crate::review::record::{Entry, PastRound, Record};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// A run, a change as it stands, or one of a change's rounds. The fields are the routes' parameters.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct RoundAddress {
    pub run: Option<String>,
    pub change: Option<String>,
    pub round: Option<u32>,
}

impl RoundAddress {
    pub fn of_run(name: &str) -> Self {
        Self { run: Some(name.to_owned()), ..Self::default() }
    }

    pub fn of_change(record: &str) -> Self {
        Self { change: Some(record.to_owned()), ..Self::default() }
    }

    pub fn of_round(record: &str, number: u32) -> Self {
        Self { round: Some(number), ..Self::of_change(record) }
    }

    pub fn path(&self) -> String {
        let run = self.run.iter().map(|run| format!("/runs/{}", segment(run)));
        let change = self.change.iter().map(|change| format!("/changes/{}", segment(change)));
        run.chain(change).chain(self.round.map(|number| format!("/rounds/{number}"))).collect()
    }
}

/// The text as one part of a path.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_PATH).to_string()
}

pub struct RoundView {
    pub report: Report,
    pub phase: RoundPhase,
    pub about: RoundSubject,
    /// The commit and, on a laptop, a digest of uncommitted edits.
    pub head: String,
    pub policy: Option<Policy>,
    pub history: Option<ChangeHistory>,
    /// By reviewer: the ReviewReport under whose name its files are stored.
    pub reports: BTreeMap<String, String>,
    /// By reviewer: the seconds from the run's creation until it began to work, or until now.
    pub waits: BTreeMap<String, f64>,
    /// What must be done before the verdict's own steps.
    pub first_step: Option<Step>,
}

/// How much a round's verdict says of the present.
#[derive(Debug, PartialEq)]
pub enum RoundPhase {
    /// There is no verdict yet. It says what the run waits for.
    Running(String),
    Latest,
    /// It says what has changed since.
    Stale(String),
    Replaced,
    /// The change's last run was deleted before it had a verdict.
    Deleted,
}

/// What was reviewed, as people know it.
#[derive(Default)]
pub struct RoundSubject {
    pub change: String,
    pub title: Option<String>,
    pub repository: String,
    /// Where git can fetch the commits.
    pub url: Option<String>,
    pub branch: Option<String>,
    pub base: Option<String>,
    /// The base that a laptop's review was given.
    pub asked_base: Option<String>,
    pub pull_request: Option<PullRequestLink>,
    pub run: Option<String>,
    pub at: Option<Timestamp>,
}

pub struct PullRequestLink {
    /// Such as `#41`.
    pub mention: String,
    pub url: Option<String>,
}

pub struct ChangeHistory {
    /// What names the change's page.
    pub name: String,
    pub record: Record,
    /// Where the change stands now.
    pub badge: Badge,
}

impl RoundView {
    /// From the ledger alone. The caller adds what else it knows.
    pub fn of_past(history: ChangeHistory, round: &PastRound, about: RoundSubject, venue: Venue) -> Self {
        let record = &history.record;
        let is_last = record.rounds.last().is_some_and(|last| last.number == round.number);
        let findings = if is_last { record.present_findings() } else { findings_in(record, round.number) };
        let report = Report {
            repository: None,
            subject: String::new(),
            policy: String::new(),
            commits: round.commits.clone(),
            conclusion: round.conclusion(findings),
            outcomes: BTreeMap::new(),
            artifacts: None,
            retrospective: Retrospective::of(record).filter(|_| is_last),
            venue,
        };
        Self {
            report,
            phase: if is_last { RoundPhase::Latest } else { RoundPhase::Replaced },
            about: RoundSubject { at: Some(round.at), ..about },
            head: round.head.clone(),
            policy: record.policy_of(round).cloned(),
            history: Some(history),
            reports: BTreeMap::new(),
            waits: BTreeMap::new(),
            first_step: None,
        }
    }

    pub fn badge(&self) -> Badge {
        match self.phase {
            RoundPhase::Running(_) => Badge::Running,
            RoundPhase::Deleted => Badge::Deleted,
            RoundPhase::Latest | RoundPhase::Stale(_) | RoundPhase::Replaced => {
                Badge::Verdict(self.report.conclusion.verdict)
            }
        }
    }

    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.report.conclusion.findings.iter().filter(|finding| finding.state == State::Open)
    }
}

/// The findings as an earlier round left them, as far as the ledger tells.
fn findings_in(record: &Record, round: u32) -> Vec<Finding> {
    let as_then = |entry: &Entry| {
        let finding = &entry.finding;
        // The ledger does not keep when a finding that came back had been fixed.
        let may_have_been_fixed = entry.raised_in < round && finding.reopened_in.is_some_and(|back| back > round);
        if entry.raised_in > round || may_have_been_fixed {
            return None;
        }
        if finding.closure.as_ref().is_some_and(|closure| closure.round <= round) {
            return Some(finding.clone());
        }
        let reopened_in = finding.reopened_in.filter(|&back| back <= round);
        Some(Finding { state: State::Open, closure: None, blocking: entry.blocker, reopened_in, ..finding.clone() })
    };
    let findings: Vec<_> = record.findings.iter().filter_map(as_then).collect();
    Finding::of_round(findings.iter(), round)
}

/// `git.example/acme/shop` for `https://git.example/acme/shop.git`.
pub fn repository_name(url: &str) -> String {
    let url = crate::api::names::repository(url);
    url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).to_owned()
}
