//! One change's ledger, as it is stored.

pub mod retrospective;
pub mod terms;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::terms::Terms;
use super::change::{Commits, Manifest, Size};
use super::conclusion::{Conclusion, ReviewerRow, Standing};
use super::finding::{Counts, Finding, FindingScope, State};
use super::mask::Masker;
use super::outcome::{Cause, fitting};
use super::policy::Policy;
use super::text::some_of;
use super::verdict::Verdict;
use crate::review::ids::Digest;

/// One change's ledger over all its rounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// The rounds, oldest first. The oldest are dropped when there is no room.
    pub rounds: Vec<PastRound>,
    /// The resolved policies that those rounds used.
    pub policies: Vec<PastPolicy>,
    /// Every finding so far, worst first.
    pub findings: Vec<Entry>,
    /// Open blockers that no list had room for. They hold the change all the same.
    pub unlisted: Vec<Unlisted>,
    /// By reviewer: digests of the files that a model has reviewed to the end, and need not read again.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub read: BTreeMap<String, Vec<String>>,
}

/// One finished round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastRound {
    /// Its number, from 1.
    pub number: u32,
    /// The run that made it.
    pub run: String,
    /// When it ended.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The commits that it compared.
    pub commits: Commits,
    /// What an approval of this round must name: the head commit and, on a laptop, a digest of uncommitted edits.
    pub head: String,
    /// The digest of its policy in `policies`.
    pub policy: Digest,
    /// The base and the policy that its `source` run named. `reviewrun verify` counts no such round without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Terms>,
    /// Its verdict.
    pub verdict: Verdict,
    /// Why that is not Pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// The waivers, excuses and approvals that the verdict rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Each reviewer's outcome, image and time.
    pub reviewers: Vec<ReviewerRow>,
    /// The number of changed files.
    pub files: u32,
    /// The change's size in lines, where it could be measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// The number of blockers that were open at its end.
    #[serde(default)]
    pub blocking: u32,
    /// Changed files that no reviewer covered. At most 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
}

/// A resolved policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastPolicy {
    /// The name by which rounds refer to it.
    pub digest: Digest,
    /// The policy, with its includes resolved.
    pub policy: Policy,
}

impl PastRound {
    /// How it ended, as far as the round itself tells. `findings` are those to show with it.
    pub fn conclusion(&self, findings: Vec<Finding>) -> Conclusion {
        let mut counts = Counts::default();
        for (severity, number) in self.reviewers.iter().flat_map(|row| row.counts.each()) {
            counts.add(severity, number);
        }
        Conclusion {
            verdict: self.verdict,
            round: self.number,
            causes: self.causes.clone(),
            caveats: self.caveats.clone(),
            reviewers: self.reviewers.clone(),
            findings,
            counts,
            blocking: self.blocking,
            uncovered: self.uncovered.clone(),
        }
    }
}

impl PastPolicy {
    /// A record outlives its policy's file, so it keeps no secret of a workspace's variables.
    pub fn new(digest: Digest, mut policy: Policy) -> Self {
        for workspace in policy.reviewers.iter_mut().filter_map(|reviewer| reviewer.workspace.as_mut()) {
            let of_services = workspace.services.iter_mut().flat_map(|service| &mut service.env);
            for (name, value) in workspace.env.iter_mut().chain(of_services) {
                let mut masker = Masker::default();
                masker.learn_variable(name, value);
                *value = masker.mask_values(value);
            }
        }
        Self { digest, policy }
    }
}

/// A finding and its history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub finding: Finding,
    /// Its file's name at the merge base, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Names its file's content when it was last reported. Absent if the change did not touch that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Whether it blocks whenever it is open.
    pub blocker: bool,
    /// The round that first raised it.
    pub raised_in: u32,
    /// The last round that reported it, of those that could have closed it.
    pub seen_in: u32,
    /// The base and the policy that raised it, where they were chosen. No other choice can close it.
    #[serde(default, skip_serializing_if = "Terms::are_the_targets")]
    pub raised_under: Terms,
}

/// Open blockers of one reviewer that no list had room for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Unlisted {
    /// The reviewer that raised them.
    pub reviewer: String,
    /// How many there are.
    pub blockers: u32,
    /// The base and the policy that raised them, where they were chosen.
    #[serde(default, skip_serializing_if = "Terms::are_the_targets")]
    pub raised_under: Terms,
}

impl Record {
    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.findings.iter().find(|entry| entry.finding.id == id)
    }

    pub fn finding(&self, id: &str) -> Option<&Finding> {
        self.entry(id).map(|entry| &entry.finding)
    }

    /// The findings that stand, and those that the last round saw fixed, worst first.
    pub fn present_findings(&self) -> Vec<Finding> {
        let last = self.rounds.last().map_or(0, |round| round.number);
        Finding::of_round(self.findings.iter().map(|entry| &entry.finding), last)
    }

    /// `None` once it is dropped.
    pub fn round(&self, number: u32) -> Option<&PastRound> {
        self.rounds.iter().rfind(|round| round.number == number)
    }

    pub fn policy_of(&self, round: &PastRound) -> Option<&Policy> {
        self.policies.iter().find(|past| past.digest == round.policy).map(|past| &past.policy)
    }

    /// Whether a round under these terms may close every finding that still stands.
    pub fn is_closable_under(&self, terms: &Terms) -> bool {
        let standing = self.findings.iter().filter(|entry| !entry.finding.is_closed_by_its_reviewer());
        let unlisted = self.unlisted.iter().map(|unlisted| &unlisted.raised_under);
        standing.map(|entry| &entry.raised_under).chain(unlisted).all(|earlier| terms.may_close(earlier))
    }

    /// The one finding whose id starts as a person typed it.
    pub fn finding_from(&self, start: &str) -> Result<&Finding, String> {
        self.entry_from(start).map(|entry| &entry.finding)
    }

    /// As [`Self::finding_from`], with the finding's history.
    pub fn entry_from(&self, start: &str) -> Result<&Entry, String> {
        let start = start.trim().to_lowercase();
        let matching = self.findings.iter().filter(|entry| !start.is_empty() && entry.finding.id.starts_with(&start));
        match matching.collect::<Vec<_>>()[..] {
            [] => Err(format!("no finding of this change has the id `{start}`; `reviewrun explain` lists them")),
            [entry] => Ok(entry),
            ref several => {
                let ids: Vec<_> = several.iter().map(|entry| &entry.finding.id).collect();
                Err(format!("`{start}` could be {}; give more of the id", some_of(&ids)))
            }
        }
    }

    /// The reviewer's findings that wait for its answer.
    pub fn open_findings<'a>(&'a self, reviewer: &'a str) -> impl Iterator<Item = &'a Finding> {
        let findings = self.findings.iter().map(|entry| &entry.finding);
        findings.filter(move |finding| finding.reviewer == reviewer && finding.state == State::Open)
    }

    /// The last round in which the reviewer got to its end.
    pub fn last_look(&self, reviewer: &str) -> Option<&PastRound> {
        let finished = |row: &ReviewerRow| row.name == reviewer && row.outcome == Standing::Complete;
        self.rounds.iter().rfind(|round| round.reviewers.iter().any(finished))
    }

    /// The lines of unfixed findings whose file has left the change, for [`super::change::Change::locate`].
    pub fn lines_to_locate(&self, manifest: &Manifest) -> BTreeSet<Digest> {
        let present = manifest.files.iter().filter(|file| !file.is_deleted());
        let present: BTreeSet<_> = present.map(|file| &file.path).collect();
        let findings = self.findings.iter().map(|entry| &entry.finding);
        findings
            .filter(|finding| finding.state != State::Fixed && finding.scope == FindingScope::Line)
            .filter(|finding| finding.file.as_ref().is_some_and(|file| !present.contains(file)))
            .map(|finding| finding.fingerprint.clone())
            .collect()
    }

    /// Drops the oldest rounds and the least findings until about `budget` bytes remain. Blockers are still counted.
    pub fn fitted(mut self, budget: usize) -> Self {
        let newest_first: Vec<_> = self.rounds.iter().rev().collect();
        let kept = fitting(&newest_first, budget / 4).max(1).min(self.rounds.len());
        self.rounds.drain(..self.rounds.len() - kept);

        let last_use = |policy: &PastPolicy| self.rounds.iter().rposition(|round| round.policy == policy.digest);
        self.policies.retain(|policy| last_use(policy).is_some());
        self.policies.sort_by_key(|policy| std::cmp::Reverse(last_use(policy)));
        self.policies.truncate(fitting(&self.policies, budget / 4));

        if fitting(&[&self.read], budget / 8) == 0 {
            self.read.clear();
        }

        let kept = fitting(&self.findings, budget / 2);
        for Entry { finding, raised_under, .. } in self.findings.split_off(kept) {
            if !finding.blocking {
                continue;
            }
            match self.unlisted.iter_mut().find(|unlisted| unlisted.reviewer == finding.reviewer) {
                Some(unlisted) => {
                    unlisted.blockers += 1;
                    if unlisted.raised_under != raised_under {
                        // Only the target's policy may close both.
                        unlisted.raised_under = Terms::default();
                    }
                }
                None => self.unlisted.push(Unlisted { reviewer: finding.reviewer, blockers: 1, raised_under }),
            }
        }
        self
    }
}
