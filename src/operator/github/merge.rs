//! Approves and merges a Pass whose tier opts in.

use hyper::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use super::approvals::standing;
use super::runs;
use super::sync::{Item, Sync};
use super::trouble::{Result, Trouble};
use crate::api::Mode;
use crate::operator::follow_up;
use crate::review::digest::digest;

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
        // GitHub lets no one approve their own pull request.
        if !self.has_review(&reviews, &mark) && !self.repo.is_us(Some(author)) {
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
}
