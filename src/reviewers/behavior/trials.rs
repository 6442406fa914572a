//! Puts the same cases to the base and to the head.

use std::time::Duration;

use super::compare::{Difference, compare};
use super::corpus::mark;
use super::language::{BehaviorSession, CallEnding, CaseResult};
use super::sides::BySide;
use super::stage::Stage;
use super::value::Case;
use crate::review::change::Side;
use crate::review::outcome::Cause;

/// A base that took longer than this was slow itself.
const QUICK_MICROS: u32 = 10_000;
/// A process that ends is one stop. It costs less than a hang, and command-line code ends itself on purpose.
pub const STOPS_IN_A_HANG: usize = 10;
/// After this many, the rest of a batch is dropped.
const MOST_STOPS: usize = 3 * STOPS_IN_A_HANG;

/// What came of one case.
#[derive(Clone, Default)]
pub struct Trial {
    /// The head's is empty if the base's made it needless.
    pub answers: BySide<CaseResult>,
    pub difference: Option<Difference>,
    /// The sides differed, but so did the base from itself.
    pub is_unsteady: bool,
}

impl Trial {
    /// Whether the code was written for this input.
    pub fn is_intended(&self) -> bool {
        self.answers.base.has_returned() || self.answers.base.ending.contains("\"deliberate\":true")
    }

    /// Whether a side did not get to it, after earlier cases had hung.
    pub fn is_dropped(&self) -> bool {
        self.answers.base.ending.is_empty() || self.is_intended() && self.answers.head.ending.is_empty()
    }

    pub fn marks(&self) -> Vec<usize> {
        let of = |side| self.answers[side].probes.iter().map(move |&probe| mark(side, probe));
        of(Side::Base).chain(of(Side::Head)).collect()
    }
}

pub struct CaseRunner<'a, 'b> {
    pub stage: &'a mut Stage<'b>,
    pub session: &'a mut dyn BehaviorSession,
    /// The processor time that both sides have taken.
    pub spent: Duration,
    /// What the hangs and deaths of both sides add up to.
    pub stops: usize,
}

impl CaseRunner<'_, '_> {
    /// One trial for each case.
    pub fn try_all(&mut self, cases: &[&Case]) -> Result<Vec<Trial>, Cause> {
        let of_base = |base| Trial { answers: BySide { base, head: CaseResult::default() }, ..Trial::default() };
        let mut trials: Vec<_> = self.run(Side::Base, cases)?.into_iter().map(of_base).collect();
        let chosen = |indices: &[usize]| indices.iter().map(|&index| cases[index]).collect::<Vec<_>>();

        let mut open: Vec<_> = (0..trials.len()).filter(|&index| trials[index].is_intended()).collect();
        for (&index, head) in open.iter().zip(self.run(Side::Head, &chosen(&open))?) {
            trials[index].answers.head = head;
        }

        open.retain(|&index| self.difference(&trials[index], &trials[index].answers.base).is_some());
        for (&index, again) in open.iter().zip(self.run(Side::Base, &chosen(&open))?) {
            let difference = self.difference(&trials[index], &again);
            trials[index].is_unsteady = difference.is_none();
            trials[index].difference = difference;
        }
        Ok(trials)
    }

    fn difference(&self, trial: &Trial, again: &CaseResult) -> Option<Difference> {
        let BySide { base, head } = &trial.answers;
        if base.ending == head.ending {
            return None;
        }
        let first = base.ending();
        let second = if again.ending == base.ending { first.clone() } else { again.ending() };
        let difference = compare(&|whole, part| self.session.way(whole, part), &first, &second, &head.ending())?;
        (difference != Difference::Hang || base.micros.min(again.micros) <= QUICK_MICROS).then_some(difference)
    }

    /// One answer for each case. Those that were not run are unfit.
    pub fn run(&mut self, side: Side, cases: &[&Case]) -> Result<Vec<CaseResult>, Cause> {
        let mut answers = Vec::new();
        let mut stops = 0;
        while answers.len() < cases.len() && stops < MOST_STOPS {
            let more = self.session.run(self.stage, side, &cases[answers.len()..])?;
            self.spent += more.iter().map(|answer| Duration::from_micros(answer.micros.into())).sum::<Duration>();
            stops += if more.is_empty() { MOST_STOPS } else { more.iter().map(stops_in).sum() };
            answers.extend(more);
        }
        self.stops += stops;
        answers.resize_with(cases.len(), CaseResult::default);
        Ok(answers)
    }
}

fn stops_in(answer: &CaseResult) -> usize {
    if answer.has_returned() {
        return 0;
    }
    match answer.ending() {
        CallEnding::Hang => STOPS_IN_A_HANG,
        CallEnding::Died => 1,
        _ => 0,
    }
}
