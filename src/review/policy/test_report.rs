//! Where a test runner that is not known reports its tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a runner that is not known reports its tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TestReport {
    /// The report's format.
    pub format: TestReportFormat,
    /// The file that the command writes, from the folder that it runs in. Default: standard output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TestReportFormat {
    Junit,
    Tap,
}
