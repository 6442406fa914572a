//! The checked-out branch's ledger, for the commands that read it or add a person's decision.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;

use super::git;
use super::ledger::{Basis, Ledger, Store};
use crate::review::conclusion::Standing;
use crate::review::finding::State;
use crate::review::record::{PastRound, Record};
use crate::review::text::{nearest, some_of};
use crate::review::waiver::Waiver;
use crate::source::Source;

pub struct Branch {
    pub ledger: Ledger,
    folder: PathBuf,
    store: Store,
}

impl Branch {
    /// To read: it waits for no review.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        Self::load(folder, store(folder)?)
    }

    /// To write. Calls `waiting` if a review of the branch is under way.
    pub fn lock(folder: &Path, waiting: impl FnOnce(&str)) -> anyhow::Result<Self> {
        let mut store = store(folder)?;
        store.lock(waiting).context("cannot lock the ledger in the git folder")?;
        Self::load(folder, store)
    }

    fn load(folder: &Path, mut store: Store) -> anyhow::Result<Self> {
        Ok(Self { ledger: store.load()?, folder: folder.to_owned(), store })
    }

    pub fn name(&self) -> &str {
        &self.store.branch
    }

    /// What has changed since the last round, if anything has.
    pub fn staleness(&self) -> anyhow::Result<Option<&'static str>> {
        let Some(basis) = &self.ledger.basis else { return Ok(None) };
        Ok(basis.stale_against(&Basis::of(self.work_tree()?.manifest(), &self.ledger.waivers, Timestamp::now())))
    }

    /// Adds a decision in the name of git's user, and returns it in full.
    ///
    /// `finding` may be the start of an id. Without one, the decision is on the head that was last reviewed.
    pub fn decide(mut self, mut waiver: Waiver) -> anyhow::Result<Waiver> {
        let record = &self.ledger.record;
        let last = record.rounds.last();
        let last =
            last.with_context(|| format!("{} has not been reviewed yet; run `reviewrun review`", self.name()))?;
        if let Some(start) = &waiver.finding {
            waiver.finding = Some(full_id(record, start)?);
        } else {
            let is_current = self.work_tree()?.manifest().head == last.head
                || git::ask(&self.folder, &["rev-parse", "HEAD"])? == last.head;
            ensure!(is_current, "the code has changed since the last review; run `reviewrun review` first");
            waiver.reviewer.iter().try_for_each(|name| check_unfinished(last, name))?;
            waiver.head = Some(last.head.clone());
        }
        waiver.by = git::user(&self.folder)?;
        // The last word on a finding stands alone, or an earlier waiver would outlast a shorter one.
        let now = Timestamp::now();
        let replaced =
            self.ledger.waivers.iter_mut().filter(|old| old.finding.is_some() && old.finding == waiver.finding);
        replaced.filter(|old| old.holds_at(now)).for_each(|old| old.until = Some(now));
        self.ledger.waivers.push(waiver.clone());
        self.store.save(&self.ledger)?;
        Ok(waiver)
    }

    fn work_tree(&self) -> anyhow::Result<Source> {
        let base = self.ledger.basis.as_ref().and_then(|basis| basis.asked_base.as_deref());
        Ok(Source::work_tree(&self.folder, base)?)
    }
}

fn store(folder: &Path) -> anyhow::Result<Store> {
    let git_dir = git::common_dir(folder)?;
    let branch = git::branch(folder).context("a detached HEAD keeps no ledger; switch to a branch")?;
    Ok(Store::of(folder, &git_dir, branch))
}

fn full_id(record: &Record, start: &str) -> anyhow::Result<String> {
    let start = start.trim().to_lowercase();
    let findings = record.findings.iter().map(|entry| &entry.finding);
    match findings.filter(|finding| !start.is_empty() && finding.id.starts_with(&start)).collect::<Vec<_>>()[..] {
        [] => bail!("no finding on this branch has the id `{start}`; `reviewrun explain` lists them"),
        [finding] if finding.state == State::Fixed => bail!("{} is fixed already, and needs no waiver", finding.id),
        [finding] => Ok(finding.id.clone()),
        ref several => {
            let ids: Vec<_> = several.iter().map(|finding| &finding.id).collect();
            bail!("`{start}` could be {}; give more of the id", some_of(&ids))
        }
    }
}

fn check_unfinished(round: &PastRound, name: &str) -> anyhow::Result<()> {
    let Some(row) = round.reviewers.iter().find(|row| row.name == name) else {
        let nearest = nearest(name, round.reviewers.iter().map(|row| row.name.as_str())).unwrap_or_default();
        bail!("no reviewer is named `{name}`; did you mean `{nearest}`?");
    };
    ensure!(
        row.outcome != Standing::Complete,
        "{name} finished, so there is nothing to excuse; waive its findings by id"
    );
    Ok(())
}
