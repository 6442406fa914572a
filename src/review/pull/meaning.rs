//! What a `/reviewrun` command means, from someone with write access, at the moment that it was written.

use jiff::Timestamp;

use super::command::Command;
use super::{Comment, ForgeKind, Pull, SeenHead, approval};
use crate::review::finding::judgement::Dispute;
use crate::review::ids::CommitId;
use crate::review::record::Record;
use crate::review::waiver::{Disposition, Waiver};

/// A command, with who gave it and where.
pub struct GivenCommand<'a> {
    pub command: Command,
    pub by: &'a str,
    pub comment: &'a Comment,
}

/// A head whose result the summary has shown, unchanged, since that time.
#[derive(Clone, Copy)]
pub struct ShownHead<'a> {
    pub head: &'a str,
    pub since: Timestamp,
}

/// Where the pull request stands.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub forge: ForgeKind,
    pub pull: &'a Pull,
    pub authors_may_decide: bool,
    pub shown: Option<ShownHead<'a>>,
    /// The head that the newest round was started for.
    pub round_head: &'a CommitId,
    pub is_round_running: bool,
    /// Whether the head is a fork's that no maintainer has let run.
    pub awaits_release: bool,
    /// What is noted of the present head.
    pub seen: Option<&'a SeenHead>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    ShowUsage,
    Explain {
        id: Option<String>,
    },
    Retry,
    Approve,
    Dispute(Dispute),
    /// As it was typed. [`GivenCommand::aim`] completes it.
    Waive(Waiver),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CommandRefusal {
    #[error("an edited comment gives no command. Write a new one.")]
    Edited,
    #[error("an author cannot waive, defer or approve their own change. Ask another maintainer.")]
    OwnChange,
    #[error("a round is under way. Wait for its verdict.")]
    RoundIsRunning,
    #[error("no round has finished yet.")]
    NoRound,
    #[error("this head's summary is newer than the command. Read it, and give the command again.")]
    NotShown,
    #[error(
        "the head is now `{head}`, and the command may have been meant for another. Read it, and write `/reviewrun {verb} {head}`."
    )]
    OtherHead { verb: &'static str, head: CommitId },
    /// What is wrong with the finding that was named. It may quote the comment.
    #[error("{0}")]
    Finding(String),
}

impl<'a> GivenCommand<'a> {
    /// A bot gives no command.
    pub fn in_comment(comment: &'a Comment) -> Option<Self> {
        let person = comment.user.as_ref().filter(|user| !user.is_bot)?;
        Some(Self { command: Command::parse(&comment.body.start)?, by: &person.login, comment })
    }

    pub fn meaning(&self, situation: &Situation) -> Result<Action, CommandRefusal> {
        // Maintainers can edit each other's comments.
        if self.comment.updated_at != self.comment.created_at {
            return Err(CommandRefusal::Edited);
        }
        if self.command.decides() && !approval::may_decide(situation.pull, self.by, situation.authors_may_decide) {
            return Err(CommandRefusal::OwnChange);
        }
        let by = situation.forge.person(self.by);
        let waive = |id: &str, disposition, reason: &str| {
            let (finding, disposition) = (Some(id.into()), Some(disposition));
            Action::Waive(Waiver {
                by: by.clone(),
                finding,
                disposition,
                reason: reason.to_owned(),
                ..Waiver::default()
            })
        };
        match &self.command {
            Command::Unknown => Ok(Action::ShowUsage),
            Command::Explain { id } => Ok(Action::Explain { id: id.clone() }),
            Command::Retry { commit } => self.retry(commit.as_deref(), situation),
            Command::Approve { commit } => self.approve(commit.as_deref(), situation),
            Command::Dispute { id, evidence } => {
                Ok(Action::Dispute(Dispute { by: by.clone(), finding: id.as_str().into(), evidence: evidence.clone() }))
            }
            Command::Waive { id, reason } => Ok(waive(id, Disposition::AcceptedRisk, reason)),
            Command::Defer { id, reason } => {
                Ok(waive(id, Disposition::Deferred, reason.as_deref().unwrap_or("to follow the merge")))
            }
        }
    }

    /// Completes a waiver with what the last round showed its author.
    pub fn aim(&self, waiver: Waiver, ledger: &Record, shown: Option<ShownHead>) -> Result<Waiver, CommandRefusal> {
        let round = ledger.rounds.last().ok_or(CommandRefusal::NoRound)?;
        let waiver = waiver.aimed_at(ledger, round).map_err(CommandRefusal::Finding)?;
        // Such a finding keeps its id while the failure behind it changes.
        if waiver.seen.is_some() && !self.is_after(shown, &round.head) {
            return Err(CommandRefusal::NotShown);
        }
        Ok(waiver)
    }

    /// A waiting fork's head runs only if the command can have been meant for no other.
    fn retry(&self, commit: Option<&str>, situation: &Situation) -> Result<Action, CommandRefusal> {
        let head = &situation.pull.head.commit;
        if situation.is_round_running && situation.round_head == head {
            return Err(CommandRefusal::RoundIsRunning);
        }
        let is_later = situation.seen.is_some_and(|seen| self.comment.id > seen.last_comment);
        match names(commit, head) {
            Naming::This => Ok(Action::Retry),
            Naming::Unsure if is_later || !situation.awaits_release => Ok(Action::Retry),
            Naming::Unsure | Naming::Another => Err(CommandRefusal::OtherHead { verb: "retry", head: head.clone() }),
        }
    }

    fn approve(&self, commit: Option<&str>, situation: &Situation) -> Result<Action, CommandRefusal> {
        let head = &situation.pull.head.commit;
        match names(commit, head) {
            Naming::Another => Err(CommandRefusal::OtherHead { verb: "approve", head: head.clone() }),
            _ if situation.round_head != head => Err(CommandRefusal::NotShown),
            Naming::This => Ok(Action::Approve),
            Naming::Unsure if self.is_after(situation.shown, head) => Ok(Action::Approve),
            Naming::Unsure => Err(CommandRefusal::NotShown),
        }
    }

    /// Whether the head's summary stood there when the comment was written.
    fn is_after(&self, shown: Option<ShownHead>, head: &str) -> bool {
        shown.is_some_and(|shown| shown.head == head && shown.since <= self.comment.created_at)
    }
}

enum Naming {
    This,
    Another,
    Unsure,
}

/// The start of an id can be forged, so only the whole one stands by itself.
fn names(commit: Option<&str>, head: &CommitId) -> Naming {
    match commit {
        Some(commit) if *head == commit => Naming::This,
        Some(commit) if !head.starts_with(commit) => Naming::Another,
        _ => Naming::Unsure,
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::*;
    use super::*;
    use crate::review::finding::{Finding, FindingScope};

    const SHOWN: Option<ShownHead> = Some(ShownHead { head: HEAD, since: Timestamp::constant(10, 0) });

    #[test]
    fn a_command_counts_only_for_what_its_author_can_have_seen() {
        let (pull, seen) = (pull(), seen_head());
        let usual = Situation {
            forge: ForgeKind::Gitea,
            pull: &pull,
            authors_may_decide: false,
            shown: SHOWN,
            round_head: &HEAD.into(),
            is_round_running: false,
            awaits_release: false,
            seen: Some(&seen),
        };
        let fork = Situation { awaits_release: true, round_head: &"".into(), shown: None, ..usual };
        let old_summary = Situation { shown: Some(ShownHead { head: OLD_HEAD, since: at(1) }), ..usual };
        // The head was first seen, and its summary posted, at 10.
        let cases = [
            (usual, 11, "ann", "approve".to_owned(), "Ok(Approve"),
            (usual, 9, "ann", "approve".to_owned(), "Err(NotShown"),
            (usual, 9, "ann", format!("approve {}", &HEAD[..7]), "Err(NotShown"),
            (usual, 9, "ann", format!("approve {HEAD}"), "Ok(Approve"),
            (usual, 11, "ann", format!("approve {OLD_HEAD}"), "Err(OtherHead"),
            (old_summary, 11, "ann", "approve".to_owned(), "Err(NotShown"),
            (fork, 11, "ann", format!("approve {HEAD}"), "Err(NotShown"),
            (usual, 11, "author", "approve".to_owned(), "Err(OwnChange"),
            (usual, 11, "author", "defer 0a".to_owned(), "Err(OwnChange"),
            (Situation { authors_may_decide: true, ..usual }, 11, "author", "approve".to_owned(), "Ok(Approve"),
            (usual, 11, "ann", "waive 0a why".to_owned(), "Ok(Waive(Waiver { by: \"gitea:ann\""),
            (usual, 11, "author", "dispute 0a no".to_owned(), "Ok(Dispute"),
            (usual, 11, "author", "ponder".to_owned(), "Ok(ShowUsage"),
            (usual, 9, "author", "retry".to_owned(), "Ok(Retry"),
            (Situation { is_round_running: true, ..usual }, 11, "ann", "retry".to_owned(), "Err(RoundIsRunning"),
            (fork, 11, "ann", "retry".to_owned(), "Ok(Retry"),
            (fork, 9, "ann", "retry".to_owned(), "Err(OtherHead"),
            (fork, 9, "ann", format!("retry {}", &HEAD[..7]), "Err(OtherHead"),
            (fork, 9, "ann", format!("retry {HEAD}"), "Ok(Retry"),
            (fork, 11, "ann", format!("retry {OLD_HEAD}"), "Err(OtherHead"),
        ];
        for (situation, id, by, words, expected) in cases {
            let comment = comment(id, by, &format!("/reviewrun {words}"));
            let meaning = format!("{:?}", GivenCommand::in_comment(&comment).unwrap().meaning(&situation));
            assert!(meaning.starts_with(expected), "{by} at {id}: {words}: {meaning}");
        }
        let edited = Comment { updated_at: at(12), ..comment(11, "ann", "/reviewrun approve") };
        assert_eq!(GivenCommand::in_comment(&edited).unwrap().meaning(&usual), Err(CommandRefusal::Edited));
        assert!(GivenCommand::in_comment(&comment(11, "other[bot]", "/reviewrun approve")).is_none());
    }

    #[test]
    fn a_failure_is_waived_only_after_its_summary() {
        let failure = Finding { scope: FindingScope::Change, file: None, line: None, ..finding_on(1) };
        let cases = [(finding_on(1), 9, true), (failure.clone(), 9, false), (failure, 11, true)];
        for (finding, id, is_taken) in cases {
            let comment = comment(id, "ann", "/reviewrun waive 0a why");
            let waiver = Waiver { finding: Some(finding.id.clone()), ..Waiver::default() };
            let aimed = GivenCommand::in_comment(&comment).unwrap().aim(waiver, &ledger_with(finding), SHOWN);
            assert_eq!(aimed.is_ok(), is_taken, "at {id}: {aimed:?}");
        }
    }
}
