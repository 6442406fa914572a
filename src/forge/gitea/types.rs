//! The few fields of Gitea's objects that the gate reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::review::ids::CommitId;
use crate::review::pull::{self, Body, ReviewState};

#[derive(Clone, Deserialize)]
pub struct Settings {
    pub max_response_items: usize,
}

#[derive(Clone, Deserialize)]
pub struct User {
    id: i64,
    pub login: String,
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub permissions: Permissions,
}

#[derive(Clone, Deserialize)]
pub struct Permissions {
    pub admin: bool,
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Permission {
    pub permission: String,
}

#[derive(Clone, Deserialize)]
pub struct Team {
    pub id: i64,
    pub name: String,
    pub units_map: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: Tip,
    /// Empty if no rule protects it.
    pub effective_branch_protection_name: String,
}

#[derive(Clone, Deserialize)]
pub struct Tip {
    pub id: CommitId,
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    number: u32,
    state: String,
    draft: bool,
    title: String,
    body: Body,
    user: Option<User>,
    head: Side,
    base: Side,
    updated_at: Timestamp,
    /// It says only that there is no conflict.
    mergeable: bool,
    merged_at: Option<Timestamp>,
    merged_by: Option<User>,
    merge_commit_sha: Option<CommitId>,
}

#[derive(Clone, Deserialize)]
struct Side {
    /// The branch. Unlike `ref` it outlasts the branch's deletion.
    label: String,
    sha: CommitId,
    /// Below 1 once a fork is deleted.
    repo_id: i64,
}

#[derive(Clone, Deserialize)]
pub struct Described {
    pub body: String,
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
    pub id: i64,
    pub user: Option<User>,
    body: Body,
    state: String,
    dismissed: bool,
    commit_id: CommitId,
    pub comments_count: u32,
}

#[derive(Clone, Deserialize)]
pub struct Event {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub number: u32,
    user: Option<User>,
    body: Body,
}

impl From<User> for pull::User {
    fn from(user: User) -> Self {
        // The user of Gitea Actions, and the ghost of a deleted account.
        Self { login: user.login, is_bot: user.id < 1 }
    }
}

impl From<Pull> for pull::PullDetail {
    fn from(wire: Pull) -> Self {
        // Anyone who can read may push to `refs/for/BRANCH`. Such a head is in this repository, and on no branch.
        let has_branch = wire.head.repo_id > 0 && !wire.head.label.is_empty();
        let repository = has_branch.then_some(wire.head.repo_id);
        let pull = pull::Pull {
            number: wire.number,
            is_open: wire.state == "open",
            is_draft: wire.draft,
            author: wire.user.filter(|user| user.id > 0).map(|user| user.login),
            base: wire.base.label,
            head: pull::Head { branch: wire.head.label, commit: wire.head.sha, repository },
            is_from_fork: repository != Some(wire.base.repo_id),
            updated_at: wire.updated_at,
            merged: wire.merged_at.zip(wire.merge_commit_sha).map(|(at, commit)| pull::Merged { commit, at }),
        };
        let merged_by = wire.merged_by.map(|user| user.login);
        Self { pull, title: wire.title, description: wire.body.start, merged_by, is_mergeable: wire.mergeable }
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
            "APPROVED" | "REQUEST_CHANGES" if wire.dismissed => ReviewState::Dismissed,
            "APPROVED" => ReviewState::Approved,
            "REQUEST_CHANGES" => ReviewState::ChangesRequested,
            _ => ReviewState::Commented,
        };
        Self { id: wire.id, user: wire.user.map(Into::into), body: wire.body, state, commit: Some(wire.commit_id) }
    }
}

impl From<Issue> for pull::Issue {
    fn from(Issue { number, user, body }: Issue) -> Self {
        Self { number, user: user.map(Into::into), body }
    }
}
