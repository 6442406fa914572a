//! The calls that a function's documentation spells out.

use ast_grep_language::SupportLang;

use crate::reviewers::behavior::tokens::literal_of;
use crate::reviewers::behavior::value::{Arguments, Collection, TableKind, Value};
use crate::reviewers::syntax::{Node, Tree};

const MOST_EXAMPLES: usize = 30;
const DEEPEST: usize = 20;

/// The arguments of each call of `name` that is given only literals.
pub fn of(documentation: &str, name: &str, grammar: SupportLang) -> Vec<Arguments> {
    let opening = format!("{name}(");
    let parse = |(start, _): (usize, _)| {
        let call = format!("f{}", balanced(&documentation[start + name.len()..])?);
        let tree = Tree::parse(&call, grammar).filter(|tree| tree.depth <= DEEPEST)?;
        arguments(tree.nodes(&call).find_map(|node| node.field("arguments"))?)
    };
    documentation.match_indices(&opening).take(MOST_EXAMPLES).filter_map(parse).collect()
}

/// Up to the parenthesis that closes the first, on one line.
fn balanced(text: &str) -> Option<&str> {
    let (mut depth, mut quote) = (0, None);
    let end = text.lines().next()?.find(|character| {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    text.get(..=end)
}

fn arguments(list: Node) -> Option<Arguments> {
    let mut arguments = Arguments::default();
    for node in list.operands() {
        match node.field("name").zip(node.field("value")) {
            Some((name, given)) => arguments.named.push((name.text().to_owned(), value(given)?)),
            None => arguments.positional.push(value(node)?),
        }
    }
    Some(arguments).filter(|arguments| arguments.values().next().is_some())
}

fn value(node: Node) -> Option<Value> {
    let items = |kind| Some(Value::Items(kind, node.operands().map(value).collect::<Option<_>>()?));
    let pair = |pair: Node| {
        let key = pair.field("key")?;
        let key = if key.kind() == "property_identifier" { Value::text(key.text()) } else { value(key)? };
        Some((key, value(pair.field("value")?)?))
    };
    match node.kind() {
        "list" | "array" => items(Collection::List),
        "tuple" => items(Collection::Tuple),
        "set" => items(Collection::Set),
        "dictionary" | "object" => {
            Some(Value::Pairs(TableKind::Dict, node.operands().map(pair).collect::<Option<_>>()?))
        }
        "none" | "null" | "undefined" => Some(Value::Code(node.text().to_owned())),
        "unary_operator" | "unary_expression" => super::hints::of_default(node.text()),
        _ => literal_of(node),
    }
}
