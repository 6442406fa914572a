//! The sandboxes' only door. It knows each caller by TokenReview, and it alone reaches git, models and the store.

mod addresses;
mod allowance;
mod app_tokens;
mod archives;
mod artifacts;
mod caches;
mod callers;
mod canary;
mod for_controller;
mod for_pull_requests;
mod for_readers;
mod for_runners;
mod lfs;
mod live_logs;
mod metrics;
mod mirrors;
mod models;
mod outbound;
mod refusal;
mod registries;
mod repositories;
mod store;
mod supplier;
mod tunnel;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Resource};
use socket2::{SockRef, TcpKeepalive};
use tokio::signal::unix::{SignalKind, signal};

use self::allowance::Allowance;
use self::caches::Caches;
use self::live_logs::LiveLogs;
use self::outbound::Outbound;
use self::refusal::Refusal;
use self::repositories::Repositories;
use self::store::Store;
use crate::api::client::{Clients, GatewayService};
use crate::api::settings::Settings;
use crate::credentials::Credentials;
use crate::protocol::{self, listen, stored};
use crate::review::reason::Reason;

/// Well above a capped report, and above the largest policy that etcd can hold.
const BODY_BYTES: usize = 4 << 20;
/// A runner whose node is lost must not keep others waiting for its cache entry.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(15)).with_interval(Duration::from_secs(3));

struct Gateway {
    client: Client,
    settings: Settings,
    service: GatewayService,
    repositories: Repositories,
    credentials: Credentials,
    outbound: Outbound,
    store: Option<Store>,
    allowance: Option<Allowance>,
    caches: Option<Arc<Caches>>,
    live_logs: LiveLogs,
}

impl Gateway {
    fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }

    fn store(&self) -> Result<&Store, Refusal> {
        self.store.as_ref().ok_or_else(no_store)
    }
}

fn no_store() -> Refusal {
    Refusal::forbidden(Reason::NoStore, "this installation has no store; set the chart's storage.type")
}

pub async fn run(settings: Settings, cache: PathBuf) -> anyhow::Result<()> {
    let clients = Clients::infer().await?;
    let credentials = Credentials::watch(&clients, &settings.namespace).await?;
    let store = Store::open(&settings)?;
    if let Some(store) = store.clone() {
        let most_bytes = parse_size::parse_size(&settings.storage.max_artifacts)?;
        tokio::spawn(archives::index_older(store.clone()));
        tokio::spawn(store.prune_forever(settings.retention.artifacts, most_bytes));
    }
    let gateway = Arc::new(Gateway {
        caches: Caches::start(store.clone(), &settings)?,
        allowance: store.clone().map(Allowance::new),
        store,
        service: GatewayService::watch(&clients, &settings).await?,
        repositories: Repositories::new(cache, parse_size::parse_size(&settings.cache_size)?, credentials.clone())?,
        credentials,
        outbound: Outbound::default(),
        live_logs: LiveLogs::default(),
        client: clients.calls,
        settings,
    });
    let for_runners = Router::new()
        .route(protocol::TASK, get(for_runners::task))
        .route(protocol::CHECKOUT, get(for_runners::checkout))
        .route(protocol::CACHE_FIND, get(caches::routes::find))
        .route(protocol::CACHE, get(caches::routes::read).post(caches::routes::write))
        .route(protocol::CACHE_DISCARD, post(caches::routes::discard))
        .route(protocol::CANARY, get(canary::check))
        .route(protocol::ROOTS, get(for_runners::roots))
        .route(protocol::REGISTRIES, get(registries::list))
        .route(protocol::REGISTRY, post(registries::send))
        .route(protocol::REPORT, post(for_runners::report))
        .route(protocol::ARTIFACTS, post(artifacts::keep))
        .route(protocol::LIVE_LOG, post(live_logs::write))
        .route(protocol::MODEL, post(models::call))
        .route(protocol::LOOK, post(models::look))
        .fallback(tunnel::open);
    let for_controller = Router::new()
        .route(protocol::RESOLVE, post(for_controller::resolve))
        .route(protocol::OUTLINE, post(for_pull_requests::outline))
        .route(protocol::CODEOWNERS, post(for_pull_requests::codeowners))
        .route(protocol::FIRST_PARENTS, post(for_pull_requests::first_parents))
        .route(protocol::MEASURE, post(for_controller::measure))
        .route(protocol::LOCATE, post(for_controller::locate))
        .route(protocol::IS_ANCESTOR, post(for_controller::is_ancestor))
        .route(protocol::ARCHIVE, post(archives::keep))
        .route(protocol::ARCHIVED, post(archives::find))
        .route(protocol::UNARCHIVE, post(archives::forget))
        .route("/healthz", get(async || "ok"));
    let for_readers = Router::new()
        .route(stored::LIST, get(for_readers::list))
        .route(stored::FILE, get(for_readers::file))
        .route(stored::LIVE_LOG, get(live_logs::read))
        .route(stored::HEALTH, get(for_readers::health));

    // The canary listens first: an open port that answers must never come without it.
    tokio::spawn(canary::answer(listen(protocol::CANARY_PORT).await?));
    tokio::spawn(gateway.repositories.clone().prune_forever());
    tracing::info!("serving");
    let servers = futures::future::try_join3(
        serve(protocol::SANDBOX_PORT, for_runners.with_state(gateway.clone())),
        serve(protocol::READERS_PORT, for_readers.with_state(gateway.clone())),
        serve(protocol::CONTROLLER_PORT, for_controller.with_state(gateway)),
    );
    tokio::select! {
        failed = metrics::serve() => failed,
        ended = servers => ended.map(drop),
    }
}

async fn serve(port: u16, router: Router) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let listener = listen(port).await?.tap_io(|stream| {
        _ = stream.set_nodelay(true);
        _ = SockRef::from(&*stream).set_tcp_keepalive(&KEEPALIVE);
    });
    let server = axum::serve(listener, router.layer(DefaultBodyLimit::max(BODY_BYTES)));
    Ok(server.with_graceful_shutdown(async move { _ = terminate.recv().await }).await?)
}
