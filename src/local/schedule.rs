//! Starts the reviewers that the gate asks for, side by side, until it asks for no more.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::{env, thread};

use anyhow::Context;

use super::ledger::LocalLedger;
use super::{Options, Progress};
use crate::model::Direct;
use crate::review::conclusion::Standing;
use crate::review::ids::Digest;
use crate::review::outcome::Outcome;
use crate::review::policy::Reviewer;
use crate::review::round::{Round, inputs};
use crate::reviewers::{self, Keeper, ReviewerServices, Task};
use crate::source::{Lookup, Source};
use crate::workspace::cache::build;
use crate::workspace::local::{LocalCache, LocalSandbox};

/// Commands often wait, so even a small machine runs this many at once.
const LEAST_AT_ONCE: usize = 4;

/// By reviewer.
type Outcomes = BTreeMap<String, Outcome>;

#[derive(Default)]
pub struct Results {
    pub outcomes: Outcomes,
    pub reused: BTreeSet<String>,
    /// The reuse key of each reviewer that was started or reused.
    pub inputs: BTreeMap<String, Digest>,
}

impl Results {
    fn of<'a>(&self, reviewers: impl Iterator<Item = &'a Reviewer>) -> Outcomes {
        let found = reviewers.filter_map(|reviewer| self.outcomes.get_key_value(&reviewer.name));
        found.map(|(name, outcome)| (name.clone(), outcome.clone())).collect()
    }

    fn under_way(&self) -> usize {
        self.inputs.len() - self.outcomes.len()
    }
}

/// Adds to `results` the outcomes that the round lacks. Those that the ledger holds for the same inputs are taken from it.
pub fn run(
    start: Round,
    source: &Source,
    options: &Options,
    ledger: &LocalLedger,
    progress: &dyn Progress,
    mut results: Results,
) -> anyhow::Result<Results> {
    let gate = &start.policy.gate;
    let cache = LocalCache::of_user(options.fresh).map_err(anyhow::Error::msg)?;
    let sandbox = LocalSandbox::new(options.sandbox, source, cache);
    let inputs_of = |reviewer: &Reviewer, handed: &Outcomes| {
        let tools = reviewer.runs_code().then(|| (sandbox.describe(), env::var_os("PATH")));
        let description = start.policy.shows_description_to(reviewer).then(|| source.look(&Lookup::Messages));
        let findings: Vec<_> = handed.values().map(|outcome| &outcome.findings).collect();
        inputs(reviewer, gate, start.manifest, &format!("{} {tools:?} {description:?} {findings:?}", build()))
    };
    let keeper = options.artifacts.as_ref().map(|folder| folder as &dyn Keeper);
    let review = |reviewer: &Reviewer, handed: &Outcomes| match Task::prepare(
        &start.manifest.files,
        reviewer,
        gate,
        source,
        start.record,
        &ledger.disputes,
    ) {
        Ok(mut task) => {
            if let Some(briefing) = &mut task.briefing {
                briefing.hand_over(reviewer, start.policy, handed);
            }
            reviewers::review(
                &task,
                ReviewerServices { sandbox: &sandbox, models: &Direct, repository: source, keeper },
            )
        }
        Err(error) => Outcome::failed(error.cause()).sealed(&reviewer.name),
    };
    let at_once = thread::available_parallelism().map_or(0, usize::from).max(LEAST_AT_ONCE);
    let (sender, finished) = mpsc::channel();
    thread::scope(|scope| {
        while results.outcomes.len() < start.policy.reviewers.len() {
            let rows = Round { outcomes: &results.outcomes, reused: &results.reused, ..start }.next();
            progress.rows(&rows);
            for (reviewer, row) in start.policy.reviewers.iter().zip(rows) {
                if row.outcome != Standing::Running
                    || results.inputs.contains_key(&row.name)
                    || results.under_way() == at_once
                {
                    continue;
                }
                let handed = results.of(start.policy.observers(reviewer));
                let (inputs, sender) = (inputs_of(reviewer, &handed), sender.clone());
                let must_run = options.fresh || keeper.is_some() && reviewer.runs_code();
                let kept = ledger
                    .outcome(&inputs)
                    .filter(|kept| !must_run && start.record.is_answered_by(reviewer, kept, &ledger.disputes));
                results.reused.extend(kept.map(|_| row.name.clone()));
                results.inputs.insert(row.name.clone(), inputs);
                // A panic must reach this loop, which would otherwise wait for ever.
                let outcome = AssertUnwindSafe(move || kept.cloned().unwrap_or_else(|| review(reviewer, &handed)));
                scope.spawn(move || _ = sender.send((row.name, catch_unwind(outcome).ok())));
            }
            if results.under_way() == 0 {
                break;
            }
            let (name, outcome) = finished.recv()?;
            results.outcomes.insert(name, outcome.context("reading the change crashed; please report this as a bug")?);
        }
        Ok(results)
    })
}
