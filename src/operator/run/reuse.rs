//! Finds the reports of earlier runs that spare a reviewer its pod.

use kube::ResourceExt;

use super::{follow_up, observe, records};
use crate::api::{ReviewRun, ReviewerStatus, names};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::review::policy::Policy;

/// Points each reviewer at the newest complete report with its inputs, if the run's own namespace has one.
pub async fn reuse(
    context: &Context,
    run: &ReviewRun,
    policy: &Policy,
    record: &str,
    reviewers: &mut [ReviewerStatus],
) -> Result<(), Setback> {
    let repeats_failures = run.spec.retry.as_ref().is_some_and(|retry| retry.failed);
    let candidates = context.caches.reports.state_filter(|report| {
        let wanted = |inputs: &String| reviewers.iter().any(|reviewer| reviewer.inputs == *inputs);
        report.metadata.namespace == run.metadata.namespace && report.labels().get(names::INPUTS).is_some_and(wanted)
    });
    for (reviewer, config) in reviewers.iter_mut().zip(&policy.reviewers) {
        let matching = candidates
            .iter()
            .filter(|report| report.labels().get(names::INPUTS).is_some_and(|it| reviewer.inputs == *it));
        let Some(newest) = matching.max_by_key(|report| report.annotations().get(names::STORED_AT)) else { continue };
        let Some(found) = observe::report(context, run, &newest.name_any()).await? else { continue };
        let blocks = found.outcome.findings.iter().any(|finding| policy.gate.blocks(finding.severity));
        if repeats_failures && config.runs_code() && blocks {
            continue;
        }
        let disputes = || follow_up::disputes(context, run, record, None);
        if !config.uses_model()
            || records::read(context, run, record).await?.spec.ledger.is_answered_by(
                config,
                &found.outcome,
                &disputes(),
            )
        {
            (reviewer.report, reviewer.row.reused) = (Some(newest.name_any()), true);
        }
    }
    Ok(())
}
