//! Writes a case as source code. Workers run the same text that a proof shows.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::reviewers::behavior::value::{Arguments, Case, Collection, NameNeed, TableKind, Value, follow};

/// How a language writes what the two do not write alike.
pub trait Spelling {
    fn truth(&self, truth: bool) -> &'static str;
    fn bytes(&self, bytes: &[u8]) -> String;
    /// `items` are written already.
    fn collection(&self, kind: Collection, items: &[String]) -> String;
    fn table(&self, kind: TableKind, pairs: &[(String, String)]) -> String;
    fn statement(&self, code: &str) -> String;
    fn binding(&self, name: &str, code: &str) -> String;
}

/// The last call of a case, with what must come before it.
#[derive(Default)]
pub struct Program {
    pub imports: Vec<NameNeed>,
    pub statements: Vec<String>,
    pub call: String,
    /// The variables that hold what the call could modify.
    pub watched: Vec<String>,
}

struct Writer<'a> {
    spelling: &'a dyn Spelling,
    program: Program,
}

impl Program {
    /// With `watch`, the last call's lists and tables get names.
    pub fn of(spelling: &dyn Spelling, case: &Case, watch: bool) -> Self {
        let mut writer = Writer { spelling, program: Self::default() };
        let used: Vec<_> = case.calls.iter().skip(1).flat_map(|call| call.sources()).collect();
        for (index, call) in case.calls.iter().enumerate() {
            let is_last = index + 1 == case.calls.len();
            let subject = writer.value(&call.subject);
            let arguments = writer.arguments(&call.arguments, is_last && watch);
            let code = match call.way.split_once('…') {
                Some((before, after)) if before.contains("{}") => {
                    format!("{}{arguments}{after}", follow(before, &subject))
                }
                Some((before, after)) => format!("{before}{arguments}{}", follow(after, &subject)),
                None => follow(&call.way, &subject),
            };
            match (is_last, used.contains(&index)) {
                (true, _) => writer.program.call = code,
                (false, true) => writer.program.statements.push(spelling.binding(&variable(index), &code)),
                (false, false) => writer.program.statements.push(spelling.statement(&code)),
            }
        }
        let objects: BTreeSet<_> = case.calls.last().into_iter().flat_map(|last| last.sources()).collect();
        writer.program.watched.extend(objects.into_iter().map(variable));
        writer.program
    }
}

fn variable(index: usize) -> String {
    format!("made{}", index + 1)
}

/// A result as code or, where it has no literal, as near to that as it can be shown.
pub fn literal(spelling: &dyn Spelling, value: &Value) -> String {
    Writer { spelling, program: Program::default() }.value(value)
}

impl Writer<'_> {
    fn arguments(&mut self, arguments: &Arguments, watch: bool) -> String {
        let mut argument = |value: &Value| {
            let code = self.value(value);
            if !watch || !matches!(value, Value::Items(..) | Value::Pairs(..)) {
                return code;
            }
            let name = format!("given{}", self.program.watched.len() + 1);
            self.program.statements.push(self.spelling.binding(&name, &code));
            self.program.watched.push(name.clone());
            name
        };
        let mut written: Vec<_> = arguments.positional.iter().map(&mut argument).collect();
        written.extend(arguments.named.iter().map(|(name, value)| format!("{name}={}", argument(value))));
        written.join(", ")
    }

    fn value(&mut self, value: &Value) -> String {
        match value {
            Value::Unknown => "…".to_owned(),
            Value::Code(code) => code.clone(),
            Value::Bool(truth) => self.spelling.truth(*truth).to_owned(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => format!("{number:?}"),
            Value::Text(text) => quoted(text),
            Value::Bytes(bytes) => self.spelling.bytes(&bytes.chars().map(|byte| byte as u8).collect::<Vec<_>>()),
            Value::Items(kind, items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                self.spelling.collection(*kind, &items)
            }
            Value::Pairs(kind, pairs) => {
                let pairs: Vec<_> = pairs.iter().map(|(key, value)| (self.value(key), self.value(value))).collect();
                self.spelling.table(*kind, &pairs)
            }
            Value::Named(named) => {
                named.needs.iter().for_each(|need| self.need(need));
                named.code.clone()
            }
            Value::Earlier(index, way) => follow(way, &variable(*index)),
            Value::Object(kind, parts) => match parts.as_slice() {
                [(_, part), _, ..] => format!("<{kind} {}>", self.value(part)),
                _ => format!("<{kind}>"),
            },
        }
    }

    fn need(&mut self, need: &NameNeed) {
        let Program { imports, statements, .. } = &mut self.program;
        match need {
            NameNeed::Import { .. } if !imports.contains(need) => imports.push(need.clone()),
            NameNeed::Definition { code, .. } if !statements.contains(code) => statements.push(code.clone()),
            _ => {}
        }
    }
}

/// A string that Python, JavaScript and JSON all read. What would be invisible is spelled out.
pub fn quoted(text: &str) -> String {
    let mut written = String::with_capacity(text.len() + 8);
    written.push('"');
    for character in text.chars() {
        match character {
            '"' => written += "\\\"",
            '\\' => written += "\\\\",
            ' '..='~' => written.push(character),
            '\n' => written += "\\n",
            '\t' => written += "\\t",
            '\r' => written += "\\r",
            '\0'..='\u{a0}' | '\u{300}'..='\u{36f}' | '\u{2000}'..='\u{206f}' | '\u{feff}' => {
                _ = write!(written, "\\u{:04x}", character as u32);
            }
            _ => written.push(character),
        }
    }
    written + "\""
}
