//! Reads what has been posted at GitHub, and finds our own posts again, so that none is made twice.

use super::sync::Sync;
use super::trouble::Result;
use crate::github::escaped;
use crate::github::text::Markers;
use crate::github::types::{Body, Comment, Issue, Review, User};

/// The summary comment, and what its marker says.
pub struct Summary {
    pub comment: Comment,
    pub head: String,
    /// A digest of the record's UID.
    pub ledger: String,
    /// The last round whose findings have had their comments.
    pub round: u32,
}

impl Sync<'_> {
    pub fn markers(&self) -> Markers<'_> {
        Markers(&self.check_name)
    }

    fn own_marker<'b>(&self, author: Option<&User>, body: &'b Body, kind: &[&str]) -> Option<Vec<&'b str>> {
        self.markers().read(body, kind).filter(|_| self.repo.is_us(author))
    }

    pub async fn comments(&self, number: u32) -> Result<Vec<Comment>> {
        Ok(self.repo.list(&format!("issues/{number}/comments")).await?)
    }

    pub async fn reviews(&self, number: u32) -> Result<Vec<Review>> {
        Ok(self.repo.list(&format!("pulls/{number}/reviews")).await?)
    }

    /// The further words of the marker, if the comment is ours and of this kind.
    pub fn marker<'c>(&self, comment: &'c Comment, kind: &[&str]) -> Option<Vec<&'c str>> {
        self.own_marker(comment.user.as_ref(), &comment.body, kind)
    }

    pub fn summary_in(&self, comments: &[Comment]) -> Option<Summary> {
        comments.iter().find_map(|comment| {
            let [head, ledger, round] = self.marker(comment, &["summary"])?[..] else { return None };
            Some(Summary {
                comment: comment.clone(),
                head: head.into(),
                ledger: ledger.into(),
                round: round.parse().ok()?,
            })
        })
    }

    pub fn has_review(&self, reviews: &[Review], mark: &[&str]) -> bool {
        reviews.iter().any(|review| self.own_marker(review.user.as_ref(), &review.body, mark).is_some())
    }

    pub async fn own_issue(&self, filter: &str, mark: &[&str]) -> Result<Option<u32>> {
        let issues: Vec<Issue> =
            self.repo.list(&format!("issues?creator={}&{filter}", escaped(&self.repo.account))).await?;
        let found = issues.iter().find(|issue| self.own_marker(issue.user.as_ref(), &issue.body, mark).is_some());
        Ok(found.map(|issue| issue.number))
    }
}
