//! Which hunks a new or edited test accounts for: it fails on the base, passes on the head, and runs them.

use super::sides::BOTH;
use super::stage::Stage;
use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::reviewers::tests::Grammar;
use crate::reviewers::tests::runner::{Selection, TestId, TestRequest};
use crate::reviewers::tests::witnesses::EditedTests;

/// One answer for each hunk. It ends every process.
pub fn accounted_for(stage: &mut Stage, edited: &EditedTests) -> Result<Vec<bool>, Cause> {
    let hunks = stage.hunks;
    let none = vec![false; hunks.len()];
    let Some(script) = stage.suite.as_ref().map(|suite| suite.script) else { return Ok(none) };
    let failing = edited.failing_on_the_base(script, &mut |tests, selection| {
        stage.tests_for_the_base.clone_from(tests);
        stage.restore(Side::Base)?;
        let time_limit = Some(stage.workspace.time_left() / 3);
        stage.run_suite(&TestRequest { selection, time_limit, ..TestRequest::default() })
    })?;
    stage.undo_writes()?;
    if failing.is_empty() {
        return Ok(none);
    }
    let mut witnesses = stage.measure()?.map(|coverage| failing.passing_in(&coverage.run, script)).unwrap_or_default();
    let doubtful = failing.other_than(&witnesses);
    if !doubtful.is_empty() {
        // A test that looks at its stack or its speed may fail only for the probes and the recorder.
        stage.restore(Side::Head)?;
        let run = stage.run_suite(&TestRequest { selection: Selection::Tests(&doubtful), ..TestRequest::default() })?;
        witnesses.extend(failing.passing_in(&run, script));
    }
    if witnesses.is_empty() {
        return Ok(none);
    }
    let mut accounted = Vec::new();
    for hunk in hunks {
        let is_anywhere = BOTH.into_iter().all(|side| stage.probes_on(side, &hunk.lines[side]).is_empty());
        let reach = stage.reach(&hunk.lines.head)?;
        // What runs outside any test runs for all of them.
        accounted.push(is_anywhere || reach.outside_tests || !reach.tests.is_disjoint(&witnesses));
    }
    // A test cannot fail on the base without depending on the change. It may read what an earlier test left in a cache.
    let is_own = |test: &TestId| stage.files.iter().any(|file| Grammar::of(file.name()) == Grammar::of(&test.file));
    if !accounted.contains(&true) && witnesses.iter().any(is_own) && stage.has_only_its_files() {
        accounted.fill(true);
    }
    Ok(accounted)
}
