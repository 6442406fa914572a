//! Gives each occasion its one run, and each run its commits and policy.

use jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::bound::BoundRepository;
use super::observe::{Observed, Subject};
use super::records::{Records, Tracked};
use super::runs;
use super::trouble::{Result, Trouble};
use crate::api::client::create_or_get;
use crate::api::{
    CurrentRun, PullRequestStatus, Retry, ReviewRecord, ReviewRun, ReviewRunSpec, ReviewRunStatus, names,
};
use crate::operator::run::{follow_up, status};
use crate::operator::setback::Setback;
use crate::protocol;
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::review::pull::due;
use crate::review::pull::queue::QueueGroup;
use crate::review::reason::Reason;
use crate::review::waiver::Waiver;

/// How many names a run may try. One is spent when its run ends before it is admitted.
const NAMES: usize = 20;

pub struct Admission<'a> {
    pub repository: &'a BoundRepository<'a>,
    pub observed: &'a Observed,
    pub records: &'a mut Records,
}

/// Which reviewers a further round on the same head runs again.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Unfinished,
    /// And those that did not pass.
    Failed,
}

impl Admission<'_> {
    pub fn awaits_release(&self, subject: &Subject, record: &Tracked) -> bool {
        let waiting = self.repository.binding.spec.waiting();
        subject
            .pull
            .as_ref()
            .is_some_and(|pull| due::awaits_release(pull, waiting, record.last_start(), record.seen(subject)))
    }

    /// The run's name comes from the occasion, so one occasion never makes two.
    pub async fn start(
        &mut self,
        subject: &Subject,
        record: &Tracked,
        occasion: &str,
        repeat: Option<Repeat>,
    ) -> Result<Tracked> {
        if self.awaits_release(subject, record) {
            return Ok(record.clone());
        }
        let retry = match repeat {
            Some(repeat) if !record.current.name.is_empty() => {
                Some(Retry { of: record.current.name.clone(), failed: repeat == Repeat::Failed })
            }
            _ => None,
        };
        let spec = ReviewRunSpec { pull_request: Some(subject.reference.clone()), retry, ..Default::default() };
        let start = format!("{}-{}", names::slug(&self.repository.binding.name_any(), 30), subject.number());
        for attempt in 0..NAMES {
            let name = format!("{start}-{}", digest(&(&record.uid, occasion, attempt), 8));
            let mut run = ReviewRun::new(&name, spec.clone());
            run.labels_mut().extend([names::made_by_us()]);
            let run = create_or_get(&self.repository.runs.api, &run).await?;
            match run.pull_request() {
                _ if run.spec.pull_request != spec.pull_request => {}
                Some(_) => return Ok(record.clone()),
                None if run.is_live() => return self.admit(&run, subject).await,
                None => {}
            }
        }
        let message = format!("{NAMES} runs of #{} ended before they began. Delete them.", subject.number());
        Err(Cause::new(Reason::RunsRefused, message).into())
    }

    /// For a run that someone else made, or that an interrupted pass left.
    pub async fn admit_or_refuse(&mut self, cached: &ReviewRun) -> Result<()> {
        let Self { repository, observed, .. } = *self;
        let Some(run) = repository.runs.live(cached).await?.filter(runs::is_unadmitted) else { return Ok(()) };
        let Some(named) = run.spec.pull_request.as_ref().filter(|named| !observed.is_unreadable(named)) else {
            return Ok(());
        };
        let subject = observed.subjects.iter().find(|subject| subject.reference == *named);
        let cause = match subject {
            Some(subject) => {
                let record = self.records.of(repository, subject).await?;
                if !self.awaits_release(subject, &record) {
                    return self.admit(&run, subject).await.map(drop);
                }
                Cause::new(Reason::ForkWaits, "This head of a fork runs only after a maintainer's /reviewrun retry.")
            }
            None => Cause::new(
                Reason::NotGated,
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
        repository.runs.edit_status(&run, refuse).await
    }

    /// Makes the run its record's current one, on the head that the forge has now. The run that it displaces cancels itself.
    async fn admit(&mut self, run: &ReviewRun, subject: &Subject) -> Result<Tracked> {
        let repository = self.repository;
        let spec = &repository.binding.spec;
        let record = self.records.of(repository, subject).await?;
        let is_from_fork = subject.pull.as_ref().is_some_and(|pull| pull.is_from_fork);
        let mut found = PullRequestStatus {
            url: repository.forge.address().url(),
            forge: spec.forge,
            mode: spec.mode,
            base: subject.base.clone(),
            head: subject.head.clone(),
            policy_ref: spec.policy_ref.clone(),
            uses_registries: !is_from_fork || spec.forks_may_use_registries,
            ..Default::default()
        };
        let mut restart = 0;
        if let Some(group) = &subject.group {
            found.carried = self.carried(run, group).await?;
        } else {
            restart = repository.forge.last_restart(subject.number()).await?;
            let detail = repository.unmoved(subject).await?.ok_or(Trouble::Stale)?;
            found.title = Some(detail.title);
            found.description = Some(detail.description);
        }

        repository.runs.hold(run, true).await?;
        let uid = run.uid().unwrap_or_default();
        let claimant = CurrentRun {
            name: run.name_any(),
            uid,
            head: subject.head.clone(),
            since: Timestamp::now(),
            verdict: None,
        };
        // A group never comes back, so its record goes with its runs.
        let owner = if subject.group.is_some() { run.owner_ref(&()) } else { None };
        let claimed = self.records.update(repository, &record.name, |record, state| {
            if record.spec.current.head != claimant.head {
                state.approvers.clear();
            }
            record.spec.current = claimant;
            state.last_event = Some(restart);
            record.owner_references_mut().extend(owner);
        });
        let record = claimed.await?;
        let admit = |status: &mut ReviewRunStatus| {
            status.record = Some(record.name.clone());
            status.pull_request = Some(found.clone());
        };
        repository.runs.edit_status(run, admit).await?;
        Ok(record)
    }

    /// What was decided on the pull requests that the group contains.
    async fn carried(&mut self, run: &ReviewRun, group: &QueueGroup) -> Result<Vec<Waiver>> {
        let Self { repository, observed, .. } = *self;
        let groups: Vec<_> = observed.subjects.iter().filter_map(|subject| subject.group.as_ref()).collect();
        let mut first_parents = Vec::new();
        if groups.len() > 1 {
            let span = repository.span(&format!("refs/heads/{}", group.base), &group.head);
            first_parents = repository.context.ask_gateway(protocol::FIRST_PARENTS, &span).await?;
        }
        let contents = group.contents(&groups, &first_parents);

        let mut carried = Vec::new();
        for pull in &observed.subjects {
            if pull.pull.is_none() || pull.base != group.base || !contents.contains(&pull.number()) {
                continue;
            }
            let name = self.records.of(repository, pull).await?.name;
            let waivers = follow_up::waivers(repository.context, run, &name);
            if !waivers.is_empty() {
                let ledger = repository.api::<ReviewRecord>().get(&name).await?.spec.ledger;
                carried.extend(waivers.iter().filter_map(|waiver| waiver.for_group(&pull.head, &ledger, &group.head)));
            }
        }
        Ok(carried)
    }
}
