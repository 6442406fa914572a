//! Varies inputs toward the edges. A value keeps its type, unless another test or the changed code shows another.

mod calls;
mod library;
mod numbers;
mod texts;
mod types;

use fastrand::Rng;

pub use self::library::Library;
use super::dictionary::{Dictionary, Literals};
use super::value::{Case, Collection, TableKind, Value};

const MOST_ITEMS: usize = 40;

pub struct Mutator<'a> {
    pub random: &'a mut Rng,
    pub library: &'a Library,
    pub dictionary: &'a Dictionary,
    /// Whether to keep numbers small, since large ones have made a side slow.
    pub is_tame: bool,
}

impl<'a> Mutator<'a> {
    pub fn vary(&mut self, case: &Case) -> Case {
        let mut case = case.clone();
        for _ in 0..[1, 1, 1, 1, 2, 2, 2, 3, 4][self.random.usize(..9)] {
            let has_objects = case.calls.len() > 1;
            let is_done = match self.random.u8(..20) {
                0..=2 => self.cross(&mut case),
                3 | 4 => self.set_option(&mut case),
                5 => self.relate(&mut case),
                6..=11 if has_objects && self.library.has_methods() => self.change_history(&mut case),
                12 | 13 => self.change_type(&mut case),
                14 | 15 if self.dictionary.minds_subclasses => self.use_a_subclass(&mut case),
                _ => false,
            };
            if !is_done {
                self.vary_one_value(&mut case);
            }
        }
        case
    }

    fn vary_one_value(&mut self, case: &mut Case) {
        // Long texts hold the most, and the last call's arguments matter the most.
        let last_start = case.calls.iter().rev().skip(1).flat_map(|call| call.arguments.values());
        let last_start: usize = last_start.map(|value| value.nodes().len()).sum();
        let weight = |(index, node): (usize, &&Value)| {
            let own = match node {
                Value::Text(text) | Value::Bytes(text) => 3 + text.len().min(36) / 4,
                Value::Int(_) | Value::Float(_) | Value::Items(..) => 4,
                Value::Bool(_) | Value::Pairs(..) => 2,
                _ => 0,
            };
            if index >= last_start { 2 * own } else { own }
        };
        let weights: Vec<_> = case.nodes().iter().enumerate().map(weight).collect();
        let mut left = self.random.usize(..weights.iter().sum::<usize>().max(1));
        let is_chosen = |&weight: &usize| left.checked_sub(weight).map(|rest| left = rest).is_none();
        if let Some(index) = weights.iter().position(is_chosen) {
            case.edit(index, |node| self.value(node));
        }
    }

    /// Makes one value equal to another of its type, or nearly so.
    fn relate(&mut self, case: &mut Case) -> bool {
        let nodes = case.nodes();
        let is_scalar = |&index: &usize| matches!(nodes[index], Value::Text(_) | Value::Int(_) | Value::Float(_));
        let scalars: Vec<_> = (0..nodes.len()).filter(is_scalar).collect();
        let Some(&from) = self.random.choice(&scalars) else { return false };
        let peers: Vec<_> = scalars.iter().filter(|&&to| to != from && is_same_type(nodes[to], nodes[from])).collect();
        let Some(&to) = self.random.choice(peers) else { return false };
        let mut copy = nodes[from].clone();
        match (&mut copy, nodes[to], self.random.u8(..4)) {
            (Value::Text(text), Value::Text(own), 0) => *text += own,
            (Value::Text(text), _, 1) => *text += &self.piece(),
            (copy, _, 2) => self.value(copy),
            _ => {}
        }
        case.edit(to, |node| *node = copy.clone());
        true
    }

    /// Those of the hunk come most often.
    fn literals(&mut self) -> &'a Literals {
        &self.dictionary.tiers[[0, 0, 0, 0, 1, 1, 2][self.random.usize(..7)]]
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Bool(truth) => *truth = !*truth,
            Value::Int(number) => *number = self.integer(*number),
            Value::Float(number) => *number = self.float(*number),
            Value::Text(text) => *text = self.text(text),
            Value::Bytes(bytes) => *bytes = self.text(bytes).chars().map(|it| char::from(it as u8)).collect(),
            Value::Items(kind, items) if is_record(*kind, items) => {
                self.random.choice(items).into_iter().for_each(|item| self.value(item));
            }
            Value::Items(_, items) => {
                let mut new = self.random.choice(&*items).cloned().or_else(|| self.first_item());
                if self.random.bool() {
                    new.iter_mut().for_each(|item| self.value(item));
                }
                self.rearrange(items, new);
            }
            Value::Pairs(_, pairs) => self.pairs(pairs),
            _ => {}
        }
    }

    /// For a list that is empty: what other lists hold, or else what the code seems to read from an item.
    fn first_item(&mut self) -> Option<Value> {
        if !self.library.items.is_empty() {
            return self.random.choice(&self.library.items).cloned();
        }
        let fields = &self.dictionary.fields;
        if !fields.is_empty() && self.random.u8(..4) > 0 {
            let field =
                |(key, value): &(String, Option<Value>)| (Value::text(key), value.clone().unwrap_or(Value::Int(2)));
            let mut pairs: Vec<_> = fields.iter().take(8).map(field).collect();
            pairs.dedup_by(|later, earlier| later.0 == earlier.0);
            return Some(Value::Pairs(TableKind::Dict, pairs));
        }
        let [_, near, _] = &self.dictionary.tiers;
        match self.random.choice(&near.texts) {
            Some(text) if near.numbers.is_empty() || self.random.bool() => Some(Value::text(text)),
            _ => Some(Value::Int(self.integer(1))),
        }
    }

    /// A key that the code reads by name stays, since a caller could not leave it out.
    fn pairs(&mut self, pairs: &mut Vec<(Value, Value)>) {
        let dictionary = self.dictionary;
        let is_field = |key: &Value| {
            let mut names = dictionary.fields.iter().chain(&dictionary.options);
            names.any(|(name, _)| matches!(key, Value::Text(key) if key == name))
        };
        let is_mixed = pairs.iter().any(|pair| !is_same_type(&pair.1, &pairs[0].1));
        let is_a_record = is_mixed || pairs.iter().any(|pair| is_field(&pair.0));
        let mut new = self.random.choice(&*pairs).cloned();
        if is_a_record {
            return self.random.choice(pairs).into_iter().for_each(|pair| self.value(&mut pair.1));
        }
        new.iter_mut().for_each(|(key, _)| self.value(key));
        self.rearrange(pairs, new);
        let mut keys = Vec::new();
        pairs.retain(|(key, _)| !keys.contains(key) && keys.push_mut(key.clone()) == key);
    }

    fn rearrange<T: Clone>(&mut self, items: &mut Vec<T>, new: Option<T>) {
        let (random, count) = (&mut *self.random, items.len());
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
            5 => items.reverse(),
            6 => *items = vec![items[at].clone(); random.usize(1..=3)],
            _ if count >= MOST_ITEMS => items.truncate(at),
            7 => items.insert(other, items[at].clone()),
            8 => items.extend_from_within(at..),
            9 => items.extend(new),
            _ => drop(items.splice(at..at, new)),
        }
    }
}

fn is_same_type(first: &Value, second: &Value) -> bool {
    std::mem::discriminant(first) == std::mem::discriminant(second)
}

/// Whether each place in it has its own meaning.
pub fn is_record(kind: Collection, items: &[Value]) -> bool {
    let is_mixed = items.iter().any(|item| !is_same_type(item, &items[0]));
    kind == Collection::Tuple && items.len() == 2 || is_mixed && items.len() <= 3
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variations(seed: u64) -> Vec<Case> {
        let case = Case::of("f", "f", vec![Value::list([Value::Int(40), Value::Int(50)]), Value::text("größe 7")]);
        let mut dictionary = Dictionary::default();
        dictionary.tiers[0].numbers.push(7777.0);
        let (random, library) = (&mut Rng::with_seed(seed), &Library::of([&case]));
        let mut mutator = Mutator { random, library, dictionary: &dictionary, is_tame: false };
        (0..3000).map(|_| mutator.vary(&case)).collect()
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
            assert!(matches!(&case.values().collect::<Vec<_>>()[..], [Value::Items(..), Value::Text(_)]), "{case:?}");
        }
        for edge in [Value::list([]), Value::text(""), Value::Int(0), Value::Int(-1), Value::Int(7778)] {
            assert!(cases.iter().any(|case| case.nodes().contains(&&edge)), "{edge:?}");
        }
    }
}
