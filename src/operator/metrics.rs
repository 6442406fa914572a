//! The controller's Prometheus metrics and its health, over HTTP.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::run::queue::Pods;
use crate::api::conditions::{AUTHORIZED, CLEANED_UP, ISOLATED, PUBLISHED};
use crate::api::{ReviewRepository, ReviewRun};
use crate::protocol::metrics::{self, Labels, of_namespace};
use crate::review::reason::Reason;
use crate::review::verdict::Verdict;

const PORT: u16 = 8080;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

pub struct Metrics {
    registry: Registry,
    verdicts: Family<Labels, Counter>,
    seconds: Histogram,
    unfinished: Family<Labels, Counter>,
    troubled: Family<Labels, Gauge>,
    pods: Family<Labels, Gauge>,
    namespace_pods: Family<Labels, Gauge>,
    pod_seconds: Family<Labels, Counter<f64, AtomicU64>>,
    reused: Family<Labels, Counter>,
    audit: Family<Labels, Gauge>,
}

impl Metrics {
    fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("reviewrun"),
            verdicts: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.5, 2.0, 14)),
            unfinished: Family::default(),
            troubled: Family::default(),
            pods: Family::default(),
            namespace_pods: Family::default(),
            pod_seconds: Family::default(),
            reused: Family::default(),
            audit: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("verdicts", "Verdicts given", metrics.verdicts.clone());
        registry.register("verdict_seconds", "Time from a run's creation to its verdict", metrics.seconds.clone());
        registry.register("inconclusive", "Inconclusive verdicts, by their first cause", metrics.unfinished.clone());
        registry.register("troubled_runs", "Stored runs on which a condition is false", metrics.troubled.clone());
        registry.register("pods", "Reviewers at work, and waiting for a place", metrics.pods.clone());
        registry.register("namespace_pods", "The same, for each namespace with any", metrics.namespace_pods.clone());
        registry.register("pod_seconds", "Time for which reviewers held a place", metrics.pod_seconds.clone());
        registry.register("reused_outcomes", "Reviewers that an earlier outcome spared a pod", metrics.reused.clone());
        registry.register("audit_findings", "What the audits of gated branches have open", metrics.audit.clone());
        // An alert on a rise needs the series to exist before the first one.
        _ = metrics.unfinished.get_or_create(&vec![("reason", Reason::NetworkPolicyNotEnforced.to_string())]);
        metrics
    }

    pub fn count_verdict(&self, run: &ReviewRun) {
        let (Some(status), Some(verdict)) = (&run.status, run.verdict()) else { return };
        let namespace = run.metadata.namespace.clone().unwrap_or_default();
        self.verdicts.get_or_create(&of_namespace(&namespace, &[("verdict", &verdict.to_string())])).inc();
        let reused = status.reviewers.iter().filter(|reviewer| reviewer.row.reused).count();
        self.reused.get_or_create(&of_namespace(&namespace, &[])).inc_by(reused as u64);
        if let (Some(created), Some(completed)) = (&run.metadata.creation_timestamp, status.completed_at) {
            self.seconds.observe(completed.duration_since(created.0).as_secs_f64());
        }
        if let Some(cause) = status.causes.first().filter(|_| verdict == Verdict::Inconclusive) {
            self.unfinished.get_or_create(&vec![("reason", cause.reason.to_string())]).inc();
        }
    }

    pub fn count_pod_time(&self, namespace: &str, pods: usize, time: Duration) {
        self.pod_seconds.get_or_create(&of_namespace(namespace, &[])).inc_by(pods as f64 * time.as_secs_f64());
    }

    pub fn show_audits(&self, bindings: &[Arc<ReviewRepository>]) {
        self.audit.clear();
        for binding in bindings.iter().filter(|binding| binding.spec.audit.is_some()) {
            let totals = binding.status.as_ref().map(|status| status.audit_totals()).unwrap_or_default();
            let [namespace, name] =
                [&binding.metadata.namespace, &binding.metadata.name].map(|n| n.clone().unwrap_or_default());
            for (kind, total) in ["ungated_commit", "finding"].into_iter().zip(totals) {
                let labels =
                    vec![("run_namespace", namespace.clone()), ("repository", name.clone()), ("kind", kind.into())];
                self.audit.get_or_create(&labels).set(total.try_into().unwrap_or(i64::MAX));
            }
        }
    }

    /// `runs` are those with work left.
    pub fn take_stock(&self, runs: &[Arc<ReviewRun>], usage: &BTreeMap<String, Pods>) {
        self.troubled.clear();
        let conditions = runs.iter().flat_map(|run| &run.status).flat_map(|status| &status.conditions);
        for condition in conditions.filter(|condition| condition.status == "False") {
            if [AUTHORIZED, ISOLATED, CLEANED_UP, PUBLISHED].contains(&condition.type_.as_str()) {
                self.troubled
                    .get_or_create(&vec![("condition", condition.type_.clone()), ("reason", condition.reason.clone())])
                    .inc();
            }
        }
        self.namespace_pods.clear();
        self.show_pods("live", usage.iter().map(|(namespace, pods)| (namespace, pods.live)));
        self.show_pods("queued", usage.iter().map(|(namespace, pods)| (namespace, pods.queued)));
    }

    fn show_pods<'a>(&self, state: &str, by_namespace: impl Iterator<Item = (&'a String, usize)>) {
        let mut total = 0;
        for (namespace, pods) in by_namespace {
            self.namespace_pods.get_or_create(&of_namespace(namespace, &[("state", state)])).set(pods as i64);
            total += pods;
        }
        self.pods.get_or_create(&vec![("state", state.to_owned())]).set(total as i64);
    }
}

pub async fn serve() -> anyhow::Result<()> {
    metrics::serve(PORT, &METRICS.registry).await
}
