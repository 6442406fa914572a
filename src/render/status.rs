//! Where a change stands and what to do next, for a person or an agent.

use serde::Serialize;

use super::layout::{cause_text, steps};
use super::terminal::{lines, painted};
use super::{Venue, caption};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::review::record::{PastRound, Record};
use crate::review::verdict::Verdict;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status<'a> {
    /// The last round's, or `None` before the first.
    pub verdict: Option<Verdict>,
    /// Whether the verdict is about something other than what is there now.
    pub stale: bool,
    pub round: Option<u32>,
    pub head: Option<&'a str>,
    pub causes: &'a [Cause],
    pub caveats: &'a [String],
    pub blockers: Vec<&'a Finding>,
    /// Open blockers that the record had no room for.
    pub unlisted_blockers: u32,
    pub next: Step,
}

#[derive(Debug, Serialize)]
pub struct Step {
    /// review, fix, retry, approve or none.
    pub action: &'static str,
    pub message: String,
}

impl Step {
    /// The first of the steps that the round's verdict gives.
    fn after(round: &PastRound, record: &Record, venue: &Venue) -> Self {
        let action = match round.verdict {
            Verdict::Pass => "none",
            Verdict::MustFix => "fix",
            Verdict::NeedsHuman => "approve",
            Verdict::Inconclusive | Verdict::Cancelled => "retry",
        };
        let message = match steps(&round.conclusion(record.present_findings()), venue).first() {
            Some(step) if step.commands.is_empty() => step.text.clone(),
            Some(step) => format!("{} `{}`", step.text, step.commands.join(" && ")),
            None => "Nothing blocks this change.".to_owned(),
        };
        Self { action, message }
    }
}

impl<'a> Status<'a> {
    /// `stale` says what has changed since the last round.
    pub fn of(record: &'a Record, stale: Option<&str>, venue: &Venue) -> Self {
        let last = record.rounds.last();
        let verdict = last.map(|round| round.verdict);
        let review = venue.review().map_or("Wait for the review".to_owned(), |command| format!("Run `{command}`"));
        let next = match (last, stale) {
            (None, _) => Step { action: "review", message: format!("{review}.") },
            (_, Some(change)) => Step { action: "review", message: format!("{review}: {change}.") },
            (Some(round), None) => Step::after(round, record, venue),
        };
        Self {
            verdict,
            stale: last.is_some() && stale.is_some(),
            round: last.map(|round| round.number),
            head: last.map(|round| round.head.as_str()),
            causes: last.map_or(&[], |round| &round.causes),
            caveats: last.map_or(&[], |round| &round.caveats),
            blockers: record.findings.iter().map(|entry| &entry.finding).filter(|finding| finding.blocking).collect(),
            unlisted_blockers: record.unlisted.iter().map(|unlisted| unlisted.blockers).sum(),
            next,
        }
    }

    /// A verdict that is stale or missing says nothing of what is there now.
    pub fn exit_code(&self) -> u8 {
        self.verdict.filter(|_| !self.stale).unwrap_or(Verdict::Inconclusive).exit_code()
    }

    pub fn text(&self) -> String {
        let opening = match (self.verdict, self.round) {
            (Some(verdict), Some(round)) => {
                format!("{} in round {round}{}", painted(verdict), if self.stale { ", now stale" } else { "" })
            }
            _ => "Not reviewed yet".to_owned(),
        };
        let reasons = self.causes.iter().map(cause_text).chain(self.caveats.to_vec()).map(|text| format!("  {text}"));
        let blockers = self.blockers.iter().map(|finding| format!("  {}: {}", caption(finding), finding.message));
        format!("{opening}\n{}\n", lines(reasons.chain(blockers).chain([format!("Next: {}", self.next.message)])))
    }
}
