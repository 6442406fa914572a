//! Whether a pull request is due a round, and whether it must wait for one.

use super::{Pull, SeenHead};
use crate::review::ids::CommitId;

/// Which kinds of pull request get no round unasked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waiting {
    pub drafts: bool,
    pub forks: bool,
}

/// Why a pull request gets no round unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Draft,
    Fork,
}

/// What the newest round was started for.
#[derive(Clone, Copy, Debug)]
pub struct LastStart<'a> {
    /// Empty before the first round.
    pub head: &'a CommitId,
    /// The id of the last reopening or retargeting before it, or 0. `None` if a later one is known to wait.
    pub restart: Option<i64>,
}

/// `restart` is the id of the latest reopening or retargeting, or 0.
pub fn is_due(head: &CommitId, restart: i64, last: LastStart) -> bool {
    last.head != head || last.restart.is_none_or(|known| known < restart)
}

pub fn hold(pull: &Pull, waiting: Waiting) -> Option<Hold> {
    if pull.is_draft && waiting.drafts {
        Some(Hold::Draft)
    } else if pull.is_from_fork && waiting.forks {
        Some(Hold::Fork)
    } else {
        None
    }
}

/// Whether the head is a fork's that no maintainer has let run. It gets no round, whoever asks for one.
pub fn awaits_release(pull: &Pull, waiting: Waiting, last: LastStart, seen: Option<&SeenHead>) -> bool {
    let has_run = *last.head == pull.head.commit;
    let is_released = seen.is_some_and(|seen| seen.commit == pull.head.commit && seen.released);
    pull.is_from_fork && waiting.forks && !has_run && !is_released
}

#[cfg(test)]
mod tests {
    use super::super::samples::*;
    use super::*;

    #[test]
    fn each_push_reopening_and_retargeting_is_due_one_round() {
        let cases = [
            ("never reviewed", "", None, 0, true),
            ("reviewed", HEAD, Some(0), 0, false),
            ("pushed", OLD_HEAD, Some(0), 0, true),
            ("reopened", HEAD, Some(0), 7, true),
            ("reviewed since it was reopened", HEAD, Some(7), 7, false),
            ("its events were not read", HEAD, Some(7), 0, false),
            ("a reopening waits, and its events were not read", HEAD, None, 0, true),
        ];
        for (name, head, known, restart, expected) in cases {
            assert_eq!(
                is_due(&HEAD.into(), restart, LastStart { head: &head.into(), restart: known }),
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn only_the_kinds_that_the_binding_names_wait() {
        let both = Pull { is_draft: true, is_from_fork: true, ..pull() };
        let cases = [
            (&both, false, false, None),
            (&both, true, true, Some(Hold::Draft)),
            (&both, false, true, Some(Hold::Fork)),
            (&pull(), true, true, None),
        ];
        for (pull, drafts, forks, expected) in cases {
            assert_eq!(hold(pull, Waiting { drafts, forks }), expected);
        }
    }

    #[test]
    fn a_release_is_for_one_head_of_a_fork() {
        let fork = Pull { is_from_fork: true, ..pull() };
        let released = |commit: &str| Some(SeenHead { commit: commit.into(), released: true, ..seen_head() });
        let cases = [
            ("new", "", Some(seen_head()), true),
            ("released", "", released(HEAD), false),
            ("an earlier head was released", OLD_HEAD, released(OLD_HEAD), true),
            ("it has run", HEAD, None, false),
        ];
        for (name, head, seen, expected) in cases {
            let last = LastStart { head: &head.into(), restart: Some(0) };
            let waiting = Waiting { drafts: false, forks: true };
            assert_eq!(awaits_release(&fork, waiting, last, seen.as_ref()), expected, "{name}");
        }
    }
}
