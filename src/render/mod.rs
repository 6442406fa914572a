//! What people and programs read. Each renderer is a pure function that returns text.
//!
//! Text for a terminal holds color codes: print it through `anstream`, which drops them where they are not wanted.

pub mod annotations;
pub mod explain;
pub mod json;
pub mod layout;
pub mod markdown;
pub mod retrospective;
pub mod sarif;
pub mod stats;
pub mod status;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod venue;

use std::collections::BTreeMap;

pub use self::venue::Venue;
use crate::review::change::Commits;
use crate::review::conclusion::Conclusion;
use crate::review::finding::{Finding, NO_LONGER_REPORTED, State};
use crate::review::outcome::Outcome;
use crate::review::record::retrospective::Retrospective;
use crate::review::text::{count, some_of};
use crate::review::verdict::Verdict;

/// One change's round, as it is shown.
#[derive(Clone, Debug)]
pub struct Report {
    /// Set where one document holds several repositories.
    pub repository: Option<String>,
    /// What was reviewed, in words.
    pub subject: String,
    /// Where the policy came from, in words.
    pub policy: String,
    pub commits: Commits,
    pub conclusion: Conclusion,
    /// By reviewer. Their findings are not read: the conclusion has those.
    pub outcomes: BTreeMap<String, Outcome>,
    /// How to get at the reviewers' logs and artifacts, in words, where they were kept.
    pub artifacts: Option<String>,
    /// Over the change's rounds, up to this one.
    pub retrospective: Option<Retrospective>,
    pub venue: Venue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
}

impl Format {
    pub fn render(self, reports: &[Report]) -> String {
        match self {
            Self::Text => terminal::render(reports),
            Self::Json => json::render(reports),
            Self::Sarif => sarif::render(reports),
            Self::Markdown => markdown::render(reports, markdown::COMMENT_BYTES),
        }
    }
}

/// The worst verdict. With no report, nothing was reviewed.
pub fn verdict(reports: &[Report]) -> Verdict {
    reports.iter().map(|report| report.conclusion.verdict).max().unwrap_or(Verdict::Inconclusive)
}

impl Report {
    /// The file's path from where the user stands.
    fn path(&self, file: &str) -> String {
        match self.repository.as_deref() {
            None | Some(".") => file.to_owned(),
            Some(repository) => format!("{}/{file}", repository.trim_end_matches('/')),
        }
    }

    /// As [`caption`], with the path from where the user stands.
    fn caption(&self, finding: &Finding) -> String {
        let file = finding.file.as_deref().map(|file| self.path(file));
        caption(&Finding { file, ..finding.clone() })
    }

    /// Open findings that were counted but that no list holds.
    fn unlisted(&self) -> usize {
        let listed = self.conclusion.findings.iter().filter(|finding| finding.state == State::Open).count();
        (self.conclusion.counts.total() as usize).saturating_sub(listed)
    }

    /// The changed files that a reviewer passed over, or that none was given. The text is not yet inert.
    fn unread(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (name, outcome) in &self.outcomes {
            let skipped: Vec<_> =
                outcome.skipped.iter().map(|file| format!("{} ({})", file.file, file.reason)).collect();
            if !skipped.is_empty() {
                sentences.push(format!("{name} did not read {}", some_of(&skipped)));
            }
        }
        let uncovered = &self.conclusion.uncovered;
        if !uncovered.is_empty() {
            let files = count(uncovered.len(), "changed file");
            sentences.push(format!("No reviewer covers {files}: {}", some_of(uncovered)));
        }
        sentences
    }

    /// The names of the logs and artifacts that can be had.
    fn kept(&self, reviewer: &str) -> &[String] {
        self.outcomes.get(reviewer).filter(|_| self.artifacts.is_some()).map_or(&[], |outcome| &outcome.artifacts)
    }

    fn all_kept(&self) -> Vec<&String> {
        self.outcomes.keys().flat_map(|reviewer| self.kept(reviewer)).collect()
    }
}

/// How a finding ended, or that it has not. The text is not yet inert.
pub fn ending(finding: &Finding) -> String {
    let Some(closure) = &finding.closure else {
        let open = if finding.blocking { "open, must be fixed" } else { "open, advice" };
        return reopening(finding).map_or(open.to_owned(), |reopening| format!("{open}; {reopening}"));
    };
    let (by, evidence) = (&closure.by, &closure.evidence);
    match finding.state {
        State::Fixed if evidence == NO_LONGER_REPORTED => format!("fixed in round {} ({by})", closure.round),
        State::Fixed => format!("fixed in round {} ({by}): {evidence}", closure.round),
        State::Refuted => format!("dismissed as false by {by}: {evidence}"),
        State::Deferred => format!("deferred by {by}: {evidence}"),
        State::Waived if finding.ignored.is_some() => format!("ignored by {by}: {evidence}"),
        State::Waived | State::Open => format!("waived by {by}: {evidence}"),
    }
}

fn reopening(finding: &Finding) -> Option<String> {
    finding.reopened_in.map(|round| format!("it was fixed, and reopened in round {round}"))
}

/// "0123456789ab rule at file:line".
pub fn caption(finding: &Finding) -> String {
    let location = finding.location().map(|location| format!(" at {location}")).unwrap_or_default();
    format!("{} {}{location}", finding.id, finding.rule)
}

/// A commit's first digits, and whether edits lay on top of it.
pub fn short_head(head: &str) -> String {
    let commit: String = head.chars().take_while(char::is_ascii_hexdigit).collect();
    let short = if commit.is_empty() { "an empty history" } else { &commit[..commit.len().min(7)] };
    if commit.len() < head.len() { format!("{short} with uncommitted edits") } else { short.to_owned() }
}
