//! Takes each language through the search and the proofs, and sums up what came of it.

use super::ComparisonScope;
use super::accounting::accounted_for;
use super::language::BehaviorLanguage;
use super::search::{DifferenceSearch, INPUTS_A_SECOND};
use super::sides::BOTH;
use super::stage::Stage;
use super::trials::CaseRunner;
use super::{proof, report};
use crate::review::change::Side;
use crate::review::finding::Finding;
use crate::review::outcome::{Cause, Outcome};
use crate::review::reason::Reason;
use crate::review::text::some_of;
use crate::reviewers::tests::runner::{SuiteRun, TestRequest, TestStatus};
use crate::reviewers::tests::witnesses::EditedTests;

pub struct Survey<'a> {
    probe: &'a ComparisonScope<'a>,
    findings: Vec<Finding>,
    notes: Vec<String>,
    shortfalls: Vec<Cause>,
    output: Option<String>,
    compared: usize,
    has_searched: bool,
}

impl<'a> Survey<'a> {
    /// `unread` are the files that cannot be compared, each with the reason.
    pub fn new(probe: &'a ComparisonScope, unread: Vec<String>) -> Self {
        let (findings, notes, mut shortfalls) = (Vec::new(), Vec::new(), Vec::new());
        if !unread.is_empty() {
            let message = format!("it could not compare {}; narrow `paths`", some_of(&unread));
            shortfalls.push(Cause::new(Reason::NotLoaded, message));
        }
        Self { probe, findings, notes, shortfalls, output: None, compared: 0, has_searched: false }
    }

    pub fn add(
        &mut self,
        language: &dyn BehaviorLanguage,
        stage: &mut Stage,
        edited: &EditedTests,
    ) -> Result<(), Cause> {
        self.has_searched = true;
        match self.search(language, stage, edited) {
            Err(cause) if cause.reason == Reason::NotLoaded => self.shortfalls.push(cause),
            searched => searched?,
        }
        self.check_the_suite(stage)
    }

    fn search(
        &mut self,
        language: &dyn BehaviorLanguage,
        stage: &mut Stage,
        edited: &EditedTests,
    ) -> Result<(), Cause> {
        let (mut session, seeds) = language.open(stage)?;
        self.notes.extend(session.notes());
        let accounted = accounted_for(stage, edited)?;
        let runner = CaseRunner { stage, session: &mut *session, spent: Default::default(), stops: 0 };
        let mut search = DifferenceSearch::new(runner, &accounted, self.probe);
        let work = self.probe.budget.as_millis() as usize * INPUTS_A_SECOND / 1000;
        search.run(seeds, work, self.probe.budget * 3 / 2)?;

        let DifferenceSearch { corpus, found, compared, unsteady, is_cut_short, .. } = search;
        self.compared += compared;
        self.notes.extend(report::reach(stage, &corpus, compared));
        for (path, why) in BOTH.into_iter().flat_map(|side| &stage.probes(side).unmeasured) {
            self.notes.push(format!("could not tell which lines of {path} ran, as {why}"));
        }
        if is_cut_short {
            self.notes.push("its inputs were slow, so it tried fewer; raise `behavior.budget` for more".to_owned());
        }

        // What a test accounts for has that test as its proof.
        let (listed, doubted): (Vec<_>, Vec<_>) =
            found.iter().partition(|found| found.is_accounted_for && !report::blocks(found, self.probe.block));
        let proofs = proof::prove(stage, &*session, &doubted)?;
        let mut dropped = Vec::from_iter(unsteady);
        for (found, proof) in listed.into_iter().map(|found| (found, None)).chain(doubted.into_iter().zip(proofs)) {
            if proof.is_some() || found.is_accounted_for && !report::blocks(found, self.probe.block) {
                self.findings.push(report::finding(stage, &*session, found, proof, self.probe.block));
            } else {
                let case = &found.inputs[0].0.case;
                self.notes.push(format!("no test bore out a difference on {}", session.trigger(case, "").code));
                dropped.retain(|name| name != case.name());
            }
        }
        if !dropped.is_empty() {
            self.notes.push(format!("left out differences in {} that did not repeat", some_of(&dropped)));
        }
        Ok(())
    }

    /// A suite in which no test passes gives no inputs. Single failures are for the `tests` reviewer to judge.
    fn check_the_suite(&mut self, stage: &mut Stage) -> Result<(), Cause> {
        let works = |run: &SuiteRun| run.code == 0 || run.tests.iter().any(|test| test.status == TestStatus::Passed);
        let Some(recorded) = stage.coverage().map(|coverage| &coverage.run) else { return Ok(()) };
        let (worked, unloaded) = (works(recorded), recorded.load_failures.len());
        if worked && (unloaded == 0 || self.compared > 0) {
            return Ok(());
        }
        stage.restore(Side::Head)?;
        let run = stage.run_suite(&TestRequest::default())?;
        if worked && run.load_failures.len() >= unloaded {
            return Ok(());
        }
        if works(&run) {
            let said = "`behavior.test` stops when its calls are recorded, as a linter in it may; give only the tests";
            match self.compared {
                0 => self.shortfalls.push(Cause::new(Reason::NotLoaded, said)),
                _ => self.notes.push(said.to_owned()),
            }
        } else {
            let message = format!("`behavior.test` exited with code {}, and no test passed; see its output", run.code);
            self.shortfalls.insert(0, Cause::new(Reason::TestsFailed, message));
            self.output = Some(run.output);
        }
        Ok(())
    }

    pub fn outcome(mut self) -> Outcome {
        if !self.has_searched {
            self.notes.push("found no changed code that the base has too".to_owned());
        }
        let mut shortfalls = self.shortfalls.into_iter();
        let mut outcome = match shortfalls.next() {
            None => Outcome::complete(self.findings),
            Some(cause) if self.compared == 0 => Outcome::failed(cause),
            Some(cause) => Outcome::partial(self.findings, cause),
        };
        self.notes.dedup();
        outcome.notes = shortfalls.map(|cause| cause.message).chain(self.notes).collect();
        Outcome { output: self.output, ..outcome }
    }
}
