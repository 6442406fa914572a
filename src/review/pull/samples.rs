//! What the tables of this folder start from.

use jiff::Timestamp;
use serde_json::json;

use super::markers::Markers;
use super::{Body, Comment, Head, Pull, Review, ReviewState, SeenHead, User};
use crate::review::finding::{Finding, FindingScope, Severity};
use crate::review::record::{Entry, Record};

pub const HEAD: &str = "aaaaaaaaaabbbbbbbbbbccccccccccdddddddddd";
pub const OLD_HEAD: &str = "0000000000111111111122222222223333333333";
pub const MARKERS: Markers = Markers { check: "reviewrun", account: "gate" };

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn user(login: &str) -> Option<User> {
    Some(User { login: login.to_owned(), is_bot: login.ends_with("[bot]") })
}

pub fn pull() -> Pull {
    Pull {
        number: 1,
        is_open: true,
        is_draft: false,
        author: Some("author".into()),
        base: "main".into(),
        head: Head { branch: "topic".into(), commit: HEAD.into(), repository: Some(1) },
        is_from_fork: false,
        updated_at: at(0),
        merged: None,
    }
}

/// It was written at the second that is its id.
pub fn comment(id: i64, by: &str, body: &str) -> Comment {
    Comment { id, user: user(by), body: Body::new(body), created_at: at(id), updated_at: at(id) }
}

pub fn review(id: i64, by: &str, state: ReviewState) -> Review {
    Review { id, user: user(by), body: Body::new(""), state, commit: Some(HEAD.into()) }
}

/// The head was first seen when the newest comment and review had the id 10.
pub fn seen_head() -> SeenHead {
    SeenHead { commit: HEAD.into(), last_comment: 10, last_review: 10, released: false }
}

/// A ledger of rounds, each given by its head, its second and its verdict.
pub fn ledger(rounds: &[(&str, i64, &str)]) -> Record {
    let round = |(index, (head, second, verdict)): (usize, &(&str, i64, &str))| {
        json!({"number": index + 1, "run": "r", "at": at(*second), "commits": {"base": "", "mergeBase": "", "head": head},
               "head": head, "policy": "p", "verdict": verdict, "reviewers": [], "files": 1})
    };
    serde_json::from_value(json!({"rounds": rounds.iter().enumerate().map(round).collect::<Vec<_>>()})).unwrap()
}

pub fn finding_on(line: u32) -> Finding {
    let place = Finding {
        scope: FindingScope::Line,
        file: Some("a.js".into()),
        line: Some(line),
        ..Finding::new("rule", Severity::Critical, "Bad.")
    };
    Finding { id: "0a0a0a0a0a0a".into(), ..place }
}

/// One round on the head, which raised this blocker.
pub fn ledger_with(finding: Finding) -> Record {
    let entry = Entry {
        finding,
        origin: None,
        content: None,
        blocker: true,
        raised_in: 1,
        seen_in: 1,
        raised_under: Default::default(),
    };
    Record { findings: vec![entry], ..ledger(&[(HEAD, 1, "MustFix")]) }
}
