//! Which earlier findings a round may close. Otherwise a lax policy or a near base would pass for a repair.

use super::Round;
use crate::review::digest::digest;
use crate::review::record::Entry;
use crate::review::record::terms::Terms;

impl Round<'_> {
    /// The terms under which this reviewer works in this round.
    pub(super) fn terms_of(&self, reviewer: &str) -> Terms {
        match self.added.filter(|added| added.name == reviewer) {
            Some(added) => Terms { base: self.terms.base.clone(), policy: Some(added.options.clone()) },
            None => self.terms.clone(),
        }
    }

    pub(super) fn may_close(&self, entry: &Entry) -> bool {
        self.terms_of(&entry.finding.reviewer).may_close(&entry.raised_under) || self.repeats_its_review(entry)
    }

    /// Whether the reviewer, the gate and the merge base are those that last reported it, under whatever name.
    fn repeats_its_review(&self, entry: &Entry) -> bool {
        let Some(round) = self.record.round(entry.seen_in) else { return false };
        let Some(policy) = self.record.policy_of(round) else { return false };
        // The stored policy has its secret variables masked, so its digest says more.
        let policy = if round.policy == digest(self.policy, 16) { self.policy } else { policy };
        let reviewer = self.policy.reviewer(&entry.finding.reviewer);
        reviewer.is_some()
            && reviewer == policy.reviewer(&entry.finding.reviewer)
            && self.policy.gate == policy.gate
            && self.manifest.commits.merge_base == round.commits.merge_base
    }
}
