//! What one run of a test suite says, whatever its runner.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Names a test on either side. It holds no line number, time, address or path of the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// The file that defines it, from the repository's root. Empty if the runner does not tell.
    pub file: String,
    /// Its classes, suites or modules, outermost first, then its own name with any parameters. Unique in a run.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestStatus {
    Passed,
    Failed,
    /// Or marked as to do, or as expected to fail.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub id: TestId,
    pub status: TestStatus,
    /// In its file: where it failed if it did, or else where it is defined.
    pub line: Option<u32>,
    /// Why it failed, in a line or two that start with the error's type where there is one.
    pub message: String,
    /// The failure's trace and output, without the runner's own frames.
    pub details: String,
}

/// A test file that could not be imported, or one error of the compiler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadFailure {
    /// The test file that did not load, or the file that the compiler names. From the repository's root.
    pub file: String,
    /// The line of that file on which it failed.
    pub line: Option<u32>,
    pub message: String,
    pub details: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TestRunner {
    Pytest,
    Unittest,
    NodeTest,
    Vitest,
    Jest,
    Mocha,
    Go,
    Cargo,
    /// Any other, through JUnit or TAP. It gets no planted failure and no selection.
    Report,
}

/// Every text in it is portable, bounded and not yet masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteRun {
    /// The script's own, which the planted failure does not alter.
    pub code: i32,
    /// The end of what the script printed.
    pub output: String,
    /// Empty if the script started no runner that we know.
    pub runners: BTreeSet<TestRunner>,
    pub tests: Vec<TestResult>,
    pub load_failures: Vec<LoadFailure>,
    /// Why a runner or one of its test files did not report to its end, such as an early exit.
    pub cut_short: Option<String>,
    /// How the planted failure was not reported as one.
    pub disarmed: Option<String>,
}

/// Which tests are wanted. A runner that cannot choose runs more.
#[derive(Clone, Copy, Debug, Default)]
pub enum Selection<'a> {
    #[default]
    All,
    Files(&'a [String]),
    Tests(&'a [TestId]),
}
