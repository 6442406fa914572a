//! How a round ended: what renderers, statuses and records are made from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Counts, Finding, State};
use super::outcome::Cause;
use super::outcome::cost::Cost;
use super::reason::Reason;
use super::text::count;
use super::verdict::Verdict;

/// How a caveat starts that lists the files which a reviewer cannot read.
pub const NOT_CHECKED: &str = "Not checked by";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conclusion {
    pub verdict: Verdict,
    /// The round's number in the change's ledger, from 1.
    pub round: u32,
    /// Why it is not `Pass`, weightiest first.
    pub causes: Vec<Cause>,
    /// Waivers, excuses and approvals that the verdict rests on, and what was not checked. Shown wherever it is.
    pub caveats: Vec<String>,
    /// One for each reviewer of the policy, in its order.
    pub reviewers: Vec<ReviewerRow>,
    /// The findings that stand, and those fixed in this round, worst first.
    pub findings: Vec<Finding>,
    /// Open findings, those that no list had room for included.
    pub counts: Counts,
    /// How many of them block.
    pub blocking: u32,
    /// Changed files that no reviewer has in its scope.
    pub uncovered: Vec<String>,
}

impl Conclusion {
    /// Whether it is a Pass that rests on no person's decision.
    pub fn is_plain_pass(&self) -> bool {
        self.verdict == Verdict::Pass && self.caveats.iter().all(|caveat| caveat.starts_with(NOT_CHECKED))
    }
}

impl Cause {
    /// Whether it only says how many findings block.
    pub fn counts_the_blockers(&self) -> bool {
        self.reason == Reason::MustFix
    }

    /// Whether a person's approval of the head settles it.
    pub fn needs_approval(&self) -> bool {
        const REASONS: [Reason; 7] = [
            Reason::PolicyChanged,
            Reason::ProtectedPaths,
            Reason::BlockerIgnored,
            Reason::FindingNeedsHuman,
            Reason::ReviewerGone,
            Reason::RaisedUnderOtherTerms,
            Reason::NotReviewed,
        ];
        REASONS.contains(&self.reason)
    }
}

/// "1 critical, 2 warning", and how many of `findings` are set aside. With any of those, never "no findings".
pub fn tally<'a>(open: Counts, findings: impl Iterator<Item = &'a Finding>) -> String {
    let is_set_aside = |finding: &&Finding| finding.state != State::Open && !finding.is_closed_by_its_reviewer();
    match findings.filter(is_set_aside).count() {
        0 => open.to_string(),
        set_aside if open.is_empty() => format!("{} set aside", count(set_aside, "finding")),
        set_aside => format!("{open}, {set_aside} set aside"),
    }
}

/// Where a reviewer stands in a round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Standing {
    // For the reviewers in `after`, or for those with open findings.
    #[default]
    Waiting,
    Running,
    Complete,
    Partial,
    Failed,
    // Nothing in its `paths` changed.
    Skipped,
    // A reviewer in its `after` did not pass.
    Held,
    Excused,
}

impl Standing {
    /// Whether it should have reviewed something, and did not.
    pub fn is_unfinished(self) -> bool {
        !matches!(self, Self::Complete | Self::Skipped | Self::Excused)
    }

    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }
}

/// One reviewer's part in a round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewerRow {
    /// The reviewer's name in the policy.
    pub name: String,
    /// Waiting, Running, Complete, Partial, Failed, Skipped, Held or Excused.
    pub outcome: Standing,
    /// Whether it leaves the change free to merge.
    #[serde(default)]
    pub passed: bool,
    /// Its result in one CamelCase word.
    #[serde(default)]
    pub reason: Reason,
    /// Its findings summed up, or why it has none to give.
    #[serde(default)]
    pub message: String,
    /// The number of changed files in its scope.
    #[serde(default)]
    pub files: u32,
    /// Its open findings.
    #[serde(default, skip_serializing_if = "Counts::is_empty")]
    pub counts: Counts,
    /// Whether the outcome of an earlier round with the same inputs was reused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// How long it worked in this round, in milliseconds.
    #[serde(default)]
    pub duration_ms: u32,
    /// Its model calls in this round, and their tokens.
    #[serde(default, skip_serializing_if = "Cost::is_empty")]
    pub cost: Cost,
    /// Its workspace's image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

impl ReviewerRow {
    /// The message of the cause that it gives if it did not finish.
    pub fn name_and_message(&self) -> String {
        format!("{}: {}", self.name, self.message)
    }

    /// The caveat that it gives if it was excused.
    pub fn excuse(&self) -> String {
        format!("{} did not review this head. {}", self.name, self.message)
    }
}
