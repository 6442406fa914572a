//! Tests for the changed code. One is kept only if our code saw it run and pass.

use std::cell::RefCell;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bench::{NewTest, RepairBench};
use super::{guard, require};
use crate::model::{Model, Tool};

/// No language reads this, so a command that passes with it does not run the file.
const UNREADABLE: &str = ")]} this is no program {[(\n";

#[derive(Serialize)]
pub struct Generated {
    pub tests: Vec<KeptTest>,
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

#[derive(Deserialize, JsonSchema)]
struct SuspicionsAnswer {
    suspicions: Vec<String>,
}

/// Writes the tests that it keeps to the work tree.
pub fn generate(model: Model, bench: &RepairBench) -> anyhow::Result<Generated> {
    let (base, kept) = (bench.source.base()?.unwrap_or_default(), RefCell::new(BTreeMap::new()));
    let mut tools = bench.tools();
    tools.push(Tool::new("test", "Runs a new test file, and keeps it if it passes.", |test: NewTest| {
        let test = bench.admit(test)?;
        require(guard::is_test(&test.path), "name or place the file as a test")?;
        let tried = bench.run(&test.command, &test.alone(), None)?;
        require(tried.passed, format!("it fails, and is not kept:\n{}", tried.shown()))?;
        let broken = NewTest { content: UNREADABLE.to_owned(), ..test.clone() };
        require(!bench.run(&test.command, &broken.alone(), None)?.passed, "the command does not run this file")?;
        let fails_on_base = !bench.run(&test.command, &test.alone(), Some(&base))?.passed;
        bench.draft.borrow_mut().files.extend(test.alone());
        kept.borrow_mut().insert(test.path.clone(), KeptTest { test, fails_on_base });
        Ok(format!("Kept. It {} before the change.", if fails_on_base { "fails" } else { "also passes" }))
    }));
    let material = super::describe::diff(bench.source, model)?;
    let SuspicionsAnswer { suspicions } =
        super::ask(model, include_str!("prompts/test-gen.md"), &material, &tools, Ok)?;
    bench.deliver()?;
    Ok(Generated { tests: kept.take().into_values().collect(), suspicions })
}
