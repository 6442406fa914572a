//! The test that a surviving mutant lacks. The search is the usual one, with the head as the base and the mutant as the head.

use std::time::{Duration, Instant};

use super::hunks::{self, SourceFile};
use super::sides::BySide;
use super::stage::Stage;
use super::survey::Survey;
use super::{ComparisonScope, language};
use crate::review::finding::{BehaviorTests, Finding};
use crate::review::outcome::Cause;
use crate::reviewers::syntax::MOST_BYTES;
use crate::reviewers::tests::mutation::Mutant;
use crate::reviewers::tests::witnesses::EditedTests;
use crate::workspace::{SOURCE, Side, Workspace};

const BUDGET: Duration = Duration::from_secs(3);

/// Gives the first `untested-change` finding a test that passes on the head and fails on its mutant.
/// A search takes several runs of the tests' script, so the next survivor waits for the next review.
///
/// The workspace must hold the head's files as they were written. It does not start after `deadline`.
pub fn add_missing_tests(
    workspace: &mut Workspace,
    (test, setup): (&str, Option<&str>),
    findings: &mut [Finding],
    deadline: Instant,
) -> Result<(), Cause> {
    let survivor = findings.iter_mut().find_map(|finding| Some((Mutant::of_finding(finding)?, finding)));
    let Some((mutant, finding)) = survivor else { return Ok(()) };
    if Instant::now() < deadline
        && workspace.is_confined()
        && let Some(difference) = search(workspace, (test, setup), &mutant)?
    {
        finding.trigger = difference.trigger;
        finding.tests = difference.tests.map(|tests| Box::new(BehaviorTests { accept: None, ..*tests }));
        finding.suggestion = Some("Add the test that `reviewrun proof ID` prints. It fails with this edit.".to_owned());
    }
    Ok(())
}

fn search(
    workspace: &mut Workspace,
    (test, setup): (&str, Option<&str>),
    mutant: &Mutant,
) -> Result<Option<Finding>, Cause> {
    let place = format!("{SOURCE}/{}", mutant.path);
    let Some(language) = language::ALL.into_iter().find(|language| language.reads(&mutant.path)) else {
        return Ok(None);
    };
    let Ok(written) = String::from_utf8(workspace.read(&place, MOST_BYTES)?.unwrap_or_default()) else {
        return Ok(None);
    };
    let edit = |(number, line): (u32, &str)| match number == mutant.line {
        true => line.replacen(&mutant.before, &mutant.after, 1),
        false => line.to_owned(),
    };
    let mutated: String = (1..).zip(written.split_inclusive('\n')).map(edit).collect();
    let texts = BySide { base: written.clone(), head: mutated.clone() };
    let files = [SourceFile { paths: BySide::of(|_| Some(mutant.path.clone())), texts }];
    let hunks = hunks::find(&files);

    workspace.write(&place, mutated.as_bytes())?;
    let base = [(mutant.path.clone(), Some(written.clone().into_bytes()))].into();
    let mut stage = Stage::new(workspace, (Some(test), setup), (&files, &hunks), base)?;
    let probe = ComparisonScope { test: Some(test), budget: BUDGET, ..ComparisonScope::default() };
    let mut survey = Survey::new(&probe, Vec::new());
    // An edit of several lines is told by its first alone, and no longer parses.
    if stage.probes(Side::Head).unmeasured.is_empty() {
        survey.add(language, &mut stage, &EditedTests::default())?;
    }
    stage.clear()?;
    workspace.write(&place, written.as_bytes())?;
    Ok(survey.outcome().findings.into_iter().find(|finding| finding.tests.is_some()))
}
