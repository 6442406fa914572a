//! One run's tests by name.

use std::collections::BTreeMap;

use super::runner::{LoadFailure, SuiteRun, TestId, TestResult, TestStatus};
use crate::review::finding::failure::signature;
use crate::review::ids::Digest;
use crate::review::text;

const EXITED: &str = "it exited with code";

#[derive(Default)]
pub struct TestListing {
    pub tests: BTreeMap<TestId, TestResult>,
    pub load_failures: Vec<LoadFailure>,
}

impl TestListing {
    /// A script whose runner we do not know is one test, with no file.
    pub fn of(run: &SuiteRun, script: &str) -> Self {
        let mut listing = Self { load_failures: run.load_failures.clone(), ..Self::default() };
        listing.tests.extend(run.tests.iter().map(|test| (test.id.clone(), test.clone())));
        if run.runners.is_empty() && run.load_failures.is_empty() {
            let whole = as_one_test(run, script);
            listing.tests.insert(whole.id.clone(), whole);
        }
        listing
    }

    pub fn status(&self, id: &TestId) -> Option<TestStatus> {
        self.tests.get(id).map(|test| test.status)
    }

    pub fn with(&self, status: TestStatus) -> impl Iterator<Item = &TestResult> {
        self.tests.values().filter(move |test| test.status == status)
    }

    pub fn load_failure(&self, file: &str) -> Option<&LoadFailure> {
        self.load_failures.iter().find(|failure| failure.file == file)
    }
}

/// The script as a whole, judged by its exit code.
pub fn as_one_test(run: &SuiteRun, script: &str) -> TestResult {
    let first_line = script.trim().lines().next().unwrap_or_default();
    TestResult {
        id: TestId { file: String::new(), names: vec![format!("`{}`", text::head(first_line, 80))] },
        status: if run.code == 0 { TestStatus::Passed } else { TestStatus::Failed },
        line: None,
        message: format!("{EXITED} {}", run.code),
        details: run.output.clone(),
    }
}

/// Whether the script fails, and no test says why: a linter or a coverage limit in it, perhaps.
pub fn fails_by_itself(run: &SuiteRun) -> bool {
    let is_explained = run.tests.iter().any(|test| test.status == TestStatus::Failed) || !run.load_failures.is_empty();
    run.code != 0 && !run.runners.is_empty() && !is_explained && run.cut_short.is_none()
}

/// Equal for two failures of one test that are the same.
pub fn way_of_failing(test: &TestResult) -> Digest {
    signature(0, evidence(test))
}

/// What says how a test failed. Of a script, that is its output.
pub fn evidence(test: &TestResult) -> &str {
    if is_the_script(test) && !test.details.is_empty() { &test.details } else { &test.message }
}

pub fn is_the_script(test: &TestResult) -> bool {
    test.id.file.is_empty() && test.message.starts_with(EXITED)
}

pub fn title(id: &TestId) -> String {
    id.names.join(" > ")
}
