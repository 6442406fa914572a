//! Puts the recorder around the calls and operators in a file of tests.

use ast_grep_language::SupportLang;

use crate::review::search::is_among;
use crate::reviewers::behavior::script::program::quoted;
use crate::reviewers::behavior::script::recording::wrapped;
use crate::reviewers::syntax::{Node, Tree};

const OPERATORS: &str = "== != < <= > >= + - * / // % | & ^";
/// They belong to the runner, or look at their caller.
const LEFT_ALONE: [&str; 6] = ["self.assert", "pytest.", "mock.", "super", "locals", "isinstance"];

/// `runtime` is the recorder's folder.
pub fn with_recorder(text: &str, runtime: &str) -> Option<String> {
    let tree = Tree::parse(text, SupportLang::Python).filter(|tree| !tree.parsed.root_node().has_error())?;
    let is_heading = |node: &Node| {
        let is_docstring =
            node.is_string() || node.kind() == "expression_statement" && node.operands().all(Node::is_string);
        is_docstring || node.kind() == "future_import_statement"
    };
    let start = tree.root(text).operands().find(|statement| !is_heading(statement))?.range().start;
    let import = format!(
        "__import__('sys').path.append({}); \
         from reviewrun_record import callee as _reviewrun_callee, operand as _reviewrun_operand\n",
        quoted(runtime)
    );
    let mut stretches = vec![(start..start, "", import.as_str())];
    let mut closed_until = 0;
    for node in tree.nodes(text) {
        if node.range().start < closed_until {
            continue;
        }
        if is_among(node.kind(), "string type case_pattern") {
            closed_until = node.range().end;
        } else if let Some((inner, opening)) = site(node) {
            stretches.push((inner.range(), opening, ")"));
        }
    }
    Some(wrapped(text, &stretches))
}

/// What to wrap in this node, and in what.
fn site(node: Node<'_>) -> Option<(Node<'_>, &'static str)> {
    let operand = match (node.kind(), node.children().collect::<Vec<_>>().as_slice()) {
        ("call", [function, ..]) => {
            let is_left_alone = LEFT_ALONE.iter().any(|start| function.text().starts_with(start));
            return (!is_left_alone && !is_starred(*function)).then_some((*function, "_reviewrun_callee("));
        }
        ("subscript", [value, ..]) => *value,
        ("comparison_operator", [_, sign, right]) if sign.text().ends_with("in") => *right,
        ("comparison_operator" | "binary_operator", [left, sign, _]) if is_among(sign.text(), OPERATORS) => *left,
        _ => return None,
    };
    let may_be_an_object = is_among(operand.kind(), "identifier attribute call subscript") && !is_starred(operand);
    may_be_an_object.then_some((operand, "_reviewrun_operand("))
}

/// The grammar can take the star of `*f()` for a part of the function.
fn is_starred(node: Node) -> bool {
    node.text().starts_with('*')
}
