//! Whether a change's rounds converge, judged from its record alone.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, PastRound, Record};
use crate::review::change::Size;
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::finding::FindingScope;
use crate::review::ids::FindingId;
use crate::review::text::count;
use crate::review::verdict::Verdict;

const ROUNDS: usize = 10;
/// Progress is judged over this many repairs, so that a good start does not hide a stall.
const RECENT_REPAIRS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Retrospective {
    /// Oldest first.
    pub rounds: Vec<Figures>,
    /// Files in which findings came up in several rounds, each with those rounds.
    pub recurring: BTreeMap<String, BTreeSet<u32>>,
    /// The ids of findings on code that a repair added.
    pub on_repairs: Vec<FindingId>,
    pub advice: Advice,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures {
    pub round: u32,
    pub blocking: u32,
    pub size: Option<Size>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Advice {
    GoOn,
    Simplify,
    Revert,
    Stop,
}

impl Advice {
    pub fn words(self) -> &'static str {
        match self {
            Self::GoOn => "go on",
            Self::Simplify => "simplify, and subtract before you add",
            Self::Revert => "revert the repairs",
            Self::Stop => "stop",
        }
    }
}

impl Retrospective {
    /// Over the last round of each head. `None` until there are two.
    pub fn of(record: &Record) -> Option<Self> {
        let heads = record.rounds.chunk_by(|a, b| a.head == b.head);
        Self::over(record, &heads.filter_map(<[_]>::last).collect::<Vec<_>>())
    }

    /// Over every round from this one on, each taken to follow an attempt at a repair.
    pub fn since(record: &Record, first: u32) -> Option<Self> {
        Self::over(record, &record.rounds.iter().filter(|round| round.number >= first).collect::<Vec<_>>())
    }

    /// Whether each of the last two heads made the change larger.
    pub fn keeps_growing(&self) -> bool {
        self.rounds.last_chunk().is_some_and(|[a, b, c]| growth(a, b) > 0 && growth(b, c) > 0)
    }

    fn over(record: &Record, rounds: &[&PastRound]) -> Option<Self> {
        let rounds = &rounds[rounds.len().saturating_sub(ROUNDS)..];
        let [.., previous, last] = rounds else { return None };
        let figures = |round: &&PastRound| Figures { round: round.number, blocking: round.blocking, size: round.size };
        let on_repairs = record.findings.iter().filter(|entry| is_on_a_repair(entry, rounds));
        let mut looked = Self {
            rounds: rounds.iter().map(figures).collect(),
            recurring: recurring(record, rounds[0].number),
            on_repairs: on_repairs.map(|entry| entry.finding.id.clone()).collect(),
            advice: Advice::GoOn,
            reason: String::new(),
        };
        (looked.advice, looked.reason) = looked.advise(previous.head == last.head);
        Some(looked)
    }

    fn advise(&self, is_unchanged: bool) -> (Advice, String) {
        let red = self.rounds.rsplit(|round| round.blocking == 0).next().unwrap_or_default();
        let recent = &red[red.len().saturating_sub(RECENT_REPAIRS + 1)..];
        let ([first, .., last], [.., previous, _]) = (recent, recent) else {
            return (Advice::GoOn, "The last two rounds were not both blocked.".to_owned());
        };
        let blockers =
            format!("Since round {}, blockers went from {} to {}", first.round, first.blocking, last.blocking);
        let (has_fewer, grown) = (last.blocking < first.blocking, growth(first, last));
        if is_unchanged && last.blocking >= previous.blocking {
            (Advice::Stop, "The last round changed nothing.".to_owned())
        } else if last.blocking > first.blocking && !self.on_repairs.is_empty() {
            (Advice::Revert, format!("{blockers}, and the repairs brought findings of their own."))
        } else if grown > 0 && !has_fewer {
            (Advice::Simplify, format!("{blockers}, while the change grew by {}.", count(grown as usize, "line")))
        } else if grown > 0 && !self.recurring.is_empty() {
            (Advice::Simplify, format!("{blockers}, but the change grows and findings recur in the same files."))
        } else if has_fewer || recent.len() <= 2 {
            (Advice::GoOn, format!("{blockers}."))
        } else {
            (Advice::Stop, format!("{blockers}."))
        }
    }
}

/// In lines that the change adds or removes.
fn growth(from: &Figures, to: &Figures) -> u32 {
    from.size.zip(to.size).map_or(0, |(from, to)| to.lines().saturating_sub(from.lines()))
}

fn recurring(record: &Record, first: u32) -> BTreeMap<String, BTreeSet<u32>> {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for Entry { finding, raised_in, .. } in &record.findings {
        let Some(file) = &finding.file else { continue };
        let rounds = finding.reopened_in.into_iter().chain([*raised_in]);
        files.entry(file.clone()).or_default().extend(rounds.filter(|&round| round >= first));
    }
    files.retain(|_, rounds| rounds.len() > 1);
    files
}

/// Its reviewer had read the head before, which had to be repaired, and did not raise it there.
fn is_on_a_repair(entry: &Entry, rounds: &[&PastRound]) -> bool {
    let has_read = |row: &ReviewerRow| {
        row.name == entry.finding.reviewer && matches!(row.outcome, Standing::Complete | Standing::Skipped)
    };
    entry.finding.scope == FindingScope::Line
        && rounds.windows(2).any(|pair| {
            (pair[0].number + 1..=pair[1].number).contains(&entry.raised_in)
                && pair[0].verdict == Verdict::MustFix
                && pair[0].head != pair[1].head
                && pair[0].reviewers.iter().any(has_read)
        })
}

#[cfg(test)]
mod tests {
    use super::Advice::*;
    use super::*;

    #[test]
    fn the_advice_follows_the_blockers_and_the_size() {
        let cases: [(_, &[(u32, u32)], _, _); 7] = [
            ("fewer blockers", &[(3, 10), (2, 12), (1, 14)], false, GoOn),
            ("green", &[(3, 10), (3, 20), (0, 30)], false, GoOn),
            ("the first red after green", &[(1, 10), (0, 20), (1, 30)], false, GoOn),
            ("only adds", &[(1, 10), (1, 20), (1, 30)], false, Simplify),
            ("makes it worse", &[(1, 10), (2, 20), (3, 30)], true, Revert),
            ("churns", &[(1, 10), (1, 10), (1, 9)], false, Stop),
            ("stalls after a good start", &[(9, 10), (1, 10), (1, 10), (1, 10), (1, 10)], false, Stop),
        ];
        for (name, history, has_own_findings, expected) in cases {
            let figures =
                |(round, &(blocking, added))| Figures { round, blocking, size: Some(Size { added, removed: 0 }) };
            let looked = Retrospective {
                rounds: (1..).zip(history).map(figures).collect(),
                recurring: BTreeMap::new(),
                on_repairs: has_own_findings.then(FindingId::default).into_iter().collect(),
                advice: GoOn,
                reason: String::new(),
            };
            assert_eq!(looked.advise(false).0, expected, "{name}");
        }
    }
}
