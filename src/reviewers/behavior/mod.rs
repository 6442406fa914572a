//! The `behavior` reviewer: varies the calls that the tests make, and shows where the base and the head differ.
//!
//! All that decides is here, and the same for every language. A [`language::BehaviorLanguage`] finds calls, runs them and
//! writes them as tests.

mod accounting;
mod compare;
mod compiled;
mod corpus;
mod dictionary;
mod go;
pub mod hunks;
mod javascript;
mod language;
mod mutate;
mod patterns;
mod proof;
mod python;
mod report;
mod rust;
mod script;
mod search;
mod shrink;
pub mod sides;
mod stage;
mod survey;
mod survivors;
mod tokens;
mod trials;
mod value;

use std::time::{Duration, Instant};

use self::hunks::{CodeHunk, SourceFile};
use self::language::BehaviorLanguage;
use self::sides::BySide;
use self::stage::{FileContents, Stage};
use self::survey::Survey;
pub use self::survivors::add_missing_tests;
use super::Task;
use super::probes::is_source;
use super::tests::witnesses::EditedTests;
use crate::review::change::base::{Base, FileKind};
use crate::review::change::{ChangedFile, Content};
use crate::review::languages;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{BehaviorConfig, Block};
use crate::review::reason::Reason;
use crate::review::text::decode;
use crate::workspace::{self, Sandbox, Side, Transcript, Workspace};

/// What to compare, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct ComparisonScope<'a> {
    /// The project's tests. Without them, inputs come from documentation, hints and guesses.
    pub test: Option<&'a str>,
    /// Only the function of this name, such as `total` or `Cart.total`, or the file at this path.
    pub only: Option<&'a str>,
    pub budget: Duration,
    pub seed: u32,
    pub block: Block,
}

impl Default for ComparisonScope<'_> {
    fn default() -> Self {
        Self { test: None, only: None, budget: BehaviorConfig::default().search_time(), seed: 0, block: Block::Nothing }
    }
}

/// What a change does to the code of one language.
struct LanguageEdits {
    language: &'static dyn BehaviorLanguage,
    files: Vec<SourceFile>,
    hunks: Vec<CodeHunk>,
}

/// What there is to compare.
struct ComparisonPlan<'a> {
    base: &'a Base,
    edits: Vec<LanguageEdits>,
    /// The files that cannot be read, each with the reason.
    unread: Vec<String>,
}

pub fn review(task: &Task, config: &BehaviorConfig, sandbox: &dyn Sandbox, deadline: Instant) -> Outcome {
    let probe = ComparisonScope {
        test: Some(&config.test),
        only: None,
        budget: config.search_time(),
        seed: config.seed.unwrap_or_default(),
        block: config.block.unwrap_or_default(),
    };
    let mut transcript = Transcript::default();
    let mut run = || {
        let plan = ComparisonPlan::of(task, &probe)?;
        if plan.edits.is_empty() {
            // Nothing will run, so `setup` is spared.
            return Ok(Survey::new(&probe, plan.unread).outcome());
        }
        let mut workspace = workspace::prepare(sandbox, &task.reviewer, Side::Head, deadline, &mut transcript)?;
        plan.compare(&mut workspace, task, &probe)
    };
    let compared = run();
    transcript.into_outcome(compared)
}

/// Compares base and head in a workspace that was prepared and then [saved](Workspace::save).
///
/// It kills every process and puts the head's files back, before and after. The outcome is not sealed.
pub fn probe(workspace: &mut Workspace, task: &Task, probe: &ComparisonScope) -> Result<Outcome, Cause> {
    let plan = ComparisonPlan::of(task, probe)?;
    workspace.restore_head()?;
    let outcome = plan.compare(workspace, task, probe);
    workspace.restore_head()?;
    outcome
}

impl<'a> ComparisonPlan<'a> {
    fn of(task: &'a Task, probe: &ComparisonScope) -> Result<Self, Cause> {
        let no_base =
            || Cause::new(Reason::NoBase, "a patch does not hold the base's files; review the commits instead");
        let base = task.base.as_ref().ok_or_else(no_base)?;
        let mut plan = Self { base, edits: Vec::new(), unread: Vec::new() };
        for language in language::ALL {
            let changed = task.change.files.iter().filter(|file| language.reads(&file.path) && is_source(&file.path));
            let files: Vec<_> = changed.filter_map(|file| plan.read(file)).collect();
            let mut hunks = hunks::find(&files);
            if let Some(only) = probe.only {
                hunks.retain(|hunk| {
                    [&hunk.name, compare::own_name(&hunk.name), files[hunk.file].name()].contains(&only)
                });
            }
            // What lies in new files alone has nothing to be compared with.
            if hunks.iter().any(|hunk| files[hunk.file].path(Side::Base).is_some()) {
                plan.edits.push(LanguageEdits { language, files, hunks });
            }
        }
        Ok(plan)
    }

    fn read(&mut self, file: &ChangedFile) -> Option<SourceFile> {
        let base_path = file.old_path.as_deref().unwrap_or(&file.path);
        let is_too_large = self.base.too_large.iter().any(|path| path == base_path);
        let unread = match &file.content {
            Content::Unread(why) => Some(why.as_str()),
            _ => is_too_large.then_some("it is too large"),
        };
        if let Some(why) = unread {
            self.unread.push(format!("{} ({why})", file.path));
            return None;
        }
        let head = match &file.content {
            Content::Text(content) => Some((file.path.clone(), content.text.clone())),
            Content::Deleted => None,
            _ => return None,
        };
        let base = self.base.file(base_path).map(|it| (it.path.clone(), decode(&it.bytes).into_owned()));
        let ((base_path, base_text), (head_path, head_text)) = (base.unzip(), head.unzip());
        let texts = BySide { base: base_text.unwrap_or_default(), head: head_text.unwrap_or_default() };
        Some(SourceFile { paths: BySide { base: base_path, head: head_path }, texts })
    }

    /// What turns the head's code and data into the base's. Tests, settings and dependencies stay the head's.
    fn base_contents(&self) -> FileContents {
        let is_kept = |path: &str| {
            let is_a_list_of_packages = path.contains("lock") || path.ends_with("go.mod") || path.ends_with("go.sum");
            languages::is_test(path) || languages::is_settings(path) || is_a_list_of_packages && !is_source(path)
        };
        let overlay = self.base.overlay(|path| !is_kept(path));
        let files = overlay.files.into_iter().filter(|file| file.kind != FileKind::Link);
        let removed = overlay.removed.into_iter().map(|path| (path, None));
        removed.chain(files.map(|file| (file.path, Some(file.bytes)))).collect()
    }

    fn compare(&self, workspace: &mut Workspace, task: &Task, probe: &ComparisonScope) -> Result<Outcome, Cause> {
        if !workspace.is_confined() && !self.edits.is_empty() {
            let message = "it calls functions with made-up arguments, paths among them, so it runs only in a sandbox; \
                           leave out --no-sandbox";
            return Err(Cause::new(Reason::NoSandbox, message));
        }
        let setup = task.reviewer.workspace.as_ref().and_then(|config| config.setup.as_deref());
        let mut survey = Survey::new(probe, self.unread.clone());
        let edited = EditedTests::of(task, self.base, workspace)?;
        for LanguageEdits { language, files, hunks } in &self.edits {
            let mut stage = Stage::new(workspace, (probe.test, setup), (files, hunks), self.base_contents())?;
            survey.add(*language, &mut stage, &edited)?;
            stage.clear()?;
        }
        Ok(survey.outcome())
    }
}
