//! One run: a timeline of its reviewers, its findings, and what each reviewer printed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use maud::{Markup, html};

use super::plots::{self, Bar};
use super::{Site, artifacts, layout};
use crate::api::conditions::READY;
use crate::api::{ReviewReport, ReviewRun, ReviewerStatus, names};
use crate::render::short_head;
use crate::review::conclusion::Standing;
use crate::review::text::inert;

pub fn page(site: &Site, run: &ReviewRun, reports: &BTreeMap<String, ReviewReport>) -> Markup {
    let (name, status) = (run.name_any(), run.status.clone().unwrap_or_default());
    let timeline: Vec<_> =
        status.reviewers.iter().map(|reviewer| bar(run, reviewer, reports.get(&reviewer.row.name))).collect();
    let body = html! {
        h1 { (layout::verdict(status.verdict)) " " (name) }
        p { (inert(status.condition(READY).map_or("", |ready| &ready.message))) }
        p.muted {
            @if let Some(commits) = &status.commits { (short_head(&commits.head)) " against " (short_head(&commits.base)) " · " }
            @if let (Some(record), Some(round)) = (&status.record, status.round) {
                "round " (round) " of " (layout::link(site, "changes", record, &run.change()))
            }
        }
        (plots::bars("Reviewers, from the run's creation", &timeline))
        @if !status.findings.is_empty() { h2 { "Findings" } }
        (layout::findings(&status.findings))
        @if let Some(omitted) = status.findings_omitted { p.muted { (omitted) " more are open. The change's page lists them." } }
        h2 { "Reviewers" }
        @for reviewer in &status.reviewers {
            p { b { (reviewer.row.name) } " " (inert(&reviewer.row.message)) }
            @if let Some(report) = reports.get(&reviewer.row.name) {
                @let outcome = &report.spec.outcome;
                (artifacts::gallery(site, report))
                @for note in &outcome.notes { p.muted { (inert(note)) } }
                @if let Some(output) = outcome.output.as_ref().filter(|output| !output.trim().is_empty()) {
                    details { summary { "Output" } pre { (inert(output)) } }
                }
            }
        }
    };
    layout::page(site, &name, status.verdict.is_none(), &body)
}

/// The time that it worked ends when its report was stored. Before that it waited for its turn and its pod.
fn bar(run: &ReviewRun, reviewer: &ReviewerStatus, report: Option<&ReviewReport>) -> Bar {
    let row = &reviewer.row;
    let since_creation =
        |time: Timestamp| run.creation_timestamp().map_or(0.0, |created| time.duration_since(created.0).as_secs_f64());
    let stored =
        report.filter(|_| !row.reused).and_then(|report| report.annotations().get(names::STORED_AT)?.parse().ok());
    let worked = f64::from(row.duration_ms) / 1000.0;
    let (parts, caption) = match (stored, row.outcome) {
        (Some(stored), _) => {
            let class = if row.passed {
                "Pass"
            } else if row.outcome == Standing::Complete {
                "MustFix"
            } else {
                "Inconclusive"
            };
            let waited = (since_creation(stored) - worked).max(0.0);
            (vec![("Waiting".to_owned(), waited), (class.to_owned(), worked)], format!("{worked:.1} s"))
        }
        (None, Standing::Running) => {
            (vec![("Running".to_owned(), since_creation(Timestamp::now()))], row.reason.to_string())
        }
        (None, _) => (vec![], if row.reused { "reused".to_owned() } else { row.reason.to_string() }),
    };
    Bar { label: row.name.clone(), parts, caption }
}
