//! Writes a first policy from what a project holds.

mod projects;
mod registries;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail};

use self::projects::Project;
use crate::review::policy::{POLICY_FILE, Policy};

const HEADER: &str = "\
# Who reviews a change, and what holds it. Check it with `reviewrun validate`; `reviewrun schema` lists every key.
# On a laptop commands use this machine's tools. In a cluster they use `image`.
";

/// Returns the policy that it wrote, and what the user must still do. It never replaces a file.
pub fn init(root: &Path) -> anyhow::Result<(Policy, Vec<String>)> {
    let project = Project::at(root).with_context(|| format!("cannot read {}", root.display()))?;
    if let Some(existing) = existing_policy(root) {
        bail!("{existing} exists already; edit it, or remove it and run this again");
    }
    let (reviewers, advice) = project.reviewers();
    let mut policy = Policy::default();
    policy.reviewers.extend(reviewers);
    policy.check()?;

    let text = format!("{HEADER}{}", serde_saphyr::to_string(&policy)?);
    let path = root.join(POLICY_FILE);
    let written = OpenOptions::new().write(true).create_new(true).open(&path);
    written
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok((policy, advice))
}

/// The name of the policy file in the folder.
pub fn existing_policy(root: &Path) -> Option<String> {
    let names = Project::at(root).ok()?.names.into_iter();
    names.filter(|name| Policy::is_root_file(name)).min_by_key(|name| name != POLICY_FILE)
}

fn read_text(path: &Path) -> String {
    crate::review::text::decode(&fs::read(path).unwrap_or_default()).into_owned()
}
