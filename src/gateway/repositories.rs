//! The git cache: a mirror for each URL and credential, so that what one credential fetched serves no other.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use url::Url;

use super::addresses;
use super::app_tokens::AppTokens;
use super::refusal::Refusal;
use crate::credentials::{Credential, Credentials};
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

/// A repository, as one namespace may reach it.
pub struct Access {
    pub url: Url,
    credential: Option<Credential>,
    /// Names the mirror.
    key: String,
}

impl Access {
    pub fn lacks_ssh_key(&self) -> bool {
        self.url.scheme() == "ssh" && self.credential.as_ref().and_then(Credential::ssh).is_none()
    }

    /// At an address that a run may reach, and with no `Authorization` yet.
    pub async fn remote(&self) -> Result<Remote, Cause> {
        let url = &self.url;
        // SSH takes the proxy that HTTPS does.
        let scheme = if url.scheme() == "http" { "http" } else { "https" };
        let pinned = addresses::resolve(scheme, url.host_str().unwrap_or_default(), address::port(url)).await?;
        let ssh = self.credential.as_ref().and_then(Credential::ssh);
        Ok(Remote { url: url.to_string(), authorization: None, ssh, pinned })
    }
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

    pub fn access(&self, namespace: &str, url: &str) -> Result<Access, Cause> {
        let url =
            address::fetchable(url).map_err(|error| Cause { reason: "UrlForbidden".to_owned(), ..error.cause() })?;
        let credential = self.credentials.find(namespace, &url);
        let key = digest(&(&url, credential.as_ref().map(|credential| &credential.version)), 32);
        Ok(Access { url, credential, key })
    }

    pub async fn authorization(&self, access: &Access) -> Result<Option<String>, Refusal> {
        self.app_tokens.git_authorization(access.credential.as_ref(), &access.url, &access.key).await
    }

    pub fn git_dir(&self, access: &Access) -> PathBuf {
        self.folder.join(&access.key)
    }

    /// Refuses a download of LFS files that is larger than one fetch may be.
    pub fn admit(&self, bytes: u64) -> Result<(), Cause> {
        if bytes > self.fetch_bytes {
            let message = "the LFS files do not fit the git cache; narrow `workspace.lfs`, or raise the chart's gateway.cacheSize";
            return Err(Cause::new("TooLarge", message));
        }
        Ok(())
    }

    /// Fetches what the cache lacks. Commits that it has need no network.
    pub async fn open(&self, repository: &Repository, base: &str, head: &str) -> Result<Arc<Source>, Refusal> {
        let access = self.access(&repository.namespace, &repository.url)?;
        let whole = repository.whole;
        let is_wanted = |recent: &&Recent| {
            let commits = &recent.source.manifest().commits;
            (&*recent.mirror, &*commits.base, &*commits.head) == (&*access.key, base, head)
                && commits.merge_base.is_empty() == whole
        };
        if let Some(recent) = self.recent.lock().iter().find(is_wanted) {
            return Ok(recent.source.clone());
        }
        let mut remote = access.remote().await?;
        remote.authorization = self.authorization(&access).await?;
        let (this, base, head) = (self.clone(), base.to_owned(), head.to_owned());
        blocking(move || {
            let mut commits = this.mirror(&access)?.resolve(&remote, &base, &head)?;
            if whole {
                commits.merge_base.clear();
            }
            let source = Arc::new(Source::commits(&this.git_dir(&access), &commits)?);
            this.remember(Recent { mirror: access.key, source: source.clone() });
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

    pub fn mirror(&self, access: &Access) -> Result<Arc<Mirror>, Cause> {
        let mut mirrors = self.mirrors.lock();
        let mirror = match mirrors.get(&access.key) {
            Some(cached) => cached.mirror.clone(),
            None => {
                let mirror = Mirror::open(&self.git_dir(access)).map_err(|error| error.cause())?;
                Arc::new(mirror.with_size_limit(self.fetch_bytes))
            }
        };
        mirrors.insert(access.key.clone(), Cached { mirror: mirror.clone(), used: Instant::now() });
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

pub async fn blocking<R: Send + 'static>(
    work: impl FnOnce() -> Result<R, Refusal> + Send + 'static,
) -> Result<R, Refusal> {
    let crashed = |error| Cause::new("GatewayError", format!("The gateway failed to read the change: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}
