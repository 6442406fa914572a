//! What a model is reminded of in a later round, so that it reads only what is new and forgets nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Round;
use super::identity::HeadFiles;
use super::ledger::is_tied_to_file;
use crate::review::change::scope::Scope;
use crate::review::change::{ChangedPath, Manifest};
use crate::review::digest::digest;
use crate::review::finding::judgement::{Dispute, NO_PROOF_SOUGHT, Ruling};
use crate::review::finding::{Finding, State};
use crate::review::ids::Digest;
use crate::review::outcome::Outcome;
use crate::review::policy::{Gate, Reviewer};
use crate::review::record::{Entry, Record};

/// One reviewer's earlier work on the change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// Its findings, under their files' present names. A fixed one is here if it was confirmed: it may come back.
    pub findings: Vec<Finding>,
    /// Those that it has yet to hear.
    pub disputes: Vec<Dispute>,
    /// The files that it has reviewed to the end just as they are now.
    pub read: BTreeSet<String>,
    /// The files that it has reviewed to the end, and that were edited since.
    pub revised: BTreeSet<String>,
    /// Names the files in its scope as they are now.
    pub basis: Digest,
    /// Whether they are all as at its last look, with none gone.
    pub is_unchanged: bool,
}

impl Memory {
    /// `files` are those in the reviewer's scope, and `manifest` has `located` filled.
    pub fn of(
        reviewer: &Reviewer,
        gate: &Gate,
        files: &[ChangedPath],
        manifest: &Manifest,
        record: &Record,
        disputes: &[Dispute],
    ) -> Self {
        let present = HeadFiles::of(manifest);
        let own = record.findings.iter().filter(|entry| entry.finding.reviewer == reviewer.name);
        let findings = own.cloned().filter_map(|mut entry| {
            present.follow(&mut entry);
            if is_tied_to_file(&entry) && present.get(&entry.finding).is_none() {
                if !may_have_moved(&entry, files.iter(), record) {
                    return None;
                }
                // Its test may name the file that is gone, and could then never pass.
                entry.finding.judgement.as_mut()?.test = None;
            }
            let finding = &mut entry.finding;
            let judgement = finding.judgement.as_mut()?;
            if judgement.ruling == Ruling::Advice
                && judgement.reason == NO_PROOF_SOUGHT
                && gate.blocks(finding.severity)
            {
                judgement.ruling = Ruling::Unverified;
            }
            (finding.state != State::Fixed || judgement.ruling == Ruling::Confirmed).then_some(entry.finding)
        });
        // Blockers that the record had no room for can be found only by reading everything again.
        let has_lost_some = record.unlisted.iter().any(|unlisted| unlisted.reviewer == reviewer.name);
        let marks = record.read.get(&reviewer.name).filter(|_| !has_lost_some);
        let then: BTreeMap<_, _> = marks.into_iter().flatten().filter_map(|mark| mark.split_once(':')).collect();
        let mut memory = Self {
            findings: findings.collect(),
            disputes: disputes.iter().filter(|dispute| dispute.is_pending_in(record)).cloned().collect(),
            basis: digest(files, 20),
            ..Self::default()
        };
        for file in files {
            let [start, content] = mark(reviewer, file);
            match then.get(start.as_str()) {
                Some(&read) if content == read => _ = memory.read.insert(file.path.clone()),
                Some(_) => _ = memory.revised.insert(file.path.clone()),
                None => {}
            }
        }
        memory.is_unchanged = memory.read.len() == files.len() && then.len() == files.len();
        memory
    }
}

/// Whether a model's blocker, whose file has left the change, may live on in a file that the model has not read.
pub(super) fn may_have_moved<'a>(entry: &Entry, files: impl Iterator<Item = &'a ChangedPath>, record: &Record) -> bool {
    if !entry.blocker || entry.finding.judgement.is_none() || entry.finding.is_closed_by_its_reviewer() {
        return false;
    }
    let marks = record.read.get(&entry.finding.reviewer).into_iter().flatten();
    let read: BTreeSet<_> = marks.filter_map(|mark| mark.split_once(':')).map(|(_, content)| content).collect();
    files.filter(|file| !file.is_deleted()).any(|file| !read.contains(content_mark(file).as_str()))
}

fn content_mark(file: &ChangedPath) -> Digest {
    digest(&file.after, 20)
}

/// Names who read which file against what, and then the content. A rebase that leaves the file alone keeps both.
fn mark(reviewer: &Reviewer, file: &ChangedPath) -> [Digest; 2] {
    let eyes = (&reviewer.agent, &reviewer.command, &reviewer.workspace);
    [digest(&(eyes, &file.path, &file.before), 12), content_mark(file)]
}

impl Round<'_> {
    /// [`Record::read`] after this round.
    pub(super) fn read_after(&self) -> BTreeMap<String, Vec<String>> {
        let marks = |reviewer: &Reviewer| {
            let files = Scope::of(reviewer, &self.policy.gate).select(&self.manifest.files);
            let mut marks: Vec<_> = files.iter().map(|file| mark(reviewer, file).join(":")).collect();
            if !self.outcomes.get(&reviewer.name).is_some_and(Outcome::is_complete) {
                // This round may have closed findings on a file that has changed. If it comes back it is new.
                let earlier: BTreeSet<_> = self.record.read.get(&reviewer.name).into_iter().flatten().collect();
                marks.retain(|mark| earlier.contains(mark));
            }
            (reviewer.name.clone(), marks)
        };
        let models = self.policy.reviewers.iter().filter(|reviewer| reviewer.uses_model());
        models.map(marks).filter(|(_, marks)| !marks.is_empty()).collect()
    }
}

impl Record {
    /// Whether an earlier outcome says all that this reviewer must say now. One that does not cannot be reused.
    pub fn is_answered_by(&self, reviewer: &Reviewer, outcome: &Outcome, disputes: &[Dispute]) -> bool {
        let own = self.findings.iter().map(|entry| &entry.finding).filter(|finding| finding.reviewer == reviewer.name);
        own.filter(|finding| reviewer.uses_model() && finding.state != State::Fixed).all(|finding| {
            let Some(judgement) = &finding.judgement else { return true };
            let key = |one: &Finding| (one.rule.clone(), one.file.clone(), one.fingerprint.clone());
            let again = outcome.findings.iter().find(|other| key(other) == key(finding));
            match again.and_then(|again| again.judgement.as_ref()) {
                Some(_) if judgement.ruling == Ruling::Refuted => false,
                Some(again) => {
                    !disputes.iter().any(|dispute| dispute.finding == finding.id && again.would_hear(dispute))
                }
                None => {
                    judgement.ruling == Ruling::Refuted || outcome.closed.iter().any(|closing| closing.id == finding.id)
                }
            }
        })
    }
}
