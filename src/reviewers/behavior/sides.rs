//! Puts the same calls to the base and to the head.

use std::time::Duration;

use super::code::Program;
use super::compare::{Answer, Difference, Ending, compare};
use super::module::{Module, Side};
use super::outline::Function;
use super::value::Case;
use super::worker::Worker;
use crate::review::outcome::Cause;
use crate::workspace::Workspace;

/// One module, loaded on both sides.
pub struct Sides<'a> {
    pub workspace: &'a mut Workspace,
    pub module: &'a Module<'a>,
    workers: [Worker; 2],
}

/// One case, with what came of it.
#[derive(Clone)]
pub struct Trial {
    pub case: Case,
    pub base: Answer,
    /// `Unbuilt` if the base's answer made it needless.
    pub head: Answer,
    pub difference: Option<Difference>,
    /// The sides differed, but so did the base from itself.
    pub is_unsteady: bool,
}

impl<'a> Sides<'a> {
    pub fn load(workspace: &'a mut Workspace, module: &'a Module<'a>) -> Result<Self, Cause> {
        let workers = start(workspace, module)?;
        Ok(Self { workspace, module, workers })
    }

    pub fn worker(&self, side: Side) -> &Worker {
        &self.workers[side as usize]
    }

    /// Tries the first cases, and always at least one: as many as fit in about `time`, and none after a hang.
    pub fn try_all(&mut self, function: &Function, cases: &[Case], time: Duration) -> Result<Vec<Trial>, Cause> {
        let language = self.module.file.language;
        let programs: Vec<_> = cases.iter().map(|case| Program::of(language, function, case, true)).collect();
        let answers = self.call(Side::Base, programs.iter().collect(), time / 2)?;
        let trial = |(case, base): (&Case, _)| Trial {
            case: case.clone(),
            base,
            head: Answer::default(),
            difference: None,
            is_unsteady: false,
        };
        let mut trials: Vec<_> = cases.iter().zip(answers).map(trial).collect();

        let mut open: Vec<_> = (0..trials.len()).filter(|&index| trials[index].base.is_intended()).collect();
        let answers = self.call(Side::Head, open.iter().map(|&index| &programs[index]).collect(), time)?;
        trials.truncate(open.get(answers.len()).copied().unwrap_or(trials.len()));
        open.iter().zip(answers).for_each(|(&index, head)| trials[index].head = head);

        let differs = |Trial { base, head, .. }: &Trial| compare(language, base, base, head).is_some();
        open.retain(|&index| trials.get(index).is_some_and(differs));
        let answers = self.call(Side::Base, open.iter().map(|&index| &programs[index]).collect(), time)?;
        for (&index, again) in open.iter().zip(answers) {
            let trial = &mut trials[index];
            trial.difference = compare(language, &trial.base, &again, &trial.head);
            trial.is_unsteady = trial.difference.is_none();
        }
        Ok(trials)
    }

    /// Both workers start anew if one has ended, so that their modules' states stay alike.
    fn call(&mut self, side: Side, programs: Vec<&Program>, time: Duration) -> Result<Vec<Answer>, Cause> {
        if !self.workers.iter().all(|worker| worker.is_alive) {
            self.workers = start(self.workspace, self.module)?;
        }
        let mut answers = self.workers[side as usize].call(self.workspace, &programs, time)?;
        for answer in &mut answers {
            if let Ending::Raised { message, .. } = &mut answer.ending {
                *message = self.workspace.portable(message);
            }
        }
        Ok(answers)
    }
}

fn start(workspace: &mut Workspace, module: &Module) -> Result<[Worker; 2], Cause> {
    workspace.kill_others()?;
    Ok([Worker::start(workspace, module, Side::Base, &[])?, Worker::start(workspace, module, Side::Head, &[])?])
}
