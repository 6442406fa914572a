//! What our code has established about a model's findings, and what an author may say against one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, State};
use crate::review::digest::digest;
use crate::review::ids::{Digest, FindingId};
use crate::review::record::Record;
use crate::review::waiver::unfixed;

/// A reviewer judges a finding again this often. Asking until it gives in must not be a way to pass.
pub const HEARINGS: usize = 3;

/// Why a model's finding is only advice when the gate would not have blocked on it. Stored records hold these words.
pub const NO_PROOF_SOUGHT: &str = "no proof was sought";

/// How far a model's finding has been checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judgement {
    /// Confirmed (only such a finding can block), Advice, Unverified (its checks did not finish) or Refuted.
    pub ruling: Ruling,
    /// What confirmed it, or why it falls short.
    pub reason: String,
    /// A test that fails on the head, replayed by our code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<ProofTest>,
    /// A digest of the files in its reviewer's scope when it was last judged.
    #[serde(default)]
    pub basis: Digest,
    /// Digests of the disputes that its reviewer has heard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heard: Vec<Digest>,
}

/// What the checks of a model's finding came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Ruling {
    Confirmed,
    Advice,
    #[default]
    Unverified,
    Refuted,
}

/// A new file, and the command that runs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProofTest {
    /// The file's path, from the repository's root.
    pub path: String,
    /// Its content.
    pub content: String,
    /// The script that fails while the fault stands.
    pub command: String,
    /// The file as a patch for `git apply`.
    #[serde(default)]
    pub patch: String,
}

/// A reviewer's word that one of its earlier findings no longer stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Closing {
    /// The finding's id.
    pub id: FindingId,
    /// Fixed or Refuted.
    pub state: State,
    /// What the reviewer saw.
    pub evidence: String,
}

/// Something that a model raised and a later stage let go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dropped {
    /// merge, score or verify.
    pub stage: String,
    /// Where the model placed it, and what it said.
    pub finding: String,
    /// Why it was dropped.
    pub reason: String,
}

/// An author's evidence against a model's finding. It decides nothing: the reviewer judges again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dispute {
    /// Who disputes it. In a cluster, admission refuses any name but the caller's own.
    #[schemars(length(min = 1, max = 320))]
    pub by: String,
    /// The finding's id.
    #[schemars(length(max = 12), regex(pattern = "^[0-9a-f]{12}$"))]
    pub finding: FindingId,
    /// Why the finding is wrong.
    #[schemars(length(min = 1, max = 4000))]
    pub evidence: String,
}

impl Dispute {
    const EVIDENCE_CHARACTERS: usize = 4000;

    /// Completes a dispute as a person typed it, or says why no reviewer would hear it.
    pub fn aimed_at(self, record: &Record) -> Result<Self, String> {
        let evidence = self.evidence.trim().to_owned();
        if !(1..=Self::EVIDENCE_CHARACTERS).contains(&evidence.chars().count()) {
            return Err(format!("give the evidence, in at most {} characters", Self::EVIDENCE_CHARACTERS));
        }
        let dispute = Self { finding: unfixed(record, &self.finding)?.id.clone(), evidence, ..self };
        let id = &dispute.finding;
        match record.finding(id).and_then(|finding| finding.judgement.as_ref()) {
            None => Err(format!("{id} is no model's finding, so there is nobody to persuade; repair or waive it")),
            Some(judgement) if judgement.ruling == Ruling::Refuted => Err(format!("{id} is withdrawn already")),
            Some(judgement) if !judgement.would_hear(&dispute) => {
                Err(format!("its reviewer has heard this already, or {HEARINGS} disputes of {id}; repair or waive it"))
            }
            Some(_) => Ok(dispute),
        }
    }

    pub fn digest(&self) -> Digest {
        digest(&self.evidence, 12)
    }

    /// Whether the record's finding stands, and its reviewer has yet to hear this.
    pub fn is_pending_in(&self, record: &Record) -> bool {
        let finding = record.finding(&self.finding).filter(|finding| finding.state != State::Fixed);
        finding.and_then(|finding| finding.judgement.as_ref()).is_some_and(|judgement| judgement.would_hear(self))
    }
}

impl Judgement {
    pub fn would_hear(&self, dispute: &Dispute) -> bool {
        self.ruling != Ruling::Refuted && self.heard.len() < HEARINGS && !self.heard.contains(&dispute.digest())
    }
}

impl Finding {
    /// `None` unless a model raised it.
    pub fn ruling(&self) -> Option<Ruling> {
        self.judgement.as_ref().map(|judgement| judgement.ruling)
    }

    /// Fixed, or withdrawn by the model that raised it.
    pub fn is_closed_by_its_reviewer(&self) -> bool {
        self.state == State::Fixed || self.ruling() == Some(Ruling::Refuted)
    }

    pub fn test(&self) -> Option<&ProofTest> {
        self.judgement.as_ref()?.test.as_ref()
    }
}
