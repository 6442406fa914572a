//! Where a change stands and what to do next, for a person or an agent.

use serde::Serialize;

use super::caption;
use super::terminal::{lines, painted};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::review::record::Record;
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

impl<'a> Status<'a> {
    /// `stale` says what has changed since the last round. `again` is the command that makes another.
    pub fn of(record: &'a Record, stale: Option<&str>, again: &str) -> Self {
        let last = record.rounds.last();
        let verdict = last.map(|round| round.verdict);
        let (action, message) = match (verdict, stale) {
            (None, _) => ("review", format!("Run `{again}`.")),
            (_, Some(change)) => ("review", format!("Run `{again}`: {change}.")),
            (Some(Verdict::Pass), _) => ("none", "Nothing holds this change.".to_owned()),
            (Some(Verdict::MustFix), _) => ("fix", format!("Repair the blockers, then run `{again}`.")),
            (Some(Verdict::NeedsHuman), _) => ("approve", "Ask a person to run `reviewrun approve`.".to_owned()),
            (Some(Verdict::Inconclusive | Verdict::Cancelled), _) => {
                ("retry", format!("Remove what kept the review from finishing, then run `{again}`."))
            }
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
            next: Step { action, message },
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
        let reasons =
            self.causes.iter().map(|cause| &cause.message).chain(self.caveats).map(|text| format!("  {text}"));
        let blockers = self.blockers.iter().map(|finding| format!("  {}: {}", caption(finding), finding.message));
        format!("{opening}\n{}\n", lines(reasons.chain(blockers).chain([format!("Next: {}", self.next.message)])))
    }
}
