//! `ReviewReport`: one reviewer's outcome.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::outcome::Outcome;

/// One reviewer's outcome. It cannot be changed.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewReport", namespaced, category = "reviews")]
#[kube(doc = "One reviewer's outcome, findings and last output. Only the gateway creates it; its run owns it.")]
#[kube(printcolumn(name = "Run", type_ = "string", json_path = ".spec.run"))]
#[kube(printcolumn(name = "Reviewer", type_ = "string", json_path = ".spec.reviewer"))]
#[kube(printcolumn(name = "Outcome", type_ = "string", json_path = ".spec.completion"))]
#[kube(printcolumn(name = "Worst", type_ = "string", json_path = ".spec.findings[0].severity"))]
#[kube(printcolumn(name = "Cause", type_ = "string", json_path = ".spec.cause.reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReviewReportSpec {
    /// The ReviewRun's name.
    pub run: String,
    /// The reviewer's name.
    pub reviewer: String,
    /// Whether its pod observed that its NetworkPolicy is enforced. Absent if it did not look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolated: Option<bool>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl ReviewReportSpec {
    /// How many bytes of findings a report lists. The others are counted.
    pub const FINDINGS_BYTES: usize = 96 * 1024;
}
