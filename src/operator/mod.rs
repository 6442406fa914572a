//! The controller. It holds no state that the API server lacks: kill it at any point and the next goes on.

mod archive;
mod context;
pub mod doctor;
pub mod drain;
mod leadership;
mod metrics;
mod repository;
mod run;
mod sandbox;
mod setback;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Namespace, Pod, PodSpec};
use kube::api::PartialObjectMeta;
use kube::runtime::controller::{Action, Config};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::{Controller, watcher};
use kube::{Api, ResourceExt};

use self::context::{Context, WatchCaches};
use self::run::{queue, reconcile};
use crate::api::client::Existing::{Announced, Quiet};
use crate::api::client::{Clients, watch};
use crate::api::conditions::{CLEANED_UP, PUBLISHED};
use crate::api::installed::check_definitions;
use crate::api::settings::Settings;
use crate::api::{ReviewDispute, ReviewRecord, ReviewReport, ReviewRun, ReviewWaiver, names};

const RUNS_AT_ONCE: u16 = 32;

pub async fn run(settings: Settings) -> anyhow::Result<()> {
    let clients = Clients::infer().await?;
    check_definitions(&clients.calls).await?;
    let namespace = settings.namespace.clone();
    // The Lease must not queue behind other calls.
    let for_lease = Clients::infer().await?.calls;
    tokio::select! {
        failed = metrics::serve() => failed,
        ended = leadership::while_leading(for_lease, &namespace, control(&clients, settings)) => ended,
    }
}

async fn control(clients: &Clients, settings: Settings) -> anyhow::Result<()> {
    let client = || clients.watches.clone();
    let (all, ours) = (watcher::Config::default, || watcher::Config::default().labels(names::RUN_UID));

    // Each run gets a pass once the caches are filled. To seek the runs of each stored record too would be quadratic.
    let (runs, run_changes) = watch(Api::<ReviewRun>::all(client()), all(), Announced, forget_settled_details);
    let (pods, pod_changes) = watch(Api::<Pod>::all(client()), ours(), Quiet, |pod| {
        pod.spec = pod.spec.take().map(|spec| PodSpec { node_name: spec.node_name, ..PodSpec::default() });
    });
    let (sandboxes, sandbox_changes) = watch(Api::<Namespace>::all(client()), ours(), Quiet, |_| ());
    let (reports, report_changes) =
        watch(Api::<PartialObjectMeta<ReviewReport>>::all(client()), all(), Quiet, |report| {
            report.metadata.owner_references = None;
        });
    let (records, record_changes) =
        watch(Api::<PartialObjectMeta<ReviewRecord>>::all(client()), all(), Quiet, |record| {
            (record.metadata.owner_references, record.metadata.labels) = (None, None);
        });
    let (waivers, waiver_changes) = watch(Api::<ReviewWaiver>::all(client()), all(), Quiet, |_| ());
    let (disputes, dispute_changes) = watch(Api::<ReviewDispute>::all(client()), all(), Quiet, |_| ());

    let caches = WatchCaches { disputes, runs: runs.clone(), pods, sandboxes, reports, records, waivers };
    let (queue, turns) = queue::Queue::new(settings.max_live_pods, &settings.fair_share);
    let context = Arc::new(Context::new(clients, settings, caches, queue).await?);
    tokio::spawn(sweep::forever(context.clone()));

    let repositories = repository::start(clients, context.clone()).await?;
    let run_changes = run_changes.inspect(move |change| change.iter().for_each(|run| repositories.notice(run)));

    let [for_records, for_waivers, for_disputes] = [(); 3].map(|()| runs.clone());
    tracing::info!("watching ReviewRuns");
    Controller::for_stream(run_changes, runs)
        .with_config(Config::default().concurrency(RUNS_AT_ONCE))
        .watches_stream(pod_changes, |pod| run_of(&pod))
        .watches_stream(sandbox_changes, |namespace| run_of(&namespace))
        .watches_stream(report_changes, |report| run_of(&report))
        .watches_stream(record_changes, move |record| {
            runs_on(&for_records, record.namespace(), &record.name_any(), false)
        })
        .watches_stream(dispute_changes, move |dispute| {
            runs_on(&for_disputes, dispute.namespace(), &dispute.spec.record_ref, true)
        })
        .watches_stream(waiver_changes, move |waiver| {
            runs_on(&for_waivers, waiver.namespace(), &waiver.spec.record_ref, true)
        })
        .reconcile_on(turns)
        .shutdown_on_signal()
        .run(reconcile::reconcile, retry_later, context)
        .for_each(async |result| {
            if let Err(kube::runtime::controller::Error::QueueError(error)) = result {
                tracing::warn!(%error, "watch failed; retrying");
            }
        })
        .await;
    Ok(())
}

fn retry_later(run: Arc<ReviewRun>, setback: &setback::Setback, _: Arc<Context>) -> Action {
    tracing::warn!(run = %run.name_any(), namespace = run.namespace(), %setback, "will try again");
    Action::requeue(setback.pause().unwrap_or(Duration::from_secs(2)))
}

/// The run that a pod, sandbox or report belongs to.
fn run_of(object: &impl ResourceExt) -> Option<ObjectRef<ReviewRun>> {
    let (namespace, name) = object.annotations().get(names::RUN)?.split_once('/')?;
    Some(ObjectRef::new(name).within(namespace))
}

fn runs_on(
    runs: &Store<ReviewRun>,
    namespace: Option<String>,
    record: &str,
    finished_too: bool,
) -> Vec<ObjectRef<ReviewRun>> {
    let on_record = |run: &ReviewRun| {
        run.record_name() == Some(record)
            && run.metadata.namespace == namespace
            && (finished_too || run.verdict().is_none())
    };
    runs.state_filter(on_record).iter().map(|run| ObjectRef::from_obj(&**run)).collect()
}

/// Keeps the cache small under thousands of finished runs. Whoever needs more of one reads it live.
fn forget_settled_details(run: &mut ReviewRun) {
    if !reconcile::is_settled(run) {
        return;
    }
    run.metadata.annotations = None;
    (run.spec.policy, run.spec.description) = (None, None);
    if let Some(status) = &mut run.status {
        (status.policy, status.reviewers, status.findings, status.causes) = Default::default();
        status.pull_request.iter_mut().for_each(|found| (found.title, found.description) = (None, None));
        status.conditions.retain(|condition| [CLEANED_UP, PUBLISHED].contains(&condition.type_.as_str()));
        status.conditions.shrink_to_fit();
    }
}
