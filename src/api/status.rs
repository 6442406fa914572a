//! What the operator says about a run. It is also all that the operator remembers.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::change::Commits;
use crate::review::conclusion::ReviewerRow;
use crate::review::finding::{Counts, Finding};
use crate::review::ids::Digest;
use crate::review::outcome::Cause;
use crate::review::outcome::cost::Cost;
use crate::review::policy::Policy;
use crate::review::reason::Reason;
use crate::review::record::terms::Terms;
use crate::review::verdict::Verdict;

/// How far the run has come, and what it found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewRunStatus {
    /// The generation that the operator last saw, or -1 before it has seen the run.
    #[serde(default = "unseen")]
    pub observed_generation: i64,
    /// Pass, MustFix, NeedsHuman, Inconclusive or Cancelled. Once set it never changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Authorized, Isolated, one for each reviewer, Complete, Ready, Published, CleanedUp, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Settled reviewers over all reviewers, such as 2/3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    /// The pull request as the operator found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<super::PullRequestStatus>,
    /// The commits under review, fixed before any pod exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// The whole resolved policy, fixed before any pod exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// Where that policy came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy_source: Option<String>,
    /// The base and the policy that the run chose. It closes no finding that was raised under another choice.
    #[serde(default, skip_serializing_if = "Terms::are_the_targets")]
    pub terms: Terms,
    /// The change's ReviewRecord.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// The round's number in the change's ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// The namespace that holds, or held, the reviewers' pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
    /// A row for each reviewer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<ReviewerStatus>,
    /// All open findings, by severity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// How many of them block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocking: Option<u32>,
    /// The model calls of this run, and their tokens.
    #[serde(default, skip_serializing_if = "Cost::is_empty")]
    pub cost: Cost,
    /// The worst findings. The reports list more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// How many open findings that list leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings_omitted: Option<u32>,
    /// Why the verdict is not Pass, weightiest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// The waivers, excuses and approvals that the verdict rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Changed files that no reviewer covered. At most 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// A digest of the waivers that held at the verdict. When they change, a further round starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waivers: Option<Digest>,
    /// The run that was started because the waivers changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub followed_by: Option<String>,
    /// When the verdict was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub completed_at: Option<Timestamp>,
}

fn unseen() -> i64 {
    -1
}

/// One reviewer's part in the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewerStatus {
    #[serde(flatten)]
    pub row: ReviewerRow,
    /// A digest of all that its outcome depends on. A complete outcome with the same inputs is reused.
    pub inputs: Digest,
    /// Why each earlier attempt was given up. The present attempt's number is one more than their number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retried: Vec<Reason>,
    /// The UID of the present attempt's pod. The gateway serves no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_uid: Option<String>,
    /// The ReviewReport that holds its outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// Why it will never report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Cause>,
}

impl ReviewerStatus {
    pub fn attempt(&self) -> usize {
        self.retried.len() + 1
    }

    pub fn pod_name(&self) -> String {
        format!("{}-{}", self.row.name, self.attempt())
    }
}
