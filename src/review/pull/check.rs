//! What the one check says. A check belongs to a commit: pull requests that share one get the worst of their verdicts.

use super::due::Hold;
use crate::review::verdict::Verdict;

/// How far the review of a pull request's present head has come.
#[derive(Clone, Copy, Debug)]
pub enum ReviewStage<'a> {
    /// It could not be read in this pass.
    Unknown,
    Held(Hold),
    Due,
    Run {
        name: &'a str,
        verdict: Option<Verdict>,
    },
    RunDeleted {
        name: &'a str,
        verdict: Option<Verdict>,
    },
}

/// What one pull request or merge-queue group would have its head's check say.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub number: u32,
    /// `None` while pending.
    pub verdict: Option<Verdict>,
    /// Tells one round's check from another's.
    pub run: String,
    pub title: String,
    /// It is worth posting only to replace an earlier check. With no check at all, a merge is refused anyway.
    pub only_replaces: bool,
}

impl Check {
    pub fn new(number: u32, verdict: Option<Verdict>, run: &str) -> Self {
        let state = match verdict {
            None => "Reviewing",
            Some(Verdict::Pass) => "Pass",
            Some(Verdict::MustFix) => "MustFix: something must be fixed",
            Some(Verdict::NeedsHuman) => "NeedsHuman: a code owner must approve",
            Some(Verdict::Inconclusive) => "Inconclusive: the review did not finish",
            Some(Verdict::Cancelled) => "Cancelled: re-run it to review this head",
        };
        Self { number, verdict, run: run.to_owned(), title: format!("#{number} {state}"), only_replaces: false }
    }

    pub fn at(stage: ReviewStage, number: u32) -> Self {
        let held = |why: &str| Self {
            title: format!("#{number} {why}"),
            ..Self::new(number, Some(Verdict::NeedsHuman), "held")
        };
        match stage {
            ReviewStage::Unknown => Self { only_replaces: true, ..Self::new(number, None, "due") },
            ReviewStage::Held(Hold::Draft) => {
                Self { only_replaces: true, ..held("A draft is reviewed once it is marked ready") }
            }
            ReviewStage::Held(Hold::Fork) => held("A fork is reviewed after a maintainer's /reviewrun retry"),
            ReviewStage::Due => Self::new(number, None, "due"),
            ReviewStage::Run { name, verdict } => Self::new(number, verdict, name),
            // With its run gone, nothing would take a Pass back when an approval, a waiver or a required check falls.
            ReviewStage::RunDeleted { name, verdict: None | Some(Verdict::Pass) } => {
                Self::new(number, Some(Verdict::Cancelled), name)
            }
            ReviewStage::RunDeleted { name, verdict } => Self::new(number, verdict, name),
        }
    }

    pub fn is_green(&self) -> bool {
        self.verdict == Some(Verdict::Pass)
    }

    /// Of the checks on one commit. Pending outranks only a Pass.
    pub fn worst(checks: &[&Self]) -> Option<Self> {
        let worst = checks.iter().max_by_key(|check| (!check.is_green(), check.verdict))?;
        Some(Self { only_replaces: checks.iter().all(|check| check.only_replaces), ..Self::clone(worst) })
    }
}

/// The verdict that a check's title names.
pub fn verdict_in(title: &str) -> Option<Verdict> {
    let word = title.split([' ', ':']).nth(1)?;
    serde_json::from_value(word.into()).ok()
}

#[cfg(test)]
mod tests {
    use Verdict::*;

    use super::*;

    #[test]
    fn only_a_pass_whose_run_still_exists_is_green() {
        let cases = [
            (ReviewStage::Unknown, None, true),
            (ReviewStage::Due, None, false),
            (ReviewStage::Held(Hold::Draft), Some(NeedsHuman), true),
            (ReviewStage::Held(Hold::Fork), Some(NeedsHuman), false),
            (ReviewStage::Run { name: "r", verdict: None }, None, false),
            (ReviewStage::Run { name: "r", verdict: Some(Pass) }, Some(Pass), false),
            (ReviewStage::RunDeleted { name: "r", verdict: Some(Pass) }, Some(Cancelled), false),
            (ReviewStage::RunDeleted { name: "r", verdict: None }, Some(Cancelled), false),
            (ReviewStage::RunDeleted { name: "r", verdict: Some(MustFix) }, Some(MustFix), false),
        ];
        for (stage, verdict, only_replaces) in cases {
            let check = Check::at(stage, 1);
            assert_eq!((check.verdict, check.only_replaces), (verdict, only_replaces), "{stage:?}");
        }
    }

    #[test]
    fn a_commit_is_green_only_if_all_on_it_passed() {
        let order = [Some(Pass), None, Some(NeedsHuman), Some(Inconclusive), Some(MustFix)]
            .map(|verdict| Check::new(1, verdict, "r"));
        for pair in order.windows(2) {
            assert_eq!(Check::worst(&[&pair[0], &pair[1]]).as_ref(), Some(&pair[1]));
            assert_eq!(Check::worst(&[&pair[1], &pair[0]]).as_ref(), Some(&pair[1]));
        }
        let beside_a_pass = Check::worst(&[&order[0], &Check::at(ReviewStage::Unknown, 2)]).unwrap();
        assert_eq!((beside_a_pass.verdict, beside_a_pass.only_replaces), (None, false));
    }

    #[test]
    fn a_title_names_its_verdict() {
        for verdict in [None, Some(Pass), Some(NeedsHuman), Some(Inconclusive), Some(MustFix), Some(Cancelled)] {
            assert_eq!(verdict_in(&Check::new(41, verdict, "r").title), verdict);
        }
    }
}
