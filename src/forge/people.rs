//! Asks the forge whether the code owners are among those who approve.

use std::collections::BTreeMap;

use super::{Forge, Result};
use crate::review::pull::codeowners::{self, Owner, Requirement};
use crate::review::text::some_of;

/// The first approval that is still missing, in words. Any approver will do for a path that no one owns.
pub async fn lacking_approval(
    forge: &dyn Forge,
    codeowners: &str,
    paths: Vec<String>,
    approvers: &[String],
) -> Result<Option<String>> {
    // One path stands for all that need the same.
    let mut needed = BTreeMap::new();
    for (requirements, path) in
        codeowners::requirements(forge.address().forge, codeowners, &paths).into_iter().zip(&paths)
    {
        needed.extend(requirements.into_iter().map(|requirement| (requirement, path)));
    }
    for (Requirement { owners, approvals }, path) in needed {
        let mut given = 0;
        for login in approvers {
            given += usize::from(is_among(forge, &owners, login).await?);
        }
        if given < approvals {
            let owners = some_of(&owners);
            return Ok(Some(match approvals {
                1 => format!("an approval of {path} from one of {owners}."),
                _ => format!("{approvals} approvals of {path} from among {owners}."),
            }));
        }
    }
    Ok(None)
}

async fn is_among(forge: &dyn Forge, owners: &[String], login: &str) -> Result<bool> {
    for owner in owners {
        if forge.is_owner(Owner::parse(owner), login).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
