//! The few fields of GitLab's objects that the gate reads.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::review::ids::CommitId;
use crate::review::pull::{self, Body};

/// GitLab can save a new note twice. No one reads and edits it in so short a time.
const SAVING: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: i64,
    pub username: String,
}

#[derive(Clone, Deserialize)]
pub struct Project {
    pub id: i64,
    /// Absent while the repository is empty.
    pub default_branch: Option<String>,
    pub only_allow_merge_if_pipeline_succeeds: Option<bool>,
    pub allow_merge_on_skipped_pipeline: Option<bool>,
    /// Absent in the Free tier.
    pub merge_trains_enabled: Option<bool>,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: Tip,
    pub protected: bool,
}

#[derive(Clone, Deserialize)]
pub struct Tip {
    pub id: CommitId,
}

#[derive(Clone, Deserialize)]
pub struct MergeRequest {
    pub iid: u32,
    state: String,
    draft: bool,
    title: String,
    description: Body,
    author: Option<User>,
    source_branch: String,
    target_branch: String,
    /// Absent once a fork is deleted.
    source_project_id: Option<i64>,
    target_project_id: i64,
    /// Absent for a moment after it is opened.
    pub sha: Option<CommitId>,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    merge_user: Option<User>,
    merge_commit_sha: Option<CommitId>,
    squash_commit_sha: Option<CommitId>,
    detailed_merge_status: Option<String>,
    /// This and the next are in no list.
    pub head_pipeline: Option<Pipeline>,
    pub diff_refs: Option<DiffRefs>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DiffRefs {
    base_sha: Option<CommitId>,
    start_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
}

#[derive(Clone, Deserialize)]
pub struct Pipeline {
    pub id: i64,
    pub project_id: i64,
    pub sha: CommitId,
    #[serde(rename = "ref")]
    pub reference: String,
}

/// A merge request's place in a merge train.
#[derive(Clone, Deserialize)]
pub struct Car {
    pub merge_request: Numbered,
    /// Absent until its turn comes.
    pub pipeline: Option<Pipeline>,
    pub target_branch: String,
}

#[derive(Clone, Deserialize)]
pub struct Numbered {
    pub iid: u32,
}

#[derive(Clone, Deserialize)]
pub struct Described {
    pub description: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Note {
    pub id: i64,
    #[serde(rename = "type")]
    kind: Option<String>,
    author: Option<User>,
    pub body: Body,
    /// Whether GitLab wrote it, to tell of an event.
    pub system: bool,
    pub created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct StateEvent {
    pub state: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub iid: u32,
    author: Option<User>,
    description: Body,
}

impl MergeRequest {
    /// It is locked while it is being merged.
    pub fn is_open(&self) -> bool {
        matches!(self.state.as_str(), "opened" | "locked")
    }
}

impl Note {
    pub fn is_on_a_line(&self) -> bool {
        self.kind.as_deref() == Some("DiffNote")
    }
}

impl From<User> for pull::User {
    fn from(user: User) -> Self {
        static OF_AN_ACCESS_TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(project|group)_[0-9]+_bot").expect("the pattern compiles"));
        Self { is_bot: OF_AN_ACCESS_TOKEN.is_match(&user.username), login: user.username }
    }
}

impl From<MergeRequest> for pull::PullDetail {
    fn from(wire: MergeRequest) -> Self {
        let is_open = wire.is_open();
        let head = wire.sha.unwrap_or_default();
        // A fast-forward makes no commit of its own.
        let landed = wire.merge_commit_sha.or(wire.squash_commit_sha).unwrap_or_else(|| head.clone());
        let pull = pull::Pull {
            number: wire.iid,
            is_open,
            is_draft: wire.draft,
            author: wire.author.map(|user| user.username),
            base: wire.target_branch,
            head: pull::Head { branch: wire.source_branch, commit: head, repository: wire.source_project_id },
            is_from_fork: wire.source_project_id != Some(wire.target_project_id),
            updated_at: wire.updated_at,
            merged: wire.merged_at.map(|at| pull::Merged { commit: landed, at }),
        };
        Self {
            pull,
            title: wire.title,
            description: wire.description.start,
            merged_by: wire.merge_user.map(|user| user.username),
            is_mergeable: wire.detailed_merge_status.as_deref() == Some("mergeable"),
        }
    }
}

impl From<MergeRequest> for pull::Pull {
    fn from(wire: MergeRequest) -> Self {
        pull::PullDetail::from(wire).pull
    }
}

impl From<Note> for pull::Comment {
    fn from(Note { id, author, body, created_at, updated_at, .. }: Note) -> Self {
        let is_edited = created_at.duration_until(updated_at) > SAVING;
        let updated_at = if is_edited { updated_at } else { created_at };
        Self { id, user: author.map(Into::into), body, created_at, updated_at }
    }
}

impl From<Issue> for pull::Issue {
    fn from(Issue { iid, author, description }: Issue) -> Self {
        Self { number: iid, user: author.map(Into::into), body: description }
    }
}
