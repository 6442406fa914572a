//! Looks for an input on which one function differs, and makes it small.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::compare::{Difference, Ending};
use super::mutate::Mutator;
use super::plan::Target;
use super::proof::{self, Proof};
use super::seeds::Seeds;
use super::shrink;
use super::sides::{Sides, Trial};
use super::value::{Case, Value};
use crate::review::outcome::Cause;

const BATCH: usize = 400;
/// The search ends after this many inputs that brought no new kind of result.
const PATIENCE: usize = 1600;
const MOST_CASES: usize = 6000;
const MOST_HANGS: usize = 8;
const MOST_FALSE_ALARMS: usize = 3;
const REPEATS: usize = 20;
const SLICE: Duration = Duration::from_secs(1);
const SHRINK_TIME: Duration = Duration::from_secs(3);

pub enum Verdict {
    Differs(Box<Proof>),
    /// With the number of inputs, and whether some results were dropped for changing from run to run.
    Agrees(usize, bool),
    /// With the reason.
    Uncalled(String),
}

pub struct Search<'a, 'b> {
    sides: &'a mut Sides<'b>,
    target: Target<'a>,
    mutator: Mutator,
    end: Instant,
    seen: HashSet<String>,
    /// Why the base last failed.
    complaint: Option<String>,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn run(
        sides: &'a mut Sides<'b>,
        target: Target<'a>,
        seeds: &Seeds,
        seed: u32,
        time: Duration,
    ) -> Result<Verdict, Cause> {
        let mut mutator = Mutator::new(seed.into(), &seeds.literals(&target), seeds.steps());
        mutator.switches = seeds.switches(&target);
        let mut search =
            Self { sides, target, mutator, end: Instant::now() + time, seen: HashSet::new(), complaint: None };
        let verdict = search.explore(seeds.known(&target))?;
        if !matches!(verdict, Verdict::Uncalled(_)) {
            return Ok(verdict);
        }
        let guesses = seeds.guesses(&target, &mut search.mutator.random);
        let best = search.best_guess(guesses)?;
        search.explore(best)
    }

    fn explore(&mut self, seeds: Vec<Case>) -> Result<Verdict, Cause> {
        self.mutator.learn(&seeds);
        let fewest = seeds.iter().map(|seed| seed.arguments.positional.len()).min().unwrap_or(0);
        self.seen = seeds.iter().map(Case::key).collect();
        let (mut waiting, mut corpus, mut kinds) = (VecDeque::from(seeds.clone()), seeds, HashSet::new());
        let (mut tried, mut compared, mut last_news, mut hangs, mut false_alarms) = (0, 0, 0, 0, 0);
        let (mut has_returned, mut is_unsteady) = (false, false);
        loop {
            self.refill(&mut waiting, &corpus);
            let trials = self.try_all(waiting.make_contiguous())?;
            waiting.drain(..trials.len());
            for trial in &trials {
                tried += 1;
                compared += usize::from(trial.head.ending != Ending::Unbuilt);
                has_returned |=
                    matches!(trial.base.ending, Ending::Returned(_)) && trial.head.ending != Ending::Unbuilt;
                is_unsteady |= trial.is_unsteady;
                if trial.base.is_intended() && kinds.insert(kind_of(&trial.base.ending)) {
                    corpus.push(trial.case.clone());
                    last_news = tried;
                }
                if trial.base.ending == Ending::Hang || trial.head.ending == Ending::Hang {
                    hangs += 1;
                    self.mutator.is_tame = true;
                    // The rest of the batch was made with the same large numbers.
                    waiting.retain(|case| case.nodes().iter().all(|it| it.number().is_none_or(|it| it.abs() < 1e4)));
                }
            }
            let rank = |trial: &Trial| Some((trial.difference.as_ref()?.rank(), trial.case.key().len()));
            if let Some(worst) = trials.iter().filter(|trial| trial.difference.is_some()).min_by_key(|it| rank(it)) {
                if let Some(proof) = self.settle(worst.clone(), fewest)? {
                    return Ok(Verdict::Differs(Box::new(proof)));
                }
                (false_alarms, is_unsteady) = (false_alarms + 1, true);
            }
            let is_spent = tried >= MOST_CASES || hangs >= MOST_HANGS || false_alarms >= MOST_FALSE_ALARMS;
            let patience = if has_returned { PATIENCE } else { BATCH };
            if trials.is_empty() || is_spent || tried - last_news >= patience || Instant::now() >= self.end {
                let why = || self.complaint.clone().unwrap_or_else(|| "its arguments could not be made".to_owned());
                return Ok(if has_returned {
                    Verdict::Agrees(compared, is_unsteady)
                } else {
                    Verdict::Uncalled(why())
                });
            }
        }
    }

    fn refill(&mut self, waiting: &mut VecDeque<Case>, corpus: &[Case]) {
        for _ in 0..4 * BATCH {
            let Some(parent) = self.mutator.random.choice(corpus).filter(|_| waiting.len() < BATCH) else { return };
            let case = self.mutator.vary(parent);
            if self.seen.insert(case.key()) {
                waiting.push_back(case);
            }
        }
    }

    fn try_all(&mut self, cases: &[Case]) -> Result<Vec<Trial>, Cause> {
        let trials = self.sides.try_all(self.target.function, cases, SLICE)?;
        let complaint = |trial: &Trial| match &trial.base.ending {
            Ending::Raised { .. } | Ending::Hang | Ending::Died => {
                Some(format!("the base {}", proof::told(&trial.base.ending)))
            }
            _ => None,
        };
        self.complaint = self.complaint.take().or_else(|| trials.iter().find_map(complaint));
        Ok(trials)
    }

    /// The types on which both sides return and the result depends most on the input. Others would show only that
    /// the two sides treat nonsense differently.
    fn best_guess(&mut self, guesses: Vec<Case>) -> Result<Vec<Case>, Cause> {
        const BEST: (bool, usize) = (true, 3);
        let mut best = ((false, 0), vec![]);
        for guess in guesses {
            let cases: Vec<_> =
                std::iter::once(guess.clone()).chain((0..12).map(|_| self.mutator.vary(&guess))).collect();
            let trials = self.try_all(&cases)?;
            let results = trials.iter().filter_map(|trial| match &trial.base.ending {
                Ending::Returned(value) => Some(format!("{value:?}")),
                _ => None,
            });
            let sensible: HashSet<_> =
                results.filter(|text| !text.contains("NaN") && !text.contains("[object ")).collect();
            let both_return = trials.iter().any(|trial| matches!(trial.head.ending, Ending::Returned(_)));
            let score = (both_return && !sensible.is_empty(), sensible.len().min(BEST.1));
            if score > best.0 {
                best = (score, vec![guess]);
            }
            if score == BEST || Instant::now() >= self.end {
                break;
            }
        }
        Ok(best.1)
    }

    /// A difference counts once it has come every time, and its test has passed on the base and failed on the head.
    fn settle(&mut self, first: Trial, fewest: usize) -> Result<Option<Proof>, Cause> {
        let small = self.shrink(first.clone(), fewest)?;
        let is_hang = first.difference == Some(Difference::Hang);
        let larger = (first.case != small.case).then_some(first);
        for trial in std::iter::once(small).chain(larger) {
            let repeats = self.try_all(&vec![trial.case.clone(); if is_hang { 0 } else { REPEATS }])?;
            if repeats.iter().all(|again| again.difference.is_some())
                && let Some(proof) = proof::prove(self.sides, &self.target, &trial)?
            {
                return Ok(Some(proof));
            }
        }
        Ok(None)
    }

    fn shrink(&mut self, mut least: Trial, fewest: usize) -> Result<Trial, Cause> {
        let (end, rank) = (Instant::now() + SHRINK_TIME, least.difference.as_ref().map(Difference::rank));
        let mut candidates = shrink::simpler(&least.case, fewest);
        while !candidates.is_empty() && Instant::now() < end {
            let trials = self.try_all(&candidates)?;
            candidates.drain(..trials.len());
            let alike = trials.into_iter().filter(|trial| trial.difference.as_ref().map(Difference::rank) == rank);
            if let Some(smaller) = alike.min_by_key(|trial| trial.case.key().len()) {
                candidates = shrink::simpler(&smaller.case, fewest);
                least = smaller;
            }
        }
        Ok(least)
    }
}

/// Coarse, so that new kinds soon run out.
fn kind_of(ending: &Ending) -> String {
    let size = |count: usize| count.checked_ilog2().map(|bits| bits.min(4));
    let kind = |value: &Value| match value {
        Value::Int(number) => format!("{} {:?}", number.signum(), size(number.unsigned_abs() as usize)),
        Value::Float(number) => format!("{:?} {}", number.partial_cmp(&0.0), number.fract() == 0.0),
        Value::Text(text) | Value::Bytes(text) => format!("text {:?}", size(text.len())),
        Value::Bool(truth) => truth.to_string(),
        Value::Code(code) => code.chars().take(2).collect(),
        other => format!("{:?}", size(other.children().len())),
    };
    match ending {
        Ending::Returned(value) => value.nodes().into_iter().take(2).map(kind).collect(),
        Ending::Raised { kind, message, .. } => {
            format!("{kind} {}", message.split(' ').next().unwrap_or_default().len().min(9))
        }
        _ => String::new(),
    }
}
