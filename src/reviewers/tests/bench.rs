//! Runs the suite on either side's code. One workspace is open at a time, and every run starts from fresh files.

use std::time::Instant;

use super::runner::{Selection, Suite, SuiteRun, TestRequest};
use crate::review::change::Side;
use crate::review::change::base::Overlay;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::reviewers::probes;
use crate::workspace::{self, Sandbox, Transcript, Workspace};

pub struct TestBench<'a> {
    pub suite: Suite<'a>,
    reviewer: &'a Reviewer,
    sandbox: &'a dyn Sandbox,
    deadline: Instant,
    pub transcript: &'a mut Transcript,
    open: Option<Open>,
}

struct Open {
    side: Side,
    workspace: Workspace,
    files: BenchState,
    /// Whether some files may be other than the side's own.
    has_overlay: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BenchState {
    AsSetUp,
    /// They can be put back. That takes a copy, which a single run does without.
    Saved,
    Used,
}

impl<'a> TestBench<'a> {
    pub fn new(
        suite: Suite<'a>,
        reviewer: &'a Reviewer,
        sandbox: &'a dyn Sandbox,
        deadline: Instant,
        transcript: &'a mut Transcript,
    ) -> Self {
        Self { suite, reviewer, sandbox, deadline, transcript, open: None }
    }

    /// The side's files as `setup` left them, to be read and not changed.
    pub fn look(&mut self, side: Side) -> Result<&mut Workspace, Cause> {
        let open = self.open(side)?;
        if open.files == BenchState::Saved {
            open.workspace.restore_head()?;
        }
        Ok(&mut open.workspace)
    }

    /// Makes further runs on this side cheap.
    pub fn expect_more_runs(&mut self, side: Side) -> Result<(), Cause> {
        let open = self.open(side)?;
        if open.files == BenchState::AsSetUp {
            open.workspace.save()?;
            open.files = BenchState::Saved;
        }
        Ok(())
    }

    /// The side's files as `setup` left them, with the overlays laid over them.
    pub fn fresh(&mut self, side: Side, overlays: &[&Overlay]) -> Result<&mut Workspace, Cause> {
        let has_overlay = overlays.iter().any(|overlay| !overlay.is_empty());
        if has_overlay {
            self.expect_more_runs(side)?;
        }
        let open = self.open(side)?;
        open.has_overlay = has_overlay;
        match open.files {
            BenchState::Saved => open.workspace.restore_side(None, overlays)?,
            BenchState::AsSetUp | BenchState::Used => open.files = BenchState::Used,
        }
        Ok(&mut open.workspace)
    }

    pub fn run(&mut self, side: Side, overlays: &[&Overlay], selection: Selection) -> Result<SuiteRun, Cause> {
        let suite = Suite { ..self.suite };
        suite.run(self.fresh(side, overlays)?, &TestRequest { selection, ..TestRequest::default() })
    }

    /// For work that rewrites the side's source. It starts from what the last run left, so that little is built anew.
    pub fn alter<T>(&mut self, side: Side, work: impl FnOnce(&mut Workspace) -> Result<T, Cause>) -> Result<T, Cause> {
        let workspace = match self.open.as_mut().filter(|open| open.side == side && !open.has_overlay) {
            Some(open) => &mut open.workspace,
            None => self.fresh(side, &[])?,
        };
        let result = workspace.kill_others().and_then(|()| work(workspace));
        let is_usable = workspace.remove_all(probes::FOLDER).is_ok();
        match &mut self.open {
            Some(open) if is_usable && open.files == BenchState::Saved => open.has_overlay = true,
            _ => self.open = None,
        }
        result
    }

    pub fn setup(&self) -> Option<&'a str> {
        self.reviewer.workspace.as_ref()?.setup.as_deref()
    }

    /// Takes the artifacts that the last run left.
    pub fn collect(&mut self) {
        if let Some(open) = &mut self.open {
            open.workspace.collect(&self.reviewer.artifacts);
        }
    }

    fn open(&mut self, side: Side) -> Result<&mut Open, Cause> {
        // The earlier workspace is dropped first, as a pod has room for one.
        let usable = self.open.take().filter(|open| open.side == side && open.files != BenchState::Used);
        let open = match usable {
            Some(open) => open,
            None => {
                let workspace = workspace::prepare(self.sandbox, self.reviewer, side, self.deadline, self.transcript)?;
                Open { side, workspace, files: BenchState::AsSetUp, has_overlay: false }
            }
        };
        Ok(self.open.insert(open))
    }
}
