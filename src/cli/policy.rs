//! `reviewrun validate` and `schema`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::anyhow;

use super::input;
use super::output::{print, print_line};
use crate::api::ClusterReviewPolicySpec;
use crate::local;
use crate::render::json;
use crate::review::policy::{MAX_FILE_BYTES, POLICY_FILE, Policy, manifest_of_kind};
use crate::review::text::{count, some_of};
use crate::reviewers;
use crate::source::Source;

pub fn validate(file: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    let file = file.unwrap_or_else(|| {
        let root = local::root_around(Path::new("."));
        root.join(local::init::existing_policy(&root).unwrap_or_else(|| POLICY_FILE.to_owned()))
    });
    let bytes = input::file(&file, MAX_FILE_BYTES as u64)?;
    let name = file.display().to_string();
    if let Some(spec) = manifest_of_kind::<ClusterReviewPolicySpec>("ClusterReviewPolicy", &bytes, &name)? {
        spec.check().map_err(|fault| anyhow!("{name}: {fault}"))?;
        print_line(&format!("{name} is valid, and adds {}.", count(spec.reviewers.len(), "reviewer")))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut policy = Policy::parse(&bytes, &name)?;
    let folder = file.parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let root = local::root_around(folder);
    if policy.include.is_empty() {
        policy = as_included(&file, &root)?.unwrap_or(policy);
    }
    let names_files = !policy.include.is_empty() || policy.reviewers.iter().any(|reviewer| reviewer.agent.is_some());
    let checked = if names_files {
        // Against HEAD, the base's files with the uncommitted edits are the work tree's.
        let source = Source::work_tree(&root, Some("HEAD")).unwrap_or_else(|_| Source::of_no_files(&root));
        reviewers::policy::resolve(Some(policy), &source).map(|(policy, _)| policy).map_err(|cause| cause.message)
    } else {
        reviewers::policy::check(&policy).map(|()| policy)
    };
    let policy = checked.map_err(|fault| anyhow!("{}: {fault}", file.display()))?;
    print_line(&format!("{} is valid, with {}.", file.display(), summary(&policy)))?;
    Ok(ExitCode::SUCCESS)
}

/// A file that the root policy includes may name the root's reviewers, so it is checked as a part of that.
fn as_included(file: &Path, root: &Path) -> anyhow::Result<Option<Policy>> {
    let (Some(name), Ok(file), Ok(root)) =
        (local::init::existing_policy(root), file.canonicalize(), root.canonicalize())
    else {
        return Ok(None);
    };
    let path = file.strip_prefix(&root).unwrap_or(&file).to_string_lossy().into_owned();
    let includes_it = |policy: &Policy| {
        !Policy::is_root_file(&path)
            && crate::review::change::scope::Patterns::new(&policy.include).is_ok_and(|include| include.matches(&path))
    };
    let Some(mut policy) = read(&root.join(name)).ok().filter(includes_it) else { return Ok(None) };
    policy.include.clear();
    Ok(Some(policy.with_includes([(path.clone(), std::fs::read(&file)?)].into())?))
}

pub fn schema() -> anyhow::Result<ExitCode> {
    print(&json::text(Policy::json_schema()))?;
    Ok(ExitCode::SUCCESS)
}

/// Parsed, and not yet checked.
pub fn read(path: &Path) -> anyhow::Result<Policy> {
    let bytes = input::file(path, MAX_FILE_BYTES as u64)?;
    Ok(Policy::parse(&bytes, &path.display().to_string())?)
}

pub fn summary(policy: &Policy) -> String {
    let names: Vec<_> = policy.reviewers.iter().map(|reviewer| &reviewer.name).collect();
    format!("{}: {}", count(names.len(), "reviewer"), some_of(&names))
}
