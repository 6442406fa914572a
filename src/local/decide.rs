//! The checked-out branch's ledger, for the commands that read it or add a person's decision.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::git;
use super::ledger::{Basis, LedgerStore, LocalLedger};
use crate::review::finding::judgement::Dispute;
use crate::review::waiver::Waiver;
use crate::source::Source;

pub struct BranchLedger {
    pub ledger: LocalLedger,
    folder: PathBuf,
    store: LedgerStore,
}

impl BranchLedger {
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

    fn load(folder: &Path, mut store: LedgerStore) -> anyhow::Result<Self> {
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
    pub fn decide(mut self, waiver: Waiver) -> anyhow::Result<Waiver> {
        let record = &self.ledger.record;
        let last = record.rounds.last();
        let last =
            last.with_context(|| format!("{} has not been reviewed yet; run `reviewrun review`", self.name()))?;
        if waiver.finding.is_none() {
            let is_current = self.work_tree()?.manifest().head == last.head
                || git::ask(&self.folder, &["rev-parse", "HEAD"])? == last.head;
            ensure!(is_current, "the code has changed since the last review; run `reviewrun review` first");
        }
        let mut waiver = waiver.aimed_at(record, last).map_err(anyhow::Error::msg)?;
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

    /// Adds a dispute in the name of git's user, and returns it in full.
    pub fn dispute(mut self, dispute: Dispute) -> anyhow::Result<Dispute> {
        let dispute = Dispute { by: git::user(&self.folder)?, ..dispute };
        let dispute = dispute.aimed_at(&self.ledger.record).map_err(anyhow::Error::msg)?;
        self.ledger.disputes.retain(|earlier| *earlier != dispute);
        self.ledger.disputes.push(dispute.clone());
        self.store.save(&self.ledger)?;
        Ok(dispute)
    }

    fn work_tree(&self) -> anyhow::Result<Source> {
        let base = self.ledger.basis.as_ref().and_then(|basis| basis.asked_base.as_deref());
        Ok(Source::work_tree(&self.folder, base)?)
    }
}

fn store(folder: &Path) -> anyhow::Result<LedgerStore> {
    let git_dir = git::common_dir(folder)?;
    let branch = git::branch(folder).context("a detached HEAD keeps no ledger; switch to a branch")?;
    Ok(LedgerStore::of(folder, &git_dir, branch))
}
