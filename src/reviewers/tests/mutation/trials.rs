//! Learns each mutant's fate. The runners' hooks try most within the run that measures coverage, and the rest get a
//! run of their own.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::UnmutatedRun;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::reviewers::probes::{self, Coverage, Probes};
use crate::reviewers::tests::runner::{Selection, Suite, TestId, TestRequest};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MutantResult {
    Killed,
    Survived,
    OutOfBudget,
    /// Its tests passed without reaching it a second time.
    Untried,
}

/// What the hooks and the probes wrote while a mutant was on.
#[derive(Default)]
pub struct MutantRecord {
    pub killed: BTreeSet<u32>,
    reached: BTreeSet<u32>,
    /// A test that had reached it did not do so again, so a cache or a hook shares its result with others.
    missed: BTreeSet<u32>,
    passed: HashSet<(u32, String)>,
}

impl MutantRecord {
    /// Each line has a mutant, a result and a test's label, with tabs between them.
    pub fn read(workspace: &mut Workspace) -> Result<Self, Cause> {
        let mut record = Self::default();
        for line in probes::read_record(workspace, "trials")?.lines() {
            let mut parts = line.splitn(3, '\t');
            let Some(mutant) = parts.next().and_then(|number| number.parse().ok()) else { continue };
            match parts.next() {
                Some("killed") => _ = record.killed.insert(mutant),
                Some("reached") => _ = record.reached.insert(mutant),
                Some("missed") => _ = record.missed.insert(mutant),
                Some("passed") => _ = record.passed.insert((mutant, parts.next().unwrap_or_default().to_owned())),
                _ => {}
            }
        }
        Ok(record)
    }

    /// Whether no mutant was ever on.
    pub fn is_empty(&self) -> bool {
        self.reached.is_empty()
    }
}

/// Tells the hooks which mutants to try, and until when.
pub fn orders(mutants: impl Iterator<Item = u32>, time_left: Duration) -> (&'static str, String) {
    let deadline = jiff::Timestamp::now().as_second().unsigned_abs() + time_left.as_secs() + 1;
    let numbers: Vec<_> = mutants.map(|number| number.to_string()).collect();
    ("mutants", format!("{deadline} {}\n", numbers.join(" ")))
}

pub struct Trials<'a> {
    pub suite: &'a Suite<'a>,
    pub baseline: &'a UnmutatedRun<'a>,
    pub probes: &'a Probes,
    pub coverage: &'a Coverage,
    pub record: &'a MutantRecord,
    pub deadline: Instant,
}

impl Trials<'_> {
    /// Of the mutants that a passing test reaches.
    pub fn fates(
        &self,
        mutants: impl Iterator<Item = u32>,
        workspace: &mut Workspace,
    ) -> Result<BTreeMap<u32, MutantResult>, Cause> {
        let mut fates = BTreeMap::new();
        for mutant in mutants {
            let can_kill =
                |tests: &[TestId]| tests.is_empty() || tests.iter().any(|test| self.baseline.has_passed(test));
            let hits: Vec<_> = self.coverage.hits(mutant).filter(|(_, tests)| can_kill(tests)).collect();
            if hits.is_empty() {
                continue;
            }
            let is_left = |label: &str| !self.record.passed.contains(&(mutant, label.to_owned()));
            let left: Vec<_> = hits.into_iter().filter(|(label, _)| is_left(label)).map(|(_, tests)| tests).collect();
            let fate = if self.record.killed.contains(&mutant) {
                MutantResult::Killed
            } else if left.is_empty() {
                if self.record.reached.contains(&mutant) { MutantResult::Survived } else { MutantResult::Untried }
            } else if self.record.missed.contains(&mutant) || left.iter().any(|tests| tests.is_empty()) {
                self.run_alone(mutant, Selection::All, workspace)?
            } else {
                self.run_alone(mutant, Selection::Tests(&left.concat()), workspace)?
            };
            fates.insert(mutant, fate);
        }
        Ok(fates)
    }

    /// Starts the script anew, with the mutant on from the start.
    fn run_alone(&self, mutant: u32, selection: Selection, workspace: &mut Workspace) -> Result<MutantResult, Cause> {
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        if time_left.is_zero() {
            return Ok(MutantResult::OutOfBudget);
        }
        self.probes.before_another_run(workspace)?;
        workspace.write(&format!("{}/trials", probes::FOLDER), b"")?;
        let processor_seconds = 3 * self.baseline.duration.as_secs() + 5;
        let wait_limit = Duration::from_secs(4 * processor_seconds);
        let script = format!("ulimit -c 0; ulimit -t {processor_seconds}; {}", self.suite.script);
        let request = TestRequest {
            selection,
            variables: [("REVIEWRUN_MUTANT".to_owned(), mutant.to_string())].into(),
            stop_at_first_failure: !self.baseline.has_failures(),
            time_limit: Some(wait_limit.min(time_left)),
        };
        let run = match (Suite { script: &script, ..*self.suite }).run(workspace, &request) {
            Ok(run) => run,
            Err(cause) if cause.reason == Reason::TimedOut && time_left < wait_limit => {
                return Ok(MutantResult::OutOfBudget);
            }
            Err(cause) if [Reason::TimedOut, Reason::OutOfMemory].contains(&cause.reason) => {
                return Ok(MutantResult::Killed);
            }
            Err(cause) => return Err(cause),
        };
        // The exit code may be that of a check that objects to the probes.
        let has_failed = self.baseline.new_failure(&run).is_some()
            || run.load_failures.len() > self.baseline.run.load_failures.len()
            || run.cut_short.is_some()
            || (run.runners.is_empty() && run.code != 0);
        Ok(match has_failed {
            true => MutantResult::Killed,
            false if MutantRecord::read(workspace)?.reached.contains(&mutant) => MutantResult::Survived,
            false => MutantResult::Untried,
        })
    }
}
