//! The definitions in a file: what each is called, how to call it, and which others it uses.

use std::collections::BTreeSet;

use ast_grep_language::SupportLang;

use crate::reviewers::syntax::{Node, Tree};
use crate::reviewers::tests::Grammar;

/// Deeper code is not outlined, since this walks it by recursion.
const DEEPEST: usize = 500;

/// A function, a class without its methods, a variable, or any other statement at the top of a file.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The same on both sides, such as `Cart.total`. Empty for a statement that defines nothing.
    pub name: String,
    /// The word by which other code refers to it.
    pub word: String,
    pub code: String,
    pub mentions: BTreeSet<String>,
    /// Its docstring, or the comment before it.
    pub documentation: String,
    pub is_private: bool,
    pub function: Option<Function>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub role: FunctionRole,
    /// The expression for it or, if it takes a receiver, for its class.
    pub access: String,
    /// Its own name.
    pub member: String,
    pub parameters: Vec<Parameter>,
    pub is_async: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FunctionRole {
    #[default]
    Plain,
    Constructor,
    Method,
    Getter,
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

impl FunctionRole {
    pub fn has_receiver(self) -> bool {
        matches!(self, Self::Method | Self::Getter)
    }
}

pub fn syntax_of(path: &str) -> SupportLang {
    Grammar::of(path).unwrap_or(Grammar::Script).syntax(path)
}

/// What `units` finds under the root. Nothing, if the text defeats the parser.
pub fn of(path: &str, text: &str, units: fn(Node) -> Vec<Unit>) -> Vec<Unit> {
    let tree = Tree::parse(text, syntax_of(path)).filter(|tree| tree.depth <= DEEPEST);
    tree.map(|tree| units(tree.root(text))).unwrap_or_default()
}

impl Unit {
    /// `apart` are nodes inside it that are units of their own.
    pub fn new(name: &str, word: &str, node: Node, apart: &[Node]) -> Self {
        let is_own = |inner: &Node| !apart.iter().any(|other| other.range().contains(&inner.range().start));
        let names = node.descendants().filter(|inner| inner.kind().ends_with("identifier")).filter(is_own);
        Self {
            name: name.to_owned(),
            word: word.to_owned(),
            code: node.text().to_owned(),
            mentions: names.map(|inner| inner.text().to_owned()).collect(),
            is_private: word.starts_with(['_', '#']) && !word.ends_with("__"),
            ..Self::default()
        }
    }
}

pub fn text_of(node: Node, field: &str) -> Option<String> {
    node.field(field).map(|found| found.text().to_owned())
}
