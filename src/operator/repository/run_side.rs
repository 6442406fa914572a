//! What a pull request's run does differently in its own reconcile. It never calls the forge: its binding tells it.

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::api::conditions::READY;
use crate::api::{ReviewRepository, ReviewRun, ReviewRunStatus};
use crate::operator::context::Context;
use crate::operator::run::plan::{Observed, Plan};
use crate::operator::run::{records, status};
use crate::operator::setback::Setback;
use crate::protocol::Resolved;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::round::checks::{self, CheckState, Effect, OtherCheck, RequiredChecks};

/// GitOps may apply a run a moment before its binding.
const BINDING_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

/// Succeeds for a `source` run, and for one that its binding has made current.
pub async fn await_admission(context: &Context, run: &ReviewRun) -> Result<(), Setback> {
    let Some(named) = &run.spec.pull_request else { return Ok(()) };
    if let Some(record) = run.record_name() {
        return records::read(context, run, record).await.map(drop);
    }
    let name = &named.repository_ref;
    let Some(binding) = context.beside::<ReviewRepository>(run).get_opt(name).await? else {
        let message = format!("This namespace has no ReviewRepository {name}. Create it, and retry.");
        let is_new = run.creation_timestamp().is_some_and(|created| Timestamp::now() < created.0 + BINDING_PATIENCE);
        let cause = Cause::new(Reason::RepositoryNotBound, message);
        return Err(if is_new { Setback::Passing(cause) } else { Setback::Final(cause) });
    };
    let mut conditions = binding.status.into_iter().flat_map(|status| status.conditions);
    Err(Setback::Passing(match conditions.find(|each| each.type_ == READY && each.status == "False") {
        Some(unready) => Cause::new(unready.reason.as_str().into(), unready.message),
        None => Cause::new(Reason::Admitting, "The pull request is being looked up at its forge."),
    }))
}

/// The pull request's ref moves with each push, and trails the API. The run waits for it, or for a newer run.
pub fn at_admitted_head(run: &ReviewRun, resolved: Result<Resolved, Setback>) -> Result<Resolved, Setback> {
    let Some(found) = run.pull_request() else { return resolved };
    match resolved {
        Ok(resolved) if resolved.manifest.commits.head != found.head => {
            let message = format!("{}'s git does not have {} as the head. Waiting for it.", found.forge, found.head);
            Err(Setback::Passing(Cause::new(Reason::HeadMoved, message)))
        }
        Err(Setback::Final(cause)) if matches!(cause.reason, Reason::RepositoryUnreachable | Reason::UnknownRef) => {
            Err(Setback::Passing(cause))
        }
        resolved => resolved,
    }
}

/// What the binding has told the run of `gate.requireChecks`. Only a pull request's run has any.
pub fn required_checks<'a>(
    run: &ReviewRun,
    status: &'a ReviewRunStatus,
    observed: &Observed,
) -> Option<RequiredChecks<'a>> {
    let limit = observed.policy.gate.checks_limit();
    let is_past_limit = run.creation_timestamp().is_some_and(|created| observed.at >= created.0 + limit);
    Some(RequiredChecks {
        seen: &status.pull_request.as_ref()?.checks,
        is_late: is_past_limit || observed.overdue.is_some(),
    })
}

/// Notes in the status what the required checks did to a finished plan. False while they must be waited for.
pub fn note_required_checks(status: &mut ReviewRunStatus, plan: &Plan, observed: &Observed) -> bool {
    let Some(found) = &mut status.pull_request else { return true };
    match checks::effect(&plan.conclusion.causes) {
        Effect::None => true,
        Effect::Held => {
            found.held_by_checks = true;
            // The binding follows a finished run's checks by this list, even if it never got to fill it.
            let untold = observed.policy.gate.require_checks.iter().skip(found.checks.len());
            found.checks.extend(untold.map(|name| OtherCheck { name: name.clone(), state: CheckState::Absent }));
            true
        }
        Effect::Waiting(cause) => {
            status::show_under_way(status, cause.reason.clone(), &cause.message, observed.at);
            false
        }
    }
}
