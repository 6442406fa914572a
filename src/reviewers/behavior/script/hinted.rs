//! Seeds from a function's signature: the tests' calls with other optional arguments, and direct calls where they make none.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use ast_grep_language::SupportLang;

use super::outline::{self, Function, FunctionRole, Parameter, Passing, Unit};
use super::recording::ScriptRecording;
use super::{examples, hints};
use crate::review::change::Side;
use crate::reviewers::behavior::compare::own_name;
use crate::reviewers::behavior::hunks::CodeHunk;
use crate::reviewers::behavior::language::{Seed, SeedOrigin};
use crate::reviewers::behavior::stage::Stage;
use crate::reviewers::behavior::value::{Arguments, Call, Case, Value};
use crate::reviewers::syntax::Node;

const MOST_CALLERS: usize = 8;
const MOST_HELPERS: usize = 20;
const MOST_DIRECT_TARGETS: usize = 30;
/// Objects made to be the arguments of objects, and so on.
const DEEPEST: usize = 2;

/// What a language tells of its source files.
pub trait Modules {
    fn units(&self) -> fn(Node) -> Vec<Unit>;

    /// The subject and the way of a call. For a method, the subject is left to the caller.
    fn call(&self, path: &str, source: &str, function: &Function) -> (Value, String);

    /// Its word for no value, and the ways in which code tests for that.
    fn nothing(&self) -> (&'static str, &'static [&'static str]);
}

struct ScriptModule<'a> {
    language: &'a dyn Modules,
    path: &'a str,
    source: &'a str,
    grammar: SupportLang,
    /// The base's, since an input must be one that the base takes.
    units: Vec<Unit>,
    recorded: &'a [Seed],
}

pub fn seeds(stage: &Stage, recording: &ScriptRecording, language: &dyn Modules) -> Vec<Seed> {
    let hit: HashSet<_> = recording.seeds.iter().flat_map(|seed| seed.probes.iter().flatten()).collect();
    let mut seeds = Vec::new();
    let mut direct_targets = 0;
    for (index, file) in stage.files.iter().enumerate() {
        // A file that has moved cannot be imported under one name.
        let Some(path) = file.path(Side::Base).filter(|&path| Some(path) == file.path(Side::Head)) else { continue };
        let source = file.text(Side::Base);
        let units = outline::of(path, source, language.units());
        let module = ScriptModule {
            language,
            path,
            source,
            grammar: outline::syntax_of(path),
            units,
            recorded: &recording.seeds,
        };
        let is_internal =
            path.split('/').any(|name| name == "internal" || name.starts_with('_') && !name.starts_with("__"));
        let mut done = BTreeSet::new();
        for hunk in stage.hunks.iter().filter(|hunk| hunk.file == index && !hunk.is_one_sided) {
            let near = stage.probes_on(Side::Head, &hunk.near.head);
            let is_reached = near.iter().any(|probe| hit.contains(probe)) || near.is_empty() && !hit.is_empty();
            let is_kept = |unit: &&Unit| file.text(Side::Head).contains(&unit.word);
            for unit in module.entries(hunk).into_iter().filter(is_kept) {
                let Some(function) = unit.function.as_ref().filter(|_| done.insert((&unit.name, is_reached))) else {
                    continue;
                };
                if is_reached {
                    seeds.extend(module.variants_of_tests(unit, function));
                } else if !is_internal && direct_targets < MOST_DIRECT_TARGETS {
                    direct_targets += 1;
                    seeds.extend(module.direct(unit, function, &recording.host_for(path)));
                }
            }
        }
    }
    seeds
}

impl ScriptModule<'_> {
    /// The public functions through which a hunk can be seen.
    fn entries(&self, hunk: &CodeHunk) -> Vec<&Unit> {
        let is_edited =
            |unit: &&Unit| unit.name == hunk.name || !unit.word.is_empty() && unit.word == own_name(&hunk.name);
        let edited =
            self.units.iter().find(|unit| unit.name == hunk.name).or_else(|| self.units.iter().find(is_edited));
        let is_callable = |unit: &&Unit| unit.function.is_some() && !unit.is_private;
        let Some(edited) = edited else { return self.units.iter().filter(is_callable).take(MOST_CALLERS).collect() };

        let role = edited.function.as_ref().map(|function| function.role);
        let sets_state = role == Some(FunctionRole::Constructor)
            || role == Some(FunctionRole::Method) && !edited.code.contains("return ");
        if is_callable(&edited) && !sets_state {
            return vec![edited];
        }
        let class = edited.name.rsplit_once('.').filter(|_| sets_state).map(|(class, _)| format!("{class}."));
        let (mut helpers, mut entries) = (vec![edited], Vec::from_iter(Some(edited).filter(is_callable)));
        let mut seen = BTreeSet::from([&edited.name]);
        for next in 0..MOST_HELPERS {
            let Some(&used) = helpers.get(next) else { break };
            let is_sibling = |user: &Unit| class.as_ref().is_some_and(|class| user.name.starts_with(class));
            for user in self.units.iter().filter(|user| is_sibling(user) || user.mentions.contains(&used.word)) {
                if seen.insert(&user.name) {
                    if is_callable(&user) { entries.push(user) } else { helpers.push(user) }
                }
            }
        }
        entries.truncate(MOST_CALLERS);
        entries
    }

    fn variants_of_tests(&self, unit: &Unit, function: &Function) -> Vec<Seed> {
        let calls: Vec<_> = self.recorded.iter().filter(|seed| own_name(seed.case.name()) == unit.word).collect();
        let some = calls.iter().step_by(calls.len() / 3 + 1);
        let variants = some.flat_map(|&seed| {
            let cases = self.variants(unit, function, &seed.case);
            cases.into_iter().map(|case| Seed { case, probes: None, ..seed.clone() })
        });
        variants.collect()
    }

    /// The case with each value that a parameter's hint or default suggests, and with no optional argument.
    fn variants(&self, unit: &Unit, function: &Function, case: &Case) -> Vec<Case> {
        let Some(last) = case.calls.iter().rposition(|call| call.way.contains('…')) else { return Vec::new() };
        let edited = |edit: &dyn Fn(&mut Arguments) -> bool| {
            let mut case = case.clone();
            edit(&mut case.calls[last].arguments).then_some(case)
        };
        let (nothing, tests) = self.language.nothing();
        let mut cases = Vec::new();
        for (index, parameter) in function.parameters.iter().enumerate() {
            let is_tested = tests.iter().any(|test| unit.code.contains(&format!("{}{test}", parameter.name)));
            let mut values = self.samples(parameter, &|name| self.of_named_type(name));
            values.extend(is_tested.then(|| Value::Code(nothing.to_owned())));
            cases.extend(values.iter().filter_map(|value| edited(&|given| pass(given, index, parameter, value))));
        }
        let required =
            function.parameters.iter().take_while(|it| it.default.is_none() && it.passing == Passing::Position);
        let required = required.count();
        let is_optional = |name: &String| function.parameters.iter().any(|it| it.name == *name && it.default.is_some());
        cases.extend(edited(&|given| {
            given.named.retain(|(name, _)| !is_optional(name));
            given.positional.truncate(required);
            function.parameters.iter().any(|parameter| parameter.default.is_some())
        }));
        cases
    }

    fn samples(&self, parameter: &Parameter, class: &dyn Fn(&str) -> Vec<Value>) -> Vec<Value> {
        let hinted = parameter.hint.iter().flat_map(|hint| hints::samples(hint, class));
        hinted.chain(parameter.default.as_deref().and_then(hints::of_default)).collect()
    }

    /// For an interface or an alias that the file declares.
    fn of_named_type(&self, name: &str) -> Vec<Value> {
        let declared = self.units.iter().find(|unit| unit.name == format!("type {name}"));
        declared.map(|unit| hints::samples(&unit.code, &|_| Vec::new())).unwrap_or_default()
    }

    fn direct(&self, unit: &Unit, function: &Function, host: &str) -> Vec<Seed> {
        let documented = examples::of(&unit.documentation, &unit.word, self.grammar);
        let mut cases: Vec<_> =
            documented.into_iter().map(|given| self.case(unit, function, Some(given), None)).collect();
        cases.push(self.case(unit, function, None, None));
        if function.role.has_receiver() {
            let is_step = |other: &&Unit| {
                let is_method = |it: &Function| it.role == FunctionRole::Method && it.access == function.access;
                !other.is_private && other.function.as_ref().is_some_and(is_method) && !other.word.starts_with('_')
            };
            let steps = self.units.iter().filter(is_step).take(MOST_CALLERS);
            cases.extend(steps.map(|step| self.case(unit, function, None, Some(step))));
        }
        let (mut known, unknown): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|it| !it.nodes().contains(&&Value::Unknown));
        let seed = |case, origin| Seed { case, file: host.to_owned(), origin, probes: None };
        let Some(first) = known.first() else {
            return unknown.iter().flat_map(guesses).map(|case| seed(case, SeedOrigin::Guess)).collect();
        };
        known.extend(self.variants(unit, function, first));
        known.into_iter().map(|case| seed(case, SeedOrigin::Hint)).collect()
    }

    /// A call of the function, after what makes its objects and after one of `step`. It may hold unknown values.
    fn case(&self, unit: &Unit, function: &Function, given: Option<Arguments>, step: Option<&Unit>) -> Case {
        let calls = RefCell::new(Vec::new());
        let receiver = function.role.has_receiver().then(|| self.object(&function.access, &calls, 0)).flatten();
        let steps = step.into_iter().filter_map(|step| Some((step, step.function.as_ref()?, None)));
        for (unit, function, given) in steps.chain([(unit, function, given)]) {
            let arguments = given.unwrap_or_else(|| self.required(function, &calls, 0));
            let (subject, way) = self.language.call(self.path, self.source, function);
            let subject = receiver.clone().unwrap_or(subject);
            let name = if function.role == FunctionRole::Constructor { &unit.word } else { &unit.name };
            calls.borrow_mut().push(Call { name: name.clone(), subject, way, arguments });
        }
        Case { calls: calls.into_inner() }
    }

    /// Adds the calls that make an object of the class: those of a test, or else its constructor.
    fn object(&self, class: &str, calls: &RefCell<Vec<Call>>, depth: usize) -> Option<Value> {
        let makes_one =
            |seed: &&Seed| seed.case.calls.first().is_some_and(|call| own_name(&call.name) == own_name(class));
        let longest = self.recorded.iter().filter(makes_one).max_by_key(|seed| seed.case.calls.len().min(4));
        if let Some(seed) = longest.filter(|_| calls.borrow().is_empty()) {
            calls.borrow_mut().clone_from(&seed.case.calls);
            return Some(Value::Earlier(0, "{}".to_owned()));
        }
        let mut functions = self.units.iter().filter_map(|unit| unit.function.as_ref());
        let constructor =
            functions.find(|it| it.role == FunctionRole::Constructor && it.access == class && depth <= DEEPEST)?;
        let arguments = self.required(constructor, calls, depth + 1);
        let (subject, way) = self.language.call(self.path, self.source, constructor);
        calls.borrow_mut().push(Call { name: own_name(class).to_owned(), subject, way, arguments });
        Some(Value::Earlier(calls.borrow().len() - 1, "{}".to_owned()))
    }

    fn required(&self, function: &Function, calls: &RefCell<Vec<Call>>, depth: usize) -> Arguments {
        let class =
            |name: &str| self.object(name, calls, depth).map_or_else(|| self.of_named_type(name), |it| vec![it]);
        let mut arguments = Arguments::default();
        for parameter in function.parameters.iter().filter(|parameter| parameter.default.is_none()) {
            let value = self.samples(parameter, &class).into_iter().next().unwrap_or(Value::Unknown);
            match parameter.passing {
                Passing::Position => arguments.positional.push(value),
                Passing::Rest => arguments.positional.extend([value.clone(), value]),
                Passing::Name => arguments.named.push((parameter.name.clone(), value)),
                Passing::NamedRest => {}
            }
        }
        arguments
    }
}

/// `false` if the parameter cannot be given alone.
fn pass(arguments: &mut Arguments, index: usize, parameter: &Parameter, value: &Value) -> bool {
    let Arguments { positional, named } = arguments;
    match parameter.passing {
        Passing::Rest | Passing::NamedRest => return false,
        _ if index < positional.len() => positional[index] = value.clone(),
        Passing::Position if index == positional.len() => positional.push(value.clone()),
        Passing::Position => return false,
        Passing::Name => {
            named.retain(|(name, _)| *name != parameter.name);
            named.push((parameter.name.clone(), value.clone()));
        }
    }
    true
}

/// The case with one kind of value for its first unknown, and another for the rest.
fn guesses(case: &Case) -> Vec<Case> {
    let kinds = hints::guesses();
    let alike = kinds.iter().map(|kind| (kind, kind));
    let mixed = kinds.iter().flat_map(|first| kinds[..3].iter().map(move |rest| (first, rest)));
    let mut cases = Vec::new();
    for (first, rest) in alike.chain(mixed) {
        let mut guess = case.clone();
        let mut next = first;
        let mut fill = |node: &mut Value| {
            if *node == Value::Unknown {
                *node = std::mem::replace(&mut next, rest).clone();
            }
        };
        guess.values_mut().for_each(|value| value.visit(&mut fill));
        if !cases.contains(&guess) {
            cases.push(guess);
        }
    }
    cases
}
