//! The definitions in a file: what each is called, how to call it, and what it is made of.

mod javascript;
mod python;

use std::collections::BTreeSet;
use std::ops::Range;

use ast_grep_language::SupportLang;

use super::value::Value;
use crate::reviewers::rules::syntax::{Node, Tree};

/// Deeper code is not outlined, since this walks it by recursion.
const DEEPEST: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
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
    pub fn outline(self, text: &str) -> Option<Vec<Unit>> {
        let grammar = if self == Self::Python { SupportLang::Python } else { SupportLang::JavaScript };
        let tree = Tree::parse(text, grammar).filter(|tree| tree.depth <= DEEPEST)?;
        let root = tree.at(text, 0).lineage().last()?;
        Some(if self == Self::Python { python::units(root) } else { javascript::units(root) })
    }
}

impl Role {
    pub fn has_receiver(self) -> bool {
        matches!(self, Self::Method | Self::Getter | Self::Setter)
    }
}

impl Unit {
    /// `apart` are nodes inside it that are units of their own.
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
        if is_prose || matches!(kind, "comment" | "type" | "->" | ";") || apart.iter().any(|it| it.index == node.index)
        {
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
        // In Python nothing else shows where a block ends.
        self.tokens.extend((kind == "block").then(|| "}".to_owned()));
    }
}

fn text_of(node: Node, field: &str) -> Option<String> {
    node.field(field).map(|found| found.text().to_owned())
}
