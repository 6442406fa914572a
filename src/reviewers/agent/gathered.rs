//! The findings of one look. A serious one that falls short is asked about again, and is never lost by that.

use std::collections::HashSet;

use super::claim::{Candidate, Claims, Topic};
use super::prompt;
use super::session::AgentSession;
use crate::model::ToolError;
use crate::review::finding::Finding;
use crate::review::finding::judgement::{Judgement, Ruling};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

const HOW_TO_MEND: &str = "Keep each message as it is. Give the file's path from the repository's root, and copy one \
                           line of it exactly, or one removed line with its `-`";

/// What it has gathered stands even if the conversation then fails.
#[derive(Default)]
pub struct Gathered {
    pub candidates: Vec<Candidate>,
    has_asked_again: bool,
}

impl Gathered {
    /// Takes an answer. The first one that has a flawed serious finding is a mistake, for the model to mend.
    pub fn take(&mut self, session: &AgentSession, claims: Claims) -> Result<(), ToolError> {
        let answered = claims.place(session)?;
        if self.has_asked_again {
            self.mend(session, answered);
            return Ok(());
        }
        self.candidates = answered;
        let flawed = self.candidates.iter().filter(|candidate| is_flawed(session, candidate));
        let flaws: String = flawed
            .map(|flawed| {
                format!("- {} ({})\n", prompt::caption(&flawed.finding), flawed.shortfall.unwrap_or_default())
            })
            .collect();
        if flaws.is_empty() {
            return Ok(());
        }
        self.has_asked_again = true;
        Err(format!("these findings fall short:\n{flaws}{HOW_TO_MEND}").into())
    }

    /// A flawed finding gives way only to its own second version: the model may as well have forgotten it.
    fn mend(&mut self, session: &AgentSession, mut second: Vec<Candidate>) {
        let first = std::mem::take(&mut self.candidates);
        let first_messages: HashSet<_> = first.iter().map(|candidate| candidate.finding.message.clone()).collect();
        let (mut flawed, sound): (Vec<_>, Vec<_>) = first.into_iter().partition(|first| is_flawed(session, first));
        let sound_topics: HashSet<_> = sound.iter().map(|candidate| Topic::of(&candidate.finding)).collect();
        let sound_messages: HashSet<_> = sound.iter().map(|candidate| &candidate.finding.message).collect();
        let is_sound_topic = |candidate: &Candidate| sound_topics.contains(&Topic::of(&candidate.finding));
        second.retain(|again| !(is_sound_topic(again) && sound_messages.contains(&again.finding.message)));

        let serious: Vec<_> = second.iter().filter(|again| session.is_serious(&again.finding)).collect();
        let mut repeated: Vec<_> = serious.iter().map(|again| &again.finding.message).collect();
        flawed.retain(|flawed| {
            let its_own = repeated.iter().position(|message| **message == flawed.finding.message);
            its_own.map(|index| repeated.swap_remove(index)).is_none()
        });
        let reworded =
            serious.iter().filter(|again| !first_messages.contains(&again.finding.message) && !is_sound_topic(again));
        if reworded.count() >= flawed.len() {
            flawed.clear();
        }
        self.candidates = sound.into_iter().chain(flawed).chain(second).collect();
    }
}

fn is_flawed(session: &AgentSession, candidate: &Candidate) -> bool {
    candidate.shortfall.is_some() && session.is_serious(&candidate.finding)
}

/// Takes out the serious findings that have no place. No later stage could judge them, so they stay unverified.
pub fn take_unplaced(session: &AgentSession, candidates: &mut Vec<Candidate>) -> Vec<Finding> {
    let is_unplaced = |candidate: &mut Candidate| candidate.place.is_none() && session.is_serious(&candidate.finding);
    let unplaced: Vec<_> = candidates.extract_if(.., is_unplaced).collect();
    let serious = candidates.iter().map(|candidate| &candidate.finding).filter(|finding| session.is_serious(finding));
    let placed_messages: HashSet<_> = serious.map(|finding| &finding.message).collect();
    let mut findings = Vec::new();
    for candidate in unplaced {
        if placed_messages.contains(&candidate.finding.message) {
            session.drop_at("merge", &candidate, "another perspective or pass found its place".to_owned());
            continue;
        }
        let judgement = Judgement {
            ruling: Ruling::Unverified,
            reason: candidate.shortfall.unwrap_or_default().to_owned(),
            basis: session.briefing.memory.basis.clone(),
            ..Judgement::default()
        };
        report_unplaced(session, &candidate.finding);
        findings.push(Finding { judgement: Some(judgement), ..candidate.finding });
    }
    findings
}

pub fn report_unplaced(session: &AgentSession, finding: &Finding) {
    let message = "the model could not show it in the code; repair or dispute it, or excuse the reviewer";
    let what = format!("a {} finding is not verified ({})", finding.severity, prompt::caption(finding));
    session.fall_short(&what, Cause::new(Reason::FindingUnplaced, message));
}
