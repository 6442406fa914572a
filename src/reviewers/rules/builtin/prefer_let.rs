//! `var` declarations.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::Language;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "prefer-let",
    severity: Severity::Info,
    languages: Language::SCRIPTS,
    what: "A `var` declaration",
    why: "A `var` is visible in its whole function, even before its line, and can be declared twice.",
    suggestion: "Use `const`, or `let` if it is assigned again.",
    example_file: "app.js",
    bad: "var total = 0;",
    good: "let total = 0;",
    check,
};

static VAR: Search = Search::new(&["var"], r"\bvar(?:\s+[^\s=]|[\[{])");

fn check(scan: &Scan) {
    for (found, token) in scan.added_code(&VAR).filter(|(_, token)| token.kind() == "var") {
        let is_ambient = token.lineage().take(6).any(|node| node.kind() == "ambient_declaration");
        let reason = is_ambient.then_some("only `var` declares a global's type");
        scan.report_unless(reason, found.start..token.range().end, "`var` is scoped to the function, not the block");
    }
}
