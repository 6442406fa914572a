//! Writes a first policy from what a repository says of itself, and tries it.

mod ecosystems;
mod folder;
mod plan;
mod project;
mod registries;
mod trial;
mod versions;
mod yaml;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use self::plan::InitPlan;
pub use self::trial::{CheckTrial, TrialEvent, TrialStatus};
use crate::review::policy::{POLICY_FILE, Policy};
use crate::workspace::local::SandboxMode;

/// A policy that was just written.
pub struct Written {
    root: PathBuf,
    plan: InitPlan,
}

/// Writes the policy. It never replaces a file.
pub fn write(root: &Path) -> anyhow::Result<Written> {
    if let Some(existing) = existing_policy(root) {
        bail!("{existing} exists already; edit it, or remove it and run this again");
    }
    let plan = InitPlan::of(root).with_context(|| format!("cannot read {}", root.display()))?;
    let text = yaml::render(&plan)?;
    let path = root.join(POLICY_FILE);
    let created = OpenOptions::new().write(true).create_new(true).open(&path);
    created
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Written { root: root.to_owned(), plan })
}

impl Written {
    pub fn policy(&self) -> Policy {
        self.plan.policy()
    }

    /// What the user must still do.
    pub fn advice(&self) -> impl Iterator<Item = &String> {
        self.plan.projects.iter().flat_map(|project| &project.advice)
    }

    /// What no test or linter of the policy checks.
    pub fn gaps(&self) -> impl Iterator<Item = &String> {
        self.plan.projects.iter().flat_map(|project| &project.gaps).chain(&self.plan.gaps)
    }

    /// Runs each command on the base, one at a time, and brings the file in line with what works.
    pub fn try_out(&mut self, sandbox: SandboxMode, tell: &dyn Fn(TrialEvent)) -> anyhow::Result<()> {
        let before = yaml::render(&self.plan)?;
        trial::run(&self.root, &mut self.plan, sandbox, tell)?;
        let after = yaml::render(&self.plan)?;
        if after == before {
            return Ok(());
        }
        let path = self.root.join(POLICY_FILE);
        let is_untouched = fs::read_to_string(&path).is_ok_and(|text| text == before);
        ensure!(is_untouched, "{POLICY_FILE} was edited meanwhile, so it is left as it is, without the changes above");
        fs::write(&path, after).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// The name of the policy file in the folder.
pub fn existing_policy(root: &Path) -> Option<String> {
    let names = fs::read_dir(root).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| Policy::is_root_file(name)).min_by_key(|name| name != POLICY_FILE)
}
