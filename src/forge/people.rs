//! Asks the forge whether the code owners are among those who approve.

use std::collections::BTreeMap;

use super::{Forge, Result};
use crate::review::pull::codeowners::{self, Owner};
use crate::review::text::some_of;

/// The first approval that is still missing, in words. Any approver will do for a path that no one owns.
pub async fn lacking_approval(
    forge: &dyn Forge,
    codeowners: &str,
    paths: Vec<String>,
    approvers: &[String],
) -> Result<Option<String>> {
    let owners = codeowners::owners(forge.address().forge, codeowners, &paths);
    // One path stands for all that have the same owners.
    let owned: BTreeMap<_, _> = owners.into_iter().zip(paths).filter(|(owners, _)| !owners.is_empty()).collect();
    for (owners, path) in owned {
        if !has_one_of(forge, &owners, approvers).await? {
            return Ok(Some(format!("an approval of {path} from one of {}.", some_of(&owners))));
        }
    }
    Ok(None)
}

async fn has_one_of(forge: &dyn Forge, owners: &[String], approvers: &[String]) -> Result<bool> {
    for owner in owners {
        for login in approvers {
            if forge.is_owner(Owner::parse(owner), login).await? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
