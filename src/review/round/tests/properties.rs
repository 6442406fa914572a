//! Random histories of pushes, failures, waivers and policy edits, against a model that knows the truth.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::history::{History, reviewer};
use crate::review::conclusion::{Conclusion, ReviewerRow, Standing};
use crate::review::finding::State;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

const PATHS: [&str; 3] = ["a.js", "b.js", "c.txt"];
const NAMES: [&str; 3] = ["rules", "lint", "blind"];

#[derive(Clone, Debug)]
enum Step {
    Push(usize, Vec<&'static str>),
    Rename(usize, usize),
    Delete(usize),
    ToggleFailure(usize),
    Waive(usize, Option<i64>),
    Excuse(usize),
    Approve,
    Staff(Vec<(bool, bool, bool)>),
    Wait,
}

fn step() -> impl Strategy<Value = Step> {
    let lines = prop::collection::vec(prop::sample::select(vec!["BAD", "NIT", "BROKEN", "x", "y", "z"]), 0..6);
    prop_oneof![
        4 => (0..3usize, lines).prop_map(|(file, lines)| Step::Push(file, lines)),
        1 => (0..3usize, 0..3usize).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => (0..3usize).prop_map(Step::Delete),
        2 => (0..3usize).prop_map(Step::ToggleFailure),
        3 => (0..4usize, prop::option::of(1..3i64)).prop_map(|(index, hours)| Step::Waive(index, hours)),
        1 => (0..3usize).prop_map(Step::Excuse),
        1 => Just(Step::Approve),
        1 => prop::collection::vec(any::<(bool, bool, bool)>(), 3).prop_map(Step::Staff),
        1 => Just(Step::Wait),
    ]
}

fn apply(history: &mut History, step: Step) {
    let hours = jiff::SignedDuration::from_hours;
    match step {
        Step::Push(file, lines) => _ = history.write(PATHS[file], &lines.join("\n")),
        Step::Rename(from, to) => {
            if let Some(text) = history.files.remove(PATHS[from]) {
                history.write(PATHS[to], &text);
            }
        }
        Step::Delete(file) => _ = history.delete(PATHS[file]),
        Step::ToggleFailure(name) => history.failing = &history.failing ^ &BTreeSet::from([NAMES[name].to_owned()]),
        Step::Waive(index, lasts) => {
            let finding = history.record.findings.get(index).map(|entry| entry.finding.id.clone());
            let until = lasts.map(|lasts| history.now + hours(lasts));
            history.waivers.push(Waiver { finding, until, ..Waiver::default() });
        }
        Step::Excuse(name) => {
            let (reviewer, head) = (Some(NAMES[name].to_owned()), Some(history.head()));
            history.waivers.push(Waiver { reviewer, head, ..Waiver::default() });
        }
        Step::Approve => _ = history.approve(),
        Step::Staff(choices) => {
            history.policy.reviewers.clear();
            for (name, (present, narrow, ordered)) in NAMES.into_iter().zip(choices) {
                let mut member = reviewer(name);
                member.paths.extend(narrow.then(|| "*.js".to_owned()));
                member.after.extend(history.policy.reviewers.last().filter(|_| ordered).map(|last| last.name.clone()));
                history.policy.reviewers.extend((present || name == "blind").then_some(member));
            }
        }
        Step::Wait => history.now += hours(1),
    }
}

fn check_pass(history: &History, conclusion: &Conclusion, was_blocked: bool) {
    assert_eq!(conclusion.blocking, 0);
    let holds = |wanted: &dyn Fn(&Waiver) -> bool| history.waivers.iter().any(|w| w.holds_at(history.now) && wanted(w));
    let approved = holds(&|waiver| waiver.approves(&history.head()));
    for row in &conclusion.reviewers {
        let ran = history.waves.concat().contains(&row.name) && !history.failing.contains(&row.name);
        let excused = holds(&|waiver| waiver.excuses(&row.name, &history.head()));
        assert!(ran || excused || row.files == 0, "{} neither finished nor was excused", row.name);
    }
    for finding in history.record.findings.iter().filter(|entry| entry.blocker).map(|entry| &entry.finding) {
        let waived = holds(&|waiver| waiver.finding.as_ref() == Some(&finding.id));
        assert!(finding.state == State::Fixed || waived || approved, "{finding:?}");
    }
    // The truth, apart from the ledger: a line that blocked and still stands takes a person's decision to pass.
    let still_bad = history.files.values().any(|text| text.contains("BAD"));
    assert!(!(was_blocked && still_bad) || holds(&|_| true), "a blocker vanished");
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_history_passes_with_an_open_blocker_or_an_unfinished_reviewer(
        steps in prop::collection::vec(step(), 1..16),
        budget in prop::sample::select(vec![1_500usize, 1 << 20]),
    ) {
        let mut history = History::new(NAMES.map(reviewer).into());
        history.budget = budget;
        let mut was_blocked = false;
        for step in steps {
            let may_remove_the_line = match step {
                Step::Push(..) | Step::Delete(_) => true,
                Step::Rename(_, to) => history.files.contains_key(PATHS[to]),
                _ => false,
            };
            was_blocked &= !may_remove_the_line;
            apply(&mut history, step);
            let conclusion = history.round();
            if conclusion.verdict == Verdict::Pass {
                check_pass(&history, &conclusion, was_blocked);
            }
            let seen_now = |row: &&ReviewerRow| row.outcome == Standing::Complete;
            let lookers: HashSet<_> = conclusion.reviewers.iter().filter(seen_now).map(|row| &row.name).collect();
            was_blocked |= history.record.findings.iter().map(|entry| &entry.finding)
                .any(|finding| finding.blocking && finding.rule == "bad" && lookers.contains(&finding.reviewer));
            let ids: HashSet<_> = conclusion.findings.iter().map(|finding| &finding.id).collect();
            prop_assert_eq!(ids.len(), conclusion.findings.len());
        }
    }

    #[test]
    fn a_full_repair_always_has_a_way_to_pass(steps in prop::collection::vec(step(), 1..12)) {
        let mut history = History::new(NAMES.map(reviewer).into());
        history.budget = 1_500;
        for step in steps {
            apply(&mut history, step);
            history.round();
        }
        history.failing.clear();
        history.waivers.clear();
        PATHS.iter().for_each(|path| _ = history.write(path, "fine"));
        prop_assert_eq!(history.approve().round().verdict, Verdict::Pass);
    }
}
