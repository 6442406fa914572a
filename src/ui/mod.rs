//! A read-only page on loopback, over one namespace, with the user's own rights.
//!
//! It has no script, and its policy forbids any, so text from a change or a tool can only ever be text.

mod artifacts;
mod change;
mod layout;
mod overview;
mod plots;
mod run;

use std::fmt::Debug;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use kube::api::ListParams;
use kube::core::NamespaceResourceScope;
use kube::runtime::reflector::Store;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;

use crate::api::client::{Clients, filling_cache, find};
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

trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + DeserializeOwned + Debug + Send + Sync + 'static
{
}
impl Kind for ReviewRun {}
impl Kind for ReviewRecord {}
impl Kind for ReviewReport {}

struct Site {
    /// Every path starts with this secret, which keeps out the machine's other users and other sites' pages.
    root: String,
    namespace: String,
    /// For the overview. The other pages read what they show, and so need not wait for these.
    runs: Store<ReviewRun>,
    records: Store<ReviewRecord>,
    client: kube::Client,
}

/// Calls `listening` with the page's address, and serves until the process ends.
pub async fn serve(clients: &Clients, namespace: &str, port: u16, listening: impl FnOnce(&str)) -> anyhow::Result<()> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret)?;
    let (runs, records) = tokio::try_join!(filling(clients, namespace), filling(clients, namespace))?;
    let (root, client) = (format!("/{}", hex::encode(secret)), clients.calls.clone());
    let site = Arc::new(Site { root, namespace: namespace.to_owned(), runs, records, client });
    let pages = Router::new()
        .route("/", get(overview))
        .route("/runs/{name}", get(run))
        .route("/changes/{name}", get(change))
        .route("/artifacts/{report}/{name}", get(artifacts::file))
        .route("/style.css", get(async || ([("content-type", "text/css")], include_str!("style.css"))))
        .layer(map_response(async |response: Response| (HEADERS, response)));
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    listening(&format!("http://{}{}", listener.local_addr()?, site.root));
    Ok(axum::serve(listener, Router::new().nest(&site.root, pages).with_state(site.clone())).await?)
}

/// A cache that fills in the background, which takes seconds where there are thousands.
async fn filling<K: Kind>(clients: &Clients, namespace: &str) -> kube::Result<Store<K>> {
    // A watch would retry a refusal for ever.
    Api::<K>::namespaced(clients.calls.clone(), namespace).list_metadata(&ListParams::default().limit(1)).await?;
    Ok(filling_cache(Api::namespaced(clients.watches.clone(), namespace), Default::default()))
}

impl Site {
    async fn find<K: Kind>(&self, name: &str) -> Result<K, Failure> {
        find(&Api::namespaced(self.client.clone(), &self.namespace), name).await?.ok_or(Failure::Absent)
    }
}

async fn overview(State(site): State<Arc<Site>>) -> Page {
    tokio::try_join!(site.runs.wait_until_ready(), site.records.wait_until_ready())?;
    Ok(Html(overview::page(&site).into_string()))
}

async fn run(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Page {
    let run: ReviewRun = site.find(&name).await?;
    let reports = shown::reports(&site.client, &run).await.unwrap_or_default();
    Ok(Html(run::page(&site, &run, &reports).into_string()))
}

async fn change(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Page {
    let record: ReviewRecord = site.find(&name).await?;
    Ok(Html(change::page(&site, &record).into_string()))
}

type Page = Result<Html<String>, Failure>;

enum Failure {
    Absent,
    Unread(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Unread(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, text) = match self {
            Self::Absent => {
                (StatusCode::NOT_FOUND, "This namespace has nothing of that name. It may have expired.".into())
            }
            Self::Unread(error) => (StatusCode::BAD_GATEWAY, format!("{error:#}")),
        };
        (status, text).into_response()
    }
}
