//! Makes a run's results the same in any sandbox and in any order of its workers, and bounds their texts.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{SuiteRun, TestId, TestStatus};
use crate::review::text;
use crate::workspace::Workspace;

/// Well above what a finding keeps, so that a secret cut here is cut away later.
const TEXT_BYTES: usize = 4096;
const MESSAGE_LINES: usize = 2;

/// The hooks replace the same, to compare a name with the selection.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"0x[0-9a-f]{12}\b").expect("it is valid"));

pub fn tidy(mut run: SuiteRun, workspace: &Workspace) -> SuiteRun {
    let bounded = |text: &str| bounded(text, workspace);
    let details = |text: &str| bounded(text.trim_end().trim_start_matches('\n'));
    for test in &mut run.tests {
        test.id = portable_id(&test.id, workspace);
        test.message = bounded(&first_lines(&test.message));
        test.details = details(&test.details);
        if test.status == TestStatus::Failed && test.message.is_empty() {
            test.message = "it failed".to_owned();
        }
    }
    // Files run side by side, and the tests of one file in their order.
    run.tests.sort_by(|left, right| left.id.file.cmp(&right.id.file));
    number_namesakes(run.tests.iter_mut().map(|test| &mut test.id));

    for failure in &mut run.load_failures {
        failure.file = bounded(&failure.file);
        failure.message = bounded(&first_lines(&failure.message));
        failure.details = details(&failure.details);
    }
    // Each worker, and each target of a compiler, meets the same error.
    let mut seen = HashSet::new();
    run.load_failures.retain(|failure| seen.insert((failure.file.clone(), failure.line, failure.message.clone())));
    run.load_failures.sort_by(|left, right| (&left.file, left.line).cmp(&(&right.file, right.line)));

    run.cut_short = run.cut_short.as_deref().map(bounded);
    run.disarmed = run.disarmed.as_deref().map(bounded);
    run
}

/// A test's name as a run lists it, from the name that a hook gives it.
pub fn portable_id(id: &TestId, workspace: &Workspace) -> TestId {
    let names = id.names.iter().map(|name| bounded(name, workspace)).collect();
    TestId { file: bounded(&id.file, workspace), names }
}

fn bounded(text: &str, workspace: &Workspace) -> String {
    text::head(&ADDRESS.replace_all(&workspace.portable(text), "0x…"), TEXT_BYTES)
}

fn first_lines(message: &str) -> String {
    let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.take(MESSAGE_LINES).collect::<Vec<_>>().join("\n")
}

/// The second test of a name becomes `name #2`.
fn number_namesakes<'a>(ids: impl Iterator<Item = &'a mut TestId>) {
    let mut counts = HashMap::<TestId, u32>::new();
    for id in ids {
        if id.names.is_empty() {
            id.names.push("a test".to_owned());
        }
        // A test may itself be named `name #2`.
        loop {
            let count = counts.entry(id.clone()).or_default();
            *count += 1;
            match id.names.last_mut() {
                Some(name) if *count > 1 => *name += &format!(" #{count}"),
                _ => break,
            }
        }
    }
}

/// The names as the runner knows them, if they may have been numbered.
pub fn without_number(names: &[String]) -> Option<Vec<String>> {
    let (last, outer) = names.split_last()?;
    let (name, number) = last.rsplit_once(" #")?;
    number.parse::<u32>().ok()?;
    Some([outer, &[name.to_owned()]].concat())
}
