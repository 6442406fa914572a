//! Gathers the secrets that must not leave a review.

use std::collections::HashSet;

use crate::review::change::ChangedPath;
use crate::review::mask::Masker;
use crate::review::policy::{Policy, Reviewer};
use crate::source::{Result, Source};

/// For one reviewer. `scope` is its share of the changed files; it can come upon the secrets of any.
pub(super) fn for_reviewer(reviewer: &Reviewer, scope: &[ChangedPath], source: &Source) -> Result<Masker> {
    let is_rules = reviewer.rules.is_some();
    let in_scope: HashSet<_> = scope.iter().map(|file| &file.path).collect();
    let others = source.manifest().files.iter().filter(|file| !in_scope.contains(&file.path));
    // The rules search the head's side of their files themselves, and show nothing but lines of those.
    let own =
        scope.iter().map(|file| if is_rules { ChangedPath { after: None, ..file.clone() } } else { file.clone() });
    let mut masker = source.secrets_in(&own.chain(others.cloned()).collect::<Vec<_>>())?;
    if !is_rules {
        masker.learn_all(source.secrets_in_settings()?);
    }
    learn_variables(&mut masker, reviewer);
    Ok(masker)
}

/// For a command that has a model work on the whole change, such as `fix`.
pub fn for_helper(policy: &Policy, source: &Source) -> Result<Masker> {
    let mut masker = source.secrets_in(&source.manifest().files)?;
    masker.learn_all(source.secrets_in_settings()?);
    policy.reviewers.iter().for_each(|reviewer| learn_variables(&mut masker, reviewer));
    Ok(masker)
}

fn learn_variables(masker: &mut Masker, reviewer: &Reviewer) {
    let Some(workspace) = &reviewer.workspace else { return };
    for (name, value) in workspace.env.iter().chain(workspace.services.iter().flat_map(|service| &service.env)) {
        masker.learn_variable(name, value);
    }
}
