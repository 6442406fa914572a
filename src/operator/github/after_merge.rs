//! What follows any merge: its entry in the record, and the issue for the findings that were left.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::records::Tracked;
use super::subject::Subject;
use super::sync::Sync;
use super::trouble::Result;
use crate::api::{FollowUp, Merge, ReviewRecord};
use crate::github::text;
use crate::github::types::PullDetail;
use crate::review::finding::State;
use crate::review::record::Record;
use crate::review::verdict::Verdict;

/// GitHub's times have whole seconds, and its clock is not ours.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

impl Sync<'_> {
    /// If the record's pull request was merged into the record's base: how, with its follow-up issue filed.
    pub async fn after_merge(&self, record: &Tracked) -> Result<Option<Merge>> {
        let named = &record.state.reference;
        let detail = if named.merge_group.is_none() { self.pull(named.number).await? } else { None };
        let Some(PullDetail { pull, merged_by, .. }) = detail else { return Ok(None) };
        let Some((at, commit)) = pull.merged_at.zip(pull.merge_commit_sha.clone()) else { return Ok(None) };
        // A fork that is deleted with the merge takes the key with it.
        if pull.head.repo.is_some() && !record.name.starts_with(&Subject::of_pull(self.binding, pull.clone()).key) {
            return Ok(None);
        }
        let spec = self.api::<ReviewRecord>().get(&record.name).await?.spec;
        self.file_follow_up(named.number, at, &spec.ledger).await?;
        let verdict = verdict_at(&spec.ledger, &pull.head.sha, at);
        Ok(Some(Merge { commit, by: merged_by.map(|user| user.login).unwrap_or_default(), at, verdict }))
    }

    async fn file_follow_up(&self, number: u32, merged: Timestamp, ledger: &Record) -> Result<()> {
        let wants_all = self.binding.spec.follow_up == FollowUp::All;
        let findings = ledger.findings.iter().map(|entry| &entry.finding);
        let left: Vec<_> =
            findings.filter(|f| f.state == State::Deferred || wants_all && f.state == State::Open).collect();
        let mark = ["follow-up", &number.to_string()];
        if left.is_empty() || self.own_issue(&format!("state=all&since={merged}"), &mark).await?.is_some() {
            return Ok(());
        }
        let body = self.markers().mark(&mark, &text::follow_up(number, &left));
        Ok(self.repo.post("issues", &json!({"title": format!("Follow up on #{number}"), "body": body})).await?)
    }
}

/// A round that ended after the merge did not gate it.
fn verdict_at(ledger: &Record, head: &str, merged: Timestamp) -> Option<Verdict> {
    ledger
        .rounds
        .iter()
        .rfind(|round| round.head == head && round.at <= merged + CLOCK_SLACK)
        .map(|round| round.verdict)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_of_a_merge_is_its_heads_last_one_before_it() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let rounds = [("a", 100, "Pass"), ("b", 200, "MustFix"), ("b", 300, "Pass")].map(|(head, second, verdict)| {
            json!({"number": 1, "run": "r", "at": at(second), "commits": {"base": "", "mergeBase": "", "head": head},
                   "head": head, "policy": "p", "verdict": verdict, "reviewers": [], "files": 1})
        });
        let ledger = serde_json::from_value(json!({"rounds": rounds})).unwrap();
        let verdicts = [150, 250, 350].map(|second| verdict_at(&ledger, "b", at(second)));
        assert_eq!(verdicts, [None, Some(Verdict::MustFix), Some(Verdict::Pass)]);
    }
}
