//! The `tests` reviewer: each test by name, with either side's tests on either side's code.

mod baseline;
mod bench;
mod crossed;
mod crossing;
mod definitions;
mod edits;
mod failures;
mod findings;
pub mod inline;
mod judge;
mod listing;
mod missing;
pub mod mutation;
pub mod prune;
pub mod runner;
mod soft;
mod successors;
mod table;
pub mod witnesses;

use std::time::Instant;

use self::bench::TestBench;
pub use self::definitions::{Grammar, attributes, with_attributes};
pub use self::inline::test_items;
use self::runner::Suite;
use super::{Task, harness};
use crate::review::languages;
use crate::review::outcome::Outcome;
use crate::review::policy::TestsConfig;
use crate::workspace::{Sandbox, Transcript};

/// Whether an edit of this file changes tests, their data or their settings. `None` stands for no text.
pub fn edits_the_tests(path: &str, before: Option<&str>, after: Option<&str>) -> bool {
    if languages::is_test(path) {
        return before != after || after.is_none();
    }
    if languages::is_settings(path) {
        return harness::settings_differ(path, before, after);
    }
    let inline_tests = |text: Option<&str>| inline::split(text.unwrap_or_default()).tests;
    Grammar::of(path) == Some(Grammar::Rust) && inline_tests(before) != inline_tests(after)
}

pub fn review(task: &Task, config: &TestsConfig, sandbox: &dyn Sandbox, deadline: Instant) -> Outcome {
    let mut transcript = Transcript::default();
    let suite = Suite { script: &config.run, report: config.report.as_ref() };
    let mut bench = TestBench::new(suite, &task.reviewer, sandbox, deadline, &mut transcript);
    let base_run = baseline::run(task, sandbox, &mut bench);
    let judged = judge::judge(task, config, base_run, &mut bench);
    drop(bench);
    transcript.into_outcome(judged)
}
