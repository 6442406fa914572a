//! The whole result, for programs. Nothing is left out.

use serde::Serialize;

use super::Report;
use crate::review::change::Commits;
use crate::review::conclusion::ReviewerRow;
use crate::review::finding::judgement::Dropped;
use crate::review::finding::{Counts, Finding};
use crate::review::outcome::{Cause, RuleTally, SkippedFile};
use crate::review::text::is_bidirectional_control;
use crate::review::verdict::Verdict;

#[derive(Serialize)]
struct Document<'a> {
    verdict: Verdict,
    /// The one change's, where there is but one.
    #[serde(flatten)]
    change: Option<Summary<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repositories: Vec<Within<'a, Judged<'a>>>,
    reviewers: Vec<Within<'a, Reviewer<'a>>>,
    findings: Vec<Within<'a, &'a Finding>>,
}

#[derive(Serialize)]
struct Within<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<&'a str>,
    #[serde(flatten)]
    item: T,
}

#[derive(Serialize)]
struct Judged<'a> {
    verdict: Verdict,
    #[serde(flatten)]
    summary: Summary<'a>,
}

#[derive(Serialize)]
struct Summary<'a> {
    round: u32,
    subject: &'a str,
    policy: &'a str,
    commits: &'a Commits,
    causes: &'a [Cause],
    caveats: &'a [String],
    counts: Counts,
    blocking: u32,
    uncovered: &'a [String],
}

#[derive(Serialize)]
struct Reviewer<'a> {
    #[serde(flatten)]
    row: &'a ReviewerRow,
    rules: &'a [RuleTally],
    skipped: &'a [SkippedFile],
    notes: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dropped: &'a [Dropped],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    artifacts: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
}

pub fn render(reports: &[Report]) -> String {
    let mut document = Document {
        verdict: super::verdict(reports),
        change: None,
        repositories: vec![],
        reviewers: vec![],
        findings: vec![],
    };
    for report in reports {
        let conclusion = &report.conclusion;
        let summary = summary(report);
        match reports.len() {
            1 => document.change = Some(summary),
            _ => document.repositories.push(within(report, Judged { verdict: conclusion.verdict, summary })),
        }
        document.reviewers.extend(conclusion.reviewers.iter().map(|row| within(report, reviewer(report, row))));
        document.findings.extend(conclusion.findings.iter().map(|finding| within(report, finding)));
    }
    document.findings.sort_by(|a, b| a.item.worst_first(b.item));
    text(&document)
}

fn within<T>(report: &Report, item: T) -> Within<'_, T> {
    Within { repository: report.repository.as_deref(), item }
}

fn summary(report: &Report) -> Summary<'_> {
    let conclusion = &report.conclusion;
    Summary {
        round: conclusion.round,
        subject: &report.subject,
        policy: &report.policy,
        commits: &report.commits,
        causes: &conclusion.causes,
        caveats: &conclusion.caveats,
        counts: conclusion.counts,
        blocking: conclusion.blocking,
        uncovered: &conclusion.uncovered,
    }
}

fn reviewer<'a>(report: &'a Report, row: &'a ReviewerRow) -> Reviewer<'a> {
    let outcome = report.outcomes.get(&row.name);
    Reviewer {
        row,
        rules: outcome.map_or(&[], |outcome| &outcome.rules),
        dropped: outcome.map_or(&[], |outcome| &outcome.dropped),
        skipped: outcome.map_or(&[], |outcome| &outcome.skipped),
        notes: outcome.map_or(&[], |outcome| &outcome.notes),
        artifacts: report.kept(&row.name),
        output: outcome.and_then(|outcome| outcome.output.as_deref()),
    }
}

/// Indented JSON, with those characters escaped as well that JSON allows and a terminal would obey.
pub fn text(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("our types serialize");
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if ('\u{7f}'..='\u{9f}').contains(&character) || is_bidirectional_control(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe + "\n"
}
