//! Answers each event of a run with a pass over its freshest copy, and says when the next is due.

use std::sync::Arc;

use kube::ResourceExt;
use kube::runtime::controller::Action;

use super::follow_up;
use super::pass::{LOOK_AGAIN, Pass, PassResult, has_finalizer};
use crate::api::{ReviewRun, ReviewRunStatus, conditions};
use crate::operator::context::Context;
use crate::operator::setback::Setback;

/// Whether nothing is left to do for the run, unless its waivers change.
pub fn is_settled(run: &ReviewRun) -> bool {
    let done = |status: &ReviewRunStatus| {
        status.is_true(conditions::CLEANED_UP) && Some(status.observed_generation) == run.metadata.generation
    };
    run.status.as_ref().is_some_and(done) && !has_finalizer(run)
}

#[tracing::instrument(skip_all, fields(run = %cached.name_any(), namespace = cached.namespace()))]
pub async fn reconcile(cached: Arc<ReviewRun>, context: Arc<Context>) -> Result<Action, Setback> {
    context.ready().await;
    if is_settled(&cached) {
        context.memory.forget(&cached);
        return follow_up::when_waivers_change(&context, &cached).await;
    }
    let Some(run) = freshest(&context, cached).await? else { return Ok(Action::await_change()) };
    let mut pass = Pass::new(&*context, run);
    match pass.make().await? {
        PassResult::Reviewing { look_again } => Ok(Action::requeue(look_again)),
        PassResult::Ended { is_cleaned_up } => {
            // A stuck sandbox must not keep a waiver from taking effect.
            let waiting = follow_up::when_waivers_change(&context, &pass.run).await?;
            Ok(if is_cleaned_up? { waiting } else { Action::requeue(LOOK_AGAIN) })
        }
    }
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
