//! The runs that an edit of the tests or the harness calls for. One that cannot differ from another is left out.

use std::collections::BTreeSet;

use super::bench::TestBench;
use super::crossed::{Crossed, CrossedResult};
use super::edits::TestEdits;
use super::listing::TestListing;
use super::runner::{Selection, TestId, TestResult, TestStatus};
use super::soft;
use super::table::{DecisionTable, FailedAssertions};
use crate::review::change::Side;
use crate::review::change::base::Overlay;
use crate::review::outcome::Cause;

/// The base's tests, under the base's harness, on the head's code.
pub fn old_on_head<'a>(
    bench: &mut TestBench,
    base: &TestListing,
    edits: &'a TestEdits,
    harness: &Overlay,
) -> Result<Option<Crossed<'a>>, Cause> {
    if !edits.touches_tests() && harness.is_empty() {
        return Ok(None);
    }
    // All of them, since any new test file could tamper with the others as it loads.
    let overlay = edits.base.tests.clone().under(harness);
    let mut crossed = Crossed::run(bench, edits, Side::Base, overlay, Selection::All)?;
    let passed: Vec<_> = base.with(TestStatus::Passed).map(|test| test.id.clone()).collect();
    crossed.resume(bench, &passed)?;

    // A flaky test must not look weakened. One that fails only after another stays failed, by a second whole run.
    let is_broken = |id: &&TestId| matches!(crossed.fate(id), CrossedResult::Failed(_));
    let is_unedited = |id: &&TestId| edits.is_same_on_both_sides(&base.tests[*id]);
    if passed.iter().filter(is_broken).any(|id| is_unedited(&id)) {
        let again = TestListing::of(&bench.run(Side::Head, &[&crossed.overlay], Selection::All)?, bench.suite.script);
        crossed.listing.tests.extend(again.tests.into_iter().filter(|(_, test)| test.status == TestStatus::Passed));
    }
    Ok(Some(crossed))
}

/// The head's tests on the base's code: those that may continue a broken test, and with `all_edited` every edited one.
pub fn new_on_base<'a>(
    bench: &mut TestBench,
    table: &DecisionTable<'a>,
    all_edited: bool,
) -> Result<Option<Crossed<'a>>, Cause> {
    let mut wanted: Vec<_> = table.broken().flat_map(|(old, _)| table.successors.candidates(old)).collect();
    if all_edited {
        wanted.extend(edited(table));
    }
    if wanted.is_empty() {
        return Ok(None);
    }
    let files: BTreeSet<_> = wanted.iter().map(|test| test.id.file.clone()).collect();
    let names_all = !files.contains("") && files.iter().all(|file| !table.edits.is_renamed_source(file));
    let files = Vec::from_iter(files);
    let selection = if names_all { Selection::Files(&files) } else { Selection::All };
    let mut crossed = Crossed::run(bench, table.edits, Side::Head, table.edits.head.tests.clone(), selection)?;
    crossed.resume(bench, &wanted.iter().map(|test| test.id.clone()).collect::<Vec<_>>())?;
    Ok(Some(crossed))
}

/// The head's passing tests that the change may have added or edited.
pub fn edited<'a>(table: &DecisionTable<'a>) -> impl Iterator<Item = &'a TestResult> {
    let edits = table.edits;
    let may_be_edited = move |test: &&TestResult| {
        edits.touches_test_data
            || edits.touches_tests() && (test.id.file.is_empty() || edits.changed.contains(&test.id.file))
    };
    table.head.with(TestStatus::Passed).filter(may_be_edited)
}

/// For the broken tests that lose more than one assertion: how many of them fail on the head's code.
pub fn count_old<'a>(bench: &mut TestBench, table: &DecisionTable<'a>) -> Result<FailedAssertions, Cause> {
    let Some(crossed) = table.old_on_head else { return Ok(FailedAssertions::new()) };
    let loses_several = |old: &'a TestResult| {
        let candidates = table.successors.candidates(old);
        candidates.first().is_some_and(|new| table.assertions_lost(old, Some(new)) > 1)
    };
    let tests: Vec<_> = table.broken().filter(|(old, _)| loses_several(old)).map(|(_, failure)| failure).collect();
    soft::failing_assertions(bench, Side::Head, &crossed.overlay, &tests)
}

/// For the new forms of the tests in which several assertions fail: how many fail on the base's code.
pub fn count_new(
    bench: &mut TestBench,
    table: &DecisionTable,
    old: &FailedAssertions,
    crossed: Option<&Crossed>,
) -> Result<FailedAssertions, Cause> {
    let Some(crossed) = crossed else { return Ok(FailedAssertions::new()) };
    let counted = table.broken().filter(|(test, _)| old.get(&test.id).is_some_and(|&failing| failing > 1));
    let failure = |new: &TestResult| match crossed.fate(&new.id) {
        CrossedResult::Failed(failure) => Some(failure),
        _ => None,
    };
    let tests: Vec<_> = counted.flat_map(|(old, _)| table.successors.candidates(old)).filter_map(failure).collect();
    soft::failing_assertions(bench, Side::Base, &crossed.overlay, &tests)
}
