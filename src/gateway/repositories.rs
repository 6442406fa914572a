//! The git cache: a mirror for each URL and credential, so that what one credential fetched serves no other.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::addresses;
use super::app_tokens::AppTokens;
use super::refusal::Refusal;
use crate::credentials::Credentials;
use crate::protocol::Repository;
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::source::{Mirror, Remote, Source, address};

/// Bounds the memory that changes being read can take.
const READS_AT_ONCE: usize = 8;
/// Bounds the changed files that the recent changes list together.
const RECENT_FILES: usize = 20_000;
const RECENT_CHANGES: usize = 64;
const KEPT_UNUSED: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Repositories {
    folder: PathBuf,
    fetch_bytes: u64,
    credentials: Credentials,
    app_tokens: AppTokens,
    mirrors: Arc<Mutex<HashMap<String, Cached>>>,
    recent: Arc<Mutex<VecDeque<Recent>>>,
    readers: Arc<Semaphore>,
}

struct Cached {
    mirror: Arc<Mirror>,
    used: Instant,
}

/// A change that was opened lately. A run's reviewers all ask for the one that was just resolved.
struct Recent {
    mirror: String,
    source: Arc<Source>,
}

impl Repositories {
    pub fn new(cache: PathBuf, cache_bytes: u64, credentials: Credentials) -> std::io::Result<Self> {
        // A process that was killed may have left locks and half a fetch.
        let folder = cache.join("mirrors");
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir_all(&folder)?;
        Ok(Self {
            folder,
            // One repository must not get the gateway evicted.
            fetch_bytes: cache_bytes / 10 * 9,
            credentials,
            app_tokens: AppTokens::default(),
            mirrors: Arc::default(),
            recent: Arc::default(),
            readers: Arc::new(Semaphore::new(READS_AT_ONCE)),
        })
    }

    /// Fetches what the cache lacks. Commits that it has need no network.
    pub async fn open(&self, repository: &Repository, base: &str, head: &str) -> Result<Arc<Source>, Refusal> {
        let url = address::fetchable(&repository.url)
            .map_err(|error| Cause { reason: "UrlForbidden".to_owned(), ..error.cause() })?;
        let credential = self.credentials.find(&repository.namespace, &url);
        let key = digest(&(&url, credential.as_ref().map(|credential| &credential.version)), 32);
        let whole = repository.whole;
        let is_wanted = |recent: &&Recent| {
            let commits = &recent.source.manifest().commits;
            (&*recent.mirror, &*commits.base, &*commits.head) == (&*key, base, head)
                && commits.merge_base.is_empty() == whole
        };
        if let Some(recent) = self.recent.lock().iter().find(is_wanted) {
            return Ok(recent.source.clone());
        }
        // SSH takes the proxy that HTTPS does.
        let scheme = if url.scheme() == "http" { "http" } else { "https" };
        let pinned = addresses::resolve(scheme, url.host_str().unwrap_or_default(), address::port(&url)).await?;
        let authorization = self.app_tokens.git_authorization(credential.as_ref(), &url, &key).await?;
        let remote = Remote { url: url.into(), authorization, ssh: credential.and_then(|found| found.ssh()), pinned };
        let (this, base, head) = (self.clone(), base.to_owned(), head.to_owned());
        blocking(move || {
            let mut commits = this.mirror(&key)?.resolve(&remote, &base, &head)?;
            if whole {
                commits.merge_base.clear();
            }
            let source = Arc::new(Source::commits(&this.folder.join(&key), &commits)?);
            this.remember(Recent { mirror: key, source: source.clone() });
            Ok(source)
        })
        .await
    }

    fn remember(&self, newest: Recent) {
        let (mut recent, mut files) = (self.recent.lock(), 0);
        recent.push_front(newest);
        recent.truncate(RECENT_CHANGES);
        recent.retain(|each| {
            files += each.source.manifest().files.len();
            files <= RECENT_FILES
        });
    }

    /// Runs work that holds a change's content in memory.
    pub async fn read<R: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<R, Refusal> + Send + 'static,
    ) -> Result<R, Refusal> {
        let turn = self.readers.clone().acquire_owned().await;
        blocking(move || {
            let _turn = turn;
            work()
        })
        .await
    }

    fn mirror(&self, key: &str) -> Result<Arc<Mirror>, Refusal> {
        let mut mirrors = self.mirrors.lock();
        let mirror = match mirrors.get(key) {
            Some(cached) => cached.mirror.clone(),
            None => Arc::new(Mirror::open(&self.folder.join(key))?.with_size_limit(self.fetch_bytes)),
        };
        mirrors.insert(key.to_owned(), Cached { mirror: mirror.clone(), used: Instant::now() });
        Ok(mirror)
    }

    pub async fn prune_forever(self) {
        loop {
            tokio::time::sleep(KEPT_UNUSED / 24).await;
            self.recent.lock().clear();
            let is_gone = |key: &String| std::fs::remove_dir_all(self.folder.join(key)).is_ok();
            tokio::task::block_in_place(|| {
                self.mirrors.lock().retain(|key, cached| cached.used.elapsed() < KEPT_UNUSED || !is_gone(key));
            });
        }
    }
}

async fn blocking<R: Send + 'static>(work: impl FnOnce() -> Result<R, Refusal> + Send + 'static) -> Result<R, Refusal> {
    let crashed = |error| Cause::new("GatewayError", format!("The gateway failed to read the change: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}
