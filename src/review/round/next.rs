//! Which reviewers start, which wait, and which are skipped and why.

use std::collections::BTreeSet;

use super::Round;
use super::ledger::{Ledger, is_tied_to_file};
use crate::review::conclusion::{ReviewerRow, Standing, tally};
use crate::review::outcome::{Completion, Outcome};
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::review::text::{count, some_of};

/// A standing, with its reason and message.
type RowState = (Standing, Reason, String);

fn place(standing: Standing, reason: Reason, message: impl Into<String>) -> RowState {
    (standing, reason, message.into())
}

impl Round<'_> {
    /// A row for each reviewer. Those that are `Running` should be, so the caller starts any that are not.
    /// When every row is settled, the round can be concluded.
    pub fn next(&self) -> Vec<ReviewerRow> {
        self.rows(&Ledger::of(self))
    }

    pub(super) fn rows(&self, ledger: &Ledger) -> Vec<ReviewerRow> {
        let reviewers = &self.policy.reviewers;
        let first_wave = self.first_wave();
        let mut rows: Vec<_> = reviewers.iter().map(|reviewer| self.blank_row(reviewer, ledger)).collect();
        // A row depends on others', in any order. Each pass settles one more link of the longest chain.
        for _ in 0..=reviewers.len() {
            let before = rows.clone();
            for (reviewer, row) in reviewers.iter().zip(&mut rows) {
                (row.outcome, row.reason, row.message) = (self.own_place(reviewer, row, ledger))
                    .or_else(|| self.place_behind_others(reviewer, &before, &first_wave))
                    .unwrap_or_else(|| place(Standing::Running, Reason::Running, "It is reviewing."));
                row.passed = !row.outcome.is_unfinished() && ledger.to_fix(&row.name) == 0;
            }
            if rows == before {
                break;
            }
        }
        rows
    }

    fn blank_row(&self, reviewer: &Reviewer, ledger: &Ledger) -> ReviewerRow {
        let name = reviewer.name.as_str();
        let reused = self.reused.contains(name);
        let files = self.manifest.files.iter().filter(|file| ledger.scopes[name].covers(file)).count();
        ReviewerRow {
            name: name.to_owned(),
            files: u32::try_from(files).unwrap_or(u32::MAX),
            counts: ledger.open_counts(name),
            reused,
            duration_ms: self.outcomes.get(name).filter(|_| !reused).map_or(0, |outcome| outcome.duration_ms),
            cost: self.outcomes.get(name).filter(|_| !reused).map(|outcome| outcome.cost).unwrap_or_default(),
            image: reviewer.image().map(str::to_owned),
            ..ReviewerRow::default()
        }
    }

    /// The reviewer's place where it does not depend on other reviewers.
    fn own_place(&self, reviewer: &Reviewer, row: &ReviewerRow, ledger: &Ledger) -> Option<RowState> {
        let outcome = self.outcomes.get(&reviewer.name);
        if outcome.is_some_and(Outcome::is_complete) {
            return Some(summary(row, ledger));
        }
        if outcome.is_none() && row.files == 0 && !self.awaits_its_answer(&reviewer.name) {
            return Some(place(Standing::Skipped, Reason::Skipped, "Nothing in its paths changed."));
        }
        let cause = outcome.and_then(|outcome| outcome.cause.as_ref());
        if let Some(waiver) = self.waiver(|waiver| waiver.excuses(&reviewer.name, &self.manifest.head, cause)) {
            let message = format!("Excused on this head by {}: {}", waiver.by, waiver.reason);
            return Some(place(Standing::Excused, Reason::Excused, message));
        }
        if self.is_left_out(&reviewer.name) {
            return Some(place(Standing::Excused, Reason::NotSelected, "Not run: --only leaves it out."));
        }
        let outcome = outcome?;
        let standing = if outcome.completion == Completion::Partial { Standing::Partial } else { Standing::Failed };
        Some(match &outcome.cause {
            Some(cause) => place(standing, cause.reason.clone(), &cause.message),
            None => place(standing, Reason::Unfinished, "It did not finish, and gave no cause. Retry it."),
        })
    }

    fn place_behind_others(
        &self,
        reviewer: &Reviewer,
        rows: &[ReviewerRow],
        first: &BTreeSet<&str>,
    ) -> Option<RowState> {
        let names = |wanted: &dyn Fn(&ReviewerRow) -> bool| -> Vec<&str> {
            rows.iter().filter(|row| wanted(row)).map(|row| row.name.as_str()).collect()
        };
        let comes_before = |row: &ReviewerRow| reviewer.after.contains(&row.name) && !self.is_left_out(&row.name);
        let is_required = |row: &ReviewerRow| self.policy.reviewer(&row.name).is_none_or(Reviewer::is_required);
        let stops = |row: &ReviewerRow| !row.passed && (is_required(row) || row.outcome == Standing::Held);

        let failed = names(&|row| comes_before(row) && row.outcome.is_settled() && stops(row));
        if !failed.is_empty() {
            let message = format!("Not started, since {} did not pass. It runs once that is mended.", some_of(&failed));
            return Some(place(Standing::Held, Reason::Held, message));
        }
        let goes_first = |row: &ReviewerRow| first.contains(row.name.as_str()) && !first.contains(&*reviewer.name);
        let awaited = names(&|row| (comes_before(row) || goes_first(row)) && !row.outcome.is_settled());
        (!awaited.is_empty())
            .then(|| place(Standing::Waiting, Reason::Waiting, format!("Waiting for {}.", some_of(&awaited))))
    }

    /// The reviewers with open blockers, and those that they must come after.
    fn first_wave(&self) -> BTreeSet<&str> {
        let listed = self.record.findings.iter().filter(|entry| entry.finding.blocking);
        let unlisted = self.record.unlisted.iter().map(|unlisted| unlisted.reviewer.as_str());
        let mut pending: Vec<&str> = listed.map(|entry| entry.finding.reviewer.as_str()).chain(unlisted).collect();
        let mut wave = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some(reviewer) = self.policy.reviewer(name).filter(|_| wave.insert(name)) {
                pending.extend(reviewer.after.iter().map(String::as_str));
            }
        }
        wave
    }

    /// Whether it has a blocker that nothing but another look can close. Skipping it would leave the change stuck.
    fn awaits_its_answer(&self, name: &str) -> bool {
        let mut blockers = self.record.findings.iter().filter(|entry| entry.finding.blocking);
        blockers.any(|entry| entry.finding.reviewer == name && !is_tied_to_file(entry))
            || self.record.unlisted.iter().any(|unlisted| unlisted.reviewer == name)
    }

    fn is_left_out(&self, name: &str) -> bool {
        !self.only.is_empty() && !self.only.iter().any(|selected| selected == name)
    }
}

fn summary(row: &ReviewerRow, ledger: &Ledger) -> RowState {
    let blockers = ledger.of_reviewer(&row.name).filter(|tracked| tracked.must_be_fixed());
    let worst = blockers.map(|tracked| &tracked.entry.finding).min_by(|a, b| a.worst_first(b));
    let findings = ledger.of_reviewer(&row.name).map(|tracked| &tracked.entry.finding);
    let found = format!("{} in {}", tally(row.counts, findings), count(row.files as usize, "file"));
    let found = if row.cost.is_empty() { found } else { format!("{found}, for {}", row.cost) };
    let found = if row.reused { format!("{found} (reused)") } else { found };
    match worst {
        Some(worst) => {
            let location = worst.location().map(|location| format!(" at {location}")).unwrap_or_default();
            place(
                Standing::Complete,
                Reason::MustFix,
                format!("{found}. Fix first: {}{location}: {}", worst.rule, worst.gist()),
            )
        }
        None if ledger.to_fix(&row.name) > 0 => place(Standing::Complete, Reason::MustFix, found),
        None => place(Standing::Complete, Reason::NothingBlocking, found),
    }
}
