//! What a run and a record say of their pull request.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names;
use crate::review::ids::CommitId;
use crate::review::pull::{ForgeKind, SeenHead};
use crate::review::round::checks::OtherCheck;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

/// A pull request of a bound repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequestRef {
    /// The name of a ReviewRepository in this namespace.
    #[schemars(length(min = 1, max = 253), regex(pattern = names::OBJECT_NAME_PATTERN))]
    pub repository_ref: String,
    /// The pull request's number.
    #[schemars(range(min = 1))]
    pub number: u32,
    /// Reviews this merge-queue group of the pull request instead: refs/heads/gh-readonly-queue/BASE/pr-NUMBER-COMMIT, or refs/merge-requests/NUMBER/train.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub merge_group: Option<String>,
}

/// What the operator found at the forge. The run's author has no say in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PullRequestStatus {
    /// The repository's URL.
    pub url: String,
    /// The kind of server. Absent for GitHub.
    #[serde(skip_serializing_if = "ForgeKind::is_default")]
    pub forge: ForgeKind,
    /// The binding's mode: Enforce or Observe.
    pub mode: super::Mode,
    /// The base branch.
    pub base: String,
    /// The head commit.
    pub head: CommitId,
    /// The binding's ReviewPolicy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_ref: Option<String>,
    /// Whether its scripts may read private registries. A fork's may only if the binding says so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uses_registries: bool,
    /// The pull request's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The start of its description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// For a merge-queue group, the decisions on the pull requests that it contains.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<Waiver>,
    /// Where each of gate.requireChecks stands on the head.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<OtherCheck>,
    /// Whether one of them kept the verdict from Pass. A further round starts once all have passed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held_by_checks: bool,
    /// The change's tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// Whether the tier and the verdict allow a merge with no person.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub auto_merge: bool,
}

/// The pull request that a ledger belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequestRecord {
    #[serde(flatten)]
    pub reference: PullRequestRef,
    /// The id of the last reopening or retargeting that has had its run, or 0. Absent while a run is due.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_event: Option<i64>,
    /// The id of the last comment whose command has been dealt with.
    #[serde(default)]
    pub last_comment: i64,
    /// Its head, and what had been said before that head was seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_head: Option<SeenHead>,
    /// Who approved the current run's head with `/reviewrun approve`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    /// The head that its tier has added to a merge queue. No head is added twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued_head: Option<CommitId>,
    /// When it was seen closed, merged or moved to another base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub closed_at: Option<Timestamp>,
    /// Its merge, which ends the ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
}

/// How a pull request was merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Merge {
    /// The commit that it put on the base.
    pub commit: CommitId,
    /// Who merged it.
    pub by: String,
    /// When.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The verdict on its head at that moment. Absent if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

impl PullRequestRef {
    pub fn head_ref(&self, forge: ForgeKind) -> String {
        self.merge_group.clone().unwrap_or_else(|| forge.head_ref(self.number))
    }
}

impl PullRequestRecord {
    /// Whether it was merged with a Pass.
    pub fn passed(&self) -> bool {
        self.merge.as_ref().is_some_and(|merge| merge.verdict == Some(Verdict::Pass))
    }
}
