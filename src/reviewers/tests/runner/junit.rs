//! Reads each test's result from JUnit's XML.

use super::{TestResult, TestStatus, in_checkout};
use crate::review::policy::ReportFormat;
use crate::review::text;
use crate::reviewers::command::report;
use crate::reviewers::command::report::junit::{SHAPE, is_failure};
use crate::reviewers::command::report::xml::{self, Element};
use crate::workspace::Workspace;

/// The error completes the sentence "the report …".
pub fn read(bytes: &[u8], workspace: &Workspace, tests: &mut Vec<TestResult>) -> Result<(), String> {
    xml::each_element(&text::decode(bytes), &SHAPE, |node, suite| {
        // A suite holds a failure of its own when its set-up fails.
        if node.is("testcase") || node.children.iter().any(is_failure) {
            tests.push(result(node, suite, workspace));
        }
        Ok(())
    })?;
    let has_run = tests.iter().any(|test| test.status != TestStatus::Skipped);
    match report::read(ReportFormat::Junit, bytes)?.unfinished {
        Some(why) if has_run => Err(format!("leaves tests out: {why}")),
        _ => Ok(()),
    }
}

fn result(case: &Element, suite: Option<&str>, workspace: &Workspace) -> TestResult {
    let failure = case.children.iter().find(|child| is_failure(child));
    let status = match failure {
        Some(_) => TestStatus::Failed,
        None if case.children.iter().any(|child| child.is("skipped")) => TestStatus::Skipped,
        None => TestStatus::Passed,
    };
    let name = case.get("name").unwrap_or("a test");
    let group = case.get("classname").or(suite).filter(|&group| group != name);
    let names = group.into_iter().chain([name]).map(str::to_owned).collect();
    let file = case.get("file").and_then(|path| in_checkout(workspace, workspace.dir(), path)).unwrap_or_default();
    let mut result = TestResult::new(&file, names, status);
    result.line = Some(case.number("line")).filter(|&line| line > 0 && !file.is_empty());
    if let Some(failure) = failure {
        result.message = failure.get("message").unwrap_or(&failure.text).to_owned();
        result.details.clone_from(&failure.text);
    }
    result
}
