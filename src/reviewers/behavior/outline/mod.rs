//! The definitions in a file: what each is called, how to call it, and what it is made of.

mod javascript;
mod python;

use std::collections::BTreeSet;
use std::ops::Range;

use ast_grep_language::SupportLang;

use super::value::Value;
use crate::reviewers::syntax::{Node, Tree};

/// Deeper code is not outlined, since this walks it by recursion.
const DEEPEST: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
}

pub struct Outline {
    pub units: Vec<Unit>,
    /// Whether the parser met no error. If it did, some code may be in no unit.
    pub is_sound: bool,
}

/// A function, a class without its methods, a variable, or any other statement at the top of a file.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The same on both sides, such as `Cart.total`. Empty for a statement that defines nothing.
    pub name: String,
    /// The words by which other code refers to it.
    pub words: Vec<String>,
    pub bytes: Range<usize>,
    /// Its code without layout, comments, documentation and type hints.
    pub tokens: Vec<String>,
    pub mentions: BTreeSet<String>,
    pub literals: Vec<Value>,
    /// Its docstring, or the comment before it.
    pub documentation: String,
    pub is_private: bool,
    /// Whether there is a function anywhere in it.
    pub holds_code: bool,
    pub function: Option<Function>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub role: Role,
    /// The expression for it or, if it takes a receiver, for its class.
    pub access: String,
    /// Its own name.
    pub member: String,
    pub parameters: Vec<Parameter>,
    /// Where a call to the recorder can go.
    pub entry: Option<Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    Constructor,
    Method,
    Getter,
    Setter,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    pub hint: Option<String>,
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passing {
    #[default]
    Position,
    Name,
    Rest,
    NamedRest,
}

#[derive(Clone, Debug)]
pub enum Entry {
    /// A statement goes at this offset, with `end` after it.
    Statement { offset: usize, receiver: String, end: String },
    /// An arrow function has no `arguments`, so it is wrapped.
    Arrow(Range<usize>),
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// `None` if the text defeats the parser.
    pub fn outline(self, text: &str) -> Option<Outline> {
        // Both languages end a line at a lone CR, and Python's grammar does not. No offset moves.
        let lines: Vec<_> = text.split("\r\n").map(|line| line.replace('\r', "\n")).collect();
        let text = &lines.join("\r\n");
        let grammar = if self == Self::Python { SupportLang::Python } else { SupportLang::JavaScript };
        let tree = Tree::parse(text, grammar).filter(|tree| tree.depth <= DEEPEST)?;
        let root = tree.at(text, 0).lineage().last()?;
        let units = if self == Self::Python { python::units(root) } else { javascript::units(root) };
        Some(Outline { units, is_sound: !tree.parsed.root_node().has_error() })
    }
}

impl Role {
    pub fn has_receiver(self) -> bool {
        matches!(self, Self::Method | Self::Getter | Self::Setter)
    }
}

impl Unit {
    /// All of a file as top-level code, which any edit changes.
    pub fn whole(text: &str) -> Self {
        Self { bytes: 0..text.len(), tokens: vec![text.to_owned()], holds_code: true, ..Self::default() }
    }

    /// `apart` are nodes inside it that are units of their own, in order.
    fn new(name: &str, word: &str, node: Node, apart: &[Node]) -> Self {
        let words = vec![word.to_owned()];
        let is_private = word.starts_with(['_', '#']) && !word.ends_with("__");
        let mut unit = Self { name: name.to_owned(), words, bytes: node.range(), is_private, ..Self::default() };
        unit.read(node, apart);
        unit
    }

    fn read(&mut self, node: Node, apart: &[Node]) {
        let (kind, text) = (node.kind(), node.text());
        let is_prose = kind == "expression_statement" && node.operands().all(Node::is_string);
        // Python's grammar takes `type(self).count = 1` for a type alias.
        let is_hint = kind == "type" && node.lineage().all(|it| it.kind() != "type_alias_statement");
        let is_apart = apart.binary_search_by_key(&node.index, |it| it.index).is_ok();
        if is_prose || is_hint || is_apart || matches!(kind, "comment" | "->" | ";") {
            return;
        }
        self.holds_code |= matches!(kind, "function_definition" | "method_definition") || javascript::is_function(node);
        match kind {
            "identifier" | "property_identifier" | "private_property_identifier" | "shorthand_property_identifier" => {
                self.mentions.insert(text.to_owned());
            }
            "integer" | "float" | "number" => {
                let digits = text.replace('_', "");
                let float = || digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
                self.literals.extend(digits.parse().ok().map(Value::Int).or_else(float));
            }
            "string_content" | "string_fragment" | "escape_sequence" | "regex_pattern" if text.len() <= 80 => {
                self.literals.push(Value::Text(text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r")));
            }
            _ => {}
        }
        if kind == "string_content" || node.children().next().is_none() {
            self.tokens.push(text.replace("\r\n", "\n"));
            return;
        }
        node.children().for_each(|child| self.read(child, apart));
        // Layout can decide where these end, as with a line break after `return`.
        let is_closed = kind == "block" || kind.ends_with("_statement") || kind.ends_with("_declaration");
        self.tokens.extend(is_closed.then(|| ";".to_owned()));
    }
}

fn text_of(node: Node, field: &str) -> Option<String> {
    node.field(field).map(|found| found.text().to_owned())
}

#[cfg(test)]
mod tests {
    use super::Language::{self, JavaScript, Python};

    fn code(language: Language, text: &str) -> Vec<String> {
        language.outline(text).unwrap().units.into_iter().flat_map(|unit| unit.tokens).collect()
    }

    #[test]
    fn layout_counts_only_where_it_changes_the_meaning() {
        let cases = [
            (JavaScript, "function f(n) { return n; }", "n; }", "n\n}", false),
            (JavaScript, "function f(n) { return n; }", "return ", "return\n", true),
            (JavaScript, "function f(n) { if (n) g(); }", ") g", "); g", true),
            (Python, "def f(n):\n    g(n)\n", "g(n)", "g (\n        n)  # Calls.", false),
            (Python, "def f(n):\n    g(n)\n", "g(n)", "g\n    (n)", true),
            (Python, "def f(n: int):\n    g(n)\n", "int", "float", false),
            (Python, "def f(n):\n    type(n).count = 1\n", "1", "2", true),
            (Python, "# One.\rdef f():\r    return 1\r", "1", "2", true),
            (Python, "if DEBUG:\n    LIMIT = 1\n", "DEBUG", "not DEBUG", true),
        ];
        for (language, text, old, new, differs) in cases {
            let edited = text.replace(old, new);
            assert_eq!(code(language, text) != code(language, &edited), differs, "{edited}");
        }
    }
}
