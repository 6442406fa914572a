//! Judges what `tests` and `behavior` observed against what the author says of the change.
//!
//! A verdict is a note, or a finding of this reviewer's own. It never changes the other reviewers' findings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::claim::{Candidate, Claim, Claims};
use super::gathered::Gathered;
use super::session::{AgentSession, in_parallel};
use super::{find, prompt};
use crate::review::finding::Finding;
use crate::review::text::{count, head};

const PER_CONVERSATION: usize = 10;
const DESCRIPTION_BYTES: usize = 8000;

#[derive(Deserialize, JsonSchema)]
struct IntentAnswer {
    verdicts: Vec<IntentRuling>,
    #[serde(default)]
    findings: Vec<Claim>,
}

#[derive(Deserialize, JsonSchema)]
struct IntentRuling {
    id: usize,
    verdict: Intent,
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Intent {
    Intended,
    Harmless,
    Unintended,
}

impl Intent {
    fn word(self) -> &'static str {
        match self {
            Self::Intended => "intended",
            Self::Harmless => "harmless",
            Self::Unintended => "unintended",
        }
    }
}

pub fn judge(session: &AgentSession) -> Vec<Candidate> {
    let batches = session.briefing.observations.chunks(PER_CONVERSATION);
    let mut candidates = Vec::new();
    for (notes, found) in in_parallel(batches, |batch| judge_batch(session, batch)) {
        session.outcome().notes.extend(notes);
        candidates.extend(found);
    }
    candidates
}

/// A note for each observation, and the findings that the model raises about them.
fn judge_batch(session: &AgentSession, observations: &[Finding]) -> (Vec<String>, Vec<Candidate>) {
    let mut gathered = Gathered::default();
    let case = case(session, observations);
    let known = find::known(session, std::iter::empty());
    let notes = session.ask(None, &[&case, &known, prompt::INTENT], |answer: IntentAnswer| {
        let verdicts: BTreeMap<_, _> = answer.verdicts.iter().map(|verdict| (verdict.id, verdict)).collect();
        if answer.verdicts.len() != observations.len() || !verdicts.keys().copied().eq(0..observations.len()) {
            return Err(format!("give one verdict for each id from 0 to {}", observations.len() - 1).into());
        }
        let has_unintended = verdicts.values().any(|verdict| verdict.verdict == Intent::Unintended);
        if has_unintended && answer.findings.is_empty() && known.is_empty() {
            return Err("what is unintended needs a finding".to_owned().into());
        }
        gathered.take(session, Claims { findings: answer.findings })?;
        Ok(observations.iter().zip(verdicts.values()).map(|(observed, verdict)| note(observed, verdict)).collect())
    });
    let notes = notes.unwrap_or_else(|cause| {
        let what = format!("it did not judge {} of other reviewers", count(observations.len(), "finding"));
        session.fall_short(&what, cause);
        Vec::new()
    });
    (notes, gathered.candidates)
}

fn case(session: &AgentSession, observations: &[Finding]) -> String {
    let listed = observations.iter().enumerate().map(|(id, finding)| {
        format!("{}\n", json!({"id": id, "observation": prompt::described(finding), "evidence": finding.proof}))
    });
    let description = head(&session.task.masker.mask(&session.briefing.description), DESCRIPTION_BYTES);
    prompt::data("What the author says of the change", &description)
        + &prompt::data("What running the change showed", &listed.collect::<String>())
}

fn note(observed: &Finding, verdict: &IntentRuling) -> String {
    let place = observed.location().unwrap_or_else(|| "the change".to_owned());
    format!("it judges {} at {place} to be {}: {}", observed.rule, verdict.verdict.word(), verdict.reason)
}
