//! The settings of a `behavior` reviewer.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PolicyError;
use super::check::require;

const DEFAULT_BUDGET: Duration = Duration::from_secs(20);

/// Varies the calls that the tests make, and compares the base with the head.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BehaviorConfig {
    /// The script that runs the project's tests, for `sh -e`. Their calls are the first to be tried.
    #[schemars(length(min = 1, max = 16384))]
    pub test: String,
    /// How much to search, such as 20s or 2m. It stands for a fixed amount of work. Default: 20s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = super::DURATION_PATTERN))]
    pub budget: Option<String>,
    /// Chooses the inputs. Default: 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u32>,
    /// Which differences are critical: untested (the default), nothing, crashes (and hangs), or all. The others are warnings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
}

/// Which differences are critical.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    #[default]
    #[serde(alias = "Untested", alias = "UNTESTED")]
    Untested,
    #[serde(alias = "Nothing", alias = "NOTHING")]
    Nothing,
    #[serde(alias = "Crashes", alias = "CRASHES")]
    Crashes,
    #[serde(alias = "All", alias = "ALL")]
    All,
}

impl BehaviorConfig {
    pub(super) fn check(&self, timeout: Duration) -> Result<(), PolicyError> {
        require(!self.test.trim().is_empty(), "behavior.test", || "it is blank; give the script".to_owned())?;
        let fits = !self.search_time().is_zero() && self.search_time() < timeout;
        require(fits, "behavior.budget", || "it must be above 0 and below the reviewer's `timeout`".to_owned())
    }

    pub fn search_time(&self) -> Duration {
        super::duration(self.budget.as_deref()).unwrap_or(DEFAULT_BUDGET)
    }
}
