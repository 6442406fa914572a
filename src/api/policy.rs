//! `ReviewPolicy`: the policy document as a resource.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::policy::Policy;

/// The same document as .reviewrun.yaml.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewPolicy", plural = "reviewpolicies", namespaced)]
#[kube(category = "reviews", doc = "Who reviews a change, and what holds it. Runs name it in policyRef.")]
#[kube(printcolumn(name = "Blocks on", type_ = "string", json_path = ".spec.gate.blockOn"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(transparent)]
pub struct ReviewPolicySpec(pub Policy);
