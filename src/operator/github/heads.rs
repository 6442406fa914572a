//! Tells what people said of a pull request's present head from what they said of an earlier one.
//!
//! A comment names no commit, and GitHub can move a review's commit to a rebased head. So the record notes the newest
//! comment and review at the moment that a head is first seen. Only later ones can be about that head.

use super::records::Tracked;
use super::subject::Subject;
use super::sync::Sync;
use super::trouble::Result;
use crate::api::SeenHead;

impl Tracked {
    /// What is noted of the subject's present head.
    pub fn seen(&self, subject: &Subject) -> Option<&SeenHead> {
        self.state.seen_head.as_ref().filter(|seen| seen.commit == subject.head)
    }
}

impl Sync<'_> {
    pub async fn note_head(&mut self, subject: &Subject, record: Tracked) -> Result<Tracked> {
        if subject.pull.is_none() || record.seen(subject).is_some() {
            return Ok(record);
        }
        let comments = self.comments(subject.number()).await?;
        let reviews = self.reviews(subject.number()).await?;
        let seen = SeenHead {
            commit: subject.head.clone(),
            last_comment: comments.iter().map(|comment| comment.id).max().unwrap_or_default(),
            last_review: reviews.iter().map(|review| review.id).max().unwrap_or_default(),
            released: false,
        };
        self.update(&record.name, |_, state| state.seen_head = Some(seen)).await
    }

    /// Whether the head is a fork's that no maintainer has let run. It gets no run, whoever asks for one.
    pub fn awaits_release(&self, subject: &Subject, record: &Tracked) -> bool {
        let is_released = record.current.head == subject.head || record.seen(subject).is_some_and(|seen| seen.released);
        subject.is_a_waiting_fork(self.binding) && !is_released
    }
}
