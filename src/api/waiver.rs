//! `ReviewWaiver`: a person's decision on one change.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::waiver::Waiver;

/// The decision: set `finding` aside, excuse `reviewer` on `head`, or approve `head`. It cannot be changed.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewWaiver", namespaced, category = "reviews")]
#[kube(doc = "A person's decision on one change. Its arrival, expiry or deletion starts a further round.")]
#[kube(printcolumn(name = "Record", type_ = "string", json_path = ".spec.recordRef"))]
#[kube(printcolumn(name = "Finding", type_ = "string", json_path = ".spec.finding"))]
#[kube(printcolumn(name = "Reviewer", type_ = "string", json_path = ".spec.reviewer"))]
#[kube(printcolumn(name = "By", type_ = "string", json_path = ".spec.by"))]
#[kube(printcolumn(name = "Until", type_ = "string", json_path = ".spec.until"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".spec.reason"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewWaiverSpec {
    /// The change's ReviewRecord: `status.record` of any of its runs.
    #[schemars(length(min = 1, max = 253))]
    pub record_ref: String,
    #[serde(flatten)]
    pub waiver: Waiver,
}

impl ReviewWaiver {
    /// Of one namespace's waivers, those on a record, oldest first.
    pub fn on<'a>(record: &str, all: impl Iterator<Item = &'a Self>) -> Vec<Waiver> {
        let mut waivers: Vec<_> = all.filter(|waiver| waiver.spec.record_ref == record).collect();
        waivers.sort_by_key(|waiver| (&waiver.metadata.creation_timestamp, &waiver.metadata.name));
        waivers.into_iter().map(|waiver| waiver.spec.waiver.clone()).collect()
    }
}
