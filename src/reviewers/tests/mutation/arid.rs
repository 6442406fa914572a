//! Code whose mutants nobody would write a test for: logging, messages, tuning and the like.

use crate::review::search::Search;
use crate::reviewers::probes::sites::is_one_of;
use crate::reviewers::syntax::Node;

static LOGGING: Search = Search::new(
    &[],
    r"(?xi) (?:\A|\.|::) _* (?:console|log|logs|logger|logging|slog|klog|tracing|warnings|metrics?|statsd|span) (?:\(\))? (?:\.|::)
          | \A (?:self\.|this\.)? _* (?:debug|trace|info|warn|warning|log|dbg|eprint|eprintln|deprecate) f? \z
          | \. (?:debug|warn|warning|logf) \z",
);
static UNREACHABLE: Search =
    Search::new(&[], r"\A(?:pass\z|\.\.\.\z|raise NotImplementedError|unreachable!|todo!|unimplemented!)");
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
    r"TYPE_CHECKING|sys\.version_info|sys\.platform|os\.name|process\.platform|NODE_ENV|runtime\.GOOS|cfg!|(?i:\b_*(?:debug|verbose)\b)",
);
static ARID_NAME: Search =
    Search::new(&[], r"(?i)(?:\A|[._ ])(?:msg|message|help|hint|logger|stacklevel|\w*cache\w*)(?:\[.*\])?\z|\A_\z");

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
        "function_definition" => node.field("name").is_some_and(|name| ["__repr__", "__del__"].contains(&name.text())),
        "impl_item" => node.field("trait").is_some_and(|name| name.text().ends_with("Debug")),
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
    if is_one_of(body, "block statement_block statement_list") {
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
