//! The loop: review, repair, review again, and look back now and then.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;

use super::checkpoint::{BranchTip, Checkpoint, Repair, Saved};
use super::conductor;
use super::expectations::Expectations;
use super::guard::{self, Proven};
use super::repairer::{Attempt, Brief, Repairer};
use crate::local::decide::BranchLedger;
use crate::local::{Options, Subject};
use crate::model::Model;
use crate::render::{Report, retrospective};
use crate::review::finding::Finding;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::record::retrospective::{Advice, Retrospective};
use crate::review::text::count;
use crate::review::verdict::Verdict;

const LOOK_BACK_EVERY: u32 = 3;

/// What failed elsewhere: the end of each log, by the check's name.
pub type Logs = BTreeMap<String, String>;

pub struct FixPlan<'a> {
    pub repairer: Repairer<'a>,
    pub conductor: Option<Model<'a>>,
    pub max_rounds: u32,
    pub allow_test_edits: bool,
    pub review: fn(&Subject, &Options) -> anyhow::Result<Report>,
    pub remark: fn(&str),
}

pub struct Fix<'a> {
    pub(super) plan: FixPlan<'a>,
    /// Its policy is the one that the first round had.
    pub(super) subject: Subject,
    options: Options,
    /// The last review. Where the loop gave up, its first cause says why.
    pub report: Report,
    first_round: u32,
    repairs: u32,
    /// The repairs that are in the work tree, each with the number of blockers before it.
    made: Vec<(u32, Repair)>,
    pub has_edited: bool,
    /// The files that were edited since the last review.
    unreviewed: Vec<String>,
    expectations: Expectations,
    /// For the next repair.
    advice: Vec<String>,
    diary: Vec<String>,
}

/// Why the loop ends before the change passes, and the verdict that this gives.
struct Halt(Verdict, Cause);

fn halt(reason: Reason, message: impl Into<String>) -> Halt {
    Halt(Verdict::MustFix, Cause::new(reason, message))
}

fn blockers(report: &Report) -> Vec<&Finding> {
    report.conclusion.findings.iter().filter(|finding| finding.blocking).collect()
}

impl<'a> Fix<'a> {
    /// Makes the first review.
    pub fn start(plan: FixPlan<'a>, subject: Subject, options: Options) -> anyhow::Result<Self> {
        super::checkpoint::branch(subject.source.root())?;
        let report = (plan.review)(&subject, &options)?;
        // An unchanged head keeps its outcomes, so that no flaky reviewer passes it at a second try.
        let (options, first_round) = (Options { fresh: false, ..options }, report.conclusion.round);
        Ok(Self {
            plan,
            subject,
            options,
            report,
            first_round,
            repairs: 0,
            made: vec![],
            has_edited: false,
            unreviewed: vec![],
            expectations: Expectations::default(),
            advice: vec![],
            diary: vec![],
        })
    }

    /// Repairs until nothing must be fixed, and at least once if there are `logs`. Says whether it got there.
    pub fn run(&mut self, logs: Logs) -> anyhow::Result<bool> {
        let done = self.repairs;
        while self.report.conclusion.verdict == Verdict::MustFix || (self.repairs == done && !logs.is_empty()) {
            if let Some(Halt(verdict, cause)) = self.round(&logs)? {
                self.conclude(verdict, cause);
                return Ok(false);
            }
        }
        match self.expectations.for_a_person().filter(|_| self.report.conclusion.verdict == Verdict::Pass) {
            Some(cause) => {
                self.conclude(Verdict::NeedsHuman, cause);
                Ok(false)
            }
            None => Ok(true),
        }
    }

    /// Gives the result a verdict that the review alone would not. The ledger keeps the review's.
    pub(super) fn conclude(&mut self, verdict: Verdict, cause: Cause) {
        self.report.conclusion.verdict = verdict;
        self.report.conclusion.causes.insert(0, cause);
    }

    pub(super) fn root(&self) -> PathBuf {
        self.subject.source.root().to_owned()
    }

    fn round(&mut self, logs: &Logs) -> anyhow::Result<Option<Halt>> {
        if self.repairs == self.plan.max_rounds {
            let rounds = count(self.repairs as usize, "round");
            return Ok(Some(halt(
                Reason::RoundsSpent,
                format!("It is not repaired after {rounds}; see `reviewrun explain`, or raise --max-rounds."),
            )));
        }
        self.repairs += 1;
        let guarded = self.guarded_repair(logs);
        if let Repairer::Program(program) = self.plan.repairer {
            program.obey_signals()?;
        }
        let is_unchanged = match guarded? {
            Ok(is_unchanged) => is_unchanged,
            Err(halt) => return Ok(Some(halt)),
        };
        if let Some(halt) = self.review()? {
            return Ok(Some(halt));
        }
        let is_red = self.report.conclusion.verdict == Verdict::MustFix;
        let is_due = is_unchanged || self.repairs.is_multiple_of(LOOK_BACK_EVERY);
        if is_red && is_due { self.look_back() } else { Ok(None) }
    }

    /// One repair, less what it may not touch. Says whether it left the files as they were.
    fn guarded_repair(&mut self, logs: &Logs) -> anyhow::Result<Result<bool, Halt>> {
        let blocking = self.report.conclusion.blocking;
        let start = BranchTip::of(&self.root())?;
        let (number, bound) = (self.repairs, self.plan.max_rounds);
        (self.plan.remark)(&format!("Repair {number} of at most {bound}: {}.", count(blocking as usize, "blocker")));
        let Attempt { said, repair, tampering } = self.repair(&start, logs)?;
        let failure = said.as_ref().err().map(|error| format!("The repairer failed: {error:#}."));
        if let Some(said) = said.ok().flatten().map(|said| format!("The repairer says: {said}")).or(failure.clone()) {
            (self.plan.remark)(&said);
            self.diary.push(said);
        }
        self.tell_way_back(tampering.saved);
        if !start.is_kept(&self.root()) {
            let BranchTip { branch, head } = start;
            let message = format!(
                "The repairer left or rewrote {branch}, which was at {head}. \
                 On {branch}, `reviewrun fix --undo` takes back what it did to your files."
            );
            return Ok(Err(halt(Reason::RepairRefused, message)));
        }
        self.advice.clear();
        let mut is_unchanged = true;
        if let Some(mut repair) = repair {
            self.guard_files(&mut repair, logs)?;
            is_unchanged = repair.edits().next().is_none();
            if !is_unchanged {
                self.unreviewed.extend(repair.edits().map(|edit| edit.path.clone()));
                self.made.push((blocking, repair));
                self.has_edited = true;
            }
        }
        if let Some(offence) = tampering.offence {
            return Ok(Err(halt(Reason::RepairRefused, offence)));
        }
        match (self.advice.first(), failure) {
            (Some(refusal), _) if is_unchanged => Ok(Err(halt(Reason::RepairRefused, refusal))),
            (_, Some(failure)) if is_unchanged => Ok(Err(halt(Reason::RepairerFailed, failure))),
            _ => Ok(Ok(is_unchanged)),
        }
    }

    fn repair(&self, start: &BranchTip, logs: &Logs) -> anyhow::Result<Attempt> {
        let (report, findings) = (&self.report, blockers(&self.report));
        let failed = report.outcomes.iter().filter(|(name, _)| findings.iter().any(|found| found.reviewer == **name));
        let outputs = failed.filter_map(|(name, outcome)| Some((name, outcome.output.as_ref()?)));
        let brief = Brief {
            verdict: Verdict::MustFix,
            round: report.conclusion.round,
            findings: &findings,
            logs: outputs.chain(logs).map(|(name, log)| (name.as_str(), log.as_str())).collect(),
            advice: &self.advice,
        };
        self.plan.repairer.repair(&self.subject, start, &brief, self.options.sandbox)
    }

    fn guard_files(&mut self, repair: &mut Repair, logs: &Logs) -> anyhow::Result<()> {
        let proven = match self.plan.allow_test_edits {
            true => Proven::default(),
            false => Proven { findings: blockers(&self.report), job: logs.keys().next() },
        };
        if let Some((refusal, saved)) = guard::put_back_files(repair, &self.subject.policy, &proven)? {
            (self.plan.remark)(&refusal);
            self.tell_way_back(saved);
            self.advice.push(refusal);
        }
        Ok(())
    }

    fn tell_way_back(&self, saved: Option<Saved>) {
        if let Some(saved) = saved {
            (self.plan.remark)(&saved.way_back());
        }
    }

    fn review(&mut self) -> anyhow::Result<Option<Halt>> {
        let subject = self.subject.again()?;
        let fork = &self.report.commits.merge_base;
        if subject.source.manifest().commits.merge_base != *fork {
            let message = format!("The merge base moved from {fork} during the repair, so this is another change.");
            return Ok(Some(halt(Reason::RepairRefused, message)));
        }
        let report = (self.plan.review)(&subject, &self.options)?;
        let edited = std::mem::take(&mut self.unreviewed);
        if subject.policy.reviewers.iter().any(|reviewer| reviewer.tests.is_some()) {
            self.expectations.note_edits(&edited, &self.subject.source, &subject.source)?;
            self.expectations.note_findings(&self.report, &report);
        }
        self.report = report;
        self.subject = subject;
        Ok(None)
    }

    fn look_back(&mut self) -> anyhow::Result<Option<Halt>> {
        let record = BranchLedger::read(&self.root())?.ledger.record;
        let looked =
            Retrospective::since(&record, self.first_round).context("the ledger lacks this repair's rounds")?;
        (self.plan.remark)("Retrospective");
        retrospective::lines(&looked).iter().for_each(|line| (self.plan.remark)(&format!("  {line}")));
        let call = conductor::decide(self.plan.conductor, &looked, &blockers(&self.report), &self.diary);
        let Some(decision) = call.decision else {
            let (why, advice) = (&looked.reason, looked.advice.words());
            let message = format!("{why} The recommendation is to {advice}. {} A person must decide.", call.reason);
            return Ok(Some(Halt(Verdict::NeedsHuman, Cause::new(Reason::NotConverging, message))));
        };
        let said = format!("The call is to {}. {}", decision.words(), call.reason);
        if decision == Advice::Stop {
            return Ok(Some(halt(Reason::Stopped, format!("{} {said}", looked.reason))));
        }
        (self.plan.remark)(&said);
        self.diary.push(said.clone());
        self.advice.push(said);
        if decision == Advice::Revert { self.revert() } else { Ok(None) }
    }

    /// Takes back the repairs since the round with the fewest blockers. That is one more repair, which can be undone.
    fn revert(&mut self) -> anyhow::Result<Option<Halt>> {
        let Some(best) = (0..self.made.len()).min_by_key(|&index| self.made[index].0) else { return Ok(None) };
        let reverting = Checkpoint::before_editing(&self.root())?;
        let reverted = self.made.drain(best..).rev().try_for_each(|(_, repair)| repair.take_back(false).map(drop));
        reverting.finish()?;
        let halted = self.review()?;
        match reverted {
            Ok(()) => Ok(halted),
            Err(error) => Ok(Some(halt(Reason::Stopped, format!("The repairs cannot be reverted: {error:#}.")))),
        }
    }
}
