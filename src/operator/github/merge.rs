//! Merging for a tier that opts in, and what follows any merge.

use hyper::Method;
use jiff::{SignedDuration, Timestamp};
use serde::de::IgnoredAny;
use serde_json::json;

use super::approvals::standing;
use super::records::Tracked;
use super::runs;
use super::subject::Subject;
use super::sync::{Item, Sync};
use super::trouble::{Result, Trouble};
use crate::api::{FollowUp, Merge, Mode, ReviewRecord};
use crate::github::escaped;
use crate::github::text;
use crate::github::types::{Issue, PullDetail, Review};
use crate::operator::follow_up;
use crate::review::digest::digest;
use crate::review::finding::State;
use crate::review::record::Record;
use crate::review::verdict::Verdict;

/// GitHub's times have whole seconds, and its clock is not ours.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

impl Sync<'_> {
    pub async fn merge_if_allowed(&mut self, item: &Item) -> Result<()> {
        let opted_in = item.run.as_ref().filter(|run| run.pull_request().is_some_and(|found| found.auto_merge));
        let Some((run, pull)) = opted_in.zip(item.subject.pull.as_ref()) else { return Ok(()) };
        let is_plain = runs::is_published(run) && follow_up::waivers(self.context, run, &item.record.name).is_empty();
        let Some(author) =
            pull.user.as_ref().filter(|_| self.binding.spec.mode == Mode::Enforce && is_plain && !pull.draft)
        else {
            return Ok(());
        };
        // Another pull request on this head may keep it from green.
        let is_green =
            self.repo.own_check(&self.check_name, &pull.head.sha).await?.is_some_and(|shown| shown.is_green());
        let reviews = self.reviews(pull.number).await?;
        let is_contested = standing(&reviews).values().any(|review| review.state == "CHANGES_REQUESTED");
        if !is_green || is_contested || !self.repo.may_write(&author.login).await? {
            return Ok(());
        }
        let mark = ["approval", &pull.head.sha];
        let is_ours = |review: &Review| {
            self.repo.is_us(review.user.as_ref()) && self.markers().read(&review.body, &mark).is_some()
        };
        // GitHub lets no one approve their own pull request.
        if !reviews.iter().any(is_ours) && !self.repo.is_us(Some(author)) {
            self.unmoved(&item.subject).await?.ok_or(Trouble::Stale)?;
            let body = self.markers().mark(&mark, "This head passed, and its tier merges with no person.");
            let approval = json!({"commit_id": pull.head.sha, "event": "APPROVE", "body": body});
            self.repo.post(&format!("pulls/{}/reviews", pull.number), &approval).await?;
        }
        // The call pins the head but not the base, so that is read just before.
        let detail = self.unmoved(&item.subject).await?.ok_or(Trouble::Stale)?;
        let state = digest(&(&detail.pull, &detail.mergeable_state), 16);
        let is_ready = matches!(detail.mergeable_state.as_str(), "clean" | "unstable" | "has_hooks");
        if !is_ready || self.memory.unmergeable.get(&item.record.name) == Some(&state) {
            return Ok(());
        }
        let merge = json!({"sha": pull.head.sha, "merge_method": self.binding.spec.merge_method});
        match self.repo.write::<IgnoredAny>(Method::PUT, &format!("pulls/{}/merge", pull.number), &merge).await {
            Err(error) if matches!(error.status(), Some(405 | 409)) => {
                tracing::info!(number = pull.number, %error, "not merged");
                self.memory.unmergeable.insert(item.record.name.clone(), state);
                Ok(())
            }
            merged => Ok(merged.map(drop)?),
        }
    }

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

    pub async fn own_issue(&self, filter: &str, mark: &[&str]) -> Result<Option<u32>> {
        let issues: Vec<Issue> =
            self.repo.list(&format!("issues?creator={}&{filter}", escaped(&self.repo.account))).await?;
        let is_it =
            |issue: &&Issue| self.repo.is_us(issue.user.as_ref()) && self.markers().read(&issue.body, mark).is_some();
        Ok(issues.iter().find(is_it).map(|issue| issue.number))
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
