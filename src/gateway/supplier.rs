//! Fetches a run's submodules, LFS files and tags, with the credentials of its namespace.

use std::path::{Path, PathBuf};

use kube::ResourceExt;
use tokio::runtime::Handle;
use url::Url;

use super::callers::RunnerCaller;
use super::outbound::Outbound;
use super::repositories::{Access, Repositories};
use super::{Gateway, lfs};
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::source::{LfsPointer, Remote, Submodule, Supplier, address};

/// Its methods block, so they are for a thread that may.
pub struct MirrorSupplier {
    repositories: Repositories,
    outbound: Outbound,
    namespace: String,
    /// The run's UID.
    run: String,
    access: Access,
    git_dir: PathBuf,
}

impl MirrorSupplier {
    /// For the run's own repository.
    pub fn of(gateway: &Gateway, runner: &RunnerCaller) -> Result<Self, Cause> {
        let repository = runner.repository();
        let access = gateway.repositories.access(&repository.namespace, &repository.url)?;
        Ok(Self {
            git_dir: gateway.repositories.git_dir(&access),
            repositories: gateway.repositories.clone(),
            outbound: gateway.outbound.clone(),
            namespace: repository.namespace,
            run: runner.run.uid().unwrap_or_default(),
            access,
        })
    }

    fn remote(&self, access: &Access) -> Result<Remote, Cause> {
        let mut remote = Handle::current().block_on(access.remote())?;
        // A GitHub App has no token for another owner's repository, which may well be public.
        remote.authorization = Handle::current().block_on(self.repositories.authorization(access)).unwrap_or(None);
        Ok(remote)
    }

    /// The same repository over HTTPS, if its URL is for SSH.
    fn on_the_web(&self, url: &Url) -> Result<Access, Cause> {
        self.repositories.access(&self.namespace, &address::on_the_web(url.as_str()))
    }
}

impl Supplier for MirrorSupplier {
    fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    fn submodule(&self, module: &Submodule, commit: &CommitId) -> Result<Box<dyn Supplier>, Cause> {
        let mut access = self.repositories.access(&self.namespace, &module.url_from(self.access.url.as_str()))?;
        // `.gitmodules` is written for people, who have keys.
        if access.lacks_ssh_key() {
            access = self.on_the_web(&access.url)?;
        }
        let remote = self.remote(&access)?;
        let fetched = self.repositories.mirror(&access)?.resolve(&remote, commit, commit);
        fetched.map_err(|error| access.refusal(error, &remote).1)?;
        Ok(Box::new(Self {
            git_dir: self.repositories.git_dir(&access),
            repositories: self.repositories.clone(),
            outbound: self.outbound.clone(),
            namespace: self.namespace.clone(),
            run: self.run.clone(),
            access,
        }))
    }

    fn lfs_files(&self, pointers: &[LfsPointer]) -> Result<Vec<PathBuf>, Cause> {
        // They are kept under the credential that fetched them, which over SSH is not the repository's.
        let access = self.on_the_web(&self.access.url)?;
        let mirror = self.repositories.mirror(&access)?;
        let git_dir = mirror.git_dir();
        let mut missing: Vec<_> = pointers.iter().filter(|pointer| !pointer.place_in(git_dir).exists()).collect();
        missing.sort_by_key(|pointer| &pointer.oid);
        missing.dedup_by_key(|pointer| &pointer.oid);
        if !missing.is_empty() {
            self.repositories.admit(&access, missing.iter().map(|pointer| pointer.size).sum())?;
            let remote = self.remote(&access)?;
            let authorization = remote.authorization.as_deref();
            let server = lfs::LfsServer { outbound: &self.outbound, url: &access.url, authorization };
            Handle::current().block_on(server.download(&missing, git_dir))?;
        }
        Ok(pointers.iter().map(|pointer| pointer.place_in(git_dir)).collect())
    }

    /// Once for a run. Without an answer the tags stay as they were: the commits are here, and can be reviewed.
    fn fetch_tags(&self) {
        let fetch = || {
            let mirror = self.repositories.mirror(&self.access)?;
            if !mirror.has_tags_for(&self.run) {
                mirror.fetch_tags(&self.remote(&self.access)?, &self.run).map_err(|error| error.cause())?;
            }
            Ok::<_, Cause>(())
        };
        if let Err(cause) = fetch() {
            tracing::info!(%cause, "the tags were not fetched");
        }
    }
}
