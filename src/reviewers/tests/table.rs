//! What happened to each test that passed on the base, from how each side's form fared on the other's code.

use std::collections::{BTreeMap, BTreeSet};

use super::crossed::{Crossed, CrossedResult};
use super::definitions::TestForm;
use super::edits::TestEdits;
use super::listing::{TestListing, evidence};
use super::runner::{TestId, TestResult, TestStatus};
use super::successors::Successors;
use crate::review::change::Side;
use crate::review::policy::TestRule;

/// One of the base's tests, and what is to be said of it.
pub struct BaseTest<'a> {
    pub rule: TestRule,
    pub old: &'a TestResult,
    pub new: Option<&'a TestResult>,
    /// What became of it, such as "is gone".
    pub became: &'static str,
    /// How its old form fails on the head's code.
    pub failure: Option<&'a str>,
}

/// By test: how many of its assertions fail on the other side's code, where that was counted.
pub type FailedAssertions = BTreeMap<TestId, usize>;

pub struct DecisionTable<'a> {
    pub base: &'a TestListing,
    pub head: &'a TestListing,
    pub edits: &'a TestEdits,
    pub successors: &'a Successors<'a>,
    /// The base's tests on the head's code. `None` if the change edits no test and no harness file.
    pub old_on_head: Option<&'a Crossed<'a>>,
}

impl<'a> DecisionTable<'a> {
    /// The tests whose old form fails on the head's code, and that the head does not show as failing.
    pub fn broken(&self) -> impl Iterator<Item = (&'a TestResult, &'a TestResult)> {
        self.undecided().filter_map(|old| match self.old_on_head?.fate(&old.id) {
            CrossedResult::Failed(failure) => Some((old, failure)),
            _ => None,
        })
    }

    /// `new_on_base` must have run the candidates of each broken test.
    pub fn cases(&self, new_on_base: Option<&Crossed>, counts: &[FailedAssertions; 2]) -> Vec<BaseTest<'a>> {
        let mut taken = BTreeSet::new();
        let mut cases = Vec::new();
        // A test that is still there has the first claim to its own name.
        let mut broken: Vec<_> = self.broken().collect();
        broken.sort_by_key(|(old, _)| self.successors.same(old).is_none());
        for (old, failure) in broken {
            let case = self.broken_case(old, new_on_base, counts, &mut taken);
            cases.push(BaseTest { failure: Some(evidence(failure)), ..case });
        }
        for old in self.undecided() {
            cases.extend(match self.old_on_head.map_or(CrossedResult::NotRun, |crossed| crossed.fate(&old.id)) {
                CrossedResult::Failed(_) => None,
                CrossedResult::LacksName(why) => self.unloadable_case(old, TestRule::Removed, why, &mut taken),
                CrossedResult::DoesNotLoad(why) => self.unloadable_case(old, TestRule::Weakened, why, &mut taken),
                CrossedResult::Passed | CrossedResult::NotRun => self.sound_case(old, &mut taken),
            });
        }
        // The rows of a table share one text, which is not worth two findings.
        let written_at =
            |case: &BaseTest<'a>| Some((&case.old.id.file, self.edits.form(Side::Base, case.old)?.definition.lines));
        let weakened = cases.iter().filter(|case| case.rule == TestRule::Weakened);
        let weakened: BTreeSet<_> = weakened.filter_map(written_at).collect();
        cases
            .retain(|case| case.rule != TestRule::Dropped || written_at(case).is_none_or(|at| !weakened.contains(&at)));
        cases
    }

    /// A test that fails on the head blocks for that.
    pub fn undecided(&self) -> impl Iterator<Item = &'a TestResult> {
        let fails = |old: &TestResult| self.successors.same(old).is_some_and(|new| new.status == TestStatus::Failed);
        let loads = |old: &TestResult| self.head.load_failure(self.edits.path_at_head(&old.id.file)).is_none();
        self.base.with(TestStatus::Passed).filter(move |old| !fails(old) && loads(old))
    }

    fn broken_case(
        &self,
        old: &'a TestResult,
        new_on_base: Option<&Crossed>,
        [old_counts, new_counts]: &[FailedAssertions; 2],
        taken: &mut BTreeSet<&'a TestId>,
    ) -> BaseTest<'a> {
        let case = |rule, new, became| BaseTest { rule, old, new, became, failure: None };
        let fate = |new: &TestResult| new_on_base.map_or(CrossedResult::NotRun, |crossed| crossed.fate(&new.id));
        let mut candidates = self.successors.candidates(old);
        candidates.retain(|new| !taken.contains(&new.id));
        if let Some(&new) = candidates.iter().find(|new| matches!(fate(new), CrossedResult::Failed(_))) {
            taken.insert(&new.id);
            let forms = self.edits.form(Side::Base, old).zip(self.edits.form(Side::Head, new));
            if forms.is_some_and(is_inverted) {
                return case(TestRule::Weakened, Some(new), "it is now expected to fail");
            }
            let checks_less = match (old_counts.get(&old.id), new_counts.get(&new.id)) {
                _ if forms.is_some_and(reverses_its_one_error_check) => false,
                (Some(before), Some(after)) => after < before,
                (Some(1), None) => false,
                // The old form broke off before its assertions, with the error that the new one expects.
                (None, _) if forms.is_some_and(now_expects_an_error) => false,
                _ => self.has_fewer_assertions(old, new) && self.assertions_lost(old, Some(new)) > 1,
            };
            return match checks_less {
                true => case(TestRule::Weakened, Some(new), "fewer of its assertions now tell the two sides apart"),
                false => case(TestRule::ExpectationChanged, Some(new), "it now expects something else"),
            };
        }
        let same = self.successors.same(old);
        let became = match same.map(|new| (new.status, fate(new))) {
            None => "it is gone",
            Some((TestStatus::Skipped, _)) => "it is now skipped, or expected to fail",
            Some((_, CrossedResult::Passed)) => "it now passes on both sides",
            Some(_) => "its new form cannot run on the base",
        };
        if self.is_left_out(old) {
            return case(TestRule::NotRun, same, became);
        }
        case(TestRule::Weakened, same, became)
    }

    /// Its old form cannot run on the head's code, so only the two texts can be compared.
    fn unloadable_case(
        &self,
        old: &'a TestResult,
        if_gone: TestRule,
        why: &'a str,
        taken: &mut BTreeSet<&'a TestId>,
    ) -> Option<BaseTest<'a>> {
        let case = |rule, new, became| Some(BaseTest { rule, old, new, became, failure: Some(why) });
        if let Some(skipped) = self.successors.same(old).filter(|new| new.status == TestStatus::Skipped) {
            return case(TestRule::Weakened, Some(skipped), "it is now skipped, or expected to fail");
        }
        let candidates = self.successors.same(old).map_or_else(|| self.successors.candidates(old), |new| vec![new]);
        let Some(new) = candidates.iter().copied().find(|new| !taken.contains(&new.id)) else {
            return if candidates.is_empty() { case(if_gone, None, "it is gone") } else { None };
        };
        taken.insert(&new.id);
        if self.checks_less(old, new) {
            return case(TestRule::Dropped, Some(new), "it has fewer assertions");
        }
        let (before, after) = (self.edits.form(Side::Base, old)?, self.edits.form(Side::Head, new)?);
        if before.expects_other_values_than(after) {
            return case(TestRule::ExpectationChanged, Some(new), "it now expects something else");
        }
        None
    }

    /// Its old form does not fail on the head's code.
    fn sound_case(&self, old: &'a TestResult, taken: &mut BTreeSet<&'a TestId>) -> Option<BaseTest<'a>> {
        let case = |rule, new, became| Some(BaseTest { rule, old, new, became, failure: None });
        let same = self.successors.same(old);
        if let Some(new) = same.filter(|new| new.status == TestStatus::Passed) {
            return if self.checks_less(old, new) {
                case(TestRule::Dropped, same, "it has fewer assertions")
            } else {
                None
            };
        }
        if same.is_none() {
            let is_free = |new: &&TestResult| !taken.contains(&new.id);
            let elsewhere = || self.successors.new_candidates(old).into_iter().find(is_free);
            if let Some(new) = self.successors.new_beside(old).find(is_free).or_else(elsewhere) {
                taken.insert(&new.id);
                return None;
            }
        }
        let became = if same.is_some() { "it is now skipped, or expected to fail" } else { "it is gone" };
        if self.is_left_out(old) {
            return case(TestRule::NotRun, same, became);
        }
        if self.was_never_heard(old) {
            return case(TestRule::Weakened, same, "it no longer runs, and its old form gives no result");
        }
        let is_merged = same.is_none() && self.edits.is_written_no_more(old) && !self.edits.loses_assertions();
        if is_merged { None } else { case(TestRule::Dropped, same, became) }
    }

    /// Whether it did not run on the head, though its file and data are as they were.
    fn is_left_out(&self, old: &'a TestResult) -> bool {
        let ran = self.successors.same(old).is_some_and(|new| new.status == TestStatus::Passed);
        let is_edited =
            self.edits.changed.contains(&old.id.file) || old.id.file.is_empty() && self.edits.touches_tests();
        // The rows of a table may come from the code, or from the tests' data.
        let is_a_lost_row = self.successors.same(old).is_none() && !self.successors.rows_of_its_table(old).is_empty();
        let is_a_datas_test = self.edits.touches_test_data && self.successors.same(old).is_none();
        !ran && !is_edited && !is_a_lost_row && !is_a_datas_test
    }

    /// Whether the base's tests ended their process on the head's code before this one reported.
    fn was_never_heard(&self, old: &TestResult) -> bool {
        let is_unheard =
            |crossed: &Crossed| crossed.run.cut_short.is_some() && crossed.listing.status(&old.id).is_none();
        self.old_on_head.is_some_and(is_unheard)
    }

    /// Assertions that move to a helper, to new tests or into a table are not lost.
    fn checks_less(&self, old: &TestResult, new: &TestResult) -> bool {
        self.has_fewer_assertions(old, new)
            && self.edits.loses_assertions()
            && self.successors.new_beside(old).next().is_none()
    }

    fn has_fewer_assertions(&self, old: &TestResult, new: &TestResult) -> bool {
        match (self.edits.form(Side::Base, old), self.edits.form(Side::Head, new)) {
            (Some(old), Some(new)) => new.definition.assertions.len() < old.definition.assertions.len(),
            _ => false,
        }
    }

    /// How many assertions of its old form the new one lacks.
    pub fn assertions_lost(&self, old: &TestResult, new: Option<&TestResult>) -> usize {
        let new = new.and_then(|new| self.edits.form(Side::Head, new));
        self.edits.form(Side::Base, old).map_or(0, |old| old.assertions_lost_in(new))
    }
}

/// Whether the new form keeps the old assertions, and expects one of them to fail.
fn is_inverted((old, new): (TestForm, TestForm)) -> bool {
    let keeps_assertions = !old.definition.assertions.is_empty() && old.assertions_lost_in(Some(new)) == 0;
    keeps_assertions && gains_any((old, new), &["should_panic", "AssertionError"])
}

fn now_expects_an_error(forms: (TestForm, TestForm)) -> bool {
    gains_any(forms, &["raises(", "assertRaises", "throws(", ".throw(", "toThrow", "rejects", "should_panic"])
}

/// In Go, a call that now fails leaves no result for the other assertions to check.
fn reverses_its_one_error_check((old, new): (TestForm, TestForm)) -> bool {
    old.text().matches("err != nil").count() == 1 && gains_any((old, new), &["err == nil"])
}

fn gains_any((old, new): (TestForm, TestForm), marks: &[&str]) -> bool {
    marks.iter().any(|mark| new.text().contains(mark) && !old.text().contains(mark))
}
