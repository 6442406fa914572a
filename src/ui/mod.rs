//! A read-only page on loopback, over one namespace or one repository's ledgers, with the user's own rights.
//!
//! `namespace` and `laptop` read what is stored, `listing` and `round` hold it as data, and `html` lays it out.
//! The page's policy allows only our own script, so text from a change or a tool can only ever be text.

mod artifacts;
mod code;
mod failure;
mod html;
mod laptop;
mod listing;
mod namespace;
mod round;

use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, Uri};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use maud::Markup;
use tokio::task::spawn_blocking;

use self::code::CodeReader;
use self::failure::PageFailure;
use self::html::Frame;
pub use self::laptop::LaptopReviews;
use self::listing::{RunFilter, RunListing};
pub use self::namespace::NamespaceReviews;
use self::round::{RoundAddress, RoundView};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; \
         media-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

/// What the page shows.
pub enum Reviews {
    Namespace(NamespaceReviews),
    Laptop(LaptopReviews),
}

impl Reviews {
    fn name(&self) -> &str {
        match self {
            Self::Namespace(namespace) => &namespace.name,
            Self::Laptop(laptop) => &laptop.repository,
        }
    }

    async fn listing(&self) -> Result<RunListing, PageFailure> {
        match self {
            Self::Namespace(namespace) => namespace.listing().await,
            Self::Laptop(laptop) => {
                let laptop = laptop.clone();
                Ok(spawn_blocking(move || laptop.listing()).await?)
            }
        }
    }

    async fn round(&self, address: RoundAddress) -> Result<RoundView, PageFailure> {
        match self {
            Self::Namespace(namespace) => namespace.round(&address).await,
            Self::Laptop(laptop) => {
                let laptop = laptop.clone();
                spawn_blocking(move || laptop.round(&address)).await?
            }
        }
    }
}

/// A port on loopback, which is taken before anything is read.
pub struct PagePort(std::net::TcpListener);

impl PagePort {
    /// With 0, any free one.
    pub fn bind(port: u16) -> anyhow::Result<Self> {
        let listener = std::net::TcpListener::bind(("127.0.0.1", port));
        let listener = listener.with_context(|| format!("cannot listen on port {port}; choose another --port"))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    /// Calls `listening` with the page's address, and serves until the process ends.
    pub async fn serve(&self, reviews: Reviews, listening: impl FnOnce(&str)) -> anyhow::Result<()> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)?;
        let root = format!("/{}", hex::encode(secret));
        let listener = tokio::net::TcpListener::from_std(self.0.try_clone()?)?;
        listening(&format!("http://{}{root}", listener.local_addr()?));
        let frame = Frame { root, place: reviews.name().to_owned() };
        let site = Site { frame, reviews, code: CodeReader::default() };
        Ok(axum::serve(listener, router(site)).await?)
    }
}

struct Site {
    frame: Frame,
    reviews: Reviews,
    code: CodeReader,
}

fn router(site: Site) -> Router {
    let pages = Router::new()
        .route("/", get(overview))
        .route("/runs/{run}", get(round).post(fetch_code))
        .route("/changes/{change}", get(round).post(fetch_code))
        .route("/changes/{change}/rounds/{round}", get(round).post(fetch_code))
        .route("/artifacts/{report}/{name}", get(artifact))
        .route("/style.css", get(async || ([("content-type", "text/css")], include_str!("style.css"))))
        .route("/live.js", get(async || ([("content-type", "text/javascript")], include_str!("live.js"))));
    Router::new()
        .nest(&site.frame.root, pages)
        .fallback(elsewhere)
        .layer(map_response(async |response: Response| (HEADERS, response)))
        .with_state(Arc::new(site))
}

impl Site {
    fn respond(&self, page: Result<Markup, PageFailure>) -> Response {
        match page {
            Ok(page) => Html(page.into_string()).into_response(),
            Err(failure) => self.explain(&failure),
        }
    }

    fn explain(&self, failure: &PageFailure) -> Response {
        (failure.status(), Html(self.frame.failure(failure).into_string())).into_response()
    }
}

async fn overview(State(site): State<Arc<Site>>, Query(filter): Query<RunFilter>) -> Response {
    let listing = site.reviews.listing().await;
    site.respond(listing.map(|listing| html::overview(&site.frame, &listing, &filter)))
}

async fn round(State(site): State<Arc<Site>>, Path(address): Path<RoundAddress>) -> Response {
    let page = async {
        let view = site.reviews.round(address).await?;
        let site = site.clone();
        Ok(spawn_blocking(move || html::round(&site.frame, &view, &site.code.read(&view))).await?)
    };
    site.respond(page.await)
}

/// Only on the user's click: whoever made the run chose the address that git is sent to.
async fn fetch_code(State(site): State<Arc<Site>>, Path(address): Path<RoundAddress>) -> Response {
    let back = site.frame.href(&address.path());
    let fetched = async {
        let view = site.reviews.round(address).await?;
        let site = site.clone();
        Ok(spawn_blocking(move || site.code.fetch(&view)).await?)
    };
    match fetched.await {
        Ok(()) => Redirect::to(&back).into_response(),
        Err(failure) => site.explain(&failure),
    }
}

async fn artifact(State(site): State<Arc<Site>>, Path((report, name)): Path<(String, String)>) -> Response {
    let bytes = match &site.reviews {
        Reviews::Namespace(namespace) => namespace.artifact(&report, &name).await,
        Reviews::Laptop(_) => Err(PageFailure::Absent("A ledger keeps no files.".to_owned())),
    };
    match bytes {
        Ok(bytes) => ([("content-type", artifacts::content_type(&name, &bytes))], bytes).into_response(),
        Err(failure) => site.explain(&failure),
    }
}

async fn elsewhere(State(site): State<Arc<Site>>, uri: Uri) -> Response {
    if !uri.path().starts_with(&format!("{}/", site.frame.root)) {
        // Any of our pages would give the secret away.
        return (StatusCode::NOT_FOUND, "Open the whole address that `reviewrun ui` printed.").into_response();
    }
    if !uri.path().ends_with('/') {
        return site.explain(&PageFailure::Absent("There is no such page.".to_owned()));
    }
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::to(&format!("{}{query}", uri.path().trim_end_matches('/'))).into_response()
}
