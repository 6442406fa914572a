//! Errors that are caught and dropped without a word.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "swallowed-error",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "An error that is caught and dropped, with no comment saying why",
    why: "The program goes on as if the work had been done, and nobody learns why it was not.",
    suggestion: "Handle, log or pass on the error, or say in a comment why it does not matter.",
    example_file: "app.js",
    bad: "try { save(); } catch (error) {}",
    good: "try { save(); } catch (error) { report(error); }",
    check,
};

// A comment in the handler breaks each of these matches.
static SCRIPT: Search = Search::new(
    &["catch"],
    r"\bcatch\s*(?:(?:\([^()]*\)\s*)?\{\s*\}|\(\s*(?:(?:\(\w*\)|\w+)\s*=>|function\s*\(\w*\))\s*\{\s*\}\s*\))",
);
/// Naming a narrow exception says what is expected, so only the broad ones count.
static PYTHON: Search =
    Search::new(&["except"], r"(?mR)\bexcept(?: +(?:Base)?Exception(?: +as +\w+)?)? *:\s*(?:pass|\.\.\.)[ \t]*$");
static GO: Search = Search::new(&["err != nil"], r"\berr != nil \{\s*\}");
static RUST: Search = Search::new(&["Err(_"], r"\bErr\(_\w*\)\s*=>\s*(?:\{\s*\}|\(\))");
static JAVA: Search = Search::new(&["catch"], r"\bcatch\s*\([^()]*\)\s*\{\s*\}");
static DELIBERATE: Search = Search::new(&[], r"\b(?:ignored?|expected|unused|tolerated)\w*\s*\)");
static COMMENT_FOLLOWS: Search = Search::new(&[], r"^[,;) ]*/[/*]");

fn check(scan: &Scan) {
    let handlers = match scan.file.language() {
        Some(RuleLanguage::JavaScript | RuleLanguage::TypeScript) => &SCRIPT,
        Some(RuleLanguage::Python) => &PYTHON,
        Some(RuleLanguage::Go) => &GO,
        Some(RuleLanguage::Rust) => &RUST,
        Some(RuleLanguage::Java) => &JAVA,
        None => return,
    };
    let code = scan.code();
    for (handler, _) in scan.added_code(handlers) {
        let reason = if DELIBERATE.is_in(&code[handler.clone()]) {
            Some("the error's name says that it is expected")
        } else if COMMENT_FOLLOWS.is_in(&code[handler.end..]) {
            Some("a comment explains it")
        } else if code[handler.clone()].contains("\n\n\n") {
            Some("its body is among the lines that the patch lacks")
        } else {
            None
        };
        scan.report_unless(reason, handler, "this error is dropped without a word");
    }
}
