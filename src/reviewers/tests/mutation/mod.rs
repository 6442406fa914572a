//! Asks whether the tests hold the change: which added lines they run, and which small edits of those they miss.
//!
//! All of it runs on altered source, after the tests were judged on the source as written. It raises warnings only, and
//! whatever goes wrong here is a note.

mod arid;
mod operators;
mod plan;
mod report;
mod rust_values;
mod switches;
mod trials;
mod values;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use self::plan::MutationPlan;
use self::report::MutationReport;
use self::trials::{MutantRecord, Trials};
use super::bench::TestBench;
use super::findings::TestFindings;
use super::listing::title;
use super::runner::{Suite, SuiteRun, TestId, TestRequest, TestResult, TestStatus};
use crate::review::change::{Change, Content, Side, Text};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::review::policy::{TestRule, TestsConfig};
use crate::review::reason::Reason;
use crate::review::search::Search;
use crate::review::text;
use crate::reviewers::behavior::add_missing_tests;
use crate::reviewers::probes::{Coverage, ProbeTarget, Probes, is_source};
use crate::workspace::Workspace;

static GENERATED: Search =
    Search::new(&["enerated"], r"\A(?:.*\n){0,5}?.*(?:Code generated .* DO NOT EDIT|@generated)");

/// One small edit of one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Mutant {
    pub path: String,
    pub line: u32,
    /// The line as it is written.
    pub before: String,
    /// The line with the edit. If the edit takes in later lines, they are gone too.
    pub after: String,
    /// What it means that it survives.
    pub sentence: String,
}

impl Mutant {
    fn diff(&self) -> String {
        format!("- {}\n+ {}", self.before, self.after)
    }

    /// The survivor that an `untested-change` finding shows.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let diff = finding.proof.as_ref().filter(|_| finding.rule == TestRule::UntestedChange.id())?;
        let (before, after) = diff.strip_prefix("- ")?.split_once("\n+ ")?;
        Some(Self {
            path: finding.file.clone()?,
            line: finding.line?,
            before: before.to_owned(),
            after: after.to_owned(),
            sentence: finding.message.clone(),
        })
    }
}

/// The head's tests on its source as written.
pub(super) struct UnmutatedRun<'a> {
    run: &'a SuiteRun,
    duration: Duration,
    passed: HashSet<&'a TestId>,
}

impl<'a> UnmutatedRun<'a> {
    pub fn new(run: &'a SuiteRun, duration: Duration) -> Self {
        let passed = run.tests.iter().filter(|test| test.status == TestStatus::Passed).map(|test| &test.id).collect();
        Self { run, duration, passed }
    }

    fn has_passed(&self, test: &TestId) -> bool {
        self.passed.contains(test)
    }

    fn has_failures(&self) -> bool {
        self.run.tests.iter().any(|test| test.status == TestStatus::Failed)
    }

    /// A hook that fails may be listed as a test of its own, which this run lacks.
    fn new_failure<'r>(&self, other: &'r SuiteRun) -> Option<&'r TestResult> {
        let has_failed = |id: &TestId| self.run.tests.iter().any(|it| it.status == TestStatus::Failed && it.id == *id);
        other.tests.iter().find(|test| test.status == TestStatus::Failed && !has_failed(&test.id))
    }

    /// How a run with probes fell short of this one. What it measured would then be false.
    fn missed_by(&self, probed: &SuiteRun) -> Option<String> {
        let failed = self.new_failure(probed);
        let passed = probed.tests.iter().filter(|test| test.status == TestStatus::Passed).count();
        if let Some(test) = failed {
            Some(format!("{} fails ({})", title(&test.id), text::head(&test.message, 200)))
        } else if let Some(failure) = probed.load_failures.first() {
            Some(format!("{} does not load ({})", failure.file, text::head(&failure.message, 200)))
        } else if let Some(why) = &probed.cut_short {
            Some(why.clone())
        } else if passed < self.passed.len() {
            Some(format!("only {passed} of {} pass", text::count(self.passed.len(), "test")))
        } else {
            (probed.runners.is_empty() && probed.code != 0)
                .then(|| format!("the script exits with code {}", probed.code))
        }
    }
}

/// Adds `untested-code` and `untested-change` to the findings, and its notes to the transcript.
pub(super) fn review(
    change: &Change,
    config: &TestsConfig,
    baseline: &UnmutatedRun,
    bench: &mut TestBench,
    findings: &mut TestFindings,
) {
    let is_on = |rule| config.severity(rule).is_some();
    let targets = added_source(change);
    if config.budget().is_zero()
        || !(is_on(TestRule::UntestedCode) || is_on(TestRule::UntestedChange))
        || targets.is_empty()
    {
        return;
    }
    let suite = Suite { ..bench.suite };
    let setup = bench.setup();
    let mut notes = Vec::new();
    let mut report = MutationReport { findings, notes: &mut notes };
    let finished = bench.alter(Side::Head, |workspace| {
        // The runs that judge the tests must still have time.
        let budget = config.budget().min(workspace.time_left() / 4);
        if baseline.duration > budget {
            return Err(Cause::new(
                Reason::OverBudget,
                "one run of the tests takes longer than `tests.budget`, or a quarter of the time left",
            ));
        }
        let deadline = Instant::now() + budget;
        let has_mutants = is_on(TestRule::UntestedChange);
        Mutation { change, suite: &suite, setup, baseline, deadline, has_mutants }.run(&targets, workspace, &mut report)
    });
    if let Err(cause) = finished {
        let why = if cause.reason == Reason::TimedOut { "`tests.budget` ran out" } else { &cause.message };
        notes.push(format!("whether the tests hold the change was not measured: {why}"));
    }
    bench.transcript.notes.append(&mut notes);
}

fn added_source(change: &Change) -> Vec<ProbeTarget> {
    let mut targets = Vec::new();
    for file in change.files.iter().filter(|file| is_source(&file.path)) {
        if let Content::Text(text) = &file.content
            && !text.added.is_empty()
            && !GENERATED.is_in(&text.text)
        {
            targets.push(ProbeTarget { path: file.path.clone(), lines: text.added.clone() });
        }
    }
    targets
}

struct Mutation<'a> {
    change: &'a Change,
    suite: &'a Suite<'a>,
    setup: Option<&'a str>,
    baseline: &'a UnmutatedRun<'a>,
    deadline: Instant,
    has_mutants: bool,
}

impl Mutation<'_> {
    fn run(
        &self,
        targets: &[ProbeTarget],
        workspace: &mut Workspace,
        report: &mut MutationReport,
    ) -> Result<(), Cause> {
        let mut probes = Probes::new(workspace, targets)?;
        // `setup` may have rewritten a file, and its lines would then not be the change's.
        let is_as_written =
            |text: &str, path: &str| text.trim_start_matches('\u{feff}').lines().eq(self.text(path).text.lines());
        probes.files.retain(|file| is_as_written(&file.text, &file.path));
        probes.files.retain(|file| report::has_added_statement(file, self.text(&file.path)));
        let mut plan = MutationPlan::default();
        for file in probes.files.iter_mut().filter(|_| self.has_mutants) {
            plan.add(file, self.text(&file.path), &mut probes.next_probe);
        }
        if !probes.files.is_empty() {
            let (coverage, record) = self.measure(&mut probes, &plan, workspace)?;
            for file in &probes.files {
                report.untested_lines(file, self.text(&file.path), &coverage);
            }
            let Self { suite, baseline, deadline, .. } = *self;
            let trials = Trials { suite, baseline, probes: &probes, coverage: &coverage, record: &record, deadline };
            let fates = trials.fates(plan.mutants.keys().copied(), workspace)?;
            probes.files.iter().for_each(|file| report.survivors(file, &plan, &fates));
            report.counts(&plan, &fates, &coverage);
        }
        report.notes.extend(probes.unmeasured.iter().map(|(path, why)| format!("{path} was not measured, as {why}")));
        probes.remove(workspace)?;
        let scripts = (self.suite.script, self.setup);
        if let Err(cause) = add_missing_tests(workspace, scripts, &mut report.findings.list, self.deadline) {
            report.notes.push(format!("no missing test was sought, as {cause}"));
        }
        Ok(())
    }

    fn text(&self, path: &str) -> &Text {
        match self.change.file(path).map(|file| &file.content) {
            Some(Content::Text(text)) => text,
            _ => unreachable!("only the change's text files are probed"),
        }
    }

    /// One run measures coverage and tries the mutants. If one of them upsets that run, another only measures.
    fn measure(
        &self,
        probes: &mut Probes,
        plan: &MutationPlan,
        workspace: &mut Workspace,
    ) -> Result<(Coverage, MutantRecord), Cause> {
        let time_left = || self.deadline.saturating_duration_since(Instant::now());
        if !plan.mutants.is_empty() {
            probes.extras = vec![trials::orders(plan.mutants.keys().copied(), time_left())];
        }
        let mut killed = Default::default();
        loop {
            // Once no more mutants are tried, the rest of the suite must still run.
            let time_limit = Some(time_left() + self.baseline.duration * 2 + Duration::from_secs(10));
            let coverage = probes.measure(
                self.suite,
                workspace,
                &TestRequest { time_limit, ..TestRequest::default() },
                self.setup,
            )?;
            let mut record = MutantRecord::read(workspace)?;
            record.killed.append(&mut killed);
            let Some(why) = self.baseline.missed_by(&coverage.run) else { return Ok((coverage, record)) };
            if std::mem::take(&mut probes.extras).is_empty() || record.is_empty() || time_left().is_zero() {
                return Err(Cause::new(Reason::ProbesFail, format!("with probes in the source, {why}")));
            }
            killed = record.killed;
        }
    }
}

/// Some code in a sentence, on one line.
fn quoted(code: &str) -> String {
    let words: Vec<_> = code.trim_end_matches(';').split_whitespace().collect();
    format!("`{}`", text::head(&words.join(" "), 60))
}
