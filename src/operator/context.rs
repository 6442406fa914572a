//! What every reconcile shares.

use std::net::SocketAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::PartialObjectMeta;
use kube::core::NamespaceResourceScope;
use kube::runtime::events::Recorder;
use kube::runtime::reflector::Store;
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::run::memory::RunCache;
use super::run::queue::Queue;
use super::setback::Setback;
use crate::api::client::{Clients, GatewayService};
use crate::api::settings::Settings;
use crate::api::{ReviewDispute, ReviewRecord, ReviewReport, ReviewRun, ReviewWaiver};
use crate::protocol::{CONTROLLER_PORT, GatewayClient};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// A first fetch can take longer. The gateway goes on with it, and we ask again.
const GATEWAY_PATIENCE: Duration = Duration::from_secs(15);

pub struct Context {
    pub client: Client,
    pub settings: Settings,
    pub caches: WatchCaches,
    pub memory: RunCache,
    pub queue: Queue,
    pub recorder: Recorder,
    pub gateway_service: GatewayService,
    gateway: GatewayClient,
    ready: OnceCell<()>,
}

/// These lag the API server. Nothing is taken to be absent on their word alone.
pub struct WatchCaches {
    pub runs: Store<ReviewRun>,
    pub pods: Store<Pod>,
    pub sandboxes: Store<Namespace>,
    pub reports: Store<PartialObjectMeta<ReviewReport>>,
    pub records: Store<PartialObjectMeta<ReviewRecord>>,
    pub waivers: Store<ReviewWaiver>,
    pub disputes: Store<ReviewDispute>,
}

impl Context {
    pub async fn new(clients: &Clients, settings: Settings, caches: WatchCaches, queue: Queue) -> anyhow::Result<Self> {
        Ok(Self {
            client: clients.calls.clone(),
            recorder: Recorder::new(clients.calls.clone(), "reviewrun".into()),
            gateway_service: GatewayService::watch(clients, &settings).await?,
            gateway: GatewayClient::new("", GATEWAY_PATIENCE)?,
            memory: RunCache::default(),
            settings,
            caches,
            queue,
            ready: OnceCell::new(),
        })
    }

    /// Returns once the caches are filled, and the queue knows the pods that are already there.
    pub async fn ready(&self) {
        let WatchCaches { runs, pods, sandboxes, reports, records, waivers, disputes } = &self.caches;
        let fill = async || {
            // An error means that the watches have ended, as they do at shutdown.
            _ = tokio::join!(
                runs.wait_until_ready(),
                pods.wait_until_ready(),
                sandboxes.wait_until_ready(),
                reports.wait_until_ready(),
                records.wait_until_ready(),
                disputes.wait_until_ready(),
                waivers.wait_until_ready()
            );
            for run in runs.state_filter(ReviewRun::is_live) {
                run.status.iter().for_each(|status| self.queue.step_back(&run, &status.reviewers));
            }
        };
        self.ready.get_or_init(fill).await;
    }

    /// The API for a kind in the object's namespace.
    pub fn beside<K>(&self, object: &impl Resource) -> Api<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Api::namespaced(self.client.clone(), &object.namespace().unwrap_or_default())
    }

    pub async fn ask_gateway<R: DeserializeOwned>(&self, path: &str, request: &impl Serialize) -> Result<R, Setback> {
        let address = self.gateway_service.address().ok_or_else(|| self.no_gateway())?;
        Ok(self.gateway.post(SocketAddr::new(address, CONTROLLER_PORT), path, request).await?)
    }

    pub fn no_gateway(&self) -> Setback {
        let Settings { namespace, gateway, .. } = &self.settings;
        let message =
            format!("The Service {namespace}/{gateway} is missing or has no cluster IP. Reinstall the chart.");
        Setback::Passing(Cause::new(Reason::GatewayUnavailable, message))
    }
}
