//! The order of the runs, and what each adds to the outcome. All that needs the head's workspace comes first.

use std::time::{Duration, Instant};

use super::bench::TestBench;
use super::crossed::{Crossed, CrossedResult};
use super::crossing;
use super::edits::TestEdits;
use super::failures::{Failures, running_changed_lines, steady_on_the_base};
use super::findings::TestFindings;
use super::listing::{TestListing, as_one_test, fails_by_itself, way_of_failing};
use super::mutation::{self, UnmutatedRun};
use super::runner::{Selection, SuiteRun, TestResult, TestRunner, TestStatus};
use super::successors::Successors;
use super::table::DecisionTable;
use crate::review::change::{Change, Side};
use crate::review::finding::{Finding, Severity};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::TestRule;
use crate::review::policy::TestsConfig;
use crate::review::reason::Reason;
use crate::review::text::{count, some_of};
use crate::reviewers::Task;
use crate::reviewers::command::proof;
use crate::reviewers::harness::Harness;

/// Each side's tests on its own code.
struct TestReview<'a> {
    change: &'a Change,
    config: &'a TestsConfig,
    base_run: &'a SuiteRun,
    head_run: &'a SuiteRun,
    head_duration: Duration,
    base: &'a TestListing,
    head: &'a TestListing,
    edits: &'a TestEdits,
    harness: &'a Harness,
    findings: TestFindings<'a>,
}

pub fn judge(
    task: &Task,
    config: &TestsConfig,
    base_run: Result<Option<SuiteRun>, Cause>,
    bench: &mut TestBench,
) -> Result<Outcome, Cause> {
    bench.transcript.output = None;
    let (base_run, base_fault) = match base_run {
        Ok(run) => (run, None),
        Err(cause) => (None, Some(cause)),
    };
    let workspace = bench.look(Side::Head)?;
    let mut harness = Harness::of(task, &config.run, workspace);
    let (base, edits) = match (&base_run, &task.base) {
        (Some(run), Some(files)) => (TestListing::of(run, &config.run), TestEdits::of(task, files, run, workspace)?),
        _ => {
            harness.of_the_base = Default::default();
            Default::default()
        }
    };
    if edits.touches_tests() || !harness.of_the_base.is_empty() {
        bench.expect_more_runs(Side::Head)?;
    }
    let started = Instant::now();
    let head_run = bench.run(Side::Head, &[], Selection::All);
    let head_duration = started.elapsed();
    bench.collect();
    let head_run = head_run?;
    let head = TestListing::of(&head_run, &config.run);

    let (base_run, findings) = (&base_run.unwrap_or_default(), TestFindings::new(config));
    let (head_run, base, head, edits, harness) = (&head_run, &base, &head, &edits, &harness);
    let mut review = TestReview {
        change: &task.change,
        config,
        base_run,
        head_run,
        head_duration,
        base,
        head,
        edits,
        harness,
        findings,
    };
    let finished = review.run(bench);
    bench.transcript.output = Some(head_run.output.clone());
    bench.transcript.notes.extend(review.notes());
    let base_fault = base_fault.map(|cause| base_failed(&cause.message));
    let shortfall = finished.err().or(base_fault).or_else(|| review.shortfall());
    match (shortfall, review.findings.list) {
        (None, findings) => Ok(Outcome::complete(findings)),
        (Some(cause), findings) if findings.is_empty() => Err(cause),
        (Some(cause), findings) => Ok(Outcome::partial(findings, cause)),
    }
}

impl TestReview<'_> {
    fn run(&mut self, bench: &mut TestBench) -> Result<(), Cause> {
        let mut failures = Failures::of(self.base, self.head, self.edits);
        let is_stopped = self.report_the_suite();
        let sorted = failures.sort_out_flaky(bench, self.base);
        self.findings.failed_tests(TestRule::Failed, "failed", &failures.new, Severity::Info);
        self.findings.failed_tests(
            TestRule::AlreadyFailing,
            "failed on the base too",
            &failures.already,
            Severity::Info,
        );
        sorted?;
        if is_stopped && self.head.tests.is_empty() {
            return Ok(());
        }

        let suspects = self.suspects(bench, &failures.flaky);
        let is_green = failures.new.is_empty() && failures.flaky.is_empty() && !is_stopped;
        if is_green && self.shortfall().is_none() {
            let baseline = UnmutatedRun::new(self.head_run, self.head_duration);
            mutation::review(self.change, self.config, &baseline, bench, &mut self.findings);
        }

        let successors = Successors::of(self.base, self.head, self.edits);
        let old_on_head = crossing::old_on_head(bench, self.base, self.edits, &self.harness.of_the_base)?;
        let (base, head, edits) = (self.base, self.head, self.edits);
        let table = DecisionTable { base, head, edits, successors: &successors, old_on_head: old_on_head.as_ref() };
        self.report_the_harness(bench, old_on_head.as_ref())?;
        let old_counts = crossing::count_old(bench, &table)?;

        let needs_a_failing_test = self.config.require_failing_test && !self.edits.source_files.is_empty();
        let new_on_base = crossing::new_on_base(bench, &table, needs_a_failing_test)?;
        let new_counts = crossing::count_new(bench, &table, &old_counts, new_on_base.as_ref())?;
        let mut cases = table.cases(new_on_base.as_ref(), &[old_counts, new_counts]);
        // What stopped the suite says more than the list of what it stopped.
        cases.retain(|case| !is_stopped || case.rule != TestRule::NotRun);
        self.findings.cases(&cases, self.edits);
        if needs_a_failing_test {
            self.require_a_failing_test(&table, new_on_base.as_ref());
        }
        self.report_flaky(bench, &failures.flaky, &suspects)
    }

    /// What fails outside any test. `true` if that may have kept tests from running.
    fn report_the_suite(&mut self) -> bool {
        let is_new = |failure: &&super::runner::LoadFailure| self.base.load_failure(&failure.file).is_none();
        let unloaded: Vec<_> = self.head.load_failures.iter().filter(is_new).collect();
        self.findings.load_failures(&unloaded);
        if let (Some(how), None) = (&self.head_run.disarmed, &self.base_run.disarmed) {
            let message = format!("the suite can no longer fail: {how}");
            self.findings.add(TestRule::Disarmed, message, |finding| finding.keyed(how));
        }
        if let Some(path) = self.edits.redefines_assertions() {
            let message = "the change defines its own assertion macro, which the tests may use in place of Rust's";
            let detail = |finding: Finding| Finding { needs_human: true, ..finding.in_file(path) };
            self.findings.add(TestRule::Disarmed, message.to_owned(), detail);
        }
        if !fails_by_itself(self.head_run) {
            return !unloaded.is_empty();
        }
        let [before, after] = [self.base_run, self.head_run].map(|run| as_one_test(run, &self.config.run));
        let is_old = before.status == TestStatus::Failed && way_of_failing(&before) == way_of_failing(&after);
        match (is_old, before.status) {
            (true, _) => self.findings.failed_tests(
                TestRule::AlreadyFailing,
                "failed on the base too",
                &[&after],
                Severity::Info,
            ),
            (false, TestStatus::Failed) => self.findings.failed_tests(
                TestRule::Failed,
                "failed, and on the base in another way",
                &[&after],
                Severity::Info,
            ),
            (false, _) => {
                self.findings.failed_tests(TestRule::Failed, "failed, though no test did", &[&after], Severity::Info)
            }
        }
        !is_old
    }

    /// The script may hold other checks, such as a type check, which the change's harness could leave out.
    fn report_the_harness(&mut self, bench: &mut TestBench, old_on_head: Option<&Crossed>) -> Result<(), Cause> {
        let fails = |run: &SuiteRun| fails_by_itself(run) || (run.code != 0 && run.runners.is_empty());
        let are_both_green = self.base_run.code == 0 && self.head_run.code == 0 && !self.base_run.runners.is_empty();
        let Some(crossed) = old_on_head.filter(|crossed| are_both_green && fails(&crossed.run)) else { return Ok(()) };
        if self.harness.of_the_base.is_empty() {
            return Ok(());
        }
        // The base's tests may miss a coverage limit that the head's reach.
        let run = match self.edits.touches_tests() {
            true => bench.run(Side::Head, &[&self.harness.of_the_base], Selection::All)?,
            false => crossed.run.clone(),
        };
        if fails(&run) {
            let message = format!("with the base's {} the script exits with code {}", self.harness.names(), run.code);
            let finding = Finding::new("harness-changed", Severity::Critical, &message).keyed(&message);
            self.findings.list.push(Finding { needs_human: true, proof: proof(&run.output), ..finding });
        }
        Ok(())
    }

    /// A test of a new function fails on the base for want of it, which counts here.
    fn require_a_failing_test(&mut self, table: &DecisionTable, new_on_base: Option<&Crossed>) {
        let fails = |test: &TestResult| {
            let fate = new_on_base.map_or(CrossedResult::NotRun, |crossed| crossed.fate(&test.id));
            !matches!(fate, CrossedResult::Passed | CrossedResult::NotRun)
                && self.base.status(&test.id) != Some(TestStatus::Skipped)
        };
        if !crossing::edited(table).any(fails) {
            let message = format!(
                "the change edits {} and brings no test that fails on the base",
                some_of(&self.edits.source_files)
            );
            let suggestion = Some("Add a test that passes with the change and fails without it.".to_owned());
            self.findings.add(TestRule::NoFailingTest, message, |finding| Finding { suggestion, ..finding });
        }
    }

    /// The flaky tests that the change may have made so: it edits them, or lines that they run.
    fn suspects<'t>(&self, bench: &mut TestBench, flaky: &[&'t TestResult]) -> Vec<&'t TestResult> {
        let (mut suspects, others): (Vec<_>, Vec<_>) =
            flaky.iter().partition(|test| self.edits.changed.contains(&test.id.file));
        suspects.extend(running_changed_lines(bench, self.change, &self.edits.source_files, &others));
        suspects
    }

    fn report_flaky(
        &mut self,
        bench: &mut TestBench,
        flaky: &[&TestResult],
        suspects: &[&TestResult],
    ) -> Result<(), Cause> {
        let caused = steady_on_the_base(bench, self.base, suspects)?;
        let others: Vec<_> = flaky.iter().copied().filter(|test| !caused.contains(test)).collect();
        self.findings.failed_tests(
            TestRule::Flaky,
            "failed and then passed, and never on the base",
            &caused,
            Severity::Critical,
        );
        self.findings.failed_tests(TestRule::Flaky, "failed and then passed", &others, Severity::Info);
        Ok(())
    }

    /// Why these runs cannot vouch for the change.
    fn shortfall(&self) -> Option<Cause> {
        let on_neither_side = self.head.load_failures.iter().find(|it| self.base.load_failure(&it.file).is_some());
        if let Some(failure) = on_neither_side {
            let message =
                format!("{} loads on neither side: {}. Check `workspace.install`.", failure.file, failure.message);
            return Some(Cause::new(Reason::TestsDoNotLoad, message));
        }
        if let Some(why) = &self.head_run.cut_short {
            return Some(Cause::new(Reason::TestsCutShort, format!("the tests did not run to their end: {why}")));
        }
        if let Some(why) = self.base_run.cut_short.as_ref() {
            return Some(base_failed(&format!("the tests did not run to their end: {why}")));
        }
        if let (Some(how), Some(_)) = (&self.head_run.disarmed, &self.base_run.disarmed) {
            return Some(Cause::new(Reason::TestsCannotFail, format!("on both sides the suite cannot fail: {how}")));
        }
        let is_blocked = self.findings.list.iter().any(|finding| finding.severity == Severity::Critical);
        if self.head.with(TestStatus::Passed).next().is_none() && !is_blocked {
            return Some(Cause::new(Reason::NoTestPassed, "no test passed; see its output, and check `tests.run`"));
        }
        None
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.head_run.runners.is_empty() {
            notes.push("its runner is not known, so the suite counts as one test; set `tests.report`".to_owned());
        } else if self.head_run.runners.contains(&TestRunner::Report) {
            notes.push("its results come from a report, so no failure was planted".to_owned());
        }
        let passed = self.head.with(TestStatus::Passed).count();
        if !self.head_run.runners.is_empty() {
            notes.push(format!("{passed} of {} passed", count(self.head.tests.len(), "test")));
        }
        notes
    }
}

fn base_failed(why: &str) -> Cause {
    Cause::new(Reason::BaseFailed, format!("the tests could not be compared with the base, where {why}"))
}
