//! Rewrites macro calls, whose arguments the parser leaves as bare tokens, into code that it can read.

use std::collections::HashMap;
use std::ops::Range;

use ast_grep_language::SupportLang;
use regex::bytes::Captures;

use crate::review::search::Search;
use crate::reviewers::syntax::{MOST_BYTES, Node, Tree};

/// Takes the place of the `!` of a macro that is read as a function.
pub const MARK: &str = "__macro";
/// How deep macros are followed into each other.
const ROUNDS: usize = 4;
const SEPARATORS: [&str; 3] = [",", "=>", ";"];

static METAVARIABLE: Search = Search::new(&[], r"\$(\w+)");

/// Expands the file's own macros that make tests or assert, and turns `assert_eq!(a, b)` into `assert_eq__macro(a, b)`.
pub fn expand(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..ROUNDS {
        let replacements = replacements(&text);
        if replacements.is_empty() || replacements.iter().map(|(_, new)| new.len()).sum::<usize>() > MOST_BYTES {
            break;
        }
        text = replace(&text, 0..text.len(), replacements);
    }
    text
}

/// The stretches come in order, and lie within `whole`.
fn replace(text: &str, whole: Range<usize>, replacements: Vec<(Range<usize>, String)>) -> String {
    let mut replaced = String::new();
    let mut done = whole.start;
    for (bytes, new) in replacements {
        replaced.extend([&text[done..bytes.start], &new]);
        done = bytes.end;
    }
    replaced + &text[done..whole.end]
}

fn replacements(text: &str) -> Vec<(Range<usize>, String)> {
    let Some(tree) = Tree::parse(text, SupportLang::Rust) else { return Vec::new() };
    let mut definitions = HashMap::new();
    let mut replacements = Vec::new();
    for node in tree.nodes(text) {
        if node.kind() == "macro_definition" && (node.text().contains("assert") || node.text().contains("#[test]")) {
            definitions.extend(node.field("name").map(|name| (name.text(), node)));
        }
        let Some((name, tokens)) = node.field("macro").zip(node.operands().last()) else { continue };
        let name = name.text().rsplit("::").next().unwrap_or_default();
        let inside = tokens.text().get(1..tokens.text().len().saturating_sub(1)).unwrap_or_default();
        let new = match definitions.get(name) {
            Some(definition) => definition.operands().find_map(|rule| expansion(rule, &arguments(tokens))),
            // What follows the first argument is a pattern.
            None if name.ends_with("matches") => {
                arguments(tokens).first().map(|value| format!("assert{MARK}({value})"))
            }
            None if name == "format" || is_assertion(name) => Some(format!("{name}{MARK}({inside})")),
            None => None,
        };
        replacements.extend(new.map(|new| (node.range(), new)));
    }
    replacements
}

pub fn is_assertion(name: &str) -> bool {
    name.starts_with("assert") || name.starts_with("debug_assert")
}

fn arguments(tokens: Node<'_>) -> Vec<&str> {
    let children: Vec<_> = tokens.children().filter(|child| !child.is_comment()).collect();
    let inside = children.get(1..children.len().saturating_sub(1)).unwrap_or_default();
    let groups = inside.split(|token| SEPARATORS.contains(&token.text()));
    groups.filter_map(|group| tokens.source().get(group.first()?.range().start..group.last()?.range().end)).collect()
}

/// Knows patterns that list single arguments, and may end in a repetition.
fn expansion(rule: Node, arguments: &[&str]) -> Option<String> {
    let (pattern, body) = (rule.field("left")?, rule.field("right")?);
    let bindings = |node| Node::descendants(node).filter(|inner| inner.kind() == "token_binding_pattern");
    let name = |binding: Node| Some(binding.field("name")?.text().trim_start_matches('$').to_owned());
    let single = pattern.operands().filter(|part| part.kind() == "token_binding_pattern");
    let single: Vec<_> = single.filter_map(name).collect();
    let repeated: Vec<_> = bindings(pattern).filter_map(name).filter(|name| !single.contains(name)).collect();
    let (first, rest) = arguments.split_at_checked(single.len())?;
    if repeated.is_empty() && !rest.is_empty() {
        return None;
    }

    let values: HashMap<_, _> = single.iter().map(String::as_str).zip(first.iter().copied()).collect();
    let is_repetition = |node: &Node| node.kind() == "token_repetition";
    let outermost =
        body.descendants().filter(is_repetition).filter(|it| it.lineage().filter(is_repetition).count() == 1);
    let unrolled = outermost.map(|repetition| {
        let (inside, after) = repetition.text()[2..].rsplit_once(')').unwrap_or_default();
        let copies = rest
            .chunks(repeated.len().max(1))
            .map(|own| substitute(inside, &repeated.iter().map(String::as_str).zip(own.iter().copied()).collect()));
        (repetition.range(), copies.collect::<Vec<_>>().join(after.trim_end_matches(['*', '+', '?'])))
    });
    let inside = body.range().start + 1..body.range().end - 1;
    Some(substitute(&replace(body.source(), inside, unrolled.collect()), &values))
}

fn substitute(text: &str, values: &HashMap<&str, &str>) -> String {
    let replacement = |found: Captures| {
        let bytes = found.get(0)?.range();
        let value = values.get(&text[bytes.start + 1..bytes.end])?;
        Some((bytes, (*value).to_owned()))
    };
    replace(text, 0..text.len(), METAVARIABLE.captures(text).filter_map(replacement).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_that_makes_tests_is_expanded_with_its_repetition() {
        let definition = "macro_rules! check { ($name:ident, $text:expr, $($want:expr),*) => {\
                          #[test] fn $name() { let mut s = lex($text); $(assert_eq!(s.next(), $want);)* } }; }";
        let expanded = expand(&format!("{definition} check!(two, \"a, b\", Some(1), None);"));
        let expected = "#[test] fn two() { let mut s = lex(\"a, b\"); \
                        assert_eq__macro(s.next(), Some(1));assert_eq__macro(s.next(), None); } ;";
        assert_eq!(expanded.strip_prefix(definition).unwrap().trim(), expected);
    }
}
