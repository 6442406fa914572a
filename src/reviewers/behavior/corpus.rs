//! The inputs that are worth varying, by the probes that they hit.

use std::collections::HashSet;
use std::rc::Rc;

use fastrand::Rng;

use super::language::SeedOrigin;
use super::sides::BOTH;
use super::stage::Stage;
use super::value::Case;
use crate::review::change::Side;

/// A case, with what it inherits from its seed.
#[derive(Clone)]
pub struct Input {
    pub case: Case,
    pub file: Rc<str>,
    pub origin: SeedOrigin,
}

/// Numbers the probes of both sides in one series.
pub fn mark(side: Side, probe: u32) -> usize {
    2 * probe as usize + usize::from(side == Side::Head)
}

#[derive(Clone, Default)]
struct CorpusMark {
    /// The hunks that it stands for.
    hunks: Vec<usize>,
    is_near: bool,
    is_hit: bool,
    inputs: Vec<usize>,
}

/// The marks of one hunk, and those of the code around it.
struct Marks {
    own: Vec<usize>,
    near: Vec<usize>,
}

pub struct Corpus {
    /// Each with its size.
    inputs: Vec<(Input, usize)>,
    marks: Vec<CorpusMark>,
    hunks: Vec<Marks>,
    paths: HashSet<u64>,
}

impl Corpus {
    pub fn new(stage: &Stage) -> Self {
        let count = BOTH.map(|side| stage.probes(side).next_probe).into_iter().max().unwrap_or(0);
        let mut marks = vec![CorpusMark::default(); mark(Side::Head, count)];
        let mut hunks = Vec::new();
        for (index, hunk) in stage.hunks.iter().enumerate() {
            let of = |side, lines: &[_]| stage.probes_on(side, lines).into_iter().map(move |probe| mark(side, probe));
            let own: Vec<_> = BOTH.into_iter().flat_map(|side| of(side, &hunk.lines[side])).collect();
            let near: Vec<_> = BOTH.into_iter().flat_map(|side| of(side, &hunk.near[side])).collect();
            own.iter().for_each(|&mark| marks[mark].hunks.push(index));
            near.iter().chain(&own).for_each(|&mark| marks[mark].is_near = true);
            hunks.push(Marks { own, near });
        }
        Self { inputs: Vec::new(), marks, hunks, paths: HashSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// It grows as long as the search makes progress.
    pub fn size(&self) -> usize {
        self.inputs.len()
    }

    /// Whether each statement and branch of the hunk has been run.
    pub fn is_covered(&self, hunk: usize) -> bool {
        self.hunks[hunk].own.iter().all(|&mark| self.marks[mark].is_hit)
    }

    pub fn is_hit(&self, side: Side, probe: u32) -> bool {
        self.marks.get(mark(side, probe)).is_some_and(|mark| mark.is_hit)
    }

    /// Whether no probe tells when the hunk matters, so that any input may show it.
    pub fn is_anywhere(&self, hunk: usize) -> bool {
        self.hunks[hunk].own.is_empty()
    }

    /// Whether some input runs the code around the hunk.
    pub fn is_near(&self, hunk: usize) -> bool {
        self.hunks[hunk].near.iter().any(|&mark| self.marks[mark].is_hit)
    }

    /// The hunks that an input with these marks has run.
    pub fn hunks_of(&self, hit: &[usize]) -> Vec<usize> {
        let mut hunks: Vec<_> = (0..self.hunks.len()).filter(|&hunk| self.is_anywhere(hunk)).collect();
        for mark in hit.iter().filter_map(|&mark| self.marks.get(mark)) {
            hunks.extend_from_slice(&mark.hunks);
        }
        hunks.sort_unstable();
        hunks.dedup();
        hunks
    }

    /// Keeps a seed, and an input that hits a new probe or takes a new path through the changed functions.
    pub fn offer(&mut self, input: &Input, hit: &[usize], is_seed: bool) {
        let index = self.inputs.len();
        let mut path = 0_u64;
        let mut listed = Vec::new();
        let mut is_new = is_seed;
        for &number in hit {
            let Some(mark) = self.marks.get_mut(number) else { continue };
            if mark.is_near {
                path =
                    path.wrapping_add((number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ 0x5bd1);
            }
            if mark.is_near || !mark.is_hit {
                listed.push(number);
            }
            is_new |= !mark.is_hit;
            mark.is_hit = true;
        }
        if self.paths.insert(path) || is_new {
            listed.into_iter().for_each(|mark| self.marks[mark].inputs.push(index));
            self.inputs.push((input.clone(), input.case.size()));
        }
    }

    /// An input to vary for this hunk. Each probe is as likely as the next, so rare branches get their share.
    pub fn choose(&self, hunk: usize, random: &mut Rng) -> &Input {
        let Marks { own, near } = &self.hunks[hunk];
        let pools = match random.u8(..20) {
            0..=8 => [Some(own), Some(near)],
            9..=17 => [Some(near), None],
            _ => [None, None],
        };
        let mut with_inputs = |marks: &Vec<usize>| {
            let lists = (0..30).filter_map(|_| random.choice(marks)).map(|&mark| &self.marks[mark].inputs);
            lists.into_iter().find(|inputs| !inputs.is_empty())
        };
        let list = pools.into_iter().flatten().find_map(&mut with_inputs);
        let mut draw = || match list {
            Some(list) => &self.inputs[list[random.usize(..list.len())]],
            None => &self.inputs[random.usize(..self.inputs.len())],
        };
        // Small inputs run faster, and a mutation is likelier to hit what matters.
        let (first, second) = (draw(), draw());
        if first.1 <= second.1 { &first.0 } else { &second.0 }
    }
}
