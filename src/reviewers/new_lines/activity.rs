//! Tells, for each byte of a file, how far it takes part in the program.

use crate::review::languages::Language;
use crate::review::search::{Search, is_among};
use crate::reviewers::rules::language::FileCode;
use crate::reviewers::syntax::{Node, Tree};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum CodeActivity {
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

/// How far an item is looked for after its attribute, so that a file of nothing else does not cost its square.
const MOST_ATTRIBUTES: usize = 100;

/// What can start or end a stretch of several lines that is not code, besides an unpaired quote.
static DELIMITER: Search = Search::new(
    &[],
    r##"(?i)/\*|\*/|"""|'''|#"|"#|\\\s*$|<!--|-->|</?script|^#!|^\s*#\s*(?:if|el|endif)|if[\s(]*(?:false|0)\b|cfg\("##,
);
static MARKUP_COMMENT: Search = Search::new(&["<!--"], r"(?s)<!--.*?(?:-->|\z)");
/// Strings and line comments are matched so that a `/*` in one starts nothing.
static C_TOKEN: Search =
    Search::new(&[], r#"(?s:/\*.*?(?:\*/|\z))|//(?:\\\r?\n|.)*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#);
static DIRECTIVE: Search =
    Search::new(&["#"], r"(?m)^[ \t]*#[ \t]*(if|el|endif)(?:[ \t(]+(0|false)[ \t\r)]*(?:$|/[/*]))?");

pub fn has_delimiter(extension: &str, line: &str) -> bool {
    let is_unpaired = |quote: char| line.matches(quote).count() % 2 == 1;
    DELIMITER.is_in(line) || is_unpaired('`') || (extension == "rs" && is_unpaired('"'))
}

/// One value for each byte of the text.
pub fn activity(extension: &str, text: &str) -> Vec<CodeActivity> {
    let mut bytes = vec![CodeActivity::Text; text.len()];
    let is_c_like = Language::of(extension).is_some_and(|language| is_among(language.name, C_LIKE));
    let code = FileCode::of(extension, text);
    match code.as_ref().map(|code| (code, Tree::parse(&code.text, code.grammar))) {
        Some((code, Some(tree))) => mark_by_tree(&mut bytes, &tree, &code.text),
        _ if is_c_like => mark_by_tokens(&mut bytes, text),
        Some((_, None)) => bytes.fill(CodeActivity::Code),
        None => {}
    }
    if is_among(extension, MARKUP) {
        mark_markup(&mut bytes, text, code.as_ref().map_or("", |code| &code.text));
    }
    bytes
}

fn mark_by_tree(bytes: &mut [CodeActivity], tree: &Tree, code: &str) {
    bytes.fill(CodeActivity::Code);
    let mut off_until = 0;
    let mut next_disabled = None;
    for node in tree.nodes(code) {
        let range = node.range();
        if range.start < off_until {
            continue;
        }
        if node.is_comment() || next_disabled == Some(node.index) {
            off_until = range.end;
            bytes[range].fill(CodeActivity::Off);
        } else if node.is_string() {
            mark_string(bytes, node);
        } else if next_disabled.is_none_or(|disabled| disabled < node.index) {
            next_disabled = disabled_by(node).map(|disabled| disabled.index);
        }
    }
}

/// What is interpolated in it stays code.
fn mark_string(bytes: &mut [CodeActivity], string: Node) {
    let mut start = string.range().start;
    for interpolation in string.children().filter(|child| child.is_interpolation()) {
        bytes[start..interpolation.range().start].fill(CodeActivity::Text);
        start = interpolation.range().end;
    }
    bytes[start..string.range().end].fill(CodeActivity::Text);
}

/// The block of an `if` that is always false, or the item under such an attribute.
fn disabled_by(node: Node) -> Option<Node> {
    match node.kind() {
        "if_statement" | "if_expression" => {
            let condition = node.field("condition")?.text().trim_matches(['(', ' ', ')']);
            if matches!(condition, "false" | "False" | "0") { node.field("consequence") } else { None }
        }
        "attribute_item" if matches!(node.text(), "#[cfg(any())]" | "#[cfg(false)]") => node
            .later_siblings()
            .take(MOST_ATTRIBUTES)
            .find(|sibling| !sibling.is_comment() && sibling.kind() != "attribute_item"),
        _ => None,
    }
}

/// With no syntax tree: comments, and what `#if 0` leaves out.
fn mark_by_tokens(bytes: &mut [CodeActivity], text: &str) {
    bytes.fill(CodeActivity::Code);
    for token in C_TOKEN.ranges(text).filter(|token| text[token.start..].starts_with('/')) {
        bytes[token].fill(CodeActivity::Off);
    }
    let mut depth = 0_usize;
    // The depth and the start of the outermost branch that is disabled.
    let mut disabled = None;
    for directive in DIRECTIVE.captures(text) {
        let whole = directive.get_match();
        if bytes[whole.start()] == CodeActivity::Off {
            continue;
        }
        if &directive[1] == b"if" {
            depth += 1;
            if disabled.is_none() && directive.get(2).is_some() {
                disabled = Some((depth, whole.end()));
            }
            continue;
        }
        if let Some((_, start)) = disabled.take_if(|(its_depth, _)| *its_depth == depth) {
            bytes[start..whole.start()].fill(CodeActivity::Off);
        }
        if &directive[1] == b"endif" {
            depth = depth.saturating_sub(1);
        }
    }
}

/// `code` is the file with all but its scripts blanked out, or empty if it has none.
fn mark_markup(bytes: &mut [CodeActivity], text: &str, code: &str) {
    let is_markup = |offset: &usize| code.as_bytes().get(*offset) != text.as_bytes().get(*offset);
    for offset in (0..text.len()).filter(is_markup) {
        bytes[offset] = CodeActivity::Text;
    }
    for offset in MARKUP_COMMENT.ranges(text).flatten().filter(is_markup) {
        bytes[offset] = CodeActivity::Off;
    }
}
