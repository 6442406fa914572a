//! What a person reads of a round, as data. The terminal, the pull request and the page show it in this order.
//!
//! No text here is inert yet: each renderer escapes it for its own medium.

mod card;
mod excerpt;
mod next;

pub use self::card::{Card, Fact};
pub use self::excerpt::Excerpt;
pub use self::next::{Step, steps};
use super::Report;
use crate::review::conclusion::{Conclusion, NOT_CHECKED, ReviewerRow, Standing};
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::outcome::Cause;
use crate::review::text::count;
use crate::review::verdict::Verdict;

pub const BLOCKERS: &str = "Blocking";
pub const ON_PURPOSE: &str = "Behavior changed on purpose";
pub const ADVICE: &str = "Advice";
pub const CLOSED: &str = "Fixed or set aside";
pub const GAPS: &str = "Not checked";
pub const REVIEWERS: &str = "Reviewers";
pub const NEXT: &str = "Next";

pub struct Layout<'a> {
    pub verdict: Verdict,
    /// What the verdict means here, such as "2 findings block this change".
    pub headline: String,
    /// The causes and decisions that no section below tells.
    pub reasons: Vec<String>,
    pub blockers: Vec<Card<'a>>,
    pub on_purpose: Vec<Card<'a>>,
    pub advice: Vec<Card<'a>>,
    /// Open findings that were counted, but that no list had room for.
    pub unlisted: usize,
    pub closed: Vec<&'a Finding>,
    pub gaps: Vec<Gap<'a>>,
    pub reviewers: Vec<ReviewerSummary<'a>>,
    pub next: Vec<Step>,
}

/// Something that was not checked.
pub struct Gap<'a> {
    pub text: String,
    /// The reviewer that did not finish, if that is the cause.
    pub reviewer: Option<&'a str>,
    pub output: Option<Excerpt<'a>>,
}

pub struct ReviewerSummary<'a> {
    pub row: &'a ReviewerRow,
    /// What it read and spent. Its findings are told above.
    pub work: String,
    pub notes: &'a [String],
    /// What it printed, if it failed and no finding has that as its evidence.
    pub output: Option<Excerpt<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(report: &'a Report) -> Self {
        let conclusion = &report.conclusion;
        let mut layout = Self {
            verdict: conclusion.verdict,
            headline: headline(conclusion.verdict, conclusion.blocking),
            reasons: reasons(conclusion),
            blockers: Vec::new(),
            on_purpose: Vec::new(),
            advice: Vec::new(),
            unlisted: report.unlisted(),
            closed: Vec::new(),
            gaps: gaps(report),
            reviewers: conclusion.reviewers.iter().map(|row| reviewer_summary(report, row)).collect(),
            next: steps(conclusion, &report.venue),
        };
        for finding in &conclusion.findings {
            if finding.state != State::Open {
                layout.closed.push(finding);
                continue;
            }
            let card = Card::of(finding, &report.venue);
            if finding.blocking {
                layout.blockers.push(card);
            } else if finding.is_on_purpose() {
                layout.on_purpose.push(card);
            } else {
                layout.advice.push(card);
            }
        }
        // A fault at a known place is the quicker read, and may be why a command fails.
        layout.blockers.sort_by_key(|card| card.finding.file.is_none());
        layout
    }
}

pub fn headline(verdict: Verdict, blocking: u32) -> String {
    let text = match (verdict, blocking) {
        (Verdict::Pass, _) => "nothing blocks this change",
        (Verdict::MustFix, 0) => "this change is not ready",
        (Verdict::MustFix, 1) => "1 finding blocks this change",
        (Verdict::MustFix, _) => return format!("{blocking} findings block this change"),
        (Verdict::NeedsHuman, _) => "a person must decide on this change",
        (Verdict::Inconclusive, _) => "this change is not fully reviewed",
        (Verdict::Cancelled, _) => "the review was stopped",
    };
    text.to_owned()
}

fn reasons(conclusion: &Conclusion) -> Vec<String> {
    let is_a_reviewers = |cause: &Cause| conclusion.reviewers.iter().any(|row| cause.message == row.name_and_message());
    let causes = conclusion.causes.iter().filter(|cause| !cause.counts_the_blockers() && !is_a_reviewers(cause));
    let decisions = conclusion.caveats.iter().filter(|caveat| !is_gap(conclusion, caveat));
    causes.map(cause_text).chain(decisions.cloned()).collect()
}

/// 0.2.0 stored a command in the message, which works only on a laptop.
pub fn cause_text(cause: &Cause) -> String {
    cause.message.replace(" this head: reviewrun approve.", " this head.")
}

fn is_gap(conclusion: &Conclusion, caveat: &str) -> bool {
    let is_excuse = |row: &ReviewerRow| row.outcome == Standing::Excused && caveat == row.excuse();
    caveat.starts_with(NOT_CHECKED) || conclusion.reviewers.iter().any(is_excuse)
}

fn gaps(report: &Report) -> Vec<Gap<'_>> {
    let conclusion = &report.conclusion;
    let unfinished = conclusion.reviewers.iter().filter(|row| row.outcome.is_unfinished());
    let mut gaps: Vec<_> = unfinished.map(|row| unfinished_reviewer(report, row)).collect();

    let caveats = conclusion.caveats.iter().filter(|caveat| is_gap(conclusion, caveat)).cloned();
    gaps.extend(caveats.chain(report.unread()).map(|text| Gap { text, reviewer: None, output: None }));
    gaps
}

fn unfinished_reviewer<'a>(report: &'a Report, row: &'a ReviewerRow) -> Gap<'a> {
    // A run that is broken off gives all its reviewers its own cause.
    let shares_the_runs_cause = report.conclusion.causes.iter().any(|cause| cause.message == row.message);
    let text = if shares_the_runs_cause { format!("{} did not finish.", row.name) } else { row.name_and_message() };
    Gap { text, reviewer: Some(&row.name), output: output_of(report, row) }
}

fn reviewer_summary<'a>(report: &'a Report, row: &'a ReviewerRow) -> ReviewerSummary<'a> {
    let lacks_evidence = |finding: &Finding| {
        let is_its_own = finding.reviewer == row.name && finding.state == State::Open;
        is_its_own && finding.scope == FindingScope::Change && finding.proof.is_none()
    };
    let shows_output = !row.outcome.is_unfinished() && report.conclusion.findings.iter().any(lacks_evidence);
    ReviewerSummary {
        row,
        work: work(row),
        notes: report.outcomes.get(&row.name).map_or(&[], |outcome| &outcome.notes),
        output: if shows_output { output_of(report, row) } else { None },
    }
}

fn work(row: &ReviewerRow) -> String {
    let mut parts = Vec::new();
    match row.outcome {
        Standing::Complete | Standing::Partial => parts.push(count(row.files as usize, "file")),
        Standing::Skipped | Standing::Waiting | Standing::Running => parts.push(row.message.clone()),
        Standing::Failed | Standing::Held | Standing::Excused => {}
    }
    if !row.cost.is_empty() {
        parts.push(row.cost.to_string());
    }
    if row.reused {
        parts.push("reused".to_owned());
    }
    parts.join(", ")
}

fn output_of<'a>(report: &'a Report, row: &ReviewerRow) -> Option<Excerpt<'a>> {
    Excerpt::of(report.outcomes.get(&row.name)?.output.as_deref()?)
}
