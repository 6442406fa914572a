//! Writes scenarios as Rust: for the worker, and as tests.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use super::{TestModule, WORKER, getters, worker_name};
use crate::reviewers::behavior::compiled::{
    Hook, Pinned, SUCCEEDS, Scenario, ScenarioStep, WorkerSource, first_variable, identifiers,
};
use crate::reviewers::behavior::language::{Assertion, Expected, GeneratedTest};
use crate::reviewers::behavior::value::Value;

/// A project may deny any lint.
const ALLOW: &str = "#[allow(warnings, unused, deprecated, missing_docs, missing_debug_implementations, \
                     missing_copy_implementations, unreachable_pub, unused_qualifications, unused_results, \
                     rust_2018_idioms, trivial_casts, single_use_lifetimes, non_camel_case_types)]";

/// Items for the tests' module, one of which is a test that serves these scenarios.
pub fn worker(module: &TestModule, number: usize, scenarios: &[Scenario], left_out: &BTreeSet<String>) -> WorkerSource {
    let mut source = WorkerSource::default();
    source.add(&format!("{ALLOW} #[macro_use] mod reviewrun_{number} {{\n{WORKER}}}"));
    for (index, scenario) in scenarios.iter().enumerate() {
        source.add(&format!("{ALLOW} fn reviewrun_{number}_{index}(reviewrun_run: &reviewrun_{number}::Run) {{"));
        source.add(&format!("use self::reviewrun_{number}::{{self as reviewrun, traits::*}};"));
        let observed = scenario.observed();
        for position in 0..scenario.steps.len() {
            source.add_step(index, position, &worker_step(scenario, position, &observed));
        }
        if scenario.is_open_at_end {
            source.add_step(index, scenario.steps.len(), &last_look(scenario, &observed));
        }
        source.add("}");
    }
    add_getters(&mut source, module, number, scenarios, left_out);
    let mut test_code = vec![format!("({:?}, REVIEWRUN_FIRST_LINE_{number})", module.package.relative(&module.path))];
    test_code.extend(module.helper_files.iter().map(|path| format!("({:?}, 1)", module.package.relative(path))));
    test_code.push(format!("({:?}, 1)", worker_name(number)));
    let private_types = Vec::from_iter(&module.package.api.private_types);
    let list: String = (0..scenarios.len()).map(|index| format!("({index}, reviewrun_{number}_{index}),")).collect();
    source.add(&format!(
        "{ALLOW} #[test] fn reviewrun_worker_{number}_() {{
            let project = reviewrun_{number}::Project {{ test_code: &[{}], private_types: &{private_types:?} }};
            reviewrun_{number}::serve(project, &[{list}]);
        }}",
        test_code.join(", ")
    ));
    source
}

fn add_getters(
    source: &mut WorkerSource,
    module: &TestModule,
    number: usize,
    scenarios: &[Scenario],
    left_out: &BTreeSet<String>,
) {
    let code: String = scenarios.iter().map(Scenario::outline).collect();
    let types = getters::for_code(&module.package.api, &code);
    for (name, getters) in types.into_iter().filter(|(name, _)| !left_out.contains(*name)) {
        let lifetimes =
            if getters.lifetimes == 0 { String::new() } else { format!("<{}>", "'_,".repeat(getters.lifetimes)) };
        let path = module.path_to(&getters.module, name);
        source.add_optional(
            name,
            &format!(
                "{ALLOW} impl reviewrun_{number}::Getters for {path}{lifetimes} {{
                    fn look(&self, run: &reviewrun_{number}::Run, code: &str) {{
                        use self::reviewrun_{number}::{{self as reviewrun, traits::*}};"
            ),
        );
        for method in getters.methods.keys() {
            let key = format!("{name}::{method}");
            if !left_out.contains(&key) {
                let watch = format!("reviewrun_watch!(run, code, &self.{method}())");
                source.add_optional(&key, &format!("reviewrun::getter(run, code, {method:?}, &|code| {watch});"));
            }
        }
        source.add("}}");
    }
}

fn worker_step(scenario: &Scenario, position: usize, observed: &HashSet<usize>) -> String {
    let step = &scenario.steps[position];
    let mut line = format!("reviewrun::step(reviewrun_run, {:?}); ", step_name(scenario, position));
    let value = scenario.render(&step.value, &spell_hook);
    if !step.is_query {
        _ = write!(line, "{}{value};", scenario.render(&step.left, &spell_hook));
    }
    for variable in step.binds.iter().filter(|variable| !variable.is_mutable && observed.contains(&variable.id)) {
        let name = scenario.name(variable);
        let watched = if step.is_query { &value } else { &name };
        _ = write!(line, " reviewrun_watch!(reviewrun_run, {name:?}, &({watched}));");
    }
    line
}

fn last_look(scenario: &Scenario, observed: &HashSet<usize>) -> String {
    let mut line = String::new();
    for step in &scenario.steps {
        let is_declared_mutable = scenario.render(&step.left, &spell_hook).starts_with("let mut ");
        for variable in step.binds.iter().filter(|variable| variable.is_mutable && observed.contains(&variable.id)) {
            let name = scenario.name(variable);
            _ = write!(line, "reviewrun_watch!(reviewrun_run, {name:?}, &{name});");
            if is_declared_mutable {
                _ = write!(line, "(&reviewrun::drained(&mut {name})).reviewrun_drain(reviewrun_run, {name:?});");
            }
        }
    }
    line
}

/// Unique in its scenario.
fn step_name(scenario: &Scenario, position: usize) -> String {
    let callee = |step: &ScenarioStep| step.callee.clone().unwrap_or_else(|| "the set-up".to_owned());
    let own = callee(&scenario.steps[position]);
    match scenario.steps[..position].iter().filter(|step| callee(step) == own).count() {
        0 => own,
        earlier => format!("{own} #{}", earlier + 1),
    }
}

fn spell_hook(hook: &Hook, inner: String) -> String {
    if hook.is_table() {
        return format!("reviewrun::row(reviewrun_run, {}, {inner})", hook.id);
    }
    format!("(&reviewrun::hole({inner})).reviewrun_vary(reviewrun_run, {})", hook.id)
}

fn spell_row(table: &str, row: &str) -> String {
    format!("IntoIterator::into_iter({table}).nth({row}).unwrap()")
}

/// A value of the type that the worker named, or with an empty `kind` of any type that fits.
pub fn literal(kind: &str, value: &Value) -> String {
    if let Some(inner) = kind.strip_prefix('&').filter(|inner| *inner != "str") {
        return format!("&{}", literal(inner, value));
    }
    let float = if kind == "f32" { "f32" } else { "f64" };
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Int(value) if kind == "i32" => value.to_string(),
        Value::Int(value) => format!("{value}{kind}"),
        Value::Float(value) if value.is_nan() => format!("{float}::NAN"),
        Value::Float(value) if value.is_infinite() => {
            format!("{}{float}::INFINITY", if *value < 0.0 { "-" } else { "" })
        }
        Value::Float(value) => format!("{value:?}{kind}"),
        Value::Text(text) if kind == "char" => format!("{:?}", text.chars().next().unwrap_or_default()),
        Value::Text(text) if kind == "String" => format!("String::from({text:?})"),
        Value::Text(text) => format!("{text:?}"),
        Value::Items(_, items) => {
            let (container, inner) = kind.split_once(" of ").unwrap_or_default();
            let items = items.iter().map(|item| literal(inner, item)).collect::<Vec<_>>().join(", ");
            match container {
                "Vec" => format!("vec![{items}]"),
                "slice" => format!("[{items}][..]"),
                _ => format!("[{items}]"),
            }
        }
        _ => "()".to_owned(),
    }
}

pub fn statement(pinned: &Pinned, step: &ScenarioStep) -> String {
    pinned.render(&step.left, spell_row) + &pinned.render(&step.value, spell_row)
}

pub fn test(module: &TestModule, pinned: &Pinned, claim: &Assertion) -> GeneratedTest {
    let (mut lines, must_panic) = match &claim.expected {
        Expected::Part { way, value } => match way.strip_suffix(SUCCEEDS) {
            Some(name) => (up_to(pinned, name), *value == Value::Bool(false)),
            None => (assertion(pinned, way, value), false),
        },
        Expected::Returns => (without_a_panic(pinned), false),
        Expected::Raises(_) => (statements(pinned, &pinned.live_steps()), true),
    };
    if claim.may_hang {
        lines = with_time_limit(lines);
    }
    if module.package.is_no_std && !module.is_integration_test() {
        let standard = ["extern crate std;", "use std::{format, string::String, vec, vec::Vec};"];
        lines.splice(0..0, standard.map(str::to_owned));
    }
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    let attribute = if must_panic { "#[should_panic]\n" } else { "" };
    let function = format!("#[test]\n{attribute}fn {}() {{\n{body}}}\n", claim.name);
    let code = match &module.name {
        Some(_) => in_own_module(module, &claim.name, &function),
        None if body.contains("let mut ") || body.contains("extern crate") => format!("#[allow(unused)]\n{function}"),
        None => function,
    };
    GeneratedTest { path: module.path.clone(), preamble: Vec::new(), code, command: Some(module.command(&claim.name)) }
}

fn statements(pinned: &Pinned, steps: &[&ScenarioStep]) -> Vec<String> {
    statements_for(pinned, steps, None)
}

/// The steps, with `_` before each name that is not used.
fn statements_for(pinned: &Pinned, steps: &[&ScenarioStep], asserted: Option<usize>) -> Vec<String> {
    let used: HashSet<_> = steps.iter().flat_map(|step| pinned.variables_in(step)).chain(asserted).collect();
    let line = |step: &&ScenarioStep| {
        let mark = |id: usize| if used.contains(&id) { "" } else { "_" };
        let left = step.left.render(&|it| format!("{}{}", mark(it.id), pinned.scenario.name(it)), &|_, inner| inner);
        let left = if step.is_query { "let _ = " } else { &left };
        format!("{left}{};", pinned.render(&step.value, spell_row))
    };
    steps.iter().map(line).collect()
}

/// Where the project returns an error, the test takes that and ends.
fn without_a_panic(pinned: &Pinned) -> Vec<String> {
    let Some(name) = &pinned.stops_at else { return statements(pinned, &pinned.live_steps()) };
    let mut lines = up_to(pinned, name);
    if let Some(index) = step_named(pinned, name) {
        let value = pinned.render(&pinned.scenario.steps[index].value, spell_row);
        let end = value.rfind(".unwrap()").max(value.rfind(".expect(")).unwrap_or(value.len());
        lines.pop();
        lines.push(format!("let _ = {};", value[..end].trim_end()));
    }
    lines
}

fn step_named(pinned: &Pinned, name: &str) -> Option<usize> {
    (0..pinned.scenario.steps.len()).find(|&index| step_name(pinned.scenario, index) == name)
}

fn up_to(pinned: &Pinned, name: &str) -> Vec<String> {
    step_named(pinned, name).map(|index| statements(pinned, &pinned.steps_for(index, index))).unwrap_or_default()
}

pub fn steps_behind<'a>(pinned: &'a Pinned, way: &str) -> Option<Vec<&'a ScenarioStep>> {
    let (index, variable) = first_variable(pinned.scenario, way)?;
    Some(pinned.steps_for(index, if variable.is_mutable { pinned.scenario.steps.len() - 1 } else { index }))
}

fn assertion(pinned: &Pinned, way: &str, value: &Value) -> Vec<String> {
    let Some(((index, variable), steps)) = first_variable(pinned.scenario, way).zip(steps_behind(pinned, way)) else {
        return Vec::new();
    };
    let mut lines = statements_for(pinned, &steps, Some(variable.id));
    let mut subject = way.to_owned();
    if let Some(query) = steps.last().filter(|_| pinned.scenario.steps[index].is_query) {
        // Its value may borrow from a temporary, so it is not bound first.
        lines.pop();
        subject = way.replacen(&pinned.scenario.name(variable), &pinned.render(&query.value, spell_row), 1);
    }
    lines.push(match value {
        Value::Bool(true) => format!("assert!({subject});"),
        Value::Bool(false) => format!("assert!(!{subject});"),
        _ => format!("assert_eq!({subject}, {});", literal("", value)),
    });
    lines
}

fn with_time_limit(lines: Vec<String>) -> Vec<String> {
    let start = ["let (done, wait) = std::sync::mpsc::channel();", "std::thread::spawn(move || {"];
    let end = ["    done.send(()).unwrap();", "});", "wait.recv_timeout(std::time::Duration::from_secs(10)).unwrap();"];
    let inner = lines.into_iter().map(|line| format!("    {line}"));
    start.map(str::to_owned).into_iter().chain(inner).chain(end.map(str::to_owned)).collect()
}

/// Text can be added only at a file's end, outside the tests' module. So the test takes along what it uses of that.
fn in_own_module(module: &TestModule, name: &str, function: &str) -> String {
    let mut wanted: HashSet<_> = identifiers(function).collect();
    let mut is_taken = vec![false; module.items.len()];
    while let Some(index) = (0..is_taken.len()).find(|&it| !is_taken[it] && module.items[it].is_needed_by(&wanted)) {
        is_taken[index] = true;
        wanted.extend(identifiers(&module.items[index].text));
    }
    let taken = module.items.iter().zip(is_taken).filter(|(_, is_taken)| *is_taken);
    let items: String = taken.map(|(item, _)| format!("    {}\n", item.text)).collect();
    let has_long_strings = function.lines().any(|line| line.matches('"').count() % 2 == 1 && !line.contains("\\\""));
    let function = if has_long_strings { function.to_owned() } else { function.trim_end().replace('\n', "\n    ") };
    format!("#[cfg(test)]\n#[allow(unused)]\nmod {name} {{\n{items}\n    {function}\n}}\n")
}
