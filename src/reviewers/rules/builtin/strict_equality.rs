//! `==` and `!=`.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "strict-equality",
    severity: Severity::Info,
    languages: RuleLanguage::SCRIPTS,
    what: "A comparison by `==` or `!=`, other than with `null`",
    why: "They convert types first, so `0 == \"\"` and `\"1\" == 1` are true.",
    suggestion: "Use `===` or `!==`.",
    example_file: "app.js",
    bad: "if (count == limit) stop();",
    good: "if (count === limit) stop();",
    check,
};

static EQUALITY: Search = Search::new(&["==", "!="], r"[=!]=+");

fn check(scan: &Scan) {
    let loose = EQUALITY.ranges(scan.code()).filter(|found| found.len() == 2 && scan.file.first_added(found).is_some());
    for found in loose {
        let Some(operator) = scan.code_at(&found).filter(|token| token.range() == found) else { continue };
        let with_null =
            operator.parent().is_some_and(|outer| outer.children().take(3).any(|side| side.kind() == "null"));
        let reason = with_null.then_some("`== null` is the usual test for both null and undefined");
        scan.report_unless(reason, found, &format!("`{}` converts types before it compares", operator.text()));
    }
}
