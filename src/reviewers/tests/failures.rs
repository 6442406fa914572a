//! Judges what fails on the head: new, already failing on the base, or flaky.

use std::collections::BTreeSet;

use super::bench::TestBench;
use super::edits::TestEdits;
use super::listing::{TestListing, is_the_script, way_of_failing};
use super::runner::{Selection, Suite, TestId, TestRequest, TestResult, TestStatus};
use crate::review::change::{Change, Side};
use crate::review::outcome::Cause;
use crate::reviewers::probes::{ProbeTarget, Probes};

/// A test that passes this many times more on the base counts as steady there.
const STEADY_RUNS: usize = 5;

#[derive(Default)]
pub struct Failures<'a> {
    pub new: Vec<&'a TestResult>,
    pub already: Vec<&'a TestResult>,
    /// They failed and then passed.
    pub flaky: Vec<&'a TestResult>,
}

impl<'a> Failures<'a> {
    pub fn of(base: &TestListing, head: &'a TestListing, edits: &TestEdits) -> Self {
        let at_head = |old: &TestResult| (edits.path_at_head(&old.id.file).to_owned(), old.id.names.clone());
        let known: BTreeSet<_> = base.with(TestStatus::Failed).map(|old| (at_head(old), way_of_failing(old))).collect();
        let is_known =
            |new: &&TestResult| known.contains(&((new.id.file.clone(), new.id.names.clone()), way_of_failing(new)));
        let (already, new) = head.with(TestStatus::Failed).partition(is_known);
        Self { new, already, flaky: Vec::new() }
    }

    /// The whole suite runs again, since a test that fails only after another would pass by itself.
    pub fn sort_out_flaky(&mut self, bench: &mut TestBench, base: &TestListing) -> Result<(), Cause> {
        // Of a script as a whole we could not say which test was flaky.
        if self.new.iter().copied().all(is_the_script) {
            return Ok(());
        }
        let again = TestListing::of(&bench.run(Side::Head, &[], Selection::All)?, bench.suite.script);
        let failed = std::mem::take(&mut self.new).into_iter();
        (self.flaky, self.new) = failed.partition(|test| again.status(&test.id) == Some(TestStatus::Passed));

        // A test of time or chance fails with other numbers each time, and may have passed on the base by luck.
        let has_other_numbers = |test: &&TestResult| {
            let second = again.tests.get(&test.id);
            second.is_some_and(|second| way_of_failing(second) != way_of_failing(test) && fail_alike(second, test))
        };
        let varying: Vec<_> = self.new.iter().copied().filter(has_other_numbers).collect();
        let on_the_base = failures_on_the_base(bench, base, &varying)?;
        let is_old = |new: &mut &TestResult| on_the_base.iter().any(|old| old.id == new.id && fail_alike(old, new));
        self.already.extend(self.new.extract_if(.., is_old));
        Ok(())
    }
}

/// Whether two failures differ in nothing but their numbers.
fn fail_alike(one: &TestResult, other: &TestResult) -> bool {
    let words = |test: &TestResult| test.message.replace(|character: char| character.is_ascii_digit(), "");
    words(one) == words(other)
}

/// Those of the tests that run a changed line of these files. Where that cannot be measured, it is all of them.
pub fn running_changed_lines<'a>(
    bench: &mut TestBench,
    change: &Change,
    source_files: &[String],
    tests: &[&'a TestResult],
) -> Vec<&'a TestResult> {
    if tests.is_empty() || source_files.is_empty() {
        return Vec::new();
    }
    let targets = ProbeTarget::changed(change, Side::Head);
    let is_targeted = |path: &String| targets.iter().any(|target| target.path == *path);
    if !source_files.iter().all(is_targeted) {
        return tests.to_vec();
    }
    let (suite, setup) = (Suite { ..bench.suite }, bench.setup());
    let clear_tests = bench.alter(Side::Head, |workspace| {
        let mut probes = Probes::new(workspace, &targets)?;
        let time_limit = Some(workspace.time_left() / 4);
        let coverage =
            probes.measure(&suite, workspace, &TestRequest { time_limit, ..TestRequest::default() }, setup)?;
        let reach = coverage.reach_of(&targets);
        // No probe can stand in one of Rust's constants or macros.
        let is_measured = |target: &ProbeTarget| {
            target.lines.iter().all(|&(first, last)| !probes.on_lines(&target.path, first, last).is_empty())
        };
        let is_known = targets.iter().all(is_measured) && !reach.outside_tests;
        // Go's tests are told apart only at their top level.
        let runs_one = |id: &TestId| reach.tests.iter().any(|it| it.file == id.file && id.names.starts_with(&it.names));
        let passed = coverage.run.tests.into_iter().filter(|test| is_known && test.status == TestStatus::Passed);
        Ok(passed.map(|test| test.id).filter(|id| !runs_one(id)).collect::<BTreeSet<_>>())
    });
    let clear_tests = clear_tests.unwrap_or_default();
    tests.iter().copied().filter(|test| !clear_tests.contains(&test.id)).collect()
}

/// Those of the tests that the base lacks, or that pass every time there.
pub fn steady_on_the_base<'a>(
    bench: &mut TestBench,
    base: &TestListing,
    tests: &[&'a TestResult],
) -> Result<Vec<&'a TestResult>, Cause> {
    let failures = failures_on_the_base(bench, base, tests)?;
    Ok(tests.iter().copied().filter(|test| failures.iter().all(|failure| failure.id != test.id)).collect())
}

/// How each of the tests first fails on the base, in its known run or in several more.
fn failures_on_the_base(
    bench: &mut TestBench,
    base: &TestListing,
    tests: &[&TestResult],
) -> Result<Vec<TestResult>, Cause> {
    let known = tests.iter().filter_map(|test| base.tests.get(&test.id)).cloned();
    let (mut failures, others): (Vec<_>, Vec<_>) = known.partition(|test| test.status == TestStatus::Failed);
    let mut steady: Vec<TestId> = others.into_iter().map(|test| test.id).collect();
    for _ in 0..STEADY_RUNS {
        if steady.is_empty() {
            break;
        }
        bench.expect_more_runs(Side::Base)?;
        let again = TestListing::of(&bench.run(Side::Base, &[], Selection::Tests(&steady))?, bench.suite.script);
        failures.extend(again.with(TestStatus::Failed).filter(|test| steady.contains(&test.id)).cloned());
        steady.retain(|id| again.status(id) != Some(TestStatus::Failed));
    }
    Ok(failures)
}
