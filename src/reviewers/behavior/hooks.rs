//! Plants a call to the recorder at the start of each function, and finds the examples in its documentation.
//!
//! A planted call works under any test runner, and reaches functions that are not exported.

use serde_json::json;

use super::code::quoted;
use super::outline::{Entry, Function, Language, Passing, Role, Unit};
use super::plan::File;

const MOST_EXAMPLES: usize = 30;

/// The file's text with the calls in it. `drivers` is the recorder's folder.
pub fn planted(file: &File, drivers: &str) -> String {
    let mut insertions = Vec::new();
    for unit in &file.units {
        let Some(function @ Function { entry: Some(entry), .. }) = &unit.function else { continue };
        let note = |receiver: &str, given: &str| match file.language {
            Language::Python => python(file, unit, function, receiver, drivers),
            Language::JavaScript => javascript(file, unit, function, receiver, given),
        };
        match entry {
            Entry::Statement { offset, receiver, end } => insertions.push((*offset, note(receiver, "arguments") + end)),
            Entry::Arrow(bytes) => {
                let receiver = if function.role.has_receiver() { "this" } else { "null" };
                let note = note(receiver, "reviewrunGiven");
                insertions.push((bytes.start, format!("(...reviewrunGiven) => {{{note}; return (")));
                insertions.push((bytes.end, ")(...reviewrunGiven)}".to_owned()));
            }
        }
    }
    insertions.sort_by_key(|insertion| insertion.0);
    let (mut text, mut done) = (String::new(), 0);
    for (offset, insertion) in insertions {
        text.extend([&file.content.text[done..offset], &insertion]);
        done = offset;
    }
    text + &file.content.text[done..]
}

/// What the recorder calls a function.
pub fn key(path: &str, name: &str) -> String {
    format!("{path}\n{name}")
}

fn role(function: &Function) -> &'static str {
    match function.role {
        Role::Plain => "plain",
        Role::Constructor => "constructor",
        Role::Method => "method",
        Role::Getter | Role::Setter => "property",
    }
}

fn python(file: &File, unit: &Unit, function: &Function, receiver: &str, drivers: &str) -> String {
    let (mut positional, mut named) = (String::new(), String::new());
    for parameter in &function.parameters {
        let name = &parameter.name;
        match parameter.passing {
            Passing::Position => positional += &format!("{name}, "),
            Passing::Rest => positional += &format!("*{name}, "),
            Passing::Name => named += &format!("'{name}': {name}, "),
            Passing::NamedRest => named += &format!("**{name}, "),
        }
    }
    let (system, key, role) = ("__import__('sys')", quoted(&key(file.path, &unit.name)), role(function));
    format!(
        "({system}.modules.get('reviewrun_record') or {system}.path.append({}) or __import__('reviewrun_record'))\
         .note({key}, '{role}', {receiver}, [{positional}], {{{named}}})",
        quoted(drivers)
    )
}

fn javascript(file: &File, unit: &Unit, function: &Function, receiver: &str, given: &str) -> String {
    let (key, role) = (key(file.path, &unit.name), role(function));
    let place =
        json!({"unit": key, "role": role, "file": file.path, "owner": function.access, "name": function.member});
    format!(";globalThis.process?.reviewrunNote?.({place}, {receiver}, {given})")
}

/// Lists of statements. Each list runs in a scope of its own, and any statement may fail.
pub fn examples(unit: &Unit, language: Language) -> Vec<Vec<String>> {
    let Some(function) = &unit.function else { return vec![] };
    let mut doctest: Vec<String> = Vec::new();
    for line in unit.documentation.lines().map(str::trim_start).filter(|_| language == Language::Python) {
        match (line.strip_prefix(">>> "), line.strip_prefix("... ").zip(doctest.last_mut())) {
            (Some(statement), _) => doctest.push(statement.to_owned()),
            (_, Some((more, statement))) => *statement += &format!("\n{more}"),
            _ => {}
        }
    }
    let opening = format!("{}(", function.member);
    let starts = unit.documentation.match_indices(&opening).filter(|_| function.role == Role::Plain);
    let starts = starts.take(MOST_EXAMPLES);
    let calls = starts.filter_map(|(start, _)| balanced(&unit.documentation[start + function.member.len()..]));
    let calls = calls.map(|arguments| format!("{}{arguments}", function.access));
    [doctest, calls.collect()].into_iter().filter(|list| !list.is_empty()).collect()
}

/// Up to the parenthesis that closes the first, on one line.
fn balanced(text: &str) -> Option<&str> {
    let (mut depth, mut quote) = (0, None);
    let end = text.lines().next()?.find(|character| {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    text.get(..=end)
}
