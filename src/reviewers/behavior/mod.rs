//! The `behavior` reviewer: calls changed functions on the base and on the head, and shows where they differ.
//!
//! All that decides is here. The drivers, which run in the workspace, only record, load, call and describe.

mod code;
mod compare;
mod hints;
mod hooks;
mod module;
mod mutate;
pub mod outline;
mod plan;
mod proof;
mod record;
mod search;
mod seeds;
mod shrink;
mod sides;
mod survey;
mod value;
mod worker;

use std::time::{Duration, Instant};

use self::module::Module;
use self::plan::{Edit, File};
use self::seeds::Seeds;
use self::survey::Survey;
use super::Task;
use crate::review::base::Base;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{BehaviorConfig, Block};
use crate::workspace::{self, Sandbox, Side, Transcript, Workspace};

/// What to compare, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    /// The project's tests. Without them, inputs come from documentation, hints and guesses.
    pub test: Option<&'a str>,
    /// Only the function of this name, such as `total` or `Cart.total`, or the file at this path.
    pub only: Option<&'a str>,
    pub budget: Duration,
    pub seed: u32,
    pub block: Block,
}

impl Default for Probe<'_> {
    fn default() -> Self {
        Self { test: None, only: None, budget: BehaviorConfig::default().search_time(), seed: 0, block: Block::Nothing }
    }
}

impl Probe<'_> {
    fn edits<'a>(&self, file: &'a File) -> Vec<Edit<'a>> {
        let is_named = |edit: &Edit, only| file.path == only || edit.unit.name == only || edit.unit.words == [only];
        file.edits().into_iter().filter(|edit| self.only.is_none_or(|only| is_named(edit, only))).collect()
    }

    /// The files with something to compare, and those that cannot be read, each with the reason.
    fn files<'a>(&self, task: &'a Task) -> Result<(Vec<File<'a>>, Vec<String>), Cause> {
        let (base, mut files, mut unread) = (base_of(task)?, vec![], vec![]);
        for changed in &task.change.files {
            match File::of(changed, base) {
                Some(Ok(file)) if !self.edits(&file).is_empty() => files.push(file),
                Some(Err(why)) => unread.push(format!("{} ({why})", changed.path)),
                _ => {}
            }
        }
        Ok((files, unread))
    }
}

pub fn review(task: &Task, config: &BehaviorConfig, sandbox: &dyn Sandbox, deadline: Instant) -> Outcome {
    let (seed, block) = (config.seed.unwrap_or_default(), config.block.unwrap_or_default());
    let wanted = Probe { test: Some(&config.test), only: None, budget: config.search_time(), seed, block };
    let mut transcript = Transcript::default();
    let mut run = || {
        if wanted.files(task)?.0.is_empty() {
            // Nothing will run, so `setup` is spared.
            return probe(&mut sandbox.start(&task.reviewer, deadline)?, task, &wanted);
        }
        let mut workspace = workspace::prepare(sandbox, &task.reviewer, Side::Head, deadline, &mut transcript)?;
        workspace.save()?;
        probe(&mut workspace, task, &wanted)
    };
    let probed = run();
    transcript.into_outcome(probed)
}

/// Compares base and head in a workspace that was prepared and then [saved](Workspace::save).
///
/// It kills every process and puts the head's files back, before and after. The outcome is not sealed.
pub fn probe(workspace: &mut Workspace, task: &Task, probe: &Probe) -> Result<Outcome, Cause> {
    let (files, unread) = probe.files(task)?;
    if files.is_empty() {
        let mut outcome = Survey::new(probe, 0, unread).outcome(None);
        outcome.notes.push("found no changed Python or JavaScript function that the base has too".to_owned());
        return Ok(outcome);
    }
    if !workspace.is_confined() {
        let message = "it calls functions with made-up arguments, paths among them, so it runs only in a sandbox; \
                       leave out --no-sandbox";
        return Err(Cause::new("NoSandbox", message));
    }
    workspace.restore_head()?;
    workspace.lay_base_beside(base_of(task)?)?;
    let modules = files.iter().map(|file| Module::locate(workspace, file)).collect::<Result<Vec<_>, _>>()?;
    // Tests that hang must leave time to find out why.
    let left = workspace.time_left();
    let mut recording =
        record::record(workspace, &modules, probe.test, left.saturating_sub(3 * probe.budget).max(left / 3))?;
    let is_unseeded = recording.is_empty();
    let mut survey = Survey::new(probe, files.iter().map(|file| probe.edits(file).len()).sum(), unread);
    for module in &modules {
        survey.module(workspace, module, &Seeds { file: module.file, recorded: recording.take(module) })?;
    }
    workspace.restore_head()?;
    let (failure, output) = recording.failure.unzip();
    let mut outcome = Outcome { output, ..survey.outcome(failure) };
    let unseeded = "saw no test or example call into the changed files, so its inputs were hints and guesses";
    outcome.notes.extend(is_unseeded.then(|| unseeded.to_owned()));
    Ok(outcome)
}

fn base_of(task: &Task) -> Result<&Base, Cause> {
    let message = "a patch does not hold the base's files; review the commits instead";
    task.base.as_ref().ok_or_else(|| Cause::new("NoBase", message))
}
