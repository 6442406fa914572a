//! What the overview lists, and how it is filtered.

use std::cmp::Reverse;
use std::fmt;

use jiff::Timestamp;
use serde::Deserialize;

use super::round::RoundAddress;
use crate::render::layout::{cause_text, headline};
use crate::render::stats::FindingEnding;
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::outcome::Cause;
use crate::review::record::PastRound;
use crate::review::verdict::Verdict;

/// A verdict, or why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Badge {
    Verdict(Verdict),
    Running,
    Deleted,
}

impl Badge {
    pub const ALL: [Self; 7] = [
        Self::Verdict(Verdict::Pass),
        Self::Verdict(Verdict::MustFix),
        Self::Verdict(Verdict::NeedsHuman),
        Self::Verdict(Verdict::Inconclusive),
        Self::Verdict(Verdict::Cancelled),
        Self::Running,
        Self::Deleted,
    ];

    /// Of a run that exists.
    pub fn of_run(verdict: Option<Verdict>) -> Self {
        verdict.map_or(Self::Running, Self::Verdict)
    }
}

impl fmt::Display for Badge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verdict(verdict) => verdict.fmt(formatter),
            Self::Running => formatter.write_str("Running"),
            Self::Deleted => formatter.write_str("Deleted"),
        }
    }
}

/// One row: a run, or a round that only a ledger tells of.
#[derive(Clone, Debug)]
pub struct ListedRun {
    pub address: RoundAddress,
    pub name: String,
    pub badge: Badge,
    /// Such as "replaced".
    pub remark: Option<&'static str>,
    pub change: String,
    /// What names the change's page.
    pub record: Option<String>,
    pub repository: String,
    pub summary: String,
    pub at: Timestamp,
    /// Such as "3h", where `at` is only worked out from it.
    pub age: Option<String>,
    pub effort: Effort,
}

/// What a run's reviewers spent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// The longest time that one of them worked. `None` if none did.
    pub seconds: Option<f64>,
    /// Whether earlier outcomes stood in for all of that work.
    pub is_reused: bool,
    pub tokens: u64,
}

impl Effort {
    pub fn of<'a>(rows: impl Iterator<Item = &'a ReviewerRow> + Clone) -> Self {
        let has_worked = |row: &&ReviewerRow| !row.reused && (row.duration_ms > 0 || row.outcome == Standing::Complete);
        let longest = rows.clone().filter(has_worked).map(|row| row.duration_ms).max();
        Self {
            seconds: longest.map(|milliseconds| f64::from(milliseconds) / 1000.0),
            is_reused: longest.is_none() && rows.clone().any(|row| row.reused),
            tokens: rows.map(|row| u64::from(row.cost.tokens())).sum(),
        }
    }
}

impl ListedRun {
    /// The remark on a run whose change has had a later one.
    pub const REPLACED: &str = "replaced";

    pub fn of_round(round: &PastRound, record: &str, change: &str, repository: &str) -> Self {
        Self {
            address: RoundAddress::of_round(record, round.number),
            name: format!("round {}", round.number),
            badge: Badge::Verdict(round.verdict),
            remark: None,
            change: change.to_owned(),
            record: Some(record.to_owned()),
            repository: repository.to_owned(),
            summary: summary(round.verdict, round.blocking, &round.causes),
            at: round.at,
            age: None,
            effort: Effort::of(round.reviewers.iter()),
        }
    }
}

/// Every cause of a verdict, in one line.
pub fn summary(verdict: Verdict, blocking: u32, causes: &[Cause]) -> String {
    let said = |cause: &Cause| match cause.counts_the_blockers() {
        true => format!("{}.", headline(Verdict::MustFix, blocking)),
        false => cause_text(cause),
    };
    if causes.is_empty() {
        let headline = headline(verdict, blocking);
        let (first, rest) = headline.split_at(1);
        return format!("{}{rest}.", first.to_uppercase());
    }
    causes.iter().map(said).collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
pub struct RunListing {
    pub runs: Vec<ListedRun>,
    /// Of every change.
    pub endings: Vec<FindingEnding>,
    /// Whether the runs still lack their changes, repositories and efforts.
    pub is_outline: bool,
    /// What could not be read, and is left out.
    pub problems: Vec<String>,
    /// The command that would make a first run.
    pub first_command: String,
}

/// The overview's query.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RunFilter {
    pub words: String,
    pub verdict: String,
    /// From 0.
    pub page: usize,
}

impl RunFilter {
    pub fn is_empty(&self) -> bool {
        self.words.trim().is_empty() && self.verdict.is_empty()
    }

    /// The runs that have the verdict and each of the words, newest first.
    pub fn apply<'a>(&self, runs: &'a [ListedRun]) -> Vec<&'a ListedRun> {
        let words: Vec<_> = self.words.split_whitespace().map(str::to_lowercase).collect();
        let has_verdict = |run: &&ListedRun| run.badge.to_string().eq_ignore_ascii_case(&self.verdict);
        let has_words = |run: &&ListedRun| {
            let text = format!("{} {} {} {} {}", run.badge, run.name, run.change, run.repository, run.summary);
            let text = text.to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let mut found: Vec<_> = runs.iter().collect();
        if !self.verdict.is_empty() {
            found.retain(has_verdict);
        }
        if !words.is_empty() {
            found.retain(has_words);
        }
        found.sort_by_key(|&run| Reverse((run.at, &run.name)));
        found
    }

    pub fn query_of_page(&self, page: usize) -> String {
        let fields = [("words", &self.words), ("verdict", &self.verdict), ("page", &page.to_string())];
        format!("?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
    }
}
