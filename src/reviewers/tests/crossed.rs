//! Runs one side's tests on the other side's code.

use std::collections::BTreeMap;

use super::bench::TestBench;
use super::definitions::without_parameters;
use super::edits::TestEdits;
use super::listing::TestListing;
use super::runner::{LoadFailure, Selection, SuiteRun, TestId, TestResult, TestStatus};
use super::{missing, prune};
use crate::review::change::Side;
use crate::review::change::base::Overlay;
use crate::review::outcome::Cause;
use crate::review::text::decode;

/// Each may uncover the next import or test that does not load.
const MOST_PRUNINGS: usize = 12;
/// Each gets past one more test that ends its process.
const MOST_RESUMPTIONS: usize = 5;
const FILE_BYTES: usize = 4 << 20;

/// How a test fared on the other side's code.
#[derive(Clone, Copy, Debug)]
pub enum CrossedResult<'a> {
    Passed,
    Failed(&'a TestResult),
    /// It uses a name that only its own side has. A load failure is not a failed test.
    LacksName(&'a str),
    /// It did not load or compile for another reason.
    DoesNotLoad(&'a str),
    /// It was skipped, or not there.
    NotRun,
}

pub struct Crossed<'a> {
    edits: &'a TestEdits,
    /// Whose tests they are.
    side: Side,
    /// The tests, less what does not load.
    pub overlay: Overlay,
    pub run: SuiteRun,
    pub listing: TestListing,
    /// By file and name: what was pruned, and why.
    pruned: BTreeMap<(String, String), Pruned>,
}

#[derive(Clone)]
struct Pruned {
    message: String,
    lacks_name: bool,
}

impl<'a> Crossed<'a> {
    /// `overlay` holds the tests of `side`.
    pub fn run(
        bench: &mut TestBench,
        edits: &'a TestEdits,
        side: Side,
        overlay: Overlay,
        selection: Selection,
    ) -> Result<Self, Cause> {
        let (run, listing, pruned) = Default::default();
        let mut crossed = Self { edits, side, overlay, run, listing, pruned };
        for _ in 0..=MOST_PRUNINGS {
            crossed.run = bench.run(side.other(), &[&crossed.overlay], selection)?;
            if !crossed.prune(bench)? {
                break;
            }
        }
        crossed.listing = TestListing::of(&crossed.run, bench.suite.script);
        Ok(crossed)
    }

    /// Runs those of the tests that did not get their turn, because an earlier one ended the process.
    pub fn resume(&mut self, bench: &mut TestBench, wanted: &[TestId]) -> Result<(), Cause> {
        let mut is_cut_short = self.run.cut_short.is_some() || self.listing.with(TestStatus::Failed).next().is_some();
        for _ in 0..MOST_RESUMPTIONS {
            let left: Vec<_> = wanted.iter().filter(|id| self.is_unheard(id)).cloned().collect();
            if left.is_empty() || !is_cut_short {
                break;
            }
            let before = self.listing.tests.len();
            let mut more = self.again(bench, &left)?;
            self.listing.tests.extend(left.iter().filter_map(|id| more.tests.remove_entry(id)));
            is_cut_short = self.listing.tests.len() > before;
        }
        Ok(())
    }

    fn again(&self, bench: &mut TestBench, tests: &[TestId]) -> Result<TestListing, Cause> {
        let run = bench.run(self.side.other(), &[&self.overlay], Selection::Tests(tests))?;
        Ok(TestListing::of(&run, bench.suite.script))
    }

    pub fn fate(&self, id: &TestId) -> CrossedResult<'_> {
        if let Some(test) = self.result(id) {
            return match test.status {
                TestStatus::Passed => CrossedResult::Passed,
                TestStatus::Skipped => CrossedResult::NotRun,
                TestStatus::Failed if self.lacks_name(&test.message, &id.file) => {
                    CrossedResult::LacksName(&test.message)
                }
                TestStatus::Failed => CrossedResult::Failed(test),
            };
        }
        if let Some(pruned) = self.pruned_test(id) {
            return if pruned.lacks_name {
                CrossedResult::LacksName(&pruned.message)
            } else {
                CrossedResult::DoesNotLoad(&pruned.message)
            };
        }
        match self.listing.load_failure(self.path(&id.file)).or(self.listing.load_failures.first()) {
            Some(failure) if self.lacks_name(&failure.message, &id.file) => CrossedResult::LacksName(&failure.message),
            Some(failure) => CrossedResult::DoesNotLoad(&failure.message),
            None => CrossedResult::NotRun,
        }
    }

    /// The tests inside a renamed source file run under the file's other name, and so under another module's.
    fn result(&self, id: &TestId) -> Option<&TestResult> {
        let file = self.path(&id.file);
        if file == id.file {
            return self.listing.tests.get(id);
        }
        self.listing.tests.values().find(|test| test.id.file == file && test.id.names.last() == id.names.last())
    }

    /// Where the tests of a file are in this run.
    fn path<'p>(&'p self, path: &'p str) -> &'p str {
        let other_name = match self.side {
            Side::Base => self.edits.renames.get(path),
            Side::Head => self.edits.renames.iter().find(|(_, new)| *new == path).map(|(old, _)| old),
        };
        let is_laid = self.overlay.files.iter().any(|file| file.path == path);
        other_name.filter(|_| !is_laid).map_or(path, String::as_str)
    }

    fn is_unheard(&self, id: &TestId) -> bool {
        self.result(id).is_none() && self.pruned_test(id).is_none() && self.listing.load_failures.is_empty()
    }

    fn pruned_test(&self, id: &TestId) -> Option<&Pruned> {
        let file = self.path(&id.file);
        id.names.iter().find_map(|name| self.pruned.get(&(file.to_owned(), without_parameters(name).to_owned())))
    }

    /// Whether the failure is only of a name that the tests' own side has, or that was pruned for want of one.
    fn lacks_name(&self, message: &str, file: &str) -> bool {
        let name = match self.side {
            Side::Base => missing::name_or_parameter_in(message),
            Side::Head => missing::name_in(message),
        };
        let Some(name) = name else { return false };
        let pruned = self.pruned.get(&(self.path(file).to_owned(), name.to_owned()));
        pruned.map_or_else(|| self.edits.has_more_of(self.side, name), |pruned| pruned.lacks_name)
    }

    /// Takes out what the last run could not load. `false` if there is nothing to take.
    fn prune(&mut self, bench: &mut TestBench) -> Result<bool, Cause> {
        let mut by_file = BTreeMap::<String, Vec<LoadFailure>>::new();
        for failure in &self.run.load_failures {
            by_file.entry(failure.file.clone()).or_default().push(failure.clone());
        }
        let mut is_pruned = false;
        for (path, failures) in by_file {
            let Some(before) = self.text_of(&path, bench)? else { continue };
            let mut text = before.clone();
            for failure in failures {
                let Some(cut) = prune::at(&failure, &before) else { continue };
                let lacks_name = self.lacks_name(&failure.message, &path);
                for name in cut.names {
                    let pruned = Pruned { message: failure.message.clone(), lacks_name };
                    // A test that also fails to compile for another reason does not only lack a name.
                    self.pruned
                        .entry((path.clone(), name))
                        .and_modify(|it| it.lacks_name &= lacks_name)
                        .or_insert(pruned);
                }
                prune::blank(&mut text, cut.bytes);
            }
            if text != before {
                self.overlay.files.retain(|file| file.path != path);
                self.overlay.write(&path, text);
                is_pruned = true;
            }
        }
        Ok(is_pruned)
    }

    /// `None` for source code, which is never pruned. A test file that the change leaves alone is read from the side.
    fn text_of(&self, path: &str, bench: &mut TestBench) -> Result<Option<String>, Cause> {
        if let Some(file) = self.overlay.files.iter().find(|file| file.path == path) {
            return Ok(Some(decode(&file.bytes).into_owned()));
        }
        if !crate::review::languages::is_test(path) {
            return Ok(None);
        }
        let bytes = bench.look(self.side.other())?.read_source(path, FILE_BYTES).unwrap_or_default();
        Ok(bytes.map(|bytes| decode(&bytes).into_owned()))
    }
}
