//! Our status. At GitLab it is a job in a pipeline, and a merge goes by that pipeline's result.
//!
//! A status that names no pipeline may start one or join the wrong one, and that can make a failed merge request pass.
//! So ours joins only the pipeline that the merge goes by, and only beside a job that has a result of its own.

use serde::Deserialize;
use serde_json::json;

use super::GitLab;
use super::types::{Pipeline, User};
use crate::forge::{FailedJob, PostedCheck, Readiness, Result, status};
use crate::review::ids::CommitId;
use crate::review::policy::OWN_CHECK;
use crate::review::pull::check::Check;
use crate::review::round::checks::{CheckState, OtherCheck};
use crate::review::verdict::Verdict;

/// The state of a check that a pipeline lacks. GitLab would merge without it, so anything is worth posting.
const MISSING: &str = "missing";
/// The state of a check that no pipeline can take. There is nothing to post.
const UNPLACED: &str = "unplaced";

/// A job of GitLab CI, or another system's status.
#[derive(Clone, Deserialize)]
struct Job {
    id: i64,
    name: String,
    status: String,
    description: Option<String>,
    allow_failure: bool,
    pipeline_id: i64,
    author: Option<User>,
}

#[derive(Clone, Deserialize)]
struct Commit {
    parent_ids: Vec<CommitId>,
}

/// A pipeline that can take our status.
struct Place {
    pipeline: Pipeline,
    posted: PostedCheck,
}

fn state(verdict: Option<Verdict>) -> &'static str {
    match verdict {
        None => "pending",
        Some(Verdict::Pass) => "success",
        Some(Verdict::MustFix | Verdict::NeedsHuman | Verdict::Inconclusive) => "failed",
        Some(Verdict::Cancelled) => "canceled",
    }
}

fn in_state(state: &str) -> PostedCheck {
    PostedCheck { id: 0, state: state.to_owned(), label: String::new() }
}

pub fn shows(posted: &PostedCheck, check: &Check) -> bool {
    let says_the_same = posted.is_pending() || posted.label == status::description(check);
    posted.state == UNPLACED || posted.state == state(check.verdict) && says_the_same
}

impl Job {
    fn state(&self) -> CheckState {
        match self.status.as_str() {
            "success" => CheckState::Passed,
            "failed" => CheckState::Failed,
            "canceled" | "canceling" | "skipped" | "manual" => CheckState::NotRun,
            _ => CheckState::Pending,
        }
    }

    /// A pipeline that has no such job was skipped or has no valid configuration. Our success alone would make it pass.
    fn decides_its_pipeline(&self) -> bool {
        let is_optional = self.allow_failure && matches!(self.status.as_str(), "manual" | "canceled");
        self.name != OWN_CHECK && self.status != "skipped" && !is_optional
    }
}

impl GitLab {
    /// The pipelines that merges of this commit go by. A fork's own is left out: its author controls it, and we cannot write to it.
    async fn pipelines(&self, head: &CommitId) -> Result<Vec<Pipeline>> {
        let numbers = self.numbers_at(head).await?;
        if numbers.is_empty() {
            // It is a merge train's commit, or a head that was replaced.
            return self.client.get(&format!("pipelines?sha={head}&order_by=id&sort=desc&per_page=1")).await;
        }
        let project = self.project().id;
        let mut pipelines: Vec<Pipeline> = Vec::new();
        for number in numbers {
            let Some(pipeline) = self.merge_request(number).await?.head_pipeline else { continue };
            let is_new = pipelines.iter().all(|known| known.id != pipeline.id);
            if is_new && pipeline.project_id == project && self.is_for(&pipeline, number, head).await? {
                pipelines.push(pipeline);
            }
        }
        Ok(pipelines)
    }

    /// A merge request keeps its last pipeline until the next begins. One for merged results runs on a trial merge.
    async fn is_for(&self, pipeline: &Pipeline, number: u32, head: &CommitId) -> Result<bool> {
        if pipeline.reference != format!("refs/merge-requests/{number}/merge") {
            return Ok(pipeline.sha == *head);
        }
        let merge: Commit = self.client.get(&format!("repository/commits/{}", pipeline.sha)).await?;
        Ok(merge.parent_ids.last().is_some_and(|merged| merged == head))
    }

    /// The latest of each name.
    async fn jobs(&self, pipeline: &Pipeline) -> Result<Vec<Job>> {
        let path = format!("repository/commits/{}/statuses?pipeline_id={}", pipeline.sha, pipeline.id);
        let mut jobs: Vec<Job> = self.client.list(&path).await?;
        // Older servers ignore that parameter.
        jobs.retain(|job| job.pipeline_id == pipeline.id);
        Ok(jobs)
    }

    async fn all_jobs(&self, head: &CommitId) -> Result<Vec<Job>> {
        let mut all = Vec::new();
        for pipeline in self.pipelines(head).await? {
            all.extend(self.jobs(&pipeline).await?);
        }
        Ok(all)
    }

    async fn places(&self, name: &str, head: &CommitId) -> Result<Vec<Place>> {
        // A status cannot be optional, so one that is only to inform would block merges.
        if name != OWN_CHECK {
            return Ok(vec![]);
        }
        let mut places = Vec::new();
        for pipeline in self.pipelines(head).await? {
            let jobs = self.jobs(&pipeline).await?;
            if !jobs.iter().any(Job::decides_its_pipeline) {
                continue;
            }
            // Any Developer can replace a status by its name.
            let is_ours = |job: &Job| job.name == name && job.author.as_ref().is_some_and(|by| by.id == self.user.id);
            let posted = match jobs.into_iter().find(is_ours) {
                Some(job) => PostedCheck { id: job.id, state: job.status, label: job.description.unwrap_or_default() },
                None => in_state(MISSING),
            };
            places.push(Place { pipeline, posted });
        }
        Ok(places)
    }

    pub(super) async fn read_own_status(&self, name: &str, head: &CommitId) -> Result<PostedCheck> {
        let mut all = self.places(name, head).await?.into_iter().map(|place| place.posted);
        let Some(first) = all.next() else { return Ok(in_state(UNPLACED)) };
        let is_everywhere = all.all(|other| other.state == first.state && other.label == first.label);
        Ok(if is_everywhere { first } else { in_state(MISSING) })
    }

    pub(super) async fn post_status(&self, name: &str, head: &CommitId, check: &Check) -> Result<()> {
        for Place { pipeline, posted } in self.places(name, head).await? {
            // GitLab refuses to make a pending status pending.
            if shows(&posted, check) {
                continue;
            }
            let mut request = status::request(name, check, &self.client.address.pull_page(check.number));
            request["state"] = json!(state(check.verdict));
            request["pipeline_id"] = json!(pipeline.id);
            self.client.post(&format!("statuses/{}", pipeline.sha), &request).await?;
        }
        Ok(())
    }

    pub(super) async fn read_other_checks(&self, names: &[String], head: &CommitId) -> Result<Vec<OtherCheck>> {
        let jobs = self.all_jobs(head).await?;
        let check = |name: &String| {
            let states = jobs.iter().filter(|job| job.name == *name).map(Job::state);
            let worst = states.min_by_key(|state| *state == CheckState::Passed);
            OtherCheck { name: name.clone(), state: worst.unwrap_or(CheckState::Absent) }
        };
        Ok(names.iter().map(check).collect())
    }

    pub(super) async fn read_readiness(&self, name: &str, head: &CommitId) -> Result<Option<Readiness>> {
        let Some(job) = self.all_jobs(head).await?.into_iter().find(|job| job.name == name) else { return Ok(None) };
        let state = match job.state() {
            CheckState::Passed => "success",
            CheckState::Failed => "failure",
            CheckState::NotRun => "cancelled",
            CheckState::Pending | CheckState::Absent => "pending",
        };
        Ok(status::readiness(state, job.description.unwrap_or_default()))
    }

    pub(super) async fn read_failed_jobs(&self, head: &CommitId, except: &str, most: usize) -> Result<Vec<FailedJob>> {
        let mut jobs = self.all_jobs(head).await?;
        jobs.retain(|job| job.state() == CheckState::Failed && !job.allow_failure && job.name != except);
        let mut failed = Vec::new();
        for job in jobs.into_iter().take(most) {
            let log = match self.client.bytes(&format!("jobs/{}/trace", job.id)).await {
                // It is another system's status.
                Err(error) if error.has_status(&[404]) => job.description.unwrap_or_default(),
                log => String::from_utf8_lossy(&log?).into_owned(),
            };
            failed.push(FailedJob { name: job.name, log });
        }
        Ok(failed)
    }
}
