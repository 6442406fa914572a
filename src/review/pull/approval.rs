//! Whose approval counts, what it is needed for, and when we give our own.

use std::collections::{BTreeMap, BTreeSet};

use super::markers::Markers;
use super::{ForgeKind, Pull, Review, ReviewState, SeenHead};
use crate::review::change::outline::Outline;
use crate::review::finding::State;
use crate::review::policy::Policy;
use crate::review::record::Record;
use crate::review::text;
use crate::review::waiver::Waiver;

/// The first word of the marker on an approval of ours. The second is the head.
pub const OWN_APPROVAL: &str = "approval";

/// Each person's standing review. A comment changes no one's.
fn standing<'a>(reviews: impl IntoIterator<Item = &'a Review>) -> BTreeMap<&'a str, &'a Review> {
    let mut standing = BTreeMap::new();
    for review in reviews.into_iter().filter(|review| review.state != ReviewState::Commented) {
        if let Some(person) = review.user.as_ref().filter(|user| !user.is_bot) {
            standing.insert(person.login.as_str(), review);
        }
    }
    standing
}

pub fn are_changes_requested(reviews: &[Review]) -> bool {
    standing(reviews).values().any(|review| review.state == ReviewState::ChangesRequested)
}

/// Whether this person may waive, defer and approve here, given write access.
pub fn may_decide(pull: &Pull, login: &str, authors_may_decide: bool) -> bool {
    authors_may_decide || !pull.is_by(login)
}

/// Who approves the head, by review or by command. Their right to do so is not yet looked up.
///
/// A forge can move a review to a rebased head, so one counts only if it is later than the first sight of the head.
pub fn approvers(
    reviews: &[Review],
    by_command: &[String],
    seen: Option<&SeenHead>,
    markers: Markers,
) -> BTreeSet<String> {
    let is_of_this_head = |review: &Review| {
        seen.is_some_and(|seen| review.id > seen.last_review && review.commit.as_ref() == Some(&seen.commit))
    };
    // Our account may be a person's, whose token we use.
    let by_people = reviews.iter().filter(|review| markers.read(&review.body, &[]).is_none());
    let mut approvers: BTreeSet<_> = by_command.iter().cloned().collect();
    for (login, review) in standing(by_people) {
        match review.state {
            ReviewState::Approved if is_of_this_head(review) => _ = approvers.insert(login.to_owned()),
            ReviewState::ChangesRequested => _ = approvers.remove(login),
            ReviewState::Approved | ReviewState::Dismissed | ReviewState::Commented => {}
        }
    }
    approvers
}

/// The approval of a head by these people, as the gate takes it.
pub fn as_waiver(forge: ForgeKind, approvers: &[String], head: &str) -> Waiver {
    let people: Vec<_> = approvers.iter().map(|login| forge.person(login)).collect();
    let reason = "approved on the pull request".to_owned();
    Waiver { by: text::head(&people.join(", "), 320), reason, head: Some(head.to_owned()), ..Waiver::default() }
}

/// The paths whose owners must approve.
pub fn paths_to_approve(outline: &Outline, policy: &Policy, ledger: &Record) -> Vec<String> {
    let mut paths = outline.protected(policy);
    // Blockers that a comment ignores, or that no reviewer is left for, are settled by the same approval.
    for entry in ledger.findings.iter().filter(|entry| entry.blocker) {
        let finding = &entry.finding;
        let is_ignored = finding.ignored.as_ref().is_some_and(|ignore| ignore.added_by_change);
        if finding.state == State::Open || is_ignored && finding.state != State::Fixed {
            paths.extend(finding.file.clone());
        }
    }
    paths
}

/// What to do so that our approval stands for a head that passed, and for nothing else.
#[derive(Debug, PartialEq)]
pub struct OwnApproval {
    /// The ids of our reviews to dismiss.
    pub withdraw: Vec<i64>,
    pub give: bool,
}

impl OwnApproval {
    /// `passed` is the pull request's head, if its verdict is Pass.
    pub fn plan(reviews: &[Review], passed: Option<&str>, markers: Markers) -> Self {
        // Marked or not, any approval by our account opens the gate.
        let stands = |review: &&Review| review.state == ReviewState::Approved && markers.is_us(review.user.as_ref());
        let is_deserved =
            |review: &&Review| passed.is_some_and(|head| markers.is_in_review(review, &[OWN_APPROVAL, head]));
        let (deserved, undeserved): (Vec<_>, Vec<_>) = reviews.iter().filter(stands).partition(is_deserved);
        Self {
            withdraw: undeserved.iter().map(|review| review.id).collect(),
            give: passed.is_some() && deserved.is_empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use ReviewState::*;

    use super::super::Body;
    use super::super::samples::*;
    use super::*;

    fn ours(id: i64, state: ReviewState, head: &str) -> Review {
        Review { body: Body::new(&MARKERS.mark(&[OWN_APPROVAL, head], "Passed.")), ..review(id, "gate", state) }
    }

    #[test]
    fn an_approval_counts_only_from_a_person_on_this_head_while_it_stands() {
        let on_old_head = Review { commit: Some(OLD_HEAD.into()), ..review(11, "ann", Approved) };
        let cases = [
            ("by review", vec![review(11, "ann", Approved)], None, true),
            ("by command", vec![], Some("ann"), true),
            ("then a comment", vec![review(11, "ann", Approved), review(12, "ann", Commented)], None, true),
            ("on an older head", vec![on_old_head], None, false),
            ("moved here by a rebase", vec![review(10, "ann", Approved)], None, false),
            ("dismissed", vec![review(11, "ann", Approved), review(12, "ann", Dismissed)], None, false),
            ("by command, with changes requested", vec![review(5, "ann", ChangesRequested)], Some("ann"), false),
            ("by a bot", vec![review(11, "other[bot]", Approved)], None, false),
            ("our own", vec![ours(11, Approved, HEAD)], None, false),
        ];
        for (name, reviews, by_command, counts) in cases {
            let by_command = Vec::from_iter(by_command.map(String::from));
            assert_eq!(
                approvers(&reviews, &by_command, Some(&seen_head()), MARKERS).len(),
                usize::from(counts),
                "{name}"
            );
        }
        assert!(approvers(&[review(11, "ann", Approved)], &[], None, MARKERS).is_empty(), "the head was never noted");
    }

    #[test]
    fn an_author_decides_only_by_option() {
        assert!(may_decide(&pull(), "ann", false) && may_decide(&pull(), "author", true));
        assert!(!may_decide(&pull(), "Author", false));
    }

    #[test]
    fn our_approval_stands_only_for_the_head_that_passed() {
        let forged = Review { user: user("author"), ..ours(1, Approved, HEAD) };
        let cases = [
            ("it passed", vec![], Some(HEAD), vec![], true),
            ("it is approved", vec![ours(1, Approved, HEAD)], Some(HEAD), vec![], false),
            ("it no longer passes", vec![ours(1, Approved, HEAD)], None, vec![1], false),
            ("a newer head passed", vec![ours(1, Approved, OLD_HEAD)], Some(HEAD), vec![1], true),
            ("it passes again", vec![ours(1, Dismissed, HEAD)], Some(HEAD), vec![], true),
            ("another typed our marker", vec![forged], Some(HEAD), vec![], true),
            ("its marker was edited away", vec![review(1, "gate", Approved)], None, vec![1], false),
            ("a person's is left alone", vec![review(1, "ann", Approved)], None, vec![], false),
        ];
        for (name, reviews, passed, withdraw, give) in cases {
            assert_eq!(OwnApproval::plan(&reviews, passed, MARKERS), OwnApproval { withdraw, give }, "{name}");
        }
    }
}
