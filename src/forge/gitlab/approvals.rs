//! Approvals, told as reviews. At GitLab one has no id, commit or text: only a person and a time.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::GitLab;
use super::types::User;
use crate::forge::{Fault, Forge, Result};
use crate::review::ids::CommitId;
use crate::review::policy::OWN_CHECK;
use crate::review::pull::approval::OWN_APPROVAL;
use crate::review::pull::markers::Markers;
use crate::review::pull::{Body, Comment, Pull, Review, ReviewState};

#[derive(Clone, Deserialize)]
struct Approvals {
    approved_by: Vec<Approval>,
}

#[derive(Clone, Deserialize)]
struct Approval {
    user: User,
    /// Older servers do not tell. Then it is for no head.
    approved_at: Option<Timestamp>,
}

/// A head that the merge request has had.
#[derive(Clone, Deserialize)]
struct Version {
    head_commit_sha: Option<CommitId>,
    created_at: Timestamp,
}

#[derive(Clone, Deserialize)]
struct Reviewer {
    user: User,
    state: String,
}

fn head_at(versions: &[Version], moment: Timestamp) -> Option<CommitId> {
    let earlier = versions.iter().filter(|version| version.created_at <= moment);
    earlier.max_by_key(|version| version.created_at)?.head_commit_sha.clone()
}

impl GitLab {
    fn markers(&self) -> Markers<'_> {
        Markers { check: OWN_CHECK, account: self.account() }
    }

    async fn approvals(&self, number: u32) -> Result<Vec<Approval>> {
        Ok(self.client.get::<Approvals>(&format!("merge_requests/{number}/approvals")).await?.approved_by)
    }

    /// The one comment that holds the text of our approval.
    async fn approval_comment(&self, number: u32) -> Result<Option<Comment>> {
        let comments = self.comments(number).await?;
        Ok(comments.into_iter().find(|comment| self.markers().in_comment(comment, &[OWN_APPROVAL]).is_some()))
    }

    /// An approval's time in milliseconds stands for its id.
    pub(super) async fn read_reviews(&self, number: u32) -> Result<Vec<Review>> {
        let approvals = self.approvals(number).await?;
        let mut versions = Vec::new();
        if !approvals.is_empty() {
            versions = self.client.list(&format!("merge_requests/{number}/versions")).await?;
        }
        let mut reviews = Vec::new();
        for Approval { user, approved_at } in approvals {
            let comment = if user.id == self.user.id { self.approval_comment(number).await? } else { None };
            reviews.push(Review {
                id: approved_at.map_or(0, |at| at.as_millisecond()),
                user: Some(user.into()),
                body: comment.map_or_else(|| Body::new(""), |comment| comment.body),
                state: ReviewState::Approved,
                commit: approved_at.and_then(|at| head_at(&versions, at)),
            });
        }
        reviews.sort_by_key(|review| review.id);

        let reviewers: Vec<Reviewer> = self.client.list(&format!("merge_requests/{number}/reviewers")).await?;
        for Reviewer { user, .. } in reviewers.into_iter().filter(|reviewer| reviewer.state == "requested_changes") {
            let state = ReviewState::ChangesRequested;
            reviews.push(Review { id: 0, user: Some(user.into()), body: Body::new(""), state, commit: None });
        }
        Ok(reviews)
    }

    /// In this order, so that the comment never names another head than that of a standing approval.
    pub(super) async fn give_approval(&self, pull: &Pull, text: &str) -> Result<()> {
        self.unapprove(pull.number).await?;
        let earlier = self.approval_comment(pull.number).await?;
        self.keep_comment(pull.number, earlier.as_ref(), text).await?;
        let path = format!("merge_requests/{}/approve", pull.number);
        match self.client.post(&path, &json!({"sha": pull.head.commit})).await {
            // That is how it refuses one who may not approve.
            Err(error) if error.is_unauthorized() => {
                let needed = format!("approving merge requests as {}, with no password", self.account());
                Err(self.client.error(Fault::MissingPermission(needed)))
            }
            approved => approved,
        }
    }

    pub(super) async fn take_approval_back(&self, number: u32, why: &str) -> Result<()> {
        self.unapprove(number).await?;
        let earlier = self.approval_comment(number).await?;
        self.keep_comment(number, earlier.as_ref(), &self.markers().mark(&[OWN_APPROVAL], why)).await
    }

    async fn unapprove(&self, number: u32) -> Result<()> {
        match self.client.post(&format!("merge_requests/{number}/unapprove"), &json!({})).await {
            // None stood.
            Err(error) if error.has_status(&[404]) => Ok(()),
            withdrawn => withdrawn,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_is_for_the_head_of_its_moment_even_if_an_earlier_head_returns() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let versions = [("a", 30), ("b", 20), ("a", 10)]
            .map(|(head, second)| Version { head_commit_sha: Some(head.into()), created_at: at(second) });
        for (second, head) in [(5, None), (15, Some("a")), (25, Some("b")), (35, Some("a"))] {
            assert_eq!(head_at(&versions, at(second)).as_deref(), head, "{second}");
        }
    }
}
