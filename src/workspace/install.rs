//! Starts a workspace that has a side's dependencies, from the cache if they are there.

use super::cache::{CacheEntry, CacheLookup, Slot};
use super::prepare::{Preparation, SetupStep};
use super::wire::ShimRequest;
use super::{Checkout, HOME, SOURCE, Side, Workspace};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

impl Preparation<'_> {
    /// `kept` is laid over the install. An entry that cannot be restored is discarded, and the install runs.
    pub(super) fn start_installed(
        &mut self,
        side: Side,
        mut kept: Option<&dyn CacheEntry>,
    ) -> Result<Workspace, Cause> {
        let Some(install) = self.reviewer.install() else {
            let restored = kept.map(|kept| self.restore(&[kept])).transpose()?.flatten();
            return restored.map_or_else(|| self.start(), Ok);
        };
        let slot = Slot::Install(side);
        let mut found = self.find(&slot);
        if let CacheLookup::Entry(entry) = &found {
            if let Some(workspace) = self.restore_install(&**entry, kept.take())? {
                return Ok(workspace);
            }
            found = self.find(&slot);
        }

        let mut workspace = self.install(side, &install.run)?;
        let CacheLookup::Vacancy(vacancy) = found else { return Ok(workspace) };
        if let Err(cause) = vacancy.fill(&mut |out| workspace.pack(&[SOURCE.to_owned(), HOME.to_owned()], out)) {
            self.transcript.notes.push(format!("its install was not cached: {}", cause.message));
            return Ok(workspace);
        }
        // The first review starts from the entry too, so that it sees exactly what later ones will.
        let CacheLookup::Entry(entry) = self.find(&slot) else { return Ok(workspace) };
        drop(workspace);
        self.restore_install(&*entry, kept)?.map_or_else(|| self.install(side, &install.run), Ok)
    }

    fn install(&mut self, side: Side, script: &str) -> Result<Workspace, Cause> {
        let mut workspace = self.start()?;
        self.lay_checkout(&mut workspace, Checkout::inputs(side))?;
        self.run_step(&mut workspace, SetupStep::Install, script)?;
        Ok(workspace)
    }

    fn restore_install(
        &self,
        install: &dyn CacheEntry,
        kept: Option<&dyn CacheEntry>,
    ) -> Result<Option<Workspace>, Cause> {
        match kept {
            Some(kept) => self.restore(&[install, kept]),
            None => self.restore(&[install]),
        }
    }

    /// `None` if one of the entries is damaged or gone.
    fn restore(&self, entries: &[&dyn CacheEntry]) -> Result<Option<Workspace>, Cause> {
        let layers: Option<Vec<_>> = entries.iter().map(|entry| entry.layer()).collect();
        if let Some(workspace) = layers.and_then(|layers| self.sandbox.start_on(self.reviewer, layers, self.deadline)) {
            return self.furnish(workspace).map(Some);
        }
        let mut workspace = self.start()?;
        for entry in entries {
            match workspace.upload(&ShimRequest::UnpackEntry, "restore a cache entry", |out| entry.write(out)) {
                Ok(()) => {}
                Err(cause) if cause.reason == Reason::TimedOut || cause.reason == Reason::WorkloadLost => {
                    return Err(cause);
                }
                Err(_) => {
                    entry.discard();
                    return Ok(None);
                }
            }
        }
        Ok(Some(workspace))
    }
}
