//! Reads an expression that builds a string: by `+`, interpolation, a format call or a builder.

use std::collections::HashSet;
use std::ops::Range;

use crate::review::search::{Search, after, before, is_among, words};
use crate::reviewers::syntax::Node;

static PERCENT_FIELD: Search = Search::new(&["%"], r"%%|%(?:\((\w+)\)|\[?\d+[\]$])?[-+#0-9.]*[a-zA-Z]");
static BRACE_FIELD: Search = Search::new(&["{"], r"\{\{|\{(\w*)[^{}]*\}");
static HARMLESS: Search = Search::new(
    &[],
    r"(?x) ^&?(?:\w+(?:\.|::))*_*[A-Z][A-Z0-9_]+$ | ^-?[\d.]+$ | ^__(?:dirname|filename|file__)$
    | ^(?:int|float|len|Number|parseInt|parseFloat|Integer\.\w+|Long\.\w+|strconv\.(?:Itoa|FormatInt))\(
    | ^[\w.:&]*(?i:quote|escape|sanitize)\w*\( | \.(?:length|len\(\)|size\(\))$",
);
/// These sound like escaping, and do the opposite.
static UNESCAPED: Search = Search::new(&[], r"^[\w.:&]*(?i:un(?:quote|escape))\w*\(");
const MOST_NESTED_FORMATS: usize = 8;

/// A piece of a built string, as bytes of the file.
#[derive(Clone, Debug)]
pub enum StringPart {
    Text(Range<usize>),
    Value(Range<usize>),
    /// A constant, a number, or something that was escaped.
    Harmless(Range<usize>),
}

enum Operation<'a> {
    Join(Vec<Node<'a>>),
    /// The values are `arguments`' children after the template, or `arguments` itself if that is no list.
    Format {
        template: Node<'a>,
        arguments: Node<'a>,
        fields: &'static Search,
    },
}

/// The whole expression that builds on this string literal. `None` if it was `seen` from another literal.
pub fn outermost<'a>(literal: Node<'a>, seen: &mut HashSet<u32>) -> Option<Node<'a>> {
    let mut node = literal;
    loop {
        let builds_on_node = |outer: &Node| match operation(*outer) {
            Some(Operation::Join(operands)) => operands.iter().any(|operand| operand.index == node.index),
            Some(Operation::Format { template, .. }) => template.index == node.index,
            None => false,
        };
        if node.parent().is_some_and(|parent| parent.kind() == "concatenated_string" && seen.contains(&parent.index)) {
            return None;
        }
        // An argument list or a method's name may stand between an operand and its operation.
        let Some(outer) = node.lineage().skip(1).take(2).find(builds_on_node) else { return Some(node) };
        node = seen.insert(outer.index).then_some(outer)?;
    }
}

/// The pieces of the string, in order. An expression that builds none is one value.
pub fn parts(expression: Node) -> Vec<StringPart> {
    parts_within(expression, MOST_NESTED_FORMATS)
}

/// Whether the expression's names say that it comes from outside the program.
pub fn names_input(expression: &str) -> bool {
    let is_input = |word: &String| is_among(word, "req request input argv params form search sort filter");
    words(after(expression, 0, 200)).iter().any(is_input)
}

fn parts_within(expression: Node, formats_left: usize) -> Vec<StringPart> {
    let (mut parts, mut pending) = (Vec::new(), vec![expression]);
    while let Some(node) = pending.pop() {
        match operation(node) {
            Some(Operation::Join(operands)) => pending.extend(operands.into_iter().rev()),
            Some(Operation::Format { template, arguments, fields }) if formats_left > 0 => {
                let values = values(arguments, template);
                parts.extend(fill(parts_within(template, formats_left - 1), fields, &values, node.source()));
            }
            _ if node.is_string() => parts.extend(literal_parts(node)),
            _ if is_choice_of_literals(node) => parts.push(StringPart::Harmless(node.range())),
            _ => parts.push(value(node.source(), node.range())),
        }
    }
    parts
}

fn value(source: &str, range: Range<usize>) -> StringPart {
    let text = &source[range.clone()];
    let is_literal =
        text.len() > 1 && ['"', '\''].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    if is_literal || is_harmless(text) { StringPart::Harmless(range) } else { StringPart::Value(range) }
}

/// Whether the expression reads as a constant, a number, or something that was escaped.
pub fn is_harmless(expression: &str) -> bool {
    let start = after(expression, 0, 200);
    HARMLESS.is_in(start) && !UNESCAPED.is_in(start)
}

fn is_choice_of_literals(node: Node) -> bool {
    let is_plain = |operand: &Node| operand.is_string() && !operand.children().any(Node::is_interpolation);
    matches!(node.kind(), "ternary_expression" | "conditional_expression")
        && node.operands().filter(is_plain).count() == 2
}

fn literal_parts(literal: Node) -> impl Iterator<Item = StringPart> {
    literal.operands().filter(|child| !matches!(child.kind(), "string_start" | "string_end")).map(|child| {
        match child.operands().next().filter(|_| child.is_interpolation()) {
            Some(inner) if is_choice_of_literals(inner) => StringPart::Harmless(inner.range()),
            Some(inner) if child.text().ends_with(":d}") => StringPart::Harmless(inner.range()),
            Some(inner) => value(inner.source(), inner.range()),
            None => StringPart::Text(child.range()),
        }
    })
}

fn operation(node: Node) -> Option<Operation> {
    match node.kind() {
        "parenthesized_expression" | "concatenated_string" => Some(Operation::Join(node.operands().collect())),
        "reference_expression" => Some(Operation::Join(vec![node.field("value")?])),
        "binary_expression" | "binary_operator" => {
            let (left, right) = (node.field("left")?, node.field("right")?);
            match node.field("operator")?.kind() {
                "+" => Some(Operation::Join(vec![left, right])),
                "%" if is_text(left) => {
                    Some(Operation::Format { template: left, arguments: right, fields: &PERCENT_FIELD })
                }
                _ => None,
            }
        }
        "macro_invocation" => {
            let arguments = node.children().last()?;
            operation(arguments).map(|_| Operation::Join(vec![arguments]))
        }
        // Inside another macro there is no `macro_invocation`, only tokens.
        "token_tree" if before(node.source(), node.range().start, 7) == "format!" => {
            Some(Operation::Format { template: node.operands().next()?, arguments: node, fields: &BRACE_FIELD })
        }
        "call" | "call_expression" | "method_invocation" => call(node),
        _ => None,
    }
}

fn is_text(node: Node) -> bool {
    node.is_string() || matches!(node.kind(), "concatenated_string" | "parenthesized_expression")
}

fn call(node: Node) -> Option<Operation> {
    let arguments = node.field("arguments")?;
    let (receiver, name) = match node.field("function") {
        Some(callee) => (callee.operands().next(), callee.operands().last().unwrap_or(callee)),
        None => (node.field("object"), node.field("name")?),
    };
    let (receiver, first) = (receiver?, arguments.operands().next());
    let format = |template, fields| Some(Operation::Format { template, arguments, fields });
    match name.text() {
        "format" if is_text(receiver) => format(receiver, &BRACE_FIELD),
        "formatted" => format(receiver, &PERCENT_FIELD),
        "format" if receiver.text() == "MessageFormat" => format(first?, &BRACE_FIELD),
        "format" | "Sprintf" | "Fprintf" if is_among(receiver.text(), "String fmt util") => {
            let is_template = |argument: &Node| is_text(*argument) || argument.kind() == "binary_expression";
            format(arguments.operands().take(2).find(is_template)?, &PERCENT_FIELD)
        }
        "append" | "concat" => Some(Operation::Join(vec![receiver, first?])),
        "from" if receiver.text() == "String" => Some(Operation::Join(vec![first?])),
        "to_string" | "to_owned" | "as_str" | "strip" | "trim" if is_text(receiver) => {
            Some(Operation::Join(vec![receiver]))
        }
        _ => None,
    }
}

/// Split at commas, since a macro's arguments are loose tokens.
fn values(arguments: Node, template: Node) -> Vec<Range<usize>> {
    if !matches!(arguments.kind(), "arguments" | "argument_list" | "tuple" | "token_tree") {
        return vec![arguments.range()];
    }
    let tokens: Vec<_> = arguments.children().filter(|token| token.range().start >= template.range().end).collect();
    let each = tokens.split(|token| matches!(token.kind(), "," | "(" | ")"));
    each.filter_map(|tokens| Some(tokens.first()?.range().start..tokens.last()?.range().end)).collect()
}

/// Puts the values in the place of the template's fields.
fn fill(template: Vec<StringPart>, fields: &Search, values: &[Range<usize>], source: &str) -> Vec<StringPart> {
    let (mut parts, mut in_order) = (Vec::new(), values.iter().cloned());
    let by_name = |name: &str| {
        if let Ok(position) = name.parse::<usize>() {
            return values.get(position).cloned();
        }
        values.iter().take(64).find_map(|range| {
            let given = source[range.clone()].strip_prefix(name)?.trim_start().strip_prefix('=')?.trim_start();
            Some(range.end - given.len()..range.end)
        })
    };
    for part in template {
        let StringPart::Text(text) = part else {
            parts.push(part);
            continue;
        };
        let shift = |range: Range<usize>| text.start + range.start..text.start + range.end;
        let mut done = text.start;
        for found in fields.captures(&source[text.clone()]) {
            let field = shift(found.get_match().range());
            if matches!(&source[field.clone()], "%%" | "{{") {
                continue;
            }
            let given = match found.get(1).map(|name| shift(name.range())).filter(|name| !name.is_empty()) {
                Some(name) => by_name(&source[name.clone()]).unwrap_or(name),
                None => in_order.next().unwrap_or(field.clone()),
            };
            let is_number = source[field.clone()].ends_with(['d', 'f']);
            parts.push(StringPart::Text(done..field.start));
            parts.push(if is_number { StringPart::Harmless(given) } else { value(source, given) });
            done = field.end;
        }
        parts.push(StringPart::Text(done..text.end));
    }
    parts
}
