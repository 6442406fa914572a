//! The servers that hold pull requests, behind one trait. No REST path or wire string leaves this folder.

mod address;
mod client;
mod error;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod organization;
pub mod people;
mod status;
pub mod text;
pub mod user;
pub mod webhook;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

pub use self::address::Address;
pub use self::client::Pace;
pub use self::error::{Error, Fault, Result};
use crate::review::ids::CommitId;
use crate::review::pull::check::Check;
use crate::review::pull::codeowners::Owner;
use crate::review::pull::queue::QueueGroup;
use crate::review::pull::{Comment, ForgeKind, Issue, MergeMethod, Pull, PullDetail, Review};
use crate::review::round::checks::OtherCheck;
use crate::review::verdict::Verdict;

/// It has no `Debug`, so it cannot end in a log.
#[derive(Clone, Copy)]
pub enum Login<'a> {
    App(github::App<'a>),
    Token(&'a str),
    /// The token of a job in GitHub Actions.
    Job(&'a str),
}

/// Signs in. It fails unless the account can report on the repository.
pub async fn open(address: &Address, login: Login<'_>, pace: Pace) -> Result<Arc<dyn Forge>> {
    Ok(match (address.forge, login) {
        (ForgeKind::GitHub, Login::App(app)) => Arc::new(github::GitHub::with_app(address, app, pace).await?),
        (ForgeKind::GitHub, Login::Token(token)) => Arc::new(github::GitHub::with_token(address, token, pace).await?),
        (ForgeKind::GitHub, Login::Job(token)) => Arc::new(github::GitHub::in_a_job(address, token, pace).await?),
        (ForgeKind::Gitea, Login::Token(token) | Login::Job(token)) => {
            Arc::new(gitea::Gitea::with_token(address, token, pace).await?)
        }
        (ForgeKind::GitLab, Login::Token(token) | Login::Job(token)) => {
            Arc::new(gitlab::GitLab::with_token(address, token, pace).await?)
        }
        (forge, Login::App(_)) => return Err(Fault::only_github_has_apps().at(forge)),
    })
}

/// One repository, as one account sees it.
///
/// Every read asks the server, and gives a list whole or not at all. No call is repeated here: after an error, a write
/// may or may not have happened, and the caller reads again.
#[async_trait]
pub trait Forge: Send + Sync {
    fn address(&self) -> &Address;
    /// The login that our comments bear.
    fn account(&self) -> &str;
    /// Fails if the account can report, but lacks a right that the operator needs besides.
    fn check_rights_to_gate(&self) -> Result<()> {
        Ok(())
    }

    async fn default_branch(&self) -> Result<String>;
    async fn branch_names(&self) -> Result<Vec<String>>;
    /// `None` if there is no such branch.
    async fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>>;
    /// What a merge into the branch needs of us. `check` is our check's name.
    async fn protection(&self, branch: &str, check: &str) -> Result<Protection>;

    /// Whether this person can push to the repository now.
    async fn may_write(&self, login: &str) -> Result<bool>;
    async fn is_owner(&self, owner: Owner<'_>, login: &str) -> Result<bool>;

    /// Pages shift while they are read, so one that is open can be missing.
    async fn open_pulls(&self) -> Result<Vec<Pull>>;
    async fn pull(&self, number: u32) -> Result<Option<PullDetail>>;
    async fn queue_groups(&self) -> Result<Vec<QueueGroup>>;
    /// The id of the latest reopening or retargeting, or 0.
    async fn last_restart(&self, number: u32) -> Result<i64>;
    /// The pull requests that may have put this commit on a branch. `later` are the commits after it, oldest first.
    async fn pulls_of_commit(&self, commit: &CommitId, later: &[CommitId]) -> Result<Vec<Pull>>;
    /// The whole of it.
    async fn description(&self, number: u32) -> Result<String>;
    async fn set_description(&self, number: u32, text: &str) -> Result<()>;
    /// Merges this head and no other, through the base's merge queue if it has one.
    async fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<MergeOutcome>;

    /// Oldest first.
    async fn comments(&self, number: u32) -> Result<Vec<Comment>>;
    async fn add_comment(&self, number: u32, text: &str) -> Result<()>;
    async fn edit_comment(&self, number: u32, id: i64, text: &str) -> Result<()>;
    /// Has one comment say this, with as few writes as can be.
    async fn keep_comment(&self, number: u32, earlier: Option<&Comment>, text: &str) -> Result<()> {
        match earlier {
            Some(comment) if comment.body.is(text) => Ok(()),
            Some(comment) => self.edit_comment(number, comment.id, text).await,
            None => self.add_comment(number, text).await,
        }
    }

    /// Oldest first.
    async fn reviews(&self, number: u32) -> Result<Vec<Review>>;
    async fn approve(&self, pull: &Pull, text: &str) -> Result<()>;
    async fn withdraw_approval(&self, number: u32, review: i64, why: &str) -> Result<()>;

    /// At least ours.
    async fn line_comments(&self, number: u32) -> Result<Vec<Comment>>;
    /// As one review of the head. Comments that the forge cannot place are left out.
    async fn add_line_comments(&self, pull: &Pull, text: &str, comments: &[LineComment]) -> Result<()>;
    async fn edit_line_comment(&self, number: u32, id: i64, text: &str) -> Result<()>;
    /// Resolves the thread that the comment began, or opens it again, where the forge lets this account do so.
    async fn set_resolved(&self, number: u32, comment: i64, is_resolved: bool) -> Result<()>;

    /// Whether a check stays on its commit once it is posted. If not, it must be looked at again and again.
    fn keeps_checks(&self) -> bool {
        true
    }
    /// `None` also if the forge has dropped the commit.
    async fn own_check(&self, name: &str, head: &CommitId) -> Result<Option<PostedCheck>>;
    /// Whether posting `check` would say nothing new.
    fn shows(&self, posted: &PostedCheck, check: &Check) -> bool {
        status::shows(posted, check)
    }
    /// `posted` is what it replaces. `details` is Markdown, for a forge that has a place for it.
    async fn post_check(
        &self,
        name: &str,
        head: &CommitId,
        posted: Option<&PostedCheck>,
        check: &Check,
        details: &str,
    ) -> Result<()>;
    /// Where each of these stands, in their order.
    async fn other_checks(&self, names: &[String], head: &CommitId) -> Result<Vec<OtherCheck>>;
    /// What the check of this name says, whoever posted it. `None` while it is absent or pending.
    async fn readiness(&self, name: &str, head: &CommitId) -> Result<Option<Readiness>>;
    /// At most `most` of the failed checks, apart from the one named `except`.
    async fn failed_jobs(&self, head: &CommitId, except: &str, most: usize) -> Result<Vec<FailedJob>>;

    /// Open and closed. With `since`, only those that changed after it.
    async fn own_issues(&self, since: Option<Timestamp>) -> Result<Vec<Issue>>;
    /// Gives its number.
    async fn open_issue(&self, title: &str, text: &str) -> Result<u32>;
    /// False if the issue is gone.
    async fn edit_issue(&self, number: u32, text: &str, is_open: bool) -> Result<bool>;
}

/// A forge whose settings our account can change, if it administers the repository.
#[async_trait]
pub trait Administer: Forge {
    /// Has merges into a branch, or those that a pattern names, need the check or our approval too. It loosens nothing.
    async fn protect(&self, branch: &str, check: &str, with_approval: bool) -> anyhow::Result<()>;
    /// Replaces any webhook to this URL.
    async fn set_webhook(&self, url: &str, secret: &str) -> Result<()>;
    /// The teams that write code here, and whose members this account cannot see.
    async fn hidden_teams(&self) -> Result<Vec<String>> {
        Ok(vec![])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protection {
    pub requires_check: bool,
    /// Whether the forge could take the check from us alone, and is not set to.
    pub is_unpinned: bool,
    /// Whether the forge heeds the check only once it is there.
    pub passes_without_check: bool,
    /// Whether a merge needs our account's approval of the very head, for which no other person's will do.
    /// `None` if the forge does not tell.
    pub requires_our_approval: Option<bool>,
}

#[derive(Debug, PartialEq)]
pub enum MergeOutcome {
    Merged,
    Queued,
    /// It may work at the next try, with no change to the pull request.
    NotYet,
    /// It will not work until the pull request changes.
    Refused(String),
}

pub struct LineComment {
    pub path: String,
    pub line: u32,
    pub text: String,
}

/// Our check as the forge has it.
#[derive(Debug)]
pub struct PostedCheck {
    id: i64,
    state: String,
    /// Names the run.
    label: String,
}

/// What the check says of one head.
#[derive(Debug)]
pub struct Readiness {
    pub verdict: Verdict,
    pub text: String,
}

#[derive(Debug)]
pub struct FailedJob {
    pub name: String,
    /// Where the forge has no log, the check's own summary. It is not yet masked.
    pub log: String,
}

impl PostedCheck {
    pub fn is_green(&self) -> bool {
        self.state == "success"
    }

    pub fn is_pending(&self) -> bool {
        self.state == "pending"
    }
}
