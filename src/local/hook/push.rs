//! One ref on its way to a remote.

use std::path::Path;

use anyhow::ensure;

use crate::local::git;

pub struct Push {
    pub local_ref: String,
    pub commit: String,
    pub remote_ref: String,
    /// What the remote has there now.
    pub replaces: Option<String>,
}

impl Push {
    /// One line of the hook's input. `None` for a deletion, and for notes and the like, which hold no code.
    pub fn parse(line: &str) -> anyhow::Result<Option<Self>> {
        let fields: Vec<_> = line.trim_end().rsplitn(4, ' ').collect();
        let [replaces, remote_ref, commit, local_ref] = fields[..] else {
            ensure!(line.trim().is_empty(), "`{line}` is not what git gives a pre-push hook");
            return Ok(None);
        };
        let is_present = |id: &str| id.contains(|digit| digit != '0');
        if !is_present(commit) || remote_ref.starts_with("refs/notes/") {
            return Ok(None);
        }
        Ok(Some(Self {
            local_ref: local_ref.to_owned(),
            commit: commit.to_owned(),
            remote_ref: remote_ref.to_owned(),
            replaces: is_present(replaces).then(|| replaces.to_owned()),
        }))
    }

    /// The checked-out commit, as if it were pushed to the branch of the same name.
    pub fn of_head(root: &Path, remote: &str) -> Self {
        let branch = git::branch(root);
        let name = branch.as_ref().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let replaces = branch.and_then(|branch| git::commit(root, &format!("refs/remotes/{remote}/{branch}")));
        Self { local_ref: name.clone(), commit: "HEAD".to_owned(), remote_ref: name, replaces }
    }

    /// The branch that it writes at the remote.
    pub(super) fn remote_branch(&self) -> Option<&str> {
        self.remote_ref.strip_prefix("refs/heads/")
    }

    /// A name for `commit`. By its name a branch's ledger is found, even if other branches stand on the same commit.
    pub(super) fn head_name(&self, root: &Path, commit: &str) -> String {
        let name = match git::branch(root) {
            Some(branch) if self.local_ref == "HEAD" => format!("refs/heads/{branch}"),
            _ => self.local_ref.clone(),
        };
        if git::commit(root, &name).as_deref() == Some(commit) { name } else { commit.to_owned() }
    }
}
