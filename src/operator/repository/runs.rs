//! A binding's runs as objects: finding, holding and releasing them.

use std::sync::Arc;

use jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::reflector::ObjectRef;
use kube::{Api, ResourceExt};
use serde_json::json;

use super::trouble::{Result, Trouble};
use crate::api::conditions::{self, PUBLISHED};
use crate::api::names::{self, CHECK_FINALIZER};
use crate::api::{CurrentRun, ReviewRepository, ReviewRun, ReviewRunStatus};
use crate::operator::context::Context;
use crate::operator::run::events;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// The run's own reconciler writes its status too.
const TRIES: usize = 5;

pub struct Runs<'a> {
    context: &'a Context,
    binding: &'a ReviewRepository,
    pub api: Api<ReviewRun>,
}

pub fn is_unadmitted(run: &ReviewRun) -> bool {
    run.is_live() && run.pull_request().is_none()
}

/// Whether a check may still be waiting for it.
pub fn is_held(run: &ReviewRun) -> bool {
    run.finalizers().iter().any(|name| name == CHECK_FINALIZER)
}

pub fn is_published(run: &ReviewRun) -> bool {
    run.status.as_ref().is_some_and(|status| status.is_true(PUBLISHED))
}

/// The cache drops a finished run's policy, but keeps the checks that it saw.
pub fn required_checks(run: &ReviewRun) -> Vec<String> {
    match run.status.as_ref().and_then(|status| status.policy.as_ref()).filter(|_| run.is_live()) {
        Some(policy) => policy.gate.require_checks.clone(),
        None => run.pull_request().iter().flat_map(|found| &found.checks).map(|check| check.name.clone()).collect(),
    }
}

impl<'a> Runs<'a> {
    pub fn of(context: &'a Context, binding: &'a ReviewRepository) -> Self {
        Self {
            context,
            binding,
            api: Api::namespaced(context.client.clone(), &binding.namespace().unwrap_or_default()),
        }
    }

    /// From the cache, oldest first.
    pub fn matching(&self, wanted: fn(&ReviewRun) -> bool) -> Vec<Arc<ReviewRun>> {
        let mut runs = self.context.caches.runs.state_filter(|run| {
            let bound = run.spec.pull_request.as_ref().map(|named| &named.repository_ref);
            bound == self.binding.metadata.name.as_ref()
                && run.metadata.namespace == self.binding.metadata.namespace
                && wanted(run)
        });
        runs.sort_by_key(|run| (run.creation_timestamp(), run.name_any()));
        runs
    }

    pub fn cached(&self, name: &str) -> Option<Arc<ReviewRun>> {
        self.context.caches.runs.get(&ObjectRef::new(name).within(&self.binding.namespace()?))
    }

    /// A record's current run, unless it is gone.
    pub async fn current(&self, current: &CurrentRun) -> Result<Option<Arc<ReviewRun>>> {
        let is_it = |run: &Arc<ReviewRun>| run.metadata.uid.as_ref() == Some(&current.uid);
        match self.cached(&current.name).filter(is_it) {
            None if !current.name.is_empty() => Ok(self.api.get_opt(&current.name).await?.map(Arc::new).filter(is_it)),
            cached => Ok(cached),
        }
    }

    /// The whole run as it is now.
    pub async fn live(&self, run: &ReviewRun) -> Result<Option<ReviewRun>> {
        Ok(self.api.get_opt(&run.name_any()).await?.filter(|live| live.uid() == run.uid()))
    }

    pub async fn cancel(&self, run: &ReviewRun) -> Result<()> {
        if run.is_live() {
            let patch = Patch::Merge(json!({"metadata": {"uid": run.uid()}, "spec": {"cancel": true}}));
            self.api.patch(&run.name_any(), &PatchParams::default(), &patch).await?;
        }
        Ok(())
    }

    /// Writes only a change.
    pub async fn edit_status(&self, run: &ReviewRun, edit: impl Fn(&mut ReviewRunStatus) + Send) -> Result<()> {
        for _ in 0..TRIES {
            let Some(mut run) = self.live(run).await? else { return Ok(()) };
            let before = run.status.clone();
            edit(run.status.get_or_insert_default());
            if run.status == before {
                return Ok(());
            }
            match self.api.replace_status(&run.name_any(), &PostParams::default(), &run).await.map_err(Trouble::from) {
                Err(Trouble::Stale) => {}
                stored => return stored.map(|run| events::announce(self.context, &run, before.as_ref())),
            }
        }
        Err(Trouble::Stale)
    }

    pub async fn hold(&self, run: &ReviewRun, wanted: bool) -> Result<()> {
        for _ in 0..TRIES {
            let Some(run) = self.live(run).await?.filter(|run| is_held(run) != wanted) else { return Ok(()) };
            let patch = names::finalizer_patch(&run, CHECK_FINALIZER, wanted);
            match self.api.patch(&run.name_any(), &PatchParams::default(), &patch).await.map_err(Trouble::from) {
                Err(Trouble::Stale) => {}
                done => return done.map(drop),
            }
        }
        Err(Trouble::Stale)
    }

    /// Says whether the forge has the run's verdict, and why not. Once it has, that stands.
    async fn show_published(&self, run: &ReviewRun, outcome: std::result::Result<&str, &Cause>) -> Result<()> {
        let (reason, message) =
            outcome.map_or_else(|cause| (cause.reason.clone(), &*cause.message), |said| (Reason::Published, said));
        let show = |status: &mut ReviewRunStatus| {
            if !status.is_true(PUBLISHED) {
                conditions::set(
                    &mut status.conditions,
                    PUBLISHED,
                    Some(outcome.is_ok()),
                    reason.clone(),
                    message,
                    Timestamp::now(),
                );
            }
        };
        self.edit_status(run, show).await
    }

    /// Nothing more will be sent for it.
    pub async fn release(&self, run: &ReviewRun, outcome: std::result::Result<&str, &Cause>) -> Result<()> {
        self.show_published(run, outcome).await?;
        self.hold(run, false).await
    }

    pub async fn mark_unpublished(&self, cause: &Cause) -> Result<()> {
        for run in self.matching(|run| is_held(run) && run.verdict().is_some()) {
            self.show_published(&run, Err(cause)).await?;
        }
        Ok(())
    }
}
