//! Tells, for each byte of a file, how far it takes part in the program.

use crate::review::languages::Language;
use crate::review::search::{Search, is_among};
use crate::reviewers::rules::language::Code;
use crate::reviewers::syntax::{Node, Tree};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Activity {
    /// A comment, or a block under a condition that is always false.
    Off,
    /// A string, markup, or a file that is no program.
    Text,
    Code,
}

/// Extensions of files that have `<!-- -->` comments.
const MARKUP: &str = "vue svelte html htm xml";
/// Languages that have `/* */` comments.
const C_LIKE: &str = "javascript typescript go rust java c c# kotlin scala groovy swift dart php sql terraform";

/// What can start or end a stretch of several lines that is not code, besides an unpaired quote.
static DELIMITER: Search = Search::new(
    &[],
    r##"(?i)/\*|\*/|"""|'''|#"|"#|\\\s*$|<!--|-->|</?script|^#!|^\s*#\s*(?:if|el|endif)|if[\s(]*(?:false|0)\b|cfg\("##,
);
static MARKUP_COMMENT: Search = Search::new(&["<!--"], r"(?s)<!--.*?(?:-->|\z)");
/// Strings and line comments are matched so that a `/*` in one starts nothing.
static C_TOKEN: Search =
    Search::new(&[], r#"(?s:/\*.*?(?:\*/|\z))|//(?:\\\r?\n|.)*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#);
static DIRECTIVE: Search = Search::new(&["#"], r"(?m)^[ \t]*#[ \t]*(if|el|endif)(?:[ \t(]+(0|false)\b)?");

pub fn has_delimiter(extension: &str, line: &str) -> bool {
    let is_unpaired = |quote: char| line.matches(quote).count() % 2 == 1;
    DELIMITER.is_in(line) || is_unpaired('`') || (extension == "rs" && is_unpaired('"'))
}

/// One value for each byte of the text.
pub fn activity(extension: &str, text: &str) -> Vec<Activity> {
    let mut bytes = vec![Activity::Text; text.len()];
    let is_c_like = Language::of(extension).is_some_and(|language| is_among(language.name, C_LIKE));
    let code = Code::of(extension, text);
    match code.as_ref().map(|code| (code, Tree::parse(&code.text, code.grammar))) {
        Some((code, Some(tree))) => mark_by_tree(&mut bytes, &tree, &code.text),
        _ if is_c_like => mark_by_tokens(&mut bytes, text),
        Some((_, None)) => bytes.fill(Activity::Code),
        None => {}
    }
    if is_among(extension, MARKUP) {
        mark_markup(&mut bytes, text, code.as_ref().map_or("", |code| &code.text));
    }
    bytes
}

fn mark_by_tree(bytes: &mut [Activity], tree: &Tree, code: &str) {
    bytes.fill(Activity::Code);
    let mut off_until = 0;
    let mut follows_false_attribute = false;
    for node in tree.nodes(code) {
        let range = node.range();
        if range.start < off_until {
            continue;
        }
        let is_false_attribute =
            node.kind() == "attribute_item" && matches!(node.text(), "#[cfg(any())]" | "#[cfg(false)]");
        if node.is_comment() || is_under_false_condition(node) || is_false_attribute || follows_false_attribute {
            off_until = range.end;
            bytes[range].fill(Activity::Off);
            // An attribute applies to the next item, past comments and other attributes.
            let is_item = !node.is_comment() && node.kind() != "attribute_item";
            follows_false_attribute = is_false_attribute || (follows_false_attribute && !is_item);
        } else if node.is_string() {
            bytes[range].fill(Activity::Text);
        } else if node.is_interpolation() {
            bytes[range].fill(Activity::Code);
        }
    }
}

fn is_under_false_condition(node: Node) -> bool {
    let Some(parent) = node.parent().filter(|parent| matches!(parent.kind(), "if_statement" | "if_expression")) else {
        return false;
    };
    let is_false = |condition: Node| matches!(condition.text().trim_matches(['(', ' ', ')']), "false" | "False" | "0");
    parent.field("condition").is_some_and(is_false)
        && parent.field("consequence").is_some_and(|block| block.index == node.index)
}

/// With no syntax tree: comments, and what `#if 0` leaves out.
fn mark_by_tokens(bytes: &mut [Activity], text: &str) {
    bytes.fill(Activity::Code);
    for token in C_TOKEN.ranges(text).filter(|token| text[token.start..].starts_with('/')) {
        bytes[token].fill(Activity::Off);
    }
    // For each `#if` that is open, where its disabled branch starts.
    let mut open: Vec<Option<usize>> = Vec::new();
    let mut disabled = Vec::new();
    for directive in DIRECTIVE.captures(text).filter(|directive| bytes[directive.get_match().start()] == Activity::Code)
    {
        let whole = directive.get_match();
        if &directive[1] != b"if" {
            disabled.extend(open.pop().flatten().map(|start| start..whole.start()));
        }
        if &directive[1] != b"endif" {
            open.push(directive.get(2).map(|_| whole.end()));
        }
    }
    for branch in disabled {
        bytes[branch].fill(Activity::Off);
    }
}

/// `code` is the file with all but its scripts blanked out, or empty if it has none.
fn mark_markup(bytes: &mut [Activity], text: &str, code: &str) {
    let is_markup = |offset: &usize| code.as_bytes().get(*offset) != text.as_bytes().get(*offset);
    for offset in (0..text.len()).filter(is_markup) {
        bytes[offset] = Activity::Text;
    }
    for offset in MARKUP_COMMENT.ranges(text).flatten().filter(is_markup) {
        bytes[offset] = Activity::Off;
    }
}
