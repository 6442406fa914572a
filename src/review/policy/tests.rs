//! The settings of a `tests` reviewer.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::require;
use super::{PolicyError, RuleLevel, TestReport, TestRule};
use crate::review::finding::Severity;
use crate::review::text::nearest;

const DEFAULT_BUDGET: Duration = Duration::from_secs(120);

/// Runs each side's tests on each side's code, and compares them test by test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TestsConfig {
    /// The project's own test command, for `sh -e`.
    #[schemars(length(min = 1, max = 16384))]
    pub run: String,
    /// Where the results are, for a runner other than pytest, unittest, node:test, vitest, jest, mocha, go and cargo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<TestReport>,
    /// Gives kinds of finding, such as test-dropped, another severity, or turns them off.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub severities: BTreeMap<String, RuleLevel>,
    /// A change to source code must bring a test that fails on the base.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_failing_test: bool,
    /// How long coverage and mutation of the added lines may take, such as 30s or 5m. 0s turns both off. Default: 2m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = super::DURATION_PATTERN))]
    pub budget: Option<String>,
}

impl TestsConfig {
    pub(super) fn check(&self) -> Result<(), PolicyError> {
        require(!self.run.trim().is_empty(), "tests.run", || "it is blank; give the script".to_owned())?;
        let known = TestRule::ALL.map(TestRule::id);
        self.severities.keys().try_for_each(|id| {
            require(known.iter().any(|known| known.eq_ignore_ascii_case(id)), "tests.severities", || {
                format!("no finding is named `{id}`; did you mean `{}`?", nearest(id, known).unwrap_or_default())
            })
        })
    }

    pub fn budget(&self) -> Duration {
        super::duration(self.budget.as_deref()).unwrap_or(DEFAULT_BUDGET)
    }

    /// `None` if the policy turns these findings off.
    pub fn severity(&self, rule: TestRule) -> Option<Severity> {
        match self.severities.iter().find(|(id, _)| id.eq_ignore_ascii_case(rule.id())) {
            Some((_, level)) => level.severity(),
            None => Some(rule.severity()),
        }
    }
}
