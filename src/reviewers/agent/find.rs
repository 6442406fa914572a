//! The first stage: each perspective looks at each part, and again while that finds something new.

use std::collections::HashSet;

use super::claim::{Candidate, Topic};
use super::gathered::Gathered;
use super::parts::Part;
use super::prompt;
use super::roles::Perspective;
use super::session::{AgentSession, in_parallel};
use crate::review::finding::{Finding, State};
use crate::review::text::{count, head};

const DEFAULT_PASSES: u32 = 3;

pub fn in_passes(session: &AgentSession, parts: &[Part]) -> Vec<Candidate> {
    let passes = session.config.max_passes.unwrap_or(DEFAULT_PASSES);
    let (mut found, mut waiting): (Vec<Candidate>, Vec<_>) = (Vec::new(), parts.iter().enumerate().collect());
    let mut topics: HashSet<_> = session.briefing.memory.findings.iter().map(Topic::of).collect();
    for _ in 0..passes {
        let known = known(session, found.iter().map(|candidate| &candidate.finding));
        let looks = waiting.drain(..).flat_map(|(index, part)| {
            part.perspectives(&session.role).map(move |perspective| (index, part, perspective))
        });
        let results = in_parallel(looks, |(index, part, perspective)| {
            let task = task(perspective, &known);
            let mut gathered = Gathered::default();
            let result = session.ask(None, &[&part.text, &task], |claims| gathered.take(session, claims));
            (index, part, result, gathered.candidates)
        });
        for (index, part, result, candidates) in results {
            if let Err(cause) = result {
                session.leave_out(&part.paths, &cause);
            }
            for candidate in candidates {
                let is_new = topics.insert(Topic::of(&candidate.finding));
                if is_new && waiting.last().is_none_or(|&(last, _)| last != index) {
                    waiting.push((index, part));
                }
                found.push(candidate);
            }
        }
    }
    if !waiting.is_empty() && passes > 1 {
        let note = format!(
            "its last pass still found something new in {}; `maxPasses` allows more",
            count(waiting.len(), "part")
        );
        session.outcome().notes.push(note);
    }
    found
}

fn task(perspective: &Perspective, known: &str) -> String {
    format!(
        "{known}# Task: find faults\nYour perspective: {}.\n{}\n\n{}",
        perspective.name,
        perspective.text,
        prompt::FINDINGS
    )
}

/// What a further look need not say again.
pub fn known<'a>(session: &AgentSession<'a>, found: impl Iterator<Item = &'a Finding>) -> String {
    let earlier = session.briefing.memory.findings.iter().filter(|finding| finding.state != State::Fixed);
    let mut lines: Vec<_> = earlier.chain(found).map(|finding| prompt::caption(finding) + "\n").collect();
    lines.sort();
    lines.dedup();
    let limit = session.config.model.smallest_window() as usize / 4;
    prompt::data("Known already: do not report these again, look for others", &head(&lines.concat(), limit))
}
