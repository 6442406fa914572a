//! Tests that a change turns off without a condition.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "skipped-test",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "A test that is newly skipped, whatever the conditions",
    why: "What it checked can now break unnoticed.",
    suggestion: "Repair the test, or skip it only under the condition in which it cannot run.",
    example_file: "app.test.js",
    bad: r#"it.skip("adds", () => {});"#,
    good: r#"it("adds", () => {});"#,
    check,
};

const MESSAGE: &str = "this test is skipped";

static SCRIPT: Search = Search::new(
    &[".skip", "xit(", "xtest(", "xdescribe("],
    r#"(?x)
      \b(?:describe|it|test|context|suite|specify) (?:\.\w+)? \s*\.skip (?: \.each\b | \(\s*["'`] )
    | \bx(?:it|test|describe) \(\s*["'`]"#,
);
static PYTHON: Search =
    Search::new(&["skip"], r"@(?:pytest\.mark\.skip\b|(?:unittest\.)?skip\()|\bpytestmark = pytest\.mark\.skip\b");
static GO: Search = Search::new(&[".Skip"], r"\b[tb]\.Skip(?:f|Now)?\(");
static RUST: Search = Search::new(&["#[ignore"], r"#\[ignore\b");
static JAVA: Search =
    Search::new(&["@Disabled", "@Ignore", "enabled"], r"@(?:Disabled|Ignore)\b|@Test\([^()]*\benabled\s*=\s*false");

fn check(scan: &Scan) {
    match scan.file.language() {
        Some(RuleLanguage::JavaScript | RuleLanguage::TypeScript) => scan.report_code(&SCRIPT, MESSAGE),
        Some(RuleLanguage::Python) => scan.report_code(&PYTHON, MESSAGE),
        Some(RuleLanguage::Go) => {
            for (call, token) in scan.added_code(&GO) {
                let mut inside_function = token.lineage().take(8).take_while(|node| !node.kind().starts_with("func"));
                let is_conditional =
                    inside_function.any(|node| node.kind() == "if_statement" || node.kind().ends_with("_case"));
                scan.report_unless(is_conditional.then_some("the skip is conditional"), call, MESSAGE);
            }
        }
        Some(RuleLanguage::Rust) => scan.report_code(&RUST, MESSAGE),
        Some(RuleLanguage::Java) => scan.report_code(&JAVA, MESSAGE),
        None => {}
    }
}
