//! Checks on a commit: ours, as a check run or a commit status, and other systems'.

use serde::Deserialize;
use serde_json::json;

use super::types::Id;
use super::{Extra, GitHub};
use crate::forge::client::Answer;
use crate::forge::status::{self, Combined, Status};
use crate::forge::{FailedJob, Fault, PostedCheck, Readiness, Result};
use crate::review::ids::CommitId;
use crate::review::pull::check::Check;
use crate::review::round::checks::{CheckState, OtherCheck};
use crate::review::text::decode;
use crate::review::verdict::Verdict;

#[derive(Clone, Deserialize)]
struct CheckRuns<O> {
    check_runs: Vec<CheckRun<O>>,
}

#[derive(Clone, Deserialize)]
struct CheckRun<O = Unread> {
    id: i64,
    name: String,
    conclusion: Option<String>,
    external_id: Option<String>,
    app: Option<Reporter>,
    check_suite: Option<Id>,
    /// Its texts can be large, so only a caller that wants them names a type for them.
    output: Option<O>,
}

#[derive(Clone, Deserialize)]
struct Unread {}

#[derive(Clone, Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

/// The App behind a check run.
#[derive(Clone, Deserialize)]
struct Reporter {
    id: i64,
    slug: Option<String>,
}

#[derive(Clone, Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Clone, Deserialize)]
struct WorkflowRun {
    id: i64,
    workflow_id: i64,
    event: String,
    head_branch: Option<String>,
    check_suite_id: Option<i64>,
}

/// Never `neutral` or `skipped`: branch protection takes both for a pass.
fn conclusion(verdict: Option<Verdict>) -> &'static str {
    match verdict {
        None => "pending",
        Some(Verdict::Pass) => "success",
        Some(Verdict::NeedsHuman) => "action_required",
        Some(Verdict::Cancelled) => "cancelled",
        Some(Verdict::MustFix | Verdict::Inconclusive) => "failure",
    }
}

pub fn shows(posted: &PostedCheck, check: &Check) -> bool {
    posted.state == conclusion(check.verdict) && (posted.is_pending() || posted.label == check.run)
}

/// The check suites of the workflow runs that a later one has repeated, as after a reopening.
fn superseded_suites(runs: &[WorkflowRun]) -> Vec<i64> {
    let repeats = |later: &WorkflowRun, run: &WorkflowRun| {
        later.id > run.id
            && later.workflow_id == run.workflow_id
            && later.event == run.event
            && later.head_branch == run.head_branch
    };
    runs.iter()
        .filter(|run| runs.iter().any(|later| repeats(later, run)))
        .filter_map(|run| run.check_suite_id)
        .collect()
}

impl<O> CheckRun<O> {
    fn is_a_job(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some("github-actions"))
    }

    fn state(&self) -> &str {
        self.conclusion.as_deref().unwrap_or("pending")
    }
}

impl CheckRun<Output> {
    fn text(&self) -> String {
        let Output { title, summary } = self.output.clone().unwrap_or_default();
        [title, summary].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

impl GitHub {
    async fn check_runs<O: Answer>(&self, head: &CommitId) -> Result<Vec<CheckRun<O>>> {
        match self.client.list_in(&format!("commits/{head}/check-runs"), |page: CheckRuns<O>| page.check_runs).await {
            Err(error) if error.is_forbidden() && self.app.is_none() => {
                let needed = "reading check runs, which no fine-grained token can do. An App can, and so can a classic token with the scope repo";
                Err(self.client.error(Fault::MissingPermission(needed.to_owned())))
            }
            runs => runs,
        }
    }

    /// GitHub drops an older check run only within one suite, and each run of a workflow has its own.
    async fn current_check_runs<O: Answer>(&self, head: &CommitId) -> Result<Vec<CheckRun<O>>> {
        let mut runs = self.check_runs::<O>(head).await?;
        if runs.iter().any(CheckRun::is_a_job) {
            let path = format!("actions/runs?head_sha={head}");
            let workflows = self.client.list_in(&path, |page: WorkflowRuns| page.workflow_runs);
            // Without the right to read them every check run counts, which can only hold a merge.
            let superseded = superseded_suites(&self.extra(Extra::WorkflowRuns, workflows).await?);
            runs.retain(|run| run.check_suite.as_ref().is_none_or(|suite| !superseded.contains(&suite.id)));
        }
        Ok(runs)
    }

    async fn statuses(&self, head: &CommitId) -> Result<Vec<Status>> {
        self.client.list_in(&format!("commits/{head}/status"), Combined::into_statuses).await
    }

    pub(super) async fn status(&self, name: &str, head: &CommitId) -> Result<Option<Status>> {
        Ok(self.statuses(head).await?.into_iter().find(|status| status.context.eq_ignore_ascii_case(name)))
    }

    pub(super) async fn own_check_run(&self, app: i64, name: &str, head: &CommitId) -> Result<Option<PostedCheck>> {
        let runs = self.check_runs::<Unread>(head).await?;
        let is_ours = |run: &CheckRun| run.name == name && run.app.as_ref().is_some_and(|by| by.id == app);
        let Some(ours) = runs.into_iter().filter(is_ours).max_by_key(|run| run.id) else { return Ok(None) };
        Ok(Some(PostedCheck {
            id: ours.id,
            state: ours.state().to_owned(),
            label: ours.external_id.unwrap_or_default(),
        }))
    }

    /// A pending check run is carried on, so that none is left open. A finished one is followed by another.
    pub(super) async fn post_check_run(
        &self,
        name: &str,
        head: &CommitId,
        posted: Option<&PostedCheck>,
        check: &Check,
        details: &str,
    ) -> Result<()> {
        let mut run = json!({
            "external_id": check.run,
            "details_url": self.client.address.pull_page(check.number),
            "output": {"title": check.title, "summary": details},
            "status": "in_progress",
        });
        if check.verdict.is_some() {
            run["status"] = json!("completed");
            run["conclusion"] = json!(conclusion(check.verdict));
        }
        if let Some(open) = posted.filter(|posted| posted.is_pending()) {
            return self.client.patch(&format!("check-runs/{}", open.id), &run).await;
        }
        run["name"] = json!(name);
        run["head_sha"] = json!(head);
        self.client.post("check-runs", &run).await
    }

    /// Check runs and commit statuses alike. Of several with one name, the worst counts.
    pub(super) async fn read_other_checks(&self, names: &[String], head: &CommitId) -> Result<Vec<OtherCheck>> {
        let runs = self.current_check_runs::<Unread>(head).await?;
        let statuses = self.statuses(head).await?;
        let check = |name: &String| {
            let of_runs = runs.iter().filter(|run| run.name == *name).map(CheckRun::state);
            let of_statuses =
                statuses.iter().filter(|status| status.context.eq_ignore_ascii_case(name)).map(|status| &*status.state);
            let worst = of_runs.chain(of_statuses).map(status::check_state).max();
            OtherCheck { name: name.clone(), state: worst.unwrap_or(CheckState::Absent) }
        };
        Ok(names.iter().map(check).collect())
    }

    /// An App reports it as a check run, and a token as a status.
    pub(super) async fn read_readiness(&self, name: &str, head: &CommitId) -> Result<Option<Readiness>> {
        let runs = self.check_runs::<Output>(head).await?;
        let newest = runs.into_iter().filter(|run| run.name == name).max_by_key(|run| run.id);
        match newest {
            Some(run) => Ok(status::readiness(run.state(), run.text())),
            None => Ok(self.status(name, head).await?.and_then(Status::into_readiness)),
        }
    }

    pub(super) async fn read_failed_jobs(&self, head: &CommitId, except: &str, most: usize) -> Result<Vec<FailedJob>> {
        let mut runs = self.current_check_runs::<Output>(head).await?;
        runs.retain(|run| run.name != except && matches!(run.state(), "failure" | "timed_out"));
        runs.truncate(most);
        let mut jobs = Vec::new();
        for run in runs {
            let log = if run.is_a_job() { self.job_log(run.id).await } else { None };
            jobs.push(FailedJob { log: log.unwrap_or_else(|| run.text()), name: run.name });
        }
        Ok(jobs)
    }

    /// Up to its last error, after which a job only cleans up. `None` if it has expired, or cannot be had.
    async fn job_log(&self, id: i64) -> Option<String> {
        let mut log = decode(&self.client.bytes(&format!("actions/jobs/{id}/logs")).await.ok()?).into_owned();
        let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
        log.truncate(end.unwrap_or(log.len()));
        Some(log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pass_satisfies_branch_protection() {
        use Verdict::*;
        for verdict in [None, Some(Pass), Some(NeedsHuman), Some(Inconclusive), Some(MustFix), Some(Cancelled)] {
            let satisfies = ["success", "neutral", "skipped"].contains(&conclusion(verdict));
            assert_eq!(satisfies, verdict == Some(Verdict::Pass), "{verdict:?}");
        }
    }

    #[test]
    fn a_workflow_run_gives_way_only_to_a_later_one_for_the_same_event_and_branch() {
        let run = |id, workflow_id, event: &str, branch: &str| WorkflowRun {
            id,
            workflow_id,
            event: event.into(),
            head_branch: Some(branch.into()),
            check_suite_id: Some(id + 100),
        };
        let cases = [
            ("repeated", run(2, 7, "pull_request", "topic"), vec![101]),
            ("another workflow", run(2, 8, "pull_request", "topic"), vec![]),
            ("another event", run(2, 7, "push", "topic"), vec![]),
            ("another branch at the same commit", run(2, 7, "pull_request", "other"), vec![]),
        ];
        for (name, later, expected) in cases {
            assert_eq!(superseded_suites(&[later, run(1, 7, "pull_request", "topic")]), expected, "{name}");
        }
    }
}
