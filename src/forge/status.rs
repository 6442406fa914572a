//! Commit statuses. Every forge has them, with nearly the same words.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{FailedJob, PostedCheck, Readiness};
use crate::review::pull::check::{Check, verdict_in};
use crate::review::round::checks::CheckState;
use crate::review::verdict::Verdict;

const DESCRIPTION_CHARACTERS: usize = 140;

#[derive(Clone, Deserialize)]
pub struct Status {
    pub context: String,
    #[serde(alias = "status")]
    pub state: String,
    pub description: Option<String>,
}

/// A page of a commit's latest statuses.
#[derive(Clone, Deserialize)]
pub struct Combined {
    statuses: Option<Vec<Status>>,
}

impl Combined {
    pub fn into_statuses(self) -> Vec<Status> {
        self.statuses.unwrap_or_default()
    }
}

/// Never `warning` or `skipped`: Gitea's branch protection takes both for a pass.
pub fn state(verdict: Option<Verdict>) -> &'static str {
    match verdict {
        None => "pending",
        Some(Verdict::Pass) => "success",
        Some(Verdict::MustFix | Verdict::NeedsHuman) => "failure",
        Some(Verdict::Inconclusive | Verdict::Cancelled) => "error",
    }
}

/// A status has no other place for the run's name. GitHub refuses some characters beyond ASCII.
pub fn description(check: &Check) -> String {
    let whole = format!("{} ({})", check.title, check.run);
    whole.chars().filter(char::is_ascii).take(DESCRIPTION_CHARACTERS).collect()
}

pub fn request(name: &str, check: &Check, link: &str) -> Value {
    json!({"context": name, "state": state(check.verdict), "description": description(check), "target_url": link})
}

pub fn shows(posted: &PostedCheck, check: &Check) -> bool {
    posted.state == state(check.verdict) && (posted.is_pending() || posted.label == description(check))
}

/// For a status's state, or a check run's conclusion.
pub fn check_state(state: &str) -> CheckState {
    match state {
        "success" => CheckState::Passed,
        "pending" => CheckState::Pending,
        "neutral" | "skipped" | "cancelled" | "stale" | "warning" => CheckState::NotRun,
        _ => CheckState::Failed,
    }
}

/// For a status's state or a check run's conclusion, and a text that starts with the check's title.
pub fn readiness(state: &str, text: String) -> Option<Readiness> {
    let verdict = match (state, verdict_in(&text)) {
        ("pending", _) => return None,
        ("success", _) => Verdict::Pass,
        ("action_required", _) => Verdict::NeedsHuman,
        ("failure", Some(named @ (Verdict::Inconclusive | Verdict::NeedsHuman))) => named,
        ("failure", _) => Verdict::MustFix,
        _ => Verdict::Inconclusive,
    };
    Some(Readiness { verdict, text })
}

impl Status {
    pub fn into_posted(self) -> PostedCheck {
        PostedCheck { id: 0, state: self.state, label: self.description.unwrap_or_default() }
    }

    pub fn into_readiness(self) -> Option<Readiness> {
        readiness(&self.state, self.description.unwrap_or_default())
    }

    pub fn into_failed_job(self) -> Option<FailedJob> {
        let has_failed = check_state(&self.state) == CheckState::Failed;
        has_failed.then(|| FailedJob { name: self.context, log: self.description.unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use Verdict::*;

    use super::*;

    #[test]
    fn only_a_pass_satisfies_branch_protection_and_each_verdict_is_read_back() {
        for verdict in [None, Some(Pass), Some(NeedsHuman), Some(Inconclusive), Some(MustFix)] {
            let satisfies = ["success", "warning", "skipped"].contains(&state(verdict));
            assert_eq!(satisfies, verdict == Some(Pass), "{verdict:?}");
            let read = readiness(state(verdict), description(&Check::new(1, verdict, "r")));
            assert_eq!(read.map(|read| read.verdict), verdict);
        }
    }

    #[test]
    fn a_description_is_short_ascii() {
        let check = Check { title: "a 🙂".into(), ..Check::new(1, None, &"r".repeat(200)) };
        assert!(description(&check).is_ascii() && description(&check).len() == DESCRIPTION_CHARACTERS);
    }
}
