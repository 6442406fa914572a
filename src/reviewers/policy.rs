//! Finds the policy for a change, the same way on a laptop and in the gateway.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::agent::roles;
use super::rules;
use crate::review::change::scope::Patterns;
use crate::review::outcome::Cause;
use crate::review::policy::{POLICY_FILE, Policy};
use crate::review::reason::Reason;
use crate::review::text::some_of;
use crate::source::{Result as Read, Source};

/// The checked policy with its includes, and in words where it came from.
///
/// It is the given one, or else the file at the base's tip, or else the default. Only a work tree has
/// uncommitted edits, and those are the user's own, so they win over the base.
pub fn resolve(given: Option<Policy>, source: &Source) -> Result<(Policy, String), Cause> {
    let (policy, mut origin) = match given {
        Some(policy) => (policy, "the given policy".to_owned()),
        None => from_file(source)?,
    };
    let invalid = |error: &dyn Display| invalid(format!("{origin}: {error}"));
    let patterns = Patterns::new(&policy.include).map_err(|error| invalid(&format!("include: {error}")))?;
    let (mut files, mut edited) = Default::default();
    if !policy.include.is_empty() {
        files = source.base_files(&policy.include).map_err(|error| error.cause())?;
        let changed = changed_paths(source).filter(|path| patterns.matches(path) && !Policy::is_root_file(path));
        edited = own_edits(source, changed.chain(files.keys().cloned())).map_err(|error| error.cause())?;
    }
    let names: Vec<_> =
        edited.iter().map(|(path, _)| path.clone()).filter(|path| !Policy::is_root_file(path)).collect();
    files.extend::<Vec<_>>(edited);
    let mut policy = policy.with_includes(files).map_err(|error| invalid(&error))?;
    roles::resolve(&mut policy, source).map_err(|error| error.cause())?;
    check(&policy).map_err(|error| invalid(&error))?;
    if !names.is_empty() {
        origin += &format!(", with your uncommitted {}", some_of(&names));
    }
    Ok((policy, origin))
}

/// Everything that can be known of a policy without running it, once the team's own roles are in it.
pub fn check(policy: &Policy) -> Result<(), String> {
    policy.check().map_err(|error| error.to_string())?;
    policy.reviewers.iter().try_for_each(|reviewer| {
        let role = || reviewer.agent.iter().try_for_each(|agent| roles::Role::of(agent).map(drop));
        let checked = reviewer.rules.iter().try_for_each(rules::check).and_then(|()| role());
        checked.map_err(|fault| format!("reviewer `{}`: {fault}", reviewer.name))
    })
}

fn from_file(source: &Source) -> Result<(Policy, String), Cause> {
    let Some((origin, bytes)) = find_file(source).map_err(|error| error.cause())? else {
        let place = if source.base_name().is_empty() { "there is" } else { &format!("{} has", source.base_name()) };
        return Ok((Policy::default(), format!("the default, since {place} no {POLICY_FILE}")));
    };
    Ok((Policy::parse(&bytes, &origin).map_err(invalid)?, origin))
}

fn find_file(source: &Source) -> Read<Option<(String, Vec<u8>)>> {
    let mut at_base = source.base_root_names()?;
    at_base.retain(|name| Policy::is_root_file(name));
    at_base.sort_by_key(|name| name != POLICY_FILE);
    let changed = changed_paths(source).filter(|path| Policy::is_root_file(path));
    let edits = own_edits(source, changed.chain(at_base.iter().cloned()).chain([POLICY_FILE.to_owned()]))?;
    if let Some((name, bytes)) = edits.into_iter().min_by_key(|(name, _)| name != POLICY_FILE) {
        return Ok(Some((format!("your uncommitted {name}"), bytes)));
    }
    let Some((name, others)) = at_base.split_first() else { return Ok(None) };
    let mut origin = name.clone();
    if !source.base_name().is_empty() {
        origin += &format!(" at {}", source.base_name());
    }
    if !others.is_empty() {
        origin += &format!(" (not {})", some_of(others));
    }
    Ok(source.base_files(&[format!("/{name}")])?.remove(name).map(|bytes| (origin, bytes)))
}

fn changed_paths(source: &Source) -> impl Iterator<Item = String> {
    source.manifest().files.iter().map(|file| file.path.clone())
}

fn own_edits(source: &Source, paths: impl Iterator<Item = String>) -> Read<Vec<(String, Vec<u8>)>> {
    let edit = |path: String| source.uncommitted_edit(&path).map(|edit| Some((path, edit?))).transpose();
    paths.collect::<BTreeSet<_>>().into_iter().filter_map(edit).collect()
}

fn invalid(problem: impl Display) -> Cause {
    Cause::new(Reason::InvalidPolicy, problem.to_string())
}
