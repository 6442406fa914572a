//! One reconcile of one binding: sign in, make a pass, and say how that went.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::PostParams;
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};

use super::bound::BoundRepository;
use super::runs::Runs;
use super::sign_in::{Session, sign_in};
use super::trouble::{Result, SOON, Trouble, Troubles};
use super::{Hub, health, leaving, organization, pass};
use crate::api::{ReviewRepository, ReviewRepositoryStatus};
use crate::review::reason::Reason;

/// What one binding's reconciles keep between them.
#[derive(Default)]
pub struct BindingState {
    session: Option<Session>,
    memory: pass::Memory,
    /// It is added once only, so that an uninstall can take it off while the controller still runs.
    had_finalizer: bool,
}

#[tracing::instrument(skip_all, fields(repository = %binding.name_any(), namespace = binding.namespace()))]
pub async fn reconcile(binding: Arc<ReviewRepository>, hub: Arc<Hub>) -> Result<Action> {
    hub.context.ready().await;
    let api: Api<ReviewRepository> = hub.context.beside(&*binding);
    let state = hub.states.lock().entry(binding.uid().unwrap_or_default()).or_default().clone();
    let mut state = state.lock().await;
    if binding.metadata.deletion_timestamp.is_some() {
        if leaving::has_finalizer(&binding) {
            if let Err(trouble) = leaving::take_back_passes(&hub, &binding, &mut state.session).await {
                return Ok(Action::requeue(trouble.pause(&binding.spec).min(Duration::from_secs(60))));
            }
            leaving::set_finalizer(&api, &binding, false).await?;
        }
        return Ok(Action::await_change());
    }
    if !state.had_finalizer {
        leaving::set_finalizer(&api, &binding, true).await?;
        state.had_finalizer = true;
        return Ok(Action::requeue(SOON));
    }

    let mut status = binding.status.clone().unwrap_or_default();
    let mut troubles = Troubles::default();
    if let Err(last) = make_pass(&hub, &binding, &mut state, &mut status, &mut troubles).await {
        troubles.0.insert(0, last);
    }
    let cause = troubles.0.iter().find_map(Trouble::cause);
    if let Some(cause) = cause {
        Runs::of(&hub.context, &binding).mark_unpublished(cause).await?;
        // A token has the permissions of the moment that it was made.
        if health::needs_a_person(cause) {
            state.session = None;
        }
    }
    if cause.is_some() || troubles.0.is_empty() {
        status.observed_generation = binding.metadata.generation.unwrap_or_default();
        health::set_ready(&mut status.conditions, &binding.spec, cause, Timestamp::now());
    }
    if binding.status.as_ref() != Some(&status) {
        cause.inspect(|cause| tracing::warn!(reason = cause.reason.as_str(), "{cause}"));
        let next = ReviewRepository { status: Some(status), ..ReviewRepository::clone(&binding) };
        let stored = api.replace_status(&binding.name_any(), &PostParams::default(), &next).await;
        // What the audit found is lost with the write, so it looks again.
        stored.inspect_err(|_| state.memory.audited = None)?;
    }
    if troubles.0.iter().all(lasts)
        && let Some(rest) = organization::rest(&binding, state.memory.pulls)
    {
        return Ok(Action::requeue(rest));
    }
    let pause = troubles.0.iter().map(|trouble| trouble.pause(&binding.spec)).max();
    Ok(Action::requeue(pause.unwrap_or(binding.spec.poll_pause())))
}

async fn make_pass(
    hub: &Hub,
    binding: &ReviewRepository,
    state: &mut BindingState,
    status: &mut ReviewRepositoryStatus,
    troubles: &mut Troubles,
) -> Result<()> {
    let forge = sign_in(hub, binding, &mut state.session).await?;
    status.account = Some(forge.account().to_owned());
    let repository = BoundRepository::new(&hub.context, binding, &*forge);

    let uid = binding.uid().unwrap_or_default();
    let mut reruns = hub.reruns.lock().remove(&uid).unwrap_or_default();
    let result = pass::run(&repository, &mut state.memory, &mut reruns, status, troubles).await;
    hub.reruns.lock().entry(uid).or_default().extend(reruns);
    result
}

/// Whether trying again soon would only spend calls. A duplicate makes none, and takes over when the other goes.
fn lasts(trouble: &Trouble) -> bool {
    trouble.cause().is_some_and(|cause| health::needs_a_person(cause) && cause.reason != Reason::Duplicate)
}
