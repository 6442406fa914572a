//! The first inputs for a function: recorded ones, then those that its hints suggest, then guesses.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;

use super::hints;
use super::outline::{Function, Language, Parameter, Passing, Role, Unit};
use super::plan::{File, Target, uses};
use super::value::{Arguments, Case, Made, Value};
use crate::review::search::Search;

const MOST_SEEDS: usize = 400;
const MOST_GUESSES: usize = 40;
/// Objects made to be the arguments of objects, and so on.
const DEEPEST: usize = 2;

static TESTED_PROPERTY: Search =
    Search::new(&[], r"(?:if \(|!|&& |\|\| )(\w+)\.(\w+)(?:\)| &&| \|\|)|(\w+)\.(\w+)\s+\?\s");

pub struct Seeds<'a> {
    pub file: &'a File<'a>,
    /// By the function's name.
    pub recorded: BTreeMap<String, Vec<Case>>,
}

impl Seeds<'_> {
    /// Inputs whose types something vouches for.
    pub fn known(&self, target: &Target) -> Vec<Case> {
        let mut cases = self.templates(target);
        cases.retain(|case| case.values().all(Value::is_known));
        let source = self.file.source_of(target);
        let mut others = Vec::new();
        for case in cases.iter().step_by(cases.len() / 3 + 1) {
            for (index, parameter) in target.function.parameters.iter().enumerate() {
                let values = self.samples(parameter, 0).into_iter().chain(self.nothing(parameter, &source));
                others.extend(values.filter_map(|value| with(case, index, parameter, value)));
            }
            // The recorder sees a default as if it had been given, and the default may be what changed.
            let is_needed = |it: &&Parameter| it.default.is_none() && it.passing == Passing::Position;
            let mut bare = case.clone();
            bare.arguments
                .named
                .retain(|(name, _)| parameter(target.function, name).is_some_and(|it| it.default.is_none()));
            if target.function.parameters.iter().any(|it| it.default.is_some() && it.passing == Passing::Position) {
                bare.arguments.positional.truncate(target.function.parameters.iter().take_while(is_needed).count());
            }
            others.push(bare);
        }
        others.iter_mut().for_each(|case| fit(case, target.base_function));
        distinct(cases.into_iter().chain(others))
    }

    /// One case for each combination of types that might suit what is not known.
    pub fn guesses(&self, target: &Target, random: &mut Rng) -> Vec<Case> {
        let (kinds, templates) = (hints::guesses(), self.templates(target));
        let guess = |number: usize| {
            let mut case = templates.get(number / kinds.len() % templates.len().max(1))?.clone();
            while let Some(hole) = case.nodes().iter().position(|node| **node == Value::Unknown) {
                let kind = if number < kinds.len() { number } else { random.usize(..kinds.len()) };
                *case.node_mut(hole)? = kinds[kind].clone();
            }
            Some(case)
        };
        distinct((0..MOST_GUESSES).filter_map(guess))
    }

    /// The values that the function's code, and the code that it uses, spells out.
    pub fn literals(&self, target: &Target) -> Vec<Value> {
        let used = self.file.units.iter().chain(&self.file.base_units).filter(|unit| uses(target.unit, unit));
        let own = [target.unit, target.base_unit];
        let near = used.take(20).flat_map(|unit| unit.literals.iter().take(30));
        // What only one side has is the likeliest edge.
        let is_new = |literal: &&Value| own.iter().any(|unit| !unit.literals.contains(literal));
        let all = own.iter().flat_map(|unit| unit.literals.iter().take(200));
        all.clone().chain(all.filter(is_new).flat_map(|literal| [literal; 3])).chain(near).cloned().collect()
    }

    /// The properties of its parameters that a function tests for truth.
    pub fn switches(&self, target: &Target) -> Vec<String> {
        let source = self.file.source_of(target);
        let tested = TESTED_PROPERTY.captures(&source).filter_map(|found| {
            let [owner, key] = found.extract().1.map(String::from_utf8_lossy);
            parameter(target.function, &owner).map(|_| key.into_owned())
        });
        tested.collect()
    }

    /// Calls that can bring an object into a state: its class, the method and the arguments.
    pub fn steps(&self) -> Vec<(String, String, Arguments)> {
        let is_step =
            |unit: &&Unit| !unit.is_private && unit.function.as_ref().is_some_and(|it| it.role == Role::Method);
        let methods = self.file.units.iter().filter(is_step).filter_map(|unit| self.file.target(&unit.name));
        let steps = methods.flat_map(|method| {
            let known = self.arguments(&method, 0).into_iter().filter(|it| it.values().all(Value::is_known));
            known.take(4).map(|arguments| (method.function.access.clone(), method.function.member.clone(), arguments))
        });
        steps.collect()
    }

    /// Cases that may have unknown values in them.
    fn templates(&self, target: &Target) -> Vec<Case> {
        let receivers = match target.function.role.has_receiver() {
            true => self.objects(&target.function.access, 0).into_iter().map(Some).collect(),
            false => vec![None],
        };
        let mut cases = self.cleaned(target, 0);
        for case in cases.iter_mut().filter(|case| case.receiver.as_ref().is_some_and(|it| !it.is_known())) {
            case.receiver = receivers.first().cloned().flatten();
        }
        let arguments = self.arguments(target, 0);
        let mixed = receivers.into_iter().take(10).zip(arguments.into_iter().cycle());
        cases.extend(mixed.map(|(receiver, arguments)| Case { receiver, arguments }));
        cases.push(Case {
            receiver: cases.last().and_then(|case| case.receiver.clone()),
            arguments: self.hinted(target, 0),
        });
        cases.retain(|case| case.receiver.is_some() == target.function.role.has_receiver());
        cases
    }

    fn cleaned(&self, target: &Target, depth: usize) -> Vec<Case> {
        let mut cases = self.recorded.get(&target.unit.name).cloned().unwrap_or_default();
        for case in &mut cases {
            fit(case, target.base_function);
            let given = case.arguments.positional.iter_mut().zip(&target.function.parameters);
            for (value, parameter) in given.filter(|(value, _)| **value == Value::Unknown) {
                *value = self.samples(parameter, depth).into_iter().next().unwrap_or(Value::Unknown);
            }
        }
        cases
    }

    fn arguments(&self, target: &Target, depth: usize) -> Vec<Arguments> {
        let recorded = self.cleaned(target, depth).into_iter().map(|case| case.arguments);
        recorded.chain([self.hinted(target, depth)]).collect()
    }

    /// All that is required, from the hints.
    fn hinted(&self, target: &Target, depth: usize) -> Arguments {
        let mut arguments = Arguments::default();
        for parameter in target.function.parameters.iter().filter(|parameter| parameter.default.is_none()) {
            let value = self.samples(parameter, depth).into_iter().next().unwrap_or(Value::Unknown);
            match parameter.passing {
                Passing::Position => arguments.positional.push(value),
                Passing::Rest => arguments.positional.extend([value.clone(), value]),
                Passing::Name => arguments.named.push((parameter.name.clone(), value)),
                Passing::NamedRest => {}
            }
        }
        arguments
    }

    fn samples(&self, parameter: &Parameter, depth: usize) -> Vec<Value> {
        let class = |name: &str| {
            let objects = if depth < DEEPEST { self.objects(name, depth + 1) } else { vec![] };
            objects.into_iter().filter(Value::is_known).take(2).collect()
        };
        let hinted = parameter.hint.iter().flat_map(|hint| hints::samples(hint, &class));
        hinted.chain(parameter.default.as_deref().and_then(hints::of_default)).collect()
    }

    /// Objects of a class: those that the tests used, then new ones.
    fn objects(&self, class: &str, depth: usize) -> Vec<Value> {
        let of_class = |unit: &&Unit| unit.function.as_ref().is_some_and(|function| function.access == class);
        let members = self.file.units.iter().filter(of_class).filter_map(|unit| self.file.target(&unit.name));
        let (constructors, methods): (Vec<_>, Vec<_>) = members.partition(|it| it.function.role == Role::Constructor);
        let used = methods.iter().filter_map(|method| self.recorded.get(&method.unit.name));
        let used = used.flat_map(|cases| cases.iter().rev().take(2)).filter_map(|case| case.receiver.clone());
        let new = constructors.iter().flat_map(|constructor| self.arguments(constructor, depth)).map(|arguments| {
            let (module, name) = (String::new(), class.to_owned());
            Value::Made(Box::new(Made { module, name, arguments: Some(arguments), steps: vec![] }))
        });
        used.filter(Value::is_known).take(7).chain(new).collect()
    }

    /// `None`, `null` or `undefined`, if the code expects that of this parameter.
    fn nothing(&self, parameter: &Parameter, source: &str) -> Vec<Value> {
        let (words, tests): (&[&str], &[&str]) = match self.file.language {
            Language::Python => (&["None"], &["is None", "is not None"]),
            Language::JavaScript => {
                (&["null", "undefined"], &["== null", "!= null", "=== null", "=== undefined", "??"])
            }
        };
        let is_tested = tests.iter().any(|test| source.contains(&format!("{} {test}", parameter.name)));
        words.iter().filter(|_| is_tested).map(|&word| Value::Code(word.to_owned())).collect()
    }
}

fn parameter<'a>(function: &'a Function, name: &str) -> Option<&'a Parameter> {
    function.parameters.iter().find(|parameter| parameter.name == name)
}

/// Leaves out the named arguments that cannot be made, and those that the base does not take.
fn fit(case: &mut Case, base: &Function) {
    let takes_any = base.parameters.iter().any(|parameter| parameter.passing == Passing::NamedRest);
    case.arguments.named.retain(|(name, value)| value.is_known() && (takes_any || parameter(base, name).is_some()));
}

fn with(case: &Case, index: usize, parameter: &Parameter, value: Value) -> Option<Case> {
    let mut case = case.clone();
    let Arguments { positional, named } = &mut case.arguments;
    match parameter.passing {
        Passing::Position if index == positional.len() => positional.push(value),
        Passing::Position => *positional.get_mut(index)? = value,
        Passing::Name => {
            named.retain(|(name, _)| *name != parameter.name);
            named.push((parameter.name.clone(), value));
        }
        Passing::Rest | Passing::NamedRest => return None,
    }
    Some(case)
}

fn distinct(cases: impl Iterator<Item = Case>) -> Vec<Case> {
    let mut seen = HashSet::new();
    cases.filter(|case| seen.insert(case.key())).take(MOST_SEEDS).collect()
}
