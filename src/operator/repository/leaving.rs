//! A deleted binding, alone or with its namespace, takes back its green checks. Nothing would follow them any more.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kube::api::PatchParams;
use kube::{Api, ResourceExt};

use super::bound::BoundRepository;
use super::observe::observe;
use super::sign_in::{Session, sign_in};
use super::trouble::{Result, Troubles};
use super::unbound::PATIENCE;
use super::{Hub, check, own_approval};
use crate::api::ReviewRepository;
use crate::api::names::{self, BINDING_FINALIZER};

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

/// Succeeds once the binding may go. It waits for a forge that is down, but not for ever.
pub async fn take_back_passes(hub: &Hub, binding: &ReviewRepository, session: &mut Option<Session>) -> Result<()> {
    let mut troubles = Troubles::default();
    if let Err(trouble) = take_back_all(hub, binding, session, &mut troubles).await {
        troubles.0.push(trouble);
    }
    let deleted = binding.metadata.deletion_timestamp.as_ref();
    let is_in_time = deleted.is_some_and(|deleted| Timestamp::now() < deleted.0 + PATIENCE);
    for trouble in troubles.0 {
        if is_in_time && trouble.is_the_forges() {
            return Err(trouble);
        }
        tracing::warn!(%trouble, "its green checks may stay green");
    }
    Ok(())
}

/// It asks the forge what is open, since the runs and records may be gone already.
async fn take_back_all(
    hub: &Hub,
    binding: &ReviewRepository,
    session: &mut Option<Session>,
    troubles: &mut Troubles,
) -> Result<()> {
    let forge = sign_in(hub, binding, session).await?;
    let repository = BoundRepository::new(&hub.context, binding, &*forge);
    for subject in observe(&repository, BTreeSet::new(), troubles).await?.subjects {
        if binding.spec.approves() && subject.pull.is_some() {
            troubles.note(own_approval::set(&repository, &subject, false).await)?;
        }
        troubles.note(check::cancel_if_green(&repository, &subject).await)?;
    }
    Ok(())
}
