//! The few fields of GitHub's objects that the gate reads. They are cached, so they stay small.

use jiff::Timestamp;
use serde::Deserialize;

use crate::review::ids::CommitId;
use crate::review::pull::queue::QueueGroup;
use crate::review::pull::{self, Body, ReviewState};

pub const QUEUES: &str = "heads/gh-readonly-queue/";

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    kind: String,
    pub email: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Permission {
    pub permission: String,
}

#[derive(Clone, Deserialize)]
pub struct Membership {
    pub state: String,
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    number: u32,
    state: String,
    #[serde(default)]
    draft: bool,
    user: Option<User>,
    head: Side,
    /// Its `sha` is neither the branch's tip nor the merge base.
    base: Side,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    merge_commit_sha: Option<CommitId>,
}

#[derive(Clone, Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: CommitId,
    /// Absent once a fork is deleted.
    repo: Option<Id>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Id {
    pub id: i64,
}

#[derive(Clone, Deserialize)]
pub struct PullDetail {
    #[serde(flatten)]
    pull: Pull,
    #[serde(default)]
    title: String,
    body: Body,
    merged_by: Option<User>,
    #[serde(default)]
    mergeable_state: String,
}

#[derive(Clone, Deserialize)]
pub struct Described {
    pub body: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    id: i64,
    user: Option<User>,
    body: Body,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Review {
    id: i64,
    user: Option<User>,
    body: Body,
    state: String,
    commit_id: Option<CommitId>,
}

#[derive(Clone, Deserialize)]
pub struct Event {
    pub id: i64,
    pub event: String,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub number: u32,
    user: Option<User>,
    body: Body,
}

#[derive(Clone, Deserialize)]
pub struct Ref {
    #[serde(rename = "ref")]
    name: String,
    object: Commit,
}

#[derive(Clone, Deserialize)]
pub struct Commit {
    pub sha: CommitId,
}

impl Ref {
    pub fn queue_group(&self) -> Option<QueueGroup> {
        let (base, rest) = self.name.strip_prefix("refs/")?.strip_prefix(QUEUES)?.rsplit_once("/pr-")?;
        let number = rest.split_once('-')?.0.parse().ok()?;
        Some(QueueGroup { name: self.name.clone(), number, base: base.to_owned(), head: self.object.sha.clone() })
    }
}

impl From<User> for pull::User {
    fn from(user: User) -> Self {
        Self { login: user.login, is_bot: user.kind == "Bot" }
    }
}

impl From<Pull> for pull::Pull {
    fn from(wire: Pull) -> Self {
        Self {
            number: wire.number,
            is_open: wire.state == "open",
            is_draft: wire.draft,
            author: wire.user.map(|user| user.login),
            is_from_fork: wire.head.repo != wire.base.repo,
            base: wire.base.branch,
            head: pull::Head {
                branch: wire.head.branch,
                commit: wire.head.sha,
                repository: wire.head.repo.map(|repository| repository.id),
            },
            updated_at: wire.updated_at,
            merged: wire.merged_at.zip(wire.merge_commit_sha).map(|(at, commit)| pull::Merged { commit, at }),
        }
    }
}

impl From<PullDetail> for pull::PullDetail {
    fn from(wire: PullDetail) -> Self {
        Self {
            pull: wire.pull.into(),
            title: wire.title,
            description: wire.body.start,
            merged_by: wire.merged_by.map(|user| user.login),
            is_mergeable: matches!(wire.mergeable_state.as_str(), "clean" | "unstable" | "has_hooks"),
        }
    }
}

impl From<Comment> for pull::Comment {
    fn from(Comment { id, user, body, created_at, updated_at }: Comment) -> Self {
        Self { id, user: user.map(Into::into), body, created_at, updated_at }
    }
}

impl From<Review> for pull::Review {
    fn from(wire: Review) -> Self {
        let state = match wire.state.as_str() {
            "APPROVED" => ReviewState::Approved,
            "CHANGES_REQUESTED" => ReviewState::ChangesRequested,
            "COMMENTED" | "PENDING" => ReviewState::Commented,
            _ => ReviewState::Dismissed,
        };
        Self { id: wire.id, user: wire.user.map(Into::into), body: wire.body, state, commit: wire.commit_id }
    }
}

impl From<Issue> for pull::Issue {
    fn from(Issue { number, user, body }: Issue) -> Self {
        Self { number, user: user.map(Into::into), body }
    }
}
