//! The reviewers. None knows whether it runs in a pod or on a laptop.

use serde::{Deserialize, Serialize};

use crate::review::change::{Change, Commits};
use crate::review::finding::Finding;
use crate::review::policy::Reviewer;

/// All that one reviewer is handed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub reviewer: Reviewer,
    pub commits: Commits,
    /// The changed files in its scope.
    pub change: Change,
    /// The same files as a unified diff. Empty for `rules`, which does not read it.
    pub patch: String,
    /// What it found before and has not yet seen fixed.
    pub open_findings: Vec<Finding>,
    /// The diff from the head that it last reviewed, if it has open findings and that head can still be had.
    pub patch_since: Option<String>,
}
