//! A round under a chosen base or policy closes nothing that another raised.

use super::history::{History, make_lax, reviewer};
use super::{blocked, states};
use crate::review::finding::State;
use crate::review::record::terms::Terms;
use crate::review::verdict::Verdict::{MustFix, NeedsHuman, Pass};

fn policy(name: &str) -> Terms {
    Terms { base: None, policy: Some(name.into()) }
}

#[test]
fn neither_a_lax_policy_nor_a_near_base_is_a_repair() {
    let lax = |history: &mut History| {
        history.terms = policy("lax");
        make_lax(&mut history.policy.reviewers[0]);
    };
    let near = |history: &mut History| {
        history.terms.base = Some("near".into());
        history.in_base = Some("a.js".into());
    };
    for choose in [lax, near] {
        let (mut history, _) = blocked();
        choose(history.write("b.js", "more"));
        for _ in 0..2 {
            let round = history.round();
            assert_eq!((round.verdict, states(&round)), (NeedsHuman, vec![State::Open]));
            assert!(round.causes[0].message.contains("review with the target branch's committed policy"));
        }
    }
}

#[test]
fn reporting_a_blocker_again_gives_no_right_to_close_it() {
    let (mut history, _) = blocked();
    history.terms = policy("mine");
    history.policy.reviewers[0].timeout = Some("1m".into());
    assert_eq!(history.round().verdict, MustFix);
    assert_eq!(history.write("a.js", "fine").round().verdict, NeedsHuman);
}

#[test]
fn the_same_choice_and_the_targets_policy_can_close_a_blocker_and_no_third() {
    for (closer, expected) in [(policy("strict"), Pass), (Terms::default(), Pass), (policy("third"), NeedsHuman)] {
        let mut history = History::new(vec![reviewer("rules")]);
        history.terms = policy("strict");
        assert_eq!(history.write("a.js", "BAD").round().verdict, MustFix);
        history.terms = closer;
        history.policy.reviewers[0].timeout = Some("1m".into());
        assert_eq!(history.write("a.js", "fine").round().verdict, expected, "{}", history.terms);
    }
}

#[test]
fn a_chosen_policy_that_keeps_the_reviewer_and_the_gate_sees_a_repair() {
    let (mut history, _) = blocked();
    history.terms = policy("wider");
    history.policy.reviewers.push(reviewer("more"));
    assert_eq!(history.write("a.js", "fine").round().verdict, Pass);
}

#[test]
fn a_lax_policy_does_not_clear_the_blockers_that_are_only_counted() {
    let mut history = History::new(vec![reviewer("rules")]);
    history.budget = 2_000;
    history.write("a.js", &"BAD\n".repeat(50)).round();
    history.terms = policy("lax");
    make_lax(&mut history.policy.reviewers[0]);
    assert_eq!(history.approve().round().verdict, MustFix);
}
