//! A read-only page on loopback, over one namespace, with the user's own rights.
//!
//! It has no script, and its policy forbids any, so text from a change or a tool can only ever be text.

mod artifacts;
mod change;
mod layout;
mod overview;
mod plots;
mod run;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use kube::Api;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use tokio::net::TcpListener;

use crate::api::client::{Clients, cache};
use crate::api::{ReviewRecord, ReviewReport, ReviewRun, shown};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; media-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

struct Site {
    /// Every path starts with this secret, which keeps out the machine's other users and other sites' pages.
    root: String,
    namespace: String,
    runs: Store<ReviewRun>,
    records: Store<ReviewRecord>,
    reports: Api<ReviewReport>,
    client: kube::Client,
}

/// Calls `listening` with the page's address, and serves until the process ends.
pub async fn serve(clients: &Clients, namespace: &str, port: u16, listening: impl FnOnce(&str)) -> anyhow::Result<()> {
    // A watch would retry a refusal for ever.
    Api::<ReviewRecord>::namespaced(clients.calls.clone(), namespace)
        .list_metadata(&kube::api::ListParams::default().limit(1))
        .await?;
    let mut secret = [0; 16];
    getrandom::fill(&mut secret)?;
    let (runs, records) = tokio::try_join!(
        cache(Api::namespaced(clients.watches.clone(), namespace), watcher::Config::default()),
        cache(Api::namespaced(clients.watches.clone(), namespace), watcher::Config::default()),
    )?;
    let site = Arc::new(Site {
        root: format!("/{}", hex::encode(secret)),
        namespace: namespace.to_owned(),
        runs,
        records,
        client: clients.calls.clone(),
        reports: Api::namespaced(clients.calls.clone(), namespace),
    });
    let pages = Router::new()
        .route("/", get(async |State(site): State<Arc<Site>>| respond(Some(overview::page(&site)))))
        .route("/runs/{name}", get(run))
        .route("/changes/{name}", get(change))
        .route("/artifacts/{report}/{name}", get(artifacts::file))
        .route("/style.css", get(async || ([("content-type", "text/css")], include_str!("style.css"))));
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    listening(&format!("http://{}{}", listener.local_addr()?, site.root));
    Ok(axum::serve(listener, Router::new().nest(&site.root, pages).with_state(site.clone())).await?)
}

async fn run(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Response {
    let Some(run) = site.runs.get(&ObjectRef::new(&name).within(&site.namespace)) else { return respond(None) };
    let reports = shown::reports(&site.client, &run).await.unwrap_or_default();
    respond(Some(run::page(&site, &run, &reports)))
}

async fn change(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Response {
    respond(site.records.get(&ObjectRef::new(&name).within(&site.namespace)).map(|record| change::page(&site, &record)))
}

fn respond(page: Option<maud::Markup>) -> Response {
    match page {
        Some(page) => (HEADERS, Html(page.into_string())).into_response(),
        None => {
            (StatusCode::NOT_FOUND, "This namespace has nothing of that name. It may have expired.").into_response()
        }
    }
}
