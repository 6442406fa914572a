//! Edits that put another value in place of what a line returns or assigns.

use super::operators::{Mutation, MutationKind, negated};
use super::quoted;
use crate::review::search::Search;
use crate::reviewers::probes::sites::{code_range, is_field, is_function, is_one_of};
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::Grammar;

pub static NUMBER_TYPE: Search =
    Search::new(&[], r"\A(?:[iuf](?:\d+|size)|u?int\d*|float\d+|byte|rune|time\.Duration)\z");
static GO_NIL_TYPE: Search = Search::new(&[], r"\A(?:\*|\[\]|map\[|func\b|chan\b|interface\b|any\z|error\z)");
/// What any other empty value would do as well as.
pub static EMPTY: Search = Search::new(
    &[],
    r#"\A(?:None|null|undefined|nil|void 0|0|""|false|[\w.\[\]]*\{\}|\w+::(?:new|default)\(\)|vec!\[\]|(?i:[\w:.]*(?:zero|empty|invalid)\w*))\z"#,
);

/// A text for people, of several words.
pub fn is_message(node: Node) -> bool {
    is_one_of(node, "concatenated_string") || (node.is_string() && node.text().split_whitespace().count() > 2)
}

pub fn other_value(grammar: Grammar, node: Node<'_>) -> Option<Mutation<'_>> {
    if is_message(node) || is_function(node) {
        return None;
    }
    match grammar {
        Grammar::Python => untyped(node, "None"),
        Grammar::Script => untyped(node, "undefined"),
        Grammar::Go => go_result(node).or_else(|| go_declaration(node)),
        Grammar::Rust => super::rust_values::other_value(node),
    }
}

fn untyped<'a>(node: Node<'a>, nothing: &str) -> Option<Mutation<'a>> {
    let parent = node.parent()?;
    let is_value = match parent.kind() {
        "return_statement" | "yield" => {
            parent.operands().next()?.index == node.index && !parent.text().starts_with("yield from")
        }
        "assignment" | "augmented_assignment" => is_field(node, "right") && node.kind() != "assignment",
        "variable_declarator" | "keyword_argument" | "pair" => is_field(node, "value"),
        "arrow_function" | "lambda" => is_field(node, "body") && node.kind() != "statement_block",
        _ => false,
    };
    if !is_value || ["None", "null", "undefined"].contains(&node.text()) {
        return None;
    }
    // An option matters less than the statement that holds it.
    let kind = if is_one_of(parent, "keyword_argument pair") { MutationKind::Literal } else { MutationKind::Value };
    let replacement = match opposite(node) {
        Some(opposite) => opposite,
        None if parent.kind() == "augmented_assignment" => format!("({}) * 0", node.text()),
        None => nothing.to_owned(),
    };
    Some(Mutation::of(kind, node, replacement))
}

/// Another literal of the same type.
pub fn opposite(literal: Node) -> Option<String> {
    let other = match literal.text() {
        "true" => "false",
        "false" => "true",
        "True" => "False",
        "False" => "True",
        "0" => "1",
        "-1" => "0",
        "\"\"" | "''" => "\"?\"",
        // One more might not fit its type.
        digits => return Some(digits.parse::<u8>().ok()?.checked_sub(1)?.to_string()),
    };
    Some(other.to_owned())
}

/// In Go and Rust, a truth value or a small number that is passed or assigned.
pub fn other_literal(grammar: Grammar, node: Node<'_>) -> Option<Mutation<'_>> {
    let places = "arguments argument_list let_declaration field_initializer literal_element expression_list match_arm \
                  block return_expression index_expression range_expression slice_expression";
    let is_literal = is_one_of(node, "true false boolean_literal int_literal integer_literal unary_expression");
    if matches!(grammar, Grammar::Python | Grammar::Script) || !is_literal || !is_one_of(node.parent()?, places) {
        return None;
    }
    Some(Mutation::of(MutationKind::Literal, node, opposite(node)?))
}

/// The first result of a `return` becomes its zero value.
fn go_result(list: Node<'_>) -> Option<Mutation<'_>> {
    if list.kind() != "expression_list" || list.parent()?.kind() != "return_statement" {
        return None;
    }
    let result = list.lineage().find(|outer| is_function(*outer))?.field("result")?;
    let types: Vec<_> = match result.kind() {
        "parameter_list" => result.operands().filter_map(|declared| Some(declared.field("type")?.text())).collect(),
        _ => vec![result.text()],
    };
    // Beside a `false`, the other results mean nothing.
    let first = list.operands().last().filter(|last| last.text() == "false").or(list.operands().next())?;
    if let Some(opposite) = opposite(first) {
        return Some(Mutation::of(MutationKind::Value, first, opposite));
    }
    if list.operands().count() < types.len() {
        let zeros: Vec<_> = types.into_iter().map(go_zero).collect();
        return Some(Mutation::of(MutationKind::Value, list, zeros.join(", ")));
    }
    match *types.first()? {
        _ if EMPTY.is_in(first.text()) || is_message(first) => None,
        "bool" => Some(negated(Grammar::Go, first, MutationKind::Value)),
        name => Some(Mutation::of(MutationKind::Value, first, go_zero(name))),
    }
}

fn go_zero(name: &str) -> String {
    match name {
        "bool" => "false".to_owned(),
        "string" => "\"\"".to_owned(),
        _ if NUMBER_TYPE.is_in(name) => "0".to_owned(),
        _ if GO_NIL_TYPE.is_in(name) => "nil".to_owned(),
        _ => format!("*new({name})"),
    }
}

/// Its type is not written, so the variable is cleared afterwards.
fn go_declaration(node: Node<'_>) -> Option<Mutation<'_>> {
    if node.kind() != "short_var_declaration" || node.parent()?.kind() != "statement_list" {
        return None;
    }
    let name = node.field("left")?.operands().map(Node::text).find(|name| !["_", "err"].contains(name))?;
    let value = node.field("right")?;
    // A constant may well be the zero value.
    let is_a_name = |part: Node| part.kind() == "identifier";
    if EMPTY.is_in(value.text())
        || value.operands().any(|part| is_message(part) || is_a_name(part) || opposite(part).is_some())
    {
        return None;
    }
    let start = code_range(node).start;
    let edit = Mutation {
        bytes: start..start,
        ..Mutation::of(MutationKind::Value, node, format!("/* then {name} is cleared */ "))
    };
    Some(edit.saying(format!("{} gets its zero value", quoted(name))))
}

/// The variable that [`go_declaration`] clears.
pub fn cleared_name<'a>(edit: &'a Mutation) -> Option<&'a str> {
    edit.replacement.strip_prefix("/* then ")?.split(' ').next()
}
