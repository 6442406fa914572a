//! The settings of a `command` reviewer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A program to run in the workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommandConfig {
    /// The script, for `sh -e`. Without `report`, an exit code other than 0 is a critical finding.
    #[schemars(length(min = 1, max = 16384))]
    pub run: String,
    /// Reads findings from the program's report instead of its exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<ReportConfig>,
    /// Makes the program an agent: it gets this model on loopback, with no key, and its findings are checked as a model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<super::ModelConfig>,
    /// With `model`: the tokens that one round may use, sent and received. Default: 2000000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub max_tokens: Option<u32>,
}

/// Where a program reports, and in what format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReportConfig {
    /// findings, sarif, rdjson, rdjsonl, checkstyle, junit, eslint or text.
    pub format: ReportFormat,
    /// The file that the program writes, from the folder that it runs in. Default: its standard output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub path: Option<String>,
    /// Which of a linter's findings count: new (the default: on added lines, or not on the base), added, files or all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<ReportFilter>,
}

/// A report format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    #[serde(alias = "Findings", alias = "FINDINGS")]
    Findings,
    #[serde(alias = "Sarif", alias = "SARIF")]
    Sarif,
    #[serde(alias = "Rdjson", alias = "RDJSON")]
    Rdjson,
    #[serde(alias = "Rdjsonl", alias = "RDJSONL")]
    Rdjsonl,
    #[serde(alias = "Checkstyle", alias = "CheckStyle", alias = "CHECKSTYLE")]
    Checkstyle,
    #[serde(alias = "Junit", alias = "JUnit", alias = "JUNIT")]
    Junit,
    #[serde(alias = "Eslint", alias = "ESLint", alias = "ESLINT")]
    Eslint,
    #[serde(alias = "Text", alias = "TEXT")]
    Text,
}

impl ReportFormat {
    pub fn lists_tests(self) -> bool {
        self == Self::Junit
    }
}

/// Which of a linter's findings count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportFilter {
    #[default]
    New,
    Added,
    Files,
    All,
}
