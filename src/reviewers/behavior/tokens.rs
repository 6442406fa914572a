//! A source file as the tokens that can change what it does: no layout, comments, type hints or inline tests.

use std::rc::Rc;

use super::value::Value;
use crate::review::search::is_among;
use crate::reviewers::probes::sites::is_function;
use crate::reviewers::syntax::{Node, Tree};
use crate::reviewers::tests::{Grammar, test_items};

const TYPES: &str = "type_annotation type_arguments type_parameters interface_declaration type_alias_declaration \
                     ambient_declaration function_signature method_signature accessibility_modifier";
const PUNCTUATION: &str = "; , -> \" ' `";
const NUMBERS: &str = "integer float number int_literal float_literal integer_literal";

pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
    pub owner: Rc<EnclosingCode>,
    pub is_in_function: bool,
    /// Whether it is among the parameters of a named function.
    pub is_parameter: bool,
    pub literal: Option<Value>,
}

/// The nearest named function, or else the statement at the top of the file or of a class.
#[derive(Default)]
pub struct EnclosingCode {
    /// Such as `Cart.total`. Empty for a statement that defines nothing.
    pub name: String,
    pub is_import: bool,
    end: usize,
}

impl EnclosingCode {
    /// The word by which other code refers to it.
    pub fn word(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

/// A text that cannot be parsed gives each of its lines as a token.
pub fn of<'a>(path: &str, text: &'a str) -> Vec<Token<'a>> {
    let grammar = Grammar::of(path);
    let tree = grammar.and_then(|grammar| Tree::parse(text, grammar.syntax(path)));
    let Some(tree) = tree else {
        let token = |(line, text)| Token {
            text,
            line,
            owner: Rc::default(),
            is_in_function: false,
            is_parameter: false,
            literal: None,
        };
        return (1..).zip(text.lines()).map(token).collect();
    };
    let tests = if grammar == Some(Grammar::Rust) { test_items(text) } else { Vec::new() };
    let newlines: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut owners = vec![Rc::new(EnclosingCode { end: usize::MAX, ..EnclosingCode::default() })];
    let mut tokens = Vec::new();
    let (mut skipped_until, mut function_until, mut parameters_until) = (0, 0, 0);
    for node in tree.nodes(text).skip(1) {
        let bytes = node.range();
        if bytes.start < skipped_until {
            continue;
        }
        if is_inert(node) || tests.iter().any(|test| test.contains(&bytes.start)) {
            skipped_until = bytes.end;
            continue;
        }
        owners.retain(|owner| owner.end > bytes.start);
        owners.extend(owner_of(node, bytes.start < function_until).map(Rc::new));
        if is_function(node) {
            function_until = function_until.max(bytes.end);
        }
        if is_among(node.kind(), "parameters formal_parameters") && node.parent().is_some_and(is_named_function) {
            parameters_until = parameters_until.max(bytes.end);
        }
        let is_parameter = bytes.start < parameters_until;
        let owner = owners.last().cloned().unwrap_or_default();
        let line = newlines.partition_point(|&newline| newline < bytes.start) as u32 + 1;
        let is_in_function = bytes.start < function_until;
        let mut add = |text, literal| {
            tokens.push(Token { text, line, owner: owner.clone(), is_in_function, is_parameter, literal })
        };

        if grammar == Some(Grammar::Python) && node.parent().is_some_and(|parent| parent.kind() == "block") {
            let indentation = text[..bytes.start].rsplit('\n').next().unwrap_or_default();
            add(&indentation[..indentation.len() - indentation.trim_start().len()], None);
        }
        let written = &text[bytes.clone()];
        if is_text(node) {
            add(unquoted(written), Some(Value::Text(text_of(written))));
            skipped_until = bytes.end;
        } else if node.children().next().is_none() && !is_among(written, PUNCTUATION) {
            add(written, literal_of(node));
        }
    }
    tokens
}

fn is_inert(node: Node) -> bool {
    let kind = node.kind();
    let is_a_statement = || node.parent().is_some_and(|parent| is_among(parent.kind(), "block module"));
    let is_prose = match kind {
        "expression_statement" => node.operands().all(Node::is_string),
        "string" => is_a_statement(),
        _ => false,
    };
    // Python's grammar takes `type(self).count = 1` for a type alias.
    let is_hint = kind == "type" && node.lineage().take(2).all(|outer| outer.kind() != "type_alias_statement");
    node.is_comment() || is_prose || is_hint || is_among(kind, TYPES)
}

fn is_text(node: Node) -> bool {
    let is_whole = node.is_string() && !node.children().any(Node::is_interpolation);
    is_whole || matches!(node.kind(), "char_literal" | "rune_literal")
}

fn owner_of(node: Node, is_in_function: bool) -> Option<EnclosingCode> {
    let parent = node.parent()?;
    let is_class = |node: Node| is_among(node.kind(), "class_definition class_declaration class impl_item mod_item");
    let is_at_the_top = !is_in_function && (parent.parent().is_none() || parent.parent().is_some_and(is_class));
    let own_name = if is_function(node) {
        name_of(node).or_else(|| name_of(parent))?
    } else if is_at_the_top {
        node.descendants().take(12).find_map(name_of).unwrap_or_default()
    } else {
        return None;
    };
    let is_import = node.kind().contains("import")
        || node.kind() == "use_declaration"
        || !is_function(node) && node.text().lines().next().is_some_and(|line| line.contains("= require("));
    let class = parent.lineage().find(|outer| is_class(*outer));
    let class = class.and_then(|class| class.field("name").or(class.field("type"))).map(Node::text);
    let name = class.map_or_else(|| own_name.to_owned(), |class| format!("{class}.{own_name}"));
    Some(EnclosingCode { name: if is_import { String::new() } else { name }, is_import, end: node.range().end })
}

fn is_named_function(node: Node) -> bool {
    is_function(node) && (name_of(node).is_some() || node.parent().and_then(name_of).is_some())
}

fn name_of(node: Node<'_>) -> Option<&str> {
    if node.kind() == "keyword_argument" || node.kind().contains("binary") {
        return None;
    }
    let name = ["name", "left", "key"].into_iter().find_map(|field| node.field(field))?.text();
    Some(name.trim_start_matches("module.").trim_start_matches("exports."))
}

/// The value of a literal that is no collection.
pub fn literal_of(node: Node) -> Option<Value> {
    let written = node.text();
    match node.kind() {
        _ if is_text(node) => Some(Value::Text(text_of(written))),
        "string_content" | "string_fragment" | "regex_pattern" => Some(Value::text(written)),
        "true" | "false" => Some(Value::Bool(node.kind() == "true")),
        kind if is_among(kind, NUMBERS) => number_of(&written.replace('_', "")),
        _ => None,
    }
}

fn number_of(digits: &str) -> Option<Value> {
    if let Some(hex) = digits.strip_prefix("0x") {
        return i128::from_str_radix(hex, 16).ok().map(Value::Int);
    }
    let digits = digits.split(['u', 'i', 'n', 'f']).next()?;
    let float = || digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
    digits.parse().ok().map(Value::Int).or_else(float)
}

fn unquoted(written: &str) -> &str {
    let rest = written.trim_start_matches(|first: char| first.is_ascii_alphabetic() || first == '#');
    let rest = if written.starts_with("r#") { rest.trim_end_matches('#') } else { rest };
    let quotes = if rest.starts_with("\"\"\"") || rest.starts_with("'''") { 3 } else { 1 };
    rest.get(quotes..rest.len().saturating_sub(quotes)).unwrap_or_default()
}

/// An escape that the languages do not share stays as it is written.
fn text_of(written: &str) -> String {
    let inner = unquoted(written);
    if written.starts_with(['r', 'R', '`']) {
        return inner.to_owned();
    }
    let mut text = String::new();
    let mut rest = inner;
    while let Some((before, after)) = rest.split_once('\\') {
        let coded = |digits: usize| {
            let code = u32::from_str_radix(after.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code)?, digits + 1))
        };
        let escaped = match after.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('r') => Some(('\r', 1)),
            Some('0') => Some(('\0', 1)),
            Some('x') => coded(2),
            Some('u') => coded(4),
            Some(itself @ ('\\' | '"' | '\'')) => Some((itself, 1)),
            _ => None,
        };
        let (character, length) = escaped.unwrap_or(('\\', 0));
        text += before;
        text.push(character);
        rest = &after[length..];
    }
    text + rest
}
