//! `var` declarations.

use std::cell::LazyCell;

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;
use crate::reviewers::syntax::Node;

pub static RULE: Builtin = Builtin {
    id: "prefer-let",
    severity: Severity::Info,
    languages: RuleLanguage::SCRIPTS,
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
    let file_uses_var = LazyCell::new(|| has_old_var(scan));
    for (found, token) in scan.added_code(&VAR).filter(|(_, token)| token.kind() == "var") {
        let reason = if is_ambient(token) {
            Some("only `var` declares a global's type")
        } else if *file_uses_var {
            Some("the file already uses `var`")
        } else {
            None
        };
        scan.report_unless(reason, found.start..token.range().end, "`var` is scoped to the function, not the block");
    }
}

fn has_old_var(scan: &Scan) -> bool {
    let old = VAR.ranges(scan.code()).filter(|found| scan.file.first_added(found).is_none());
    old.filter_map(|found| scan.file.node_at(found.start)).any(|token| token.kind() == "var" && !is_ambient(token))
}

fn is_ambient(token: Node) -> bool {
    token.lineage().take(6).any(|node| node.kind() == "ambient_declaration")
}
