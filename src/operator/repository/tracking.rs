//! Brings one subject's runs up to date with what the forge says, and with what people asked.

use std::sync::Arc;

use super::activity::Activity;
use super::admission::{Admission, Repeat};
use super::bound::BoundRepository;
use super::observe::Subject;
use super::records::Tracked;
use super::trouble::Result;
use super::webhook::Rerun;
use super::{commands, runs};
use crate::api::{ReviewRun, ReviewRunStatus};
use crate::review::pull::SeenHead;
use crate::review::pull::check::ReviewStage;
use crate::review::pull::due::{self, Hold};
use crate::review::round::checks;

/// A subject, and how far it has come.
pub struct Item<'a> {
    pub subject: &'a Subject,
    pub record: Tracked,
    /// The record's current run, as the cache has it, if it is for the present head and still exists.
    pub run: Option<Arc<ReviewRun>>,
    /// Why it has no run, if it is not to have one yet.
    pub held: Option<Hold>,
    /// Whether its comments, reviews and events may have changed.
    pub has_new_activity: bool,
}

impl Item<'_> {
    pub fn stage(&self) -> ReviewStage<'_> {
        let current = &self.record.current;
        match (self.held, &self.run) {
            (Some(hold), _) => ReviewStage::Held(hold),
            _ if due::is_due(&self.subject.head, 0, self.record.last_start()) => ReviewStage::Due,
            (None, Some(run)) => ReviewStage::Run { name: &current.name, verdict: run.verdict() },
            (None, None) => ReviewStage::RunDeleted { name: &current.name, verdict: current.verdict },
        }
    }
}

pub async fn track<'a>(
    admission: &mut Admission<'_>,
    subject: &'a Subject,
    activity: &Activity,
    reruns: &[Rerun],
) -> Result<Item<'a>> {
    let repository = admission.repository;
    let record = admission.records.of(repository, subject).await?;
    let mut record = note_head(admission, subject, record).await?;
    let has_new_activity = activity.is_new(subject, &record);
    // A pull request can be closed and reopened between two passes. Only its events show that.
    let restart = if has_new_activity { repository.forge.last_restart(subject.number()).await? } else { 0 };
    let held = subject.pull.as_ref().and_then(|pull| due::hold(pull, repository.binding.spec.waiting()));

    if held.is_none() && due::is_due(&subject.head, restart, record.last_start()) {
        record = admission.start(subject, &record, &format!("after {}", record.current.uid), None).await?;
    }
    if has_new_activity {
        record = commands::obey(admission, subject, record).await?;
    }
    if due::is_due(&subject.head, restart, record.last_start()) {
        if let Some(outdated) = repository.runs.cached(&record.current.name) {
            repository.runs.cancel(&outdated).await?;
        }
        // A calm pull request's events are not read, so the record must remember that one is waiting for its run.
        if held.is_some() && record.state.last_event.is_some_and(|known| known < restart) {
            record = admission.records.update(repository, &record.name, |_, state| state.last_event = None).await?;
        }
        return Ok(Item { subject, record, run: None, held, has_new_activity });
    }

    for rerun in reruns {
        if rerun.head == subject.head
            && repository.runs.current(&record.current).await?.is_none_or(|run| !run.is_live())
        {
            record = admission.start(subject, &record, &rerun.delivery, Some(Repeat::Failed)).await?;
        }
    }
    let mut run = repository.runs.current(&record.current).await?;
    if follow_required_checks(repository, run.as_deref()).await? {
        let occasion = format!("checks {}", record.current.uid);
        record = admission.start(subject, &record, &occasion, Some(Repeat::Unfinished)).await?;
        run = repository.runs.current(&record.current).await?;
    }
    Ok(Item { subject, record, run, held: None, has_new_activity })
}

/// A comment names no commit, and a forge can move a review to a rebased head. So the record notes the newest comment
/// and review at the moment that a head is first seen. Only later ones can be about that head.
async fn note_head(admission: &mut Admission<'_>, subject: &Subject, record: Tracked) -> Result<Tracked> {
    if subject.pull.is_none() || record.seen(subject).is_some() {
        return Ok(record);
    }
    let repository = admission.repository;
    let comments = repository.forge.comments(subject.number()).await?;
    let reviews = repository.forge.reviews(subject.number()).await?;
    let seen = SeenHead {
        commit: subject.head.clone(),
        last_comment: comments.iter().map(|comment| comment.id).max().unwrap_or_default(),
        last_review: reviews.iter().map(|review| review.id).max().unwrap_or_default(),
        released: false,
    };
    admission.records.update(repository, &record.name, |_, state| state.seen_head = Some(seen)).await
}

/// Tells a live run where its required checks stand. For a finished one, says whether they call for another round.
async fn follow_required_checks(repository: &BoundRepository<'_>, run: Option<&ReviewRun>) -> Result<bool> {
    let Some((run, found)) = run.and_then(|run| Some((run, run.pull_request()?))) else { return Ok(false) };
    let required = runs::required_checks(run);
    if required.is_empty() {
        return Ok(false);
    }
    let now = repository.forge.other_checks(&required, &found.head).await?;
    if let Some(verdict) = run.verdict() {
        return Ok(checks::overturn(verdict, found.held_by_checks, &now));
    }
    if found.checks != now {
        let tell = |status: &mut ReviewRunStatus| {
            if let (None, Some(found)) = (status.verdict, &mut status.pull_request) {
                found.checks.clone_from(&now);
            }
        };
        repository.runs.edit_status(run, tell).await?;
    }
    Ok(false)
}
