//! Finds the branch that a local change will be merged into.

use std::collections::BTreeMap;
use std::path::Path;

use super::Git;
use super::repository::{GitRepository, NamedCommit};
use crate::review::ids::CommitId;
use crate::source::{Error, Result, git};

const USUAL_NAMES: [&str; 7] = ["main", "master", "trunk", "develop", "development", "dev", "default"];

/// The base branch, here and at the remote. At least one is there.
pub struct BaseBranch {
    /// Without the name of a remote.
    pub name: String,
    pub local: Option<NamedCommit>,
    pub remote: Option<NamedCommit>,
}

struct Ref {
    id: CommitId,
    /// Where a symbolic ref points.
    target: String,
    upstream: String,
}

impl BaseBranch {
    /// That of the checkout that holds `folder`, if it can be told.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        match Self::find(&GitRepository::around(folder)?) {
            Err(Error::NoBase) => Ok(None),
            found => found.map(Some),
        }
    }

    pub(in crate::source) fn find(repository: &GitRepository) -> Result<Self> {
        let refs = refs(repository)?;
        let named = |name: &str| {
            let short = name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("refs/remotes/"))?;
            Some(NamedCommit { name: short.to_owned(), id: refs.get(name)?.id.clone() })
        };
        let mut remotes: Vec<_> =
            refs.keys().filter_map(|name| name.strip_prefix("refs/remotes/")?.split('/').next()).collect();
        remotes.dedup();
        // In a fork, `upstream` is the project and `origin` a copy that lags it.
        remotes.sort_by_key(|&remote| (remote != "upstream", remote != "origin"));
        let default_of = |remote: &&str| {
            let prefix = format!("refs/remotes/{remote}/");
            refs.get(&format!("{prefix}HEAD"))?.target.strip_prefix(&prefix)
        };
        let only_branch = refs.keys().next().filter(|_| refs.len() == 1).and_then(|n| n.strip_prefix("refs/heads/"));
        for name in remotes.iter().filter_map(default_of).chain(USUAL_NAMES).chain(only_branch) {
            let local = format!("refs/heads/{name}");
            let tracked = refs.get(&local).and_then(|local| named(&local.upstream));
            let remote = remotes.iter().find_map(|remote| named(&format!("refs/remotes/{remote}/{name}")));
            let base = Self { name: name.to_owned(), local: named(&local), remote: remote.or(tracked) };
            if base.local.is_some() || base.remote.is_some() {
                return Ok(base);
            }
        }
        Err(Error::NoBase)
    }

    /// The local branch only if it is ahead and is not the one under review, whose unpushed commits are the change.
    pub(in crate::source) fn for_work_on(
        self,
        branch: Option<&str>,
        repository: &GitRepository,
    ) -> Result<NamedCommit> {
        match (self.local, self.remote) {
            (Some(local), Some(remote)) => {
                let other = branch.is_some_and(|branch| branch != local.name);
                let ahead = other && local.id != remote.id && repository.is_ancestor(&remote.id, &local.id)?;
                Ok(if ahead { local } else { remote })
            }
            (local, remote) => local.or(remote).ok_or(Error::NoBase),
        }
    }
}

fn refs(repository: &GitRepository) -> Result<BTreeMap<String, Ref>> {
    let format = "--format=%(refname) %(objectname) %(symref) %(upstream)";
    let output = repository.git().args(["for-each-ref", format, "refs/heads", "refs/remotes"]).run()?;
    let parse = |line: &str| {
        let mut fields = line.split(' ').map(str::to_owned);
        let mut next = || fields.next().unwrap_or_default();
        (next(), Ref { id: next().into(), target: next(), upstream: next() })
    };
    Ok(git::line(&output).lines().map(parse).collect())
}
