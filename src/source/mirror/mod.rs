//! A bare copy of a remote repository, filled as runs need it.

mod fetch;
mod request;
mod ssh;

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use self::fetch::Allowed;
pub use self::fetch::{Remote, Room};
use self::request::{FetchRequest, kept};
pub use self::ssh::SshLogin;
use super::error::Doing;
use super::git::Git;
use super::git::repository::{GitRepository, NamedCommit};
use super::{Error, Result};
use crate::review::change::Commits;
use crate::review::ids::CommitId;

const ALLOWED: Allowed = Allowed { time: Duration::from_secs(600), bytes: i64::MAX as u64, room: None };

/// Callers that share one value share its fetches.
///
/// Commits that are already here are served without asking the remote, so callers with different rights to it must
/// not share a directory.
pub struct Mirror {
    repository: GitRepository,
    allowed: Allowed,
    /// For each remote, the fetch that has not started yet.
    waiting: Mutex<HashMap<Remote, Arc<SharedFetch>>>,
    /// The occasion for which the tags were last fetched.
    tags_fetched_for: Mutex<String>,
}

/// One fetch, for everyone who asked before it started.
#[derive(Default)]
struct SharedFetch {
    requests: Mutex<BTreeSet<FetchRequest>>,
    result: OnceLock<Result<()>>,
}

impl Mirror {
    /// Makes the directory and the repository if they are missing.
    pub fn open(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir).doing(&format!("create {}", dir.display()))?;
        let mirror = Self {
            repository: GitRepository::at(dir),
            allowed: ALLOWED,
            waiting: Mutex::default(),
            tags_fetched_for: Mutex::default(),
        };
        if !dir.join("objects/info").exists() {
            let _turn = mirror.take_turn()?;
            mirror.repository.git().args(["init", "--quiet", "--bare", "--template="]).run()?;
        }
        Ok(mirror)
    }

    /// Sets how long one fetch may take. The default is ten minutes.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self { allowed: Allowed { time, ..self.allowed }, ..self }
    }

    /// Sets how large one fetch may be.
    pub fn with_size_limit(self, bytes: u64) -> Self {
        Self { allowed: Allowed { bytes, ..self.allowed }, ..self }
    }

    /// Has each fetch stop when the room says so.
    pub fn within(self, room: impl Room + 'static) -> Self {
        Self { allowed: Allowed { room: Some(Arc::new(room)), ..self.allowed }, ..self }
    }

    /// For [`super::Source::commits`].
    pub fn git_dir(&self) -> &Path {
        &self.repository.git_dir
    }

    /// Resolves two branches, tags, full refs or commit ids as the remote has them now, and keeps their commits.
    pub fn resolve(&self, remote: &Remote, base: &str, head: &str) -> Result<Commits> {
        remote.check()?;
        let requests = [FetchRequest::parse(base)?, FetchRequest::parse(head)?];
        let mut missing: BTreeSet<_> = requests.iter().cloned().collect();
        let mut found = [None, None];
        if requests.iter().any(FetchRequest::is_commit) {
            found = self.look_up(&requests)?;
            for (request, _) in requests.iter().zip(&found).filter(|(request, id)| request.is_commit() && id.is_some())
            {
                missing.remove(request);
            }
        }
        if !missing.is_empty() {
            self.fetch_together(remote, &missing)?;
            found = self.look_up(&requests)?;
        }
        let named = |name: &str, id: Option<CommitId>| match id {
            Some(id) => Ok(NamedCommit { name: name.to_owned(), id }),
            None => Err(Error::UnknownRef(name.to_owned())),
        };
        let [base_id, head_id] = found;
        let (base, head) = (named(base, base_id)?, named(head, head_id)?);
        if !missing.is_empty() {
            self.keep(BTreeSet::from([&base.id, &head.id]))?;
        }
        Ok(Commits { merge_base: self.repository.merge_base(&base, &head, &[])?, base: base.id, head: head.id })
    }

    /// Makes its tags the remote's, for `git describe`. `occasion` names who wants them, such as a run.
    pub fn fetch_tags(&self, remote: &Remote, occasion: &str) -> Result<()> {
        self.fetch_together(remote, &BTreeSet::from([FetchRequest::Tags]))?;
        occasion.clone_into(&mut self.tags_fetched_for.lock());
        Ok(())
    }

    pub fn has_tags_for(&self, occasion: &str) -> bool {
        *self.tags_fetched_for.lock() == occasion
    }

    fn look_up(&self, requests: &[FetchRequest; 2]) -> Result<[Option<CommitId>; 2]> {
        let [base, head] = requests.each_ref().map(FetchRequest::places);
        let found = self.repository.commits(&[&base[..], &head].concat())?;
        let (base, head) = found.split_at(base.len());
        Ok([base, head].map(|ids| ids.iter().flatten().next().cloned()))
    }

    /// A ref for each commit saves it from a later force-push.
    fn keep(&self, ids: BTreeSet<&CommitId>) -> Result<()> {
        let updates: String = ids.into_iter().map(|id| format!("update {} {id}\n", kept(id))).collect();
        let mut update = self.repository.git();
        update.settings([fetch::WAIT_FOR_REFS]).args(["update-ref", "--stdin"]).input(updates.as_bytes())?.run()?;
        Ok(())
    }

    fn fetch_together(&self, remote: &Remote, requests: &BTreeSet<FetchRequest>) -> Result<()> {
        let round = {
            let mut waiting = self.waiting.lock();
            let round = waiting.entry(remote.clone()).or_default();
            round.requests.lock().extend(requests.iter().cloned());
            Arc::clone(round)
        };
        let shared = round.result.get_or_init(|| {
            let turn = self.take_turn();
            self.waiting.lock().remove(remote);
            turn.and_then(|_turn| self.fetch(remote, &round.requests.lock()))
        });
        if !matches!(shared, Err(Error::UnknownRef(_))) {
            return shared.clone();
        }
        // One commit id that the remote refuses fails the whole fetch, and it may have been another caller's.
        let _turn = self.take_turn()?;
        let is_alone = *round.requests.lock() == *requests;
        match if is_alone { shared.clone() } else { self.fetch(remote, requests) } {
            Err(Error::UnknownRef(_)) => self.fetch_through_branches(remote, requests),
            result => result,
        }
    }

    /// Older servers hand out a commit only as part of a branch or tag.
    fn fetch_through_branches(&self, remote: &Remote, requests: &BTreeSet<FetchRequest>) -> Result<()> {
        let names = requests.iter().filter(|request| !request.is_commit()).cloned();
        self.fetch(remote, &names.chain([FetchRequest::Everything]).collect())?;
        // Git asks the remote for no commit that is already here and whole.
        self.fetch(remote, &requests.iter().filter(|request| request.is_commit()).cloned().collect())
    }

    fn fetch(&self, remote: &Remote, requests: &BTreeSet<FetchRequest>) -> Result<()> {
        let refspecs: BTreeSet<_> = requests.iter().flat_map(FetchRequest::refspecs).collect();
        fetch::fetch(&self.repository, remote, &refspecs, &self.allowed)
    }

    /// Waits until no other thread or process is fetching here. Dropping the file ends the turn.
    fn take_turn(&self) -> Result<File> {
        let file = File::create(self.git_dir().join("fetching"));
        file.and_then(|file| file.lock().map(|()| file)).doing("lock the git cache")
    }
}
