//! Puts what happened into a run's status and conditions. Pure.

use jiff::{SignedDuration, Timestamp};

use super::plan::{Observed, Plan};
use crate::api::conditions::{self, AUTHORIZED, CLEANED_UP, COMPLETE, ISOLATED, READY, RECONCILING, STALLED};
use crate::api::{ReviewRunStatus, ReviewerStatus};
use crate::operator::sandbox::Cleanup;
use crate::operator::setback::Setback;
use crate::review::conclusion::{Standing, tally};
use crate::review::finding::State;
use crate::review::outcome::{Cause, fitting};
use crate::review::reason::Reason;
use crate::review::text::{count, some_of};
use crate::review::verdict::Verdict;

const FINDINGS_BYTES: usize = 12 * 1024;
const LISTED: usize = 20;
/// How long a run waits for a missing right to be given back.
const ACCESS_PATIENCE: SignedDuration = SignedDuration::from_mins(5);

fn set(
    status: &mut ReviewRunStatus,
    kind: &str,
    truth: impl Into<Option<bool>>,
    reason: Reason,
    message: &str,
    now: Timestamp,
) {
    conditions::set(&mut status.conditions, kind, truth.into(), reason, message, now);
}

pub fn show_under_way(status: &mut ReviewRunStatus, reason: Reason, message: &str, now: Timestamp) {
    set(status, RECONCILING, true, reason.clone(), message, now);
    set(status, READY, None, reason, message, now);
    set(status, COMPLETE, false, Reason::InProgress, "There is no verdict yet. Wait for it.", now);
}

pub fn show_plan(status: &mut ReviewRunStatus, plan: &Plan, observed: &Observed, now: Timestamp) {
    status.reviewers.clone_from(&plan.reviewers);
    show_reviewers(status, now);
    show_isolation(status, observed, now);

    let conclusion = &plan.conclusion;
    let listed = &conclusion.findings[..fitting(&conclusion.findings, FINDINGS_BYTES).min(LISTED)];
    let listed_open = listed.iter().filter(|finding| finding.state == State::Open).fold(0, |sum, _| sum + 1);
    status.findings = listed.to_vec();
    status.findings_omitted =
        Some(conclusion.counts.total().saturating_sub(listed_open)).filter(|&omitted| omitted > 0);
    (status.counts, status.blocking, status.round) =
        (Some(conclusion.counts), Some(conclusion.blocking), Some(conclusion.round));
    status.cost = conclusion.reviewers.iter().map(|row| row.cost).sum();
    status.uncovered = conclusion.uncovered.iter().take(LISTED).cloned().collect();

    let unsettled = plan.reviewers.iter().filter(|reviewer| !reviewer.row.outcome.is_settled());
    let unsettled: Vec<_> = unsettled.map(|reviewer| &reviewer.row.name).collect();
    let waiting = format!("Waiting for {}.", some_of(&unsettled));
    match plan.reviewers.iter().map(|reviewer| &reviewer.row).find(|row| row.reason == Reason::Queued) {
        Some(queued) => {
            show_under_way(status, Reason::Queued, &format!("{waiting} {}: {}", queued.name, queued.message), now)
        }
        None => show_under_way(status, Reason::Reviewing, &waiting, now),
    }
}

fn show_reviewers(status: &mut ReviewRunStatus, now: Timestamp) {
    let settled = status.reviewers.iter().filter(|reviewer| reviewer.row.outcome.is_settled()).count();
    status.progress = (!status.reviewers.is_empty()).then(|| format!("{settled}/{}", status.reviewers.len()));
    for ReviewerStatus { row, .. } in status.reviewers.clone() {
        let truth = row.outcome.is_settled().then_some(row.passed);
        set(status, &conditions::of_reviewer(&row.name), truth, row.reason, &row.message, now);
    }
}

fn show_isolation(status: &mut ReviewRunStatus, observed: &Observed, now: Timestamp) {
    let workloads = status.reviewers.iter().zip(&observed.policy.reviewers).filter(|(reviewer, config)| {
        let absent = matches!(reviewer.row.outcome, Standing::Skipped | Standing::Held | Standing::Excused);
        config.runs_code() && !reviewer.row.reused && !absent
    });
    let seen = |reviewer: &ReviewerStatus| observed.reports.get(reviewer.report.as_ref()?)?.isolated;
    let seen: Vec<_> = workloads.map(|(reviewer, _)| seen(reviewer)).collect();
    let (truth, reason, message) = if seen.contains(&Some(false)) {
        let message = "The cluster does not enforce NetworkPolicy, so no code ran. Install a network plugin that does.";
        (Some(false), Reason::NetworkPolicyNotEnforced, message.to_owned())
    } else if seen.contains(&None) {
        (
            None,
            Reason::NotReported,
            "Not every pod that runs code has reported. None runs it before it has seen its isolation.".to_owned(),
        )
    } else if seen.is_empty() {
        (Some(true), Reason::NoWorkload, "No pod of this run runs the change's code.".to_owned())
    } else {
        (Some(true), Reason::CanaryBlocked, format!("{} saw the NetworkPolicy enforced.", count(seen.len(), "pod")))
    };
    set(status, ISOLATED, truth, reason, &message, now);
}

/// Whether all that is new is that some reviewers have reported, which the next pass would find again.
pub fn is_only_progress(stored: &ReviewRunStatus, next: &ReviewRunStatus) -> bool {
    let reports = |status: &ReviewRunStatus| status.reviewers.iter().filter(|each| each.report.is_some()).count();
    let attempt =
        |reviewer: &ReviewerStatus| (reviewer.pod_uid.clone(), reviewer.attempt(), reviewer.failure.is_some());
    next.verdict.is_none()
        && reports(next) > reports(stored)
        && stored.reviewers.iter().map(attempt).eq(next.reviewers.iter().map(attempt))
}

pub fn show_permit(status: &mut ReviewRunStatus, sandbox: &str, now: Timestamp) {
    status.sandbox = Some(sandbox.to_owned());
    set(status, AUTHORIZED, true, Reason::Allowed, "Access reviews allowed both making and removing the sandbox.", now);
}

pub fn show_verdict(status: &mut ReviewRunStatus, plan: &Plan, now: Timestamp) {
    let conclusion = &plan.conclusion;
    status.waivers = Some(plan.waivers.clone());
    status.caveats.clone_from(&conclusion.caveats);
    if status.sandbox.is_none() {
        set(status, AUTHORIZED, true, Reason::NoSandboxNeeded, "No reviewer needed a pod.", now);
    }
    finish(status, conclusion.verdict, conclusion.causes.clone(), now);
}

pub fn show_setback(status: &mut ReviewRunStatus, setback: &Setback, now: Timestamp) {
    match setback {
        Setback::Stale if status.is_true(RECONCILING) => {}
        // To kstatus, a run that was observed and is not reconciling is healthy.
        Setback::Stale => show_under_way(status, Reason::InProgress, "The run is starting. Wait for it.", now),
        Setback::Passing(cause) => show_under_way(status, cause.reason.clone(), &cause.message, now),
        Setback::Final(cause) => break_off(status, Verdict::Inconclusive, cause, now),
        Setback::Cancelled(cause) => break_off(status, Verdict::Cancelled, cause, now),
        Setback::Denied(cause) => {
            set(status, AUTHORIZED, false, cause.reason.clone(), &cause.message, now);
            show_under_way(status, cause.reason.clone(), &cause.message, now);
            if status.condition(AUTHORIZED).is_some_and(|since| now >= since.last_transition_time.0 + ACCESS_PATIENCE) {
                break_off(status, Verdict::Inconclusive, cause, now);
            }
        }
    }
}

fn break_off(status: &mut ReviewRunStatus, verdict: Verdict, cause: &Cause, now: Timestamp) {
    for ReviewerStatus { row, .. } in status.reviewers.iter_mut().filter(|reviewer| !reviewer.row.outcome.is_settled())
    {
        (row.outcome, row.reason, row.message) = (Standing::Failed, cause.reason.clone(), cause.message.clone());
    }
    show_reviewers(status, now);
    finish(status, verdict, vec![cause.clone()], now);
}

fn finish(status: &mut ReviewRunStatus, verdict: Verdict, causes: Vec<Cause>, now: Timestamp) {
    let (reason, summary) = match causes.first() {
        Some(cause) => (cause.reason.clone(), cause.message.clone()),
        None => {
            let found = tally(status.counts.unwrap_or_default(), status.findings.iter());
            (Reason::Pass, format!("Nothing blocks: {found}."))
        }
    };
    let message = [summary].iter().chain(&status.caveats).cloned().collect::<Vec<_>>().join(" ");
    status.conditions.retain(|condition| condition.type_ != RECONCILING);
    set(status, COMPLETE, true, verdict.into(), &message, now);
    set(status, READY, verdict == Verdict::Pass, reason.clone(), &message, now);
    if verdict != Verdict::Pass {
        set(status, STALLED, true, reason, &message, now);
    }
    (status.verdict, status.causes, status.completed_at) = (Some(verdict), causes, Some(now));
    // The name is stored before the namespace is made, so without it there has never been one.
    let cleanup = if status.sandbox.is_some() { Cleanup::UnderWay } else { Cleanup::NothingOfOurs };
    show_cleanup(status, &cleanup, now);
}

pub fn show_cleanup(status: &mut ReviewRunStatus, cleanup: &Cleanup, now: Timestamp) {
    let sandbox = status.sandbox.clone().unwrap_or_default();
    let (truth, reason, message) = match cleanup {
        Cleanup::Gone => (true, Reason::SandboxGone, format!("The namespace {sandbox} was seen absent.")),
        Cleanup::NothingOfOurs => (true, Reason::NothingCreated, "This run made no namespace.".to_owned()),
        Cleanup::Refused(why) => {
            (false, Reason::CleanupRefused, format!("The namespace {sandbox} may still exist. {why}"))
        }
        Cleanup::Stuck(holders) => (
            false,
            Reason::SandboxStuck,
            format!("The namespace {sandbox} is held by {holders}. Release that, and cleanup goes on."),
        ),
        Cleanup::UnderWay => {
            (false, Reason::CleaningUp, format!("The namespace {sandbox} is being removed. Wait for it."))
        }
    };
    set(status, CLEANED_UP, truth, reason, &message, now);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_news_of_a_report_can_wait() {
        let running = ReviewerStatus { pod_uid: Some("first".into()), ..ReviewerStatus::default() };
        let stored = ReviewRunStatus { reviewers: vec![running; 2], ..ReviewRunStatus::default() };
        let mut reported = stored.clone();
        reported.reviewers[0].report = Some("report".into());
        assert!(is_only_progress(&stored, &reported) && !is_only_progress(&reported, &reported));
        let urgent: [fn(&mut ReviewRunStatus); 4] = [
            |status| status.verdict = Some(Verdict::Pass),
            |status| status.reviewers[1].pod_uid = Some("second".into()),
            |status| status.reviewers[1].retried.push(Reason::PodLost),
            |status| status.reviewers[1].failure = Some(Cause::new(Reason::Crashed, "")),
        ];
        for change in urgent {
            let mut next = reported.clone();
            change(&mut next);
            assert!(!is_only_progress(&stored, &next), "{next:?}");
        }
    }

    #[test]
    fn no_setback_of_a_new_run_leaves_it_healthy_to_kstatus() {
        let kinds = [Setback::Passing, Setback::Denied, Setback::Final, Setback::Cancelled];
        for setback in
            kinds.map(|kind| kind(Cause::new(Reason::Crashed, "Message."))).into_iter().chain([Setback::Stale])
        {
            let mut status = ReviewRunStatus::default();
            show_setback(&mut status, &setback, Timestamp::UNIX_EPOCH);
            assert!(status.is_true(RECONCILING) != status.is_true(STALLED) && !status.is_true(READY), "{setback:?}");
        }
    }
}
