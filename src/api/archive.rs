//! `ReviewArchive`, the key to a namespace's part of the object store, and the form in which records rest there.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ReviewDispute, ReviewRecord, ReviewWaiver};

/// Where the namespace's logs, artifacts and archived records are, and the key to them.
#[derive(CustomResource, Clone, Serialize, Deserialize, JsonSchema, Debug)]
#[kube(group = "reviewrun.dev", version = "v1alpha1", kind = "ReviewArchive", namespaced)]
#[kube(doc = "Whoever may read this may read the namespace's logs, artifacts and archived records.")]
#[serde(rename_all = "camelCase")]
pub struct ReviewArchiveSpec {
    /// The gateway's Service, as NAMESPACE/NAME.
    #[schemars(length(max = 127), regex(pattern = "^[-a-z0-9]+/[-a-z0-9]+$"))]
    pub service: String,
    /// The gateway serves this namespace's files to whoever shows it. Change it to lock out those who noted it.
    #[schemars(length(min = 32, max = 128), regex(pattern = "^[-_a-zA-Z0-9]+$"))]
    pub key: String,
}

impl ReviewArchive {
    /// A namespace has one, which the gateway makes when it first stores something.
    pub const NAME: &str = "archive";
}

/// An expired record, with the decisions and disputes that it owned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archived {
    pub format: u32,
    pub record: ReviewRecord,
    pub waivers: Vec<ReviewWaiver>,
    pub disputes: Vec<ReviewDispute>,
}

impl Archived {
    pub const FORMAT: u32 = 1;

    pub fn parse(json: &[u8]) -> Result<Self, String> {
        match serde_json::from_slice::<Self>(json) {
            Ok(archived) if archived.format == Self::FORMAT => Ok(archived),
            Ok(_) => Err("a newer reviewrun wrote it; upgrade this one".to_owned()),
            Err(error) => Err(format!("it is damaged ({error}); restore it, or remove it to start afresh")),
        }
    }
}
