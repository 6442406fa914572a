//! Shell commands built from values.

use std::ops::Range;

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after};
use crate::reviewers::rules::built::{StringPart, names_input, parts};
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::origin::Origins;
use crate::reviewers::rules::scan::Scan;
use crate::reviewers::syntax::Node;

pub static RULE: Builtin = Builtin {
    id: "shell-concatenation",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "A shell command built from a value",
    why: "A value that holds `;` or `$(...)` runs commands of its own.",
    suggestion: "Run the program directly, with its arguments as a list.",
    example_file: "app.py",
    bad: r#"os.system("tar xf " + name)"#,
    good: r#"subprocess.run(["tar", "xf", name], check=True)"#,
    check,
};

// Each ends where the command starts.
static SCRIPT_CALL: Search = Search::new(
    &["exec"],
    r#"(?m)(?:(?:^|[^.\w$])|\b(?:child_?[pP]rocess|cp|shell|shelljs)(?:["']\))?\.)exec(?:Sync|Async)?\(\s*"#,
);
static PYTHON_CALL: Search =
    Search::new(&["os.system", "os.popen", "output("], r"\b(?:os\.(?:system|popen)|get(?:status)?output)\(\s*");
static JAVA_CALL: Search = Search::new(&[".exec("], r"(?:getRuntime\(\)|\bruntime)\s*\.exec\(\s*");
static SHELL_FLAG: Search = Search::new(
    &["-c\"", "-c'", "/c\"", "/C\""],
    r#"\b(?:(?:ba|z|da)?sh|cmd(?:\.exe)?)["'][\s,)]*(?:\.args?\(&?)?\[?["'](?:-c|/[cC])["'](?:,|\)\s*\.arg\()\s*&?"#,
);
/// These use a shell only when asked to.
static PROCESS_CALL: Search =
    Search::new(&["shell"], r"\b(?:run|call|check_call|check_output|Popen|spawn|spawnSync|execFile|execFileSync)\(\s*");
static WITH_SHELL: Search = Search::new(&["shell"], r"\bshell\s*(?:=\s*True|:\s*true)");
/// How far back, in syntax nodes, the assignment of a variable is sought.
const NODES_SEARCHED: usize = 300;

fn check(scan: &Scan) {
    let code = scan.code();
    let origins = Origins::new(scan);
    let always = match scan.file.language() {
        Some(RuleLanguage::JavaScript | RuleLanguage::TypeScript) => Some(&SCRIPT_CALL),
        Some(RuleLanguage::Python) => Some(&PYTHON_CALL),
        Some(RuleLanguage::Java) => Some(&JAVA_CALL),
        _ => None,
    };
    for call in always.into_iter().chain([&SHELL_FLAG]).flat_map(|search| search.ranges(code)) {
        if let Some(command) = argument(scan, &call) {
            check_command(scan, &origins, command, call.end..call.end);
        }
    }
    if !WITH_SHELL.is_in(code) {
        return;
    }
    for command in PROCESS_CALL.ranges(code).filter_map(|call| argument(scan, &call)) {
        let (end, list_end) = (command.range().end, command.parent().map_or(0, |list| list.range().end));
        if let Some(option) = WITH_SHELL.ranges(after(code, end, list_end.saturating_sub(end).min(2000))).next() {
            check_command(scan, &origins, command, end + option.start..end + option.end);
        }
    }
}

/// The expression that starts where `call` ends.
fn argument<'a>(scan: &Scan<'a>, call: &Range<usize>) -> Option<Node<'a>> {
    let punctuation = call.start + scan.code()[call.clone()].rfind(['(', ','])?;
    scan.code_at(&(punctuation..call.end))?;
    let starts_there = |node: &Node| node.range().start == call.end;
    scan.file.node_at(call.end)?.lineage().take(NODES_SEARCHED).take_while(starts_there).last()
}

fn check_command(scan: &Scan, origins: &Origins, command: Node, shell: Range<usize>) {
    let parts = parts(assigned_to(command).unwrap_or(command));
    let is_built = parts.iter().any(|part| matches!(part, StringPart::Text(_)));
    for part in parts {
        match part {
            StringPart::Value(value) if origins.is_closed(&value) => {
                scan.dismiss(&value, "the value is a number, or text from this file");
            }
            StringPart::Value(value) if is_built || names_input(&scan.code()[value.clone()]) => {
                scan.report(
                    &[value, shell.clone()],
                    "a shell command is built from a value, which allows command injection",
                );
            }
            StringPart::Harmless(value) => scan.dismiss(&value, "the value is a constant, a number or escaped"),
            StringPart::Value(_) | StringPart::Text(_) => {}
        }
    }
}

/// What was last assigned to the variable, if that is close by.
fn assigned_to(variable: Node) -> Option<Node> {
    let earlier = variable.earlier().take(if variable.kind() == "identifier" { NODES_SEARCHED } else { 0 });
    let assignments =
        earlier.filter(|node| node.range().end <= variable.range().start).filter_map(|node| match node.kind() {
            "variable_declarator" => node.field("name").zip(node.field("value")),
            "let_declaration" => node.field("pattern").zip(node.field("value")),
            "assignment" | "assignment_expression" => node.field("left").zip(node.field("right")),
            "short_var_declaration" => node.field("left").zip(node.field("right")?.operands().next()),
            _ => None,
        });
    assignments.filter(|(name, _)| name.text() == variable.text()).map(|(_, value)| value).next()
}
