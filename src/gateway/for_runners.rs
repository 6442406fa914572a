//! What a runner asks: its task, its checkout, and that its report be kept.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use futures::{StreamExt, TryStreamExt};
use kube::api::ListParams;
use kube::{Resource, ResourceExt};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::Gateway;
use super::callers::RunnerCaller;
use super::metrics::METRICS;
use super::refusal::Refusal;
use super::repositories::blocking;
use super::supplier::MirrorSupplier;
use crate::api::client::create_once;
use crate::api::settings::PRIVATE_CA_FILE;
use crate::api::{ReviewDispute, ReviewRecord, ReviewReport, ReviewReportSpec, names};
use crate::protocol::RunnerReport;
use crate::review::finding::judgement::Dispute;
use crate::review::outcome::Outcome;
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::reviewers::Task;
use crate::source::Source;
use crate::workspace::Checkout;

const CHUNK_BYTES: usize = 256 * 1024;

pub async fn open(gateway: &Gateway, runner: &RunnerCaller) -> Result<Arc<Source>, Refusal> {
    gateway.repositories.open(&runner.repository(), &runner.commits.base, &runner.commits.head).await
}

/// Only what this reviewer reads: the cost follows the change, not the repository.
pub async fn task(State(gateway): State<Arc<Gateway>>, runner: RunnerCaller) -> Result<Json<Task>, Refusal> {
    let (source, record) = tokio::try_join!(open(&gateway, &runner), record(&gateway, &runner))?;
    let disputes = disputes(&gateway, &runner).await?;
    let handed = observers_outcomes(&gateway, &runner).await?;
    let prepare = move || {
        let mut task =
            Task::prepare(&source.manifest().files, &runner.reviewer, &runner.gate, &source, &record, &disputes)?;
        let said: Vec<_> = runner.run.title_and_description().into_iter().flatten().cloned().collect();
        if let Some(briefing) = task.briefing.as_mut().filter(|_| !said.is_empty()) {
            briefing.description = said.join("\n\n");
        }
        let policy = runner.run.status.as_ref().and_then(|status| status.policy.as_ref());
        if let Some((briefing, policy)) = task.briefing.as_mut().zip(policy) {
            briefing.hand_over(&runner.reviewer, policy, &handed);
        }
        Ok(Json(task))
    };
    gateway.repositories.read(prepare).await
}

/// By reviewer. One that was skipped or excused has none.
async fn observers_outcomes(gateway: &Gateway, runner: &RunnerCaller) -> Result<BTreeMap<String, Outcome>, Refusal> {
    let mut outcomes = BTreeMap::new();
    let Some(status) = &runner.run.status else { return Ok(outcomes) };
    let reports = gateway.api::<ReviewReport>(&runner.repository().namespace);
    for observer in status.policy.iter().flat_map(|policy| policy.observers(&runner.reviewer)) {
        let own = status.reviewers.iter().find(|reviewer| reviewer.row.name == observer.name);
        if let Some(name) = own.and_then(|reviewer| reviewer.report.as_deref()) {
            outcomes.insert(observer.name.clone(), reports.get(name).await?.spec.outcome);
        }
    }
    Ok(outcomes)
}

async fn disputes(gateway: &Gateway, runner: &RunnerCaller) -> Result<Vec<Dispute>, Refusal> {
    let Some(record) = runner.run.record_name().filter(|_| runner.reviewer.uses_model()) else { return Ok(Vec::new()) };
    let all = gateway.api::<ReviewDispute>(&runner.repository().namespace).list(&ListParams::default()).await?;
    Ok(ReviewDispute::on(record, all.iter()))
}

async fn record(gateway: &Gateway, runner: &RunnerCaller) -> Result<Record, Refusal> {
    let Some(name) = runner.run.record_name().filter(|_| runner.reviewer.needs().history) else {
        return Ok(Record::default());
    };
    let record = gateway.api::<ReviewRecord>(&runner.repository().namespace).get_opt(name).await?;
    Ok(record.map(|record| record.spec.ledger).unwrap_or_default())
}

pub async fn checkout(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Query(checkout): Query<Checkout>,
) -> Result<Body, Refusal> {
    let source = open(&gateway, &runner).await?;
    let supplier = MirrorSupplier::of(&gateway, &runner)?;
    let (opened, reviewer) = (source.clone(), runner.reviewer.clone());
    // Before the answer starts, while a failure can still be told with its cause.
    let extras = blocking(move || Ok(checkout.gather(&opened, &reviewer, &supplier)?)).await?;
    let (writer, reader) = tokio::io::duplex(CHUNK_BYTES);
    let writing = tokio::task::spawn_blocking(move || {
        let mut out = io::BufWriter::with_capacity(CHUNK_BYTES, SyncIoBridge::new(writer));
        let written = checkout
            .write(&source, &runner.reviewer, &extras, &mut out)
            .map_err(io::Error::other)
            .and_then(|()| out.flush());
        written.inspect_err(|error| tracing::info!(%error, "a checkout was cut short"))
    });
    // A failure breaks the response off, so that a part of the files is never taken for all of them.
    let ending = futures::stream::once(async { writing.await? }).map_ok(|()| bytes::Bytes::new());
    Ok(Body::from_stream(ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(ending)))
}

/// The public certificate authorities and the installer's own, if it has any, for `setup` to trust.
pub async fn roots(_: RunnerCaller) -> Json<Option<String>> {
    let read = async |path| tokio::fs::read_to_string(path).await.ok();
    let Some(private) = read(PRIVATE_CA_FILE).await else { return Json(None) };
    Json(Some(format!("{private}\n{}", read("/etc/ssl/certs/ca-certificates.crt").await.unwrap_or_default())))
}

/// The report is stored before it is acknowledged. The first one of an attempt stands.
pub async fn report(
    State(gateway): State<Arc<Gateway>>,
    runner: RunnerCaller,
    Json(sent): Json<RunnerReport>,
) -> Result<Json<()>, Refusal> {
    let RunnerCaller { run, reviewer, status, .. } = &runner;
    if sent.outcome.is_complete() && reviewer.runs_code() && sent.isolated != Some(true) {
        return Err(Refusal::forbidden(
            Reason::NotIsolated,
            "Code cannot have run to its end without observed isolation.",
        ));
    }
    let outcome = sent.outcome.capped(ReviewReportSpec::FINDINGS_BYTES);
    let reusable = outcome.is_complete().then(|| (names::INPUTS.to_owned(), status.inputs.to_string()));
    let spec =
        ReviewReportSpec { run: run.name_any(), reviewer: reviewer.name.clone(), isolated: sent.isolated, outcome };
    let mut report = ReviewReport::new(&names::report(run, status), spec);
    report.metadata.owner_references = Some(run.owner_ref(&()).into_iter().collect());
    report.labels_mut().extend(reusable.into_iter().chain([
        (names::RUN_UID.to_owned(), run.uid().unwrap_or_default()),
        (names::REVIEWER.to_owned(), reviewer.name.clone()),
    ]));
    report.annotations_mut().extend([
        (names::RUN.to_owned(), names::reference(run)),
        (names::STORED_AT.to_owned(), format!("{:.6}", jiff::Timestamp::now())),
    ]);
    let namespace = runner.repository().namespace;
    if create_once(&gateway.api(&namespace), &report).await?.is_some() {
        METRICS.count_cache_use(&namespace, sent.cache);
    }
    Ok(Json(()))
}
