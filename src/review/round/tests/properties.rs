//! Random histories of pushes, failures, waivers and policy edits, against a model that knows the truth.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::history::{History, make_lax, reviewer};
use super::oracle::Oracle;
use crate::review::record::terms::Terms;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

const PATHS: [&str; 3] = ["a.js", "b.js", "c.txt"];
const LINES: [&str; 12] =
    ["BAD 1", "BAD 2", "NIT", "BROKEN 1", "BROKEN 2", "EXIT 1", "EXIT 2", "DIFFERS 1", "DIFFERS 2", "x", "y", "z"];
const NAMES: [&str; 3] = ["rules", "lint", "blind"];

#[derive(Clone, Debug)]
enum Step {
    Push(usize, Vec<&'static str>),
    Rename(usize, usize),
    Delete(usize),
    ToggleFailure(usize),
    /// Gives the lines of one kind the other number, as when a test goes on to fail in another way.
    Vary(&'static str),
    /// Each blocker but the one at `except`.
    Waive {
        except: usize,
        hours: Option<i64>,
        by_id_alone: bool,
    },
    LaxPolicy,
    NearBase(usize),
    Excuse(usize),
    Approve,
    Staff(Vec<(bool, bool, bool)>),
    Wait,
}

fn step() -> impl Strategy<Value = Step> {
    let lines = prop::collection::vec(prop::sample::select(LINES.to_vec()), 0..4);
    prop_oneof![
        4 => (0..3usize, lines).prop_map(|(file, lines)| Step::Push(file, lines)),
        1 => (0..3usize, 0..3usize).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => (0..3usize).prop_map(Step::Delete),
        1 => (0..3usize).prop_map(Step::ToggleFailure),
        4 => prop::sample::select(vec!["BAD", "BROKEN", "EXIT", "DIFFERS"]).prop_map(Step::Vary),
        4 => (0..8usize, prop::option::of(1..3i64), any::<bool>())
            .prop_map(|(except, hours, by_id_alone)| Step::Waive { except, hours, by_id_alone }),
        1 => Just(Step::LaxPolicy),
        1 => (0..3usize).prop_map(Step::NearBase),
        1 => (0..3usize).prop_map(Step::Excuse),
        1 => Just(Step::Approve),
        1 => prop::collection::vec(any::<(bool, bool, bool)>(), 3).prop_map(Step::Staff),
        1 => Just(Step::Wait),
    ]
}

/// Takes the step, makes a round, and has the oracle judge it.
fn play(history: &mut History, oracle: &mut Oracle, step: Step) {
    let is_for_one_round = matches!(step, Step::LaxPolicy | Step::NearBase(_));
    let policy = history.policy.clone();
    apply(history, oracle, step);
    let conclusion = history.round();
    oracle.judge(history, &conclusion);
    let ids: HashSet<_> = conclusion.findings.iter().map(|finding| &finding.id).collect();
    assert_eq!(ids.len(), conclusion.findings.len());
    if is_for_one_round {
        (history.policy, history.terms, history.in_base) = (policy, Terms::default(), None);
    }
}

fn apply(history: &mut History, oracle: &mut Oracle, step: Step) {
    let hours = jiff::SignedDuration::from_hours;
    match step {
        Step::Push(file, lines) => _ = history.write(PATHS[file], &lines.join("\n")),
        Step::Rename(from, to) => {
            if let Some(text) = history.files.remove(PATHS[from]) {
                history.write(PATHS[to], &text);
                oracle.follow_rename(PATHS[from], PATHS[to]);
            }
        }
        Step::Delete(file) => _ = history.delete(PATHS[file]),
        Step::ToggleFailure(name) => history.failing = &history.failing ^ &BTreeSet::from([NAMES[name].to_owned()]),
        Step::Vary(kind) => {
            let [one, two] = [1, 2].map(|number| format!("{kind} {number}"));
            for text in history.files.values_mut() {
                *text = text.replace(&one, "\0").replace(&two, &one).replace('\0', &two);
            }
        }
        Step::Waive { except, hours: lasts, by_id_alone } => {
            let until = lasts.map(|lasts| history.now + hours(lasts));
            let findings = history.record.findings.iter().map(|entry| entry.finding.clone());
            let blockers: Vec<_> = findings.filter(|finding| finding.blocking).collect();
            for (_, finding) in blockers.iter().enumerate().filter(|(index, _)| *index != except) {
                match by_id_alone {
                    true => history.waive_by_id_alone(&finding.id),
                    false => history.waive(&finding.id),
                };
                history.waivers.last_mut().unwrap().until = until;
                oracle.note_waiver(finding, history.head(), until);
            }
        }
        Step::LaxPolicy => {
            history.terms.policy = Some("--policy lax.yaml".into());
            history.policy.reviewers.iter_mut().for_each(make_lax);
        }
        Step::NearBase(file) => {
            history.terms.base = Some("near".into());
            history.in_base = Some(PATHS[file].into());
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

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_history_passes_with_a_fault_that_nobody_saw_or_an_unfinished_reviewer(
        first in prop::sample::select(LINES.to_vec()),
        steps in prop::collection::vec(step(), 1..16),
        budget in prop::sample::select(vec![1_500usize, 1 << 20, 1 << 20]),
    ) {
        let mut history = History::new(NAMES.map(reviewer).into());
        history.budget = budget;
        let mut oracle = Oracle::default();
        // One fault alone is soon waived, so that many histories come near a Pass.
        play(&mut history, &mut oracle, Step::Push(0, vec![first]));
        for step in steps {
            play(&mut history, &mut oracle, step);
        }
    }

    #[test]
    fn a_full_repair_always_has_a_way_to_pass(steps in prop::collection::vec(step(), 1..12)) {
        let mut history = History::new(NAMES.map(reviewer).into());
        history.budget = 1_500;
        let mut oracle = Oracle::default();
        for step in steps {
            play(&mut history, &mut oracle, step);
        }
        history.failing.clear();
        history.waivers.clear();
        PATHS.iter().for_each(|path| _ = history.write(path, "fine"));
        prop_assert_eq!(history.approve().round().verdict, Verdict::Pass);
    }
}
