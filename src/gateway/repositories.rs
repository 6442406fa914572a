//! The git cache: a mirror for each URL and credential, so that what one credential fetched serves no other.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use url::Url;

use super::addresses;
use super::app_tokens::AppTokens;
use super::mirrors::Mirrors;
use super::refusal::Refusal;
use crate::credentials::{Credential, Credentials};
use crate::protocol::RepositoryRef;
use crate::review::digest::digest;
use crate::review::ids::{CommitId, Digest};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::source::{Error, Mirror, Remote, Source, address};

/// Bounds the memory that changes being read can take.
const READS_AT_ONCE: usize = 8;
/// Bounds the changed files that the recent changes list together.
const RECENT_FILES: usize = 20_000;
const RECENT_CHANGES: usize = 64;

#[derive(Clone)]
pub struct Repositories {
    credentials: Credentials,
    app_tokens: AppTokens,
    mirrors: Mirrors,
    recent: Arc<Mutex<VecDeque<Recent>>>,
    readers: Arc<Semaphore>,
}

/// A change that was opened lately. A run's reviewers all ask for the one that was just resolved.
struct Recent {
    key: Digest,
    mirror: Weak<Mirror>,
    source: Arc<Source>,
}

/// A repository, as one namespace may reach it.
pub struct Access {
    pub url: Url,
    namespace: String,
    credential: Option<Credential>,
    /// Names the mirror.
    key: Digest,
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

    /// Says which credential a failed fetch showed, if any. A server may also hide a repository from a stranger.
    pub fn refusal(&self, error: Error, remote: &Remote) -> Refusal {
        let Self { url, namespace, .. } = self;
        let fault = match error {
            Error::AuthenticationFailed(_) => "refused access",
            Error::RepositoryNotFound(_) => "has no git repository, or hides it",
            _ => return error.into(),
        };
        let was_sent = remote.authorization.is_some() || remote.ssh.is_some();
        let advice = match &self.credential {
            None => format!(
                "No credential was sent, since the namespace {namespace} has none for it. \
                 Check the address, or add a credential whose urls and namespaces cover both."
            ),
            Some(Credential { name, .. }) if was_sent => {
                format!("The credential {name} was sent. Check the address, and that it is valid and may read there.")
            }
            Some(Credential { name, .. }) => {
                format!("The credential {name} covers it, but holds nothing for git. Add a password or a token.")
            }
        };
        Cause { message: format!("{url} {fault}. {advice}"), ..error.cause() }.into()
    }
}

impl Repositories {
    pub fn new(cache: PathBuf, cache_bytes: u64, credentials: Credentials) -> std::io::Result<Self> {
        Ok(Self {
            credentials,
            app_tokens: AppTokens::default(),
            mirrors: Mirrors::new(&cache, cache_bytes)?,
            recent: Arc::default(),
            readers: Arc::new(Semaphore::new(READS_AT_ONCE)),
        })
    }

    pub fn access(&self, namespace: &str, url: &str) -> Result<Access, Cause> {
        let url = address::fetchable(url).map_err(|error| Cause { reason: Reason::UrlForbidden, ..error.cause() })?;
        let credential = self.credentials.find(namespace, &url);
        let key = digest(&(&url, credential.as_ref().map(|credential| &credential.version)), 32);
        Ok(Access { url, namespace: namespace.to_owned(), credential, key })
    }

    pub async fn authorization(&self, access: &Access) -> Result<Option<String>, Refusal> {
        self.app_tokens.git_authorization(access.credential.as_ref(), &access.url, &access.key).await
    }

    pub fn git_dir(&self, access: &Access) -> PathBuf {
        self.mirrors.git_dir(&access.key)
    }

    /// Makes room for a download of LFS files, or refuses it.
    pub fn admit(&self, access: &Access, bytes: u64) -> Result<(), Cause> {
        self.mirrors.make_room(&access.key, bytes).map_err(|error| {
            let message = "the LFS files do not fit the git cache; narrow `workspace.lfs`, or raise the chart's gateway.cacheSize";
            Cause { message: message.to_owned(), ..error.cause() }
        })
    }

    /// Fetches what the cache lacks. Commits that it has need no network.
    pub async fn open(&self, repository: &RepositoryRef, base: &str, head: &str) -> Result<Arc<Source>, Refusal> {
        let access = self.access(&repository.namespace, &repository.url)?;
        let whole = repository.whole;
        let is_wanted = |recent: &&Recent| {
            let commits = &recent.source.manifest().commits;
            (&*recent.key, &*commits.base, &*commits.head) == (&*access.key, base, head)
                && commits.merge_base.is_empty() == whole
                && self.mirrors.keep(&recent.key, &recent.mirror)
        };
        if let Some(recent) = self.recent.lock().iter().find(is_wanted) {
            return Ok(recent.source.clone());
        }
        let mut remote = access.remote().await?;
        remote.authorization = self.authorization(&access).await?;
        let (this, base, head) = (self.clone(), base.to_owned(), head.to_owned());
        blocking(move || {
            let mirror = this.mirror(&access)?;
            let mut commits = mirror.resolve(&remote, &base, &head).map_err(|error| access.refusal(error, &remote))?;
            if whole {
                commits.merge_base = CommitId::default();
            }
            let source = Arc::new(Source::commits(&this.git_dir(&access), &commits)?);
            this.remember(Recent { key: access.key, mirror: Arc::downgrade(&mirror), source: source.clone() });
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
        self.mirrors.open(&access.key).map_err(|error| error.cause())
    }

    pub async fn prune_forever(self) {
        self.mirrors.prune_forever().await;
    }
}

pub async fn blocking<R: Send + 'static>(
    work: impl FnOnce() -> Result<R, Refusal> + Send + 'static,
) -> Result<R, Refusal> {
    let crashed = |error| Cause::new(Reason::GatewayError, format!("The gateway failed to read the change: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}
