//! Tells the findings that a change causes from those that the base has too.

use std::collections::HashSet;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::inputs::hand_over_at_base;
use super::matching::{FindingKey, lacking_in};
use super::placement::{PlacedFinding, Position};
use super::run::{self, CommandRun};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::review::policy::{CommandConfig, ReportFilter};
use crate::review::reason::Reason;
use crate::review::text::count;
use crate::reviewers::Task;
use crate::reviewers::harness::Harness;
use crate::workspace::{self, Sandbox, Side, Transcript};

const KEPT_AS: &str = "command";

/// The command's result on the merge base.
#[derive(Default, Serialize, Deserialize)]
struct Baseline {
    code: i32,
    marks: Vec<FindingKey>,
}

/// What a run says of the change.
#[derive(Default)]
pub struct JudgedRun {
    pub findings: Vec<Finding>,
    pub shortfall: Option<Cause>,
    pub notes: Vec<String>,
}

enum WhenCounted {
    Always,
    Never,
    IfTheBaseLacksIt,
}

/// Runs the base when a result first needs it, and only once.
pub struct Comparer<'a> {
    task: &'a Task,
    config: &'a CommandConfig,
    harness: &'a Harness,
    sandbox: &'a dyn Sandbox,
    deadline: Instant,
    baseline: Option<Result<Baseline, Cause>>,
}

impl<'a> Comparer<'a> {
    pub fn new(
        task: &'a Task,
        config: &'a CommandConfig,
        harness: &'a Harness,
        sandbox: &'a dyn Sandbox,
        deadline: Instant,
    ) -> Self {
        Self { task, config, harness, sandbox, deadline, baseline: None }
    }

    pub fn judge(&mut self, CommandRun { code, entries, shortfall }: CommandRun<PlacedFinding>) -> JudgedRun {
        let mut judged = JudgedRun { shortfall, ..JudgedRun::default() };
        let reported = entries.len();
        let (mut new, mut undecided) = (Vec::new(), Vec::new());
        for placed in entries {
            match self.counts(placed.position) {
                WhenCounted::Always => new.push(placed),
                WhenCounted::Never => {}
                WhenCounted::IfTheBaseLacksIt => undecided.push(placed),
            }
        }
        if !undecided.is_empty() {
            let task = self.task;
            match self.baseline() {
                Ok(baseline) => new.extend(lacking_in(&baseline.marks, undecided, task)),
                Err(cause) => _ = judged.shortfall.get_or_insert_with(|| not_compared(undecided.len(), cause)),
            }
        }

        let is_explained = code == 0 || new.iter().any(|placed| placed.finding.ignored.is_none());
        if !is_explained && judged.shortfall.is_none() {
            judged.shortfall = self.unexplained(code);
        }
        let out_of_scope = self.changed_out_of_scope();
        let findings = new.into_iter().map(|placed| placed.finding);
        judged.findings =
            findings.filter(|it| it.file.as_deref().is_none_or(|file| !out_of_scope.contains(file))).collect();
        if self.config.report.is_none() {
            self.say_if_the_base_fails(&mut judged.findings);
        }
        if judged.findings.len() < reported && judged.shortfall.is_none() {
            let old = count(reported - judged.findings.len(), "finding");
            judged.notes.push(match self.filter() {
                ReportFilter::New => format!("left out {old} that the change does not cause"),
                _ => format!("left out {old} on code that the change does not touch"),
            });
        }
        judged
    }

    fn filter(&self) -> ReportFilter {
        self.config.report.as_ref().and_then(|report| report.filter).unwrap_or_default()
    }

    fn counts(&self, position: Position) -> WhenCounted {
        match (self.filter(), position) {
            (_, Position::Failure | Position::AddedLine) | (ReportFilter::All, _) => WhenCounted::Always,
            // Handed the same files, a command that reads the change may well say the same of the base.
            (ReportFilter::New, Position::NoLine) if self.harness.reads_the_change || self.task.base.is_none() => {
                WhenCounted::Always
            }
            (ReportFilter::New, _) => WhenCounted::IfTheBaseLacksIt,
            (_, Position::NoLine) | (ReportFilter::Files, Position::OldLine) => WhenCounted::Always,
            (ReportFilter::Added | ReportFilter::Files, _) => WhenCounted::Never,
        }
    }

    /// Old findings explain a failing exit code only if the base ends in the same one.
    fn unexplained(&mut self, code: i32) -> Option<Cause> {
        let at_base = match self.baseline() {
            Ok(baseline) if baseline.code == code => return None,
            Ok(baseline) => format!("on the base it exits with {}", baseline.code),
            Err(cause) if cause.reason == Reason::NoBase => return None,
            Err(cause) => format!("on the base {cause}"),
        };
        let message = format!("it exited with code {code}, which no new finding explains; {at_base}. See its output.");
        Some(Cause::new(Reason::UnexplainedFailure, message))
    }

    fn say_if_the_base_fails(&mut self, failures: &mut [Finding]) {
        for failure in failures {
            if let Some(baseline) = self.baseline().ok().filter(|baseline| baseline.code != 0) {
                failure.message += &format!("; it fails on the base too, with code {}", baseline.code);
            }
        }
    }

    /// Files that `paths` or `gate.ignorePaths` keep from this reviewer. A linter's findings there do not count.
    fn changed_out_of_scope(&self) -> HashSet<&'a str> {
        let is_linter = self.config.report.as_ref().is_some_and(|report| !report.format.lists_tests());
        let Some(base) = self.task.base.as_ref().filter(|_| is_linter && self.filter() == ReportFilter::New) else {
            return HashSet::new();
        };
        let changed = base.added.iter().chain(base.files.iter().map(|file| &file.path)).map(String::as_str);
        changed.filter(|path| self.task.change.file(path).is_none()).collect()
    }

    fn baseline(&mut self) -> Result<&Baseline, &Cause> {
        let baseline = self.baseline.take().unwrap_or_else(|| self.shared_or_run());
        self.baseline.insert(baseline).as_ref()
    }

    fn shared_or_run(&self) -> Result<Baseline, Cause> {
        if self.harness.reads_the_change {
            return self.run_the_base();
        }
        let reviewer = &self.task.reviewer;
        let kept = self.sandbox.base_result(reviewer, KEPT_AS);
        if let Some(baseline) = kept.and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(baseline);
        }
        let baseline = self.run_the_base()?;
        self.sandbox.keep_base_result(reviewer, KEPT_AS, &serde_json::to_vec(&baseline).expect("our types serialize"));
        Ok(baseline)
    }

    fn run_the_base(&self) -> Result<Baseline, Cause> {
        let (task, transcript) = (self.task, &mut Transcript::default());
        match &task.base {
            None => return Err(Cause::new(Reason::NoBase, "a patch has no base to run")),
            Some(base) if base.is_in_new_project(&self.harness.dir) => return Ok(Baseline::default()),
            Some(_) => {}
        }
        let mut workspace = workspace::prepare(self.sandbox, &task.reviewer, Side::Base, self.deadline, transcript)?;
        // A result that is shared must not depend on this change, so it is told nothing of it.
        let variables =
            if self.harness.reads_the_change { hand_over_at_base(task, &mut workspace)? } else { [].into() };
        let CommandRun { code, entries, shortfall } = run::once(self.config, variables, &mut workspace, &mut None)?;
        match shortfall {
            Some(cause) => Err(cause),
            None => {
                Ok(Baseline { code, marks: entries.iter().map(|entry| FindingKey::of(entry, &workspace)).collect() })
            }
        }
    }
}

fn not_compared(findings: usize, cause: &Cause) -> Cause {
    let findings = count(findings, "finding");
    let remedy = "Repair the base, or set `report.filter: added` to count only findings on added lines.";
    Cause::new(Reason::BaseFailed, format!("{findings} could not be compared with the base, where {cause}. {remedy}"))
}
