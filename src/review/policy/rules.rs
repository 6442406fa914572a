//! The settings of a `rules` reviewer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::finding::Severity;

/// Built-in and custom rules on the added lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RulesConfig {
    /// Gives rules, by id, another severity, or turns them off.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 256))]
    pub severities: BTreeMap<String, RuleLevel>,
    /// Your own rules.
    #[serde(deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub custom: Vec<CustomRule>,
}

/// A severity, or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleLevel {
    #[serde(alias = "Critical", alias = "CRITICAL")]
    Critical,
    #[serde(alias = "Warning", alias = "WARNING")]
    Warning,
    #[serde(alias = "Info", alias = "INFO")]
    Info,
    #[serde(alias = "Off", alias = "OFF")]
    Off,
}

impl RuleLevel {
    /// `None` for off.
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Critical => Some(Severity::Critical),
            Self::Warning => Some(Severity::Warning),
            Self::Info => Some(Severity::Info),
            Self::Off => None,
        }
    }
}

/// A rule of your own. It has exactly one of `pattern` and `regex`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CustomRule {
    /// Its name: lower-case letters, digits and hyphens.
    #[schemars(length(min = 1, max = 63), regex(pattern = super::NAME_PATTERN))]
    pub id: String,
    /// What to tell the author.
    #[schemars(length(min = 1, max = 1000))]
    pub message: String,
    /// critical, warning (the default) or info.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// Code to match by syntax, where $X stands for one node and $$$ for any number. It needs `languages`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1000))]
    pub pattern: Option<String>,
    /// A regular expression to match on each added line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1000))]
    pub regex: Option<String>,
    /// The languages that it runs on: javascript, typescript, python, go, rust, java.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), inner(length(min = 1, max = 16)))]
    pub languages: Vec<String>,
    /// The files that it runs on, as .gitignore patterns. Default: all.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub paths: Vec<String>,
}
