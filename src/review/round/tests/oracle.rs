//! Knows from the files alone what is wrong, and from its own notes what people have seen. It reads no ledger.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::history::History;
use crate::review::conclusion::Conclusion;
use crate::review::finding::{Finding, State};
use crate::review::ids::FindingId;
use crate::review::policy::Reviewer;
use crate::review::verdict::Verdict;

#[derive(Default)]
pub struct Oracle {
    sights: Vec<Sight>,
    /// The files and `BAD` lines that the target's policy has blocked, and that have stood ever since.
    blocked: BTreeSet<(String, String)>,
    /// The findings that it has blocked on and not seen fixed.
    blocked_ids: BTreeSet<FindingId>,
}

/// What a person had before them when they waived.
struct Sight {
    id: FindingId,
    line: String,
    head: String,
    until: Option<Timestamp>,
}

impl Oracle {
    pub fn note_waiver(&mut self, shown: &Finding, head: String, until: Option<Timestamp>) {
        self.sights.push(Sight { id: shown.id.clone(), line: shown.message.clone(), head, until });
    }

    pub fn follow_rename(&mut self, from: &str, to: &str) {
        let staying = self.blocked.iter().filter(|(path, _)| path != to || from == to);
        let moved = |(path, line): &(String, String)| (if path == from { to } else { path }.to_owned(), line.clone());
        self.blocked = staying.map(moved).collect();
    }

    /// Panics if the round is wrong.
    pub fn judge(&mut self, history: &History, conclusion: &Conclusion) {
        let stands = |path: &String, line: &String| history.files.get(path).is_some_and(|text| text.contains(line));
        self.blocked.retain(|(path, line)| stands(path, line));
        if conclusion.verdict == Verdict::Pass {
            self.judge_pass(history);
        }
        let is_the_targets = history.terms.are_the_targets();
        for finding in &conclusion.findings {
            if finding.state == State::Fixed {
                let was_blocked = self.blocked_ids.remove(&finding.id);
                assert!(is_the_targets || !was_blocked, "a chosen base or policy closed {finding:?}");
            } else if is_the_targets && finding.blocking && has_finished(history, &finding.reviewer) {
                self.blocked_ids.insert(finding.id.clone());
                // Where the record is short of room it keeps a count, and no line.
                if finding.rule == "bad" && history.record.finding(&finding.id).is_some() {
                    self.blocked.insert((finding.file.clone().unwrap(), finding.message.clone()));
                }
            }
        }
        // An id that the record has dropped may be given out again.
        self.blocked_ids.retain(|id| history.record.finding(id).is_some());
    }

    fn judge_pass(&self, history: &History) {
        let on_this_head = || history.waivers.iter().filter(|waiver| waiver.head == Some(history.head()));
        for reviewer in &history.policy.reviewers {
            if on_this_head().any(|waiver| waiver.reviewer.as_ref() == Some(&reviewer.name)) {
                continue;
            }
            let is_idle = files_of(history, reviewer).next().is_none();
            assert!(
                is_idle || has_finished(history, &reviewer.name),
                "{} neither finished nor was excused",
                reviewer.name
            );
            for (line, times) in faults(history, reviewer) {
                assert!(self.times_seen(history, line) >= times, "nobody saw `{line}` as it is now");
            }
        }
        if on_this_head().any(|waiver| waiver.finding.is_none() && waiver.reviewer.is_none()) {
            return;
        }
        let is_reviewed = history.policy.reviewers.iter().any(|reviewer| files_of(history, reviewer).next().is_some());
        assert!(is_reviewed || history.changed().next().is_none(), "no reviewer had a file");
        for (path, line) in &self.blocked {
            assert!(self.times_seen(history, line) > 0, "the blocker `{line}` in {path} vanished");
        }
    }

    /// How many findings on such a line are waived now. A failure counts only on the head where it was seen.
    fn times_seen(&self, history: &History, line: &str) -> usize {
        let is_a_failure = line.starts_with("BROKEN") || line.starts_with("EXIT");
        let applies = |sight: &&Sight| {
            let is_in_time = sight.until.is_none_or(|until| history.now < until);
            sight.line == line && is_in_time && (!is_a_failure || sight.head == history.head())
        };
        self.sights.iter().filter(applies).map(|sight| &sight.id).collect::<BTreeSet<_>>().len()
    }
}

fn has_finished(history: &History, name: &String) -> bool {
    history.waves.concat().contains(name) && !history.failing.contains(name)
}

/// The texts that it is given. The only `paths` in these histories are `*.js`.
fn files_of<'a>(history: &'a History, reviewer: &Reviewer) -> impl Iterator<Item = &'a String> {
    let takes_all = reviewer.paths.is_empty();
    history.changed().filter(move |(path, _)| takes_all || path.ends_with(".js")).map(|(_, text)| text)
}

/// The lines that it must block, each with how often it stands.
fn faults<'a>(history: &'a History, reviewer: &Reviewer) -> BTreeMap<&'a str, usize> {
    let mut faults = BTreeMap::new();
    if reviewer.name != "blind" && history.terms.policy.is_none() {
        let lines = files_of(history, reviewer).flat_map(|text| text.lines());
        for line in lines.filter(|line| line.ends_with(['1', '2'])) {
            *faults.entry(line).or_default() += 1;
        }
    }
    faults
}
