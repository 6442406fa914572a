//! One round on this machine: start what the gate says, in parallel, and record what it concludes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::sync::mpsc;
use std::{env, fs, thread};

use anyhow::Context;
use jiff::Timestamp;

use super::ledger::{Basis, Ledger, Store};
use super::{Subject, narrow};
use crate::render::Report;
use crate::review::change::Manifest;
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::outcome::Outcome;
use crate::review::policy::Reviewer;
use crate::review::record::Record;
use crate::review::round::{Round, inputs};
use crate::review::text::some_of;
use crate::reviewers::{self, Task};
use crate::workspace::Sandbox;
use crate::workspace::local::{LocalSandbox, Mode};

/// Commands mostly wait or use all cores themselves, so even a small machine runs this many at once.
const LEAST_AT_ONCE: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// If not empty, the only reviewers to run.
    pub only: Vec<String>,
    /// Reuse no outcome.
    pub fresh: bool,
    pub sandbox: Mode,
}

/// Hears how a round is going.
pub trait Progress {
    fn rows(&self, rows: &[ReviewerRow]);
    fn remark(&self, text: &str);
}

/// What the reviewers handed back.
#[derive(Default)]
struct Results {
    outcomes: BTreeMap<String, Outcome>,
    reused: BTreeSet<String>,
    /// The reuse key of each reviewer that was started or reused.
    inputs: BTreeMap<String, String>,
}

/// Reviews the subject and, where it is a branch, adds the round to its ledger.
pub fn review(subject: &Subject, options: &Options, progress: &dyn Progress) -> anyhow::Result<Report> {
    let source = &subject.source;
    let mut store = open_store(subject, progress)?;
    let mut ledger = store.as_mut().map(Store::load).transpose()?.unwrap_or_default();
    ledger.turn_to(source.base_name(), &source.manifest().commits.merge_base);
    let manifest = manifest(subject, &ledger.record)?;
    let start = Round {
        policy: &subject.policy,
        manifest: &manifest,
        record: &ledger.record,
        waivers: &ledger.waivers,
        outcomes: &BTreeMap::new(),
        reused: &BTreeSet::new(),
        only: &options.only,
        own_edits: &subject.own_edits()?,
        run: "local",
        now: Timestamp::now(),
    };
    let checkout = |out: &mut dyn Write| source.write_checkout(out).map_err(|error| error.cause());
    let sandbox = LocalSandbox::new(options.sandbox, checkout);
    let inputs_of = |reviewer: &Reviewer| {
        let tools = reviewer.runs_code().then(|| (sandbox.describe(), env::var_os("PATH")));
        inputs(reviewer, &subject.policy.gate, &manifest, &format!("{} {tools:?}", build()))
    };
    let reusable = (!options.fresh).then_some(&ledger);
    let mut results = run(start, subject, &sandbox, &inputs_of, reusable, progress)?;

    let now = Timestamp::now();
    let (mut conclusion, mut record) =
        Round { outcomes: &results.outcomes, reused: &results.reused, now, ..start }.conclude();
    if let Some(part) = subject.part() {
        narrow::conclusion(&mut conclusion, part);
        let caveat = format!("This review was narrowed to {}.", some_of(&part.paths));
        record.rounds.last_mut().into_iter().for_each(|round| round.caveats.push(caveat.clone()));
        conclusion.caveats.push(caveat);
    }
    if let Some(why) = subject.nothing_to_review() {
        let causes = conclusion.causes.iter_mut().filter(|cause| cause.reason == "NothingToReview");
        causes.for_each(|cause| {
            cause.message = format!("{why}, so there is nothing to review. Name other paths or another --base.")
        });
    }

    if let Some(store) = store.as_mut().filter(|store| store.is_locked()) {
        let mut basis = Basis::of(&manifest, &ledger.waivers, now);
        basis.asked_base.clone_from(&subject.asked_base);
        basis.whole = subject.part().is_none() && conclusion.reviewers.iter().all(|row| row.reason != "NotSelected");
        ledger.add_round(record, basis);
        results.outcomes.iter().for_each(|(name, outcome)| ledger.keep(name, &results.inputs[name], outcome));
        store.save(&ledger)?;
    }

    let mut described = subject.describe(manifest.files.len());
    let commands =
        conclusion.reviewers.iter().filter(|row| subject.policy.reviewer(&row.name).is_some_and(Reviewer::runs_code));
    for row in commands {
        let Some(outcome) = results.outcomes.get_mut(&row.name) else { continue };
        if row.reused && !row.passed {
            outcome.notes.push("this is its earlier result on the same code; --fresh runs it again".to_owned());
        }
    }
    if options.sandbox == Mode::None {
        described += ", with no sandbox";
    }
    let (policy, commits) = (subject.policy_origin.clone(), manifest.commits.clone());
    Ok(Report { repository: None, subject: described, policy, commits, conclusion, outcomes: results.outcomes })
}

/// Locked, unless the git folder is read-only: that must not stop a review.
fn open_store(subject: &Subject, progress: &dyn Progress) -> anyhow::Result<Option<Store>> {
    let source = &subject.source;
    let (Some(git_dir), Some(branch)) = (source.git_dir(), source.branch()) else { return Ok(None) };
    let mut store = Store::of(source.root(), git_dir, branch);
    match store.lock(|text| progress.remark(text)) {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            progress.remark(&format!("This round is not recorded: cannot write in {} ({error}).", git_dir.display()));
        }
        locked => locked.with_context(|| format!("cannot lock the ledger in {}", git_dir.display()))?,
    }
    Ok(Some(store))
}

fn manifest(subject: &Subject, record: &Record) -> anyhow::Result<Manifest> {
    let mut manifest = subject.source.manifest().clone();
    let lost_lines = record.lines_to_locate(&manifest);
    if !lost_lines.is_empty() {
        manifest.located = subject.source.read(&manifest.files)?.locate(&lost_lines);
    }
    if let Some(part) = subject.part() {
        narrow::manifest(&mut manifest, part, &subject.policy, record);
    }
    manifest.already_merged = subject.nothing_to_review().is_some();
    Ok(manifest)
}

/// Tells two builds of one version apart, as their rules may differ.
fn build() -> String {
    let program = env::current_exe().and_then(fs::metadata);
    format!("{:?}", program.map(|program| (program.len(), program.modified().ok())).ok())
}

fn run(
    start: Round,
    subject: &Subject,
    sandbox: &dyn Sandbox,
    inputs_of: &dyn Fn(&Reviewer) -> String,
    reusable: Option<&Ledger>,
    progress: &dyn Progress,
) -> anyhow::Result<Results> {
    let at_once = thread::available_parallelism().map_or(0, usize::from).max(LEAST_AT_ONCE);
    let review = |reviewer: &Reviewer| match Task::prepare_among(
        &start.manifest.files,
        reviewer,
        &start.policy.gate,
        &subject.source,
        start.record,
    ) {
        Ok(task) => reviewers::review(&task, sandbox),
        Err(error) => Outcome::failed(error.cause()).sealed(&reviewer.name),
    };
    let (sender, finished) = mpsc::channel();
    let mut results = Results::default();
    thread::scope(|scope| {
        while results.outcomes.len() < start.policy.reviewers.len() {
            let rows = Round { outcomes: &results.outcomes, reused: &results.reused, ..start }.next();
            progress.rows(&rows);
            let reused_before = results.reused.len();
            for (reviewer, row) in start.policy.reviewers.iter().zip(&rows) {
                let has_room = results.inputs.len() - results.outcomes.len() < at_once;
                if row.outcome != Standing::Running || results.inputs.contains_key(&row.name) || !has_room {
                    continue;
                }
                let inputs = inputs_of(reviewer);
                if let Some(outcome) = reusable.and_then(|ledger| ledger.outcome(&inputs)) {
                    results.outcomes.insert(row.name.clone(), outcome.clone());
                    results.reused.insert(row.name.clone());
                } else {
                    let sender = sender.clone();
                    // A panic must reach the loop, which would otherwise wait for ever.
                    let review = std::panic::AssertUnwindSafe(move || review(reviewer));
                    scope.spawn(move || sender.send((&reviewer.name, std::panic::catch_unwind(review))));
                }
                results.inputs.insert(row.name.clone(), inputs);
            }
            if results.reused.len() > reused_before {
                continue;
            }
            if results.inputs.len() == results.outcomes.len() {
                break;
            }
            let (name, outcome) = finished.recv()?;
            results
                .outcomes
                .insert(name.clone(), outcome.ok().context("reading the change crashed; please report this as a bug")?);
        }
        Ok(results)
    })
}
