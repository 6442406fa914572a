//! Tests for the changed code. One is kept only if our code saw it run and pass.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bench::{NewTest, RepairBench};
use super::{guard, require};
use crate::model::{Model, Tool, ToolError};
use crate::review::change::base::Base;

/// No language reads this, so a command that passes with it does not run the file.
const UNREADABLE: &str = ")]} this is no program {[(\n";

/// The words with which a test states what it expects, in the usual frameworks and in a shell script.
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    let framework =
        r"(?i:assert|expect|should|\.raises\b|\bt\.(error|fatal|fail|is\b|equal|deepequal|ok\b|true|throws))";
    let by_hand = r"\brequire\.[A-Z]|\b(raise|throw|exit)\b|panic!|(?m:^\s*(test|\[\[?|grep|diff|cmp) )";
    Regex::new(&format!("{framework}|{by_hand}")).expect("the pattern compiles")
});

/// A comment, an import, or a test's name: an assertion's word counts in none of them.
static NO_STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let line = r"^\s*(#\s|//|import |from |use |(const|let|var) [^=]*= *require\().*";
    let name = r#"\b(def|fn|func) \w+|\b(it|test|describe)\(\s*["'`][^"'`]*"#;
    Regex::new(&format!("(?m){line}|{name}")).expect("the pattern compiles")
});

#[derive(Serialize)]
pub struct Generated {
    pub tests: Vec<KeptTest>,
    /// The files that the model offered, and of which no version was kept.
    pub rejected: Vec<Rejected>,
    /// What the model takes to be wrong in the code. Nobody has checked it.
    pub suspicions: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptTest {
    #[serde(flatten)]
    pub test: NewTest,
    pub fails_on_base: bool,
}

#[derive(Serialize)]
pub struct Rejected {
    pub path: String,
    /// For a test that fails, with its output.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
struct SuspicionsAnswer {
    suspicions: Vec<String>,
}

/// Writes the tests that it keeps to the work tree.
pub fn generate(model: Model, bench: &RepairBench) -> anyhow::Result<Generated> {
    let base = bench.source.base()?.unwrap_or_default();
    let kept = RefCell::new(BTreeMap::new());
    let rejected = RefCell::new(BTreeMap::new());
    let mut tools = bench.tools();
    tools.push(Tool::new("test", "Runs a new test file, and keeps it if it passes.", |test: NewTest| {
        let path = test.path.clone();
        match check(bench, &base, test) {
            Ok(test) => {
                let before = if test.fails_on_base { "fails" } else { "also passes" };
                bench.draft.borrow_mut().files.extend(test.test.alone());
                rejected.borrow_mut().remove(&path);
                kept.borrow_mut().insert(test.test.path.clone(), test);
                Ok(format!("Kept. It {before} before the change."))
            }
            Err(error) => {
                if let ToolError::Mistake(reason) = &error {
                    rejected.borrow_mut().insert(path, reason.clone());
                }
                Err(error)
            }
        }
    }));
    let material = super::describe::diff(bench.source, model)?;
    let SuspicionsAnswer { suspicions } =
        super::ask(model, include_str!("prompts/test-gen.md"), &material, &tools, Ok)?;
    bench.deliver()?;
    let kept = kept.take();
    let rejected = rejected.take().into_iter().filter(|(path, _)| !kept.contains_key(path));
    let rejected = rejected.map(|(path, reason)| Rejected { path, reason }).collect();
    Ok(Generated { tests: kept.into_values().collect(), rejected, suspicions })
}

fn check(bench: &RepairBench, base: &Base, test: NewTest) -> Result<KeptTest, ToolError> {
    let test = bench.admit(test)?;
    require(guard::is_test(&test.path), "it is not named or placed as a test")?;
    require(has_assertion(&test.content), "it asserts nothing")?;
    let tried = bench.run(&test.command, &test.alone(), None)?;
    require(tried.passed, format!("it fails:\n{}", tried.shown()))?;
    let broken = NewTest { content: UNREADABLE.to_owned(), ..test.clone() };
    require(!bench.run(&test.command, &broken.alone(), None)?.passed, "the command does not run this file")?;
    let fails_on_base = !bench.run(&test.command, &test.alone(), Some(base))?.passed;
    Ok(KeptTest { test, fails_on_base })
}

/// Failing on the base proves nothing here: an empty test does so too if it imports a new name.
fn has_assertion(content: &str) -> bool {
    ASSERTION.is_match(&NO_STATEMENT.replace_all(content, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_needs_an_assertion_outside_its_imports_comments_and_names() {
        let cases = [
            ("", false),
            ("from cart import total\ndef test_should_sum():\n    # assert later\n    pass\n", false),
            ("const assert = require('assert');\nit('should sum', () => {});\n", false),
            ("def test_sum():\n    assert total([]) == 0\n", true),
            ("it('sums', () => expect(total([])).toBe(0));\n", true),
            ("func TestSum(t *testing.T) { if Sum() != 0 { t.Fatal() } }\n", true),
            ("#[test]\n#[should_panic]\nfn empty() { first(&[]); }\n", true),
            ("test \"$(sh total.sh)\" = 0\n", true),
        ];
        for (content, expected) in cases {
            assert_eq!(has_assertion(content), expected, "{content}");
        }
    }
}
