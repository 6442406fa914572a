//! The small edits that make a mutant. Each prefers the edit that is least likely to leave the behavior as it was.

use std::ops::Range;

use super::arid::statements;
use super::values;
use crate::review::search::Search;
use crate::reviewers::probes::sites::{code_range, is_field, is_one_of};
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::Grammar;

const BINARY: &str = "binary_expression binary_operator boolean_operator comparison_operator";
/// No test can hit the boundary of these.
static HAS_NO_BOUNDARY: Search =
    Search::new(&[], r"(?i)\d\.\d|\de-|time|now\b|elapsed|deadline|random|\bcap\(|capacity");
const OPPOSITE_METHODS: [(&str, &str); 10] = [
    ("min", "max"),
    ("any", "all"),
    ("some", "every"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("starts_with", "ends_with"),
    ("startsWith", "endsWith"),
    ("startswith", "endswith"),
    ("HasPrefix", "HasSuffix"),
    ("strip_prefix", "strip_suffix"),
];

/// Of several on one line, the first kind is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutationKind {
    Boundary,
    Logic,
    Equality,
    Condition,
    Arithmetic,
    Method,
    Statement,
    Value,
    Literal,
}

pub struct Mutation<'a> {
    pub kind: MutationKind,
    /// The expression or statement that runs in another form.
    pub code: Node<'a>,
    pub bytes: Range<usize>,
    pub replacement: String,
    /// Completes "no test fails if".
    pub words: Option<String>,
}

impl<'a> Mutation<'a> {
    pub fn of(kind: MutationKind, code: Node<'a>, replacement: impl Into<String>) -> Self {
        Self { kind, code, bytes: code_range(code), replacement: replacement.into(), words: None }
    }

    pub fn saying(self, words: impl Into<String>) -> Self {
        Self { words: Some(words.into()), ..self }
    }
}

/// Those that start at this node.
pub fn edits(grammar: Grammar, node: Node<'_>) -> impl Iterator<Item = Mutation<'_>> {
    let edits = [
        operator(node),
        condition(grammar, node),
        method(grammar, node),
        statement(grammar, node),
        empty_loop(grammar, node),
        values::other_value(grammar, node),
        values::other_literal(grammar, node),
    ];
    edits.into_iter().flatten()
}

fn operator(node: Node<'_>) -> Option<Mutation<'_>> {
    if !is_one_of(node, BINARY) {
        return None;
    }
    let mut parts = node.children().filter(|part| !part.is_comment());
    let (left, operator, right) = (parts.next()?, parts.next()?, parts.next()?);
    // With the whole chain, the edit binds as it reads.
    let code = node.lineage().take_while(|outer| is_one_of(*outer, BINARY)).last()?;
    let swap = |kind, other: &str| Some(Mutation { code, ..Mutation::of(kind, operator, other) });
    let has_boundary = || !HAS_NO_BOUNDARY.is_in(node.text()) && !is_the_same_at_the_boundary(node, left, right);
    match operator.kind() {
        "<" => swap(MutationKind::Boundary, if has_boundary() { "<=" } else { ">=" }),
        "<=" => swap(MutationKind::Boundary, if has_boundary() { "<" } else { ">" }),
        ">" => swap(MutationKind::Boundary, if has_boundary() { ">=" } else { "<=" }),
        ">=" => swap(MutationKind::Boundary, if has_boundary() { ">" } else { "<" }),
        "&&" => swap(MutationKind::Logic, "||"),
        "||" => swap(MutationKind::Logic, "&&"),
        "and" => swap(MutationKind::Logic, "or"),
        "or" => swap(MutationKind::Logic, "and"),
        "==" => swap(MutationKind::Equality, "!="),
        "!=" => swap(MutationKind::Equality, "=="),
        "===" => swap(MutationKind::Equality, "!=="),
        "!==" => swap(MutationKind::Equality, "==="),
        "is" => swap(MutationKind::Equality, "is not"),
        "is not" => swap(MutationKind::Equality, "is"),
        "in" if node.kind() == "comparison_operator" => swap(MutationKind::Equality, "not in"),
        "not in" => swap(MutationKind::Equality, "in"),
        // Without its right side, it has the same type, be that a number, a text or a list.
        "+" | "-" | "*" | "/" | "//" | "%" | "**" | "<<" | ">>" | "&" | "|" | "^" | "??" => {
            if values::is_message(left) || values::is_message(right) || (left.is_string() && operator.kind() == "%") {
                return None;
            }
            let is_on_one_line = !node.source()[left.range().end..operator.range().start].contains('\n');
            let start = if is_on_one_line { left.range().end } else { operator.range().start };
            Some(Mutation {
                code,
                bytes: start..code_range(right).end,
                ..Mutation::of(MutationKind::Arithmetic, node, "")
            })
        }
        _ => None,
    }
}

/// As in `if a > b { a = b }`, `a < 0 ? -a : a`, or the order for a sort.
fn is_the_same_at_the_boundary(comparison: Node, left: Node, right: Node) -> bool {
    let is_around = |outer: &Node| is_one_of(*outer, BINARY) || outer.kind() == "parenthesized_expression";
    let Some(user) = comparison.lineage().find(|outer| !is_around(outer)) else { return false };
    let (left, right) = (left.text(), right.text());
    let chosen = match user.kind() {
        "conditional_expression" => user.operands().next(),
        _ => user.field("consequence"),
    };
    let Some(chosen) = chosen else {
        let is_a_sort = |outer: Node| {
            let name = outer.field("function").or(outer.field("name"));
            name.is_some_and(|name| {
                ["sort", "less", "__lt__"].iter().any(|word| name.text().to_lowercase().contains(word))
            })
        };
        return user.lineage().any(is_a_sort);
    };
    statements(chosen).into_iter().any(|statement| {
        let text = statement.text().trim_start_matches("return ").trim_end_matches(';');
        let (name, value) = text.split_once(" = ").unwrap_or(("", text));
        let takes_one = [left, right].contains(&value) && ["", left, right].contains(&name);
        takes_one || value == format!("-{left}") || value.contains(&format!("{left} - {right}")) || {
            let cuts_to_length = text.contains(&format!(":{right}]")) || text.contains(&format!("(0, {right})"));
            cuts_to_length && text.contains(" = ")
        }
    })
}

fn condition(grammar: Grammar, node: Node<'_>) -> Option<Mutation<'_>> {
    let parent = node.parent()?;
    let is_condition = match parent.kind() {
        "conditional_expression" => parent.operands().nth(1)?.index == node.index,
        "if_clause" => node.previous_sibling().is_some() && !node.is_comment(),
        "parenthesized_expression" => grammar == Grammar::Script && is_field(parent, "condition") && is_operand(node),
        _ => is_field(node, "condition") && (grammar != Grammar::Script || parent.kind() == "ternary_expression"),
    };
    let is_endless = ["true", "True", "1"].contains(&node.text());
    (is_condition && !is_endless && !is_one_of(node, "let_condition let_chain"))
        .then(|| negated(grammar, node, MutationKind::Condition))
}

fn is_operand(node: Node) -> bool {
    !node.is_comment() && !is_one_of(node, "( )")
}

pub fn negated(grammar: Grammar, node: Node<'_>, kind: MutationKind) -> Mutation<'_> {
    let not = if grammar == Grammar::Python { "not " } else { "!" };
    let start = node.range().start;
    let edit = if is_one_of(node, "not_operator unary_expression") && node.text().starts_with(not) {
        Mutation { bytes: start..start + not.len(), ..Mutation::of(kind, node, "") }
    } else if is_one_of(node, BINARY) || is_one_of(node, "named_expression assignment_expression") {
        Mutation::of(kind, node, format!("{not}({})", node.text()))
    } else {
        Mutation { bytes: start..start, ..Mutation::of(kind, node, not) }
    };
    edit.saying(format!("{} is negated", super::quoted(node.text())))
}

fn method(grammar: Grammar, call: Node<'_>) -> Option<Mutation<'_>> {
    let function = call.field("function").filter(|_| is_one_of(call, "call call_expression"))?;
    let name = function.operands().last().unwrap_or(function);
    if grammar == Grammar::Rust && ["is_empty", "contains", "contains_key"].contains(&name.text()) {
        let is_chained = call.parent()?.kind() == "field_expression";
        return (!is_chained).then(|| negated(grammar, call, MutationKind::Method));
    }
    let pairs = OPPOSITE_METHODS.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let (_, opposite) = pairs.into_iter().find(|(known, _)| *known == name.text())?;
    Some(Mutation { code: call, ..Mutation::of(MutationKind::Method, name, opposite) })
}

/// Leaves out a call or an assignment, or ends a loop in place of going on.
fn statement(grammar: Grammar, node: Node<'_>) -> Option<Mutation<'_>> {
    let inner = node.operands().next();
    let is_an_effect =
        |kinds: &str| node.kind() == "expression_statement" && inner.is_some_and(|it| is_one_of(it, kinds));
    let is_removable = match grammar {
        Grammar::Python => {
            let call = inner.filter(|_| is_an_effect("call await"))?;
            return Some(
                Mutation::of(MutationKind::Statement, call, "pass")
                    .saying(format!("{} is removed", super::quoted(call.text()))),
            );
        }
        _ if ["continue", "continue;"].contains(&node.text()) && node.kind().ends_with("_statement") => {
            return Some(Mutation::of(MutationKind::Statement, node, node.text().replace("continue", "break")));
        }
        Grammar::Script => is_an_effect(
            "call_expression await_expression assignment_expression augmented_assignment_expression update_expression \
             unary_expression yield_expression",
        ),
        Grammar::Go => {
            let kinds = "expression_statement assignment_statement inc_statement dec_statement";
            is_one_of(node, kinds) && node.parent()?.kind() == "statement_list"
        }
        Grammar::Rust => {
            let kinds =
                "call_expression try_expression await_expression assignment_expression compound_assignment_expr";
            is_an_effect(kinds) && !is_first_assignment(inner?)
        }
    };
    if !is_removable {
        return None;
    }
    // The variable often has that value already.
    let assignment = if node.kind() == "expression_statement" { inner? } else { node };
    let assigned = assignment.field("right").filter(|_| assignment.children().any(|part| part.kind() == "="));
    match assigned.and_then(|value| Some((value, values::opposite(value)?))) {
        Some((value, other)) => Some(Mutation { code: node, ..Mutation::of(MutationKind::Statement, value, other) }),
        None => Some(Mutation::of(MutationKind::Statement, node, "")),
    }
}

/// To a Rust variable that was declared with no value.
fn is_first_assignment(assignment: Node) -> bool {
    let Some(name) = assignment.field("left") else { return false };
    let declares = |statement: Node| {
        let is_its_name = statement.field("pattern").is_some_and(|pattern| pattern.text() == name.text());
        statement.kind() == "let_declaration" && is_its_name && statement.field("value").is_none()
    };
    assignment.lineage().flat_map(Node::children).any(declares)
}

fn empty_loop(grammar: Grammar, node: Node<'_>) -> Option<Mutation<'_>> {
    let parent = node.parent()?;
    let edit = match grammar {
        Grammar::Python | Grammar::Script => {
            let is_looped_over =
                is_one_of(parent, "for_statement for_in_statement for_in_clause") && is_field(node, "right");
            is_looped_over.then(|| Mutation::of(MutationKind::Statement, node, "[]"))?
        }
        Grammar::Go | Grammar::Rust => {
            let is_loop =
                parent.parent().is_some_and(|outer| is_one_of(outer, "for_statement for_expression while_expression"));
            // Go's bare `for` may be what ends its function.
            let is_bare = parent.previous_sibling().is_some_and(|before| before.kind() == "for");
            (node.kind() == "{" && parent.kind() == "block" && is_loop && !is_bare)
                .then(|| Mutation::of(MutationKind::Statement, node, "{ break;"))?
        }
    };
    Some(edit.saying("the loop does not run"))
}
