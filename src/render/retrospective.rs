//! A retrospective in plain words.

use crate::review::record::retrospective::{Figures, Retrospective};
use crate::review::text::{count, some_of};

const SHOWN_FILES: usize = 5;

/// One sentence each. The text is not yet inert.
pub fn lines(looked: &Retrospective) -> Vec<String> {
    let round = |Figures { round, blocking, size }: &Figures| {
        let size =
            size.map(|size| format!("{} added and {} removed, ", count(size.added as usize, "line"), size.removed));
        format!("Round {round}: {}{}.", size.unwrap_or_default(), count(*blocking as usize, "blocker"))
    };
    let mut lines: Vec<_> = looked.rounds.iter().map(round).collect();
    for (file, rounds) in looked.recurring.iter().take(SHOWN_FILES) {
        let rounds: Vec<_> = rounds.iter().map(u32::to_string).collect();
        lines.push(format!("Findings recur in {file}, in rounds {}.", some_of(&rounds)));
    }
    if !looked.on_repairs.is_empty() {
        let findings = count(looked.on_repairs.len(), "finding");
        lines.push(format!("{findings} on code that a repair added: {}.", some_of(&looked.on_repairs)));
    }
    lines.push(format!("Recommendation: {}. {}", looked.advice.words(), looked.reason));
    lines
}
