//! `gate.requireChecks`: other CI checks that must have run and passed on the head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::some_of;
use crate::review::verdict::Verdict;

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

/// What a round knows of its required checks.
#[derive(Clone, Copy)]
pub struct RequiredChecks<'a> {
    pub seen: &'a [OtherCheck],
    /// Whether the time to wait for them is over.
    pub is_late: bool,
}

/// What the required checks did to a round.
pub enum Effect<'a> {
    None,
    /// The round is not to end yet.
    Waiting(&'a Cause),
    Held,
}

impl RequiredChecks<'_> {
    /// What the checks with these names have against a round that would otherwise end in `verdict`.
    pub fn objection(self, required: &[String], verdict: Verdict) -> Option<(Verdict, Cause)> {
        let state = |name: &String| {
            self.seen.iter().find(|check| check.name == *name).map_or(CheckState::Absent, |check| check.state)
        };
        let those = |states: &[CheckState]| {
            let names: Vec<_> = required.iter().filter(|name| states.contains(&state(name))).collect();
            (!names.is_empty()).then(|| some_of(&names))
        };
        let hold = |verdict, reason, what: String| {
            Some((verdict, Cause::new(reason, format!("{what} A further round starts once all have passed."))))
        };
        if verdict > Verdict::NeedsHuman {
            // The author need not wait for CI to hear it.
            None
        } else if let Some(names) = those(&[CheckState::Failed]) {
            hold(
                Verdict::MustFix,
                Reason::RequiredCheckFailed,
                format!("Required checks failed on this head: {names}."),
            )
        } else if let Some(names) = those(&[CheckState::Absent, CheckState::Pending]) {
            if !self.is_late {
                return Some((
                    Verdict::Inconclusive,
                    Cause::new(Reason::WaitingForChecks, format!("Waiting for the checks {names}.")),
                ));
            }
            let late =
                format!("Required checks did not finish in time: {names}. Check their names, and gate.checksTimeout.");
            hold(Verdict::Inconclusive, Reason::RequiredCheckMissing, late)
        } else if let Some(names) = those(&[CheckState::NotRun]) {
            hold(
                Verdict::Inconclusive,
                Reason::RequiredCheckNotRun,
                format!("Required checks were skipped or cancelled on this head: {names}. Run them."),
            )
        } else {
            None
        }
    }
}

/// Their objection, if they have one, is a round's first cause.
pub fn effect(causes: &[Cause]) -> Effect<'_> {
    match causes.first() {
        Some(cause) if cause.reason == Reason::WaitingForChecks => Effect::Waiting(cause),
        Some(cause)
            if [Reason::RequiredCheckFailed, Reason::RequiredCheckMissing, Reason::RequiredCheckNotRun]
                .contains(&cause.reason) =>
        {
            Effect::Held
        }
        _ => Effect::None,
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
            (Verdict::Pass, Some(Passed), true, None),
            (Verdict::Pass, None, false, Some((Verdict::Inconclusive, Reason::WaitingForChecks))),
            (Verdict::NeedsHuman, Some(Pending), false, Some((Verdict::Inconclusive, Reason::WaitingForChecks))),
            (Verdict::Pass, None, true, Some((Verdict::Inconclusive, Reason::RequiredCheckMissing))),
            (Verdict::Pass, Some(Pending), true, Some((Verdict::Inconclusive, Reason::RequiredCheckMissing))),
            (Verdict::Pass, Some(NotRun), false, Some((Verdict::Inconclusive, Reason::RequiredCheckNotRun))),
            (Verdict::Pass, Some(Failed), false, Some((Verdict::MustFix, Reason::RequiredCheckFailed))),
            (Verdict::MustFix, None, false, None),
        ];
        for (verdict, state, is_late, expected) in cases {
            let seen = Vec::from_iter(state.map(|state| OtherCheck { name: "ci".into(), state }));
            let objection = RequiredChecks { seen: &seen, is_late }.objection(&["ci".into()], verdict);
            let objection = objection.as_ref().map(|(verdict, cause)| (*verdict, cause.reason.clone()));
            assert_eq!(objection, expected, "{verdict} {state:?} {is_late}");
        }
    }
}
