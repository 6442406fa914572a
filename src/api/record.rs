//! `ReviewRecord`: one change's ledger.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::ids::CommitId;
use crate::review::record::Record;
use crate::review::verdict::Verdict;

/// One change's ledger. It is in `spec` so that a backup restores it.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewRecord", namespaced, category = "reviews")]
#[kube(doc = "One change's rounds and findings. Only the controller writes it, and it outlives the runs.")]
#[kube(printcolumn(name = "Change", type_ = "string", json_path = ".spec.change"))]
#[kube(printcolumn(name = "Verdict", type_ = "string", json_path = ".spec.current.verdict"))]
#[kube(printcolumn(name = "Run", type_ = "string", json_path = ".spec.current.name"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewRecordSpec {
    /// The repository's URL.
    pub url: String,
    /// The change's name.
    pub change: String,
    /// The one run that may update this record.
    pub current: CurrentRun,
    /// The pull request, if the change is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<super::PullRequestRecord>,
    #[serde(flatten)]
    pub ledger: Record,
}

impl ReviewRecordSpec {
    /// How many bytes the ledger may take: half of what etcd stores in one object.
    pub const LEDGER_BYTES: usize = 750 * 1024;

    /// When its last run began, its last round ended or its pull request closed, whichever is latest.
    pub fn last_activity(&self) -> Timestamp {
        let closed = self.pull_request.as_ref().and_then(|pull| pull.closed_at);
        self.ledger.rounds.last().map(|round| round.at).into_iter().chain(closed).fold(self.current.since, Ord::max)
    }
}

impl ReviewRecord {
    /// What people may know it by: its own name, its change's, its pull request's address, and its runs' names.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let ReviewRecordSpec { url, change, pull_request, ledger, .. } = &self.spec;
        let pull = pull_request.iter().map(|pull| &pull.reference).filter(|pull| pull.merge_group.is_none());
        let address = pull.map(move |pull| super::names::pull_request(url, pull.number));
        let runs = ledger.rounds.iter().map(|round| round.run.clone());
        self.metadata.name.iter().chain([change]).cloned().chain(address).chain(runs)
    }

    /// The commits that it has a verdict on, and the one that its pull request's merge made.
    pub fn commits(&self) -> BTreeSet<&str> {
        let merge = self.spec.pull_request.as_ref().and_then(|pull| pull.merge.as_ref());
        let heads = self.spec.ledger.rounds.iter().map(|round| round.head.as_str());
        heads.chain(merge.map(|merge| merge.commit.as_str())).collect()
    }
}

/// The change's newest run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrentRun {
    /// Its name.
    pub name: String,
    /// Its UID.
    pub uid: String,
    /// The commit that it reviews.
    pub head: CommitId,
    /// When the first run of this head was created. A retry keeps it, so it never outranks a later push.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// Its verdict, once its round is in the ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}
