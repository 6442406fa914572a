//! Writes values and calls as source code. Workers run the same text that a proof shows.

use std::collections::BTreeSet;

use super::outline::Language::{self, JavaScript, Python};
use super::outline::{Function, Role};
use super::value::{Arguments, Case, Collection, Made, Table, Value};

/// One call, with what must come before it.
pub struct Program {
    language: Language,
    /// Each module and name that it needs. The module under review is the empty one.
    pub names: BTreeSet<(String, String)>,
    pub statements: Vec<String>,
    pub call: String,
    /// The variables that hold what the call could modify.
    pub watched: Vec<String>,
}

impl Program {
    pub fn of(language: Language, function: &Function, case: &Case, watch: bool) -> Self {
        let mut program = Self::new(language);
        let mut case = case.clone();
        for value in case.values_mut() {
            let is_mutable = matches!(value, Value::Items(..) | Value::Pairs(..) | Value::Made(_));
            let is_used_up = matches!(value, Value::Made(made) if made.name == "iter");
            if watch && is_mutable && !is_used_up {
                let code = program.write(value);
                let variable = program.bind(&code);
                program.watched.push(variable.clone());
                *value = Value::Code(variable);
            }
        }
        let receiver = case.receiver.map(|receiver| program.write(&receiver)).unwrap_or_default();
        let (arguments, member) = (program.arguments(&case.arguments), &function.member);
        program.call = match (function.role, language) {
            (Role::Constructor, JavaScript) => format!("new {}({arguments})", program.name("", &function.access)),
            (Role::Plain | Role::Constructor, _) => format!("{}({arguments})", program.name("", &function.access)),
            (Role::Method, _) => format!("{receiver}.{member}({arguments})"),
            (Role::Getter, _) => format!("{receiver}.{member}"),
            (Role::Setter, Python) => format!("setattr({receiver}, \"{member}\", {arguments})"),
            (Role::Setter, JavaScript) => format!("({receiver}.{member} = {arguments})"),
        };
        program
    }

    fn new(language: Language) -> Self {
        Self { language, names: BTreeSet::new(), statements: vec![], call: String::new(), watched: vec![] }
    }

    /// Python's imports, for a module under review that has this name.
    pub fn imports(&self, own: &str) -> Vec<String> {
        let import = |(module, name): &(String, String)| {
            let module = if module.is_empty() { own } else { module };
            match module.split('.').all(|part| !part.starts_with(char::is_numeric) && !part.contains(['-', ' '])) {
                true => format!("from {module} import {name}"),
                false => format!("{name} = __import__({}, fromlist=[\"_\"]).{name}", quoted(module)),
            }
        };
        self.names.iter().filter(|_| self.language == Python).map(import).collect()
    }

    fn name(&mut self, module: &str, name: &str) -> String {
        let root = name.split(['.', '[']).next().unwrap_or(name);
        if module != "builtins" && (self.language, root) != (JavaScript, "loaded") {
            self.names.insert((module.to_owned(), root.to_owned()));
        }
        name.to_owned()
    }

    fn bind(&mut self, code: &str) -> String {
        if code.strip_prefix("given").is_some_and(|number| number.parse::<usize>().is_ok()) {
            return code.to_owned();
        }
        let variable = format!("given{}", self.statements.len() + 1);
        self.statement(format!("{}{variable} = {code}", if self.language == Python { "" } else { "const " }));
        variable
    }

    fn statement(&mut self, code: String) {
        self.statements.push(if self.language == Python { code } else { code + ";" });
    }

    fn write(&mut self, value: &Value) -> String {
        match (value, self.language) {
            (Value::Unknown, _) => "…".to_owned(),
            (Value::Code(code), _) => code.clone(),
            (Value::Bool(true), Python) => "True".to_owned(),
            (Value::Bool(false), Python) => "False".to_owned(),
            (Value::Bool(truth), JavaScript) => truth.to_string(),
            (Value::Int(number), _) => number.to_string(),
            (Value::Float(number), _) => format!("{number:?}"),
            (Value::Text(text), _) => quoted(text),
            (Value::Bytes(bytes), Python) => format!("b\"{}\"", octets(bytes).escape_ascii()),
            (Value::Bytes(bytes), JavaScript) => format!("Buffer.from({:?})", octets(bytes)),
            (Value::Items(collection, items), _) => self.items(*collection, items),
            (Value::Pairs(table, pairs), _) => self.pairs(*table, pairs),
            (Value::Made(made), _) => self.made(made),
            (Value::Object(kind, parts), _) => {
                let shown = parts.iter().find(|(way, _)| way.to_lowercase().starts_with("str")).or(parts.first());
                shown.map_or_else(|| format!("<{kind}>"), |(_, part)| format!("<{kind} {}>", self.write(part)))
            }
        }
    }

    fn items(&mut self, collection: Collection, items: &[Value]) -> String {
        let inner = items.iter().map(|item| self.write(item)).collect::<Vec<_>>().join(", ");
        match (collection, self.language, items.len()) {
            (Collection::List, ..) => format!("[{inner}]"),
            (_, JavaScript, _) => format!("new Set([{inner}])"),
            (Collection::Tuple, _, 1) => format!("({inner},)"),
            (Collection::Tuple, ..) => format!("({inner})"),
            (Collection::Set, _, 0) => "set()".to_owned(),
            (Collection::Set, ..) => format!("{{{inner}}}"),
            (Collection::FrozenSet, ..) => format!("frozenset([{inner}])"),
        }
    }

    fn pairs(&mut self, table: Table, pairs: &[(Value, Value)]) -> String {
        let pair = |(key, value): &(Value, Value)| match (table, self.write(key), self.write(value)) {
            (Table::Map, key, value) => format!("[{key}, {value}]"),
            (_, key, value) => format!("{key}: {value}"),
        };
        let inner = pairs.iter().map(pair).collect::<Vec<_>>().join(", ");
        match table {
            Table::Dict => format!("{{{inner}}}"),
            Table::Bare => format!("{{__proto__: null, {inner}}}"),
            Table::Map => format!("new Map([{inner}])"),
        }
    }

    fn made(&mut self, made: &Made) -> String {
        let mut code = self.name(&made.module, &made.name);
        if let Some(arguments) = &made.arguments {
            let new = if self.language == Python { "" } else { "new " };
            code = format!("{new}{code}({})", self.arguments(arguments));
        }
        for (method, arguments) in &made.steps {
            code = self.bind(&code);
            let arguments = self.arguments(arguments);
            self.statement(format!("{code}.{method}({arguments})"));
        }
        code
    }

    fn arguments(&mut self, arguments: &Arguments) -> String {
        let mut written: Vec<_> = arguments.positional.iter().map(|value| self.write(value)).collect();
        written.extend(arguments.named.iter().map(|(name, value)| format!("{name}={}", self.write(value))));
        written.join(", ")
    }
}

/// A result as code or, where it has no literal, as near to that as it can be shown.
pub fn literal(language: Language, value: &Value) -> String {
    Program::new(language).write(value)
}

/// Puts `code` in the place of the `{}` that stands for a value in `way`.
pub fn apply(way: &str, code: &str) -> String {
    way.replacen("{}", code, 1)
}

/// Both languages read JSON's strings. What would be invisible is spelled out.
pub fn quoted(text: &str) -> String {
    let spelled = |character: char| match character {
        '\u{7f}'..='\u{a0}' | '\u{300}'..='\u{36f}' | '\u{2000}'..='\u{206f}' | '\u{feff}' => {
            format!("\\u{:04x}", character as u32)
        }
        _ => character.to_string(),
    };
    serde_json::Value::from(text).to_string().chars().map(spelled).collect()
}

fn octets(bytes: &str) -> Vec<u8> {
    bytes.chars().map(|character| character as u8).collect()
}
