//! Brings the record's findings up to date with this round's outcomes and waivers.

use std::collections::{BTreeMap, HashMap};

use super::Round;
use super::identity::{HeadFiles, Ids, pair};
use super::memory::may_have_moved;
use crate::review::change::scope::Scope;
use crate::review::finding::failure::{self, COMMAND_FAILED};
use crate::review::finding::judgement::Ruling;
use crate::review::finding::{Closure, Counts, Finding, FindingScope, NO_LONGER_REPORTED, State};
use crate::review::outcome::Outcome;
use crate::review::policy::Reviewer;
use crate::review::record::{Entry, Unlisted};

/// Every finding of the change, as it stands now.
pub struct Ledger<'a> {
    pub entries: Vec<Tracked>,
    /// By reviewer: this round's findings that no list holds.
    pub omitted: BTreeMap<&'a str, Counts>,
    /// By reviewer: the open blockers that no list holds, from this round or an earlier one.
    pub unlisted: BTreeMap<&'a str, Unlisted>,
    pub scopes: HashMap<&'a str, Scope>,
}

pub struct Tracked {
    pub entry: Entry,
    /// Why only a person can settle it.
    pub for_a_person: Option<Escalation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escalation {
    IgnoredByTheChange,
    /// By a comment that the base has already.
    IgnoredThoughMandatory,
    AskedByItsReviewer,
    /// Its reviewer has left the policy, or no longer has its file in scope.
    NoReviewer,
    /// This round's base or policy was chosen, and another raised it.
    OtherTerms,
}

impl<'a> Ledger<'a> {
    pub fn of(round: &Round<'a>) -> Self {
        let scope = |reviewer: &'a Reviewer| (reviewer.name.as_str(), Scope::of(reviewer, &round.policy.gate));
        let mut ledger = Self {
            entries: Vec::new(),
            omitted: round.outcomes.iter().map(|(name, outcome)| (name.as_str(), outcome.omitted)).collect(),
            unlisted: BTreeMap::new(),
            scopes: round.policy.reviewers.iter().map(scope).collect(),
        };
        let files = HeadFiles::of(round.manifest);
        let mut earlier = round.record.findings.clone();
        earlier.iter_mut().for_each(|entry| files.follow(entry));
        let reported = reported(round);
        earlier.iter_mut().for_each(|entry| failure::migrate(&mut entry.finding, &reported));
        let pairs = pair(round.policy, &earlier, &reported);
        let mut ids = Ids::after(&earlier);
        let mut earlier: Vec<_> = earlier.into_iter().map(Some).collect();
        // Entries are large, and growing by doubling would hold room for twice as many.
        ledger.entries.reserve_exact(earlier.len() + pairs.iter().filter(|pair| pair.is_none()).count());

        for (finding, pair) in reported.into_iter().zip(pairs) {
            let before = pair.and_then(|index| earlier[index].take());
            ledger.entries.push(track(round, &files, finding, before, &mut ids));
        }
        let first_carried = ledger.entries.len();
        for entry in earlier.into_iter().flatten() {
            ledger.carry(round, &files, entry);
        }
        ledger.entries.iter_mut().for_each(|tracked| decide(round, tracked));
        ledger.count_carried_once(round, first_carried);
        ledger.count_unlisted(round);
        ledger
    }

    /// An earlier finding that nobody reported in this round.
    fn carry(&mut self, round: &Round, files: &HeadFiles, mut entry: Entry) {
        if entry.finding.is_closed_by_its_reviewer() {
            return self.entries.push(Tracked { entry, for_a_person: None });
        }
        if !round.may_close(&entry) {
            return self.entries.push(Tracked::under_other_terms(entry));
        }
        let finding = &entry.finding;
        let scope = self.scopes.get(finding.reviewer.as_str());
        let (in_sight, is_gone) = match files.get(finding) {
            _ if !is_tied_to_file(&entry) => (scope.is_some(), false),
            Some(file) => (scope.is_some_and(|scope| scope.covers(file)), false),
            None => {
                let given = round.manifest.files.iter().filter(|file| scope.is_none_or(|scope| scope.covers(file)));
                let has_moved = may_have_moved(&entry, given, round.record);
                (scope.is_some() && has_moved, !has_moved)
            }
        };
        let outcome = round.outcomes.get(&finding.reviewer).filter(|_| in_sight);

        if let Some(closing) =
            outcome.and_then(|outcome| outcome.closed.iter().find(|closing| closing.id == finding.id))
        {
            close(round, &mut entry.finding, closing.state, None, &closing.evidence);
            if let Some(judgement) = entry.finding.judgement.as_mut().filter(|_| closing.state == State::Refuted) {
                judgement.ruling = Ruling::Refuted;
            }
            return self.entries.push(Tracked { entry, for_a_person: None });
        }
        let evidence = match outcome {
            Some(outcome) => closed_by_silence(round, finding, outcome),
            None => is_gone.then_some("the file is deleted, or back to the base's content"),
        };
        if let Some(evidence) = evidence {
            close(round, &mut entry.finding, State::Fixed, None, evidence);
            return self.entries.push(Tracked { entry, for_a_person: None });
        }
        if in_sight {
            // The gate may have been tightened since.
            entry.blocker |= is_blocker(round, &entry.finding);
            self.entries.push(Tracked { for_a_person: escalation(round, &entry), entry });
        } else if entry.blocker {
            self.entries.push(Tracked { entry, for_a_person: Some(Escalation::NoReviewer) });
        }
    }

    /// An open finding that was carried is probably among those that its outcome had no room for.
    ///
    /// It may also be gone, so it stands in for an omitted blocker only if it must be fixed itself.
    fn count_carried_once(&mut self, round: &Round, first_carried: usize) {
        for tracked in &self.entries[first_carried..] {
            let Finding { reviewer, severity, state, .. } = &tracked.entry.finding;
            let Some(omitted) = self.omitted.get_mut(reviewer.as_str()) else { continue };
            let is_required = round.policy.reviewer(reviewer).is_none_or(Reviewer::is_required);
            let omitted_ones_block = is_required && round.policy.gate.blocks(*severity);
            if *state == State::Open && (tracked.must_be_fixed() || !omitted_ones_block) {
                omitted.remove_one(*severity);
            }
        }
    }

    fn count_unlisted(&mut self, round: &Round<'a>) {
        for earlier in &round.record.unlisted {
            let is_recounted = round.outcomes.get(&earlier.reviewer).is_some_and(Outcome::is_complete)
                && round.terms_of(&earlier.reviewer).may_close(&earlier.raised_under);
            if !is_recounted {
                self.unlisted.insert(&earlier.reviewer, earlier.clone());
            }
        }
        for reviewer in round.policy.reviewers.iter().filter(|reviewer| reviewer.is_required()) {
            let omitted = self.omitted.get(reviewer.name.as_str()).copied().unwrap_or_default();
            let blocking = omitted.each().into_iter().filter(|&(severity, _)| round.policy.gate.blocks(severity));
            let blockers: u32 = blocking.map(|(_, number)| number).sum();
            if blockers > 0 {
                let raised_under = round.terms_of(&reviewer.name);
                let fresh = Unlisted { reviewer: reviewer.name.clone(), blockers, raised_under };
                let unlisted = self.unlisted.entry(&reviewer.name).or_insert(fresh);
                unlisted.blockers = unlisted.blockers.max(blockers);
            }
        }
    }

    pub fn of_reviewer(&self, name: &str) -> impl Iterator<Item = &Tracked> {
        self.entries.iter().filter(move |tracked| tracked.entry.finding.reviewer == name)
    }

    pub fn open_counts(&self, name: &str) -> Counts {
        let mut counts = self.omitted.get(name).copied().unwrap_or_default();
        for Tracked { entry, .. } in self.of_reviewer(name) {
            counts.add(entry.finding.severity, u32::from(entry.finding.state == State::Open));
        }
        counts
    }

    /// The blockers that this reviewer can see repaired.
    pub fn to_fix(&self, name: &str) -> usize {
        let listed = self.of_reviewer(name).filter(|tracked| tracked.must_be_fixed()).count();
        listed + self.unlisted.get(name).map_or(0, |unlisted| unlisted.blockers as usize)
    }
}

impl Tracked {
    fn under_other_terms(entry: Entry) -> Self {
        // One that a comment of the base ignores held nothing before, either.
        let is_ignored = entry.finding.ignored.as_ref().is_some_and(|ignore| !ignore.added_by_change);
        Self { for_a_person: (entry.blocker && !is_ignored).then_some(Escalation::OtherTerms), entry }
    }

    pub fn must_be_fixed(&self) -> bool {
        self.entry.finding.blocking && self.for_a_person.is_none()
    }
}

/// Why the finding is over, if its absence from this outcome shows that.
fn closed_by_silence(round: &Round, finding: &Finding, outcome: &Outcome) -> Option<&'static str> {
    // A model forgets, so its silence says nothing.
    let needs_an_answer =
        finding.judgement.is_some() && round.policy.reviewer(&finding.reviewer).is_some_and(Reviewer::uses_model);
    let lists_all = outcome.is_complete() && outcome.omitted.of(finding.severity) == 0;
    if needs_an_answer || !lists_all {
        None
    } else if finding.rule == COMMAND_FAILED && outcome.findings.iter().any(|other| other.rule == COMMAND_FAILED) {
        Some("it now fails in another way")
    } else {
        Some(NO_LONGER_REPORTED)
    }
}

/// Whether the finding goes when its file leaves the change. A failed test's does not.
pub fn is_tied_to_file(entry: &Entry) -> bool {
    entry.finding.scope != FindingScope::Change && entry.content.is_some()
}

/// A reviewer states facts. Whatever it says of the fields that the gate owns is dropped here.
fn reported(round: &Round) -> Vec<Finding> {
    let of_reviewer = |reviewer: &Reviewer| {
        let findings = round.outcomes.get(&reviewer.name).map(|outcome| outcome.findings.clone());
        let name = reviewer.name.clone();
        findings.into_iter().flatten().map(move |finding| Finding {
            reviewer: name.clone(),
            state: State::Open,
            reopened_in: None,
            closure: None,
            ..finding
        })
    };
    let mut findings: Vec<_> = round.policy.reviewers.iter().flat_map(of_reviewer).collect();
    findings.sort_by_key(|finding| finding.line);
    findings
}

/// A finding of this round, which may continue an earlier one.
fn track(round: &Round, files: &HeadFiles, finding: Finding, before: Option<Entry>, ids: &mut Ids) -> Tracked {
    let is_beyond_reach = |before: &&Entry| !before.finding.is_closed_by_its_reviewer() && !round.may_close(before);
    let beyond_reach = before.as_ref().filter(is_beyond_reach).cloned();
    let mut entry = entry_for(round, files, finding, before, ids);
    match beyond_reach {
        Some(before) if before.blocker && is_milder(&entry, &before) => return Tracked::under_other_terms(before),
        // This round made a blocker of advice, and so answers for it.
        Some(before) if entry.blocker && !before.blocker => {}
        Some(before) => (entry.raised_under, entry.seen_in) = (before.raised_under, before.seen_in),
        None => {}
    }
    Tracked { for_a_person: escalation(round, &entry), entry }
}

fn is_milder(now: &Entry, before: &Entry) -> bool {
    let is_newly_ignored = now.finding.ignored.is_some() && now.finding.ignored != before.finding.ignored;
    !now.blocker || is_newly_ignored
}

fn is_blocker(round: &Round, finding: &Finding) -> bool {
    let reviewer = round.policy.reviewer(&finding.reviewer);
    let may_block = !reviewer.is_some_and(Reviewer::uses_model) || finding.ruling() == Some(Ruling::Confirmed);
    reviewer.is_none_or(Reviewer::is_required) && may_block && round.policy.gate.blocks(finding.severity)
}

fn entry_for(round: &Round, files: &HeadFiles, mut finding: Finding, before: Option<Entry>, ids: &mut Ids) -> Entry {
    let file = files.get(&finding);
    let origin = file.and_then(|file| file.old_path.clone());
    let raised_in = before.as_ref().map_or(round.number(), |before| before.raised_in);
    match before.map(|before| before.finding) {
        None => finding.id = ids.fresh(&finding, origin.as_deref()),
        Some(before) if before.state == State::Fixed => {
            (finding.id, finding.reopened_in) = (before.id, Some(round.number()));
        }
        Some(before) => {
            (finding.id, finding.reopened_in) = (before.id, before.reopened_in);
            (finding.state, finding.closure) = (before.state, before.closure);
        }
    }
    Entry {
        blocker: is_blocker(round, &finding),
        raised_under: round.terms_of(&finding.reviewer),
        content: file.and_then(|file| file.after.clone()),
        finding,
        origin,
        raised_in,
        seen_in: round.number(),
    }
}

fn escalation(round: &Round, entry: &Entry) -> Option<Escalation> {
    if !entry.blocker {
        return None;
    }
    let is_mandatory = round.policy.reviewer(&entry.finding.reviewer).is_some_and(|reviewer| reviewer.mandatory);
    match &entry.finding.ignored {
        Some(ignore) if ignore.added_by_change => Some(Escalation::IgnoredByTheChange),
        Some(_) => is_mandatory.then_some(Escalation::IgnoredThoughMandatory),
        None => entry.finding.needs_human.then_some(Escalation::AskedByItsReviewer),
    }
}

/// Works out an unfixed finding's state afresh in each round, so that a lapsed waiver reopens it.
fn decide(round: &Round, tracked: &mut Tracked) {
    if tracked.entry.finding.is_closed_by_its_reviewer() {
        return;
    }
    let waiver = round.waiver_of(&tracked.entry);
    let waiver = waiver.or_else(|| round.approval().filter(|_| tracked.for_a_person.is_some()));
    let finding = &mut tracked.entry.finding;
    let ignored = finding.ignored.clone().filter(|_| tracked.for_a_person.is_none());
    if let Some(waiver) = waiver {
        close(round, finding, waiver.state(), Some(&waiver.by), &waiver.reason);
    } else if let Some(ignore) = ignored {
        close(round, finding, State::Waived, Some("a comment in the source"), &ignore.reason);
    } else {
        (finding.state, finding.closure, finding.blocking) = (State::Open, None, tracked.entry.blocker);
    }
}

fn close(round: &Round, finding: &mut Finding, state: State, by: Option<&str>, evidence: &str) {
    let by = by.unwrap_or(&finding.reviewer).to_owned();
    let unchanged = finding.closure.as_ref().filter(|closure| finding.state == state && closure.by == by);
    let number = unchanged.map_or(round.number(), |closure| closure.round);
    finding.closure = Some(Closure { round: number, by, evidence: evidence.to_owned() });
    (finding.state, finding.blocking) = (state, false);
}
