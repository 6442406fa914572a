//! Writes scenarios as Go: for the worker, and as tests.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use ast_grep_language::SupportLang;

use super::package::{Imports, declared_names, usual_name};
use super::{GoFile, WORKER_PACKAGE};
use crate::reviewers::behavior::compiled::{
    Hook, HookKind, Pinned, Scenario, ScenarioStep, WorkerSource, first_variable,
};
use crate::reviewers::behavior::compiled::{folder_of, join};
use crate::reviewers::behavior::language::{Assertion, Expected, GeneratedTest};
use crate::reviewers::behavior::value::Value;
use crate::reviewers::syntax::{Node, Tree};

const HANG_LIMIT: &str = "10 * time.Second";

/// A test file whose one test serves these scenarios.
pub fn worker(file: &GoFile, number: usize, scenarios: &[Scenario]) -> WorkerSource {
    let mut source = WorkerSource::default();
    source.add(&format!("func TestReviewrunWorker{number}(_ *testing.T) {{"));
    source.add(&format!("{WORKER_PACKAGE}.Serve({:?}, map[int]func(*{WORKER_PACKAGE}.Run){{", file.module.path));
    for (index, scenario) in scenarios.iter().enumerate() {
        let observed = scenario.observed();
        source.add(&format!("{index}: func(reviewrun *{WORKER_PACKAGE}.Run) {{"));
        for (position, step) in scenario.steps.iter().enumerate() {
            source.add_step(index, position, &worker_step(scenario, step, &observed));
        }
        source.add("},");
    }
    source.add("})\n}");

    let mut imports = file.imports.clone();
    imports.insert(WORKER_PACKAGE.to_owned(), format!("{}/{WORKER_PACKAGE}", file.module.path));
    // The hooks are generic functions, which an older module may use only in a file that says so.
    let constraint = if file.module.lacks_generics { "//go:build go1.18\n\n" } else { "" };
    source.prepend(&format!("{constraint}{}", header(&file.package, &imports, source.text())));
    source
}

fn worker_step(scenario: &Scenario, step: &ScenarioStep, observed: &HashSet<usize>) -> String {
    let left = scenario.render(&step.left, &spell_hook);
    let mut line = format!("{left}{}", scenario.render(&step.value, &spell_hook));
    // A constant or a type has nothing before its declaration, and need not be used.
    for variable in step.binds.iter().filter(|_| !left.is_empty()) {
        let name = scenario.name(variable);
        if observed.contains(&variable.id) {
            _ = write!(line, "; reviewrun.Watch({name:?}, &{name})");
        } else {
            _ = write!(line, "; _ = {name}");
        }
    }
    if let [_, .., last] = &step.binds[..]
        && !left.is_empty()
    {
        _ = write!(line, "; reviewrun.StopAt(&{})", scenario.name(last));
    }
    line
}

fn spell_hook(hook: &Hook, inner: String) -> String {
    let id = hook.id;
    match &hook.kind {
        HookKind::Value => format!("{WORKER_PACKAGE}.Vary(reviewrun, {id}, {inner})"),
        HookKind::Argument => inner,
        HookKind::Callee { arguments, is_spread } => {
            let hooks: Vec<_> = arguments.iter().map(|hook| hook.unwrap_or(0).to_string()).collect();
            format!("{WORKER_PACKAGE}.Call(reviewrun, {inner}, {is_spread}, {})", hooks.join(", "))
        }
        HookKind::Row => format!("{WORKER_PACKAGE}.Row(reviewrun, {id}, len({inner}))"),
        HookKind::Key => format!("{WORKER_PACKAGE}.Key(reviewrun, {id}, {inner})"),
    }
}

/// What stands before these declarations in their file. Go refuses an import that is not used.
fn header(package: &str, imports: &Imports, declarations: &str) -> String {
    let used = packages_used(declarations);
    let mut own: Vec<_> = imports.iter().filter(|(name, _)| used.contains(*name) || *name == ".").collect();
    own.sort_by_key(|(_, path)| *path);
    let line = |(name, path): (&String, &String)| {
        if usual_name(path) == name { format!("\t{path:?}\n") } else { format!("\t{name} {path:?}\n") }
    };
    format!("package {package}\n\nimport (\n{})", own.into_iter().map(line).collect::<String>())
}

fn packages_used(declarations: &str) -> BTreeSet<String> {
    let Some(tree) = Tree::parse(declarations, SupportLang::Go) else { return BTreeSet::new() };
    let is_a_parameter = |name: Node| {
        let functions = name.lineage().filter(|outer| outer.kind() == "func_literal");
        let mut parameters = functions.filter_map(|function| function.field("parameters")).flat_map(Node::operands);
        parameters.any(|parameter| declared_names(parameter).contains(&name.text()))
    };
    let qualifiers = tree.nodes(declarations).filter_map(|node| match node.kind() {
        "selector_expression" => node.field("operand").filter(|it| it.kind() == "identifier" && !is_a_parameter(*it)),
        "qualified_type" => node.field("package"),
        _ => None,
    });
    qualifiers.map(|qualifier| qualifier.text().to_owned()).collect()
}

/// A value of the type that the worker named, or with an empty `kind` as a constant.
pub fn literal(kind: &str, value: &Value) -> String {
    let constant = match value {
        Value::Bool(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Float(value) if value.is_nan() => "math.NaN()".to_owned(),
        Value::Float(value) if value.is_infinite() => format!("math.Inf({})", value.signum()),
        Value::Float(value) if *value == 0.0 && value.is_sign_negative() => "math.Copysign(0, -1)".to_owned(),
        Value::Float(value) => format!("{value:?}"),
        Value::Text(text) => quoted(text),
        Value::Items(_, items) => {
            let inner = kind.strip_prefix("[]").filter(|inner| inner.starts_with("[]")).unwrap_or_default();
            let items: Vec<_> = items.iter().map(|item| literal(inner, item)).collect();
            return format!("{kind}{{{}}}", items.join(", "));
        }
        _ => "nil".to_owned(),
    };
    match kind {
        "" | "bool" | "string" | "int" => constant,
        "float64" if matches!(value, Value::Float(_)) => constant,
        "[]uint8" => format!("[]byte({constant})"),
        _ => format!("{kind}({constant})"),
    }
}

fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && text.chars().all(|it| it != '`' && (it == ' ' || it.is_ascii_graphic())) {
        return format!("`{text}`");
    }
    let escape = |character: char| match character {
        '"' | '\\' | '\n' | '\t' | '\r' => character.escape_default().to_string(),
        ' '..='~' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => format!("\\U{:08x}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn spell_row(_table: &str, row: &str) -> String {
    row.to_owned()
}

pub fn statement(pinned: &Pinned, step: &ScenarioStep) -> String {
    pinned.render(&step.left, spell_row) + &pinned.render(&step.value, spell_row)
}

pub fn test(file: &GoFile, pinned: &Pinned, claim: &Assertion) -> GeneratedTest {
    let mut lines = match &claim.expected {
        Expected::Part { way, value } => assertion(pinned, way, value),
        Expected::Returns => statements(pinned, &pinned.live_steps(), None, "return"),
        Expected::Raises(_) => {
            let expect = "defer func() {\n\tif recover() == nil {\n\t\tt.Error(\"it did not panic\")\n\t}\n}()";
            [vec![expect.to_owned()], statements(pinned, &pinned.live_steps(), None, "return")].concat()
        }
    };
    if claim.may_hang {
        let limit = format!("limit := time.AfterFunc({HANG_LIMIT}, func() {{ panic(\"it does not return\") }})");
        lines.splice(0..0, [limit, "defer limit.Stop()".to_owned()]);
    }
    let body: String = lines.iter().map(|line| format!("\t{}\n", indented(line))).collect();
    let name: String = claim.name.split('_').map(capitalized).collect();
    let code = format!("func Test{name}(t *testing.T) {{\n{body}}}\n");
    let preamble = vec![header(&file.package, &file.imports, &code)];
    // Imports cannot be added at a file's end, so each test has a file of its own.
    let path = join(folder_of(&file.path), &format!("{}_test.go", claim.name));
    GeneratedTest { path, preamble, code, command: None }
}

/// The lines of a raw string must stay as they are.
fn indented(statement: &str) -> String {
    if statement.lines().any(|line| line.matches('`').count() % 2 == 1) {
        return statement.to_owned();
    }
    let is_our_own = statement.starts_with("if ") || statement.starts_with("defer func() {\n\tif recover");
    if is_our_own { statement.replace('\n', "\n\t") } else { statement.to_owned() }
}

fn capitalized(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub fn steps_behind<'a>(pinned: &'a Pinned, way: &str) -> Option<Vec<&'a ScenarioStep>> {
    let (index, variable) = first_variable(pinned.scenario, way)?;
    // The run may have stopped at an error.
    let is_error = way.ends_with(" != nil") && variable.name.starts_with("err");
    Some(pinned.steps_for(index, if is_error { index } else { pinned.scenario.steps.len() - 1 }))
}

fn assertion(pinned: &Pinned, way: &str, value: &Value) -> Vec<String> {
    let Some(((_, variable), steps)) = first_variable(pinned.scenario, way).zip(steps_behind(pinned, way)) else {
        return Vec::new();
    };
    let is_error = way == format!("{} != nil", pinned.scenario.name(variable));
    let mut lines = statements(pinned, &steps, Some(variable.id), "t.Fatal(ERROR)");
    let want = literal("", value);
    let subject = quoted(way).replace('%', "%%");
    lines.push(match value {
        Value::Bool(is_set) if is_error => {
            let name = pinned.scenario.name(variable);
            let (test, wanted) = if *is_set { ("==", "not nil") } else { ("!=", "nil") };
            format!("if {name} {test} nil {{\n\tt.Errorf(\"{name} = %v, want {wanted}\", {name})\n}}")
        }
        Value::Float(number) if number.is_nan() => {
            format!("if !math.IsNaN(float64({way})) {{\n\tt.Error({subject}, \"is a number\")\n}}")
        }
        _ => {
            let format = quoted(&format!("{} = %v, want %v", way.replace('%', "%%")));
            let typed = if matches!(value, Value::Int(number) if *number > i64::MAX.into()) { "uint64" } else { "" };
            let shown = literal(typed, value);
            format!("if got := {way}; got != {want} {{\n\tt.Errorf({format}, got, {shown})\n}}")
        }
    });
    lines
}

/// The steps, with `_` for what is not used. `on_error` follows each call that fails.
fn statements(pinned: &Pinned, steps: &[&ScenarioStep], asserted: Option<usize>, on_error: &str) -> Vec<String> {
    let mut used: HashSet<_> = steps.iter().flat_map(|step| pinned.variables_in(step)).chain(asserted).collect();
    let mut lines = Vec::new();
    for step in steps {
        let error = step.binds.iter().skip(1).last().filter(|last| last.name.starts_with("err"));
        let error = error.filter(|error| Some(error.id) != asserted);
        used.extend(error.map(|error| error.id));
        let name = |variable: &_| pinned.scenario.name(variable);
        let mut left = step.left.render(&|it| if used.contains(&it.id) { name(it) } else { "_".into() }, &|_, it| it);
        if !step.binds.iter().any(|variable| used.contains(&variable.id)) {
            left = left.replace(":=", "=");
        }
        lines.push(left + &pinned.render(&step.value, spell_row));
        if let Some(error) = error.map(|error| name(error)) {
            lines.push(format!("if {error} != nil {{\n\t{}\n}}", on_error.replace("ERROR", &error)));
        }
    }
    lines
}
