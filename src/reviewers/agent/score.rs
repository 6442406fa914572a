//! Merges duplicates, and keeps only the findings that a second look rates highly.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::claim::{Candidate, Topic};
use super::prompt;
use super::session::{AgentSession, in_parallel};
use crate::model::Ask;
use crate::review::finding::Finding;
use crate::review::finding::judgement::Ruling;

const THRESHOLD: f64 = 75.0;
/// Up to here a score may mean certainty, on a scale to 1, 5 or 10.
const OTHER_SCALES: f64 = 10.0;
/// About what one finding takes with its excerpt, in tokens, twice over.
const FINDING_TOKENS: u32 = 1500;
const BATCH: u32 = 20;

#[derive(Deserialize, JsonSchema)]
struct Scores {
    scores: Vec<Score>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Score {
    id: usize,
    /// 0, or more than 10 and at most 100.
    score: f64,
    reason: Option<String>,
    duplicate_of: Option<usize>,
}

/// Drops what code can tell is said twice. Two wordings of one fault are left for the scorer to pair.
pub fn merge(session: &AgentSession, mut found: Vec<Candidate>, earlier: &[Finding]) -> Vec<Candidate> {
    found.sort_by(|a, b| order(a).cmp(&order(b)));
    let refuted = session.briefing.memory.findings.iter().filter(|finding| finding.ruling() == Some(Ruling::Refuted));
    let mut earlier_on: HashMap<Topic, Vec<&Finding>> = HashMap::new();
    for finding in earlier.iter().chain(refuted) {
        earlier_on.entry(Topic::of(finding)).or_default().push(finding);
    }
    let mut worst_kept = HashMap::new();
    let mut kept = Vec::new();
    for candidate in found {
        let severity = candidate.finding.severity;
        let topic = Topic::of(&candidate.finding);
        if let Some(other) = earlier_on.get(&topic).into_iter().flatten().find(|other| other.severity <= severity) {
            session.drop_at("merge", &candidate, format!("an earlier round raised it as {}", other.id));
            continue;
        }
        let wording = (topic, candidate.finding.message.clone());
        if worst_kept.get(&wording).is_some_and(|&worst| worst <= severity) {
            session.drop_at("merge", &candidate, "another perspective or pass raised it too".to_owned());
            continue;
        }
        worst_kept.insert(wording, severity);
        kept.push(candidate);
    }
    kept
}

/// Neighbors share a batch, and of two duplicates the one that could block comes first.
fn order(candidate: &Candidate) -> impl Ord {
    let finding = &candidate.finding;
    (&finding.file, candidate.shortfall.is_some(), finding.severity, finding.line)
}

pub fn shortlist(session: &AgentSession, candidates: Vec<Candidate>) -> Vec<Candidate> {
    let model = session.model(session.config.score_model.as_ref());
    let size = (model.config.smallest_window() / FINDING_TOKENS).clamp(1, BATCH) as usize;
    let system = prompt::system(&session.role);
    let scores = in_parallel(candidates.chunks(size), |batch| {
        let describe = |(id, candidate): (usize, &Candidate)| {
            json!({"id": id, "finding": prompt::described(&candidate.finding), "code": candidate.excerpt}).to_string()
                + "\n"
        };
        let findings = prompt::data("Findings", &batch.iter().enumerate().map(describe).collect::<String>());
        let ask = Ask { system: &system, prompt: &[&findings, prompt::SCORE], tools: &[], turns: 0 };
        model.converse(ask, |Scores { scores }| {
            Ok((0..batch.len()).map(|id| score_of(id, &scores)).collect::<Result<Vec<_>, _>>()?)
        })
    });
    let (mut candidates, mut kept) = (candidates.into_iter(), Vec::new());
    for scores in scores {
        let batch: Vec<_> = candidates.by_ref().take(size).collect();
        match scores {
            Ok(scores) => kept.extend(sift(session, batch, &scores)),
            Err(cause) => {
                session.fall_short("scoring did not finish", cause);
                kept.extend(batch);
            }
        }
    }
    kept
}

fn score_of(id: usize, scores: &[Score]) -> Result<Score, String> {
    let mut given = scores.iter().filter(|score| score.id == id);
    let score = given.next().ok_or(format!("finding {id} has no score"))?;
    if given.any(|other| other.score != score.score) {
        return Err(format!("finding {id} has two scores"));
    }
    let is_on_our_scale = score.score == 0.0 || (score.score > OTHER_SCALES && score.score <= 100.0);
    if !is_on_our_scale {
        return Err(format!("the score of finding {id} is not on the scale of 0, 25, 50, 75 and 100"));
    }
    Ok(score.clone())
}

fn sift(session: &AgentSession, batch: Vec<Candidate>, scores: &[Score]) -> Vec<Candidate> {
    let mut kept: Vec<(usize, Candidate)> = Vec::new();
    for (candidate, score) in batch.into_iter().zip(scores) {
        // A finding gives way only to one that goes on, and that can do all that it could.
        let covers = |other: &Candidate| {
            other.finding.severity <= candidate.finding.severity
                && (other.shortfall.is_none() || candidate.shortfall.is_some())
        };
        if let Some((_, other)) = kept.iter().find(|(id, other)| Some(*id) == score.duplicate_of && covers(other)) {
            session.drop_at("merge", &candidate, format!("it repeats {}", prompt::caption(&other.finding)));
        } else if score.score < THRESHOLD {
            let reason = score.reason.as_deref().unwrap_or("no reason given");
            session.drop_at("score", &candidate, format!("scored {}: {reason}", score.score));
        } else {
            kept.push((score.id, candidate));
        }
    }
    kept.into_iter().map(|(_, candidate)| candidate).collect()
}
