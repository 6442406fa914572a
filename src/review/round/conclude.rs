//! The gate: a round's verdict, and the record that follows it.

use std::collections::BTreeSet;

use super::Round;
use super::ledger::{Escalation, Ledger, Tracked};
use crate::review::change::scope::Patterns;
use crate::review::conclusion::{Conclusion, ReviewerRow, Standing};
use crate::review::digest::digest;
use crate::review::finding::{Counts, Finding, State};
use crate::review::ids::FindingId;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::record::{PastPolicy, PastRound, Record};
use crate::review::text::{count, some_of};
use crate::review::verdict::Verdict;

const LISTED_UNCOVERED: usize = 20;

impl Round<'_> {
    /// The verdict on what is known, and the next record. A reviewer that is not settled counts as unfinished.
    pub fn conclude(&self) -> (Conclusion, Record) {
        let ledger = Ledger::of(self);
        let reviewers = self.rows(&ledger);
        let for_a_person = self.matters_for_a_person(&ledger);
        let approval = self.approval().filter(|_| !for_a_person.is_empty());

        let mut causes: Vec<(Verdict, Cause)> = Vec::new();
        causes.extend(self.must_fix(&ledger).map(|cause| (Verdict::MustFix, cause)));
        causes.extend(self.unfinished(&reviewers).into_iter().map(|cause| (Verdict::Inconclusive, cause)));
        causes
            .extend(for_a_person.into_iter().filter(|_| approval.is_none()).map(|cause| (Verdict::NeedsHuman, cause)));
        if let Some(objection) =
            self.checks.and_then(|checks| checks.objection(&self.policy.gate.require_checks, worst(&causes)))
        {
            causes.insert(0, objection);
        }

        let mut caveats = self.caveats(&ledger, &reviewers);
        caveats.extend(approval.map(|waiver| format!("This head is approved by {}: {}", waiver.by, waiver.reason)));

        let (counts, blocking) = self.totals(&ledger);
        let covered = |file| ledger.scopes.values().any(|scope| scope.covers(file));
        let conclusion = Conclusion {
            verdict: worst(&causes),
            round: self.number(),
            causes: causes.into_iter().map(|(_, cause)| cause).collect(),
            caveats,
            reviewers,
            findings: Finding::of_round(ledger.entries.iter().map(|tracked| &tracked.entry.finding), self.number()),
            counts,
            blocking,
            uncovered: self.manifest.files.iter().filter(|file| !covered(file)).map(|file| file.path.clone()).collect(),
        };
        let record = self.record_after(&conclusion, ledger);
        (conclusion, record)
    }

    fn must_fix(&self, ledger: &Ledger) -> Option<Cause> {
        let names = self.policy.reviewers.iter().map(|reviewer| reviewer.name.as_str());
        let blocked: Vec<_> = names.filter(|name| ledger.to_fix(name) > 0).collect();
        let blockers = count(blocked.iter().map(|name| ledger.to_fix(name)).sum(), "blocking finding");
        let message = format!("{blockers} from {}: repair the change, or waive with a reason.", some_of(&blocked));
        (!blocked.is_empty()).then(|| Cause::new(Reason::MustFix, message))
    }

    fn unfinished(&self, rows: &[ReviewerRow]) -> Vec<Cause> {
        let mut causes = Vec::new();
        if self.manifest.already_merged {
            let message = "The head is already in the base, so there is nothing to review. \
                           Name a head with new commits, or an older base.";
            causes.push(Cause::new(Reason::NothingToReview, message));
        }
        if rows.is_empty() {
            causes.push(Cause::new(Reason::NoReviewers, "The policy has no reviewer. Add one."));
        }
        let required = rows.iter().zip(&self.policy.reviewers).filter(|(_, reviewer)| reviewer.is_required());
        for (row, _) in required {
            let reason = match row.outcome {
                Standing::Complete | Standing::Skipped | Standing::Excused => continue,
                Standing::Partial | Standing::Failed | Standing::Held => row.reason.clone(),
                Standing::Waiting | Standing::Running => Reason::Unfinished,
            };
            causes.push(Cause::new(reason, row.name_and_message()));
        }
        causes.sort_by_key(|cause| cause.reason == Reason::Held);
        causes
    }

    /// What needs an approval of this head, whether or not it has one.
    fn matters_for_a_person(&self, ledger: &Ledger) -> Vec<Cause> {
        let unwaived: Vec<_> = (ledger.entries.iter())
            .filter(|tracked| tracked.for_a_person.is_some() && self.waiver_of(&tracked.entry).is_none())
            .collect();
        let ids = |escalation| -> Vec<String> {
            let escalated = unwaived.iter().filter(|tracked| tracked.for_a_person == Some(escalation));
            escalated.map(|tracked| tracked.entry.finding.id.to_string()).collect()
        };
        let mut orphans = ids(Escalation::NoReviewer);
        let unlisted = ledger.unlisted.iter().filter(|(name, _)| self.policy.reviewer(name).is_none());
        orphans.extend(unlisted.map(|(name, unlisted)| format!("{} from {name}", unlisted.blockers)));
        let mut policy_files = self.changed_among(&self.policy.file_patterns());
        policy_files.retain(|path| !self.own_edits.contains(path));

        let plain = |reason, what, names| cause_for_a_person(reason, what, names, None);
        let out_of_reach = |reason, what, names, escalation| {
            cause_for_a_person(reason, what, names, how_to_judge_again(&unwaived, escalation))
        };
        let protected = self.changed_among(&self.policy.gate.require_human);
        let causes = [
            plain(Reason::PolicyChanged, "The change edits the review policy", policy_files),
            plain(Reason::ProtectedPaths, "The change touches gate.requireHuman", protected),
            plain(
                Reason::BlockerIgnored,
                "The change adds a comment that ignores a blocker",
                ids(Escalation::IgnoredByTheChange),
            ),
            plain(
                Reason::BlockerIgnored,
                "A comment ignores a blocker of a mandatory reviewer",
                ids(Escalation::IgnoredThoughMandatory),
            ),
            plain(
                Reason::FindingNeedsHuman,
                "A reviewer asks for a person's judgement",
                ids(Escalation::AskedByItsReviewer),
            ),
            out_of_reach(
                Reason::ReviewerGone,
                "No reviewer is left that could see these blockers fixed",
                orphans,
                Escalation::NoReviewer,
            ),
            out_of_reach(
                Reason::RaisedUnderOtherTerms,
                "This round cannot close the blockers that another base or policy raised",
                ids(Escalation::OtherTerms),
                Escalation::OtherTerms,
            ),
            plain(Reason::NotReviewed, "No required reviewer covers any changed file", self.wholly_unreviewed(ledger)),
        ];
        causes.into_iter().flatten().collect()
    }

    fn changed_among(&self, patterns: &[String]) -> Vec<String> {
        let patterns = Patterns::new(patterns);
        let matches = |path: &&String| patterns.as_ref().map_or(true, |patterns| patterns.matches(path));
        let names =
            self.manifest.files.iter().filter_map(|file| file.old_path.iter().chain([&file.path]).find(matches));
        names.cloned().collect()
    }

    fn caveats(&self, ledger: &Ledger, rows: &[ReviewerRow]) -> Vec<String> {
        let excused = rows.iter().filter(|row| row.outcome == Standing::Excused);
        let mut caveats: Vec<_> = excused.map(ReviewerRow::excuse).collect();
        let blockers = ledger.entries.iter().filter(|tracked| tracked.entry.blocker);
        let waived: Vec<_> = blockers
            .map(|tracked| &tracked.entry.finding)
            .filter(|finding| finding.state != State::Fixed)
            .filter_map(|finding| Some(format!("{} by {}", finding.id, finding.closure.as_ref()?.by)))
            .collect();
        if !waived.is_empty() {
            caveats.push(format!("{} set aside: {}.", count(waived.len(), "blocker"), some_of(&waived)));
        }
        let is_named = |id: &&FindingId| self.waiver(|waiver| waiver.finding.as_ref() == Some(*id)).is_some();
        let blocking = ledger.entries.iter().map(|tracked| &tracked.entry.finding).filter(|finding| finding.blocking);
        let outdated: Vec<_> = blocking.map(|finding| &finding.id).filter(is_named).collect();
        if !outdated.is_empty() {
            caveats.push(format!("The waiver of {} was for another head or another failure.", some_of(&outdated)));
        }
        caveats.extend(self.not_checked(ledger, rows));
        caveats
    }

    fn record_after(&self, conclusion: &Conclusion, ledger: Ledger) -> Record {
        let policy = digest(self.policy, 16);
        let mut policies = self.record.policies.clone();
        if policies.iter().all(|known| known.digest != policy) {
            policies.push(PastPolicy::new(policy.clone(), self.policy.clone()));
        }
        let round = PastRound {
            number: conclusion.round,
            run: self.run.to_owned(),
            at: self.now,
            commits: self.manifest.commits.clone(),
            head: self.manifest.head.clone(),
            policy,
            asked: None,
            verdict: conclusion.verdict,
            causes: conclusion.causes.clone(),
            caveats: conclusion.caveats.clone(),
            reviewers: conclusion.reviewers.clone(),
            files: u32::try_from(self.manifest.files.len()).unwrap_or(u32::MAX),
            size: self.manifest.size,
            blocking: conclusion.blocking,
            uncovered: conclusion.uncovered.iter().take(LISTED_UNCOVERED).cloned().collect(),
        };
        let unlisted = ledger.unlisted.into_values().collect();
        let mut findings: Vec<_> = ledger.entries.into_iter().map(|tracked| tracked.entry).collect();
        // A waived blocker can come back, so it outlasts open advice when the record is short of room.
        findings.sort_by(|a, b| {
            let spent = [a, b].map(|entry| !entry.blocker || entry.finding.state == State::Fixed);
            spent[0].cmp(&spent[1]).then_with(|| a.finding.worst_first(&b.finding))
        });
        Record {
            rounds: self.record.rounds.iter().cloned().chain([round]).collect(),
            policies,
            findings,
            unlisted,
            read: self.read_after(),
        }
    }

    fn totals(&self, ledger: &Ledger) -> (Counts, u32) {
        let mut counts = Counts::default();
        for (severity, number) in ledger.omitted.values().flat_map(|omitted| omitted.each()) {
            counts.add(severity, number);
        }
        let approved_away = |name: &str| self.policy.reviewer(name).is_none() && self.approval().is_some();
        let mut blocking = ledger
            .unlisted
            .iter()
            .filter(|(name, _)| !approved_away(name))
            .map(|(_, unlisted)| unlisted.blockers)
            .sum();
        for finding in ledger.entries.iter().map(|tracked| &tracked.entry.finding) {
            counts.add(finding.severity, u32::from(finding.state == State::Open));
            blocking += u32::from(finding.blocking);
        }
        (counts, blocking)
    }
}

fn worst(causes: &[(Verdict, Cause)]) -> Verdict {
    causes.iter().map(|&(verdict, _)| verdict).max().unwrap_or(Verdict::Pass)
}

/// `None` if there is nothing to name.
fn cause_for_a_person(reason: Reason, what: &str, names: Vec<String>, other_way: Option<String>) -> Option<Cause> {
    let ways = match other_way {
        Some(other_way) => format!("{other_way} Otherwise a person"),
        None => "A person".to_owned(),
    };
    let message = format!("{what} ({}). {ways} must approve this head.", some_of(&names));
    (!names.is_empty()).then(|| Cause::new(reason, message))
}

fn how_to_judge_again(unwaived: &[&Tracked], escalation: Escalation) -> Option<String> {
    let escalated = unwaived.iter().filter(|tracked| tracked.for_a_person == Some(escalation));
    let terms = escalated.map(|tracked| &tracked.entry.raised_under);
    // The target's own policy cannot bring back a reviewer that it has dropped.
    let helpful = terms.filter(|terms| escalation == Escalation::OtherTerms || !terms.are_the_targets());
    let ways = Vec::from_iter(helpful.map(ToString::to_string).collect::<BTreeSet<_>>());
    (!ways.is_empty()).then(|| format!("To have them judged again, review with {}.", some_of(&ways)))
}
