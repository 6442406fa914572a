//! The base's tests on the base's code, which every change on that merge base shares.

use super::bench::TestBench;
use super::runner::{Selection, SuiteRun};
use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::reviewers::Task;
use crate::workspace::{Sandbox, normalize};

const KEPT_AS: &str = "tests";

/// `None` for a project of which the base has nothing. It runs first, before any of the change's code.
pub fn run(task: &Task, sandbox: &dyn Sandbox, bench: &mut TestBench) -> Result<Option<SuiteRun>, Cause> {
    let base = task.base.as_ref().ok_or_else(|| Cause::new(Reason::NoBase, "a patch has no base to run"))?;
    let dir = normalize(&task.reviewer.working_dir()).unwrap_or_default();
    if base.is_in_new_project(&format!("{dir}/")) {
        return Ok(None);
    }
    let kept = sandbox.base_result(&task.reviewer, KEPT_AS);
    if let Some(run) = kept.and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(Some(run));
    }
    let run = bench.run(Side::Base, &[], Selection::All)?;
    if run.cut_short.is_none() {
        sandbox.keep_base_result(&task.reviewer, KEPT_AS, &serde_json::to_vec(&run).expect("our types serialize"));
    }
    Ok(Some(run))
}
