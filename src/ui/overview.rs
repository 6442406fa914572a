//! The first page: plots over the records, and the newest runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kube::ResourceExt;
use maud::{Markup, html};

use super::plots::{self, Bar};
use super::{Site, layout};
use crate::api::conditions::READY;
use crate::render::stats::Stats;
use crate::review::record::{PastRound, Record};
use crate::review::text::inert;

const RUNS: usize = 100;
const DAYS: usize = 7;

pub fn page(site: &Site) -> Markup {
    let mut runs = site.runs.state();
    runs.sort_by_key(|run| Reverse((run.creation_timestamp(), run.name_any())));
    let records: Vec<_> = site.records.state().iter().map(|record| record.spec.ledger.clone()).collect();
    let body = html! {
        section.plots { (plots(&records)) }
        h2 { "Runs" }
        @if runs.is_empty() { p { "This namespace has no run yet. Start one with " code { "reviewrun submit" } "." } }
        table {
            @for run in runs.iter().take(RUNS) {
                @let status = run.status.clone().unwrap_or_default();
                tr {
                    td { (layout::verdict(status.verdict)) }
                    td { (layout::link(site, "runs", &run.name_any(), &run.name_any())) }
                    td { @if let (Some(record), Some(change)) = (&status.record, &run.spec.change) { (layout::link(site, "changes", record, change)) } }
                    td { (status.progress.as_deref().unwrap_or_default()) }
                    td.muted { (inert(status.condition(READY).map_or("", |ready| &ready.message))) }
                }
            }
        }
        @if runs.len() > RUNS { p.muted { (runs.len() - RUNS) " older runs are not listed." } }
    };
    layout::page(site, "Runs", true, &body)
}

fn plots(records: &[Record]) -> Markup {
    let mut days: BTreeMap<String, Vec<&PastRound>> = BTreeMap::new();
    for round in records.iter().flat_map(|record| &record.rounds) {
        days.entry(round.at.strftime("%Y-%m-%d").to_string()).or_default().push(round);
    }
    let daily = |bar: &dyn Fn(&String, &[&PastRound]) -> Bar| {
        days.iter().rev().take(DAYS).map(|(day, rounds)| bar(day, rounds)).collect::<Vec<_>>()
    };
    let verdicts = daily(&|day, rounds| {
        let mut tally = BTreeMap::new();
        rounds.iter().for_each(|round| *tally.entry(round.verdict).or_insert(0.0) += 1.0);
        let parts = tally.into_iter().map(|(verdict, number)| (verdict.to_string(), number)).collect();
        Bar { label: day.clone(), parts, caption: rounds.len().to_string() }
    });
    let time = daily(&|day, rounds| {
        let slowest = |round: &&PastRound| round.reviewers.iter().map(|row| row.duration_ms).max().unwrap_or(0);
        let mut times: Vec<_> = rounds.iter().map(slowest).collect();
        times.sort_unstable();
        let seconds = f64::from(times[times.len() / 2]) / 1000.0;
        Bar::plain(day, seconds, format!("{seconds:.1} s"))
    });
    let cost = daily(&|day, rounds| {
        let tokens: f64 =
            rounds.iter().flat_map(|round| &round.reviewers).map(|row| f64::from(row.cost.tokens())).sum();
        Bar::plain(day, tokens, tokens.to_string())
    });
    let mut rules = Stats::of(records).rules;
    rules.sort_by(|a, b| b.false_share.total_cmp(&a.false_share).then(b.findings.cmp(&a.findings)));
    let noise = rules.iter().take(DAYS).map(|row| {
        Bar::plain(
            row.rule.unwrap_or_default(),
            row.false_share,
            format!("{} of {}", row.false_positives, row.findings),
        )
    });
    html! {
        (plots::bars("Verdicts", &verdicts))
        (plots::bars("Slowest reviewer, median", &time))
        (plots::bars("Model tokens", &cost))
        (plots::bars("Dismissed as false", &noise.collect::<Vec<_>>()))
    }
}
