//! Where each language takes a probe, and how one is written there.

use std::ops::Range;

use crate::reviewers::syntax::Node;
use crate::reviewers::tests::{Grammar, with_attributes};

/// Stands in a [`Wrap`] for the probe's call, which is true only while it is the mutant that is switched on.
pub const CALL: &str = "\0";
/// Stands in a [`Wrap`] for the Go function that sets what its argument points to to its zero value.
pub const GO_ZERO: &str = "\x01";

/// Text to put around some bytes of a file. It holds no line break.
#[derive(Clone, Debug)]
pub struct Wrap {
    pub bytes: Range<usize>,
    pub before: String,
    pub after: String,
}

impl Wrap {
    fn new(bytes: Range<usize>, before: &str, after: &str) -> Self {
        Self { bytes, before: before.replace('@', CALL), after: after.to_owned() }
    }
}

/// The probe that tells when this node runs, if it is a statement or a branch.
pub fn probe_for(grammar: Grammar, node: Node) -> Option<Wrap> {
    let parent = node.parent()?;
    match grammar {
        Grammar::Python => python(node, parent),
        Grammar::Script => script(node, parent),
        Grammar::Go => go(node, parent),
        Grammar::Rust => rust(node, parent),
    }
}

pub fn is_function(node: Node) -> bool {
    let kinds = "function_definition lambda function_declaration function_expression generator_function \
                 generator_function_declaration arrow_function method_definition method_declaration func_literal \
                 function_item";
    is_one_of(node, kinds) && node.children().next().is_some()
}

/// Whether nothing inside it can take a probe: it is text, a type, or run by the compiler.
pub fn is_closed(grammar: Grammar, node: Node) -> bool {
    match grammar {
        Grammar::Python => is_one_of(node, "interpolation type case_pattern"),
        Grammar::Script => is_one_of(node, "ambient_declaration enum_declaration type_annotation"),
        Grammar::Go => is_one_of(node, "const_declaration type_declaration"),
        Grammar::Rust => {
            let is_const = |child: Node| child.kind() == "function_modifiers" && child.text().contains("const");
            is_one_of(node, "const_item static_item const_block enum_item type_arguments array_type token_tree")
                || (node.kind() == "function_item" && node.children().any(is_const))
        }
    }
}

/// Its bytes but for a comment at its end, which a statement with no semicolon holds.
pub fn code_range(node: Node) -> Range<usize> {
    let last_part = |outer: &Node| outer.children().filter(|child| !child.is_comment()).last().map(|child| child.index);
    let last_token = std::iter::successors(Some(node), |outer| Some(node.to(last_part(outer)?))).last();
    node.range().start..last_token.unwrap_or(node).range().end
}

/// `kinds` is written with spaces.
pub fn is_one_of(node: Node, kinds: &str) -> bool {
    let kind = node.kind();
    kinds.split(' ').any(|known| known == kind)
}

/// Whether the node is in this field of its parent.
pub fn is_field(node: Node, name: &str) -> bool {
    node.parent().and_then(|parent| parent.field(name)).is_some_and(|field| field.index == node.index)
}

/// A doc string, or a directive such as `"use strict"`.
fn is_bare_string(statement: Node) -> bool {
    let is_string = |inner: Node| is_one_of(inner, "string concatenated_string");
    statement.kind() == "expression_statement" && statement.operands().all(is_string)
}

fn python(node: Node, parent: Node) -> Option<Wrap> {
    let simple = "expression_statement return_statement raise_statement assert_statement delete_statement \
                  import_statement import_from_statement pass_statement break_statement continue_statement";
    if is_one_of(node, simple) {
        return (!is_bare_string(node)).then(|| Wrap::new(code_range(node), "@; ", ""));
    }
    // Nothing can stand before a compound statement on its line, so the probe goes into its first expression.
    let first_expression = match node.kind() {
        "if_statement" | "elif_clause" | "while_statement" => node.field("condition"),
        "for_statement" => node.field("right"),
        "match_statement" => node.field("subject"),
        "with_statement" => {
            let item = node.descendants().find(|inner| inner.kind() == "with_item")?;
            let is_around = |inner: &Node| is_one_of(*inner, "with_item as_pattern parenthesized_expression tuple");
            std::iter::successors(Some(item), |outer| outer.operands().next()).find(|inner| !is_around(inner))
        }
        "conditional_expression" | "lambda" => None,
        _ if is_python_branch(node, parent) => Some(node),
        _ => None,
    };
    first_expression.map(|expression| Wrap::new(without_alias(expression), "(@ or (", "))"))
}

/// In `with a if b else c as name`, the grammar takes `as name` for a part of the last branch.
fn without_alias(expression: Node) -> Range<usize> {
    let mut ends = std::iter::successors(Some(expression), |outer| outer.operands().last());
    let aliased = ends.find(|end| end.kind() == "as_pattern").and_then(|pattern| pattern.operands().next());
    code_range(expression).start..code_range(aliased.unwrap_or(expression)).end
}

fn is_python_branch(node: Node, parent: Node) -> bool {
    match parent.kind() {
        "conditional_expression" => parent.operands().step_by(2).any(|arm| arm.index == node.index),
        "lambda" => is_field(node, "body"),
        _ => false,
    }
}

fn script(node: Node, parent: Node) -> Option<Wrap> {
    let statements = "expression_statement lexical_declaration variable_declaration return_statement throw_statement \
                      if_statement for_statement for_in_statement while_statement do_statement switch_statement \
                      try_statement break_statement continue_statement labeled_statement";
    let is_statement = is_one_of(node, statements) && !is_bare_string(node);
    let (before, after) = match parent.kind() {
        "program" | "statement_block" | "switch_case" | "switch_default" if is_statement => ("@;", ""),
        "if_statement" | "else_clause" if is_statement => ("{@;", "}"),
        "for_statement" | "for_in_statement" | "while_statement" | "do_statement"
            if is_statement && is_field(node, "body") =>
        {
            ("{@;", "}")
        }
        "ternary_expression" if is_field(node, "consequence") || is_field(node, "alternative") => ("(@, ", ")"),
        "arrow_function" if is_field(node, "body") && node.kind() != "statement_block" => ("(@, ", ")"),
        _ => return None,
    };
    Some(Wrap::new(code_range(node), before, after))
}

fn go(node: Node, parent: Node) -> Option<Wrap> {
    let is_statement = node.kind().ends_with("_statement") || is_one_of(node, "short_var_declaration var_declaration");
    match parent.kind() {
        "statement_list" if is_statement && node.kind() != "empty_statement" => {
            Some(Wrap::new(code_range(node), "@; ", ""))
        }
        "if_statement" if node.kind() == "if_statement" => Some(Wrap::new(code_range(node), "{ @; ", " }")),
        _ => None,
    }
}

fn rust(node: Node, parent: Node) -> Option<Wrap> {
    let is_branch = match parent.kind() {
        "block" => {
            let others = "{ } : label empty_statement use_declaration macro_definition extern_crate_declaration";
            let is_statement = !node.kind().ends_with("_item") && !is_one_of(node, others) && !node.is_comment();
            return is_statement.then(|| Wrap::new(with_attributes(node), "@; ", ""));
        }
        "match_arm" => is_field(node, "value"),
        "closure_expression" => is_field(node, "body"),
        "else_clause" => node.kind() == "if_expression",
        _ => false,
    };
    (is_branch && node.kind() != "block").then(|| Wrap::new(code_range(node), "{ @; ", " }"))
}
