//! Merges duplicates, and keeps only the findings that a second look rates highly.

use serde::Deserialize;
use serde_json::json;

use super::claim::Candidate;
use super::prompt;
use super::session::{Session, in_parallel};
use crate::model::Ask;
use crate::review::finding::Finding;
use crate::review::judgement::Ruling;

const THRESHOLD: f64 = 75.0;
/// About what one finding takes with its excerpt, in tokens, twice over.
const FINDING_TOKENS: u32 = 1500;
const BATCH: u32 = 20;

#[derive(Deserialize)]
struct Scores {
    scores: Vec<Score>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Score {
    id: usize,
    score: f64,
    reason: Option<String>,
    duplicate_of: Option<usize>,
}

/// Drops what code can tell is said twice. Two wordings of one fault are left for the scorer to pair.
pub fn merge(session: &Session, mut found: Vec<Candidate>, earlier: &[Finding]) -> Vec<Candidate> {
    found.sort_by(|a, b| order(a).cmp(&order(b)));
    let refuted = session.briefing.memory.findings.iter().filter(|finding| finding.ruling() == Some(Ruling::Refuted));
    let earlier: Vec<_> = earlier.iter().chain(refuted).collect();
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in found {
        let repeats = |other: &Finding| candidate.is_like(other) && other.severity <= candidate.finding.severity;
        if let Some(other) = earlier.iter().find(|other| repeats(other)) {
            session.drop_at("merge", &candidate, format!("an earlier round raised it as {}", other.id));
        } else if kept.iter().any(|other| repeats(&other.finding) && other.finding.message == candidate.finding.message)
        {
            session.drop_at("merge", &candidate, "another perspective or pass raised it too".to_owned());
        } else {
            kept.push(candidate);
        }
    }
    kept
}

/// Neighbors share a batch, and of two duplicates the one that could block comes first.
fn order(candidate: &Candidate) -> impl Ord {
    let finding = &candidate.finding;
    (&finding.file, candidate.shortfall.is_some(), finding.severity, finding.line)
}

pub fn shortlist(session: &Session, candidates: Vec<Candidate>) -> Vec<Candidate> {
    let model = session.model(session.config.score_model.as_ref());
    let size = (model.config.context_tokens() / FINDING_TOKENS).clamp(1, BATCH) as usize;
    let system = prompt::system(&session.role);
    let scores = in_parallel(candidates.chunks(size), |batch| {
        let describe = |(id, candidate): (usize, &Candidate)| {
            json!({"id": id, "finding": prompt::described(&candidate.finding), "code": candidate.excerpt}).to_string()
                + "\n"
        };
        let findings = prompt::data("Findings", &batch.iter().enumerate().map(describe).collect::<String>());
        let ask = Ask { system: &system, prompt: &[&findings, prompt::SCORE], tools: &[], turns: 0 };
        model.converse(ask, |Scores { scores }| {
            let of = |id| scores.iter().find(|score| score.id == id && (0.0..=100.0).contains(&score.score)).cloned();
            Ok((0..batch.len())
                .map(|id| of(id).ok_or(format!("finding {id} has no score from 0 to 100")))
                .collect::<Result<Vec<_>, _>>()?)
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

fn sift(session: &Session, batch: Vec<Candidate>, scores: &[Score]) -> Vec<Candidate> {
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
