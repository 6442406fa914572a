//! Varies inputs toward the edges. A value keeps its type unless a seed shows another.

use fastrand::Rng;

use super::value::{Arguments, Case, Made, Value};

const EDGE_TEXTS: [&str; 24] = [
    " ", "  ", "\n", "\t", "0", "1", "-", "+", ".", ",", "_", "/", "\\", "'", "\"", "%", "&", "=", ":", "(", "é", "ß",
    "😀", "\r\n",
];
const HUGE: [i64; 6] = [255, 256, 1000, 65_536, 1_000_000, 1 << 31];
const LONGEST: usize = 200;

pub struct Mutator {
    pub random: Rng,
    /// Whether to keep numbers small, since large ones have made a side slow.
    pub is_tame: bool,
    /// Keys that the code tests for truth, as in an object of options.
    pub switches: Vec<String>,
    seeds: Vec<Case>,
    /// Scalars of the source code and of the seeds.
    numbers: Vec<f64>,
    texts: Vec<String>,
    /// What has stood in a collection.
    items: Vec<Value>,
    /// Calls that can be made on an object, by its class.
    steps: Vec<(String, String, Arguments)>,
}

impl Mutator {
    pub fn new(seed: u64, literals: &[Value], steps: Vec<(String, String, Arguments)>) -> Self {
        let (switches, seeds, numbers, texts, items) = Default::default();
        let mut mutator =
            Self { random: Rng::with_seed(seed), is_tame: false, switches, seeds, numbers, texts, items, steps };
        literals.iter().for_each(|literal| mutator.learn_value(literal));
        mutator
    }

    pub fn learn(&mut self, seeds: &[Case]) {
        self.seeds.extend_from_slice(seeds);
        // The source's own values must not drown among those of many tests.
        for seed in seeds.iter().step_by(seeds.len() / 8 + 1) {
            seed.nodes().into_iter().take(12).for_each(|node| self.learn_value(node));
        }
    }

    fn learn_value(&mut self, value: &Value) {
        self.numbers.extend(value.number());
        match value {
            Value::Text(text) | Value::Bytes(text) => self.texts.push(text.clone()),
            Value::Items(_, items) => self.items.extend(items.iter().take(3).cloned()),
            _ => {}
        }
    }

    pub fn vary(&mut self, case: &Case) -> Case {
        let mut case = case.clone();
        for _ in 0..[1, 1, 1, 2, 2, 3, 5][self.random.usize(..7)] {
            let count = case.nodes().len();
            match self.random.u8(..12) {
                0 | 1 => self.cross(&mut case),
                2 if count > 1 => self.relate(&mut case, count),
                _ if count > 0 => {
                    // Half the time an argument as a whole, however much it holds.
                    let whole = self.random.bool().then(|| self.random.usize(..case.values().count()));
                    let node = match whole {
                        Some(index) => case.values_mut().nth(index),
                        None => case.node_mut(self.random.usize(..count)),
                    };
                    node.into_iter().for_each(|node| self.value(node));
                }
                _ => {}
            }
        }
        case
    }

    /// Takes one input from another seed, or leaves an optional one out.
    fn cross(&mut self, case: &mut Case) {
        let Some(other) = self.random.choice(&self.seeds) else { return };
        let Arguments { positional, named } = &mut case.arguments;
        let index = self.random.usize(..=other.values().count());
        if let Some(value) = other.arguments.positional.get(index) {
            match positional.get_mut(index) {
                Some(own) => *own = value.clone(),
                None => positional.extend_from_slice(&other.arguments.positional[positional.len()..]),
            }
        } else if let Some(pair) = other.arguments.named.get(index - other.arguments.positional.len()) {
            named.retain(|own| own.0 != pair.0);
            named.push(pair.clone());
        } else if other.receiver.is_some() {
            case.receiver.clone_from(&other.receiver);
        } else {
            named.retain(|_| self.random.bool());
        }
    }

    /// Makes two values of one type equal, or swaps them.
    fn relate(&mut self, case: &mut Case, count: usize) {
        let (from, nodes) = (self.random.usize(..count), case.nodes());
        let is_peer = |&index: &usize| {
            index != from && std::mem::discriminant(nodes[index]) == std::mem::discriminant(nodes[from])
        };
        let Some(to) = self.random.choice((0..count).filter(is_peer).collect::<Vec<_>>()) else { return };
        let (first, second) = (nodes[from].clone(), nodes[to].clone());
        let are_leaves = first.children().is_empty() && second.children().is_empty();
        let is_flat = |value: &Value| value.children().iter().all(|child| child.children().is_empty());
        if are_leaves && self.random.bool() {
            case.node_mut(from).into_iter().for_each(|node| *node = second.clone());
        }
        if is_flat(&first) && is_flat(&second) {
            case.node_mut(to).into_iter().for_each(|node| *node = first.clone());
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Bool(truth) => *truth = !*truth,
            Value::Int(number) => *number = self.integer(*number),
            Value::Float(number) => *number = self.float(*number),
            Value::Text(text) => *text = self.text(text),
            Value::Bytes(bytes) => *bytes = self.text(bytes).chars().map(|it| char::from(it as u8)).collect(),
            Value::Items(_, items) => {
                let mut new = self.random.choice(&*items).or(self.random.choice(&self.items)).cloned();
                new.iter_mut().for_each(|item| self.value(item));
                self.rearrange(items, new);
            }
            Value::Pairs(_, pairs) if !self.switches.is_empty() && self.random.bool() => {
                let key = Value::text(&self.switches[self.random.usize(..self.switches.len())]);
                match pairs.iter_mut().find(|pair| pair.0 == key) {
                    Some((_, given)) => self.value(given),
                    None => pairs.push((key, Value::Bool(true))),
                }
            }
            Value::Pairs(_, pairs) => {
                let mut new = self.random.choice(&*pairs).cloned();
                new.iter_mut().for_each(|(key, _)| self.value(key));
                self.rearrange(pairs, new);
            }
            Value::Made(made) => self.history(made),
            Value::Unknown | Value::Code(_) | Value::Object(..) => {}
        }
    }

    fn history(&mut self, made: &mut Made) {
        let own: Vec<_> = self.steps.iter().filter(|step| step.0 == made.name).collect();
        match self.random.choice(own).map(|(_, method, arguments)| (method.clone(), arguments.clone())) {
            Some(step) if made.steps.len() < 8 && self.random.bool() => made.steps.push(step),
            step if !made.steps.is_empty() => self.rearrange(&mut made.steps, step),
            _ => {
                let arguments: Vec<_> = made.arguments.iter_mut().flat_map(Arguments::values_mut).collect();
                self.random.choice(arguments).into_iter().for_each(|argument| self.value(argument));
            }
        }
    }

    fn integer(&mut self, number: i64) -> i64 {
        let random = &mut self.random;
        let varied = match random.u8(..12) {
            0 => 0,
            1 => random.i64(-1..=2),
            2 => number.saturating_neg(),
            3 | 4 => number.saturating_add(random.i64(-2..=2)),
            5 => [number / 2, number.saturating_mul(2), number.saturating_mul(10)][random.usize(..3)],
            6 | 7 => (random.choice(&self.numbers).map_or(1, |&known| known as i64)).saturating_add(random.i64(-1..=1)),
            8 => random.i64(-100..=200),
            9 if random.bool() => HUGE[random.usize(..HUGE.len())] + random.i64(-1..=0),
            _ => random.i64(-3..=16),
        };
        // Past this JavaScript's numbers are no longer whole.
        let most = if self.is_tame { 300 } else { 1 << 52 };
        if varied.unsigned_abs() > most { random.i64(0..=30) } else { varied }
    }

    fn float(&mut self, number: f64) -> f64 {
        let whole = self.integer(number as i64) as f64;
        let varied = match self.random.u8(..8) {
            0 => -number,
            1 => whole + 0.5,
            2 | 3 => self.random.choice(&self.numbers).copied().unwrap_or(whole),
            4 => number + [0.001, -0.001, 0.1, -0.1][self.random.usize(..4)],
            5 => whole + f64::from(self.random.u16(..1000)) / 1000.0,
            _ => whole,
        };
        if varied.is_finite() { varied } else { 0.0 }
    }

    fn text(&mut self, text: &str) -> String {
        let known = self.random.choice(&self.texts).cloned().unwrap_or_default();
        let mut characters: Vec<_> = text.chars().collect();
        let piece: Vec<_> = match self.random.u8(..6) {
            0 => known.chars().collect(),
            1 => self.random.choice(known.chars().collect::<Vec<_>>()).into_iter().collect(),
            2 => self.random.choice(&characters).copied().into_iter().collect(),
            3 => vec![self.random.alphanumeric()],
            _ => EDGE_TEXTS[self.random.usize(..EDGE_TEXTS.len())].chars().collect(),
        };
        let (end, at) = (characters.len(), self.random.usize(..=characters.len()));
        let is_wordy = |index: &usize| characters[*index].is_alphanumeric();
        let word =
            (0..at).rev().take_while(is_wordy).last().unwrap_or(at)..(at..end).find(|it| !is_wordy(it)).unwrap_or(end);
        match self.random.u8(..13) {
            0 => return known,
            1 if self.random.bool() => return text.to_uppercase(),
            1 => return text.to_lowercase(),
            2 => drop(characters.splice(..0, piece)),
            3 => characters.extend(piece),
            4 => drop(characters.splice(at..at, piece)),
            5 => drop(characters.splice(at..end.min(at + 1), piece)),
            6 => drop(characters.splice(word, piece)),
            7 | 8 => {
                let written: String = characters[word.clone()].iter().collect();
                let new = written.parse().map_or(known, |number| self.integer(number).to_string());
                drop(characters.splice(word, new.chars()));
            }
            9 => return format!("{text}{}", self.text(text)).chars().take(LONGEST).collect(),
            _ => self.rearrange(&mut characters, piece.first().copied()),
        }
        characters.into_iter().take(LONGEST.max(end)).collect()
    }

    fn rearrange<T: Clone>(&mut self, items: &mut Vec<T>, new: Option<T>) {
        let (random, count) = (&mut self.random, items.len());
        if count == 0 {
            return items.extend(new);
        }
        let (at, other) = (random.usize(..count), random.usize(..count));
        match random.u8(..12) {
            0 => items.clear(),
            1 => items.truncate(at.max(1)),
            2 => drop(items.drain(..at)),
            3 => drop(items.remove(at)),
            4 => items.swap(at, other),
            5 if random.bool() => items.reverse(),
            5 => random.shuffle(items),
            6 => *items = vec![items[at].clone(); random.usize(1..=3)],
            _ if count >= LONGEST / 4 => items.truncate(at),
            7 => items.insert(other, items[at].clone()),
            8 => items.extend_from_within(at..),
            9 => items.extend(new),
            _ => drop(items.splice(at..at, new)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variations(seed: u64) -> Vec<Case> {
        let positional = vec![Value::list([Value::Int(40), Value::Int(50)]), Value::text("größe 7")];
        let case = Case { receiver: None, arguments: Arguments { positional, named: vec![] } };
        let mut mutator = Mutator::new(seed, &[Value::Int(7777)], vec![]);
        mutator.learn(std::slice::from_ref(&case));
        (0..2000).map(|_| mutator.vary(&case)).collect()
    }

    #[test]
    fn one_seed_gives_one_sequence() {
        assert_eq!(variations(1), variations(1));
        assert_ne!(variations(1), variations(2));
    }

    #[test]
    fn types_are_kept_and_the_edges_are_reached() {
        let cases = variations(0);
        for case in &cases {
            assert!(matches!(&case.arguments.positional[..], [Value::Items(..), Value::Text(_)]), "{case:?}");
        }
        for edge in [Value::list([]), Value::text(""), Value::Int(0), Value::Int(-1), Value::Int(7778)] {
            assert!(cases.iter().any(|case| case.nodes().contains(&&edge)), "{edge:?}");
        }
    }
}
