//! The few fields of GitHub's objects that the gate reads. They are cached, so they stay small.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::review::digest::digest;
use crate::review::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: String,
    pub email: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Permission {
    pub permission: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Membership {
    pub state: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u32,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub user: Option<User>,
    pub head: Side,
    /// Its `sha` is neither the branch's tip nor the merge base.
    pub base: Side,
    pub updated_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    pub merge_commit_sha: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// Absent once a fork is deleted.
    pub repo: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Id {
    pub id: i64,
}

/// A pull request read by itself.
#[derive(Clone, Debug, Deserialize)]
pub struct PullDetail {
    #[serde(flatten)]
    pub pull: Pull,
    pub title: String,
    pub body: Body,
    pub merged_by: Option<User>,
    #[serde(default)]
    pub mergeable_state: String,
}

/// The start of a text, and enough to tell whether it equals another.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub start: String,
    digest: String,
}

/// In the conversation, or on a line.
#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    pub id: i64,
    pub user: Option<User>,
    pub body: Body,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    pub id: i64,
    pub user: Option<User>,
    pub body: Body,
    pub state: String,
    pub commit_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct IssueEvent {
    pub id: i64,
    pub event: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u32,
    pub user: Option<User>,
    pub body: Body,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Ref {
    #[serde(rename = "ref")]
    pub name: String,
    pub object: Commit,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Commit {
    pub sha: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot"
    }
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_from_fork(&self) -> bool {
        self.head.repo != self.base.repo
    }

    pub fn is_by(&self, login: &str) -> bool {
        self.user.as_ref().is_some_and(|author| author.login.eq_ignore_ascii_case(login))
    }
}

impl Body {
    const START_BYTES: usize = 4096;

    pub fn new(whole: &str) -> Self {
        Self { start: text::head(whole, Self::START_BYTES), digest: digest(whole.trim(), 16) }
    }

    pub fn is(&self, whole: &str) -> bool {
        self.digest == Self::new(whole).digest
    }
}

impl<'de> Deserialize<'de> for Body {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self::new(&Option::<String>::deserialize(input)?.unwrap_or_default()))
    }
}

impl Ref {
    pub const QUEUES: &str = "heads/gh-readonly-queue/";

    /// The base branch and the pull request of a merge-queue group.
    pub fn merge_group(&self) -> Option<(&str, u32)> {
        let (base, rest) = self.name.strip_prefix("refs/")?.strip_prefix(Self::QUEUES)?.rsplit_once("/pr-")?;
        Some((base, rest.split_once('-')?.0.parse().ok()?))
    }
}
