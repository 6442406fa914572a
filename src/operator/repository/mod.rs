//! Keeps each bound repository in step with its forge.
//!
//! One loop for each `ReviewRepository` makes all of its calls to the forge and all claims on its records, so none race.
//! It compares states and replays no events: a webhook only makes it look sooner. The decisions are in `review::pull`.

mod activity;
mod admission;
mod after_merge;
mod approvals;
mod audit;
mod bound;
mod check;
mod commands;
mod health;
mod leaving;
mod merge;
mod observe;
mod organization;
mod own_approval;
mod pass;
mod publish;
mod reconcile;
mod records;
mod run_side;
mod runs;
mod sign_in;
mod standby;
mod tracking;
mod trouble;
mod unbound;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use kube::runtime::controller::{Action, Config};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::{Controller, watcher};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;

pub use self::leaving::set_finalizer;
pub use self::records::{is_open, is_tracked};
pub use self::run_side::{at_admitted_head, await_admission, note_required_checks, required_checks};
pub use self::runs::is_held;
pub use self::standby::relay_webhooks;
use super::context::Context;
use crate::api::client::{Clients, Existing, filling_cache, watch};
use crate::api::{ReviewRepository, ReviewRun};
use crate::credentials::{Credential, Credentials};
use crate::forge::{Address, Pace};

const WEBHOOK_PORT: u16 = 8090;
/// Bounds the memory that the forges' answers take.
const BINDINGS_AT_ONCE: u16 = 8;

/// What the loops share.
pub struct Hub {
    context: Arc<Context>,
    credentials: Credentials,
    bindings: Store<ReviewRepository>,
    wake: UnboundedSender<ObjectRef<ReviewRepository>>,
    /// By the binding's UID.
    states: Mutex<HashMap<String, Arc<tokio::sync::Mutex<reconcile::BindingState>>>>,
    /// By the binding's UID.
    reruns: Mutex<HashMap<String, Vec<webhook::Rerun>>>,
    /// By credential and owner, which is how GitHub counts.
    paces: Mutex<HashMap<(String, String), Pace>>,
}

pub async fn start(clients: &Clients, context: Arc<Context>) -> anyhow::Result<Arc<Hub>> {
    let api = Api::<ReviewRepository>::all(clients.watches.clone());
    let (bindings, changes) = watch(api, watcher::Config::default(), Existing::Announced, |_| ());
    let (wake, woken) = unbounded();
    let hub = Arc::new(Hub {
        credentials: Credentials::watch(clients, &context.settings.namespace).await?,
        bindings: bindings.clone(),
        states: Mutex::default(),
        reruns: Mutex::default(),
        paces: Mutex::default(),
        context,
        wake,
    });
    let retry_later = |binding: Arc<ReviewRepository>, trouble: &trouble::Trouble, _| {
        tracing::warn!(repository = binding.name_any(), namespace = binding.namespace(), %trouble, "will try again");
        Action::requeue(Duration::from_secs(2))
    };
    let controller = Controller::for_stream(changes, bindings)
        .with_config(Config::default().concurrency(BINDINGS_AT_ONCE))
        .reconcile_on(woken)
        .run(reconcile::reconcile, retry_later, hub.clone());
    tokio::spawn(controller.for_each(async |result| {
        if let Err(kube::runtime::controller::Error::QueueError(error)) = result {
            tracing::warn!(%error, "watch failed; retrying");
        }
    }));
    tokio::spawn(webhook::serve(hub.clone(), crate::protocol::listen(WEBHOOK_PORT).await?));
    tokio::spawn(unbound::forever(hub.clone()));
    let organizations = filling_cache(Api::all(clients.watches.clone()), watcher::Config::default());
    tokio::spawn(organization::forever(hub.clone(), organizations));
    Ok(hub)
}

impl Hub {
    /// Wakes the binding of a run that changed, if the run waits for it.
    pub fn notice(&self, run: &ReviewRun) {
        let Some(named) = &run.spec.pull_request else { return };
        let lacks_checks = run.pull_request().is_some_and(|found| found.checks.is_empty());
        let is_unpublished = runs::is_held(run) && run.verdict().is_some();
        if runs::is_unadmitted(run) || is_unpublished || lacks_checks && !runs::required_checks(run).is_empty() {
            self.wake(ObjectRef::new(&named.repository_ref).within(&run.namespace().unwrap_or_default()));
        }
    }

    fn wake(&self, binding: ObjectRef<ReviewRepository>) {
        // An error means that the controller is shutting down.
        _ = self.wake.unbounded_send(binding);
    }

    /// The credential that names both the binding's URL and its namespace.
    fn credential(&self, binding: &ReviewRepository) -> Option<Credential> {
        self.credential_for(binding, &sign_in::address(binding).ok()?)
    }

    fn credential_for(&self, object: &impl Resource, address: &Address) -> Option<Credential> {
        let found = self.credentials.find(&object.namespace()?, &address.url().parse().ok()?);
        found.filter(|credential| credential.forge_login().is_some())
    }

    fn pace(&self, credential: &Credential, address: &Address) -> Pace {
        let owner = address.owner.split('/').next().unwrap_or_default().to_lowercase();
        self.paces.lock().entry((credential.name.clone(), owner)).or_default().clone()
    }
}
