//! Whether a pull request may merge with no person, and what a merge says afterwards.

use jiff::{SignedDuration, Timestamp};

use super::{Pull, Review, approval};
use crate::review::finding::{Finding, State};
use crate::review::record::Record;
use crate::review::verdict::Verdict;

/// A forge's times may have whole seconds, and its clock is not ours.
pub const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// What is known without asking the forge.
#[derive(Clone, Copy)]
pub struct MergeCandidate<'a> {
    pub pull: &'a Pull,
    pub verdict: Option<Verdict>,
    /// Whether its tier and its findings allow it.
    pub tier_merges: bool,
    pub is_enforced: bool,
    /// Whether the forge has its summary.
    pub is_published: bool,
    pub has_waivers: bool,
    /// The head that we last added to a merge queue.
    pub queued_head: Option<&'a str>,
}

impl MergeCandidate<'_> {
    pub fn is_eligible(self) -> bool {
        let is_plain_pass = self.verdict == Some(Verdict::Pass) && !self.has_waivers;
        // A head that has left the queue failed there, or was taken out by a person.
        let was_queued = self.queued_head == Some(&self.pull.head.commit);
        self.is_enforced && self.tier_merges && is_plain_pass && self.is_published && !self.pull.is_draft && !was_queued
    }

    /// `is_green` is its head's check at the forge, which another pull request on that commit may keep from green.
    pub fn may_merge(self, is_green: bool, author_may_write: bool, reviews: &[Review]) -> bool {
        self.is_eligible() && is_green && author_may_write && !approval::are_changes_requested(reviews)
    }
}

/// A round that ended after the merge did not gate it.
pub fn verdict_at(ledger: &Record, head: &str, merged: Timestamp) -> Option<Verdict> {
    let last = ledger.rounds.iter().rfind(|round| round.head == head && round.at <= merged + CLOCK_SLACK)?;
    Some(last.verdict)
}

/// The findings that go into the issue after the merge.
pub fn left_over(ledger: &Record, with_advice: bool) -> Vec<&Finding> {
    let is_left = |finding: &&Finding| finding.state == State::Deferred || with_advice && finding.state == State::Open;
    ledger.findings.iter().map(|entry| &entry.finding).filter(is_left).collect()
}

#[cfg(test)]
mod tests {
    use super::super::ReviewState::{Approved, ChangesRequested};
    use super::super::samples::*;
    use super::*;

    #[test]
    fn only_a_plain_pass_that_nobody_contests_merges_itself() {
        let (pull, draft) = (pull(), Pull { is_draft: true, ..pull() });
        let plain = MergeCandidate {
            pull: &pull,
            verdict: Some(Verdict::Pass),
            tier_merges: true,
            is_enforced: true,
            is_published: true,
            has_waivers: false,
            queued_head: None,
        };
        let cases = [
            ("plain", plain, true),
            ("an earlier head was queued", MergeCandidate { queued_head: Some(OLD_HEAD), ..plain }, true),
            ("it has been in the queue", MergeCandidate { queued_head: Some(HEAD), ..plain }, false),
            ("no verdict", MergeCandidate { verdict: None, ..plain }, false),
            ("it needs a person", MergeCandidate { verdict: Some(Verdict::NeedsHuman), ..plain }, false),
            ("another tier", MergeCandidate { tier_merges: false, ..plain }, false),
            ("observing", MergeCandidate { is_enforced: false, ..plain }, false),
            ("no summary yet", MergeCandidate { is_published: false, ..plain }, false),
            ("waived", MergeCandidate { has_waivers: true, ..plain }, false),
            ("a draft", MergeCandidate { pull: &draft, ..plain }, false),
        ];
        for (name, candidate, expected) in cases {
            assert_eq!(candidate.may_merge(true, true, &[]), expected, "{name}");
        }
        assert!(!plain.may_merge(false, true, &[]), "its commit is red for another pull request");
        assert!(!plain.may_merge(true, false, &[]), "its author is a stranger");
        let reviews = [review(1, "ann", ChangesRequested), review(2, "ann", Approved)];
        assert!(!plain.may_merge(true, true, &reviews[..1]) && plain.may_merge(true, true, &reviews));
    }

    #[test]
    fn the_verdict_of_a_merge_is_its_heads_last_one_before_it() {
        let ledger = ledger(&[("a", 100, "Pass"), ("b", 200, "MustFix"), ("b", 300, "Pass")]);
        let verdicts = [150, 250, 350].map(|second| verdict_at(&ledger, "b", at(second)));
        assert_eq!(verdicts, [None, Some(Verdict::MustFix), Some(Verdict::Pass)]);
    }
}
