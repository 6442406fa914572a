//! Gathers all that the plan depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::reflector::ObjectRef;
use kube::{Api, ResourceExt};

use super::plan::{Observed, time_left, trouble};
use super::{follow_up, records};
use crate::api::{ReviewRecord, ReviewReport, ReviewReportSpec, ReviewRun, ReviewRunStatus, ReviewerStatus, names};
use crate::operator::context::Context;
use crate::operator::setback::Setback;
use crate::protocol::{self, LocateRequest, RepositoryRef, Span};
use crate::review::change::{Commits, Manifest};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

pub async fn observe(context: &Context, run: &ReviewRun, status: &ReviewRunStatus) -> Result<Observed, Setback> {
    let (Some(policy), Some(record_name)) = (&status.policy, &status.record) else {
        return Err(Setback::Final(Cause::new(
            Reason::StatusDamaged,
            "The status has lost its policy. Retry the run.",
        )));
    };
    let record = records::read(context, run, record_name).await?;
    let at = Timestamp::now();
    let mut observed = Observed {
        at,
        overdue: time_left(run, status, at).err(),
        policy: policy.clone(),
        manifest: manifest(context, run, status, &record).await?,
        waivers: follow_up::waivers(context, run, record_name),
        record,
        reports: BTreeMap::new(),
        pods: BTreeMap::new(),
    };
    for (reviewer, config) in status.reviewers.iter().zip(&policy.reviewers) {
        let pod = pod(context, run, reviewer).await?;
        let name = reviewer.report.clone().unwrap_or_else(|| names::report(run, reviewer));
        let announced =
            || context.caches.reports.get(&ObjectRef::new(&name).within(&run.namespace().unwrap_or_default()));
        // Read live and after the pod: a reviewer is given up only if its report is not there even now.
        let in_trouble =
            || observed.overdue.is_some() || trouble(pod.as_deref(), config, &context.settings, at).is_some();
        let awaited = reviewer.pod_uid.is_some() && reviewer.failure.is_none();
        if reviewer.report.is_some() || awaited && (announced().is_some() || in_trouble()) {
            observed.reports.extend(report(context, run, &name).await?.map(|report| (name, report)));
        }
        observed.pods.extend(pod.map(|pod| (reviewer.row.name.clone(), pod)));
    }
    Ok(observed)
}

async fn manifest(
    context: &Context,
    run: &ReviewRun,
    status: &ReviewRunStatus,
    record: &ReviewRecord,
) -> Result<Arc<Manifest>, Setback> {
    let (known, located) = context.memory.with(run, |remembered| (remembered.manifest.clone(), remembered.located));
    let Commits { base, head, .. } = status.commits.clone().unwrap_or_default();
    let span = Span { repository: RepositoryRef::of(run), base: base.into(), head };
    let mut manifest = match known {
        Some(manifest) if located => return Ok(manifest),
        Some(manifest) => manifest,
        None => Arc::new(context.ask_gateway(protocol::MEASURE, &span).await?),
    };
    let lines = record.spec.ledger.lines_to_locate(&manifest);
    if !lines.is_empty() {
        Arc::make_mut(&mut manifest).located =
            context.ask_gateway(protocol::LOCATE, &LocateRequest { span, lines }).await?;
    }
    context.memory.with(run, |remembered| (remembered.manifest, remembered.located) = (Some(manifest.clone()), true));
    Ok(manifest)
}

/// The present attempt's pod. While its report is awaited, only the API server can say that it is gone.
async fn pod(context: &Context, run: &ReviewRun, reviewer: &ReviewerStatus) -> Result<Option<Arc<Pod>>, Setback> {
    if reviewer.pod_uid.is_none() {
        return Ok(None);
    }
    let (namespace, name) = (names::sandbox(run), reviewer.pod_name());
    let mut pod = context.caches.pods.get(&ObjectRef::new(&name).within(&namespace));
    if pod.is_none() && reviewer.report.is_none() && reviewer.failure.is_none() {
        pod = Api::<Pod>::namespaced(context.client.clone(), &namespace).get_opt(&name).await?.map(Arc::new);
    }
    Ok(pod.filter(|pod| pod.metadata.uid == reviewer.pod_uid))
}

/// Read live, unless this run has read it before.
pub async fn report(context: &Context, run: &ReviewRun, name: &str) -> Result<Option<Arc<ReviewReportSpec>>, Setback> {
    if let Some(known) = context.memory.with(run, |remembered| remembered.reports.get(name).cloned()) {
        return Ok(Some(known));
    }
    let report = context.beside::<ReviewReport>(run).get_opt(name).await?.map(|report| Arc::new(report.spec));
    context
        .memory
        .with(run, |remembered| remembered.reports.extend(report.clone().map(|report| (name.to_owned(), report))));
    Ok(report)
}
