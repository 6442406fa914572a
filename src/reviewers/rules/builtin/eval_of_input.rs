//! Input that is run as code.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after, is_among, words};
use crate::reviewers::rules::built::{StringPart, parts};
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::origin::Origins;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "eval-of-input",
    severity: Severity::Critical,
    languages: &[RuleLanguage::JavaScript, RuleLanguage::TypeScript, RuleLanguage::Python],
    what: "Input given to `eval` or the like",
    why: "Whoever writes the input can run any code with the program's rights.",
    suggestion: "Parse it as data, with `JSON.parse`, `json.loads` or `ast.literal_eval`.",
    example_file: "app.js",
    bad: "const order = eval(req.body.order);",
    good: "const order = JSON.parse(req.body.order);",
    check,
};

// Each ends with the parenthesis that opens the arguments.
static SCRIPT_CALL: Search = Search::new(
    &["eval", "Function", "runIn", "vm.Script"],
    r"(?m)(?:^|[^.\w$])(?:(?:(?:window|globalThis|global|self)\.)?eval|Function|(?:vm\.)?runIn\w*Context|vm\.Script)\s*\(",
);
static PYTHON_CALL: Search = Search::new(&["eval", "exec"], r"(?m)(?:^|[^.\w])(?:builtins\.)?(?:eval|exec)\s*\(");
/// Words in a name that say that its value comes from outside.
const INPUT_WORDS: &str = "req request input argv params query form body payload untrusted";

fn check(scan: &Scan) {
    let search = if scan.file.language() == Some(RuleLanguage::Python) { &PYTHON_CALL } else { &SCRIPT_CALL };
    let origins = Origins::new(scan);
    for call in search.ranges(scan.code()) {
        let parenthesis = call.end - 1..call.end;
        let list = scan.code_at(&parenthesis).and_then(|token| token.parent());
        let Some(list) = list.filter(|list| matches!(list.kind(), "arguments" | "argument_list")) else { continue };
        // `Function` takes its parameters' names first. The others take the code first, and then its variables.
        let is_function = scan.code()[call].contains("Function");
        let code = if is_function { list.operands().last() } else { list.operands().next() };
        for part in code.map(parts).unwrap_or_default() {
            let StringPart::Value(value) = part else { continue };
            if origins.is_closed(&value) {
                scan.dismiss(&value, "the value is a number, or text from this file");
            } else if is_named_as_input(&scan.code()[value.clone()]) || origins.is_input(&value) {
                scan.report(&[value, parenthesis.clone()], "input is run as code, which allows code injection");
            } else {
                scan.dismiss(&value, "nothing in this file shows that the value is input");
            }
        }
    }
}

fn is_named_as_input(expression: &str) -> bool {
    words(after(expression, 0, 200)).iter().any(|word| is_among(word, INPUT_WORDS))
}
