//! Finds the compilers' caches that `workspace.keep` names, and runs the base to make them if they are missing.

use std::thread;
use std::time::{Duration, Instant};

use super::cache::{CacheEntry, CacheLookup, Slot, Vacancy};
use super::prepare::Preparation;
use super::wire::ShimRequest;
use super::{Checkout, Ending, HOME, SOURCE, Script, Side, Transcript, normalize};
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;

impl<'a> Preparation<'a> {
    /// A base that fails or is too slow fails no review.
    pub(super) fn kept(&mut self, side: Side) -> Option<Box<dyn CacheEntry + 'a>> {
        if self.config.keep.is_empty() {
            return None;
        }
        let slot = Slot::Keep(side);
        let mut found = self.find(&slot);
        if let CacheLookup::Vacancy(vacancy) = found {
            if let Err(cause) = self.run_base(vacancy) {
                self.transcript.notes.push(format!("`workspace.keep` is not cached: on the base, {}", cause.message));
                return None;
            }
            found = self.find(&slot);
        }
        let CacheLookup::Entry(entry) = found else { return None };
        Some(entry)
    }

    /// Its scripts are told nothing of the change, and get half of the reviewer's time.
    fn run_base(&self, vacancy: Box<dyn Vacancy + '_>) -> Result<(), Cause> {
        let now = Instant::now();
        let mut transcript = Transcript::default();
        let mut base = Preparation::new(self.sandbox, self.reviewer, self.deadline, &mut transcript);
        base.scripts_deadline = now + self.deadline.saturating_duration_since(now) / 2;
        base.is_quiet = true;
        let mut workspace = base.open(Side::Base, None)?;
        let ending = match self.reviewer.building_script() {
            Some(text) => workspace.run_within(Script { text, ..base.script() })?.ending,
            None => Ending::Exited(0),
        };
        workspace.kill_others()?;
        if let Err(cause) = ending.code() {
            // A build that was killed may have left half a file. An empty entry spares later reviews the same wait.
            vacancy.fill(&mut |out| workspace.pack(&[], out))?;
            return Err(cause);
        }

        // A tracked file must not come back on a head that deletes it.
        let request = ShimRequest::RemoveArchived { dir: SOURCE.to_owned() };
        let checkout = Checkout::whole(Side::Base);
        workspace.upload(&request, "remove the checkout", |out| self.sandbox.checkout(self.reviewer, checkout, out))?;
        await_next_second();
        let paths: Vec<_> = self.config.keep.iter().filter_map(|path| from_root(self.reviewer, path)).collect();
        vacancy.fill(&mut |out| workspace.pack(&paths, out))
    }
}

fn from_root(reviewer: &Reviewer, path: &str) -> Option<String> {
    match path.strip_prefix("~/") {
        Some(rest) => normalize(&format!("{HOME}/{rest}")),
        None => normalize(&format!("{SOURCE}/{}/{path}", reviewer.working_dir())),
    }
}

/// Python and mypy tell two files of one size apart only by their second, so no head's file may have the base's.
fn await_next_second() {
    let elapsed = Duration::from_nanos(jiff::Timestamp::now().subsec_nanosecond().unsigned_abs().into());
    // The kernel's clock for files lags by a tick.
    thread::sleep(Duration::from_millis(1020) - elapsed);
}
