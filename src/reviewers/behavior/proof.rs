//! Writes differences as tests, and runs those on both sides with the project's own command.

use std::collections::BTreeMap;
use std::time::Duration;

use super::compare::{Difference, expected_of_head};
use super::language::{Assertion, BehaviorSession, GeneratedTest};
use super::search::SteadyDifference;
use super::sides::{BOTH, BySide};
use super::stage::Stage;
use crate::review::change::Side;
use crate::review::finding::BehaviorTests;
use crate::review::finding::judgement::ProofTest;
use crate::review::outcome::Cause;
use crate::reviewers::tests::runner::{Selection, SuiteRun, TestRequest, TestRunner, TestStatus};
use crate::workspace::Script;

const RUN_LIMIT: Duration = Duration::from_secs(120);
const CONTEXT_LINES: usize = 3;

/// One of a difference's inputs, whose test has passed on the base and failed on the head.
pub struct Proof {
    /// Its index among those of the difference.
    pub input: usize,
    pub tests: BehaviorTests,
}

/// A test that should pass on one side and fail on the other.
struct TestCandidate<'a> {
    claim: Assertion<'a>,
    passes_on: Side,
    is_borne_out: bool,
    at_head: ProofTest,
}

/// A proof, if there is one, for each difference. It ends every process.
pub fn prove(
    stage: &mut Stage,
    session: &dyn BehaviorSession,
    found: &[&SteadyDifference],
) -> Result<Vec<Option<Proof>>, Cause> {
    let mut proofs: Vec<_> = found.iter().map(|_| None).collect();
    // The smallest input can lean on what others left behind. The first is then tried too.
    for input in 0..2 {
        let mut candidates = Vec::new();
        let mut owners = Vec::new();
        for (index, difference) in found.iter().enumerate().filter(|(index, _)| proofs[*index].is_none()) {
            let own = candidates_for(session, difference, input, index);
            owners.extend(own.iter().map(|_| index));
            candidates.extend(own);
        }
        if candidates.is_empty() {
            break;
        }
        BOTH.into_iter().try_for_each(|side| try_on(stage, session, side, &mut candidates))?;
        for (index, candidate) in owners.into_iter().zip(candidates).filter(|(_, it)| it.is_borne_out) {
            match (&mut proofs[index], candidate.passes_on) {
                (proof, Side::Base) => {
                    *proof = Some(Proof { input, tests: BehaviorTests { keep: candidate.at_head, accept: None } });
                }
                (Some(Proof { tests, .. }), Side::Head) => tests.accept = Some(candidate.at_head),
                (None, Side::Head) => {}
            }
        }
    }
    Ok(proofs)
}

fn candidates_for<'a>(
    session: &dyn BehaviorSession,
    found: &'a SteadyDifference,
    input: usize,
    number: usize,
) -> Vec<TestCandidate<'a>> {
    let Some((input, trial)) = found.inputs.get(input) else { return Vec::new() };
    let endings = BySide::of(|side| trial.answers[side].ending());
    let of_head = expected_of_head(&|whole, part| session.way(whole, part), &endings.base, &endings.head);
    let of_base = trial.difference.as_ref().map(Difference::expected);
    let words = crate::review::search::words(input.case.name()).join("_").to_ascii_lowercase();
    let subject: String = words.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_').collect();
    // An earlier review's test may be in the file.
    let tag = (input.case.digest() + number as u64) % 9000 + 1000;
    let candidate = |(passes_on, verb, expected): (Side, &str, Option<_>)| {
        let name = format!("{}_{verb}_{tag}", subject.trim_matches('_'));
        let may_hang = trial.difference == Some(Difference::Hang);
        let claim = Assertion { name, case: &input.case, file: &input.file, expected: expected?, may_hang };
        Some(TestCandidate { claim, passes_on, is_borne_out: true, at_head: ProofTest::default() })
    };
    [(Side::Base, "keeps_case", of_base), (Side::Head, "new_case", of_head)].into_iter().filter_map(candidate).collect()
}

fn try_on(
    stage: &mut Stage,
    session: &dyn BehaviorSession,
    side: Side,
    candidates: &mut [TestCandidate],
) -> Result<(), Cause> {
    let restore = |stage: &mut Stage| stage.restore(side).and_then(|()| session.mend_tests(stage, side));
    restore(stage)?;
    let mut tests = Vec::new();
    for candidate in candidates.iter_mut() {
        let test = session.test(stage, side, &candidate.claim)?;
        candidate.at_head = as_patch(stage, &test)?;
        tests.push(test);
    }
    let mut results = run(stage, &tests.iter().zip(&*candidates).collect::<Vec<_>>())?;
    // Without names, or after a test that ended the process, each must run alone.
    for (index, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_none()) {
        if candidates[index].is_borne_out {
            restore(stage)?;
            *result = run(stage, &[(&tests[index], &candidates[index])])?[0];
        }
    }
    for (candidate, passes) in candidates.iter_mut().zip(results) {
        candidate.is_borne_out &= passes == Some(candidate.passes_on == side);
    }
    Ok(())
}

/// Whether each test passes, where the run tells.
fn run(stage: &mut Stage, tests: &[(&GeneratedTest, &TestCandidate)]) -> Result<Vec<Option<bool>>, Cause> {
    let own_command = tests.iter().find_map(|(test, _)| test.command.as_deref());
    let is_alone = tests.len() == 1;
    if own_command.is_some() && !is_alone {
        return Ok(vec![None; tests.len()]);
    }
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (test, _) in tests {
        by_file.entry(test.path.clone()).or_default().push(*test);
    }
    for (path, tests) in &by_file {
        let before = stage.read(path)?.unwrap_or_default();
        stage.write(path, &format!("{before}{}", addition(&before, tests)))?;
    }
    let time_limit = Some(RUN_LIMIT);
    if own_command.is_some() || stage.suite.is_none() {
        let text = &format!("{}{}", stage.prelude, own_command.unwrap_or("false"));
        let ran = stage.workspace.run_within(Script { text, time_limit, ..Script::default() })?;
        return Ok(vec![Some(ran.ending.code() == Ok(0)); tests.len()]);
    }
    let files: Vec<_> = by_file.into_keys().collect();
    let ran =
        stage.run_suite(&TestRequest { selection: Selection::Files(&files), time_limit, ..TestRequest::default() })?;
    let has_names = ran.runners.iter().any(|&runner| runner != TestRunner::Report) && ran.cut_short.is_none();
    let by_code = (is_alone && (!has_names || ran.code != 0)).then_some(ran.code == 0);
    Ok(tests.iter().map(|(_, candidate)| passes(&ran, &candidate.claim.name).or(by_code)).collect())
}

fn passes(run: &SuiteRun, name: &str) -> Option<bool> {
    let squeezed = |name: &str| name.replace(['_', ' '], "").to_lowercase();
    let wanted = squeezed(name);
    let own = run.tests.iter().filter(|test| test.id.names.iter().any(|name| squeezed(name).contains(&wanted)));
    let mut ran = own.filter(|test| test.status != TestStatus::Skipped).peekable();
    ran.peek()?;
    Some(ran.all(|test| test.status == TestStatus::Passed))
}

/// What follows a file's text once these tests are added.
fn addition(before: &str, tests: &[&GeneratedTest]) -> String {
    let mut preamble = Vec::new();
    for line in tests.iter().flat_map(|test| &test.preamble) {
        if !preamble.contains(&line.as_str()) {
            preamble.push(line.as_str());
        }
    }
    let blocks = [preamble.join("\n")].into_iter().chain(tests.iter().map(|test| test.code.clone()));
    let mut text = if before.is_empty() || before.ends_with('\n') { String::new() } else { "\n".to_owned() };
    for block in blocks.filter(|block| !block.is_empty()) {
        let is_first = before.is_empty() && text.is_empty();
        text += &if is_first { block.trim().to_owned() } else { format!("\n{}", block.trim_end()) };
        text.push('\n');
    }
    if before.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}

fn as_patch(stage: &mut Stage, test: &GeneratedTest) -> Result<ProofTest, Cause> {
    let path = &test.path;
    let existing = stage.read(path)?;
    let before = existing.as_deref().unwrap_or_default();
    let added = addition(before, &[test]);
    let lines: Vec<_> = before.split_inclusive('\n').collect();
    let kept = lines.len().saturating_sub(CONTEXT_LINES);
    let (mut context, mut removed, mut new) = (lines[kept..].to_vec(), String::new(), added.clone());
    // A last line with no end is replaced by one that has it.
    if let Some(last) = context.pop_if(|last| !last.ends_with('\n')) {
        removed = format!("-{last}\n\\ No newline at end of file\n");
        new.insert_str(0, last);
    }
    let origin = match existing {
        Some(_) => format!("--- a/{path}"),
        None => "new file mode 100644\n--- /dev/null".to_owned(),
    };
    let old_range = format!("{},{}", kept + usize::from(!lines.is_empty()), lines.len() - kept);
    let new_range = format!("{},{}", kept + 1, context.len() + new.lines().count());
    let mut patch = format!("diff --git a/{path} b/{path}\n{origin}\n+++ b/{path}\n@@ -{old_range} +{new_range} @@\n");
    patch.extend(context.iter().map(|line| format!(" {line}")));
    patch += &removed;
    patch.extend(new.split_inclusive('\n').map(|line| format!("+{line}")));

    let script = stage.suite.as_ref().map(|suite| suite.script);
    let command = test.command.as_deref().or(script).unwrap_or_default().to_owned();
    Ok(ProofTest { path: path.clone(), content: added.trim_start().replace("\r\n", "\n"), command, patch })
}
