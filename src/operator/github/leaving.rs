//! A deleted binding, alone or with its namespace, takes back its green checks. Nothing would follow them any more.

use jiff::Timestamp;
use kube::api::PatchParams;
use kube::{Api, ResourceExt};

use super::Hub;
use super::reconcile::sign_in;
use super::sync::{Memory, Sync};
use super::trouble::{Result, Trouble};
use super::unbound::PATIENCE;
use crate::api::ReviewRepository;
use crate::api::names::{self, BINDING_FINALIZER};
use crate::github::types::Repository;

pub fn has_finalizer(binding: &ReviewRepository) -> bool {
    binding.finalizers().iter().any(|name| name == BINDING_FINALIZER)
}

pub async fn set_finalizer(api: &Api<ReviewRepository>, binding: &ReviewRepository, wanted: bool) -> kube::Result<()> {
    if has_finalizer(binding) != wanted {
        let patch = names::finalizer_patch(binding, BINDING_FINALIZER, wanted);
        api.patch(&binding.name_any(), &PatchParams::default(), &patch).await?;
    }
    Ok(())
}

/// Succeeds once the binding may go. It waits for a GitHub that is down, but not for ever.
pub async fn take_back_passes(hub: &Hub, binding: &ReviewRepository, memory: &mut Memory) -> Result<()> {
    let cancelled = match sign_in(hub, binding, memory).await {
        Ok(repo) => Sync::new(hub, binding, &repo, memory).cancel_green_checks().await,
        Err(trouble) => Err(trouble),
    };
    let deleted = binding.metadata.deletion_timestamp.as_ref();
    let is_in_time = deleted.is_some_and(|deleted| Timestamp::now() < deleted.0 + PATIENCE);
    match cancelled {
        Err(outage @ Trouble::Outage(..)) if is_in_time => return Err(outage),
        Err(trouble) => tracing::warn!(%trouble, "its green checks may stay green"),
        Ok(()) => {}
    }
    Ok(())
}

impl Sync<'_> {
    /// It asks GitHub what is open, since the runs and records may be gone already.
    async fn cancel_green_checks(&mut self) -> Result<()> {
        self.default_branch = self.repo.get::<Repository>("").await?.default_branch;
        let mut result = Ok(());
        for subject in self.subjects(&[]).await? {
            match self.cancel_if_green(&subject).await {
                Err(outage @ Trouble::Outage(..)) => return Err(outage),
                cancelled => result = result.and(cancelled),
            }
        }
        result
    }
}
