//! An organization's status: the sum of its bindings'.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;

use crate::api::conditions::{self, READY, REQUIRED};
use crate::api::{ReviewOrganization, ReviewOrganizationStatus, ReviewRepository};
use crate::operator::repository::health;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::some_of;

/// `trouble` is why the organization's own pass failed, if it did.
pub fn status(
    organization: &ReviewOrganization,
    bindings: &[Arc<ReviewRepository>],
    trouble: Option<&Cause>,
) -> ReviewOrganizationStatus {
    let mut status = organization.status.clone().unwrap_or_default();
    status.repositories = bindings.len().try_into().unwrap_or(u32::MAX);
    let now = Timestamp::now();

    let unready = trouble.cloned().or_else(|| lacking(bindings, READY, Reason::RepositoriesNotReady));
    health::set_ready(&mut status.conditions, &organization.spec.binding, unready.as_ref(), now);
    let required = Cause::new(Reason::Required, "Each repository's gated branches require the check.");
    let Cause { reason, message } = lacking(bindings, REQUIRED, Reason::RepositoriesNotRequired).unwrap_or(required);
    conditions::set(&mut status.conditions, REQUIRED, Some(reason == Reason::Required), reason, &message, now);
    status
}

/// Why the condition is not true for all of them.
fn lacking(bindings: &[Arc<ReviewRepository>], condition: &str, reason: Reason) -> Option<Cause> {
    if bindings.is_empty() {
        let message =
            "It keeps no ReviewRepository. Check the patterns, and which repositories the credential can see.";
        return Some(Cause::new(Reason::NoRepositories, message));
    }
    let mut names: Vec<_> = bindings.iter().filter(|each| !each.is(condition)).map(|each| each.name_any()).collect();
    names.sort();
    let message = format!("{condition} is not true for {}. See `kubectl get reviewrepositories`.", some_of(&names));
    (!names.is_empty()).then(|| Cause::new(reason, message))
}
