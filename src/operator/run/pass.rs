//! One pass over one run: freeze, observe, plan, act, clean up. Each step is safe to repeat.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::ResourceExt;

use super::effects::Effects;
use super::plan::{self, Plan};
use super::queue::live_pods;
use super::status;
use crate::api::{ReviewRun, ReviewRunStatus, conditions, names};
use crate::operator::repository;
use crate::operator::sandbox::Cleanup;
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;

/// A net under the watches, and the pace at which pods' deadlines are noticed.
pub const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// Reviewers tend to report together, and one write can tell of them all.
const GATHERING: Duration = Duration::from_secs(2);

/// A run, and the status that this pass will leave on it.
pub struct Pass<'a, E> {
    effects: &'a E,
    /// As it was last stored.
    pub run: ReviewRun,
    status: ReviewRunStatus,
}

pub enum PassResult {
    Reviewing { look_again: Duration },
    Ended { is_cleaned_up: Result<bool, Setback> },
}

pub fn has_finalizer(run: &ReviewRun) -> bool {
    run.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER)
}

impl<'a, E: Effects> Pass<'a, E> {
    pub fn new(effects: &'a E, run: ReviewRun) -> Self {
        let mut status = run.status.clone().unwrap_or_default();
        status.observed_generation = run.metadata.generation.unwrap_or_default();
        Self { effects, run, status }
    }

    pub async fn make(&mut self) -> Result<PassResult, Setback> {
        if self.status.verdict.is_none() {
            let result = self.review().await;
            if let Err(setback) = &result {
                status::show_setback(&mut self.status, setback, Timestamp::now());
                self.effects.queue().step_back(&self.run, &self.status.reviewers);
            }
            if let (Ok(look_again), Some(pause)) = (&result, self.pause_for_more_news()) {
                return Ok(PassResult::Reviewing { look_again: pause.min(*look_again) });
            }
            self.write_status().await?;
            if self.status.verdict.is_none() {
                return Ok(PassResult::Reviewing { look_again: result? });
            }
        }
        Ok(PassResult::Ended { is_cleaned_up: self.clean_up().await })
    }

    /// Moves the review on, and says when to look again.
    async fn review(&mut self) -> Result<Duration, Setback> {
        if !self.run.is_live() {
            let how = if self.run.spec.cancel { "spec.cancel was set" } else { "The run was deleted" };
            return Err(Setback::Cancelled(Cause::new(
                Reason::Cancelled,
                format!("{how}. Create another run to review this head."),
            )));
        }
        match plan::time_left(&self.run, &self.status, Timestamp::now()) {
            Ok(time_left) => self.advance().await.map(|()| LOOK_AGAIN.min(time_left)),
            Err(overdue) if self.status.commits.is_none() => Err(Setback::Final(overdue)),
            // The round is concluded if it can be, so that what was found in time still counts.
            Err(overdue) => self.advance().await.map(|()| Duration::ZERO).map_err(|setback| match setback {
                Setback::Passing(_) | Setback::Denied(_) => Setback::Final(overdue),
                Setback::Stale | Setback::Final(_) | Setback::Cancelled(_) => setback,
            }),
        }
    }

    async fn advance(&mut self) -> Result<(), Setback> {
        if self.status.commits.is_none() {
            self.effects.freeze(&self.run, &mut self.status).await?;
        }
        let observed = self.effects.observe(&self.run, &self.status).await?;
        let mut plan = plan::plan(&self.run, &self.status, &observed, self.effects.settings());
        let grant = self.effects.queue().admit(&self.run, live_pods(&plan.reviewers), plan.start.len());
        plan.queue_all_but(&grant);
        status::show_plan(&mut self.status, &plan, &observed, Timestamp::now());
        if plan.is_finished() && repository::note_required_checks(&mut self.status, &plan, &observed) {
            self.effects.store_round(&self.run, &observed.record, &plan).await?;
            status::show_verdict(&mut self.status, &plan, Timestamp::now());
        } else {
            self.act(&plan).await?;
        }
        Ok(())
    }

    async fn act(&mut self, plan: &Plan) -> Result<(), Setback> {
        if plan.start.is_empty() && plan.stop.is_empty() {
            return Ok(());
        }
        let permit = self.effects.authorize(&self.run).await?;
        status::show_permit(&mut self.status, &names::sandbox(&self.run), Timestamp::now());
        // Both come before the sandbox, so that it is never made for a run that could forget it.
        self.set_finalizer(true).await?;
        if self.run.status.as_ref().is_none_or(|stored| stored.sandbox.is_none()) {
            self.write_status().await?;
        }
        self.effects.stop_pods(&permit, &plan.stop).await?;
        let Some(policy) = self.status.policy.clone().filter(|_| !plan.start.is_empty()) else { return Ok(()) };
        let starting = self.status.reviewers.iter_mut().filter(|reviewer| plan.start.contains(&reviewer.row.name));
        self.effects.start_pods(&permit, &self.run, &policy, starting.collect()).await
    }

    /// Whether the sandbox has been seen gone.
    async fn clean_up(&mut self) -> Result<bool, Setback> {
        if !self.status.is_true(conditions::CLEANED_UP) {
            let runs_code = self.status.policy.iter().flat_map(|policy| &policy.reviewers).any(Reviewer::runs_code);
            let mut started = self.status.reviewers.iter().filter(|reviewer| reviewer.pod_uid.is_some());
            let is_spent = !runs_code && started.all(|reviewer| reviewer.report.is_some());
            let progress = self.effects.remove_sandbox(&self.run, is_spent).await;
            let progress = progress.unwrap_or_else(|setback| Cleanup::Refused(setback.to_string()));
            status::show_cleanup(&mut self.status, &progress, Timestamp::now());
        }
        self.write_status().await?;
        let cleaned = self.status.is_true(conditions::CLEANED_UP);
        if cleaned {
            self.set_finalizer(false).await?;
        }
        Ok(cleaned)
    }

    /// How much longer the write can wait, if it would only show progress.
    fn pause_for_more_news(&self) -> Option<Duration> {
        self.run.status.as_ref().filter(|stored| status::is_only_progress(stored, &self.status))?;
        let since =
            self.effects.memory().with(&self.run, |remembered| *remembered.unwritten.get_or_insert_with(Instant::now));
        GATHERING.checked_sub(since.elapsed())
    }

    /// Writes only a change, and only over the version that was read.
    async fn write_status(&mut self) -> Result<(), Setback> {
        if self.run.status.as_ref() == Some(&self.status) {
            return Ok(());
        }
        let stored = self.effects.store_status(&self.run, &self.status).await;
        self.adopt(stored)
    }

    async fn set_finalizer(&mut self, wanted: bool) -> Result<(), Setback> {
        if has_finalizer(&self.run) == wanted {
            return Ok(());
        }
        let stored = self.effects.store_finalizer(&self.run, wanted).await;
        self.adopt(stored)
    }

    fn adopt(&mut self, stored: Result<ReviewRun, Setback>) -> Result<(), Setback> {
        // After a failed write nothing is known of the version, and no cached copy may be trusted.
        let version = stored.as_ref().ok().and_then(ResourceExt::resource_version).unwrap_or_default();
        self.effects.memory().with(&self.run, |remembered| {
            remembered.version = Some(version);
            remembered.unwritten = None;
        });
        self.run = stored?;
        Ok(())
    }
}
