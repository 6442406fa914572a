//! Printing and breakpoints left over from debugging.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after, before};
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "debug-output",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "Printing or a breakpoint left over from debugging",
    why: "It clutters the output, can leak data into logs, and a breakpoint stops the program.",
    suggestion: "Remove it, or use the project's logger.",
    example_file: "app.js",
    bad: r#"console.log("user", user);"#,
    good: r#"logger.debug({ id: user.id }, "signed in");"#,
    check,
};

const MESSAGE: &str = "debug output is left in the code";

static SCRIPT: Search = Search::new(
    &["console", "debugger"],
    r"\bconsole\s*\??\.\s*(?:log|debug|trace|dir|table)\s*(?:\?\.)?\(|\bdebugger\b",
);
static PYTHON: Search = Search::new(&["breakpoint", "set_trace"], r"\b(?:breakpoint|(?:i?pdb|pudb)\.set_trace)\(\)");
static GO: Search = Search::new(&["print", "spew."], r"\b(?:print|println|spew\.Dump)\(");
static RUST: Search = Search::new(&["dbg!"], r"\bdbg!\s*[(\[{]");
static JAVA: Search = Search::new(&["printStackTrace"], r"\.printStackTrace\(\)");

/// Ordinary printing, and what marks a file whose job it is to print.
static PYTHON_PRINT: [Search; 2] = [
    Search::new(&["print"], r"\b(?:pprint\.)?p?print\("),
    Search::new(&["#!", "__main__", "argparse", "click"], r"^#!|__name__ == .__main__|import (?:argparse|click)"),
];
static GO_PRINT: [Search; 2] = [
    Search::new(&["fmt.Print"], r"\bfmt\.Print(?:ln|f)?\("),
    Search::new(&[], r"(?m)^(?:package (?:main|cmd|cli)\b|func Example)"),
];
static JAVA_PRINT: [Search; 2] =
    [Search::new(&["System."], r"\bSystem\.(?:out|err)\.print(?:ln|f)?\("), Search::new(&[], r"\bvoid main\(")];
static RUST_PRINT: [Search; 2] =
    [Search::new(&["println!"], r#"\be?println!\("(?i:debug|here)\b"#), Search::new(&[], "^")];
static SAYS_DEBUG: Search = Search::new(&[], r#"(?i)\(f?["'`]\W*(?:debug\b|here\W*["'`])"#);

fn check(scan: &Scan) {
    let (always, printing) = match scan.file.language() {
        Some(RuleLanguage::JavaScript | RuleLanguage::TypeScript) => (&SCRIPT, None),
        Some(RuleLanguage::Python) => (&PYTHON, Some(&PYTHON_PRINT)),
        Some(RuleLanguage::Go) => (&GO, Some(&GO_PRINT)),
        Some(RuleLanguage::Rust) => (&RUST, Some(&RUST_PRINT)),
        Some(RuleLanguage::Java) => (&JAVA, Some(&JAVA_PRINT)),
        None => return,
    };
    let code = scan.code();
    for (call, token) in scan.added_code(always) {
        let is_other_name =
            token.text() == "debugger" && token.parent().is_none_or(|outer| outer.kind() != "debugger_statement");
        if !is_other_name && !is_own_function(code, &call) {
            scan.report(&[call], MESSAGE);
        }
    }
    let Some([print, program]) = printing else { return };
    let is_program = std::cell::LazyCell::new(|| program.is_in(code));
    for call in print.ranges(code).filter(|call| scan.file.first_added(call).is_some() && !is_own_function(code, call))
    {
        let line = after(code, call.start, 200).lines().next().unwrap_or_default();
        if !SAYS_DEBUG.is_in(line) && (*is_program || line.contains("file=")) {
            scan.dismiss(&call, "printing is this program's output");
        } else if scan.code_at(&call).is_some() {
            scan.report(&[call], MESSAGE);
        }
    }
}

/// Whether it is a definition or a method that only shares the name.
fn is_own_function(code: &str, call: &std::ops::Range<usize>) -> bool {
    let lead = before(code, call.start, 12);
    let is_global = ["window.", "globalThis.", "global."].iter().any(|global| lead.ends_with(global));
    let is_method_definition = lead.ends_with(") ") && code[call.start..].starts_with("print");
    (lead.ends_with(['.', '$']) && !is_global)
        || lead.ends_with("def ")
        || lead.ends_with("func ")
        || is_method_definition
}
