//! Checks on a commit: ours, as a check run or a commit status, and other systems'.

use serde::Deserialize;
use serde_json::json;

use super::client::Answer;
use super::{Repo, Result};
use crate::review::checks::{CheckState, OtherCheck};
use crate::review::verdict::Verdict;

const DESCRIPTION_CHARACTERS: usize = 140;

/// What our check says. `run` tells one round's from another's.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// `None` while pending.
    pub verdict: Option<Verdict>,
    pub run: String,
    pub title: String,
    pub link: String,
}

/// Our check as GitHub has it.
pub struct Shown {
    id: i64,
    state: String,
    label: String,
}

#[derive(Clone, Deserialize)]
struct CheckRuns<O> {
    check_runs: Vec<CheckRun<O>>,
}

#[derive(Clone, Deserialize)]
pub struct CheckRun<O = Unread> {
    pub id: i64,
    pub name: String,
    pub conclusion: Option<String>,
    external_id: Option<String>,
    pub app: Option<Reporter>,
    /// Its texts can be large, so only a caller that wants them names a type for them.
    pub output: Option<O>,
}

#[derive(Clone, Deserialize)]
pub struct Unread {}

/// The App behind a check run.
#[derive(Clone, Deserialize)]
pub struct Reporter {
    pub id: i64,
    pub slug: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Clone, Deserialize)]
pub struct Status {
    pub context: String,
    pub state: String,
    pub description: Option<String>,
}

/// Never `neutral` or `skipped`: branch protection takes both for a pass.
fn state(verdict: Option<Verdict>, is_app: bool) -> &'static str {
    match (verdict, is_app) {
        (None, _) => "pending",
        (Some(Verdict::Pass), _) => "success",
        (Some(Verdict::NeedsHuman), true) => "action_required",
        (Some(Verdict::Cancelled), true) => "cancelled",
        (Some(Verdict::Inconclusive | Verdict::Cancelled), false) => "error",
        (Some(Verdict::MustFix | Verdict::Inconclusive | Verdict::NeedsHuman), _) => "failure",
    }
}

impl Signal {
    /// A status has no other place for the run's name. GitHub refuses some characters beyond ASCII.
    fn description(&self) -> String {
        let whole = format!("{} ({})", self.title, self.run);
        whole.chars().filter(char::is_ascii).take(DESCRIPTION_CHARACTERS).collect()
    }
}

impl Shown {
    pub fn is_green(&self) -> bool {
        self.state == "success"
    }

    pub fn is_pending(&self) -> bool {
        self.state == "pending"
    }
}

impl Repo {
    pub async fn check_runs<O: Answer>(&self, head: &str) -> Result<Vec<CheckRun<O>>> {
        self.list_in(&format!("commits/{head}/check-runs"), |page: CheckRuns<O>| page.check_runs).await
    }

    pub async fn statuses(&self, head: &str) -> Result<Vec<Status>> {
        self.list_in(&format!("commits/{head}/status"), |page: Statuses| page.statuses).await
    }

    pub async fn own_check(&self, name: &str, head: &str) -> Result<Option<Shown>> {
        let Some(app) = self.app else {
            let ours = self.statuses(head).await?.into_iter().find(|each| each.context.eq_ignore_ascii_case(name));
            return Ok(ours.map(|ours| Shown {
                id: 0,
                state: ours.state,
                label: ours.description.unwrap_or_default(),
            }));
        };
        let runs = self.check_runs::<Unread>(head).await?.into_iter();
        let ours = runs
            .filter(|run| run.name == name && run.app.as_ref().is_some_and(|by| by.id == app.id))
            .max_by_key(|run| run.id);
        Ok(ours.map(|ours| Shown {
            id: ours.id,
            state: ours.conclusion.unwrap_or_else(|| "pending".to_owned()),
            label: ours.external_id.unwrap_or_default(),
        }))
    }

    pub fn shows(&self, shown: &Shown, signal: &Signal) -> bool {
        let label = if self.app.is_some() { signal.run.clone() } else { signal.description() };
        shown.state == state(signal.verdict, self.app.is_some()) && (shown.is_pending() || shown.label == label)
    }

    /// A pending check run is carried on, so that none is left open. A finished one is followed by another.
    pub async fn show(&self, name: &str, head: &str, shown: Option<&Shown>, signal: &Signal, text: &str) -> Result<()> {
        let state = state(signal.verdict, self.app.is_some());
        if self.app.is_none() {
            let status = json!({"context": name, "state": state, "description": signal.description(), "target_url": signal.link});
            return self.post(&format!("statuses/{head}"), &status).await;
        }
        let output = json!({"title": signal.title, "summary": text});
        let mut run = json!({"external_id": signal.run, "details_url": signal.link, "output": output});
        match signal.verdict {
            None => run["status"] = json!("in_progress"),
            Some(_) => (run["status"], run["conclusion"]) = (json!("completed"), json!(state)),
        }
        if let Some(open) = shown.filter(|shown| shown.is_pending()) {
            return self.patch(&format!("check-runs/{}", open.id), &run).await;
        }
        (run["name"], run["head_sha"]) = (json!(name), json!(head));
        self.post("check-runs", &run).await
    }

    /// Check runs and commit statuses alike.
    pub async fn other_checks(&self, names: &[String], head: &str) -> Result<Vec<OtherCheck>> {
        let read = |state: Option<&str>| match state {
            Some("success") => CheckState::Passed,
            None | Some("pending") => CheckState::Pending,
            Some("neutral" | "skipped" | "cancelled" | "stale") => CheckState::NotRun,
            Some(_) => CheckState::Failed,
        };
        let (runs, statuses) = (self.check_runs::<Unread>(head).await?, self.statuses(head).await?);
        let check = |name: &String| {
            let runs = runs.iter().filter(|run| run.name == *name).map(|run| read(run.conclusion.as_deref()));
            let statuses = statuses.iter().filter(|status| status.context.eq_ignore_ascii_case(name));
            let worst = runs.chain(statuses.map(|status| read(Some(&status.state)))).max();
            OtherCheck { name: name.clone(), state: worst.unwrap_or(CheckState::Absent) }
        };
        Ok(names.iter().map(check).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pass_satisfies_branch_protection() {
        use Verdict::*;
        for verdict in [None, Some(Pass), Some(NeedsHuman), Some(Inconclusive), Some(MustFix), Some(Cancelled)] {
            for is_app in [true, false] {
                let satisfies = ["success", "neutral", "skipped"].contains(&state(verdict, is_app));
                assert_eq!(satisfies, verdict == Some(Pass), "{verdict:?}");
            }
        }
    }

    #[test]
    fn a_description_is_short_ascii() {
        let signal = Signal { verdict: None, run: "r".repeat(200), title: "a 🙂".into(), link: String::new() };
        assert!(signal.description().is_ascii() && signal.description().len() == DESCRIPTION_CHARACTERS);
    }
}
