//! A waiver covers what the person saw, on its own change and in a merge queue.

use super::history::{History, reviewer};
use crate::review::reason::Reason;
use crate::review::verdict::Verdict::{self, Inconclusive, MustFix, Pass};
use crate::review::waiver::Waiver;

/// A change whose one finding, on `line`, is waived.
fn waived(line: &str, waive: for<'a> fn(&'a mut History, &str) -> &'a mut History) -> History {
    let mut history = History::new(vec![reviewer("tests")]);
    let id = history.write("a.js", line).round().findings.remove(0).id;
    let round = waive(&mut history, &id).round();
    assert_eq!((round.verdict, &*round.reviewers[0].message), (Pass, "1 finding set aside in 1 file"), "{line}");
    history
}

#[test]
fn a_waiver_outlasts_an_edit_only_as_far_as_it_reaches() {
    let cases = [
        ("a line, after an edit elsewhere", "BAD 1", "BAD 1\nmore", Pass),
        ("a line, once it is edited", "BAD 1", "BAD 2", MustFix),
        ("a difference, after an edit elsewhere", "DIFFERS 1", "DIFFERS 1\nmore", Pass),
        ("another difference in that function", "DIFFERS 1", "DIFFERS 2", MustFix),
        ("a test's failure, on another head", "BROKEN 1", "BROKEN 1\nmore", MustFix),
        ("a command's failure, on another head", "EXIT 1", "EXIT 1\nmore", MustFix),
        ("another failure of the command", "EXIT 1", "EXIT 2", MustFix),
    ];
    for (name, seen, later, expected) in cases {
        assert_eq!(waived(seen, History::waive).write("a.js", later).round().verdict, expected, "{name}");
    }
}

#[test]
fn a_waiver_that_names_only_an_id_reaches_another_head_only_for_a_line() {
    for (line, expected) in [("BAD 1", Pass), ("DIFFERS 1", MustFix), ("BROKEN 1", MustFix), ("EXIT 1", MustFix)] {
        let mut history = waived(line, History::waive_by_id_alone);
        history.write("b.js", "more").round();
        let round = history.round();
        assert_eq!(round.verdict, expected, "{line}");
        assert_eq!(round.caveats.iter().any(|caveat| caveat.contains("another head")), expected == MustFix, "{line}");
    }
}

/// A group of the change and another, in which `a.js` comes to hold `text`.
fn group_of(change: &History, text: &str) -> History {
    let mut group = History::new(change.policy.reviewers.clone());
    let head = group.write("a.js", text).write("other.js", "more").head();
    let carried = change.waivers.iter().filter_map(|waiver| waiver.for_group(&change.head(), &change.record, &head));
    group.waivers = carried.collect();
    group
}

#[test]
fn a_group_takes_a_waiver_for_its_line_or_for_the_very_same_failure() {
    let verdict = |seen, in_group| -> Verdict { group_of(&waived(seen, History::waive), in_group).round().verdict };
    for kind in [["BAD 1", "BAD 2"], ["DIFFERS 1", "DIFFERS 2"], ["BROKEN 1", "BROKEN 2"], ["EXIT 1", "EXIT 2"]] {
        assert_eq!([verdict(kind[0], kind[0]), verdict(kind[0], kind[1])], [Pass, MustFix], "{kind:?}");
    }
}

#[test]
fn a_group_takes_no_waiver_that_has_stopped_covering_its_own_change() {
    for line in ["BAD 1", "EXIT 1"] {
        let mut change = waived(line, History::waive);
        change.write("a.js", "repaired").round();
        assert_eq!(group_of(&change, line).round().verdict, MustFix, "{line}");
    }
}

#[test]
fn in_a_group_an_excused_reviewer_runs_and_is_excused_for_the_same_cause_only() {
    let mut change = History::new(vec![reviewer("tests")]);
    change.failing.insert("tests".into());
    change.write("a.js", "fine").round();
    change.waivers.push(Waiver { reviewer: Some("tests".into()), head: Some(change.head()), ..Waiver::default() });
    assert_eq!(change.round().verdict, Pass);

    assert_eq!(group_of(&change, "EXIT 1").round().verdict, MustFix);
    let verdict_when_it_crashes = |change: &History| {
        let mut group = group_of(change, "fine");
        group.failing.insert("tests".into());
        group.round().verdict
    };
    assert_eq!(verdict_when_it_crashes(&change), Pass);
    change.record.rounds[0].reviewers[0].reason = Reason::TimedOut;
    assert_eq!(verdict_when_it_crashes(&change), Inconclusive);
}
