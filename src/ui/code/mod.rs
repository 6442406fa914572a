//! A round's code, read with the user's own git. A cluster gives out none: a reader of verdicts may have no right to it.

mod diff;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::diff::{ChangeDiff, DiffRow, FileDiff, RowKind};
use super::round::RoundView;
use crate::local::git;
use crate::review::change::Commits;
use crate::review::digest::digest;
use crate::review::ids::{CommitId, Digest};
use crate::source::git::{for_downloads, is_object_id};
use crate::source::{ScratchFolder, Source, address};

const KEPT_DIFFS: usize = 8;

pub enum RoundCode {
    Read(Arc<ChangeDiff>),
    /// The round has no commits yet.
    Unknown,
    /// It included uncommitted edits, and the work tree no longer has them.
    Edited,
    /// Neither the checkout nor an earlier fetch has the commits.
    Elsewhere {
        failed_fetch: Option<String>,
    },
}

/// Every method blocks.
#[derive(Default)]
pub struct CodeReader {
    /// Newest first.
    recent: Mutex<VecDeque<(Digest, Arc<ChangeDiff>)>>,
    /// By head: a bare repository that lasts as long as the page, or why there is none.
    fetched: Mutex<BTreeMap<CommitId, Result<ScratchFolder, String>>>,
}

impl CodeReader {
    pub fn read(&self, view: &RoundView) -> RoundCode {
        let commits = &view.report.commits;
        if view.head.is_empty() || (commits.head.is_empty() && view.about.url.is_some()) {
            return RoundCode::Unknown;
        }
        let wanted: BTreeSet<_> = view.open_findings().filter_map(|finding| finding.file.as_deref()).collect();
        let key = digest(&(&view.head, &commits.merge_base, &wanted), 32);
        if let Some((_, diff)) = self.recent.lock().iter().find(|(known, _)| *known == key) {
            return RoundCode::Read(diff.clone());
        }
        let is_committed = commits.head == view.head;
        let sources = if is_committed { self.sources_of(commits) } else { Vec::from_iter(unchanged_work_tree(view)) };
        // A partial clone has the commits, and may lack their files.
        let Some(diff) = sources.iter().find_map(|source| ChangeDiff::of(source, view.policy.as_ref(), &wanted).ok())
        else {
            let failed_fetch = self.fetched.lock().get(&commits.head).and_then(|fetch| fetch.as_ref().err().cloned());
            return if is_committed { RoundCode::Elsewhere { failed_fetch } } else { RoundCode::Edited };
        };
        let diff = Arc::new(diff);
        let mut recent = self.recent.lock();
        recent.push_front((key, diff.clone()));
        recent.truncate(KEPT_DIFFS);
        RoundCode::Read(diff)
    }

    fn sources_of(&self, commits: &Commits) -> Vec<Source> {
        let checkout = git::common_dir(Path::new(".")).ok().and_then(|git_dir| git_dir.canonicalize().ok());
        let fetched: Option<PathBuf> =
            self.fetched.lock().get(&commits.head).and_then(|fetch| Some(fetch.as_ref().ok()?.path().to_owned()));
        // The base's tip has no part in the diff, so the user need not have it.
        let commits = Commits { base: commits.head.clone(), ..commits.clone() };
        checkout.into_iter().chain(fetched).filter_map(|git_dir| Source::commits(&git_dir, &commits).ok()).collect()
    }

    /// [`Self::read`] then has the code, or says why not.
    pub fn fetch(&self, view: &RoundView) {
        let Some(url) = &view.about.url else { return };
        let commits = &view.report.commits;
        let fetched = fetch_commits(url, commits).map_err(|error| format!("{error:#}"));
        self.fetched.lock().insert(commits.head.clone(), fetched);
    }
}

fn unchanged_work_tree(view: &RoundView) -> Option<Source> {
    let source = Source::work_tree(Path::new("."), view.about.asked_base.as_deref()).ok()?;
    let manifest = source.manifest();
    (manifest.head == view.head && manifest.commits.merge_base == view.report.commits.merge_base).then_some(source)
}

/// Only the two commits, without their history.
fn fetch_commits(url: &str, commits: &Commits) -> anyhow::Result<ScratchFolder> {
    const SHA256_DIGITS: usize = 64;
    let url = address::fetchable(url)?;
    let ids = [&commits.head, &commits.merge_base].into_iter().filter(|id| is_object_id(id));
    let format = if commits.head.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
    let folder = ScratchFolder::new("page")?;
    git::ask(folder.path(), &["init", "--quiet", "--bare", "--template=", "--object-format", format])?;
    let options = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", url.as_str()];
    git::bytes(for_downloads(folder.path()).args(options).args(ids))?;
    Ok(folder)
}
