//! REST calls on one repository: reads that cost nothing when nothing changed, and writes that keep the forge's pace.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{ETAG, HeaderName, HeaderValue, IF_NONE_MATCH};
use hyper::{Method, Response, StatusCode};
use jiff::Timestamp;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Address, Error, Fault, Result};

const MOST_ITEMS: usize = 10_000;
const KEPT_UNUSED: Duration = Duration::from_secs(3600);

/// What the repositories of one installation or token share.
#[derive(Clone, Default)]
pub struct Pace {
    last_write: Arc<tokio::sync::Mutex<Option<Instant>>>,
    /// When calls may resume, and how many limits were met in a row.
    limited: Arc<Mutex<(Timestamp, u32)>>,
}

/// How one kind of forge wants to be called.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The whole URL of a path that starts with a slash.
    pub url: fn(&Address, &str) -> String,
    /// The path of the repository itself.
    pub repository: fn(&Address) -> String,
    pub headers: &'static [(&'static str, &'static str)],
    pub page_size_parameter: &'static str,
    pub page_size: usize,
    pub between_writes: Duration,
}

/// A path with no leading slash lies under the repository.
pub struct Client {
    pub address: Address,
    pub dialect: Dialect,
    /// It only signs requests: with a bearer token, or with the tokens that it makes for a GitHub App.
    pub signer: Octocrab,
    pace: Pace,
    /// Parsed answers, by path. They are far smaller than the JSON.
    cache: Mutex<HashMap<String, Cached>>,
}

struct Cached {
    etag: HeaderValue,
    value: Box<dyn Any + Send>,
    used: Instant,
}

/// What a page says of its list, if the forge tells.
struct Paging {
    total: Option<usize>,
    has_next: bool,
}

pub trait Answer: DeserializeOwned + Clone + Send + 'static {}
impl<T: DeserializeOwned + Clone + Send + 'static> Answer for T {}

impl Client {
    /// Over reqwest, since octocrab's own transport knows no proxy. It never resends.
    pub fn new(address: &Address, dialect: Dialect, auth: AuthState, pace: Pace) -> Result<Self> {
        let http = shared_http().map_err(|why| Fault::Unreachable(why).at(address.forge))?;
        let site = address.clone();
        let transport = tower::service_fn(move |request: hyper::Request<OctoBody>| {
            let (http, url) = (http.clone(), (dialect.url)(&site, &request.uri().to_string()));
            async move {
                let (mut head, body) = request.into_parts();
                for (name, value) in dialect.headers {
                    head.headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
                }
                let request =
                    http.request(head.method, url).headers(head.headers).body(body.collect().await?.to_bytes());
                Ok::<_, tower::BoxError>(Response::<reqwest::Body>::from(request.send().await?))
            }
        });
        let Ok(signer) = OctocrabBuilder::new_empty().with_service(transport).with_auth(auth).build();
        Ok(Self { address: address.clone(), dialect, signer, pace, cache: Mutex::default() })
    }

    pub fn with_token(address: &Address, dialect: Dialect, token: &str, pace: Pace) -> Result<Self> {
        Self::new(address, dialect, AuthState::AccessToken { token: token.into() }, pace)
    }

    pub fn error(&self, fault: impl Into<Fault>) -> Error {
        fault.into().at(self.address.forge)
    }

    fn route(&self, path: &str) -> String {
        match path {
            _ if path.starts_with('/') => path.to_owned(),
            "" => (self.dialect.repository)(&self.address),
            _ => format!("{}/{path}", (self.dialect.repository)(&self.address)),
        }
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        etag: Option<HeaderValue>,
    ) -> Result<Response<Bytes>, Fault> {
        let (resume, strikes) = *self.pace.limited.lock();
        if Timestamp::now() < resume {
            return Err(Fault::RateLimited(resume));
        }
        let route = self.route(path);
        let name = format!("{method} {}", route.split('?').next().unwrap_or_default());
        let mut request = self.signer.build_request(hyper::Request::builder().method(method).uri(route), body)?;
        request.headers_mut().extend(etag.map(|etag| (IF_NONE_MATCH, etag)));
        let result = async {
            let (head, body) = self.signer.execute(request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            if head.status.is_success() || head.status == StatusCode::NOT_MODIFIED {
                return Ok(Response::from_parts(head, body));
            }
            let said = serde_json::from_slice::<Value>(&body).unwrap_or_default();
            let message = match said.get("message").or(said.get("error")) {
                Some(Value::String(text)) => text.clone(),
                // GitLab lists what is wrong with each field.
                other => other.map(Value::to_string).unwrap_or_default(),
            };
            Err(Fault::of(&name, head.status.as_u16(), &head.headers, &message, strikes))
        };
        let result = result.await;
        if let Err(Fault::RateLimited(resume)) = &result {
            *self.pace.limited.lock() = (*resume, strikes + 1);
        }
        result
    }

    fn parse<T: DeserializeOwned>(&self, path: &str, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body)
            .map_err(|error| self.error(Fault::ServerError(format!("its reply to {path} is not valid: {error}"))))
    }

    /// For a call that changes nothing that people see: it is neither cached nor paced.
    pub async fn ask<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T> {
        let response = self.exchange(method, path, body, None).await.map_err(|fault| self.error(fault))?;
        self.parse(path, response.body())
    }

    /// An answer that is not JSON, such as a job's log.
    pub async fn bytes(&self, path: &str) -> Result<Bytes> {
        Ok(self.exchange(Method::GET, path, None, None).await.map_err(|fault| self.error(fault))?.into_body())
    }

    pub async fn get<T: Answer>(&self, path: &str) -> Result<T> {
        Ok(self.get_page(path).await?.0)
    }

    async fn get_page<T: Answer>(&self, path: &str) -> Result<(T, Paging)> {
        let known = self.cache.lock().get_mut(path).and_then(|cached| {
            cached.used = Instant::now();
            Some((cached.etag.clone(), cached.value.downcast_ref::<T>()?.clone()))
        });
        let (etag, known) = known.unzip();
        let response = self.exchange(Method::GET, path, None, etag).await.map_err(|fault| self.error(fault))?;
        let number = |header: &str| response.headers().get(header)?.to_str().ok()?.parse::<usize>().ok();
        let paging = Paging { total: number("x-total-count"), has_next: number("x-next-page").is_some() };
        if let Some(known) = known.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok((known, paging));
        }
        let value: T = self.parse(path, response.body())?;
        let mut cache = self.cache.lock();
        cache.retain(|_, cached| cached.used.elapsed() < KEPT_UNUSED);
        // A copy, since the header shares the connection's whole buffer.
        let etag = response.headers().get(ETAG).and_then(|etag| HeaderValue::from_bytes(etag.as_bytes()).ok());
        if let Some(etag) = etag {
            cache.insert(path.to_owned(), Cached { etag, value: Box::new(value.clone()), used: Instant::now() });
        }
        Ok((value, paging))
    }

    pub async fn find<T: Answer>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path).await {
            Err(error) if error.has_status(&[404]) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn list<T: Answer>(&self, path: &str) -> Result<Vec<T>> {
        self.list_in(path, |page: Vec<T>| page).await
    }

    /// Every page, or an error. It goes by the pages' length, since a 304 need not repeat the links.
    pub async fn list_in<P: Answer, T>(&self, path: &str, items: fn(P) -> Vec<T>) -> Result<Vec<T>> {
        let Dialect { page_size_parameter, page_size, .. } = self.dialect;
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for number in 1..=MOST_ITEMS.div_ceil(page_size) {
            let (page, Paging { total, has_next }) =
                self.get_page(&format!("{path}{joint}{page_size_parameter}={page_size}&page={number}")).await?;
            let page = items(page);
            // Gitea and GitLab take what we may not see out of a page, so there a short one need not be the last.
            let is_last = page.len() < page_size && !has_next && total.is_none_or(|total| total <= number * page_size);
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
        let message = format!("the list has {MOST_ITEMS} items or more");
        Err(self.error(Fault::Refused { status: 200, request: format!("GET {path}"), message }))
    }

    async fn paced(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Bytes> {
        let mut last = self.pace.last_write.lock().await;
        if let Some(last) = *last {
            tokio::time::sleep(self.dialect.between_writes.saturating_sub(last.elapsed())).await;
        }
        let result = self.exchange(method, path, body, None).await;
        *last = Some(Instant::now());
        let response = result.map_err(|fault| self.error(fault))?;
        self.pace.limited.lock().1 = 0;
        Ok(response.into_body())
    }

    /// A POST whose answer is needed.
    pub async fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let answer = self.paced(Method::POST, path, Some(body)).await?;
        self.parse(path, &answer)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<()> {
        self.paced(Method::POST, path, Some(body)).await.map(drop)
    }

    pub async fn patch(&self, path: &str, body: &Value) -> Result<()> {
        self.paced(Method::PATCH, path, Some(body)).await.map(drop)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.paced(Method::DELETE, path, None).await.map(drop)
    }

    pub async fn put(&self, path: &str, body: &Value) -> Result<()> {
        self.paced(Method::PUT, path, Some(body)).await.map(drop)
    }
}

/// One for all repositories: each would hold a copy of the trusted certificates.
fn shared_http() -> Result<reqwest::Client, String> {
    static CLIENT: OnceLock<Result<reqwest::Client, String>> = OnceLock::new();
    let build = || {
        crate::api::client::install_crypto();
        let client = reqwest::Client::builder()
            .user_agent(concat!("reviewrun/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(30));
        client.build().map_err(|error| error.to_string())
    };
    CLIENT.get_or_init(build).clone()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use http_body_util::Full;

    use super::*;
    use crate::forge::github::DIALECT;
    use crate::review::pull::ForgeKind;

    const PAGE: usize = DIALECT.page_size;

    /// Its list holds the numbers below `length`. It notes the status of each answer.
    fn listing(length: Arc<Mutex<usize>>, statuses: Arc<Mutex<Vec<u16>>>) -> Client {
        let answer = move |request: hyper::Request<OctoBody>| {
            let query = request.uri().query().unwrap();
            let page: usize = query.strip_prefix("state=open&per_page=100&page=").unwrap().parse().unwrap();
            let items: Vec<_> = (0..*length.lock()).skip((page - 1) * PAGE).take(PAGE).collect();
            let etag = format!("{page}-{}", items.len());
            let is_known = request.headers().get(IF_NONE_MATCH).is_some_and(|known| *known == etag);
            let (status, body) = if is_known { (304, String::new()) } else { (200, format!("{items:?}")) };
            statuses.lock().push(status);
            let response = Response::builder().status(status).header(ETAG, etag).body(Full::<Bytes>::from(body));
            std::future::ready(Ok::<_, Infallible>(response.unwrap()))
        };
        let Ok(signer) =
            OctocrabBuilder::new_empty().with_service(tower::service_fn(answer)).with_auth(AuthState::None).build();
        let address = Address::parse(ForgeKind::GitHub, "https://git.example/acme/shop").unwrap();
        Client { address, dialect: DIALECT, signer, pace: Pace::default(), cache: Mutex::default() }
    }

    #[tokio::test]
    async fn a_list_is_read_whole_or_not_at_all_and_an_unchanged_page_is_free() {
        let (length, statuses) = (Arc::default(), Arc::default());
        let repo = listing(Arc::clone(&length), Arc::clone(&statuses));
        let cases: [(usize, &[u16]); 6] = [
            (0, &[200]),
            (99, &[200]),
            (100, &[200, 200]),
            (101, &[304, 200]),
            (250, &[304, 200, 200]),
            (250, &[304, 304, 304]),
        ];
        for (items, expected) in cases {
            *length.lock() = items;
            assert_eq!(repo.list::<usize>("pulls?state=open").await, Ok((0..items).collect()));
            assert_eq!(std::mem::take(&mut *statuses.lock()), expected, "{items}");
        }
        *length.lock() = MOST_ITEMS + 1;
        assert!(repo.list::<usize>("pulls?state=open").await.is_err());
    }
}
