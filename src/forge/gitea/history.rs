//! What a merged pull request brought. Gitea notes only the last commit of it.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Gitea, types};
use crate::forge::Result;
use crate::review::ids::CommitId;
use crate::review::pull::{Pull, PullDetail};

/// Each costs a call. The earlier commits of a longer rebase are taken to belong to no pull request.
const REBASED_COMMITS: usize = 50;
const BRIEFLY: &str = "stat=false&verification=false&files=false";

#[derive(Clone, Deserialize)]
struct Ref {
    object: Object,
}

#[derive(Clone, Deserialize)]
struct Object {
    sha: CommitId,
}

#[derive(Clone, Deserialize)]
struct Commit {
    commit: Written,
}

/// What a rebase keeps of a commit.
#[derive(Clone, PartialEq, Deserialize)]
struct Written {
    author: Author,
    message: String,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Author {
    email: String,
    date: Timestamp,
}

impl Gitea {
    /// The pull request itself names its branch's tip, which can move on after the merge.
    pub(super) async fn merged_head(&self, number: u32) -> Result<Option<CommitId>> {
        let found: Option<Vec<Ref>> = self.client.find(&format!("git/refs/pull/{number}/")).await?;
        Ok(found.into_iter().flatten().next().map(|found| found.object.sha))
    }

    /// `later` are the commits after this one, oldest first.
    pub(super) async fn pull_that_brought(&self, commit: &CommitId, later: &[CommitId]) -> Result<Option<Pull>> {
        if let Some(pull) = self.pull_ending_in(commit).await? {
            return Ok(Some(pull));
        }
        for (index, last) in later.iter().enumerate().take(REBASED_COMMITS) {
            let Some(pull) = self.pull_ending_in(last).await? else { continue };
            // Newest first.
            let own: Vec<Commit> = self.client.list(&format!("pulls/{}/commits?{BRIEFLY}", pull.number)).await?;
            let (Some(own_last), Some(own_earlier)) = (own.first(), own.get(index + 1)) else { return Ok(None) };
            // A squash or a merge commit is written anew, and brings no commit before it.
            let was_rebased = self.written(last).await? == own_last.commit;
            let is_its_own = self.written(commit).await? == own_earlier.commit;
            return Ok((was_rebased && is_its_own).then_some(pull));
        }
        Ok(None)
    }

    async fn pull_ending_in(&self, commit: &CommitId) -> Result<Option<Pull>> {
        let found: Option<types::Pull> = self.client.find(&format!("commits/{commit}/pull")).await?;
        Ok(found.map(|pull| PullDetail::from(pull).pull))
    }

    async fn written(&self, commit: &CommitId) -> Result<Written> {
        Ok(self.client.get::<Commit>(&format!("git/commits/{commit}?{BRIEFLY}")).await?.commit)
    }
}
