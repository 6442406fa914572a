//! The tests that bear witness to a change: they are new or edited, load on the base's code, and fail there.

use std::collections::BTreeSet;

use super::edits::TestEdits;
use super::listing::TestListing;
use super::runner::{LoadFailure, Selection, SuiteRun, TestId, TestResult, TestStatus};
use super::{missing, prune};
use crate::review::change::Side;
use crate::review::change::base::{Base, Overlay};
use crate::review::outcome::Cause;
use crate::review::text::decode;
use crate::reviewers::Task;
use crate::workspace::Workspace;

/// Each may uncover the next import or test that does not load.
const MOST_RUNS: usize = 5;

/// Runs the chosen tests on the base's code, with these files laid over it.
pub type RunOnBase<'a> = &'a mut dyn FnMut(&Overlay, Selection) -> Result<SuiteRun, Cause>;

#[derive(Default)]
pub struct EditedTests(TestEdits);

#[derive(Default)]
pub struct Failing(BTreeSet<TestId>);

impl EditedTests {
    /// The workspace must hold the head's files.
    pub fn of(task: &Task, base: &Base, workspace: &mut Workspace) -> Result<Self, Cause> {
        TestEdits::of(task, base, &SuiteRun::default(), workspace).map(Self)
    }

    pub fn failing_on_the_base(&self, script: &str, run: RunOnBase) -> Result<Failing, Cause> {
        let mut tests = self.0.head.tests.clone();
        if tests.files.is_empty() {
            return Ok(Failing::default());
        }
        let files: Vec<_> = tests.files.iter().map(|file| file.path.clone()).collect();
        let selection = if self.0.touches_test_data { Selection::All } else { Selection::Files(&files) };
        // Data is in place already, and need not be text.
        tests.files.retain(|file| self.0.head.files.contains_key(&file.path) || file.path.ends_with(".rs"));
        let mut pruned = BTreeSet::new();
        let mut ran = run(&tests, selection)?;
        for _ in 1..MOST_RUNS {
            if !cut_out(&ran.load_failures, &mut tests, &mut pruned) {
                break;
            }
            ran = run(&tests, selection)?;
        }
        // A name that the base lacks is no failure of its behavior.
        let is_new = |name: &str| pruned.contains(name) || self.0.has_more_of(Side::Head, name);
        let lacks_name = |test: &&TestResult| missing::name_in(&test.message).is_some_and(is_new);
        let listing = TestListing::of(&ran, script);
        Ok(Failing(listing.with(TestStatus::Failed).filter(|test| !lacks_name(test)).map(|it| it.id.clone()).collect()))
    }
}

/// Blanks what did not load, and notes its names. `false` if there is nothing to blank.
fn cut_out(failures: &[LoadFailure], tests: &mut Overlay, names: &mut BTreeSet<String>) -> bool {
    let mut has_cut = false;
    for file in &mut tests.files {
        let before = decode(&file.bytes).into_owned();
        let mut text = before.clone();
        for cut in failures.iter().filter(|it| it.file == file.path).filter_map(|failure| prune::at(failure, &before)) {
            names.extend(cut.names);
            prune::blank(&mut text, cut.bytes);
        }
        has_cut |= text != before;
        file.bytes = text.into_bytes();
    }
    has_cut
}

impl Failing {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn other_than(&self, tests: &BTreeSet<TestId>) -> Vec<TestId> {
        self.0.difference(tests).cloned().collect()
    }

    /// Those that pass in a run of the head.
    pub fn passing_in(&self, run: &SuiteRun, script: &str) -> BTreeSet<TestId> {
        let listing = TestListing::of(run, script);
        self.0.iter().filter(|id| listing.status(id) == Some(TestStatus::Passed)).cloned().collect()
    }
}
