//! Reads the ledgers of the repository in which the page was started.

use std::path::{Path, PathBuf};

use super::failure::PageFailure;
use super::listing::{Badge, ListedRun, RunListing};
use super::round::{ChangeHistory, RoundAddress, RoundPhase, RoundSubject, RoundView, repository_name};
use crate::local::decide::BranchLedger;
use crate::local::git;
use crate::local::ledger::{self, KeptLedger};
use crate::render::layout::Step;
use crate::render::stats::FindingEnding;
use crate::render::venue::{REVIEW, quoted};
use crate::source::address;

#[derive(Clone)]
pub struct LaptopReviews {
    root: PathBuf,
    git_dir: PathBuf,
    pub(super) repository: String,
}

impl LaptopReviews {
    pub fn around(folder: &Path) -> anyhow::Result<Self> {
        let root = git::root_around(folder);
        let git_dir = git::common_dir(&root)?;
        let repository = match git::ask(&root, &["remote", "get-url", "origin"]) {
            Ok(origin) => repository_name(&address::on_the_web(&origin)),
            Err(_) => root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        Ok(Self { root, git_dir, repository })
    }

    pub(super) fn listing(&self) -> RunListing {
        let mut listing = RunListing { first_command: REVIEW.to_owned(), ..RunListing::default() };
        for kept in ledger::all(&self.git_dir) {
            match kept {
                Ok(kept) => {
                    listing.runs.extend(self.rows(&kept));
                    listing.endings.extend(FindingEnding::all_of(&kept.ledger.record));
                }
                Err(error) => listing.problems.push(format!("Left out: {error:#}.")),
            }
        }
        listing
    }

    fn rows(&self, kept: &KeptLedger) -> Vec<ListedRun> {
        let row = |round| ListedRun::of_round(round, &kept.name, &kept.branch, &self.repository);
        let mut rows: Vec<_> = kept.ledger.record.rounds.iter().map(row).collect();
        for earlier in rows.iter_mut().rev().skip(1) {
            earlier.remark = Some(ListedRun::REPLACED);
        }
        rows
    }

    pub(super) fn round(&self, address: &RoundAddress) -> Result<RoundView, PageFailure> {
        let absent = || PageFailure::Absent("This repository's ledgers have no such round.".to_owned());
        let name = address.change.as_deref().ok_or_else(absent)?;
        let kept = ledger::named(&self.git_dir, name)?.ok_or_else(absent)?;
        let (ledger, record) = (&kept.ledger, &kept.ledger.record);
        let last = record.rounds.last().ok_or_else(absent)?;
        let round = address.round.map_or(Some(last), |number| record.round(number)).ok_or_else(absent)?;

        let about = RoundSubject {
            change: kept.branch.clone(),
            repository: self.repository.clone(),
            branch: Some(kept.branch.clone()),
            base: Some(ledger.base().to_owned()).filter(|base| !base.is_empty()),
            asked_base: ledger.basis.as_ref().and_then(|basis| basis.asked_base.clone()),
            ..RoundSubject::default()
        };
        let history =
            ChangeHistory { name: kept.name.clone(), record: record.clone(), badge: Badge::Verdict(last.verdict) };
        let mut view = RoundView::of_past(history, round, about, ledger.venue());
        if view.phase == RoundPhase::Latest {
            view.report.outcomes = ledger.last_outcomes();
            self.compare_with_branch(&mut view, &kept);
        }
        Ok(view)
    }

    /// Says so if the branch has moved on, or is not the one that commands would act on.
    fn compare_with_branch(&self, view: &mut RoundView, kept: &KeptLedger) {
        let tip = git::commit(&self.root, &format!("refs/heads/{}", kept.branch));
        let is_checked_out = git::branch(&self.root).as_ref() == Some(&kept.branch);
        let staleness = if kept.is_of_an_earlier_branch() {
            Some("another branch has taken its name".to_owned())
        } else if is_checked_out {
            match BranchLedger::read(&self.root).and_then(|branch| branch.staleness()) {
                Ok(staleness) => staleness.map(str::to_owned),
                Err(error) => Some(format!("it cannot be compared with the work tree ({error:#})")),
            }
        } else if let Some(tip) = tip {
            let commands = vec![format!("git switch {}", quoted(&kept.branch))];
            view.first_step = Some(Step { text: "Switch to the branch:".to_owned(), commands });
            (tip != view.head).then(|| "the code has changed since".to_owned())
        } else {
            Some("the branch has been deleted or renamed".to_owned())
        };
        if let Some(staleness) = staleness {
            view.phase = RoundPhase::Stale(staleness);
        }
    }
}
