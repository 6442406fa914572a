//! Names an entry by all that its maker could see.

use std::{env, fs};

use url::Url;

use super::{Digesting, Slot};
use crate::review::change::Side;
use crate::review::digest::digest;
use crate::review::ids::Digest;
use crate::review::policy::{Reviewer, WorkspaceConfig};
use crate::source::{Source, Supplier};
use crate::workspace::Checkout;

/// How far back a compiler's cache may come from.
const ANCESTORS: usize = 100;

#[derive(Clone, Debug)]
pub struct CacheKey {
    pub name: Digest,
    /// An entry is stored under the name and the first of these. One under any of them will do, the earlier the better.
    pub versions: Vec<String>,
}

impl CacheKey {
    /// `setting` names the repository, whose it is, and the image or toolchain. `None` if nothing may be cached.
    ///
    /// `registries` are those that its scripts may read with a credential. A fork without one gets none of their packages.
    pub fn of(
        slot: &Slot,
        reviewer: &Reviewer,
        source: &Source,
        supplier: &dyn Supplier,
        registries: &[Url],
        setting: &str,
    ) -> Option<Self> {
        let setting = (setting, registries, build());
        let merge_base = Some(&source.manifest().commits.merge_base).filter(|commit| !commit.is_empty());
        match slot {
            Slot::Install(side) => {
                let install = install_digest(reviewer, source, supplier, *side)?;
                Some(Self { name: digest(&("install", setting, install), 64), versions: vec!["any".to_owned()] })
            }
            Slot::Keep(side) => {
                let install = install_digest(reviewer, source, supplier, Side::Base)?;
                // What was built on other dependencies could pass for up to date.
                if *side == Side::Head && install_digest(reviewer, source, supplier, Side::Head)? != install {
                    return None;
                }
                let versions = source.merge_base_and_ancestors(ANCESTORS).ok().filter(|found| !found.is_empty())?;
                Some(Self { name: digest(&("keep", setting, reviewer, install), 64), versions })
            }
            Slot::BaseResult(name) => {
                let name = digest(&("result", setting, reviewer, name, merge_base?), 64);
                Some(Self { name, versions: vec!["any".to_owned()] })
            }
        }
    }
}

/// The input files enter as the very stream that the install is given.
fn install_digest(reviewer: &Reviewer, source: &Source, supplier: &dyn Supplier, side: Side) -> Option<Digest> {
    let mut inputs = Digesting::new(std::io::sink());
    let checkout = Checkout::inputs(side);
    checkout.write(source, reviewer, &checkout.gather(source, reviewer, supplier).ok()?, &mut inputs).ok()?;
    // Only what cannot reach the install is left out, so that reviewers which differ in that share it.
    let config = WorkspaceConfig { setup: None, keep: vec![], resources: None, ..reviewer.workspace.clone()? };
    Some(digest(&(config, reviewer.folder_prefix(), inputs.finish()), 64))
}

/// Tells two builds of one version apart.
pub fn build() -> String {
    let program = env::current_exe().and_then(fs::metadata);
    format!("{:?}", program.map(|program| (program.len(), program.modified().ok())).ok())
}
