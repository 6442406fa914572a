//! Checks a proof about code that the base lacks.
//!
//! No run on the base can show that such a test is sound. A repair does: it is all that differs between a run that
//! fails and one that passes.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::lab::{Lab, Replay};
use crate::review::change::base::Overlay;
use crate::review::finding::Finding;
use crate::review::finding::judgement::ProofTest;
use crate::review::mask::Masker;
use crate::review::outcome::Cause;
use crate::reviewers::probes::{ProbeTarget, Probes};
use crate::reviewers::tests::runner::{Suite, SuiteRun, TestId, TestRequest, TestStatus};

/// For the old and the new lines together. A finding's suggestion has room for them.
const REPAIR_BYTES: usize = 700;

#[derive(Deserialize, JsonSchema)]
pub struct OfferedRepair {
    old: String,
    new: String,
    /// The script that runs all the project's tests.
    suite: String,
}

/// An edit of the finding's file.
pub struct FileRepair {
    path: String,
    before: String,
    after: String,
    suite: String,
}

impl FileRepair {
    /// `text` is the file at the head. The policy's own `suite` overrules the model's.
    pub fn new(offered: &OfferedRepair, path: &str, text: &str, suite: Option<&str>) -> Result<Self, String> {
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let [old, new] = [&offered.old, &offered.new].map(|code| code.lines().collect::<Vec<_>>().join(line_end));
        if old.len() + new.len() > REPAIR_BYTES {
            return Err(format!("a repair's old and new lines take at most {REPAIR_BYTES} bytes together"));
        }
        if old.is_empty() || text.matches(&old).count() != 1 {
            return Err(format!("the repair's old lines must stand exactly once in {path}"));
        }
        Ok(Self {
            path: path.to_owned(),
            before: text.to_owned(),
            after: text.replacen(&old, &new, 1),
            suite: suite.unwrap_or(&offered.suite).to_owned(),
        })
    }

    /// Makes it the finding's suggestion. One that edits only the finding's line can be applied with a click.
    pub fn suggest(&self, finding: &mut Finding, masker: &Masker) {
        let before: Vec<_> = self.before.lines().collect();
        let after: Vec<_> = self.after.lines().collect();
        let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let (before, after) = (&before[start..], &after[start..]);
        let same_end = before.iter().rev().zip(after.iter().rev()).take_while(|(old, new)| old == new).count();
        let (removed, added) = (&before[..before.len() - same_end], &after[..after.len() - same_end]);

        let mut suggestion = format!("With this edit at line {}, its test and the others pass:", start + 1);
        suggestion.extend(removed.iter().map(|line| format!("\n- {line}")));
        suggestion.extend(added.iter().map(|line| format!("\n+ {line}")));
        finding.suggestion = Some(masker.mask(&suggestion));
        if removed.len() == 1 && !added.is_empty() && finding.line == Some(start as u32 + 1) {
            finding.replacement = Some(added.join("\n"));
        }
    }
}

/// The test must fail as a test, run the quoted line, and pass with the repair, which must break no other test.
pub fn replay(lab: &Lab, test: &ProofTest, line: Option<u32>, repair: &FileRepair) -> Result<Replay, Cause> {
    let mut with_test = Overlay::default();
    with_test.write(&test.path, test.content.as_str());
    let mut repaired = with_test.clone();
    repaired.write(&repair.path, repair.after.as_str());

    let mut failure = String::new();
    for _ in 0..2 {
        let broken = run(lab, &test.command, &with_test)?;
        let failed = own_tests(&broken, test, TestStatus::Failed);
        if broken.code == 0 {
            return Ok(Replay::DoesNotShow("the test passed on the head", broken.output));
        }
        if failed.is_empty() {
            return Ok(Replay::DoesNotShow("its command failed, but no test in its file did", broken.output));
        }
        let mended = run(lab, &test.command, &repaired)?;
        if mended.code != 0 || !failed.is_subset(&own_tests(&mended, test, TestStatus::Passed)) {
            return Ok(Replay::DoesNotShow("the test does not pass with the repair", mended.output));
        }
        failure = broken.output;
    }
    if let Some(line) = line
        && !reaches(lab, test, &with_test, &repair.path, line)?
    {
        return Ok(Replay::DoesNotShow("the test fails without running the quoted line", failure));
    }

    let before = run(lab, &repair.suite, &Overlay::default())?;
    let after = run(lab, &repair.suite, &repaired)?;
    if after.code != 0 && after.tests.is_empty() {
        return Ok(Replay::DoesNotShow("the suite does not run with the repair", after.output));
    }
    if before.code == 0 && after.code != 0 || !passed(&before).is_subset(&passed(&after)) {
        return Ok(Replay::DoesNotShow("the repair breaks another test", after.output));
    }
    Ok(Replay::Shows(failure))
}

fn run(lab: &Lab, script: &str, overlay: &Overlay) -> Result<SuiteRun, Cause> {
    Suite { script, report: None }.run(&mut *lab.fresh_with(overlay)?, &TestRequest::default())
}

/// TAP does not tell a test's file.
fn own_tests<'a>(run: &'a SuiteRun, test: &ProofTest, status: TestStatus) -> BTreeSet<&'a TestId> {
    let own = run.tests.iter().filter(|result| result.id.file == test.path || result.id.file.is_empty());
    own.filter(|result| result.status == status).map(|result| &result.id).collect()
}

fn passed(run: &SuiteRun) -> BTreeSet<&TestId> {
    run.tests.iter().filter(|result| result.status == TestStatus::Passed).map(|result| &result.id).collect()
}

/// Where no probe can tell, as in a shell script, the repair in that file is the evidence.
fn reaches(lab: &Lab, test: &ProofTest, with_test: &Overlay, path: &str, line: u32) -> Result<bool, Cause> {
    let mut workspace = lab.fresh_with(with_test)?;
    let mut probes = Probes::new(&mut workspace, &[ProbeTarget { path: path.to_owned(), lines: vec![(line, line)] }])?;
    let setup = lab.task.reviewer.workspace.as_ref().and_then(|config| config.setup.as_deref());
    let suite = Suite { script: &test.command, report: None };
    let coverage = probes.measure(&suite, &mut workspace, &TestRequest::default(), setup)?;
    let reach = coverage.reach(path, line);
    Ok(reach.is_none_or(|reach| reach.outside_tests || reach.tests.iter().any(|id| id.file == test.path)))
}
