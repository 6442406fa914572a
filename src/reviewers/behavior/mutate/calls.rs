//! Varies which calls a case makes, and which arguments they are given.

use std::collections::BTreeMap;

use super::Mutator;
use super::library::{function_of, is_portable, maker_of};
use crate::reviewers::behavior::value::{Arguments, Call, Case, Collection, TableKind, Value};

const MOST_CALLS: usize = 12;

impl<'a> Mutator<'a> {
    /// A call of the case, and what some test gave the same function.
    fn with_donor<'c>(&mut self, case: &'c mut Case) -> Option<(&'c mut Call, &'a Arguments)> {
        let call = self.random.choice(&mut case.calls)?;
        let donor = self.random.choice(self.library.arguments.get(&function_of(call))?)?;
        Some((call, donor))
    }

    /// Takes an argument from another test, or leaves out one that it does.
    pub(super) fn cross(&mut self, case: &mut Case) -> bool {
        let Some((call, donor)) = self.with_donor(case) else { return false };
        let Arguments { positional, named } = &mut call.arguments;
        if !donor.values().all(is_portable) {
            return false;
        }
        let index = self.random.usize(..=donor.values().count());
        match (positional.get_mut(index), donor.positional.get(index)) {
            (Some(Value::Pairs(_, own)), Some(Value::Pairs(_, other))) if self.random.bool() => {
                self.random.choice(other).into_iter().for_each(|(key, value)| set(own, key.clone(), value.clone()));
            }
            (Some(own @ Value::Items(..)), Some(other)) if self.random.bool() => self.cross_item(own, other),
            (Some(own), Some(other)) if is_portable(own) => own.clone_from(other),
            (Some(_), Some(_)) => return false,
            (None, Some(_)) => positional.extend_from_slice(&donor.positional[positional.len()..]),
            (_, None) => match donor.named.get(index - donor.positional.len()) {
                Some((name, value)) => set(named, name.clone(), value.clone()),
                None if !named.is_empty() => named.retain(|(name, _)| donor.named.iter().any(|it| it.0 == *name)),
                None => positional.truncate(donor.positional.len()),
            },
        }
        true
    }

    /// Takes one item, from the same depth of lists in lists.
    fn cross_item(&mut self, own: &mut Value, other: &Value) {
        match (&mut *own, other) {
            (Value::Items(kind, items), Value::Items(_, others)) if *kind == Collection::List => {
                if let Some((item, other)) = self.random.choice(items).zip(self.random.choice(others)) {
                    self.cross_item(item, other);
                }
            }
            (Value::Items(..), _) | (_, Value::Items(..)) => {}
            _ => own.clone_from(other),
        }
    }

    /// Sets an option that the code reads, where some test has passed options.
    pub(super) fn set_option(&mut self, case: &mut Case) -> bool {
        let options = &self.dictionary.options;
        let nearest = self.random.usize(..=options.len());
        let Some((key, suggested)) = self.random.choice(&options[..options.len().min(nearest + 1)]) else {
            return false;
        };
        let known = self.library.options.get(key).and_then(|values| self.random.choice(values));
        let Some(mut value) = known.or(suggested.as_ref()).cloned() else { return false };
        if self.random.u8(..4) == 0 {
            self.value(&mut value);
        }
        for _ in 0..8 {
            let Some((call, donor)) = self.with_donor(case).filter(|(call, _)| !call.way.is_empty()) else { break };
            let Arguments { positional, named } = &mut call.arguments;
            let count = positional.len();
            match (positional.last_mut(), donor.positional.get(count)) {
                (Some(Value::Pairs(_, pairs)), _) => set(pairs, Value::text(key), value),
                (_, Some(Value::Pairs(..))) => {
                    positional.push(Value::Pairs(TableKind::Dict, vec![(Value::text(key), value)]))
                }
                _ if !donor.named.is_empty() => set(named, key.clone(), value),
                _ => continue,
            }
            return true;
        }
        false
    }

    /// Adds, repeats or drops a call on one of the case's objects.
    pub(super) fn change_history(&mut self, case: &mut Case) -> bool {
        let count = case.calls.len();
        let index = self.random.usize(..count);
        let Some(maker) = maker_of(&case.calls[index]) else { return false };
        let library = self.library;
        match self.random.u8(..10) {
            0 => index + 1 < count && case.remove(index),
            _ if count >= MOST_CALLS => false,
            1 | 2 => {
                let mut again = case.calls[index].clone();
                self.random
                    .choice(again.arguments.values_mut().collect::<Vec<_>>())
                    .into_iter()
                    .for_each(|it| self.value(it));
                case.insert(self.random.usize(index..count), again);
                true
            }
            3 => self.add_call(case, maker, count, &library.methods),
            4 | 5 => self.graft(case),
            _ => {
                let place = self.random.usize(maker + 1..count);
                self.add_call(case, maker, place, &library.changes)
            }
        }
    }

    fn add_call(
        &mut self,
        case: &mut Case,
        maker: usize,
        place: usize,
        table: &BTreeMap<String, BTreeMap<String, Vec<Call>>>,
    ) -> bool {
        let calls = table.get(&case.calls[maker].name).and_then(|methods| self.random.choice(methods.values()));
        let Some(call) = calls.and_then(|calls| self.random.choice(calls)) else { return false };
        case.insert(place, Call { subject: Value::Earlier(maker, "{}".to_owned()), ..call.clone() });
        true
    }

    /// Makes the last call on an object as another test leaves it.
    fn graft(&mut self, case: &mut Case) -> bool {
        let mut grafted = || {
            let last = case.calls.last().filter(|last| last.arguments.values().all(is_portable))?;
            let mut other = self.random.choice(self.library.histories.get(&case.calls[maker_of(last)?].name)?)?.clone();
            let subject = other.calls.last()?.subject.clone();
            other.calls.push(Call { subject, ..last.clone() });
            Some(other)
        };
        grafted().map(|grafted| *case = grafted).is_some()
    }
}

fn set<K: PartialEq>(pairs: &mut Vec<(K, Value)>, key: K, value: Value) {
    match pairs.iter_mut().find(|pair| pair.0 == key) {
        Some(pair) => pair.1 = value,
        None => pairs.push((key, value)),
    }
}
