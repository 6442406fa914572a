//! Code whose mutants nobody would write a test for: logging, messages, tuning and the like.

use std::ops::Range;

use crate::review::search::{Search, is_among};
use crate::reviewers::probes::sites::{is_function, is_one_of};
use crate::reviewers::syntax::Node;

static LOGGING: Search = Search::new(
    &[],
    r"(?xi) (?:\A|\.|::) _* (?:console|log|logs|logger|logging|slog|klog|tracing|warnings|metrics?|statsd|span) (?:\(\))? (?:\.|::)
          | \A (?:self\.|this\.)? _* (?:debug|trace|info|warn|warning|log|dbg|eprint|eprintln|deprecate) f? \z
          | \. (?:debug|warn|warning|logf) \z",
);
static UNREACHABLE: Search =
    Search::new(&[], r"\A(?:pass\z|\.\.\.\z|raise NotImplementedError|unreachable!|todo!|unimplemented!)");
static RAISES: Search = Search::new(
    &[],
    r"\A(?:raise \w|throw new |panic!?\(|(?:return )?Err\(|return (?:.*, )?(?:fmt\.Errorf|errors\.New)\()",
);
/// Go's way to let an error through.
static ERROR_PASSED_ON: Search = Search::new(&[], r"\Areturn (?:.*, )?(?:err|fmt\.Errorf\(.*\berr\))\z");
/// Calls that make a message, check an invariant, wait, free, lock or reserve.
static ARID_CALL: Search = Search::new(
    &[],
    r"(?x) \A (?: print | println | fmt\.Print\w* | fmt\.Errorf | errors\.\w+ | panic | (?:debug_)?assert\w* | invariant
                | Err | bail | anyhow | ensure | unreachable | make | drop | super | super\(.*\)\.__init__ ) \z
         | (?:\A|\.|::) (?: [A-Z]\w*(?:Error|Exception|Warning) | Error\.captureStackTrace | [sS]leep | [cC]lose | [fF]lush
                | R?(?:Lock|Unlock) | Helper | Grow | with_capacity | reserve\w* | shrink_to_fit | clearTimeout | unref
                | Object\.freeze | [eE]xit | map_err | with_context | context ) \z
         | \A (?:new\ )? Error \z",
);
static ARID_CONDITION: Search = Search::new(
    &[],
    r"TYPE_CHECKING|sys\.version_info|sys\.platform|os\.name|process\.platform|NODE_ENV|runtime\.GOOS|cfg!|(?i:\b_*(?:debug|verbose)\b|cache)",
);
static ARID_NAME: Search = Search::new(
    &[],
    r"(?i)(?:\A|[._ ])(?:\w*msg|\w*message|help|hint|logger|stacklevel|\w*cache\w*)(?:\[.*\])?\z|\A_\z",
);
/// They describe a value to people, or only tune speed.
const ARID_FUNCTIONS: &str = "__repr__ __del__ __hash__ Error GoString size_hint";
const BLOCKS: &str = "block statement_block statement_list";
const ASSIGNMENTS: &str = "assignment augmented_assignment assignment_expression augmented_assignment_expression \
                           assignment_statement short_var_declaration variable_declarator let_declaration";

/// Whether it matters little that no test runs this statement.
pub fn is_unremarkable(statement: Node) -> bool {
    let is_logging = callee(statement).is_some_and(|callee| LOGGING.is_in(callee));
    is_logging || UNREACHABLE.is_in(statement.text()) || ERROR_PASSED_ON.is_in(statement.text())
}

/// Whether neither it nor anything inside it is worth a mutant.
pub fn is_arid(node: Node) -> bool {
    let whole = "raise_statement throw_statement assert_statement defer_statement import_statement \
                 import_from_statement break_statement break_expression decorator";
    let is_named_so = |field: &str| node.field(field).is_some_and(|name| ARID_NAME.is_in(name.text()));
    match node.kind() {
        _ if is_one_of(node, whole) => true,
        _ if is_one_of(node, ASSIGNMENTS) && (prepares_an_error(node) || is_a_placeholder(node)) => true,
        "function_definition" | "method_declaration" | "function_item" => {
            node.field("name").is_some_and(|name| is_among(name.text(), ARID_FUNCTIONS))
        }
        "impl_item" => {
            let ends_with = |field: &str, end: &str| node.field(field).is_some_and(|name| name.text().ends_with(end));
            ends_with("trait", "Debug") || ends_with("trait", "Display") && ends_with("type", "Error")
        }
        "if_statement" | "if_expression" => is_arid_branch(node),
        "assignment" | "assignment_expression" | "assignment_statement" | "short_var_declaration" => {
            let is_a_reset =
                node.field("right").is_some_and(|value| ["None", "null", "nil", "undefined"].contains(&value.text()));
            is_a_reset || is_named_so("left") || node.field("right").is_some_and(is_arid_call)
        }
        "variable_declarator" | "keyword_argument" => {
            is_named_so("name") || node.field("value").is_some_and(is_arid_call)
        }
        "let_declaration" => is_named_so("pattern") || node.field("value").is_some_and(is_arid_call),
        "pair" => is_named_so("key"),
        "expression_statement" | "lexical_declaration" | "variable_declaration" => {
            is_unremarkable(node) || node.operands().all(is_arid)
        }
        "return_statement" | "return_expression" => is_unremarkable(node) || node.operands().any(is_arid_call),
        _ => node.text() == "Ok(())" || is_arid_call(node) || (node.kind() == "pass_statement"),
    }
}

/// Its block ends by raising an error, so it most likely makes that error's text.
fn prepares_an_error(assignment: Node) -> bool {
    let Some(block) = assignment.lineage().find(|outer| is_one_of(*outer, BLOCKS)) else { return false };
    let is_a_whole_body = block.lineage().find(|outer| !is_one_of(*outer, BLOCKS)).is_some_and(is_function);
    !is_a_whole_body && statements(block).last().is_some_and(|last| RAISES.is_in(last.text()))
}

/// It gives a variable an empty first value, which a later line replaces.
fn is_a_placeholder(assignment: Node) -> bool {
    let is_empty = assigned(assignment).is_some_and(|(_, value)| is_among(value, "\"\" '' 0 -1"));
    let Some(function) = assignment.lineage().find(|outer| is_empty && is_function(*outer)) else { return false };
    let name = assigned(assignment).map_or("", |(name, _)| name);
    let (before, after) =
        (function.range().start..assignment.range().start, assignment.range().end..function.range().end);
    let start = format!("{name} = ");
    let values =
        |bytes: Range<usize>| assignment.source()[bytes].lines().filter_map(|line| line.trim().strip_prefix(&start));
    // A sum's first value matters.
    let builds_on_it =
        |value: &str| value.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name);
    values(before).next().is_none() && values(after).next().is_some_and(|value| !builds_on_it(value))
}

fn assigned(assignment: Node<'_>) -> Option<(&str, &str)> {
    let name = assignment.field("left").or(assignment.field("name")).or(assignment.field("pattern"))?;
    Some((name.text(), assignment.field("right").or(assignment.field("value"))?.text()))
}

fn is_arid_call(node: Node) -> bool {
    callee(node).is_some_and(|callee| LOGGING.is_in(callee) || ARID_CALL.is_in(callee))
}

/// It depends on the platform or on a switch for debugging, or it only logs.
fn is_arid_branch(branch: Node) -> bool {
    if branch.field("condition").is_some_and(|condition| ARID_CONDITION.is_in(condition.text())) {
        return true;
    }
    let is_logging = |statement: Node| callee(statement).is_some_and(|callee| LOGGING.is_in(callee));
    let only_logs = branch.field("consequence").is_some_and(|body| statements(body).into_iter().all(is_logging));
    only_logs && branch.field("alternative").is_none()
}

/// Those of a block, or else the node itself.
pub fn statements(body: Node<'_>) -> Vec<Node<'_>> {
    if is_one_of(body, BLOCKS) {
        return body.operands().flat_map(statements).collect();
    }
    vec![body]
}

/// What a call calls, or a statement that is only a call.
fn callee(node: Node<'_>) -> Option<&str> {
    match node.kind() {
        "call" | "call_expression" => Some(node.field("function")?.text()),
        "new_expression" => Some(node.field("constructor")?.text()),
        "macro_invocation" => Some(node.field("macro")?.text()),
        "expression_statement" | "await" | "await_expression" | "try_expression" => callee(node.operands().next()?),
        "expression_list" => callee(node.operands().last()?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use ast_grep_language::SupportLang::{self, Go, Python};

    use super::*;
    use crate::reviewers::syntax::Tree;

    fn arid_assignments(language: SupportLang, text: &str) -> Vec<String> {
        let tree = Tree::parse(text, language).unwrap();
        let arid = tree.nodes(text).filter(|node| is_one_of(*node, ASSIGNMENTS) && is_arid(*node));
        arid.map(|node| node.text().to_owned()).collect()
    }

    #[test]
    fn an_errors_text_and_a_placeholder_are_arid() {
        let python = "def f(a):\n  name = ''\n  count = 0\n  if a:\n    name = a\n    count += 1\n  if not name:\n    \
                      keys = sorted(a)\n    raise KeyError(keys)\n  name = ''\n  last = a\n  raise Stop(last)\n";
        assert_eq!(arid_assignments(Python, python), ["name = ''", "keys = sorted(a)"]);
        let go = "package p\nfunc f(a int) error {\n\tat := -1\n\tif a > 0 {\n\t\tat = a\n\t}\n\tif at > 9 {\n\t\t\
                  over := at - 9\n\t\treturn fmt.Errorf(\"%d\", over)\n\t}\n\tb := a\n\treturn errors.New(b)\n}\n";
        assert_eq!(arid_assignments(Go, go), ["at := -1", "over := at - 9"]);
    }
}
