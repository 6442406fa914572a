//! What one reviewer hands back.

pub mod cost;
pub mod evidence;
pub mod live_log;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::cost::Cost;
use super::finding::judgement::{Closing, Dropped, Ruling};
use super::finding::{Counts, Finding, Severity};
use super::mask::{Masker, mask};
use super::reason::Reason;
use super::text;

/// How much of a command's output an outcome keeps.
pub const OUTPUT_BYTES: usize = 8 * 1024;
const LISTED_NOTES: usize = 50;

/// Whether a reviewer got to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Completion {
    Complete,
    Partial,
    #[default]
    Failed,
}

/// Why something did not pass or did not finish.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Cause {
    /// One word in CamelCase, for programs.
    pub reason: Reason,
    /// The cause and the remedy, for people.
    pub message: String,
}

impl Cause {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// One reviewer's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// Complete, Partial (some files were left out) or Failed.
    pub completion: Completion,
    /// Why it is not complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// What it found, worst first.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Findings left out of the list to keep it small. The gate counts them.
    #[serde(default, skip_serializing_if = "Counts::is_empty")]
    pub omitted: Counts,
    /// A model's earlier findings that it now calls fixed or refuted. Its silence closes none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<Closing>,
    /// What a model raised and a later stage dropped, and why. At most 50 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    /// Its model calls and their tokens.
    #[serde(default, skip_serializing_if = "Cost::is_empty")]
    pub cost: Cost,
    /// Which rules ran on how many files, and how often each fired.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleTally>,
    /// Files in its scope that it did not read, and why. At most 50 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedFile>,
    /// Anything else worth knowing, such as a host that setup was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The end of the command's output, with secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The names of its full log and its artifacts in the store. At most 50 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<String>,
    /// How long the reviewer worked, in milliseconds.
    #[serde(default)]
    pub duration_ms: u32,
}

/// What one rule did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleTally {
    /// The rule's id.
    pub rule: String,
    /// The number of files that it ran on.
    pub files: u32,
    /// The number of findings that it raised.
    pub fired: u32,
}

/// A file that a reviewer did not read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkippedFile {
    /// The file's path.
    pub file: String,
    /// Why it was not read.
    pub reason: String,
}

impl Outcome {
    pub fn complete(findings: Vec<Finding>) -> Self {
        Self { completion: Completion::Complete, findings, ..Self::default() }
    }

    /// `cause` names what was left out.
    pub fn partial(findings: Vec<Finding>, cause: Cause) -> Self {
        Self { completion: Completion::Partial, findings, cause: Some(cause), ..Self::default() }
    }

    pub fn failed(cause: Cause) -> Self {
        Self { completion: Completion::Failed, cause: Some(cause), ..Self::default() }
    }

    pub fn is_complete(&self) -> bool {
        self.completion == Completion::Complete
    }

    /// Makes the outcome fit to leave its reviewer: signed, sorted, masked, and each text bounded.
    pub fn sealed(mut self, reviewer: &str) -> Self {
        for finding in &mut self.findings {
            finding.reviewer = reviewer.to_owned();
            finding.seal();
        }
        self.findings.sort_by(Finding::worst_first);
        self.notes.truncate(LISTED_NOTES);
        if self.skipped.len() > LISTED_NOTES {
            let unlisted = self.skipped.split_off(LISTED_NOTES).len();
            self.notes.push(format!("{} skipped and not listed", text::count(unlisted, "more file")));
        }
        if self.artifacts.len() > LISTED_NOTES {
            let unlisted = self.artifacts.split_off(LISTED_NOTES).len();
            self.notes.push(format!("{} kept and not listed", text::count(unlisted, "more artifact")));
        }
        self.dropped.truncate(LISTED_NOTES);
        for (text, limit) in self.texts() {
            *text = text::head(&mask(text), limit);
        }
        self.output = self.output.map(|output| text::tail(&mask(&output), OUTPUT_BYTES));
        self
    }

    /// With the values that the masker knows hidden in every text.
    pub fn masked(mut self, masker: &Masker) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.hide(masker));
        self.texts().for_each(|(text, _)| *text = masker.mask_values(text));
        self.output = self.output.map(|output| masker.mask_values(&output));
        self
    }

    /// Its texts but the findings and the output, and how many bytes of each are kept.
    fn texts(&mut self) -> impl Iterator<Item = (&mut String, usize)> {
        let dropped = self.dropped.iter_mut().flat_map(|dropped| [&mut dropped.finding, &mut dropped.reason]);
        let reasons = dropped.chain(self.closed.iter_mut().map(|closing| &mut closing.evidence));
        let messages = self.notes.iter_mut().chain(self.cause.as_mut().map(|cause| &mut cause.message));
        let messages = messages.chain(self.skipped.iter_mut().map(|skipped| &mut skipped.reason));
        reasons.map(|reason| (reason, 500)).chain(messages.map(|message| (message, 1000)))
    }

    /// Keeps the worst findings that fit in `budget` bytes, and counts the others.
    pub fn capped(mut self, budget: usize) -> Self {
        // A blocker that is only counted can be neither waived nor approved, so all that may block comes first.
        self.findings.sort_by_key(|finding| (weight(finding).is_none(), weight(finding)));
        let kept = fitting(&self.findings, budget);
        for severity in self.findings.split_off(kept).iter().filter_map(weight) {
            self.omitted.add(severity, 1);
        }
        self
    }
}

/// What a finding counts as once it is omitted. An ignore that the base already had cannot hold the change.
fn weight(finding: &Finding) -> Option<Severity> {
    let is_advice = finding.ruling().is_some_and(|ruling| ruling != Ruling::Confirmed);
    let counts = finding.ignored.as_ref().is_none_or(|ignore| ignore.added_by_change);
    counts.then_some(if is_advice { Severity::Info } else { finding.severity })
}

/// How many of the first items fit in `budget` bytes of JSON.
pub fn fitting(items: &[impl Serialize], budget: usize) -> usize {
    let mut used = 0;
    let fits = |item: &_| {
        used += serde_json::to_vec(item).map_or(budget, |json| json.len() + 1);
        used <= budget
    };
    items.iter().take_while(fits).count()
}
