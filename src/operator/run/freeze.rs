//! Fixes what a run reviews and by which policy, before any pod exists.

use std::sync::Arc;

use kube::ResourceExt;

use super::reuse::reuse;
use super::{limits, minimum, records};
use crate::api::{DEFAULT_BRANCH, ReviewPolicy, ReviewRun, ReviewRunStatus, ReviewerStatus, names};
use crate::operator::context::Context;
use crate::operator::repository;
use crate::operator::setback::Setback;
use crate::protocol::{self, RepositoryRef, ResolveRequest, Resolved};
use crate::review::conclusion::ReviewerRow;
use crate::review::outcome::Cause;
use crate::review::policy::{Policy, Reviewer};
use crate::review::reason::Reason;
use crate::review::round::inputs;

/// GitOps may apply a run a moment before its policy.
const POLICY_PATIENCE: jiff::SignedDuration = jiff::SignedDuration::from_secs(10);

pub async fn freeze(context: &Context, run: &ReviewRun, status: &mut ReviewRunStatus) -> Result<(), Setback> {
    repository::await_admission(context, run).await?;
    let (policy, named) = given_policy(context, run).await?.unzip();
    let source = run.source();
    let mut request = ResolveRequest {
        repository: RepositoryRef::of(run),
        base: source.base.clone(),
        head: source.head.clone(),
        policy,
    };
    let resolved = context.ask_gateway(protocol::RESOLVE, &request).await;
    let resolved = repository::at_admitted_head(run, resolved)?;
    let mut policy = resolved.policy.clone();
    if let Some(most) = context.settings.fair_share.max_reviewer_time.of(&request.repository.namespace) {
        limits::cap_time(&mut policy, most.unsigned_abs()).map_err(Setback::Final)?;
    }
    let minimums = minimum::add_to(&mut policy, context, run).await?;
    limits::check(&policy, &context.settings.sandbox).map_err(Setback::Final)?;

    // A pull request's run was given its record when it was admitted.
    let record = status.record.clone().unwrap_or_else(|| names::record(&source.url, &run.change()));
    if run.spec.source.is_some() {
        records::claim(context, run, &record, &resolved.manifest.commits.head).await?;
        status.terms = run.spec.asked_terms().unwrap_or_default();
        // Asking costs a fetch, so it waits until the answer matters.
        if status.terms.base.is_some()
            && !records::read(context, run, &record).await?.spec.ledger.is_closable_under(&status.terms)
        {
            request.base = DEFAULT_BRANCH.to_owned();
            request.head = resolved.manifest.commits.head.to_string();
            if resolves_alike(context, &request, &resolved).await? {
                status.terms.base = None;
            }
        }
    }
    let Resolved { manifest, policy_source, .. } = resolved;

    let kind = if run.spec.source.is_some() { "source" } else { "pullRequest" };
    let environment = format!("{} {} {kind}", context.settings.image, names::repository(&source.url));
    let described = format!("{environment} {:?}", (run.title_and_description(), &manifest.commits.head));
    let environment = |reviewer: &Reviewer| {
        let own = if policy.shows_description_to(reviewer) { &described } else { &environment };
        // What they will find follows from their own inputs.
        let observers = policy.observers(reviewer).map(|observer| inputs(observer, &policy.gate, &manifest, own));
        observers.fold(own.clone(), |all, observer| format!("{all} {observer}"))
    };
    let reviewer_status = |reviewer: &Reviewer| ReviewerStatus {
        row: ReviewerRow { name: reviewer.name.clone(), ..ReviewerRow::default() },
        inputs: inputs(reviewer, &policy.gate, &manifest, &environment(reviewer)),
        ..ReviewerStatus::default()
    };
    let mut reviewers: Vec<_> = policy.reviewers.iter().map(reviewer_status).collect();
    reuse(context, run, &policy, &record, &mut reviewers).await?;

    status.reviewers = reviewers;
    status.commits = Some(manifest.commits.clone());
    let with_minimum = |source, name| format!("{source}, with the ClusterReviewPolicy {name}");
    status.policy_source = Some(minimums.iter().fold(named.unwrap_or(policy_source), with_minimum));
    (status.policy, status.record) = (Some(policy), Some(record));
    context
        .memory
        .with(run, |remembered| (remembered.manifest, remembered.located) = (Some(Arc::new(manifest)), false));
    Ok(())
}

/// Whether the request gives the same change and the same policy as `resolved`.
async fn resolves_alike(context: &Context, request: &ResolveRequest, resolved: &Resolved) -> Result<bool, Setback> {
    let other: Resolved = match context.ask_gateway(protocol::RESOLVE, request).await {
        Err(Setback::Final(_)) => return Ok(false),
        other => other?,
    };
    Ok(other.manifest.commits.merge_base == resolved.manifest.commits.merge_base && other.policy == resolved.policy)
}

/// The policy that the run carries or names, and how to speak of it.
async fn given_policy(context: &Context, run: &ReviewRun) -> Result<Option<(Policy, String)>, Setback> {
    if let Some(policy) = &run.spec.policy {
        if !context.settings.allow_inline_policies {
            let message = "This installation forbids spec.policy. Use policyRef, or .reviewrun.yaml at the base.";
            return Err(Setback::Final(Cause::new(Reason::InlinePolicyForbidden, message)));
        }
        return Ok(Some((policy.clone(), "spec.policy".to_owned())));
    }
    let of_binding = run.pull_request().and_then(|found| found.policy_ref.as_ref());
    let Some(name) = run.spec.policy_ref.as_ref().or(of_binding) else { return Ok(None) };
    let Some(policy) = context.beside::<ReviewPolicy>(run).get_opt(name).await? else {
        let cause = Cause::new(
            Reason::PolicyNotFound,
            format!("This namespace has no ReviewPolicy {name}. Create it, and retry."),
        );
        let is_new =
            run.creation_timestamp().is_some_and(|created| jiff::Timestamp::now() < created.0 + POLICY_PATIENCE);
        return Err(if is_new { Setback::Passing(cause) } else { Setback::Final(cause) });
    };
    Ok(Some((policy.spec.0, format!("ReviewPolicy {name}"))))
}
