//! Tiers: sorts of change, by paths and size.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One sort of pull request. A change is in it if it keeps every limit given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Tier {
    /// Its name: lower-case letters, digits and hyphens.
    #[schemars(length(min = 1, max = 56), regex(pattern = super::NAME_PATTERN))]
    pub name: String,
    /// Every changed file must match, under both names of a rename, as .gitignore patterns. Default: all.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub paths: Vec<String>,
    /// The most changed files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_files: Option<u32>,
    /// The most added and removed lines. A file that is not text exceeds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_lines: Option<u32>,
    /// Approves and merges a Pass that rests on no waiver, if its author has write access.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_merge: bool,
}
