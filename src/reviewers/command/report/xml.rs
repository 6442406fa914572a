//! Finds the XML in a program's output.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};

const NODES: u32 = 1_000_000;

static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\u{feff}?<\?xml\s[^>]*>").expect("the pattern is valid"));

/// Hands over each element of every document after any banner, so that `cat reports/*.xml` is a report too.
pub fn each_element(text: &str, roots: &[&str], visit: impl FnMut(Node) -> Result<(), String>) -> Result<(), String> {
    let banner: Vec<_> = text.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('<')).collect();
    let body = DECLARATION.replace_all(&text[banner.iter().map(|line| line.len()).sum()..], "");
    let joined = format!("<all>{}{body}</all>", "\n".repeat(banner.len()));
    let options = ParsingOptions { nodes_limit: NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&joined, options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => format!("has more than {NODES} XML nodes"),
        _ if body.contains("<!DOCTYPE") => "has a DTD, which is refused".to_owned(),
        _ => format!("is cut short or is not valid XML: {error}"),
    })?;
    let tops: Vec<_> = document.root_element().children().filter(Node::is_element).collect();
    if tops.is_empty() || !tops.iter().all(|&top| roots.iter().any(|root| is(top, root))) {
        return Err(format!("does not start with <{}>", roots.join("> or <")));
    }
    document.descendants().filter(Node::is_element).try_for_each(visit)
}

pub fn is(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let found = node.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name));
    found.map(|attribute| attribute.value()).filter(|value| !value.is_empty())
}

/// 0 if there is none.
pub fn line(node: Node) -> u32 {
    attribute(node, "line").and_then(|line| line.trim().parse().ok()).unwrap_or(0)
}
