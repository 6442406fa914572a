//! Tells a difference as a finding, and how far a search got as notes.

use std::collections::{BTreeMap, BTreeSet};

use super::compare::{Difference, Mismatch, own_name};
use super::corpus::{Corpus, Input};
use super::hunks::CodeHunk;
use super::language::{BehaviorSession, CallEnding, SeedOrigin};
use super::proof::Proof;
use super::search::SteadyDifference;
use super::stage::Stage;
use super::value::Value;
use crate::review::change::Side;
use crate::review::finding::failure::CHANGED_BEHAVIOR;
use crate::review::finding::{Finding, NEW_CRASH, NEW_HANG, Severity, UNTESTED_BEHAVIOR};
use crate::review::mask::quotes;
use crate::review::policy::Block;
use crate::review::text::{self, count, some_of};

const SHOWN_BYTES: usize = 200;

/// Whether the difference holds the change.
pub fn blocks(found: &SteadyDifference, block: Block) -> bool {
    let (input, trial) = &found.inputs[0];
    match block {
        Block::Nothing => false,
        Block::Crashes => matches!(trial.difference, Some(Difference::Crash | Difference::Hang)),
        Block::Untested => !found.is_accounted_for && is_vouched_for(input),
        Block::All => true,
    }
}

/// Whether a caller could pass the input, and the suite could take a test of it.
fn is_vouched_for(input: &Input) -> bool {
    match input.origin {
        SeedOrigin::Test => true,
        SeedOrigin::Hint => !input.file.is_empty(),
        SeedOrigin::Guess => false,
    }
}

/// Its identity is the edited definition, whichever input shows the difference.
pub fn finding(
    stage: &Stage,
    session: &dyn BehaviorSession,
    found: &SteadyDifference,
    proof: Option<Proof>,
    block: Block,
) -> Finding {
    let hunk = &stage.hunks[found.hunk];
    let file = &stage.files[hunk.file];
    let (input, trial) = &found.inputs[proof.as_ref().map_or(0, |proof| proof.input)];
    let difference = trial.difference.as_ref().unwrap_or(&Difference::Crash);
    let (rule, what) = match difference {
        Difference::Crash => (NEW_CRASH, "crashes on an input that it handled before"),
        Difference::Hang => (NEW_HANG, "hangs on an input that it handled before"),
        Difference::Result(_) => (UNTESTED_BEHAVIOR, "gives another result than before"),
        Difference::Refuses => (UNTESTED_BEHAVIOR, "refuses an input that it took before"),
        Difference::Accepts(_) => (UNTESTED_BEHAVIOR, "no longer raises the error that it did"),
    };
    let is_blocking = blocks(found, block);
    let trigger = session.trigger(&input.case, difference.way());
    let called = &trigger.name;
    let is_itself = own_name(called) == own_name(&hunk.name);
    let through = if is_itself { String::new() } else { format!(", after a change to {}", name_of(hunk)) };
    let (rule, standing) = match (found.is_accounted_for, input.origin) {
        (true, _) => (CHANGED_BEHAVIOR, "a new or edited test accounts for it"),
        (false, SeedOrigin::Guess) => (rule, "no test says so, and the input's types are guessed"),
        (false, _) => (rule, "no test says so"),
    };
    let severity = if is_blocking { Severity::Critical } else { Severity::Warning };
    let finding = Finding::new(rule, severity, format!("`{called}` {what}{through}; {standing}"));

    let source = file.text(Side::Head);
    let own_lines = hunk.lines.head.iter().filter(|line| line.0 == hunk.file).map(|line| line.1);
    let line = hunk.edited.head.first().copied().or(own_lines.max());
    let can_accept = proof.as_ref().is_some_and(|proof| proof.tests.accept.is_some());
    let suggestion = match (found.is_accounted_for, can_accept) {
        (true, _) => None,
        (false, true) => {
            Some("Repair the code. If this is meant, add the test that `reviewrun proof ID --accept` prints.")
        }
        (false, false) => Some("Repair the code. If this is meant, add a test of it that fails on the base."),
    };
    let shown = |proof: &Proof| format!("{}, at its end:\n\n{}", proof.tests.keep.path, proof.tests.keep.content);
    let told = consequence(session, difference, &trial.answers.base.ending(), &trial.answers.head.ending());
    Finding {
        quote: line.and_then(|line| quotes(source).into_iter().nth(line as usize - 1)),
        trigger: Some(trigger.code),
        consequence: Some(stage.workspace.portable(&told)),
        suggestion: suggestion.map(str::to_owned),
        proof: proof.as_ref().map(shown),
        tests: proof.map(|proof| Box::new(proof.tests)),
        // Only one difference is shown, so a waiver must lapse with an edit that could add another behind it.
        context: hunk.context.clone(),
        ..finding.on_line(file.name(), line.unwrap_or(0), &source.lines().collect::<Vec<_>>()).keyed(&hunk.name)
    }
}

fn name_of(hunk: &CodeHunk) -> String {
    if hunk.name.is_empty() { "the top-level code".to_owned() } else { format!("`{}`", text::head(&hunk.name, 80)) }
}

fn consequence(session: &dyn BehaviorSession, difference: &Difference, base: &CallEnding, head: &CallEnding) -> String {
    let shown = |value: &Value| text::head(&session.literal(value), SHOWN_BYTES);
    let told = |ending: &CallEnding| match ending {
        CallEnding::Returned(Value::Object(kind, parts)) if kind.is_empty() => {
            parts.first().map_or("returns".to_owned(), |part| format!("returns {}", shown(&part.1)))
        }
        CallEnding::Returned(value) => format!("returns {}", shown(value)),
        CallEnding::Raised { kind, message, .. } if message.is_empty() => format!("raises {}", own_name(kind)),
        CallEnding::Raised { kind, message, .. } => {
            format!("raises {} ({})", own_name(kind), text::inert_line(message))
        }
        CallEnding::Hang => "does not finish".to_owned(),
        CallEnding::Died | CallEnding::Unfit => "ends the process".to_owned(),
    };
    match difference {
        Difference::Result(Mismatch { way, base, head }) if !["result", "{}"].contains(&way.as_str()) => {
            let at_head = if *head == Value::Unknown { "not".to_owned() } else { shown(head) };
            format!("`{way}` is {} on the base and {at_head} on the head.", shown(base))
        }
        _ => format!("The base {}; the head {}.", told(base), told(head)),
    }
}

/// Which changed lines the compared inputs ran, and which not.
pub fn reach(stage: &Stage, corpus: &Corpus, inputs: usize) -> Vec<String> {
    let mut reached = BTreeMap::<_, BTreeSet<_>>::new();
    let mut missed = reached.clone();
    for hunk in stage.hunks.iter().filter(|hunk| hunk.is_in_function && !hunk.is_one_sided) {
        let side = if hunk.edited.head.is_empty() { Side::Base } else { Side::Head };
        let path = stage.files[hunk.file].path(side).unwrap_or_default();
        for &line in &hunk.edited[side] {
            let own = [(hunk.file, line)];
            let standing = if hunk.is_signature { &hunk.lines[side][..] } else { &own };
            let is_hit = stage.probes_on(side, standing).iter().any(|&probe| corpus.is_hit(side, probe));
            let list = if is_hit { &mut reached } else { &mut missed };
            list.entry((path, side == Side::Base)).or_default().insert(line);
        }
    }
    let mut notes = vec![format!("compared base and head on {}", count(inputs, "input"))];
    for (verb, lines) in [("reached", reached), ("did not reach", missed)] {
        let places: Vec<_> = lines.iter().map(|(&(path, is_base), lines)| place(path, is_base, lines)).collect();
        if !places.is_empty() {
            notes.push(format!("its inputs {verb} the changed lines {}", some_of(&places)));
        }
    }
    notes
}

fn place(path: &str, is_base: bool, lines: &BTreeSet<u32>) -> String {
    let lines = Vec::from_iter(lines.iter().copied());
    let stretch = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let stretches: Vec<_> = lines.chunk_by(|first, second| first + 1 == *second).map(stretch).collect();
    format!("{path}:{}{}", stretches.join(","), if is_base { " (removed)" } else { "" })
}
