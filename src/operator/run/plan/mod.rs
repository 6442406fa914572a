//! Decides a run's next step from what was observed. Pure.

mod pod_health;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

pub use self::pod_health::{has_ended, trouble};
use super::queue::Grant;
use crate::api::settings::Settings;
use crate::api::{ReviewRecord, ReviewReportSpec, ReviewRun, ReviewRunStatus, ReviewerStatus, conditions, names};
use crate::review::change::Manifest;
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::ids::Digest;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Policy, Reviewer, duration};
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::review::round::Round;
use crate::review::waiver::Waiver;

/// What a run gets, beyond its reviewers' own limits, for fetching, scheduling and pulling images.
const OVERHEAD: Duration = Duration::from_secs(30 * 60);

pub struct Observed {
    /// When the reading began. Pods are judged as of then, since reports were sought as of then.
    pub at: Timestamp,
    /// Set if the run's deadline had passed by then.
    pub overdue: Option<Cause>,
    pub policy: Policy,
    pub manifest: Arc<Manifest>,
    pub record: Arc<ReviewRecord>,
    pub waivers: Vec<Waiver>,
    /// By name. For a pod in trouble or overdue, a report that is absent here was absent in a live read.
    pub reports: BTreeMap<String, Arc<ReviewReportSpec>>,
    /// The present attempts' pods, by reviewer.
    pub pods: BTreeMap<String, Arc<Pod>>,
}

pub struct Plan {
    pub reviewers: Vec<ReviewerStatus>,
    /// The reviewers that need a pod.
    pub start: Vec<String>,
    /// The pods that would otherwise hold their resources until the run ends.
    pub stop: Vec<Arc<Pod>>,
    /// The round as it stands. It is the verdict only when the plan is finished.
    pub conclusion: Conclusion,
    pub record: Record,
    /// Names the waivers that it rests on.
    pub waivers: Digest,
}

impl Plan {
    /// Starts only the first few of the reviewers that could start.
    pub fn queue_all_but(&mut self, grant: &Grant) {
        let queued = self.start.split_off(grant.pods.min(self.start.len()));
        for ReviewerStatus { row, .. } in
            self.reviewers.iter_mut().filter(|reviewer| queued.contains(&reviewer.row.name))
        {
            let message = format!("It is in the queue: {}.", grant.holdup);
            (row.outcome, row.reason, row.message) = (Standing::Waiting, Reason::Queued, message);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.reviewers.iter().all(|reviewer| reviewer.row.outcome.is_settled())
    }
}

pub fn plan(run: &ReviewRun, status: &ReviewRunStatus, observed: &Observed, settings: &Settings) -> Plan {
    let mut reviewers = status.reviewers.clone();
    let (mut outcomes, mut stop) = (BTreeMap::new(), Vec::new());
    for (reviewer, config) in reviewers.iter_mut().zip(&observed.policy.reviewers) {
        let outcome = settle(run, reviewer, config, observed, settings).or_else(|| {
            let overdue = observed.overdue.clone().filter(|_| !reviewer.row.outcome.is_settled())?;
            Some(Outcome::failed(reviewer.failure.insert(overdue).clone()))
        });
        outcomes.extend(outcome.map(|outcome| (config.name.clone(), outcome)));
        // A service does not end when the runner does.
        let has_services = config.workspace.as_ref().is_some_and(|workspace| !workspace.services.is_empty());
        let spent =
            reviewer.pod_uid.is_none() || reviewer.failure.is_some() || reviewer.report.is_some() && has_services;
        let lingers = |pod: &&Arc<Pod>| spent && !has_ended(pod) && pod.metadata.deletion_timestamp.is_none();
        stop.extend(observed.pods.get(&config.name).filter(lingers).cloned());
    }
    let reused: BTreeSet<_> =
        reviewers.iter().filter(|each| each.row.reused).map(|each| each.row.name.clone()).collect();
    let round = Round {
        policy: &observed.policy,
        terms: &status.terms,
        added: None,
        manifest: &observed.manifest,
        record: &observed.record.spec.ledger,
        waivers: &observed.waivers,
        checks: crate::operator::repository::required_checks(run, status, observed),
        outcomes: &outcomes,
        reused: &reused,
        only: &[],
        own_edits: &[],
        run: &run.name_any(),
        now: observed.at,
    };
    let (conclusion, record) = round.conclude();
    let mut start = Vec::new();
    for (reviewer, row) in reviewers.iter_mut().zip(&conclusion.reviewers) {
        reviewer.row = row.clone();
        if row.outcome == Standing::Running {
            start.extend(reviewer.pod_uid.is_none().then(|| row.name.clone()));
            if let Some(wait) = observed.pods.get(&row.name).and_then(|pod| pod_health::holdup(pod)) {
                (reviewer.row.reason, reviewer.row.message) = (wait.reason, wait.message);
            }
        }
    }
    let waivers = super::follow_up::waivers_digest(&observed.waivers, observed.at);
    Plan { reviewers, start, stop, conclusion, record, waivers }
}

/// The reviewer's outcome, if it has one. If its attempt is given up for another, the status moves on to that.
fn settle(
    run: &ReviewRun,
    reviewer: &mut ReviewerStatus,
    config: &Reviewer,
    observed: &Observed,
    settings: &Settings,
) -> Option<Outcome> {
    if let Some(failure) = &reviewer.failure {
        return Some(Outcome::failed(failure.clone()));
    }
    let name = reviewer.report.clone().unwrap_or_else(|| names::report(run, reviewer));
    let cause = match (observed.reports.get(&name), &reviewer.report, &reviewer.pod_uid) {
        (Some(report), known, _) => {
            let cause = report.outcome.cause.clone().filter(|cause| known.is_none() && is_retried(reviewer, cause));
            if cause.is_none() {
                reviewer.report = Some(name);
                return Some(report.outcome.clone());
            }
            cause?
        }
        (None, Some(_), _) => {
            Cause::new(Reason::ReportLost, "Its ReviewReport was deleted during the run. Retry the run.")
        }
        (None, None, Some(_)) => {
            trouble(observed.pods.get(&config.name).map(|pod| &**pod), config, settings, observed.at)?
        }
        (None, None, None) => return None,
    };
    (reviewer.report, reviewer.row.reused) = (None, false);
    if is_retried(reviewer, &cause) {
        reviewer.retried.push(cause.reason);
        reviewer.pod_uid = None;
        return None;
    }
    Some(Outcome::failed(reviewer.failure.insert(cause).clone()))
}

fn is_retried(reviewer: &ReviewerStatus, cause: &Cause) -> bool {
    let retries = match cause.reason {
        Reason::OutOfMemory | Reason::ReportLost => 1,
        Reason::PodLost | Reason::CheckoutLost => 2,
        _ => 0,
    };
    reviewer.retried.iter().filter(|earlier| **earlier == cause.reason).count() < retries
}

/// How long the run may go on.
pub fn time_left(run: &ReviewRun, status: &ReviewRunStatus, now: Timestamp) -> Result<Duration, Cause> {
    let reviewers = status.policy.iter().flat_map(|policy| &policy.reviewers);
    let given = duration(run.spec.timeout.as_deref());
    let checks = status.policy.as_ref().filter(|_| run.spec.pull_request.is_some());
    let checks = checks.map(|policy| policy.gate.checks_limit()).unwrap_or_default();
    let limit = given.unwrap_or_else(|| OVERHEAD + checks + reviewers.map(Reviewer::time_limit).sum::<Duration>());
    let created = run.creation_timestamp().map_or(now, |created| created.0);
    Duration::try_from(now.duration_until(created + limit)).map_err(|_| overdue(status, limit))
}

fn overdue(status: &ReviewRunStatus, limit: Duration) -> Cause {
    let advice = match status.condition(conditions::RECONCILING) {
        Some(last) if last.reason == Reason::Queued => {
            format!("{} Retry it when there is room, or raise that limit.", last.message)
        }
        Some(last) => format!("Retry it, or raise spec.timeout. It was at: {}", last.message),
        None => "Retry it, or raise spec.timeout.".to_owned(),
    };
    Cause::new(
        Reason::DeadlineExceeded,
        format!("The run did not finish in {}. {advice}", humantime::format_duration(limit)),
    )
}
