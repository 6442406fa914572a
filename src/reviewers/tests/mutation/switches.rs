//! Writes an edit beside the code that it edits, so that one build holds every mutant and a switch chooses.

use super::operators::{Mutation, MutationKind};
use super::values::cleared_name;
use crate::reviewers::probes::sites::{CALL, GO_ZERO, Wrap, code_range, is_function, is_one_of};
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::Grammar;

/// `None` if the edited code cannot be written on one line.
pub fn switch_for(grammar: Grammar, edit: &Mutation) -> Option<Wrap> {
    let code = edit.code;
    let is_statement = code.kind().ends_with("_statement");
    if code.kind() == "{" {
        return Some(wrap(code, String::new(), format!(" if {CALL} {{ break }};")));
    }
    if grammar == Grammar::Go {
        return go(edit);
    }
    let edited = edited(code, edit)?;
    let (before, after) = match grammar {
        Grammar::Python if edited == "pass" => (format!("(None if {CALL} else ("), "))"),
        Grammar::Python => (format!("(({edited}) if {CALL} else ("), "))"),
        Grammar::Script if is_statement => (format!("if ({CALL}) {{ {edited} }} else {{ "), " }"),
        Grammar::Script => (format!("({CALL} ? ({edited}) : ("), "))"),
        _ if is_statement => (format!("if {CALL} {{ {edited} }} else {{ "), " }"),
        _ => (format!("(if {CALL} {{ {edited} }} else {{ "), " })"),
    };
    Some(wrap(code, before, after.to_owned()))
}

/// Go has no conditional expression. Only a truth value can be switched in place, and all else by its statement.
fn go(edit: &Mutation) -> Option<Wrap> {
    let code = edit.code;
    if let Some(name) = cleared_name(edit) {
        return Some(wrap(code, String::new(), format!("; if {CALL} {{ {GO_ZERO}(&{name}) }}")));
    }
    let is_truth = matches!(
        edit.kind,
        MutationKind::Boundary | MutationKind::Logic | MutationKind::Equality | MutationKind::Condition
    );
    if is_truth || is_one_of(code, "true false") {
        return Some(wrap(code, format!("({CALL} && ({}) || !{CALL} && (", edited(code, edit)?), "))".to_owned()));
    }
    let statement = code.lineage().find(|outer| outer.parent().is_some_and(|list| list.kind() == "statement_list"))?;
    let edited = edited(statement, edit)?;
    match statement.kind() {
        "short_var_declaration" => {
            // The value is worked out a second time, when the new names are in scope.
            let value = statement.field("right")?;
            let is_used = |name: Node| value.descendants().any(|inner| inner.text() == name.text());
            let again = format!("; if {CALL} {{ {} }}", edited.replacen(":=", "=", 1));
            (!statement.field("left")?.operands().any(is_used)).then(|| wrap(statement, String::new(), again))
        }
        "return_statement"
        | "expression_statement"
        | "assignment_statement"
        | "inc_statement"
        | "dec_statement"
        | "continue_statement"
        | "send_statement" => Some(wrap(statement, format!("if {CALL} {{ {edited} }} else {{ "), " }".to_owned())),
        _ => None,
    }
}

fn wrap(code: Node, before: String, after: String) -> Wrap {
    Wrap { bytes: code_range(code), before, after }
}

/// The code with the edit, on one line.
fn edited(code: Node, edit: &Mutation) -> Option<String> {
    let (bytes, source) = (code_range(code), code.source());
    let text = [&source[bytes.start..edit.bytes.start], &edit.replacement, &source[edit.bytes.end..bytes.end]].concat();
    let needs_its_lines = |inner: Node| {
        let holds_lines =
            inner.is_string() || is_function(inner) || is_one_of(inner, "line_continuation token_tree jsx_text");
        inner.is_comment() || (holds_lines && inner.text().contains('\n'))
    };
    if text.contains('\n') && code.descendants().any(needs_its_lines) {
        return None;
    }
    Some(text.replace(['\r', '\n'], " "))
}
