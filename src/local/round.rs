//! One round on this machine: read the ledger, run the reviewers, and record what the gate concludes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use anyhow::Context;
use jiff::Timestamp;

use super::artifacts::ArtifactFolder;
use super::ledger::{Basis, LedgerStore, LocalLedger};
use super::schedule::Results;
use super::{Subject, git, narrow, schedule};
use crate::render::{Report, Venue};
use crate::review::change::Manifest;
use crate::review::conclusion::{Conclusion, ReviewerRow};
use crate::review::outcome::Outcome;
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::review::record::retrospective::Retrospective;
use crate::review::round::Round;
use crate::review::text::some_of;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;
use crate::workspace::local::SandboxMode;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// If not empty, the only reviewers to run.
    pub only: Vec<String>,
    /// Reuse no outcome.
    pub fresh: bool,
    pub sandbox: SandboxMode,
    /// Where to write logs and artifacts. An outcome that would have some is then not reused.
    pub artifacts: Option<ArtifactFolder>,
}

/// Hears how a round is going.
pub trait Progress {
    fn rows(&self, rows: &[ReviewerRow]);
    fn remark(&self, text: &str);
}

/// Reviews the subject and, where it is a branch, adds the round to its ledger.
pub fn review(subject: &Subject, options: &Options, progress: &dyn Progress) -> anyhow::Result<Report> {
    let source = &subject.source;
    let mut store = open_store(subject, progress)?;
    let mut ledger = store.as_mut().map(LedgerStore::load).transpose()?.unwrap_or_default();
    ledger.turn_to(source.base_name(), &source.manifest().commits.merge_base, subject.terms.base.is_none());
    if options.fresh {
        ledger.record.read.clear();
    }
    let manifest = manifest(subject, &ledger.record)?;
    let (conclusion, record, results) = round(subject, options, progress, &manifest, &ledger, Results::default())?;
    let now = record.rounds.last().map_or_else(Timestamp::now, |round| round.at);
    let retrospective = Retrospective::of(&record);
    let mut venue = Venue::unrecorded(subject.asked_base.as_deref());
    if let Some(store) = store.as_mut().filter(|store| store.is_locked()) {
        let mut basis = Basis::of(&manifest, &ledger.waivers, now);
        basis.asked_base.clone_from(&subject.asked_base);
        basis.whole =
            subject.part().is_none() && conclusion.reviewers.iter().all(|row| row.reason != Reason::NotSelected);
        basis.is_side_review = conclusion.verdict == Verdict::Pass && is_side_review(subject, &ledger)?;
        ledger.add_round(record, basis);
        results.outcomes.iter().for_each(|(name, outcome)| ledger.keep(name, &results.inputs[name], outcome));
        store.save(&ledger)?;
        venue = Venue::branch(subject.asked_base.as_deref());
    }
    Ok(Report { retrospective, venue, ..report(subject, options, &manifest, conclusion, results.outcomes) })
}

/// A first round, for which nothing is read or stored.
///
/// `decide` sees the round as it would end, and gives further waivers. It goes on with them, until there are none.
pub fn review_without_ledger(
    subject: &Subject,
    options: &Options,
    progress: &dyn Progress,
    decide: &mut dyn FnMut(&Record) -> anyhow::Result<Vec<Waiver>>,
) -> anyhow::Result<(Report, Record)> {
    let mut ledger = LocalLedger::default();
    let manifest = manifest(subject, &ledger.record)?;
    let mut so_far = Results::default();
    loop {
        let (conclusion, record, results) = round(subject, options, progress, &manifest, &ledger, so_far)?;
        let waivers = decide(&record)?;
        if waivers.is_empty() {
            return Ok((report(subject, options, &manifest, conclusion, results.outcomes), record));
        }
        ledger.waivers.extend(waivers);
        so_far = results;
    }
}

/// Runs the reviewers that have no outcome in `so_far`, and concludes.
fn round(
    subject: &Subject,
    options: &Options,
    progress: &dyn Progress,
    manifest: &Manifest,
    ledger: &LocalLedger,
    so_far: Results,
) -> anyhow::Result<(Conclusion, Record, Results)> {
    let start = Round {
        policy: &subject.policy,
        terms: &subject.terms,
        added: subject.added.as_ref(),
        manifest,
        record: &ledger.record,
        waivers: &ledger.waivers,
        checks: None,
        outcomes: &BTreeMap::new(),
        reused: &BTreeSet::new(),
        only: &options.only,
        own_edits: &subject.own_edits()?,
        run: "local",
        now: Timestamp::now(),
    };
    let results = schedule::run(start, &subject.source, options, ledger, progress, so_far)?;
    let end = Round { outcomes: &results.outcomes, reused: &results.reused, now: Timestamp::now(), ..start };
    let (mut conclusion, mut record) = end.conclude();
    add_local_facts(subject, &mut conclusion, &mut record);
    Ok((conclusion, record, results))
}

/// Whether a Pass of this round leaves open what the branch's own review would say.
fn is_side_review(subject: &Subject, ledger: &LocalLedger) -> anyhow::Result<bool> {
    if subject.overrides_the_policy()? {
        return Ok(true);
    }
    let Some(base) = &subject.terms.base else { return Ok(false) };
    // Another branch may be this one's true target, as for a backport.
    let full_name = git::ask(subject.source.root(), &["rev-parse", "--symbolic-full-name", base]).unwrap_or_default();
    let is_a_branch = full_name.starts_with("refs/heads/") || full_name.starts_with("refs/remotes/");
    let own = subject.source.branch().unwrap_or_default();
    let is_another_branch = is_a_branch && !full_name.ends_with(&format!("/{own}"));
    Ok(!is_another_branch || subject.target_branch.as_ref().is_some_and(|target| ledger.is_held_against(target)))
}

/// Says what the gate does not know. None of it changes the verdict.
fn add_local_facts(subject: &Subject, conclusion: &mut Conclusion, record: &mut Record) {
    if let Some(part) = subject.part() {
        narrow::conclusion(conclusion, part);
        conclusion.caveats.push(format!("This review was narrowed to {}.", some_of(&part.paths)));
    }
    if let Some(why) = subject.nothing_to_review() {
        for cause in conclusion.causes.iter_mut().filter(|cause| cause.reason == Reason::NothingToReview) {
            cause.message = format!("{why}, so there is nothing to review. Name other paths or another --base.");
        }
    }
    if !subject.terms.are_the_targets() && subject.source.git_dir().is_some() {
        conclusion.caveats.push(format!("It was reviewed under {}.", subject.terms));
    }
    if let Some(round) = record.rounds.last_mut() {
        (round.causes, round.caveats) = (conclusion.causes.clone(), conclusion.caveats.clone());
    }
}

fn report(
    subject: &Subject,
    options: &Options,
    manifest: &Manifest,
    conclusion: Conclusion,
    mut outcomes: BTreeMap<String, Outcome>,
) -> Report {
    for (reviewer, row) in subject.policy.reviewers.iter().zip(&conclusion.reviewers) {
        if let Some(outcome) = outcomes
            .get_mut(&row.name)
            .filter(|_| reviewer.runs_code() && !reviewer.uses_model() && row.reused && !row.passed)
        {
            outcome.notes.push("this is its earlier result on the same code; --fresh runs it again".to_owned());
        }
    }
    let bare = if options.sandbox == SandboxMode::None { ", with no sandbox" } else { "" };
    Report {
        repository: None,
        subject: format!("{}{bare}", subject.describe(manifest.files.len())),
        policy: subject.policy_origin.clone(),
        commits: manifest.commits.clone(),
        conclusion,
        outcomes,
        artifacts: options.artifacts.as_ref().map(|folder| format!("look in {}", folder.path().display())),
        retrospective: None,
        venue: Venue::default(),
    }
}

/// Locked, unless the git folder is read-only: that must not stop a review.
fn open_store(subject: &Subject, progress: &dyn Progress) -> anyhow::Result<Option<LedgerStore>> {
    let source = &subject.source;
    let (Some(git_dir), Some(branch)) = (source.git_dir(), source.branch()) else { return Ok(None) };
    let mut store = LedgerStore::of(source.root(), git_dir, branch);
    match store.lock(|text| progress.remark(text)) {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            progress.remark(&format!("This round is not recorded: cannot write in {} ({error}).", git_dir.display()));
        }
        locked => locked.with_context(|| format!("cannot lock the ledger in {}", git_dir.display()))?,
    }
    Ok(Some(store))
}

fn manifest(subject: &Subject, record: &Record) -> anyhow::Result<Manifest> {
    let mut manifest = subject.source.measured_manifest();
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
