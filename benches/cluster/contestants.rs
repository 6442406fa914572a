//! What is timed. Each contestant starts on a quiet cluster, and leaves it so.

use std::collections::HashSet;
use std::fmt::Debug;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, PostParams, WatchEvent, WatchParams};
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Resource, ResourceExt};
use reviewrun::api::client::Clients;
use reviewrun::api::{ReviewRun, names};
use reviewrun::review::verdict::Verdict;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::*;

pub struct Arena<'a> {
    team: &'a Team,
    runtime: Runtime,
    client: Client,
}

trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + 'static
{
}
impl Kind for Pod {}
impl Kind for Job {}
impl Kind for ReviewRun {}

fn epoch_micros() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros()
}

fn call_home(mark: &str) -> Value {
    json!({"name": "main", "image": image("busybox"), "command": ["wget", "-qO-", format!("http://10.96.0.50/home?{mark}")]})
}

impl<'a> Arena<'a> {
    pub fn new(team: &'a Team) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(Clients::infer()).unwrap().watches;
        Self { team, runtime, client }
    }

    /// Seconds until the last of three pods for each run has called home, by the server's own log.
    pub fn bare_pods(&self, runs: usize) -> f64 {
        let started = epoch_micros();
        let spec = json!({"restartPolicy": "Never", "containers": [call_home(&started.to_string())]});
        self.time::<Pod>(vec![spec; 3 * runs], |pod| {
            pod.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Succeeded"))
        });
        let log = access_log();
        let calls = log.lines().filter(|line| line.contains(&format!("/home {started}")));
        let times: Vec<u128> = calls.map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
        assert_eq!(times.len(), 3 * runs);
        self.team.kubectl(&["delete", "pods", "--all"]);
        (times.into_iter().max().unwrap() - started) as f64 / 1e6
    }

    /// Seconds until three Jobs with an init container are complete.
    pub fn jobs(&self) -> f64 {
        let first = json!({"name": "first", "image": image("busybox"), "command": ["true"]});
        let pod = json!({"restartPolicy": "Never", "initContainers": [first], "containers": [call_home("job")]});
        self.jobs_of(&pod, 3)
    }

    /// Seconds until this many Jobs with this pod are complete.
    pub fn jobs_of(&self, pod: &Value, number: usize) -> f64 {
        let is_complete = |job: &Job| {
            let status = job.status.clone().unwrap_or_default();
            assert_eq!(status.failed.unwrap_or(0), 0, "{job:#?}");
            status.succeeded == Some(1)
        };
        let seconds = self.time(vec![json!({"template": {"spec": pod}}); number], is_complete);
        self.team.kubectl(&["delete", "jobs", "--all", "--cascade=foreground"]);
        seconds
    }

    /// Seconds until each run has passed.
    pub fn runs(&self, specs: Vec<Value>) -> f64 {
        let has_passed = |run: &ReviewRun| {
            run.verdict().inspect(|&verdict| assert_eq!(verdict, Verdict::Pass, "{run:#?}")).is_some()
        };
        let seconds = self.time(specs, has_passed);
        eventually("cleanup", || kubectl(&["get", "namespaces", "-l", names::RUN_UID]).is_empty().then_some(()));
        seconds
    }

    /// The first is reviewed in pods. The others reuse its outcomes, and each has its own status and record.
    pub fn store_finished_runs(&self, number: usize, spec: &Value) {
        self.runs(vec![spec.clone()]);
        (0..number / 250).for_each(|_| _ = self.runs(vec![spec.clone(); 250]));
    }

    /// Creates an object for each spec, all at once, and gives the seconds until a watch has seen all of them done.
    fn time<K: Kind>(&self, specs: Vec<Value>, is_done: impl Fn(&K) -> bool) -> f64 {
        let (api, trial) =
            (Api::<K>::namespaced(self.client.clone(), &self.team.namespace), epoch_micros().to_string());
        let object = |spec: &Value| -> K {
            serde_json::from_value(
                json!({"metadata": {"generateName": "bench-", "labels": {"trial": trial}}, "spec": spec}),
            )
            .unwrap()
        };
        self.runtime.block_on(async {
            // Not from a list: with thousands of runs stored, the API server would still be busy with it when the clock starts.
            let now =
                api.list_metadata(&ListParams::default().limit(1)).await.unwrap().metadata.resource_version.unwrap();
            let ours = WatchParams::default().labels(&format!("trial={trial}"));
            let mut events = api.watch(&ours, &now).await.unwrap().boxed();
            let started = Instant::now();
            let create = async |spec| api.create(&PostParams::default(), &object(spec)).await;
            futures::stream::iter(&specs).map(create).buffer_unordered(30).try_collect::<Vec<_>>().await.unwrap();
            let mut done = HashSet::new();
            while done.len() < specs.len() {
                if let WatchEvent::Added(object) | WatchEvent::Modified(object) =
                    events.try_next().await.unwrap().unwrap()
                {
                    done.extend(is_done(&object).then(|| object.name_any()));
                }
            }
            started.elapsed().as_secs_f64()
        })
    }
}
