//! The gate and the ledger, played through histories of one change.

mod history;
mod oracle;
mod properties;
mod terms;
mod waivers;

use self::history::{History, reviewer};
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::finding::{Severity, State};
use crate::review::ids::FindingId;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::review::verdict::Verdict::{Inconclusive, MustFix, NeedsHuman, Pass};
use crate::review::waiver::{Disposition, Waiver};

fn states(conclusion: &Conclusion) -> Vec<State> {
    conclusion.findings.iter().map(|finding| finding.state).collect()
}

fn standings(conclusion: &Conclusion) -> Vec<Standing> {
    conclusion.reviewers.iter().map(|row| row.outcome).collect()
}

fn blocked() -> (History, FindingId) {
    let mut history = History::new(vec![reviewer("rules")]);
    let first = history.write("a.js", "one\nBAD\ntwo").round();
    assert_eq!(first.verdict, MustFix);
    (history, first.findings[0].id.clone())
}

#[test]
fn a_repair_closes_the_finding_and_a_relapse_reopens_it() {
    let (mut history, id) = blocked();
    let repaired = history.write("a.js", "one\ntwo").round();
    assert_eq!((repaired.verdict, states(&repaired)), (Pass, vec![State::Fixed]));
    assert_eq!(history.round().findings, vec![], "a closure is shown once");
    let relapsed = history.write("a.js", "BAD").round();
    assert_eq!((relapsed.verdict, &relapsed.findings[0].id, relapsed.findings[0].reopened_in), (MustFix, &id, Some(4)));
}

#[test]
fn an_id_survives_moved_lines_indentation_and_renames() {
    let (mut history, id) = blocked();
    assert_eq!(history.write("a.js", "zero\none\n  BAD\r\nthree").round().findings[0].id, id);
    let renamed = history.delete("a.js").write("b.js", "other\nBAD").round();
    assert_eq!((renamed.findings.len(), &renamed.findings[0].id), (1, &id));
    assert_eq!(renamed.findings[0].location().unwrap(), "b.js:2");
}

#[test]
fn a_blocker_outlasts_a_reviewer_that_fails_or_is_left_out() {
    let (mut history, _) = blocked();
    history.policy.reviewers.push(reviewer("other"));
    history.write("a.js", "repaired, but nobody looked");
    history.failing.insert("rules".into());
    assert_eq!(history.round().verdict, MustFix);
    history.failing.clear();
    history.only = vec!["other".into()];
    assert_eq!(history.round().verdict, MustFix);
}

#[test]
fn a_blocker_whose_reviewer_is_gone_needs_an_approval_of_each_head() {
    let (mut history, _) = blocked();
    history.policy.reviewers = vec![reviewer("blind")];
    assert_eq!(history.round().verdict, NeedsHuman);
    let approved = history.approve().round();
    assert_eq!((approved.verdict, approved.blocking), (Pass, 0));
    assert!(approved.caveats.iter().any(|caveat| caveat.contains("approved by lead")));
    assert_eq!(history.write("b.js", "more").round().verdict, NeedsHuman);
}

#[test]
fn a_comment_at_the_base_sets_aside_no_blocker_of_a_mandatory_reviewer() {
    let mut history = History::new(vec![reviewer("rules")]);
    assert_eq!(history.write("a.js", "BAD ignored at the base").round().verdict, Pass);
    history.policy.reviewers[0].mandatory = true;
    assert_eq!(history.round().verdict, NeedsHuman);
    assert_eq!(history.approve().round().verdict, Pass);
}

#[test]
fn a_renamed_reviewer_takes_over_its_findings() {
    let (mut history, id) = blocked();
    history.policy.reviewers = vec![reviewer("lint")];
    let round = history.round();
    assert_eq!((round.verdict, round.findings.len(), &round.findings[0].id), (MustFix, 1, &id));
}

#[test]
fn moving_a_file_out_of_its_reviewers_paths_hides_nothing() {
    let (mut history, _) = blocked();
    history.policy.reviewers[0].paths = vec!["*.js".into()];
    let moved = history.delete("a.js").write("a.txt", "edited\nBAD").round();
    assert_eq!((moved.verdict, standings(&moved)), (NeedsHuman, vec![Standing::Skipped]));
    assert_eq!(moved.uncovered, ["a.txt"]);
}

#[test]
fn deleting_the_file_closes_its_finding_with_no_reviewer() {
    let (mut history, _) = blocked();
    history.policy.reviewers[0].paths = vec!["*.js".into()];
    history.policy.reviewers.push(reviewer("blind"));
    let deleted = history.delete("a.js").write("notes.md", "text").round();
    assert_eq!((deleted.verdict, states(&deleted)), (Pass, vec![State::Fixed]));
}

#[test]
fn a_failed_test_is_run_again_even_if_its_paths_left_the_change() {
    let mut history = History::new(vec![reviewer("tests")]);
    history.policy.reviewers[0].paths = vec!["*.js".into()];
    history.policy.gate.ignore_paths = vec!["*.md".into()];
    assert_eq!(history.write("a.js", "BROKEN").round().verdict, MustFix);
    let reverted = history.delete("a.js").write("notes.md", "text").round();
    assert_eq!((reverted.verdict, standings(&reverted)), (Pass, vec![Standing::Complete]));
}

#[test]
fn like_lines_are_two_findings_and_a_waiver_stays_on_its_own() {
    let mut history = History::new(vec![reviewer("rules")]);
    let first = history.write("a.js", "a\nBAD\nb\nc\nBAD\nd").round();
    let (upper, lower) = (first.findings[0].id.clone(), first.findings[1].id.clone());
    assert_ne!(upper, lower);
    assert_eq!(history.waive(&upper).round().blocking, 1);
    let last = history.write("a.js", "x\nBAD\ny").round();
    assert_eq!((last.verdict, &last.findings[0].id), (MustFix, &lower));
}

#[test]
fn a_waiver_sets_a_state_until_it_lapses() {
    for (disposition, state) in [
        (Disposition::AcceptedRisk, State::Waived),
        (Disposition::FalsePositive, State::Refuted),
        (Disposition::Deferred, State::Deferred),
    ] {
        let (mut history, id) = blocked();
        history.waive(&id);
        history.waivers[0].disposition = Some(disposition);
        history.waivers[0].until = Some(history.now + jiff::SignedDuration::from_hours(1));
        let waived = history.round();
        assert_eq!((waived.verdict, states(&waived)), (Pass, vec![state]));
        history.now += jiff::SignedDuration::from_hours(1);
        history.failing.insert("rules".into());
        assert_eq!(history.round().verdict, MustFix);
    }
}

#[test]
fn an_excuse_holds_for_one_head_and_is_shown() {
    let mut history = History::new(vec![reviewer("rules")]);
    history.failing.insert("rules".into());
    assert_eq!(history.write("a.js", "fine").round().verdict, Inconclusive);
    assert_eq!(history.approve().round().verdict, Inconclusive, "an approval excuses nobody");
    history.waivers.push(Waiver { reviewer: Some("rules".into()), ..history.waivers[0].clone() });
    let excused = history.round();
    assert_eq!((excused.verdict, excused.caveats.len()), (Pass, 1));
    assert_eq!(history.write("a.js", "finer").round().verdict, Inconclusive);
}

#[test]
fn after_holds_a_reviewer_back_and_advice_does_not() {
    let mut history = History::new(vec![reviewer("late"), reviewer("rules")]);
    history.policy.reviewers[0].after = vec!["rules".into()];
    let held = history.write("a.js", "BAD").round();
    assert_eq!((held.verdict, standings(&held)), (MustFix, vec![Standing::Held, Standing::Complete]));

    let mut history = History::new(history.policy.reviewers);
    history.policy.reviewers[0].name = "blind".into();
    history.policy.reviewers[1].required = Some(false);
    assert_eq!(history.write("a.js", "BAD").round().verdict, Pass);
    history.failing.insert("rules".into());
    let failed = history.round();
    assert_eq!((failed.verdict, standings(&failed)), (Pass, vec![Standing::Complete, Standing::Failed]));
}

#[test]
fn reviewers_with_open_blockers_go_first() {
    let mut history = History::new(vec![reviewer("blind"), reviewer("rules")]);
    history.write("a.js", "BAD").round();
    assert_eq!(history.waves, [vec!["blind", "rules"]]);
    history.write("a.js", "fine").round();
    assert_eq!(history.waves, [["rules"], ["blind"]]);
}

#[test]
fn one_critical_finding_behind_thousands_of_minor_ones_blocks() {
    let mut history = History::new(vec![reviewer("rules")]);
    history.budget = 20_000;
    let round = history.write("a.js", &format!("{}BAD", "NIT\n".repeat(5000))).round();
    assert_eq!((round.verdict, round.counts.info, round.findings[0].severity), (MustFix, 5000, Severity::Critical));
    assert!(serde_json::to_vec(&history.record).unwrap().len() < 20_000);
    assert_eq!(history.round().counts.info, 5000);
}

#[test]
fn blockers_that_storage_had_no_room_for_still_block() {
    let mut history = History::new(vec![reviewer("rules")]);
    history.budget = 2_000;
    let first = history.write("a.js", &"BAD\n".repeat(50)).round();
    assert_eq!(first.blocking, 50);
    first.findings.iter().for_each(|finding| _ = history.waive(&finding.id));
    history.failing.insert("rules".into());
    assert_eq!(history.round().verdict, MustFix);
    history.failing.clear();
    assert_eq!(history.write("a.js", "fine").round().verdict, Pass);
}

#[test]
fn a_waived_finding_does_not_stand_in_for_an_omitted_blocker() {
    let (mut history, id) = blocked();
    history.budget = 2_000;
    let round = history.waive(&id).write("a.js", "fine").write("b.js", &"BAD\n".repeat(50)).round();
    assert_eq!(round.blocking, 50);
}

#[test]
fn an_ignored_blocker_behind_much_advice_still_reaches_a_person() {
    let (mut history, id) = blocked();
    history.budget = 2_000;
    history.waive(&id).write("a.js", &format!("{}BAD ignore", "NIT\n".repeat(50)));
    assert_eq!(history.round().verdict, NeedsHuman);
    assert_eq!(history.approve().round().verdict, Pass);
}

#[test]
fn some_changes_need_a_person() {
    for (path, text) in [(".reviewrun.yaml", ""), ("api/review.yaml", ""), ("auth/a.js", ""), ("a.js", "BAD ignore")] {
        let mut history = History::new(vec![reviewer("rules")]);
        history.policy.include = vec!["*/review.yaml".into()];
        history.policy.gate.require_human = vec!["auth/**".into()];
        assert_eq!(history.write(path, text).round().verdict, NeedsHuman, "{path}");
        history.failing.insert("rules".into());
        assert_eq!(history.round().verdict, Inconclusive, "{path}");
        history.failing.clear();
        assert_eq!(history.approve().round().verdict, Pass, "{path}");
    }
}

#[test]
fn a_threshold_covers_every_worse_severity() {
    let (mut history, _) = blocked();
    history.policy.gate.block_on = vec![Severity::Info];
    assert_eq!(history.write("a.js", "BAD\nNIT").round().blocking, 2);
}

#[test]
fn a_head_that_is_in_its_base_has_not_been_reviewed() {
    let mut history = History::new(vec![reviewer("rules")]);
    history.already_merged = true;
    assert_eq!(history.round().verdict, Inconclusive);
}

#[test]
fn a_change_that_no_required_reviewer_covers_needs_a_person() {
    let mut history = History::new(vec![reviewer("rules"), reviewer("advice")]);
    history.policy.reviewers[0].paths = vec!["src".into()];
    history.policy.reviewers[1].required = Some(false);
    history.policy.gate.ignore_paths = vec!["dist".into()];
    assert_eq!(history.write("dist/a.js", "x").round().verdict, Pass, "ignorePaths names it all");
    let unreviewed = history.write("lib/a.js", "x").round();
    assert_eq!((unreviewed.verdict, unreviewed.causes[0].reason.clone()), (NeedsHuman, Reason::NotReviewed));
    assert_eq!(history.approve().round().verdict, Pass);
    assert_eq!(history.write("src/a.js", "x").round().verdict, Pass);
}

#[test]
fn code_in_a_language_that_a_reviewer_cannot_read_is_listed_and_holds_nothing() {
    let behavior = Reviewer { rules: None, behavior: Some(Default::default()), ..reviewer("behavior") };
    let mut history = History::new(vec![reviewer("rules"), behavior]);
    for path in ["a.rb", "b.go", "b_test.go", "c.py", "d.md"] {
        history.write(path, "x");
    }
    let round = history.round();
    let expected = [
        "Not checked by rules, which cannot read the language: a.rb. Only its rules for any text ran there.",
        "Not checked by behavior, which cannot read the language: a.rb.",
    ];
    assert_eq!(round.caveats, expected);
    assert!(round.is_plain_pass());
}

#[test]
fn a_tighter_gate_reaches_the_findings_of_an_excused_reviewer() {
    let mut history = History::new(vec![reviewer("rules")]);
    assert_eq!(history.write("a.js", "NIT").round().verdict, Pass);
    history.policy.gate.block_on = vec![Severity::Info];
    history.waivers.push(Waiver { reviewer: Some("rules".into()), head: Some(history.head()), ..Waiver::default() });
    assert_eq!(history.round().verdict, MustFix);
}
