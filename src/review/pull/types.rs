//! What a forge says of a pull request, in words that fit every forge.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::review::digest::digest;
use crate::review::ids::{CommitId, Digest};
use crate::review::text;

/// The kind of server that holds a repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ForgeKind {
    #[default]
    GitHub,
    Gitea,
    GitLab,
}

/// How a pull request's commits reach its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub login: String,
    pub is_bot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pull {
    pub number: u32,
    pub is_open: bool,
    pub is_draft: bool,
    /// Absent once the account is deleted.
    pub author: Option<String>,
    /// The base branch.
    pub base: String,
    pub head: Head,
    /// Whether the head is outside the repository's own branches, so that it took no write access to push it.
    pub is_from_fork: bool,
    pub updated_at: Timestamp,
    pub merged: Option<Merged>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Head {
    pub branch: String,
    pub commit: CommitId,
    /// The id of the repository that holds the branch. Absent once a fork is deleted, and where there is no branch.
    pub repository: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Merged {
    /// The commit that it put on the base.
    pub commit: CommitId,
    pub at: Timestamp,
}

/// A pull request read by itself.
#[derive(Clone, Debug, Serialize)]
pub struct PullDetail {
    pub pull: Pull,
    pub title: String,
    /// Only its start.
    pub description: String,
    pub merged_by: Option<String>,
    /// False while the forge knows that it would refuse a merge.
    pub is_mergeable: bool,
}

/// A pull request's head, as the operator first saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SeenHead {
    /// The commit.
    pub commit: CommitId,
    /// The id of the newest comment at that moment, or 0.
    pub last_comment: i64,
    /// The id of the newest review at that moment, or 0.
    pub last_review: i64,
    /// Whether a maintainer has let this head of a fork run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
}

/// The start of a text, and enough to tell whether it equals another.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub start: String,
    digest: Digest,
}

/// In the conversation, or on a line. A later one has a greater id.
#[derive(Clone, Debug)]
pub struct Comment {
    pub id: i64,
    pub user: Option<User>,
    pub body: Body,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub id: i64,
    pub user: Option<User>,
    pub body: Body,
    pub state: ReviewState,
    pub commit: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Dismissed,
    /// It takes no side, or is not yet submitted.
    Commented,
}

#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u32,
    pub user: Option<User>,
    pub body: Body,
}

impl ForgeKind {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// As in its command and its webhook's path.
    pub fn lowercase(self) -> String {
        self.to_string().to_lowercase()
    }

    /// Where git has a pull request's head, even if its branch is in a fork.
    pub fn head_ref(self, number: u32) -> String {
        match self {
            Self::GitHub | Self::Gitea => format!("refs/pull/{number}/head"),
            Self::GitLab => format!("refs/merge-requests/{number}/head"),
        }
    }

    /// How a comment links to a pull request.
    pub fn mention(self, number: u32) -> String {
        match self {
            Self::GitHub | Self::Gitea => format!("#{number}"),
            Self::GitLab => format!("!{number}"),
        }
    }

    /// How a waiver names one of its users, such as `gitea:ann`.
    pub fn person(self, login: &str) -> String {
        format!("{}:{login}", self.lowercase())
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Pull {
    pub fn is_by(&self, login: &str) -> bool {
        self.author.as_ref().is_some_and(|author| author.eq_ignore_ascii_case(login))
    }
}

impl Body {
    /// A marker must fit in it.
    pub const START_BYTES: usize = 4096;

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
