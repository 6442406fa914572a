//! `gate.requireChecks`: other CI checks that must have run and passed on the head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conclusion::Conclusion;
use super::outcome::Cause;
use super::record::Record;
use super::text::some_of;
use super::verdict::Verdict;

/// Where another check stands. Of several with one name, the latest in this list counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum CheckState {
    Absent,
    Passed,
    // It ended with no result: skipped, neutral or cancelled.
    NotRun,
    Pending,
    Failed,
}

/// Another system's check on the head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherCheck {
    /// Its name.
    pub name: String,
    /// Absent, Pending, Passed, Failed or NotRun.
    pub state: CheckState,
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// They do not change the verdict.
    Clear,
    /// There can be no verdict yet. It says for which checks.
    Wait(String),
    Hold(Verdict, Cause),
}

/// What the required checks make of a round that would otherwise end in `verdict`.
pub fn rule(verdict: Verdict, required: &[String], seen: &[OtherCheck], is_late: bool) -> Ruling {
    let state = |name: &String| seen.iter().find(|check| check.name == *name).map(|check| check.state);
    let those = |states: &[CheckState]| {
        let is_one = |name: &&String| states.contains(&state(name).unwrap_or(CheckState::Absent));
        Some(required.iter().filter(is_one).collect::<Vec<_>>()).filter(|names| !names.is_empty()).map(|n| some_of(&n))
    };
    let hold = |verdict, reason, what: String| {
        Ruling::Hold(verdict, Cause::new(reason, format!("{what} A further round starts once all have passed.")))
    };
    if verdict > Verdict::NeedsHuman {
        // The author need not wait for CI to hear it.
        Ruling::Clear
    } else if let Some(names) = those(&[CheckState::Failed]) {
        hold(Verdict::MustFix, "RequiredCheckFailed", format!("Required checks failed on this head: {names}."))
    } else if let Some(names) = those(&[CheckState::Absent, CheckState::Pending]) {
        let late =
            format!("Required checks did not finish in time: {names}. Check their names, and gate.checksTimeout.");
        if is_late { hold(Verdict::Inconclusive, "RequiredCheckMissing", late) } else { Ruling::Wait(names) }
    } else if let Some(names) = those(&[CheckState::NotRun]) {
        let message = format!("Required checks were skipped or cancelled on this head: {names}. Run them.");
        hold(Verdict::Inconclusive, "RequiredCheckNotRun", message)
    } else {
        Ruling::Clear
    }
}

/// Gives a concluded round the verdict of a [`Ruling::Hold`].
pub fn hold(conclusion: &mut Conclusion, record: &mut Record, verdict: Verdict, cause: Cause) {
    conclusion.verdict = conclusion.verdict.max(verdict);
    conclusion.causes.insert(0, cause);
    if let Some(round) = record.rounds.last_mut() {
        (round.verdict, round.causes) = (conclusion.verdict, conclusion.causes.clone());
    }
}

/// Whether the checks as they are now would overturn a finished round.
pub fn overturn(verdict: Verdict, held: bool, now: &[OtherCheck]) -> bool {
    match held {
        true => now.iter().all(|check| check.state == CheckState::Passed),
        false => verdict == Verdict::Pass && now.iter().any(|check| check.state == CheckState::Failed),
    }
}

#[cfg(test)]
mod tests {
    use super::CheckState::*;
    use super::*;

    #[test]
    fn only_a_check_that_ran_and_passed_is_clear() {
        let cases = [
            (Verdict::Pass, Some(Passed), true, "Clear"),
            (Verdict::Pass, None, false, "Wait"),
            (Verdict::NeedsHuman, Some(Pending), false, "Wait"),
            (Verdict::Pass, None, true, "Hold(Inconclusive"),
            (Verdict::Pass, Some(Pending), true, "Hold(Inconclusive"),
            (Verdict::Pass, Some(NotRun), false, "Hold(Inconclusive"),
            (Verdict::Pass, Some(Failed), false, "Hold(MustFix"),
            (Verdict::MustFix, None, false, "Clear"),
        ];
        for (verdict, state, is_late, expected) in cases {
            let seen: Vec<_> = state.map(|state| OtherCheck { name: "ci".into(), state }).into_iter().collect();
            let ruling = format!("{:?}", rule(verdict, &["ci".into()], &seen, is_late));
            assert!(ruling.starts_with(expected), "{verdict} {state:?} {is_late}: {ruling}");
        }
    }
}
