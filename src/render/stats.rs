//! How each rule's findings ended, which shows the rules that cry wolf.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::terminal::lines;
use crate::review::finding::State;
use crate::review::record::Record;

/// A rule is flagged when more of its findings than this were dismissed as false.
const NOISY_SHARE: f64 = 0.3;

/// All that the figures need of a finding. It can be read from a stored one.
#[derive(Clone, Debug, Deserialize)]
pub struct FindingEnding {
    #[serde(default)]
    reviewer: String,
    rule: String,
    #[serde(default)]
    state: State,
}

impl FindingEnding {
    pub fn all_of(record: &Record) -> impl Iterator<Item = Self> {
        let findings = record.findings.iter().map(|entry| &entry.finding);
        findings.map(|found| Self { reviewer: found.reviewer.clone(), rule: found.rule.clone(), state: found.state })
    }
}

#[derive(Debug, Serialize)]
pub struct Stats<'a> {
    pub changes: usize,
    pub reviewers: Vec<Row<'a>>,
    pub rules: Vec<Row<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    pub reviewer: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    pub findings: usize,
    pub fixed: usize,
    pub false_positives: usize,
    pub fixed_share: f64,
    pub false_share: f64,
    pub flagged: bool,
}

impl<'a> Stats<'a> {
    pub fn of(changes: usize, endings: &'a [FindingEnding]) -> Self {
        let mut states: BTreeMap<_, Vec<State>> = BTreeMap::new();
        for finding in endings {
            for rule in [None, Some(finding.rule.as_str())] {
                states.entry((finding.reviewer.as_str(), rule)).or_default().push(finding.state);
            }
        }
        let rows = states.into_iter().map(|((reviewer, rule), states)| Row::of(reviewer, rule, &states));
        let (rules, reviewers) = rows.partition(|row| row.rule.is_some());
        Self { changes, reviewers, rules }
    }

    pub fn text(&self) -> String {
        if self.rules.is_empty() {
            return "No findings are on record yet.\n".to_owned();
        }
        let rules_of = |reviewer| self.rules.iter().filter(move |row| row.reviewer == reviewer);
        let rows: Vec<_> =
            self.reviewers.iter().flat_map(|all| [all].into_iter().chain(rules_of(all.reviewer))).collect();
        let name = |row: &Row| row.rule.map_or(row.reviewer.to_owned(), |rule| format!("  {rule}"));
        let width = rows.iter().map(|row| name(row).chars().count()).fold(14, usize::max);
        let line = |row: &&Row| {
            let flag =
                if row.flagged { format!("  noisy: over {:.0}% false", 100.0 * NOISY_SHARE) } else { String::new() };
            let (fixed, dismissed) = (100.0 * row.fixed_share, 100.0 * row.false_share);
            format!("{:width$}  {:8}  {fixed:4.0}%  {dismissed:4.0}%{flag}", name(row), row.findings)
        };
        let header = format!("{:width$}  FINDINGS  FIXED  FALSE", "REVIEWER, RULE");
        lines([header].into_iter().chain(rows.iter().map(line))) + "\n"
    }
}

impl<'a> Row<'a> {
    fn of(reviewer: &'a str, rule: Option<&'a str>, states: &[State]) -> Self {
        let number = |wanted| states.iter().filter(|&&state| state == wanted).count();
        let (findings, fixed, false_positives) = (states.len(), number(State::Fixed), number(State::Refuted));
        let [fixed_share, false_share] = [fixed, false_positives].map(|part| part as f64 / findings as f64);
        let flagged = false_share > NOISY_SHARE;
        Self { reviewer, rule, findings, fixed, false_positives, fixed_share, false_share, flagged }
    }
}
