//! `ReviewRun`: one round on one head.

use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::ReviewRunStatus;
use super::{PullRequestRef, PullRequestStatus, names};
use crate::review::digest::digest;
use crate::review::policy::Policy;
use crate::review::record::terms::Terms;
use crate::review::verdict::Verdict;

/// As a base, it stands for the repository's default branch.
pub const DEFAULT_BRANCH: &str = "HEAD";

/// What to review, and by which policy. Only `cancel` can be changed.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewRun", namespaced, status = "ReviewRunStatus")]
#[kube(shortname = "rr", category = "reviews", doc = "One round of review on one head of a change.")]
#[kube(printcolumn(name = "Verdict", type_ = "string", json_path = ".status.verdict"))]
#[kube(printcolumn(name = "Blocking", type_ = "integer", json_path = ".status.blocking"))]
#[kube(printcolumn(name = "Reviewers", type_ = "string", json_path = ".status.progress"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(
    name = "CleanedUp",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="CleanedUp")].status"#
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(name = "Head", type_ = "string", json_path = ".status.commits.head", priority = 1))]
#[kube(printcolumn(
    name = "Message",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="Ready")].message"#,
    priority = 1
))]
#[serde(rename_all = "camelCase")]
pub struct ReviewRunSpec {
    /// The repository and the two revisions to compare. Give this or `pullRequest`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<GitSource>,
    /// A pull request. The operator finds its commits and its policy, and sends the verdict to the forge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestRef>,
    /// Names the change. Runs with one url and change share a ledger, and a newer one cancels an older.
    /// Without it the run has a ledger of its own, which is deleted with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub change: Option<String>,
    /// The change's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub title: Option<String>,
    /// The change's description.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 65536))]
    pub description: Option<String>,
    /// The policy. With neither this nor `policyRef`: .reviewrun.yaml at the base's tip, else the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// The name of a ReviewPolicy in this namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253), regex(pattern = names::OBJECT_NAME_PATTERN))]
    pub policy_ref: Option<String>,
    /// How long the whole run may take, such as 45m. Default: 30m more than its reviewers' timeouts together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = super::INTERVAL_PATTERN))]
    pub timeout: Option<String>,
    /// Deletes the run this long after its verdict. Without it, only runs that reviewrun itself made expire.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<u32>,
    /// Marks this run as a further round on an earlier run's head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// Set it to true to stop the run. Its verdict is then Cancelled, unless it already has one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancel: bool,
}

/// A repository and two revisions of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitSource {
    /// The repository's http, https or ssh URL, with no password in it. Only an ssh URL names a user.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// The branch, tag or commit that the change is to be merged into.
    #[schemars(length(min = 1, max = 1024))]
    pub base: String,
    /// The branch, tag or commit to review.
    #[schemars(length(min = 1, max = 1024))]
    pub head: String,
    /// Reviews every file of the head as if it were new. The base then only gives the policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
}

/// What a further round repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    /// The earlier run's name.
    #[schemars(length(min = 1, max = 253))]
    pub of: String,
    /// Also repeats the commands that failed, instead of reusing their outcomes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

impl ReviewRunSpec {
    /// What a `source` run names in place of the repository's default branch and its committed policy.
    pub fn asked_terms(&self) -> Option<Terms> {
        let base = &self.source.as_ref()?.base;
        let base = base.strip_prefix("refs/heads/").unwrap_or(base);
        let policy = match (&self.policy, &self.policy_ref) {
            (Some(inline), _) => Some(format!("the spec.policy of digest {}", digest(inline, 16))),
            (None, Some(name)) => Some(format!("--policy-ref {name}")),
            (None, None) => None,
        };
        Some(Terms { base: (base != DEFAULT_BRANCH).then(|| base.to_owned()), policy })
    }
}

impl ReviewRun {
    pub fn verdict(&self) -> Option<Verdict> {
        self.status.as_ref()?.verdict
    }

    /// Its change's record, once it has one.
    pub fn record_name(&self) -> Option<&str> {
        self.status.as_ref()?.record.as_deref()
    }

    /// Its pull request, once the operator has looked it up.
    pub fn pull_request(&self) -> Option<&PullRequestStatus> {
        self.status.as_ref()?.pull_request.as_ref()
    }

    /// The repository's URL and the revisions to compare. Empty for a pull request that is not looked up yet.
    pub fn source(&self) -> GitSource {
        let of_pull_request = |(found, named): (&PullRequestStatus, &PullRequestRef)| GitSource {
            url: found.url.clone(),
            base: format!("refs/heads/{}", found.base),
            head: named.head_ref(found.forge),
            whole: false,
        };
        let pull_request = self.pull_request().zip(self.spec.pull_request.as_ref());
        pull_request.map(of_pull_request).or_else(|| self.spec.source.clone()).unwrap_or_default()
    }

    pub fn title_and_description(&self) -> [&Option<String>; 2] {
        self.pull_request()
            .map_or([&self.spec.title, &self.spec.description], |found| [&found.title, &found.description])
    }

    /// A run that names no change is a change of its own, which only its retries share.
    pub fn change(&self) -> String {
        let own = || format!("{}@{}", names::slug(&self.name_any(), 100), digest(&self.uid(), 8));
        self.spec.change.clone().unwrap_or_else(own)
    }

    /// Whether its reviewers may still work.
    pub fn is_live(&self) -> bool {
        self.verdict().is_none() && !self.spec.cancel && self.metadata.deletion_timestamp.is_none()
    }

    /// A further round on this run's head. Complete outcomes are reused, so it repeats only what did not finish.
    ///
    /// `occasion` goes into the name: asking twice for the same occasion makes one run.
    pub fn next_round(&self, occasion: &str, failed: bool) -> Self {
        let mut spec = ReviewRunSpec {
            retry: Some(Retry { of: self.name_any(), failed }),
            change: self.spec.source.as_ref().map(|_| self.change()),
            cancel: false,
            ..self.spec.clone()
        };
        let commits = self.status.as_ref().and_then(|status| status.commits.as_ref());
        if let Some((source, commits)) = spec.source.as_mut().zip(commits) {
            source.head = commits.head.to_string();
        }
        let mut next = Self::new(&names::next_round(self, occasion), spec);
        next.metadata.namespace = self.namespace();
        next.metadata.labels = Some([names::made_by_us()].into());
        next
    }
}
