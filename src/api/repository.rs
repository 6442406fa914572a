//! `ReviewRepository`: binds a repository at a forge.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{INTERVAL_PATTERN, names};
use crate::review::ids::{CommitId, Digest};
use crate::review::policy::{OWN_CHECK, duration};
use crate::review::pull::due::Waiting;
use crate::review::pull::{ForgeKind, MergeMethod};

/// Which repository to gate, and how. A credential must name its URL and this namespace.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewRepository", plural = "reviewrepositories")]
#[kube(namespaced, status = "ReviewRepositoryStatus", category = "reviews")]
#[kube(doc = "Binds a repository at a forge: a run for each push to a pull request, and the verdict sent back.")]
#[kube(printcolumn(name = "URL", type_ = "string", json_path = ".spec.url"))]
#[kube(printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(
    name = "Required",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="Required")].status"#
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewRepositorySpec {
    /// https://HOST/OWNER/NAME, where OWNER may have subgroups at GitLab. It cannot be changed.
    #[schemars(length(max = 512), regex(pattern = r"^https?://[^/@\s]+(/[-\w.]+){2,}/?$"))]
    pub url: String,
    /// The kind of server: GitHub, Gitea or GitLab. It cannot be changed.
    #[serde(default, skip_serializing_if = "ForgeKind::is_default")]
    pub forge: ForgeKind,
    /// The base branches to gate. `*` stands for a part of a name, and `**` for several. Default: the default branch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub branches: Vec<String>,
    /// The name of a ReviewPolicy in this namespace. Default: .reviewrun.yaml at the base's tip, else the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253), regex(pattern = names::OBJECT_NAME_PATTERN))]
    pub policy_ref: Option<String>,
    /// Enforce reports as `reviewrun`. Observe reports as `reviewrun-observe`, and never approves or merges.
    #[serde(default)]
    pub mode: Mode,
    /// Also approves each head that passes, for as long as it does. Others can set a commit status, but not give this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approve_passes: bool,
    /// Review, or Wait until the pull request is ready for review.
    #[serde(default)]
    pub drafts: Intake,
    /// Review, or Wait for `/reviewrun retry` from someone with write access.
    #[serde(default)]
    pub forks: Intake,
    /// Lets a fork's code read private registries with this namespace's credentials.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forks_may_use_registries: bool,
    /// Lets an author with write access waive, defer and approve on their own pull request.
    #[serde(default)]
    pub authors_may_decide: bool,
    /// What the issue that follows a merge lists: the Deferred findings, or All that are left.
    #[serde(default)]
    pub follow_up: FollowUp,
    /// How a tier with autoMerge is merged: merge, squash or rebase.
    #[serde(default)]
    pub merge_method: MergeMethod,
    /// How often to ask the forge what changed. At GitHub an unchanged answer costs no rate limit. Default: 30s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = INTERVAL_PATTERN))]
    pub poll_interval: Option<String>,
    /// Checks the gated branches on a schedule. `{}` takes the defaults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
}

/// Under which name the verdict is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Enforce,
    Observe,
}

/// Whether a kind of pull request is reviewed unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Intake {
    #[default]
    Review,
    Wait,
}

/// Which findings outlive a merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FollowUp {
    #[default]
    Deferred,
    All,
}

/// What is checked after the merge, and how often.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    /// How often to look for commits that came with no pull request merged with a Pass. Default: 1h.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = INTERVAL_PATTERN))]
    pub commits_every: Option<String>,
    /// Such commits that someone has looked at. They are no longer reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(max = 64), regex(pattern = "^[0-9a-f]{7,64}$")))]
    pub accepted: Vec<String>,
    /// A ReviewPolicy to run over every file of each gated branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253), regex(pattern = names::OBJECT_NAME_PATTERN))]
    pub policy_ref: Option<String>,
    /// How often to run that policy. Default: 24h.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = INTERVAL_PATTERN))]
    pub policy_every: Option<String>,
}

/// Whether the binding works, and what the audit found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReviewRepositoryStatus {
    /// The generation that the operator last saw, or -1 before it has seen the binding.
    pub observed_generation: i64,
    /// Ready, Required (by branch protection), Audited and Stalled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The account that reports to the forge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The gated branches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<BranchStatus>,
    /// The number of the issue that lists what the audit found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_issue: Option<u32>,
    /// A digest of that issue's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_digest: Option<Digest>,
}

/// One gated branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BranchStatus {
    /// The branch's name.
    pub name: String,
    /// The newest commit that the audit has passed. At first, the tip when the branch was bound.
    pub audited: CommitId,
    /// Its first-parent commits since then that belong to no pull request merged with a Pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ungated: Vec<CommitId>,
    /// The last finished ReviewRun over the whole branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// How many open findings that run has.
    pub finding_count: u32,
    /// The worst of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// Why that run did not review the whole branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

fn interval(given: Option<&String>, default_seconds: u64) -> Duration {
    let given = duration(given.map(String::as_str));
    given.unwrap_or(Duration::from_secs(default_seconds)).max(Duration::from_secs(1))
}

impl ReviewRepository {
    /// Whether this condition is true.
    pub fn is(&self, condition: &str) -> bool {
        let mut conditions = self.status.iter().flat_map(|status| &status.conditions);
        conditions.any(|each| each.type_ == condition && each.status == "True")
    }
}

impl ReviewRepositorySpec {
    pub fn check_name(&self) -> String {
        match self.mode {
            Mode::Enforce => OWN_CHECK.to_owned(),
            Mode::Observe => format!("{OWN_CHECK}-observe"),
        }
    }

    /// Whether our approval is to stand for each Pass.
    pub fn approves(&self) -> bool {
        self.approve_passes && self.mode == Mode::Enforce
    }

    pub fn waiting(&self) -> Waiting {
        Waiting { drafts: self.drafts == Intake::Wait, forks: self.forks == Intake::Wait }
    }

    pub fn poll_pause(&self) -> Duration {
        interval(self.poll_interval.as_ref(), 30)
    }

    pub fn gates(&self, branch: &str, default_branch: &str) -> bool {
        let matches = |pattern: &String| {
            let glob = globset::GlobBuilder::new(pattern).literal_separator(true).build();
            pattern == branch || glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        };
        if self.branches.is_empty() { branch == default_branch } else { self.branches.iter().any(matches) }
    }
}

impl ReviewRepositoryStatus {
    /// Ungated commits, and findings.
    pub fn audit_totals(&self) -> [usize; 2] {
        let sum = |of: fn(&BranchStatus) -> usize| self.branches.iter().map(of).sum();
        [sum(|branch| branch.ungated.len()), sum(|branch| branch.finding_count as usize)]
    }
}

impl Audit {
    pub fn commits_pause(&self) -> Duration {
        interval(self.commits_every.as_ref(), 3600)
    }

    pub fn policy_pause(&self) -> Duration {
        interval(self.policy_every.as_ref(), 24 * 3600)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_are_named_whole_or_by_pattern() {
        let spec = |branches: &[&str]| ReviewRepositorySpec {
            branches: branches.iter().map(ToString::to_string).collect(),
            ..Default::default()
        };
        let names = ["trunk", "main", "old/main", "release/1", "release/1/fix"];
        assert_eq!(names.map(|name| spec(&[]).gates(name, "trunk")), [true, false, false, false, false]);
        let listed = spec(&["main", "release/*"]);
        assert_eq!(names.map(|name| listed.gates(name, "trunk")), [false, true, false, true, false]);
    }
}
