//! Gives each push, reopening, retargeting and merge-queue group its one run, and each run its commits and policy.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::records::Tracked;
use super::runs;
use super::subject::Subject;
use super::sync::{Item, Sync};
use super::trouble::{Result, Trouble};
use crate::api::client::create_or_get;
use crate::api::{
    CurrentRun, PullRequestStatus, Retry, ReviewRecord, ReviewRun, ReviewRunSpec, ReviewRunStatus, names,
};
use crate::github::types::IssueEvent;
use crate::operator::setback::Setback;
use crate::operator::{follow_up, status};
use crate::protocol;
use crate::review::checks;
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::review::waiver::Waiver;

/// How many names a run may try. One is spent when its run ends before it is admitted.
const NAMES: usize = 20;

impl Sync<'_> {
    /// Brings the subject's runs up to date with what GitHub says, and with what people asked.
    pub async fn track(&mut self, subject: &Subject, all: &[Subject], reruns: &[(String, String)]) -> Result<Item> {
        let record = self.record_of(subject).await?;
        let mut record = self.note_head(subject, record).await?;
        let is_stirred = self.is_stirred(subject, &record);
        let last_event = if is_stirred { self.last_event(subject).await? } else { 0 };
        let is_due =
            |record: &Tracked| record.current.head != subject.head || record.state.last_event < Some(last_event);
        let hold = subject.hold(self.binding);
        if is_due(&record) && hold.is_none() {
            record = self.start(subject, all, &record, &format!("after {}", record.current.uid), None).await?;
        }
        if is_stirred {
            record = self.obey_commands(subject, all, record).await?;
        }
        if is_due(&record) {
            if let Some(outdated) = self.runs.cached(&record.current.name) {
                self.runs.cancel(&outdated).await?;
            }
            // A calm pull request's events are not read, so the record must remember that one is waiting for its run.
            if hold.is_some() && record.state.last_event.is_some_and(|known| known < last_event) {
                record = self.update(&record.name, |_, state| state.last_event = None).await?;
            }
            return Ok(Item { subject: subject.clone(), record, run: None, held: hold, is_stirred });
        }
        for (_, delivery) in reruns.iter().filter(|(head, _)| *head == subject.head) {
            if self.runs.current(&record.current).await?.is_none_or(|run| !run.is_live()) {
                record = self.start(subject, all, &record, delivery, Some(true)).await?;
            }
        }
        let mut run = self.runs.current(&record.current).await?;
        if self.do_checks_overturn(run.as_ref()).await? {
            record = self.start(subject, all, &record, &format!("checks {}", record.current.uid), Some(false)).await?;
            run = self.runs.current(&record.current).await?;
        }
        Ok(Item { subject: subject.clone(), record, run, held: None, is_stirred })
    }

    /// A pull request can be closed and reopened between two passes. Only its events show that.
    async fn last_event(&self, subject: &Subject) -> Result<i64> {
        if subject.pull.is_none() {
            return Ok(0);
        }
        let events: Vec<IssueEvent> = self.repo.list(&format!("issues/{}/events", subject.number())).await?;
        let restarts = events.iter().filter(|event| matches!(event.event.as_str(), "reopened" | "base_ref_changed"));
        Ok(restarts.map(|event| event.id).max().unwrap_or_default())
    }

    /// Tells a live run where its required checks stand. For a finished one, says whether they call for another round.
    async fn do_checks_overturn(&self, run: Option<&Arc<ReviewRun>>) -> Result<bool> {
        let Some((run, found)) = run.and_then(|run| Some((run, run.pull_request()?))) else { return Ok(false) };
        let required = runs::required_checks(run);
        if required.is_empty() {
            return Ok(false);
        }
        let now = self.repo.other_checks(&required, &found.head).await?;
        if let Some(verdict) = run.verdict() {
            return Ok(checks::overturn(verdict, found.held_by_checks, &now));
        }
        if found.checks != now {
            let tell = |status: &mut ReviewRunStatus| {
                if let (None, Some(found)) = (status.verdict, &mut status.pull_request) {
                    found.checks.clone_from(&now);
                }
            };
            self.runs.edit_status(run, tell).await?;
        }
        Ok(false)
    }

    /// The run's name comes from the occasion, so one occasion never makes two. `retry` is `retry.failed`.
    pub async fn start(
        &mut self,
        subject: &Subject,
        all: &[Subject],
        record: &Tracked,
        occasion: &str,
        retry: Option<bool>,
    ) -> Result<Tracked> {
        if self.awaits_release(subject, record) {
            return Ok(record.clone());
        }
        let earlier = Some(record.current.name.clone()).filter(|name| !name.is_empty());
        let retry = retry.zip(earlier).map(|(failed, of)| Retry { of, failed });
        let spec = ReviewRunSpec { pull_request: Some(subject.reference.clone()), retry, ..Default::default() };
        let start = format!("{}-{}", names::slug(&self.binding.name_any(), 30), subject.number());
        for attempt in 0..NAMES {
            let mut run =
                ReviewRun::new(&format!("{start}-{}", digest(&(&record.uid, occasion, attempt), 8)), spec.clone());
            run.labels_mut().extend([names::made_by_us()]);
            let run = create_or_get(&self.runs.api, &run).await?;
            match run.pull_request() {
                _ if run.spec.pull_request != spec.pull_request => {}
                Some(_) => return Ok(record.clone()),
                None if run.is_live() => return self.admit(&run, subject, all).await,
                None => {}
            }
        }
        let message = format!("{NAMES} runs of #{} ended before they began. Delete them.", subject.number());
        Err(Cause::new("RunsRefused", message).into())
    }

    /// For a run that someone else made, or that an interrupted pass left.
    pub async fn admit_or_refuse(&mut self, cached: &ReviewRun, all: &[Subject]) -> Result<()> {
        let Some(run) = self.runs.live(cached).await?.filter(runs::is_unadmitted) else { return Ok(()) };
        let cause = match all.iter().find(|subject| Some(&subject.reference) == run.spec.pull_request.as_ref()) {
            Some(subject) => {
                let record = self.record_of(subject).await?;
                if !self.awaits_release(subject, &record) {
                    return self.admit(&run, subject, all).await.map(drop);
                }
                Cause::new("ForkWaits", "This head of a fork runs only after a maintainer's /reviewrun retry.")
            }
            None => Cause::new(
                "NotGated",
                "No open pull request or merge-queue group of a gated branch is the one named. Check the number.",
            ),
        };
        let refusal = Setback::Final(cause);
        let refuse = |status: &mut ReviewRunStatus| {
            if status.verdict.is_none() {
                status.observed_generation = run.metadata.generation.unwrap_or_default();
                status::show_setback(status, &refusal, Timestamp::now());
            }
        };
        self.runs.edit_status(&run, refuse).await
    }

    /// Makes the run its record's current one, on the head that GitHub has now. The run that it displaces cancels itself.
    async fn admit(&mut self, run: &ReviewRun, subject: &Subject, all: &[Subject]) -> Result<Tracked> {
        let record = self.record_of(subject).await?;
        let last_event = self.last_event(subject).await?;
        let is_from_fork = subject.pull.as_ref().is_some_and(|pull| pull.is_from_fork());
        let mut found = PullRequestStatus {
            url: self.repo.address().url(),
            mode: self.binding.spec.mode,
            base: subject.base.clone(),
            head: subject.head.clone(),
            policy_ref: self.binding.spec.policy_ref.clone(),
            uses_registries: !is_from_fork || self.binding.spec.forks_may_use_registries,
            ..Default::default()
        };
        if subject.pull.is_some() {
            let detail = self.unmoved(subject).await?.ok_or(Trouble::Stale)?;
            (found.title, found.description) = (Some(detail.title), Some(detail.body.start));
        } else {
            found.carried = self.carried(run, subject, all).await?;
        }
        self.runs.hold(run, true).await?;
        let (name, uid) = (run.name_any(), run.uid().unwrap_or_default());
        let claimant = CurrentRun { name, uid, head: subject.head.clone(), since: Timestamp::now(), verdict: None };
        // A group never comes back, so its record goes with its runs.
        let owner = run.owner_ref(&()).filter(|_| subject.pull.is_none());
        let record = self.update(&record.name, |record, state| {
            if record.spec.current.head != claimant.head {
                state.approvers.clear();
            }
            (record.spec.current, state.last_event) = (claimant, Some(last_event));
            record.owner_references_mut().extend(owner);
        });
        let record = record.await?;
        let admit = |status: &mut ReviewRunStatus| {
            (status.record, status.pull_request) = (Some(record.name.clone()), Some(found.clone()));
        };
        self.runs.edit_status(run, admit).await?;
        Ok(record)
    }

    /// What was decided on the pull requests that the group contains: its own, and those ahead of it in the queue.
    async fn carried(&mut self, run: &ReviewRun, group: &Subject, all: &[Subject]) -> Result<Vec<Waiver>> {
        let queue: Vec<_> = all.iter().filter(|other| other.pull.is_none() && other.base == group.base).collect();
        let mut commits = vec![group.head.clone()];
        if queue.len() > 1 {
            // Each group is built on the one ahead of it, whatever the merge method.
            let span = self.span(&format!("refs/heads/{}", group.base), &group.head);
            commits.extend(self.context.ask_gateway::<Vec<String>>(protocol::FIRST_PARENTS, &span).await?);
        }
        let is_contained =
            |pull: &Subject| queue.iter().any(|other| other.number() == pull.number() && commits.contains(&other.head));
        let mut carried = Vec::new();
        for pull in all.iter().filter(|each| each.pull.is_some() && each.base == group.base && is_contained(each)) {
            let name = self.record_of(pull).await?.name;
            let waivers = follow_up::waivers(self.context, run, &name);
            if !waivers.is_empty() {
                let ledger = self.api::<ReviewRecord>().get(&name).await?.spec.ledger;
                carried.extend(waivers.iter().filter_map(|waiver| waiver.for_group(&pull.head, &ledger, &group.head)));
            }
        }
        Ok(carried)
    }
}
