//! The sandboxes' only door. It knows each caller by TokenReview, and holds no state but a git cache.

mod addresses;
mod app_tokens;
mod callers;
mod canary;
mod for_controller;
mod for_pull_requests;
mod for_runners;
mod models;
mod refusal;
mod repositories;
mod tunnel;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Resource};
use tokio::signal::unix::{SignalKind, signal};

use self::repositories::Repositories;
use crate::api::client::{Clients, GatewayService};
use crate::api::settings::Settings;
use crate::credentials::Credentials;
use crate::protocol::{self, listen};

/// Well above a capped report, and above the largest policy that etcd can hold.
const BODY_BYTES: usize = 4 << 20;

struct Gateway {
    client: Client,
    settings: Settings,
    service: GatewayService,
    repositories: Repositories,
    credentials: Credentials,
}

impl Gateway {
    fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }
}

pub async fn run(settings: Settings, cache: PathBuf) -> anyhow::Result<()> {
    let clients = Clients::infer().await?;
    let credentials = Credentials::watch(&clients, &settings.namespace).await?;
    let gateway = Arc::new(Gateway {
        service: GatewayService::watch(&clients, &settings).await?,
        repositories: Repositories::new(cache, credentials.clone())?,
        credentials,
        client: clients.calls,
        settings,
    });
    let for_runners = Router::new()
        .route(protocol::TASK, get(for_runners::task))
        .route(protocol::CHECKOUT, get(for_runners::checkout))
        .route(protocol::CANARY, get(canary::check))
        .route(protocol::ROOTS, get(for_runners::roots))
        .route(protocol::REPORT, post(for_runners::report))
        .route(protocol::MODEL, post(models::call))
        .route(protocol::LOOK, post(models::look))
        .fallback(tunnel::open);
    let for_controller = Router::new()
        .route(protocol::RESOLVE, post(for_controller::resolve))
        .route(protocol::OUTLINE, post(for_pull_requests::outline))
        .route(protocol::CODEOWNERS, post(for_pull_requests::codeowners))
        .route(protocol::FIRST_PARENTS, post(for_pull_requests::first_parents))
        .route(protocol::MANIFEST, post(for_controller::manifest))
        .route("/healthz", get(async || "ok"));

    // The canary listens first: an open port that answers must never come without it.
    tokio::spawn(canary::answer(listen(protocol::CANARY_PORT).await?));
    tokio::spawn(gateway.repositories.clone().prune_forever());
    tracing::info!("serving");
    tokio::try_join!(
        serve(protocol::SANDBOX_PORT, for_runners.with_state(gateway.clone())),
        serve(protocol::CONTROLLER_PORT, for_controller.with_state(gateway)),
    )?;
    Ok(())
}

async fn serve(port: u16, router: Router) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let listener = listen(port).await?.tap_io(|stream| _ = stream.set_nodelay(true));
    let server = axum::serve(listener, router.layer(DefaultBodyLimit::max(BODY_BYTES)));
    Ok(server.with_graceful_shutdown(async move { _ = terminate.recv().await }).await?)
}
