//! A binding's own status: whether it works, and whether GitHub enforces its check.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::sync::Sync;
use super::trouble::Result;
use crate::api::conditions::{self, READY, REQUIRED, STALLED};
use crate::api::{BranchStatus, Mode, ReviewRepository, ReviewRepositoryStatus};
use crate::github::Error;
use crate::github::branch::{Branch, Required};
use crate::review::outcome::Cause;
use crate::review::text::some_of;

pub fn needs_a_person(cause: &Cause) -> bool {
    ["NoCredential", "BadCredential", "NotInstalled", "MissingPermission", "Duplicate", "InvalidUrl"]
        .contains(&&*cause.reason)
}

pub fn show_ready(
    status: &mut ReviewRepositoryStatus,
    binding: &ReviewRepository,
    cause: Option<&Cause>,
    now: Timestamp,
) {
    status.observed_generation = binding.metadata.generation.unwrap_or_default();
    let working = Cause::new("Reporting", format!("Pull requests get the check {}.", binding.spec.check_name()));
    let Cause { reason, message } = cause.unwrap_or(&working);
    conditions::set(&mut status.conditions, READY, Some(cause.is_none()), reason, message, now);
    match cause.is_some_and(needs_a_person) {
        true => conditions::set(&mut status.conditions, STALLED, Some(true), reason, message, now),
        false => status.conditions.retain(|condition| condition.type_ != STALLED),
    }
}

impl Sync<'_> {
    /// The gated branches that exist, and the names that match none.
    async fn gated_branches(&self, known: &[BranchStatus]) -> Result<(Vec<Branch>, Vec<String>)> {
        let spec = &self.binding.spec;
        let (patterns, mut named): (BTreeSet<_>, BTreeSet<_>) =
            spec.branches.iter().cloned().partition(|name| name.contains(['*', '?', '[', '{']));
        named.extend(spec.branches.is_empty().then(|| self.default_branch.clone()));
        let listed: Vec<Branch> = if patterns.is_empty() { vec![] } else { self.repo.list("branches").await? };
        // Pages shift while they are read, so a branch and its audit are dropped only when it is itself not found.
        let seen = listed.iter().map(|branch| &branch.name).chain(known.iter().map(|branch| &branch.name));
        let names: BTreeSet<_> = seen.filter(|name| spec.gates(name, &self.default_branch)).chain(&named).collect();
        let (mut branches, mut missing) = (Vec::new(), Vec::new());
        for name in names {
            match self.repo.branch(name).await? {
                Some(branch) => branches.push(branch),
                None => missing.extend(named.get(name).cloned()),
            }
        }
        Ok((branches, missing))
    }

    /// Older servers and some plans have no rulesets. A refusal costs rate limit, so it is not asked for at each poll.
    async fn ruled_checks(&mut self, branch: &str) -> Result<Vec<Required>> {
        if self.memory.lacks_rulesets.is_some_and(|since| since.elapsed() < Duration::from_secs(24 * 3600)) {
            return Ok(vec![]);
        }
        match self.repo.ruled_checks(branch).await {
            Err(Error::MissingPermission(_) | Error::Refused { status: 404, .. }) => {
                self.memory.lacks_rulesets = Some(Instant::now());
                Ok(vec![])
            }
            ruled => Ok(ruled?),
        }
    }

    pub async fn inspect_branches(&mut self, status: &mut ReviewRepositoryStatus) -> Result<()> {
        let (branches, missing) = self.gated_branches(&status.branches).await?;
        let (mut open, mut unpinned) = (Vec::new(), Vec::new());
        for branch in &branches {
            let ruled = self.ruled_checks(&branch.name).await?;
            let ours: Vec<&Required> =
                branch.protected_by().iter().chain(&ruled).filter(|each| each.context == self.check_name).collect();
            if ours.is_empty() {
                open.push(&branch.name);
            } else if self.repo.app.is_some_and(|app| ours.iter().all(|each| each.app_id != Some(app.id))) {
                unpinned.push(&branch.name);
            }
        }
        let (name, settings) = (&self.check_name, format!("{}/settings/branches", self.repo.address().url()));
        let (reason, message) = if !missing.is_empty() {
            ("BranchNotFound", format!("The repository has no branch {}. Correct spec.branches.", some_of(&missing)))
        } else if self.binding.spec.mode == Mode::Observe {
            ("Observing", "This check only informs. Set mode to Enforce to gate merges.".to_owned())
        } else if !open.is_empty() {
            (
                "CheckNotRequired",
                format!("Merges into {} do not need the check {name}. Require it at {settings}", some_of(&open)),
            )
        } else if !unpinned.is_empty() {
            let branches = some_of(&unpinned);
            (
                "CheckNotPinned",
                format!("On {branches}, others can report {name}. Pick the App as its source at {settings}"),
            )
        } else {
            (REQUIRED, format!("Each gated branch requires the check {name}."))
        };
        conditions::set(&mut status.conditions, REQUIRED, Some(reason == REQUIRED), reason, &message, Timestamp::now());

        let keep_or_begin = |branch: &Branch| {
            let known = status.branches.iter().find(|known| known.name == branch.name).cloned();
            known.unwrap_or(BranchStatus {
                name: branch.name.clone(),
                audited: branch.commit.sha.clone(),
                ..Default::default()
            })
        };
        status.branches = branches.iter().map(keep_or_begin).collect();
        Ok(())
    }
}
