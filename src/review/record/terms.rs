//! The base and the policy of a round, where whoever started it chose them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What was chosen for a round. With neither, it ran under the target branch's committed policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    /// The base, unless it is the target branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The policy's name, unless it is the one committed at the base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

/// A reviewer that the user added to the policy for one round.
#[derive(Clone, Debug)]
pub struct AddedReviewer {
    pub name: String,
    /// The options that add it.
    pub options: String,
}

impl Terms {
    pub fn are_the_targets(&self) -> bool {
        self.base.is_none() && self.policy.is_none()
    }

    /// Whether a round under these terms may close what one under `earlier` raised: it chose nothing new.
    pub fn may_close(&self, earlier: &Self) -> bool {
        let base_may = self.base.is_none() || self.base == earlier.base;
        let policy_may = self.policy.is_none() || self.policy == earlier.policy;
        base_may && policy_may
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.base, &self.policy) {
            (None, None) => write!(formatter, "the target branch's committed policy"),
            (None, Some(policy)) => write!(formatter, "{policy}"),
            (Some(base), None) => write!(formatter, "--base {base}"),
            (Some(base), Some(policy)) => write!(formatter, "--base {base} and {policy}"),
        }
    }
}
