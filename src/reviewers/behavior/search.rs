//! Looks for inputs on which the sides differ, steered by the probes that they hit.
//!
//! Which inputs are tried depends on the code and the seed alone, and never on the clock.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use fastrand::Rng;

use super::ComparisonScope;
use super::compare::Difference;
use super::corpus::{Corpus, Input};
use super::language::{Seed, SeedOrigin};
use super::mutate::{Library, Mutator};
use super::shrink;
use super::trials::{CaseRunner, STOPS_IN_A_HANG, Trial};
use super::value::Case;
use crate::review::outcome::Cause;
use crate::review::policy::Block;

/// How many inputs of ordinary size a second of `budget` stands for.
pub const INPUTS_A_SECOND: usize = 600;
/// Each so many bytes of an input count as one more input.
const ORDINARY_SIZE: usize = 300;
const BATCH: usize = 400;
const MOST_SEEDS: usize = 4000;
/// A hunk that so many inputs have run, and none without running one that is settled, is given up.
const PATIENCE: usize = 1500;
const MOST_DIFFERENCES: usize = 8;
const MOST_FALSE_ALARMS: usize = 3;
const MOST_RESTARTS: usize = 4;
const MOST_STOPS: usize = 30 * STOPS_IN_A_HANG;
const REPEATS: usize = 20;
const SLOW_MICROS: u32 = 50_000;
const SHRINKING_ROUNDS: usize = 50;
const SHRINKING_BATCH: usize = 30;
/// In processor time. It decides how small an input gets, and no verdict.
const SHRINKING_TIME: Duration = Duration::from_secs(2);

/// A difference that came every time.
pub struct SteadyDifference {
    /// The likeliest cause.
    pub hunk: usize,
    pub is_accounted_for: bool,
    /// The smallest first, and then the one that it was made from.
    pub inputs: Vec<(Input, Trial)>,
}

#[derive(Clone, Default)]
struct HunkProgress {
    /// A test accounts for it.
    is_accounted_for: bool,
    /// Whether that is reason enough not to search it.
    is_excused: bool,
    /// A difference in its definition was found.
    is_shown: bool,
    /// How many inputs have run it.
    hits: usize,
    /// How many of those ran no hunk that was settled.
    open_hits: usize,
}

impl HunkProgress {
    fn is_settled(&self) -> bool {
        self.is_excused || self.is_shown
    }
}

pub struct DifferenceSearch<'a, 'b> {
    pub runner: CaseRunner<'a, 'b>,
    pub corpus: Corpus,
    pub found: Vec<SteadyDifference>,
    /// How many inputs both sides have answered.
    pub compared: usize,
    /// The calls whose differences did not repeat.
    pub unsteady: BTreeSet<String>,
    /// Whether the inputs took so much processor time that it stopped before its work was done.
    pub is_cut_short: bool,
    random: Rng,
    hunks: Vec<HunkProgress>,
    seen: HashSet<u64>,
    /// By the name and the key of their cases.
    false_alarms: BTreeMap<(String, String), usize>,
    restarts: usize,
}

impl<'a, 'b> DifferenceSearch<'a, 'b> {
    pub fn new(runner: CaseRunner<'a, 'b>, accounted: &[bool], probe: &ComparisonScope) -> Self {
        let progress = |&is_accounted_for| HunkProgress {
            is_accounted_for,
            is_excused: is_accounted_for && probe.block == Block::Untested,
            ..HunkProgress::default()
        };
        Self {
            corpus: Corpus::new(runner.stage),
            runner,
            found: Vec::new(),
            compared: 0,
            unsteady: BTreeSet::new(),
            is_cut_short: false,
            random: Rng::with_seed(probe.seed.into()),
            hunks: accounted.iter().map(progress).collect(),
            seen: HashSet::new(),
            false_alarms: BTreeMap::new(),
            restarts: 0,
        }
    }

    /// `work` is in inputs. `time` is the processor time at which it stops all the same.
    pub fn run(&mut self, seeds: Vec<Seed>, work: usize, time: Duration) -> Result<(), Cause> {
        let input = |seed: Seed| Input { case: seed.case, file: seed.file.into(), origin: seed.origin };
        let (guesses, mut inputs): (Vec<_>, Vec<_>) =
            seeds.into_iter().map(input).partition(|input| input.origin == SeedOrigin::Guess);
        inputs.truncate(MOST_SEEDS);
        inputs.extend(self.best_guesses(guesses)?);
        inputs.retain(|input| self.seen.insert(input.case.digest()));
        let library = Library::of(inputs.iter().map(|input| &input.case));
        for batch in inputs.chunks(BATCH) {
            if self.runner.spent < time / 2 {
                self.try_batch(batch, true)?;
            }
        }

        let mut done = 0;
        let mut end = work;
        let mut last_progress = 0;
        while done < end && self.found.len() < MOST_DIFFERENCES {
            let batch = self.next_batch(&library, 3 * done < work, done > last_progress + work / 4);
            if batch.is_empty() {
                break;
            }
            if self.runner.spent > time || self.runner.stops > MOST_STOPS {
                self.is_cut_short = true;
                break;
            }
            done += batch.iter().map(|input| 1 + input.case.size() / ORDINARY_SIZE).sum::<usize>();
            let known = self.corpus.size();
            self.try_batch(&batch, false)?;
            if self.corpus.size() > known {
                last_progress = done;
            }
            // The change is held either way, and its next review searches on.
            if self.found.iter().any(|found| !found.is_accounted_for) {
                end = end.min(done + work / 12);
            }
        }
        Ok(())
    }

    /// Empty if nothing is left to look for. Hunks that no input comes near get only the search's early part.
    fn next_batch(&mut self, library: &Library, is_early: bool, is_stale: bool) -> Vec<Input> {
        let hunks = self.runner.stage.hunks;
        let is_worthwhile = |&index: &usize| match &self.hunks[index] {
            progress if progress.is_settled() => false,
            _ if is_stale && self.corpus.is_covered(index) => false,
            HunkProgress { hits: 0, .. } => !hunks[index].is_one_sided && (is_early || self.corpus.is_near(index)),
            HunkProgress { open_hits: 0, hits, .. } => *hits < PATIENCE,
            _ => is_early || !self.corpus.is_anywhere(index),
        };
        let targets: Vec<_> = (0..hunks.len()).filter(is_worthwhile).collect();
        let mut batch = Vec::new();
        if self.corpus.is_empty() {
            return batch;
        }
        for &hunk in targets.iter().cycle().skip(self.random.usize(..=targets.len())).take(4 * BATCH) {
            let parent = self.corpus.choose(hunk, &mut self.random);
            let (random, dictionary) = (&mut self.random, &hunks[hunk].dictionary);
            let case = Mutator { random, library, dictionary, is_tame: self.runner.stops > 0 }.vary(&parent.case);
            if self.seen.insert(case.digest()) {
                batch.push(Input { case, file: parent.file.clone(), origin: parent.origin });
            }
            if batch.len() == BATCH {
                break;
            }
        }
        batch
    }

    fn try_batch(&mut self, inputs: &[Input], are_seeds: bool) -> Result<(), Cause> {
        let trials = self.runner.try_all(&inputs.iter().map(|input| &input.case).collect::<Vec<_>>())?;
        let mut differing = Vec::new();
        for (input, trial) in inputs.iter().zip(trials) {
            if trial.is_dropped() {
                // It may be made again.
                self.seen.remove(&input.case.digest());
            }
            if trial.is_dropped() || !trial.is_intended() {
                continue;
            }
            let marks = trial.marks();
            let hunks = self.corpus.hunks_of(&marks);
            let is_open = !hunks.iter().any(|&hunk| self.hunks[hunk].is_settled());
            for &hunk in &hunks {
                self.hunks[hunk].hits += 1;
                self.hunks[hunk].open_hits += usize::from(is_open);
            }
            self.corpus.offer(input, &marks, are_seeds);
            self.compared += 1;
            if trial.is_unsteady {
                self.unsteady.insert(input.case.name().to_owned());
            }
            if let Some(rank) = trial.difference.as_ref().map(Difference::rank) {
                differing.push(((rank, input.case.size()), input, trial));
            }
        }
        differing.sort_by_key(|(order, ..)| *order);
        differing.into_iter().try_for_each(|(_, input, trial)| self.settle(input, trial))
    }

    /// The hunks that may have caused a difference. If it ran none, it is one that ran on loading.
    fn causes(&self, trial: &Trial) -> Vec<usize> {
        let hunks = self.runner.stage.hunks;
        let run = self.corpus.hunks_of(&trial.marks());
        let outside_functions: Vec<_> = (0..hunks.len()).filter(|&hunk| !hunks[hunk].is_in_function).collect();
        let all = (0..hunks.len()).collect();
        [run, outside_functions].into_iter().find(|causes| !causes.is_empty()).unwrap_or(all)
    }

    fn is_accounted_for(&self, causes: &[usize]) -> bool {
        causes.iter().any(|&hunk| self.hunks[hunk].is_accounted_for)
    }

    /// Keeps a difference, unless its cause is known already or it does not come every time.
    fn settle(&mut self, input: &Input, trial: Trial) -> Result<(), Cause> {
        let hunks = self.runner.stage.hunks;
        let mut causes = self.causes(&trial);
        let is_accounted_for = self.is_accounted_for(&causes);
        let name = input.case.name();
        let kind = (name.to_owned(), input.case.key().to_owned());
        let is_noisy = self.false_alarms.get(&kind).is_some_and(|&count| count >= MOST_FALSE_ALARMS);
        if is_noisy || self.found.len() >= MOST_DIFFERENCES || causes.iter().any(|&hunk| self.hunks[hunk].is_shown) {
            return Ok(());
        }
        causes.retain(|&hunk| self.hunks[hunk].is_accounted_for == is_accounted_for);
        // The hunk that the fewest inputs run says the most.
        let likeliest = causes
            .into_iter()
            .min_by_key(|&hunk| (hunks[hunk].is_one_sided, self.hunks[hunk].hits, !hunks[hunk].is_in_function));
        let Some(hunk) = likeliest else { return Ok(()) };

        let Some(trial) = self.confirm(&input.case, &trial, !is_accounted_for)? else {
            *self.false_alarms.entry(kind).or_default() += 1;
            self.unsteady.insert(name.to_owned());
            return Ok(());
        };
        let mut inputs = Vec::from_iter(self.shrink(input, &trial, hunk)?);
        inputs.push((input.clone(), trial));
        self.found.push(SteadyDifference { hunk, is_accounted_for, inputs });
        for (progress, other) in self.hunks.iter_mut().zip(hunks) {
            let is_same_definition = (other.file, &other.name) == (hunks[hunk].file, &hunks[hunk].name);
            progress.is_shown |= is_same_definition && progress.is_accounted_for == is_accounted_for;
        }
        Ok(())
    }

    /// Its first trial in new processes, if it differs every time.
    fn confirm(&mut self, case: &Case, first: &Trial, afresh: bool) -> Result<Option<Trial>, Cause> {
        let is_slow = first.answers.base.micros.max(first.answers.head.micros) > SLOW_MICROS;
        let repeats = if is_slow { 2 } else { REPEATS };
        let mut trials = self.runner.try_all(&vec![case; repeats])?;
        if trials.iter().any(|trial| trial.difference.is_none()) {
            return Ok(None);
        }
        if afresh && self.restarts < MOST_RESTARTS {
            self.restarts += 1;
            self.runner.session.restart(self.runner.stage)?;
            trials = self.runner.try_all(&[case])?;
        }
        Ok(trials.pop().filter(|trial| trial.difference.is_some()))
    }

    /// A smaller input that differs in the same way and for the same cause, if there is one.
    fn shrink(&mut self, input: &Input, trial: &Trial, hunk: usize) -> Result<Option<(Input, Trial)>, Cause> {
        let rank = trial.difference.as_ref().map(Difference::rank);
        let is_accounted_for = self.is_accounted_for(&self.causes(trial));
        let stops = self.runner.stops;
        let mut least: Option<(Input, Trial)> = None;
        let spent = self.runner.spent;
        let mut waiting = shrink::simpler(&input.case);
        for _ in 0..SHRINKING_ROUNDS {
            if waiting.is_empty() || self.runner.spent > spent + SHRINKING_TIME {
                break;
            }
            let candidates: Vec<_> = waiting.drain(..waiting.len().min(SHRINKING_BATCH)).collect();
            let trials = self.runner.try_all(&candidates.iter().collect::<Vec<_>>())?;
            let is_alike = |(_, trial): &(Case, Trial)| {
                let causes = self.causes(trial);
                let is_same_cause = causes.contains(&hunk) && self.is_accounted_for(&causes) == is_accounted_for;
                trial.difference.as_ref().map(Difference::rank) == rank && is_same_cause
            };
            let smallest = candidates.into_iter().zip(trials).filter(is_alike).min_by_key(|(case, _)| case.size());
            if let Some((case, trial)) = smallest {
                waiting = shrink::simpler(&case);
                least = Some((Input { case, ..input.clone() }, trial));
            }
        }
        self.runner.spent = spent;
        self.runner.stops = stops;
        Ok(least)
    }

    /// For each function, the types on which both sides return and the result depends most on the input. Others would
    /// show only that the two sides treat nonsense differently.
    fn best_guesses(&mut self, guesses: Vec<Input>) -> Result<Vec<Input>, Cause> {
        const BEST: (bool, usize) = (true, 3);
        let library = &Library::default();
        let dictionary = &Default::default();
        let mut best = BTreeMap::<String, ((bool, usize), Input)>::new();
        for guess in guesses {
            let earlier = best.get(guess.case.name()).map_or((false, 0), |best| best.0);
            if earlier == BEST || self.runner.stops > MOST_STOPS {
                continue;
            }
            let mut mutator = Mutator { random: &mut self.random, library, dictionary, is_tame: true };
            let variations: Vec<_> = (0..12).map(|_| mutator.vary(&guess.case)).collect();
            let trials = self.runner.try_all(&variations.iter().chain([&guess.case]).collect::<Vec<_>>())?;
            let returned = trials.iter().map(|trial| &trial.answers.base).filter(|answer| answer.has_returned());
            let results = returned.map(|answer| answer.ending.split(",[\"given").next().unwrap_or_default());
            let sensible: HashSet<_> =
                results.filter(|text| !text.contains("NaN") && !text.contains("[object ")).collect();
            let both_return = trials.iter().any(|trial| trial.answers.head.has_returned());
            let score = (both_return && !sensible.is_empty(), sensible.len().min(BEST.1));
            if score > earlier {
                best.insert(guess.case.name().to_owned(), (score, guess));
            }
        }
        Ok(best.into_values().map(|(_, guess)| guess).collect())
    }
}
