//! Runs a plan's checks on the base, and adjusts those that cannot work as they are.

use std::path::Path;
use std::time::Duration;

use super::plan::InitPlan;
use super::project::{CheckKind, Fallback, ProjectCheck};
use crate::model::Direct;
use crate::review::change::Commits;
use crate::review::change::base::Base;
use crate::review::languages::is_settings;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Gate, ReportFilter, Reviewer, WorkspaceConfig};
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::reviewers::{self, ReviewerServices, Task};
use crate::source::{self, Source};
use crate::workspace::local::{LocalCache, LocalSandbox, SandboxMode};

/// A review may run the base too, on a slower machine, so a check gets this many times what it took here.
const TIME_MARGIN: u32 = 4;
/// The tool's own faults, as opposed to its workspace's.
const TOOL_FAULTS: [Reason; 3] = [Reason::ReportUnreadable, Reason::ToolFailed, Reason::UnexplainedFailure];
/// A project's other checks would meet these too.
const WORKSPACE_FAULTS: [Reason; 2] = [Reason::InstallFailed, Reason::SetupFailed];
/// A suite's own faults, which another form of it may not have.
const SUITE_FAULTS: [Reason; 2] = [Reason::NoTestPassed, Reason::TestsCutShort];

pub enum TrialEvent<'a> {
    /// What the checks run on, such as `main`.
    Begun(&'a str),
    Running(&'a str),
    Tried(&'a CheckTrial),
}

pub struct CheckTrial {
    pub reviewer: String,
    pub status: TrialStatus,
    pub time: Duration,
    /// The end of its output.
    pub output: Option<String>,
}

/// What came of trying one check.
pub enum TrialStatus {
    Passes,
    /// The suite passes in another form, which the policy now has. This says how that differs.
    PassesChanged(String),
    /// A linter runs, and reports this many findings.
    HasOldFindings(usize),
    TestsFail,
    /// A linter that cannot give a report, and now only advises.
    MadeAdvisory(Cause),
    CannotRun(Cause),
}

pub fn run(root: &Path, plan: &mut InitPlan, mode: SandboxMode, tell: &dyn Fn(TrialEvent)) -> anyhow::Result<()> {
    if plan.projects.is_empty() {
        return Ok(());
    }
    let (source, name) = base(root)?;
    tell(TrialEvent::Begun(&name));
    let sandbox = LocalSandbox::new(mode, &source, LocalCache::of_user(false).map_err(anyhow::Error::msg)?);
    let review = |reviewer: Reviewer| {
        tell(TrialEvent::Running(&reviewer.name));
        match Task::prepare(&[], &reviewer, &Gate::default(), &source, &Record::default(), &[]) {
            Ok(task) => {
                let services =
                    ReviewerServices { sandbox: &sandbox, models: &Direct, repository: &source, keeper: None };
                // There is nothing to compare the base with, so all of it is new.
                let base = Some(Base { new_projects: vec![String::new()], ..Base::default() });
                reviewers::review(&Task { base, ..task }, services)
            }
            Err(error) => Outcome::failed(error.cause()),
        }
    };
    for project in &mut plan.projects {
        let mut workspace_fault = None;
        for check in &mut project.checks {
            let trial = match workspace_fault.clone() {
                Some(cause) => {
                    let status = TrialStatus::CannotRun(cause);
                    CheckTrial { reviewer: check.name.clone(), status, time: Duration::ZERO, output: None }
                }
                None => try_check(check, &project.workspace, &review),
            };
            if let TrialStatus::CannotRun(cause) = &trial.status
                && WORKSPACE_FAULTS.contains(&cause.reason)
            {
                workspace_fault = Some(cause.clone());
            }
            tell(TrialEvent::Tried(&trial));
        }
    }
    Ok(())
}

/// The base as a source with no change, and its name. Where the project is not yet there, the work tree stands in.
fn base(root: &Path) -> anyhow::Result<(Source, String)> {
    let is_repository = root.join(".git").exists();
    let target = source::Target { root: root.to_owned(), is_repository, paths: Vec::new() };
    let work_tree = target.open(None).or_else(|_| target.open(Some("HEAD")))?;
    let manifest = work_tree.manifest();
    let commit = manifest.commits.merge_base.clone();
    let is_manifest = |path: &str| is_settings(path) || path.ends_with("go.mod");
    let adds_settings = manifest.files.iter().any(|file| file.before.is_none() && is_manifest(&file.path));
    match work_tree.git_dir() {
        Some(git_dir) if !commit.is_empty() && !adds_settings => {
            let commits = Commits { base: commit.clone(), merge_base: commit.clone(), head: commit };
            Ok((Source::commits(git_dir, &commits)?, work_tree.base_name().to_owned()))
        }
        _ => Ok((work_tree, "the files as they are".to_owned())),
    }
}

fn try_check(
    check: &mut ProjectCheck,
    workspace: &WorkspaceConfig,
    review: &dyn Fn(Reviewer) -> Outcome,
) -> CheckTrial {
    let mut outcome = first_run(check, workspace, review);
    let status = match (check.kind.clone(), outcome.cause.clone()) {
        (CheckKind::Linter(_), Some(cause)) if TOOL_FAULTS.contains(&cause.reason) => {
            check.is_required = false;
            TrialStatus::MadeAdvisory(cause)
        }
        (_, Some(cause)) if !SUITE_FAULTS.contains(&cause.reason) => TrialStatus::CannotRun(cause),
        (CheckKind::Linter(_) | CheckKind::PlainSuite | CheckKind::Behavior, _) => {
            match outcome.findings.iter().filter(|found| found.ignored.is_none()).count() {
                0 => TrialStatus::Passes,
                findings => TrialStatus::HasOldFindings(findings),
            }
        }
        (CheckKind::Tests(_), _) if passes(&outcome) => TrialStatus::Passes,
        (CheckKind::Tests(fallbacks), cause) => {
            let in_another_form =
                |fallback: Fallback| (ProjectCheck { run: fallback.run, ..check.clone() }, fallback.difference);
            let as_a_command = |cause: &Cause| {
                let difference = format!("as a `command`, which does not compare tests ({cause})");
                (ProjectCheck { kind: CheckKind::PlainSuite, ..check.clone() }, difference)
            };
            let forms: Vec<_> =
                fallbacks.into_iter().map(in_another_form).chain(cause.as_ref().map(as_a_command)).collect();
            let passing = forms.into_iter().find_map(|(form, difference)| {
                let outcome = review(form.reviewer(workspace));
                passes(&outcome).then_some((form, difference, outcome))
            });
            match (passing, cause) {
                (Some((form, difference, passed)), _) => {
                    *check = form;
                    outcome = passed;
                    TrialStatus::PassesChanged(difference)
                }
                (None, Some(cause)) => TrialStatus::CannotRun(cause),
                (None, None) => TrialStatus::TestsFail,
            }
        }
    };
    let time = Duration::from_millis(outcome.duration_ms.into());
    if time * TIME_MARGIN > check.reviewer(workspace).time_limit() {
        check.timeout = Some(format!("{}m", (time * TIME_MARGIN).as_secs().div_ceil(60)));
    }
    CheckTrial { reviewer: check.name.clone(), status, time, output: outcome.output }
}

/// A linter's outcome has all its findings, though they are old.
fn first_run(check: &ProjectCheck, workspace: &WorkspaceConfig, review: &dyn Fn(Reviewer) -> Outcome) -> Outcome {
    let mut reviewer = check.reviewer(workspace);
    // What `keep` holds serves only the very reviewer that built it, and the first review should find it there.
    if matches!(check.kind, CheckKind::Linter(_)) && !workspace.keep.is_empty() {
        let outcome = review(reviewer.clone());
        if passes(&outcome) {
            return outcome;
        }
    }
    if let Some(report) = reviewer.command.as_mut().and_then(|command| command.report.as_mut()) {
        report.filter = Some(ReportFilter::All);
    }
    review(reviewer)
}

fn passes(outcome: &Outcome) -> bool {
    outcome.is_complete() && outcome.findings.is_empty()
}
