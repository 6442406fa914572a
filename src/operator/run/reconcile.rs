//! One pass over one run: freeze, observe, plan, act, clean up. Each step is safe to repeat.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{PatchParams, PostParams};
use kube::runtime::controller::Action;

use super::plan::{self, Plan};
use super::queue::live_pods;
use super::{events, follow_up, freeze, observe, records, status};
use crate::api::{ReviewRun, ReviewRunStatus, conditions, names};
use crate::operator::context::Context;
use crate::operator::repository;
use crate::operator::sandbox::{self, Cleanup};
use crate::operator::setback::Setback;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;

/// A net under the watches, and the pace at which pods' deadlines are noticed.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// Reviewers tend to report together, and one write can tell of them all.
const GATHERING: Duration = Duration::from_secs(2);

/// A run, and the status that this pass will leave on it.
struct Pass<'a> {
    context: &'a Context,
    run: ReviewRun,
    status: ReviewRunStatus,
}

/// Whether nothing is left to do for the run, unless its waivers change.
pub fn is_settled(run: &ReviewRun) -> bool {
    let done = |status: &ReviewRunStatus| {
        status.is_true(conditions::CLEANED_UP) && Some(status.observed_generation) == run.metadata.generation
    };
    run.status.as_ref().is_some_and(done) && !has_finalizer(run)
}

fn has_finalizer(run: &ReviewRun) -> bool {
    run.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER)
}

#[tracing::instrument(skip_all, fields(run = %cached.name_any(), namespace = cached.namespace()))]
pub async fn reconcile(cached: Arc<ReviewRun>, context: Arc<Context>) -> Result<Action, Setback> {
    context.ready().await;
    if is_settled(&cached) {
        context.memory.forget(&cached);
        return follow_up::when_waivers_change(&context, &cached).await;
    }
    let Some(run) = freshest(&context, cached).await? else { return Ok(Action::await_change()) };
    let mut pass = Pass { context: &context, status: run.status.clone().unwrap_or_default(), run };
    pass.status.observed_generation = pass.run.metadata.generation.unwrap_or_default();

    if pass.status.verdict.is_none() {
        let result = pass.review().await;
        if let Err(setback) = &result {
            status::show_setback(&mut pass.status, setback, Timestamp::now());
            context.queue.step_back(&pass.run, &pass.status.reviewers);
        }
        if let (Ok(look_again), Some(pause)) = (&result, pass.pause_for_more_news()) {
            return Ok(Action::requeue(pause.min(*look_again)));
        }
        pass.write_status().await?;
        if pass.status.verdict.is_none() {
            return result.map(Action::requeue);
        }
    }
    let cleaned = pass.clean_up().await;
    // A stuck sandbox must not keep a waiver from taking effect.
    let waiting = follow_up::when_waivers_change(&context, &pass.run).await?;
    Ok(if cleaned? { waiting } else { Action::requeue(LOOK_AGAIN) })
}

/// A decision made on a stale status could start a reviewer twice.
async fn freshest(context: &Context, cached: Arc<ReviewRun>) -> Result<Option<ReviewRun>, Setback> {
    let known = context.memory.with(&cached, |remembered| remembered.version.clone());
    if known.is_none() && cached.status.as_ref().is_none_or(|status| status.observed_generation < 0)
        || known == cached.resource_version()
    {
        return Ok(Some(Arc::unwrap_or_clone(cached)));
    }
    let live = context.beside::<ReviewRun>(&*cached).get_opt(&cached.name_any()).await?;
    Ok(live.inspect(|run| context.memory.with(run, |remembered| remembered.version = run.resource_version())))
}

impl Pass<'_> {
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
            freeze::freeze(self.context, &self.run, &mut self.status).await?;
        }
        let observed = observe::observe(self.context, &self.run, &self.status).await?;
        let mut plan = plan::plan(&self.run, &self.status, &observed, &self.context.settings);
        plan.queue_all_but(&self.context.queue.admit(&self.run, live_pods(&plan.reviewers), plan.start.len()));
        status::show_plan(&mut self.status, &plan, &observed, Timestamp::now());
        if plan.is_finished() && repository::note_required_checks(&mut self.status, &plan, &observed) {
            records::conclude(self.context, &self.run, &observed.record, &plan).await?;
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
        let permit = sandbox::authorize(self.context, &self.run).await?;
        status::show_permit(&mut self.status, permit.namespace(), Timestamp::now());
        // Both come before the sandbox, so that it is never made for a run that could forget it.
        self.set_finalizer(true).await?;
        if self.run.status.as_ref().is_none_or(|stored| stored.sandbox.is_none()) {
            self.write_status().await?;
        }
        sandbox::stop(self.context, &permit, &plan.stop).await?;
        let Some(policy) = self.status.policy.clone().filter(|_| !plan.start.is_empty()) else { return Ok(()) };
        let namespace = sandbox::prepare(self.context, &permit, &self.run, &policy).await?;
        let starting = self.status.reviewers.iter_mut().filter(|reviewer| plan.start.contains(&reviewer.row.name));
        let starts = starting.map(|reviewer| sandbox::start(self.context, &permit, &namespace, &policy, reviewer));
        futures::future::join_all(starts).await.into_iter().collect()
    }

    /// Whether the sandbox has been seen gone.
    async fn clean_up(&mut self) -> Result<bool, Setback> {
        if !self.status.is_true(conditions::CLEANED_UP) {
            let runs_code = self.status.policy.iter().flat_map(|policy| &policy.reviewers).any(Reviewer::runs_code);
            let mut started = self.status.reviewers.iter().filter(|reviewer| reviewer.pod_uid.is_some());
            let is_spent = !runs_code && started.all(|reviewer| reviewer.report.is_some());
            let (name, uid) = (names::sandbox(&self.run), self.run.uid().unwrap_or_default());
            let progress = sandbox::remove(self.context, &name, &uid, is_spent).await;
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
            self.context.memory.with(&self.run, |remembered| *remembered.unwritten.get_or_insert_with(Instant::now));
        GATHERING.checked_sub(since.elapsed())
    }

    /// Writes only a change, and only over the version that was read.
    async fn write_status(&mut self) -> Result<(), Setback> {
        if self.run.status.as_ref() == Some(&self.status) {
            return Ok(());
        }
        let next = ReviewRun { status: Some(self.status.clone()), ..self.run.clone() };
        let api = self.context.beside::<ReviewRun>(&self.run);
        let stored = api.replace_status(&next.name_any(), &PostParams::default(), &next).await;
        let before = self.run.status.clone();
        self.adopt(stored)?;
        events::announce(self.context, &self.run, before.as_ref());
        Ok(())
    }

    async fn set_finalizer(&mut self, wanted: bool) -> Result<(), Setback> {
        if has_finalizer(&self.run) == wanted {
            return Ok(());
        }
        let patch = names::finalizer_patch(&self.run, names::FINALIZER, wanted);
        let api = self.context.beside::<ReviewRun>(&self.run);
        let stored = api.patch(&self.run.name_any(), &PatchParams::default(), &patch).await;
        self.adopt(stored)
    }

    fn adopt(&mut self, stored: kube::Result<ReviewRun>) -> Result<(), Setback> {
        // After a failed write nothing is known of the version, and no cached copy may be trusted.
        let version = stored.as_ref().ok().and_then(ResourceExt::resource_version).unwrap_or_default();
        self.context
            .memory
            .with(&self.run, |remembered| (remembered.version, remembered.unwritten) = (Some(version), None));
        self.run = stored?;
        Ok(())
    }
}
