//! One pass over one binding: sign in, bring GitHub and the cluster in step, and say how that went.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::PostParams;
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};

use super::runs::Runs;
use super::sync::{Memory, Sync};
use super::trouble::{Result, Trouble};
use super::{Hub, health, leaving};
use crate::api::{ReviewRepository, ReviewRepositoryStatus};
use crate::github::{Address, Repo};
use crate::review::outcome::Cause;

const SOON: Duration = Duration::from_millis(500);

#[tracing::instrument(skip_all, fields(repository = %binding.name_any(), namespace = binding.namespace()))]
pub async fn reconcile(binding: Arc<ReviewRepository>, hub: Arc<Hub>) -> Result<Action> {
    hub.context.ready().await;
    let api = Api::<ReviewRepository>::namespaced(hub.context.client.clone(), &binding.namespace().unwrap_or_default());
    let memory = hub.memories.lock().entry(binding.uid().unwrap_or_default()).or_default().clone();
    let mut memory = memory.lock().await;
    if binding.metadata.deletion_timestamp.is_some() {
        if leaving::has_finalizer(&binding) {
            if let Err(Trouble::Outage(_, pause)) = leaving::take_back_passes(&hub, &binding, &mut memory).await {
                return Ok(Action::requeue(pause.min(Duration::from_secs(60))));
            }
            leaving::set_finalizer(&api, &binding, false).await?;
        }
        return Ok(Action::await_change());
    }
    if !memory.had_finalizer {
        leaving::set_finalizer(&api, &binding, true).await?;
        memory.had_finalizer = true;
        return Ok(Action::requeue(SOON));
    }
    let mut status = binding.status.clone().unwrap_or_default();
    let troubles = pass(&hub, &binding, &mut memory, &mut status).await.unwrap_or_else(|trouble| vec![trouble]);
    let cause = troubles.iter().find_map(|trouble| match trouble {
        Trouble::Outage(cause, _) | Trouble::Local(cause) => Some(cause),
        Trouble::Stale => None,
    });
    if let Some(cause) = cause {
        Runs::of(&hub.context, &binding).mark_unpublished(cause).await?;
        // A token has the permissions of the moment that it was made.
        memory.repo.take_if(|_| health::needs_a_person(cause));
    }
    if cause.is_some() || troubles.is_empty() {
        health::show_ready(&mut status, &binding, cause, Timestamp::now());
    }
    if binding.status.as_ref() != Some(&status) {
        cause.inspect(|cause| tracing::warn!(reason = cause.reason, "{cause}"));
        let next = ReviewRepository { status: Some(status), ..ReviewRepository::clone(&binding) };
        let stored = api.replace_status(&binding.name_any(), &PostParams::default(), &next).await;
        // What the audit found is lost with the write, so it looks again.
        stored.inspect_err(|_| memory.audited = None)?;
    }
    let pause = |trouble: &Trouble| match trouble {
        Trouble::Outage(_, pause) => *pause,
        Trouble::Stale => SOON,
        // Looking for it costs no call.
        Trouble::Local(cause) if cause.reason == "NoCredential" => SOON * 4,
        Trouble::Local(_) => binding.spec.poll_pause().min(Duration::from_secs(30)),
    };
    Ok(Action::requeue(troubles.iter().map(pause).max().unwrap_or(binding.spec.poll_pause())))
}

/// What went wrong on the way, if the pass got to its end.
async fn pass(
    hub: &Hub,
    binding: &ReviewRepository,
    memory: &mut Memory,
    status: &mut ReviewRepositoryStatus,
) -> Result<Vec<Trouble>> {
    let repo = sign_in(hub, binding, memory).await?;
    status.account = Some(repo.account.clone());
    Sync::new(hub, binding, &repo, memory).run(status).await
}

pub async fn sign_in(hub: &Hub, binding: &ReviewRepository, memory: &mut Memory) -> Result<Arc<Repo>> {
    let address = Address::parse(&binding.spec.url)?;
    let credential = hub.credential(binding);
    let Some((credential, login)) = credential.as_ref().and_then(|found| Some((found, found.github()?))) else {
        let message = format!(
            "No credential with a token, or an appId and a privateKey, names both {} and this namespace. \
             Run `reviewrun github setup`.",
            address.url()
        );
        return Err(Cause::new("NoCredential", message).into());
    };
    refuse_duplicate(hub, binding, &address)?;
    if let Some((_, repo)) = memory.repo.as_ref().filter(|(version, _)| *version == credential.version) {
        return Ok(repo.clone());
    }
    let pace = hub.paces.lock().entry((credential.name.clone(), address.owner.to_lowercase())).or_default().clone();
    let repo = Arc::new(login.open(&address, pace).await?);
    Ok(memory.repo.insert((credential.version.clone(), repo)).1.clone())
}

/// Two bindings under one check name could not give a shared head its worst verdict.
fn refuse_duplicate(hub: &Hub, binding: &ReviewRepository, address: &Address) -> Result<()> {
    let age = |binding: &ReviewRepository| (binding.creation_timestamp(), binding.uid());
    let elders = hub.bindings.state_filter(|other| {
        let is_same =
            other.spec.mode == binding.spec.mode && Address::parse(&other.spec.url).is_ok_and(|a| a.is(address));
        is_same && age(other) < age(binding) && hub.credential(other).is_some()
    });
    let Some(elder) = elders.first() else { return Ok(()) };
    let message = format!(
        "The ReviewRepository {}/{} already reports on this repository in this mode. Add the branches there.",
        elder.namespace().unwrap_or_default(),
        elder.name_any()
    );
    Err(Cause::new("Duplicate", message).into())
}
