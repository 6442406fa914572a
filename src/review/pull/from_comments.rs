//! Decisions where nothing is stored between rounds, as in a CI job: each round reads them from the comments anew.
//!
//! A comment names no commit and no failure. So the summary's marker says since when it has shown this head, and each
//! failure that is open on it. Only a later comment can be about one of them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::markers::Markers;
use super::meaning::{Action, CommandRefusal, GivenCommand, ShownHead, Situation};
use super::{Comment, ForgeKind, Pull};
use crate::review::digest::digest;
use crate::review::record::Record;
use crate::review::waiver::Waiver;

const SUMMARY: &str = "summary";
/// The marker must fit in the start of a comment. A failure beyond these can be waived once others are fixed.
const MARKED_FAILURES: usize = 100;

/// By the key of a head or a failure.
pub struct ShownSince(BTreeMap<String, Timestamp>);

pub fn summary<'a>(comments: &'a [Comment], markers: Markers) -> Option<&'a Comment> {
    comments.iter().find(|comment| markers.in_comment(comment, &[SUMMARY]).is_some())
}

fn head_key(pull: &Pull) -> String {
    digest(&(&pull.head.commit, &pull.base), 16).into()
}

/// `None` for a finding whose id alone says what was seen.
fn failure_key(aimed: &Waiver) -> Option<String> {
    aimed.seen.as_ref().map(|seen| digest(&(&aimed.finding, seen, &aimed.head), 16).into())
}

/// What a waiver of this finding would be for, after the last round.
fn key_of_finding(id: &str, ledger: &Record) -> Option<String> {
    let waiver = Waiver { finding: Some(id.into()), ..Waiver::default() };
    failure_key(&waiver.aimed_at(ledger, ledger.rounds.last()?).ok()?)
}

impl ShownSince {
    /// A key with no time was first shown by the comment's last edit, whose time only the forge knew.
    pub fn read(comments: &[Comment], markers: Markers) -> Self {
        let Some(comment) = summary(comments, markers) else { return Self(BTreeMap::new()) };
        let entry = |word: &str| match word.split_once('@') {
            Some((key, time)) => Some((key.to_owned(), Timestamp::from_millisecond(time.parse().ok()?).ok()?)),
            None => Some((word.to_owned(), comment.updated_at)),
        };
        Self(markers.in_comment(comment, &[SUMMARY]).into_iter().flatten().filter_map(entry).collect())
    }

    /// The words of the marker for the summary of this round.
    pub fn marker_after(&self, pull: &Pull, ledger: &Record) -> Vec<String> {
        let blockers = ledger.findings.iter().filter(|entry| entry.blocker);
        let failures = blockers.filter_map(|entry| key_of_finding(&entry.finding.id, ledger)).take(MARKED_FAILURES);
        let word = |key: String| match self.0.get(&key) {
            Some(since) => format!("{key}@{}", since.as_millisecond()),
            None => key,
        };
        [SUMMARY.to_owned(), word(head_key(pull))].into_iter().chain(failures.map(word)).collect()
    }

    fn of<'a>(&self, key: &str, pull: &'a Pull) -> Option<ShownHead<'a>> {
        Some(ShownHead { head: &pull.head.commit, since: *self.0.get(key)? })
    }
}

/// What the commands of people with write access come to.
pub struct Decisions<'a> {
    pull: &'a Pull,
    shown: &'a ShownSince,
    /// Who approves this head.
    pub approvers: Vec<String>,
    /// With why each has covered nothing so far.
    waivers: Vec<(GivenCommand<'a>, Waiver, CommandRefusal)>,
    refused: Vec<(&'a str, CommandRefusal)>,
}

impl<'a> Decisions<'a> {
    pub fn new(
        forge: ForgeKind,
        pull: &'a Pull,
        authors_may_decide: bool,
        shown: &'a ShownSince,
        commands: Vec<GivenCommand<'a>>,
    ) -> Self {
        let situation = Situation {
            forge,
            pull,
            authors_may_decide,
            shown: shown.of(&head_key(pull), pull),
            round_head: &pull.head.commit,
            is_round_running: false,
            awaits_release: false,
            seen: None,
        };
        let mut decisions = Self { pull, shown, approvers: vec![], waivers: vec![], refused: vec![] };
        for given in commands {
            match given.meaning(&situation) {
                Ok(Action::Approve) => decisions.approvers.push(given.by.to_owned()),
                Ok(Action::Waive(waiver)) => decisions.waivers.push((given, waiver, CommandRefusal::NoRound)),
                Ok(_) => {}
                Err(refusal) => decisions.refused.push((given.by, refusal)),
            }
        }
        decisions
    }

    /// The waivers that name a finding of this ledger. Each is given out once.
    pub fn take_waivers(&mut self, ledger: &Record) -> Vec<Waiver> {
        let mut taken = Vec::new();
        for (given, waiver, _) in std::mem::take(&mut self.waivers) {
            match self.aim(&given, &waiver, ledger) {
                Ok(aimed) => taken.push(aimed),
                Err(refusal) => self.waivers.push((given, waiver, refusal)),
            }
        }
        taken
    }

    fn aim(&self, given: &GivenCommand, waiver: &Waiver, ledger: &Record) -> Result<Waiver, CommandRefusal> {
        let id = waiver.finding.as_deref().unwrap_or_default();
        // The start of an id could come to mean a finding that nobody has seen.
        if ledger.entry(id).is_none() {
            return Err(CommandRefusal::Finding(format!("no finding of this head has `{id}` as its whole id")));
        }
        let shown = key_of_finding(id, ledger).and_then(|key| self.shown.of(&key, self.pull));
        given.aim(waiver.clone(), ledger, shown)
    }

    /// Who gave a command that did nothing, and why.
    pub fn refusals(&self) -> impl Iterator<Item = (&str, &CommandRefusal)> {
        let unaimed = self.waivers.iter().map(|(given, _, refusal)| (given.by, refusal));
        self.refused.iter().map(|(by, refusal)| (*by, refusal)).chain(unaimed)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Head;
    use super::super::samples::*;
    use super::*;
    use crate::review::finding::{Finding, FindingScope};

    fn failure(message: &str) -> Record {
        ledger_with(Finding {
            scope: FindingScope::Change,
            file: None,
            line: None,
            message: message.into(),
            ..finding_on(1)
        })
    }

    /// The summary as a job that ends at this second leaves it.
    fn summary_at(second: i64, earlier: Option<Comment>, pull: &Pull, ledger: &Record) -> Comment {
        let words = ShownSince::read(earlier.as_slice(), MARKERS).marker_after(pull, ledger);
        comment(second, "gate", &MARKERS.mark(&words.iter().map(String::as_str).collect::<Vec<_>>(), "Text"))
    }

    /// Whether the command, written at this second, counts on the head for this ledger.
    fn counts(command: &str, second: i64, summary: &Comment, ledger: &Record) -> bool {
        let (pull, shown) = (pull(), ShownSince::read(std::slice::from_ref(summary), MARKERS));
        let comment = comment(second, "ann", &format!("/reviewrun {command}"));
        let mut decisions =
            Decisions::new(ForgeKind::GitHub, &pull, false, &shown, Vec::from_iter(GivenCommand::in_comment(&comment)));
        let taken = decisions.take_waivers(ledger).len() + decisions.approvers.len();
        assert_eq!(taken + decisions.refusals().count(), 1);
        assert!(decisions.take_waivers(ledger).is_empty());
        taken == 1
    }

    #[test]
    fn a_command_counts_from_the_moment_that_its_subject_was_first_shown() {
        let (rounding, clash, on_a_line) = (failure("rounding"), failure("clash"), ledger_with(finding_on(1)));
        let older = Pull { head: Head { commit: OLD_HEAD.into(), ..pull().head }, ..pull() };
        let first = summary_at(10, None, &pull(), &rounding);
        let rerun = summary_at(30, Some(summary_at(20, Some(first.clone()), &pull(), &rounding)), &pull(), &rounding);
        let other_failure = summary_at(20, Some(first.clone()), &pull(), &clash);
        let of_older_head = summary_at(10, None, &older, &rounding);
        let after_a_push = summary_at(20, Some(of_older_head.clone()), &pull(), &rounding);
        let of_other_base = summary_at(10, None, &Pull { base: "lax".into(), ..pull() }, &rounding);

        let waive = "waive 0a0a0a0a0a0a why";
        let cases = [
            ("after the summary", "approve", 15, &first, &rounding, true),
            ("before it", "approve", 5, &first, &rounding, false),
            ("the job has run twice since", "approve", 15, &rerun, &rounding, true),
            ("the summary is of an older head", "approve", 15, &of_older_head, &rounding, false),
            ("it was, when this was written", "approve", 15, &after_a_push, &rounding, false),
            ("the summary is against another base", "approve", 15, &of_other_base, &rounding, false),
            ("the failure that was shown", waive, 15, &rerun, &rounding, true),
            ("it fails in another way now", waive, 15, &first, &clash, false),
            ("and that was shown only later", waive, 15, &other_failure, &clash, false),
            ("a line's id says it all", waive, 5, &of_older_head, &on_a_line, true),
            ("but only the whole id", "waive 0a0a why", 15, &first, &on_a_line, false),
        ];
        for (name, command, second, summary, ledger, expected) in cases {
            assert_eq!(counts(command, second, summary, ledger), expected, "{name}");
        }
    }
}
