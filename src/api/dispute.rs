//! `ReviewDispute`: an author's evidence against a model's finding.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::finding::judgement::Dispute;

/// The finding, and the evidence against it. It cannot be changed.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewDispute", namespaced, category = "reviews")]
#[kube(doc = "Evidence against a model's finding. It starts a further round, in which the reviewer judges again.")]
#[kube(printcolumn(name = "Record", type_ = "string", json_path = ".spec.recordRef"))]
#[kube(printcolumn(name = "Finding", type_ = "string", json_path = ".spec.finding"))]
#[kube(printcolumn(name = "By", type_ = "string", json_path = ".spec.by"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewDisputeSpec {
    /// The change's ReviewRecord: `status.record` of any of its runs.
    #[schemars(length(min = 1, max = 253))]
    pub record_ref: String,
    #[serde(flatten)]
    pub dispute: Dispute,
}

impl ReviewDispute {
    /// Owned by the record. The same evidence gets the same name, so it is filed once.
    pub fn against(record: &super::ReviewRecord, dispute: Dispute) -> Self {
        let record_ref = kube::ResourceExt::name_any(record);
        let name = format!("{record_ref}-{}-{}", dispute.finding, dispute.digest());
        let mut object = Self::new(&name, ReviewDisputeSpec { record_ref, dispute });
        object.metadata.owner_references = Some(kube::Resource::owner_ref(record, &()).into_iter().collect());
        object
    }

    /// Of one namespace's disputes, those on a record.
    pub fn on<'a>(record: &str, all: impl Iterator<Item = &'a Self>) -> Vec<Dispute> {
        all.filter(|dispute| dispute.spec.record_ref == record).map(|dispute| dispute.spec.dispute.clone()).collect()
    }
}
