//! Another value for a Rust expression, wherever its type can be told without the compiler.

use super::operators::{Mutation, MutationKind, negated};
use super::quoted;
use super::values::{EMPTY, NUMBER_TYPE, is_message, opposite};
use crate::reviewers::probes::sites::{is_field, is_one_of};
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::Grammar;

pub fn other_value(node: Node<'_>) -> Option<Mutation<'_>> {
    if !is_plain(node) {
        return None;
    }
    [result, declaration, call, of_another_arm].into_iter().find_map(|edit| edit(node))
}

fn result(node: Node<'_>) -> Option<Mutation<'_>> {
    if !is_returned(node) {
        return None;
    }
    let function = node.lineage().find(|outer| is_one_of(*outer, "function_item closure_expression async_block"))?;
    let result_type = function.field("return_type")?;
    if node.field("function").is_some_and(|name| name.text() == "Ok") {
        let value = node.field("arguments")?.operands().next()?;
        return of_type(value, result_type.field("type_arguments")?.operands().next()?);
    }
    of_type(node, result_type)
}

fn declaration(node: Node<'_>) -> Option<Mutation<'_>> {
    let declaration = node.parent().filter(|parent| parent.kind() == "let_declaration")?;
    if !is_field(node, "value") {
        return None;
    }
    of_type(node, declaration.field("type").or_else(|| type_of_call(node))?)
}

/// A call whose type shows without being written: it is a length, or it is matched as an `Option`.
fn call(node: Node<'_>) -> Option<Mutation<'_>> {
    let name = node.field("function").filter(|_| node.kind() == "call_expression")?.field("field");
    if name.is_some_and(|name| ["len", "count"].contains(&name.text())) {
        return Some(
            Mutation::of(MutationKind::Literal, node, "0usize").saying(format!("{} becomes 0", quoted(node.text()))),
        );
    }
    let parent = node.parent()?;
    let patterns: Vec<_> = match parent.field("body").filter(|_| parent.kind() == "match_expression") {
        Some(arms) => arms.operands().filter_map(|arm| arm.field("pattern")).collect(),
        None => Vec::from_iter(parent.field("pattern").filter(|_| is_one_of(parent, "let_condition let_declaration"))),
    };
    let is_an_option = is_field(node, "value") && patterns.iter().any(|pattern| pattern.text().starts_with("Some("));
    is_an_option.then(|| Mutation::of(MutationKind::Value, node, "None"))
}

/// An expression that holds no branch.
fn is_plain(node: Node) -> bool {
    let branching = "if_expression match_expression loop_expression while_expression for_expression return_expression \
                     continue_expression";
    let is_expression = node.kind().ends_with("_expression") || node.kind().ends_with("_literal");
    (is_expression && !is_one_of(node, branching)) || is_one_of(node, "identifier scoped_identifier macro_invocation")
}

fn of_type<'a>(value: Node<'a>, its_type: Node) -> Option<Mutation<'a>> {
    if let Some(opposite) = opposite(value) {
        return Some(Mutation::of(MutationKind::Value, value, opposite));
    }
    let replacement = match its_type.text().split('<').next()? {
        _ if EMPTY.is_in(value.text()) || is_message(value) => return None,
        "bool" => return Some(negated(Grammar::Rust, value, MutationKind::Value)),
        "Option" => "None",
        "fmt::Result" | "std::fmt::Result" => "Ok(())",
        "String" | "Vec" | "Cow" | "&str" | "&'static str" | "&'a str" | "HashMap" | "BTreeMap" | "PathBuf"
        | "Duration" => "Default::default()",
        "f32" | "f64" => "0.0",
        name if NUMBER_TYPE.is_in(name) => "0",
        _ => return None,
    };
    Some(Mutation::of(MutationKind::Value, value, replacement))
}

/// Whether its function returns it.
fn is_returned(node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    let is_last = || parent.operands().last().is_some_and(|last| last.index == node.index);
    match parent.kind() {
        "return_expression" => is_last(),
        "function_item" => is_field(node, "body"),
        "block" | "else_clause" | "expression_statement" => {
            is_last() && !node.text().ends_with(';') && is_returned(parent)
        }
        "if_expression" => !is_field(node, "condition") && is_returned(parent),
        "match_arm" => is_field(node, "value") && is_returned(parent),
        "match_block" | "match_expression" => !is_field(node, "value") && is_returned(parent),
        _ => false,
    }
}

/// What the function of this name in the same file returns, after any `?`.
fn type_of_call(value: Node<'_>) -> Option<Node<'_>> {
    if value.kind() == "try_expression" {
        return type_of_call(value.operands().next()?)?.field("type_arguments")?.operands().next();
    }
    let callee = value.field("function")?.text();
    let name = callee.strip_prefix("self.").or(callee.strip_prefix("Self::")).unwrap_or(callee);
    let is_it = |item: &Node| item.kind() == "function_item" && item.field("name").is_some_and(|it| it.text() == name);
    value.lineage().flat_map(Node::children).find(is_it)?.field("return_type")
}

/// The arms of a `match` have one type, and one whose pattern binds no name can stand for any other.
fn of_another_arm(value: Node<'_>) -> Option<Mutation<'_>> {
    let arm = value.parent().filter(|arm| arm.kind() == "match_arm" && is_field(value, "value"))?;
    let is_a_binding = |part: Node| {
        let is_in_a_path = part.parent().is_some_and(|outer| outer.kind().starts_with("scoped_"));
        part.kind().ends_with("identifier") && !is_in_a_path && part.text().starts_with(char::is_lowercase)
    };
    let binds_nothing = |other: &Node| other.field("pattern").is_some_and(|it| !it.descendants().any(is_a_binding));
    let mut others = arm.parent()?.operands().filter(binds_nothing).filter_map(|other| other.field("value"));
    let other = others.find(|other| is_plain(*other) && other.text() != value.text())?;
    (!other.text().contains('\n')).then(|| Mutation::of(MutationKind::Value, value, other.text()))
}
