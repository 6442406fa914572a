//! A binding's own status: whether it works, and whether the forge enforces its check.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::bound::BoundRepository;
use super::trouble::Result;
use crate::api::conditions::{self, READY, REQUIRED, STALLED};
use crate::api::{BranchStatus, ReviewRepositorySpec, ReviewRepositoryStatus};
use crate::forge::Protection;
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::review::pull::ForgeKind;
use crate::review::reason::Reason;
use crate::review::text::some_of;

pub fn needs_a_person(cause: &Cause) -> bool {
    [
        Reason::NoCredential,
        Reason::BadCredential,
        Reason::NotInstalled,
        Reason::MissingPermission,
        Reason::Duplicate,
        Reason::InvalidUrl,
        Reason::InvalidPattern,
    ]
    .contains(&cause.reason)
}

/// Sets `Ready` and `Stalled`. `cause` is why it is not ready.
pub fn set_ready(all: &mut Vec<Condition>, spec: &ReviewRepositorySpec, cause: Option<&Cause>, now: Timestamp) {
    let working = Cause::new(Reason::Reporting, format!("Pull requests get the check {}.", spec.check_name()));
    let Cause { reason, message } = cause.unwrap_or(&working);
    conditions::set(all, READY, Some(cause.is_none()), reason.clone(), message, now);
    match cause.is_some_and(needs_a_person) {
        true => conditions::set(all, STALLED, Some(true), reason.clone(), message, now),
        false => all.retain(|condition| condition.type_ != STALLED),
    }
}

/// A gated branch that exists.
struct Branch {
    name: String,
    tip: CommitId,
    protection: Protection,
}

/// Sets the condition `Required`, and the list of branches.
pub async fn inspect_branches(
    repository: &BoundRepository<'_>,
    default_branch: &str,
    status: &mut ReviewRepositoryStatus,
) -> Result<()> {
    let (branches, missing) = gated_branches(repository, default_branch, &status.branches).await?;
    let Cause { reason, message } = enforcement(repository, &branches, &missing);
    conditions::set(
        &mut status.conditions,
        REQUIRED,
        Some(reason == Reason::Required),
        reason.clone(),
        &message,
        Timestamp::now(),
    );

    let keep_or_begin = |branch: Branch| {
        let known = status.branches.iter().find(|known| known.name == branch.name).cloned();
        known.unwrap_or(BranchStatus { name: branch.name, audited: branch.tip, ..Default::default() })
    };
    status.branches = branches.into_iter().map(keep_or_begin).collect();
    Ok(())
}

/// With the names in the binding that match none.
async fn gated_branches(
    repository: &BoundRepository<'_>,
    default_branch: &str,
    known: &[BranchStatus],
) -> Result<(Vec<Branch>, Vec<String>)> {
    let BoundRepository { forge, binding, .. } = repository;
    let (patterns, mut named): (BTreeSet<_>, BTreeSet<_>) =
        binding.spec.branches.iter().cloned().partition(|name| name.contains(['*', '?', '[', '{']));
    if binding.spec.branches.is_empty() {
        named.insert(default_branch.to_owned());
    }
    let mut names = BTreeSet::from_iter(if patterns.is_empty() { vec![] } else { forge.branch_names().await? });
    // Pages shift while they are read, so a branch and its audit are dropped only when it is itself not found.
    names.extend(known.iter().map(|branch| branch.name.clone()));
    names.retain(|name| binding.spec.gates(name, default_branch));
    names.extend(named.iter().cloned());

    let mut branches = Vec::new();
    let mut missing = Vec::new();
    for name in names {
        match forge.branch_tip(&name).await? {
            Some(tip) => {
                branches.push(Branch { protection: forge.protection(&name, &repository.check_name).await?, name, tip })
            }
            None => missing.extend(named.take(&name)),
        }
    }
    Ok((branches, missing))
}

fn enforcement(repository: &BoundRepository, branches: &[Branch], missing: &[String]) -> Cause {
    let those = |lacks: fn(Protection) -> bool| {
        let names: Vec<_> =
            branches.iter().filter(|branch| lacks(branch.protection)).map(|branch| &branch.name).collect();
        (!names.is_empty()).then(|| some_of(&names))
    };
    let check = &repository.check_name;
    let account = repository.forge.account();
    let settings = repository.forge.address().protection_page();
    if !missing.is_empty() {
        Cause::new(
            Reason::BranchNotFound,
            format!("The repository has no branch {}. Correct spec.branches.", some_of(missing)),
        )
    } else if !repository.is_enforced() {
        Cause::new(Reason::Observing, "This check only informs. Set mode to Enforce to gate merges.")
    } else if let Some(names) = those(|protection| !protection.requires_check) {
        Cause::new(
            Reason::CheckNotRequired,
            format!("Merges into {names} do not need the check {check}. Require it at {settings}"),
        )
    } else if let Some(names) = those(|protection| protection.is_unpinned) {
        Cause::new(
            Reason::CheckNotPinned,
            format!("On {names}, others can report {check}. Pick the App as its source at {settings}"),
        )
    } else if repository.binding.spec.approves()
        && let Some(names) = those(|protection| protection.requires_our_approval == Some(false))
    {
        let remedy = format!("{} at {settings}", how_to_require_approval(repository.binding.spec.forge));
        Cause::new(
            Reason::ApprovalNotRequired,
            format!("Merges into {names} do not need the approval of {account}. {remedy}"),
        )
    } else if !repository.binding.spec.approves()
        && let Some(names) = those(|protection| protection.passes_without_check)
    {
        let remedy = format!("Set approvePasses, and require the approval of {account} at {settings}");
        Cause::new(
            Reason::CheckCanBeMissing,
            format!("A pipeline that lacks the check {check} can be merged into {names}. {remedy}"),
        )
    } else {
        Cause::new(Reason::Required, format!("Each gated branch requires the check {check}."))
    }
}

fn how_to_require_approval(forge: ForgeKind) -> &'static str {
    match forge {
        ForgeKind::GitHub | ForgeKind::Gitea => {
            "Require one approval, count only that account's, and ignore stale ones"
        }
        ForgeKind::GitLab => {
            "Add an approval rule with only that account, remove approvals on a push, and prevent editing of rules"
        }
    }
}
