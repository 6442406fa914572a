//! The reviewers. None knows whether it runs in a pod or on a laptop.

pub mod agent;
pub mod behavior;
pub mod command;
mod harness;
mod new_lines;
pub mod policy;
pub mod probes;
mod recording;
pub mod rules;
pub mod secrets;
mod submodules;
mod suppressions;
pub mod syntax;
pub mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use self::agent::{Briefing, RepositoryReader};
pub use self::recording::Keeper;
use self::recording::RecordingSandbox;
use crate::model::Transport;
use crate::review::change::base::Base;
use crate::review::change::scope::Scope;
use crate::review::change::{Change, ChangedPath, Commits};
use crate::review::finding::Finding;
use crate::review::finding::judgement::Dispute;
use crate::review::mask::Masker;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Gate, Kind, Reviewer};
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::source::{self, Source, Submodule};
use crate::workspace::Sandbox;

/// All that one reviewer is handed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub reviewer: Reviewer,
    pub commits: Commits,
    /// The changed files in its scope.
    pub change: Change,
    /// The same files as a unified diff. Empty for `rules`, which does not read it.
    pub patch: String,
    /// What it found before and has not yet seen fixed.
    pub open_findings: Vec<Finding>,
    /// The diff from the head that it last reviewed, if it has open findings and that head can still be had.
    pub patch_since: Option<String>,
    /// For a reviewer that runs the base's code too, unless the source is a patch.
    pub base: Option<Base>,
    /// For a reviewer that calls a model.
    pub briefing: Option<Briefing>,
    /// The secrets to hide in all that it sends, reports and keeps.
    #[serde(default)]
    pub masker: Masker,
    /// For a reviewer with a workspace: the submodules whose URLs the base does not name.
    #[serde(default)]
    pub new_submodules: Vec<Submodule>,
}

/// What a reviewer works with. A laptop and a pod each provide their own.
#[derive(Clone, Copy)]
pub struct ReviewerServices<'a> {
    pub sandbox: &'a dyn Sandbox,
    pub models: &'a dyn Transport,
    pub repository: &'a dyn RepositoryReader,
    /// Without one, no log or artifact is gathered.
    pub keeper: Option<&'a dyn Keeper>,
}

impl Task {
    /// Reads from the source what this reviewer needs of these changed files, and no more.
    pub fn prepare(
        files: &[ChangedPath],
        reviewer: &Reviewer,
        gate: &Gate,
        source: &Source,
        record: &Record,
        disputes: &[Dispute],
    ) -> source::Result<Self> {
        let files = Scope::of(reviewer, gate).select(files);
        let mut task = Self {
            reviewer: reviewer.clone(),
            commits: source.manifest().commits.clone(),
            change: source.read(&files)?,
            masker: secrets::for_reviewer(reviewer, &files, source)?,
            ..Self::default()
        };
        let needs = reviewer.needs();
        if needs.history {
            task.patch = source.diff(&files)?;
            task.open_findings = record.open_findings(&reviewer.name).cloned().collect();
            if let Some(round) = record.last_look(&reviewer.name).filter(|_| !task.open_findings.is_empty()) {
                let since = source.diff_since(&round.head, &files)?;
                task.patch_since = since.map(|diffs| diffs.iter().map(ToString::to_string).collect());
                task.masker.learn_all(source.secrets_behind(task.patch_since.as_deref().unwrap_or_default())?);
            }
        }
        if reviewer.runs_code() {
            task.new_submodules = source.new_submodules();
        }
        if needs.base {
            task.base = source.base()?;
        }
        if needs.model {
            task.briefing =
                Some(Briefing::prepare(reviewer, gate, (&files, &task.change), source, (record, disputes))?);
        }
        Ok(task)
    }
}

/// Runs one reviewer to its end or its time limit. Whatever happens, the outcome is sealed.
pub fn review(task: &Task, services: ReviewerServices) -> Outcome {
    let recording = services.keeper.map(|keeper| RecordingSandbox::new(services.sandbox, keeper));
    let sandbox = recording.as_ref().map_or(services.sandbox, |recording| recording);
    let services = ReviewerServices { sandbox, ..services };
    let started = Instant::now();
    let deadline = started + task.reviewer.time_limit();
    let work = || match task.reviewer.kind() {
        Some(Kind::Rules(config)) => rules::review(&task.reviewer, config, &task.change),
        Some(Kind::Agent(config)) => agent::review(task, config, services, deadline),
        Some(Kind::Command(config)) if config.model.is_some() => {
            agent::review_by_command(task, config, services, deadline)
        }
        Some(Kind::Command(config)) => command::review(task, config, sandbox, deadline),
        Some(Kind::Tests(config)) => tests::review(task, config, sandbox, deadline),
        Some(Kind::Behavior(config)) => behavior::review(task, config, sandbox, deadline),
        None => Outcome::failed(Cause::new(Reason::InvalidPolicy, "a reviewer needs exactly one kind")),
    };
    let mut outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = format!("it crashed ({}); please report this as a bug", why.unwrap_or("no message"));
        Outcome::failed(Cause::new(Reason::Crashed, message))
    });
    outcome.findings.extend(task.new_submodules.iter().map(submodules::new_url));
    outcome.duration_ms = u32::try_from(started.elapsed().as_millis()).unwrap_or(u32::MAX);
    if let Some(recording) = recording {
        recording.finish(&task.reviewer.name, &task.masker, &mut outcome);
    }
    outcome.masked(&task.masker).sealed(&task.reviewer.name)
}
