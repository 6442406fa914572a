//! Runs the command again without what the change did to silence it, and keeps the findings that show only then.

use std::collections::HashMap;

use super::baseline::Comparer;
use super::matching::take_one;
use super::placement::PlacedFinding;
use super::run::{self, CommandRun, proof};
use crate::review::change::base::Overlay;
use crate::review::finding::{Finding, Severity};
use crate::review::languages;
use crate::review::outcome::Cause;
use crate::review::policy::CommandConfig;
use crate::review::reason::Reason;
use crate::reviewers::harness::Harness;
use crate::reviewers::{Task, suppressions};
use crate::workspace::Workspace;

/// The further runs that a change calls for.
pub struct Reruns<'a> {
    task: &'a Task,
    config: &'a CommandConfig,
    harness: &'a Harness,
    /// Empty unless the reviewer has open blockers: a suppression by itself is only a warning.
    unsuppressed: Overlay,
}

pub struct HarnessRerun<'a> {
    without: Without<'a>,
    run: Result<CommandRun<PlacedFinding>, Cause>,
    output: Option<String>,
}

enum Without<'a> {
    ItsHarness { files: String },
    ItsSuppressions { open_blockers: Vec<&'a Finding> },
}

impl<'a> Reruns<'a> {
    pub fn plan(task: &'a Task, config: &'a CommandConfig, harness: &'a Harness) -> Self {
        let is_blocked = task.open_findings.iter().any(|finding| finding.blocking);
        let unsuppressed = if is_blocked { suppressions::without_added(&task.change) } else { Overlay::default() };
        Self { task, config, harness, unsuppressed }
    }

    pub fn is_empty(&self) -> bool {
        self.harness.of_the_base.is_empty() && self.unsuppressed.is_empty()
    }

    /// The workspace must have been saved before the head's run.
    pub fn run(
        self,
        head: &CommandRun<PlacedFinding>,
        workspace: &mut Workspace,
    ) -> Result<Vec<HarnessRerun<'a>>, Cause> {
        let mut reruns = Vec::new();
        if self.config.report.is_none() && head.code != 0 {
            return Ok(reruns);
        }
        if !self.harness.of_the_base.is_empty() {
            reruns.push(self.under_the_bases_harness(workspace)?);
        }
        if !self.unsuppressed.is_empty() {
            let open_blockers = self.task.open_findings.iter().filter(|finding| finding.blocking).collect();
            reruns.push(self.rerun(Without::ItsSuppressions { open_blockers }, &self.unsuppressed, workspace)?);
        }
        Ok(reruns)
    }

    /// A new test may need the new harness. So if the head's tests fail under the base's, the base's tests decide.
    fn under_the_bases_harness(&self, workspace: &mut Workspace) -> Result<HarnessRerun<'a>, Cause> {
        let harness = &self.harness.of_the_base;
        let without = || Without::ItsHarness { files: self.harness.names() };
        let rerun = self.rerun(without(), harness, workspace)?;
        let may_run_tests = self.config.report.as_ref().is_none_or(|report| report.format.lists_tests());
        let passed = rerun.run.as_ref().is_ok_and(|run| run.entries.is_empty() && run.shortfall.is_none());
        let Some(base) = self.task.base.as_ref().filter(|_| may_run_tests && !passed) else { return Ok(rerun) };
        let tests = base.overlay(languages::is_test).under(harness);
        if tests == *harness { Ok(rerun) } else { self.rerun(without(), &tests, workspace) }
    }

    fn rerun(
        &self,
        without: Without<'a>,
        overlay: &Overlay,
        workspace: &mut Workspace,
    ) -> Result<HarnessRerun<'a>, Cause> {
        workspace.restore_side(None, &[overlay])?;
        let mut output = None;
        match run::on_the_head(self.task, self.config, workspace, &mut output) {
            Err(cause) if matches!(cause.reason, Reason::TimedOut | Reason::WorkloadLost | Reason::OutOfMemory) => {
                Err(cause)
            }
            run => Ok(HarnessRerun { without, run, output }),
        }
    }
}

impl HarnessRerun<'_> {
    /// Its findings that are not among those `shown`. Each asks for a person, since the change may be right.
    pub fn hidden_from(self, shown: &[Finding], comparer: &mut Comparer) -> Vec<Finding> {
        let (mut findings, shortfall) = match self.run.map(|run| comparer.judge(run)) {
            Ok(judged) => (judged.findings, judged.shortfall),
            Err(cause) => (vec![], Some(cause)),
        };
        retain_unlike(&mut findings, shown);
        let when = match &self.without {
            Without::ItsHarness { files } => format!("with the base's {files}"),
            Without::ItsSuppressions { open_blockers } => {
                let is_like = |open: &Finding, found: &Finding| (&open.rule, &open.file) == (&found.rule, &found.file);
                findings.retain(|found| open_blockers.iter().any(|open| is_like(open, found)));
                "without the suppressions that the change adds".to_owned()
            }
        };
        for finding in &mut findings {
            finding.needs_human = true;
            finding.message = format!("{when}: {}", finding.message);
        }
        if let Some(cause) = shortfall.filter(|cause| cause.reason != Reason::BaseFailed) {
            let message = format!("{when} it gives no result: {cause}");
            let finding = Finding::new("harness-changed", Severity::Critical, message).keyed(&when);
            findings.push(Finding { needs_human: true, proof: self.output.as_deref().and_then(proof), ..finding });
        }
        findings
    }
}

/// Each of `shown` takes away one finding like it. One that is shown as set aside for good takes none that is not.
fn retain_unlike(findings: &mut Vec<Finding>, shown: &[Finding]) {
    let key = |finding: &Finding| {
        let is_set_aside = finding.ignored.as_ref().is_some_and(|ignore| !ignore.added_by_change);
        (finding.rule.clone(), finding.severity, finding.file.clone(), finding.fingerprint.clone(), is_set_aside)
    };
    let mut left = HashMap::<_, usize>::new();
    for finding in shown {
        *left.entry(key(finding)).or_default() += 1;
    }
    findings.retain(|finding| !take_one(left.get_mut(&key(finding))));
}
