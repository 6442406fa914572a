//! Tests marked to run alone.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "focused-test",
    severity: Severity::Warning,
    languages: RuleLanguage::SCRIPTS,
    what: "A test marked to run alone",
    why: "The other tests no longer run, and the suite passes without them.",
    suggestion: "Remove the mark, so that every test runs.",
    example_file: "app.test.js",
    bad: r#"it.only("adds", () => {});"#,
    good: r#"it("adds", () => {});"#,
    check,
};

static FOCUS: Search = Search::new(
    &[".only", "fit(", "fdescribe("],
    r#"\b(?:(?:describe|it|test|context|suite|specify)(?:\.\w+)?\s*\.only\s*[(.`]|f(?:it|describe)\(\s*["'`])"#,
);

fn check(scan: &Scan) {
    for (mark, _) in scan.added_code(&FOCUS).filter(|(mark, _)| !scan.code()[..mark.start].ends_with('.')) {
        scan.report(&[mark], "this test is focused, so the others do not run");
    }
}
