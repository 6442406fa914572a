//! One round of one model reviewer: what its stages share, and the outcome that they add up to.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::claim::Candidate;
use super::lab::Lab;
use super::page::ShownFile;
use super::roles::Role;
use super::{Briefing, diff, prompt, tools};
use crate::model::{Answer, Ask, Budget, FallbackLog, Model, ToolError};
use crate::review::change::Content;
use crate::review::change::diff::FileDiff;
use crate::review::finding::judgement::{Closing, Dropped, Ruling};
use crate::review::finding::{Finding, State};
use crate::review::outcome::{Cause, Completion, Outcome, SkippedFile};
use crate::review::policy::{AgentConfig, ModelConfig};
use crate::review::reason::Reason;
use crate::review::text::{count, some_of};
use crate::reviewers::{ReviewerServices, Task};
use crate::source::Lookup;
use crate::workspace::Transcript;

const DEFAULT_MAX_TOKENS: u32 = 2_000_000;
const CONVERSATIONS_AT_ONCE: usize = 4;
const TOOL_TURNS: u32 = 30;

pub struct AgentSession<'a> {
    pub task: &'a Task,
    pub briefing: &'a Briefing,
    pub config: &'a AgentConfig,
    pub role: Role,
    pub services: ReviewerServices<'a>,
    pub lab: Option<Lab<'a>>,
    /// By path, for the files that it has yet to read. Each shows all the file's new lines.
    pub diffs: BTreeMap<&'a str, Cow<'a, FileDiff>>,
    pages: Mutex<HashMap<String, Arc<ShownFile>>>,
    budget: Budget,
    fallbacks: FallbackLog,
    system: String,
    /// All but the findings, as it grows.
    outcome: Mutex<Outcome>,
    /// The requirements and flows that the model found unmet.
    pub unmet: Mutex<Vec<String>>,
}

impl<'a> AgentSession<'a> {
    pub fn open(
        task: &'a Task,
        config: &'a AgentConfig,
        services: ReviewerServices<'a>,
        deadline: Instant,
    ) -> Result<Self, Box<Outcome>> {
        let invalid = |message: String| Outcome::failed(Cause::new(Reason::InvalidPolicy, message));
        let briefing = task.briefing.as_ref().ok_or_else(|| invalid("its task has no briefing".to_owned()))?;
        let role = Role::of(config).map_err(invalid)?;
        let mut transcript = Transcript::default();
        let lab = task.reviewer.runs_code().then(|| Lab::open(task, services.sandbox, deadline, &mut transcript));
        let outcome = Outcome { notes: transcript.notes, output: transcript.output, ..Outcome::default() };
        let lab = lab.transpose().map_err(|cause| Outcome { cause: Some(cause), ..outcome.clone() })?;
        let diffs = briefing.diffs.iter().map(|(path, diff)| match task.change.file(path).map(|file| &file.content) {
            Some(Content::Text(text)) => (path.as_str(), diff::with_new_lines(path, text, diff)),
            _ => (path.as_str(), Cow::Borrowed(diff)),
        });
        Ok(Self {
            diffs: diffs.collect(),
            pages: Mutex::default(),
            system: prompt::system(&role),
            budget: Budget::new(config.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS), deadline),
            fallbacks: FallbackLog::default(),
            outcome: outcome.into(),
            unmet: Mutex::default(),
            task,
            briefing,
            config,
            role,
            services,
            lab,
        })
    }

    pub fn model<'m>(&'m self, stage: Option<&'m ModelConfig>) -> Model<'m> {
        Model {
            config: stage.unwrap_or(&self.config.model),
            transport: self.services.models,
            budget: &self.budget,
            masker: &self.task.masker,
            fallbacks: &self.fallbacks,
            patience: Duration::MAX,
        }
    }

    /// One conversation, with every tool.
    pub fn ask<T: Answer, R>(
        &self,
        stage: Option<&ModelConfig>,
        prompt: &[&str],
        accept: impl FnMut(T) -> Result<R, ToolError>,
    ) -> Result<R, Cause> {
        let mut tools = tools::reading(self.services.repository);
        tools.extend(self.lab.iter().flat_map(tools::running));
        self.model(stage).converse(Ask { system: &self.system, prompt, tools: &tools, turns: TOOL_TURNS }, accept)
    }

    /// A text file at the head, from the pristine source.
    pub fn text(&self, path: &str) -> Result<Option<String>, Cause> {
        match self.task.change.file(path).map(|file| &file.content) {
            Some(Content::Text(text)) => Ok(Some(text.text.clone())),
            Some(_) => Ok(None),
            None if path.is_empty() => Ok(None),
            None => Ok(self.services.repository.look(&Lookup::Read { path: path.to_owned(), at_base: false })?.ok()),
        }
    }

    /// Empty for a path that names no text file and has no diff.
    pub fn page(&self, path: &str) -> Result<Arc<ShownFile>, Cause> {
        let mut pages = self.pages.lock();
        if let Some(page) = pages.get(path) {
            return Ok(page.clone());
        }
        let diff = self.diffs.get(path).cloned().unwrap_or_default();
        let page = Arc::new(ShownFile::new(path, &self.text(path)?.unwrap_or_default(), &diff, &self.task.masker));
        pages.insert(path.to_owned(), page.clone());
        Ok(page)
    }

    /// Whether it would block, once confirmed.
    pub fn is_serious(&self, finding: &Finding) -> bool {
        self.briefing.gate.blocks(finding.severity)
    }

    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock()
    }

    /// Something did not finish, so the outcome cannot be complete. The first cause is its cause.
    pub fn fall_short(&self, what: &str, cause: Cause) {
        let cause = Cause { message: format!("{what}: {}", cause.message), ..cause };
        let mut outcome = self.outcome();
        match &outcome.cause {
            None => outcome.cause = Some(cause),
            Some(first) if first.reason != cause.reason => outcome.notes.push(cause.message),
            Some(_) => {}
        }
    }

    pub fn leave_out(&self, paths: &[String], cause: &Cause) {
        self.fall_short(&format!("{} not reviewed to the end", some_of(paths)), cause.clone());
        let skipped = paths.iter().map(|file| SkippedFile { file: file.clone(), reason: cause.reason.to_string() });
        self.outcome().skipped.extend(skipped);
    }

    pub fn drop_at(&self, stage: &str, candidate: &Candidate, reason: String) {
        let dropped = Dropped { stage: stage.to_owned(), finding: prompt::caption(&candidate.finding), reason };
        self.outcome().dropped.push(dropped);
    }

    pub fn close_earlier(&self, finding: &Finding, state: State, evidence: String) {
        self.outcome().closed.push(Closing { id: finding.id.clone(), state, evidence });
    }

    pub fn close(self, mut findings: Vec<Finding>) -> Outcome {
        for finding in &mut findings {
            // Only so that these come first when the list is capped. The gate decides again.
            finding.blocking = finding.ruling() == Some(Ruling::Confirmed) && self.is_serious(finding);
        }
        let unmet = self.unmet.lock().clone();
        if !unmet.is_empty() && !findings.iter().any(|finding| finding.blocking) {
            let message = "no finding could be confirmed for that; meet it, or excuse the reviewer";
            self.fall_short(
                &format!("not shown to be met: {}", some_of(&unmet)),
                Cause::new(Reason::RequirementUnmet, message),
            );
        }
        let mut outcome = Outcome { findings, cost: self.budget.spent(), ..self.outcome().clone() };
        outcome.notes.extend(self.fallbacks.notes());
        let mut listed = HashSet::new();
        outcome.skipped.retain(|skipped| listed.insert(skipped.file.clone()));
        if !outcome.dropped.is_empty() {
            let dropped = count(outcome.dropped.len(), "finding");
            outcome
                .notes
                .push(format!("dropped {dropped} as duplicate, doubtful or refuted; the JSON report says why"));
        }
        outcome.completion = match outcome.cause {
            None => Completion::Complete,
            Some(_) if outcome.cost.is_empty() && outcome.findings.is_empty() => Completion::Failed,
            Some(_) => Completion::Partial,
        };
        outcome
    }
}

/// The results in the items' order, so that the same answers give the same outcome.
pub fn in_parallel<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.into_iter().enumerate().collect::<Vec<_>>().into_iter());
    let next = || queue.lock().next();
    let drain = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..CONVERSATIONS_AT_ONCE).map(|_| scope.spawn(drain)).collect();
        let finished =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        finished.flatten().collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
