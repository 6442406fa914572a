//! From a logged error to a patch. No edit is taken before a new test was seen to fail with that error.

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bench::{NewTest, RepairBench};
use super::draft::DraftFiles;
use super::trace::LoggedError;
use super::{guard, require};
use crate::model::{Model, Tool, ToolError};
use crate::reviewers::agent::prompt::data;

const TEST_FIRST: &str = "no patch is accepted before a test was seen to fail with the log's error; call `test` first";

#[derive(Serialize)]
pub struct ProposedRepair {
    /// In the model's words.
    pub cause: String,
    pub test: NewTest,
    /// The test and the repair, as they were written to the work tree.
    pub patch: String,
}

#[derive(Deserialize, JsonSchema)]
struct CauseAnswer {
    cause: String,
}

/// `suite` is the script that runs all the project's tests.
pub fn repair(model: Model, bench: &RepairBench, failure: &LoggedError, suite: &str) -> anyhow::Result<ProposedRepair> {
    let seen = RefCell::new(None::<NewTest>);
    let allow = |path: &str, exists: bool| {
        let seen = seen.borrow();
        let test = seen.as_ref().ok_or(TEST_FIRST.to_owned())?;
        let runs_tests = path.ends_with("package.json") || path.ends_with("Makefile");
        require(
            path != test.path && !guard::is_test(path) && !(exists && runs_tests),
            "the patch may not touch the tests or how they run",
        )
    };
    let mut tools = bench.tools();
    tools.extend(bench.editing(&allow, model.masker));
    tools.push(Tool::new(
        "test",
        "Runs a new test on the unpatched code. It must fail with the log's error.",
        |test: NewTest| {
            let test = bench.admit(test)?;
            let output = reproduce(bench, failure, &test)?;
            let mut draft = bench.draft.borrow_mut();
            if let Some(earlier) = seen.replace(Some(test.clone())) {
                draft.files.remove(&earlier.path);
            }
            draft.files.extend(test.alone());
            Ok(format!("It fails with the log's error. Now patch the code.\n{output}"))
        },
    ));

    let material = data("The error", &serde_json::to_string_pretty(failure)?)
        + &data("The suite's command", &model.masker.mask(suite));
    let (cause, test) =
        super::ask(model, include_str!("prompts/investigate.md"), &material, &tools, |CauseAnswer { cause }| {
            let test = seen.borrow().clone().ok_or(TEST_FIRST.to_owned())?;
            require(bench.files().len() > 1, "there is no patch yet")?;
            passes(bench, &bench.files(), &test, suite)?;
            Ok((cause, test))
        })?;
    drop_needless_files(bench, &test, suite);
    Ok(ProposedRepair { cause, test, patch: model.masker.mask_diff(&bench.deliver()?) })
}

fn reproduce(bench: &RepairBench, failure: &LoggedError, test: &NewTest) -> Result<String, ToolError> {
    let quotes = [&test.content, &test.command].iter().any(|text| text.contains(&failure.error));
    require(!quotes, "the test quotes the error; the error must come from the code")?;
    let tried = bench.run(&test.command, &test.alone(), None)?;
    let output = tried.shown();
    require(!tried.passed, format!("the test passes on the unpatched code:\n{output}"))?;
    require(
        failure.recurs_in(&tried.output),
        format!("the test fails, but not with the log's error and file:\n{output}"),
    )?;
    Ok(output)
}

fn passes(bench: &RepairBench, files: &DraftFiles, test: &NewTest, suite: &str) -> Result<(), ToolError> {
    for (name, command) in [("the new test", test.command.as_str()), ("the suite", suite)] {
        let tried = bench.run(command, files, None)?;
        require(tried.passed, format!("{name} fails with the patch:\n{}", tried.shown()))?;
    }
    Ok(())
}

/// Leaves out each file of the patch without which everything still passes.
fn drop_needless_files(bench: &RepairBench, test: &NewTest, suite: &str) {
    for path in bench.files().keys().filter(|path| **path != test.path) {
        let mut fewer = bench.files();
        fewer.remove(path);
        if fewer.len() > 1 && passes(bench, &fewer, test, suite).is_ok() {
            bench.draft.borrow_mut().files = fewer;
        }
    }
}
