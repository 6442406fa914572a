//! Calls on one repository: reads that cost nothing when nothing changed, and writes that keep GitHub's pace.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{ETAG, HeaderValue, IF_NONE_MATCH};
use hyper::{Method, Response, StatusCode};
use jiff::Timestamp;
use octocrab::Octocrab;
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::types::{Permission, User};
use super::{Address, Error, Result, escaped};

const PAGE: usize = 100;
const MOST_PAGES: usize = 100;
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const KEPT_UNUSED: Duration = Duration::from_secs(3600);

/// What the repositories of one installation or token share.
#[derive(Clone, Default)]
pub struct Pace {
    last_write: Arc<tokio::sync::Mutex<Option<Instant>>>,
    /// When calls may resume, and how many limits were met in a row.
    limited: Arc<Mutex<(Timestamp, u32)>>,
}

pub(super) struct Channel {
    pub api: Octocrab,
    pub address: Address,
    pub pace: Pace,
}

#[derive(Clone, Copy)]
pub struct App {
    pub id: i64,
}

pub struct Repo {
    channel: Channel,
    /// The login that our comments bear.
    pub account: String,
    pub app: Option<App>,
    /// Parsed answers, by path. They are far smaller than the JSON.
    cache: Mutex<HashMap<String, Cached>>,
}

struct Cached {
    etag: HeaderValue,
    value: Box<dyn Any + Send>,
    used: Instant,
}

pub trait Answer: DeserializeOwned + Clone + Send + 'static {}
impl<T: DeserializeOwned + Clone + Send + 'static> Answer for T {}

fn parse<T: DeserializeOwned>(path: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| Error::Unavailable(format!("its reply to {path} is not valid: {error}")))
}

impl Channel {
    pub async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T> {
        parse(path, self.call(method, path, body, None).await?.body())
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        etag: Option<HeaderValue>,
    ) -> Result<Response<Bytes>> {
        let (resume, strikes) = *self.pace.limited.lock();
        if Timestamp::now() < resume {
            return Err(Error::RateLimited(resume));
        }
        let route = self.address.route(path);
        let name = format!("{method} {}", route.split('?').next().unwrap_or_default());
        let mut request = self.api.build_request(hyper::Request::builder().method(method).uri(route), body)?;
        request.headers_mut().extend(etag.map(|etag| (IF_NONE_MATCH, etag)));
        let result = async {
            let (head, body) = self.api.execute(request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            if head.status.is_success() || head.status == StatusCode::NOT_MODIFIED {
                return Ok(Response::from_parts(head, body));
            }
            let said = serde_json::from_slice::<Value>(&body).unwrap_or_default();
            let message = said["message"].as_str().unwrap_or_default();
            Err(Error::of(&name, head.status.as_u16(), &head.headers, message, strikes))
        };
        let result = result.await;
        if let Err(Error::RateLimited(resume)) = &result {
            *self.pace.limited.lock() = (*resume, strikes + 1);
        }
        result
    }
}

impl Repo {
    pub(super) fn new(channel: Channel, account: String, app: Option<App>) -> Self {
        Self { channel, account, app, cache: Mutex::default() }
    }

    pub fn address(&self) -> &Address {
        &self.channel.address
    }

    /// Anyone can type our markers, so only this says that a text is ours.
    pub fn is_us(&self, user: Option<&User>) -> bool {
        user.is_some_and(|user| user.login.eq_ignore_ascii_case(&self.account))
    }

    /// Always asks GitHub. A path with no leading slash lies under the repository.
    pub async fn get<T: Answer>(&self, path: &str) -> Result<T> {
        let known = self.cache.lock().get_mut(path).and_then(|cached| {
            cached.used = Instant::now();
            Some((cached.etag.clone(), cached.value.downcast_ref::<T>()?.clone()))
        });
        let (etag, known) = known.unzip();
        let response = self.channel.call(Method::GET, path, None, etag).await?;
        if let Some(known) = known.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok(known);
        }
        let value: T = parse(path, response.body())?;
        let mut cache = self.cache.lock();
        cache.retain(|_, cached| cached.used.elapsed() < KEPT_UNUSED);
        // A copy, since the header shares the connection's whole buffer.
        let etag = response.headers().get(ETAG).and_then(|etag| HeaderValue::from_bytes(etag.as_bytes()).ok());
        let cached = etag.map(|etag| Cached { etag, value: Box::new(value.clone()), used: Instant::now() });
        cache.extend(cached.map(|cached| (path.to_owned(), cached)));
        Ok(value)
    }

    /// An answer that is not JSON, such as a job's log.
    pub async fn bytes(&self, path: &str) -> Result<Bytes> {
        Ok(self.channel.call(Method::GET, path, None, None).await?.into_body())
    }

    pub async fn find<T: Answer>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path).await {
            Err(error) if error.status() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn list<T: Answer>(&self, path: &str) -> Result<Vec<T>> {
        self.list_in(path, |page: Vec<T>| page).await
    }

    /// Every page, or an error. It goes by the pages' length, since a 304 need not repeat the links.
    pub async fn list_in<P: Answer, T>(&self, path: &str, items: fn(P) -> Vec<T>) -> Result<Vec<T>> {
        let (mut all, joint) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        for page in 1..=MOST_PAGES {
            all.extend(items(self.get(&format!("{path}{joint}per_page={PAGE}&page={page}")).await?));
            if all.len() < page * PAGE {
                return Ok(all);
            }
        }
        let message = format!("the list has {} items or more", PAGE * MOST_PAGES);
        Err(Error::Refused { status: 200, request: format!("GET {path}"), message })
    }

    pub async fn write<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        let pace = &self.channel.pace;
        let mut last = pace.last_write.lock().await;
        tokio::time::sleep(last.map_or(Duration::ZERO, |last| BETWEEN_WRITES.saturating_sub(last.elapsed()))).await;
        let result = self.channel.send(method, path, Some(body)).await;
        *last = Some(Instant::now());
        result.inspect(|_| pace.limited.lock().1 = 0)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<()> {
        self.write::<IgnoredAny>(Method::POST, path, body).await.map(drop)
    }

    pub async fn patch(&self, path: &str, body: &Value) -> Result<()> {
        self.write::<IgnoredAny>(Method::PATCH, path, body).await.map(drop)
    }

    /// Looked up now: a comment's `author_association` is no permission.
    pub async fn may_write(&self, login: &str) -> Result<bool> {
        let found = self.find::<Permission>(&format!("collaborators/{}/permission", escaped(login))).await?;
        Ok(found.is_some_and(|found| matches!(found.permission.as_str(), "admin" | "write")))
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use http_body_util::Full;
    use octocrab::{AuthState, OctoBody, OctocrabBuilder};

    use super::*;

    /// Its list holds the numbers below `length`. It notes the status of each answer.
    fn listing(length: Arc<Mutex<usize>>, statuses: Arc<Mutex<Vec<u16>>>) -> Repo {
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
        let Ok(api) =
            OctocrabBuilder::new_empty().with_service(tower::service_fn(answer)).with_auth(AuthState::None).build();
        let address = Address::parse("https://git.example/acme/shop").unwrap();
        Repo::new(Channel { api, address, pace: Pace::default() }, String::new(), None)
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
        *length.lock() = PAGE * MOST_PAGES + 1;
        assert!(repo.list::<usize>("pulls?state=open").await.is_err());
    }
}
