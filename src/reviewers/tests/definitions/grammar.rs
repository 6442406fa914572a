//! How each language writes a test, a group of tests and an assertion.

use std::ops::Range;

use ast_grep_language::SupportLang;

use crate::review::languages::{self, Language};
use crate::review::search::{Search, after};
use crate::reviewers::syntax::Node;

static SCRIPT_TEST: Search = Search::new(&[], r"\A(?:[xf]?it|x?test|specify|t\.test)\b(?:\.\w+)*(?:\z|[(`])");
static SCRIPT_SUITE: Search = Search::new(&[], r"\A(?:[xf]?describe|suite|context)\b");
static SCRIPT_ASSERTION: Search = Search::new(
    &[],
    r"(?x) \A (?:(?:await|return)\s+)?
        (?: (?:\w+\.)?(?:expect|assert)\w*[.(<] | (?:t|is)\.(?:is|not|ok|true|false|like|throws|\w*[eE]qual|match|snapshot|same)
          | (?:ok|throws|rejects|match|\w*[eE]qual)\( | [^{]*\.should[.(] )",
);
static PYTHON_ASSERTION: Search =
    Search::new(&[], r"\A(?:assert\b|(?:await\s+)?[\w.]*assert\w*\(|with\s+[\w.]*(?:raises|warns|assert\w+)\()");
static GO_ASSERTION: Search =
    Search::new(&[], r"\A(?:\w+\.(?:Error|Fatal|Fail)(?:f|Now)?|(?:assert|require|is)\w*(?:\.\w+)?)\(");
static RUST_TEST: Search = Search::new(&[], r"\A#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Python,
    /// JavaScript and TypeScript.
    Script,
    Go,
    Rust,
}

pub struct TestNode<'a> {
    pub name: String,
    pub bytes: Range<usize>,
    /// The node whose children are its statements.
    pub body: Option<Node<'a>>,
}

impl Grammar {
    pub fn of(path: &str) -> Option<Self> {
        let language = Language::of(path)?;
        let known = [
            (&languages::PYTHON, Self::Python),
            (&languages::JAVASCRIPT, Self::Script),
            (&languages::GO, Self::Go),
            (&languages::RUST, Self::Rust),
        ];
        known.into_iter().find(|(known, _)| known.is_like(language)).map(|(_, grammar)| grammar)
    }

    pub fn syntax(self, path: &str) -> SupportLang {
        match self {
            Self::Python => SupportLang::Python,
            Self::Script if path.ends_with(".tsx") => SupportLang::Tsx,
            Self::Script if Language::of(path) == Some(&languages::TYPESCRIPT) => SupportLang::TypeScript,
            Self::Script => SupportLang::JavaScript,
            Self::Go => SupportLang::Go,
            Self::Rust => SupportLang::Rust,
        }
    }

    pub fn test(self, node: Node<'_>) -> Option<TestNode<'_>> {
        let named = |is_test: fn(&str) -> bool| {
            let name = node.field("name").map(Node::text).filter(|name| is_test(name))?;
            Some(TestNode { name: name.to_owned(), bytes: with_attributes(node), body: node.field("body") })
        };
        match (self, node.kind()) {
            (Self::Python, "function_definition") => named(|name| name.starts_with("test")),
            (Self::Script, "call_expression") => {
                let (name, function) = titled_call(node, &SCRIPT_TEST)?;
                let body = function.field("body").filter(|body| body.kind() == "statement_block");
                Some(TestNode { name, bytes: node.range(), body })
            }
            (Self::Go, "function_declaration") => {
                let test = named(|name| ["Test", "Example", "Fuzz"].iter().any(|start| name.starts_with(start)))?;
                let list = test.body?.operands().find(|child| child.kind() == "statement_list");
                Some(TestNode { body: list.or(test.body), ..test })
            }
            (Self::Rust, "function_item") if attributes(node).any(|it| RUST_TEST.is_in(it.text())) => named(|_| true),
            _ => None,
        }
    }

    /// The name of a class, a suite or a module.
    pub fn scope(self, node: Node) -> Option<String> {
        match (self, node.kind()) {
            (Self::Python, "class_definition") | (Self::Rust, "mod_item") => {
                Some(node.field("name")?.text().to_owned())
            }
            (Self::Script, "call_expression") => Some(titled_call(node, &SCRIPT_SUITE)?.0),
            _ => None,
        }
    }

    pub fn assertion(self, node: Node) -> Option<Range<usize>> {
        let start = || after(node.text(), 0, 200);
        let is_assertion = match (self, node.kind()) {
            (Self::Python, "assert_statement" | "expression_statement" | "with_statement") => {
                PYTHON_ASSERTION.is_in(start())
            }
            (Self::Script, "expression_statement" | "return_statement") => SCRIPT_ASSERTION.is_in(start()),
            (Self::Go, "expression_statement") if GO_ASSERTION.is_in(start()) => {
                // What is checked stands in the condition.
                let check = node.lineage().take(4).find(|outer| outer.kind() == "if_statement");
                return Some(check.unwrap_or(node).range());
            }
            (Self::Rust, "macro_invocation") => node.field("macro").is_some_and(|name| name.text().contains("assert")),
            _ => false,
        };
        is_assertion.then(|| node.range())
    }
}

/// The title and the function of a call such as `it("adds", () => {})`.
fn titled_call<'a>(call: Node<'a>, callee: &Search) -> Option<(String, Node<'a>)> {
    if !callee.is_in(after(call.field("function")?.text(), 0, 200)) {
        return None;
    }
    let arguments = call.field("arguments")?;
    let function = arguments.operands().filter(|argument| argument.kind().contains("function")).last()?;
    let title = arguments.operands().next().filter(|first| first.is_string()).map_or("", Node::text);
    let title = title.get(1..title.len().saturating_sub(1)).unwrap_or_default();
    Some((title.replace('\\', ""), function))
}

/// A Rust item's attributes, which the grammar keeps beside it. The nearest comes first.
pub fn attributes(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = std::iter::successors(item.previous_sibling(), |node| node.previous_sibling());
    let leading = before.take_while(|node| node.kind() == "attribute_item" || node.kind().ends_with("comment"));
    leading.filter(|node| node.kind() == "attribute_item")
}

/// A definition's bytes, with its decorators or attributes.
pub fn with_attributes(node: Node) -> Range<usize> {
    let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
    let first = decorated.or_else(|| attributes(node).last()).unwrap_or(node);
    first.range().start..node.range().end
}
