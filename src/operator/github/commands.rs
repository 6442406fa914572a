//! Carries out `/reviewrun` commands, each once, for people whose right is looked up at that moment.

use std::collections::HashSet;

use kube::Resource;
use serde_json::json;

use super::records::Tracked;
use super::subject::Subject;
use super::sync::Sync;
use super::trouble::Result;
use crate::api::client::create_once;
use crate::api::{ReviewDispute, ReviewRecord, ReviewWaiver, ReviewWaiverSpec};
use crate::github::command::{Command, USAGE};
use crate::github::text;
use crate::github::types::Comment;
use crate::render::markdown::inert::prose;
use crate::render::{explain, markdown};
use crate::review::judgement::Dispute;
use crate::review::verdict::Verdict;
use crate::review::waiver::{Disposition, Waiver};

/// A command, in its place.
struct Order<'a> {
    command: Command,
    by: &'a str,
    comment: &'a Comment,
    conversation: &'a [Comment],
    subject: &'a Subject,
}

fn refuse(why: &str) -> Result<Option<String>> {
    Ok(Some(format!("Nothing was done: {why}")))
}

/// For a problem with the finding that was named. Its words were written for the command line.
fn refuse_aim(problem: &str) -> Result<Option<String>> {
    refuse(&prose(&problem.replace("`reviewrun ", "`/reviewrun ")))
}

impl Sync<'_> {
    pub async fn obey_commands(&mut self, subject: &Subject, all: &[Subject], mut record: Tracked) -> Result<Tracked> {
        let conversation = &self.comments(subject.number()).await?;
        let mut strangers = HashSet::new();
        for comment in conversation {
            let user = comment.user.as_ref().filter(|user| !user.is_bot() && comment.id > record.state.last_comment);
            let Some((user, command)) = user.zip(Command::parse(&comment.body.start)) else { continue };
            let order = Order { command, by: &user.login, comment, conversation, subject };
            if !strangers.contains(order.by) && self.repo.may_write(order.by).await? {
                if let Some(answer) = self.carry_out(&order, all, &record).await? {
                    self.reply(&order, &comment.id.to_string(), &answer).await?;
                }
            } else if strangers.insert(order.by) {
                // Once for each person, so that no stranger can spend the rate limit.
                self.reply(&order, order.by, "These commands need write access to the repository.").await?;
            }
            record = self.update(&record.name, |_, state| state.last_comment = comment.id).await?;
        }
        Ok(record)
    }

    /// The answer, if one is needed. A new round is its own answer.
    async fn carry_out(&mut self, order: &Order<'_>, all: &[Subject], record: &Tracked) -> Result<Option<String>> {
        let Order { command, by, comment, subject, .. } = order;
        // Maintainers can edit each other's comments.
        if comment.updated_at != comment.created_at {
            return refuse("an edited comment gives no command. Write a new one.");
        }
        if command.decides() && !self.may_decide(subject, by) {
            return refuse("an author cannot waive, defer or approve their own change. Ask another maintainer.");
        }
        let occasion = format!("comment {}", comment.id);
        let run = self.runs.current(&record.current).await?;
        let (finding, disposition, reason) = match command {
            Command::Unknown => return Ok(Some(USAGE.to_owned())),
            Command::Explain { id } => return self.explain(record, id.as_deref()).await.map(Some),
            Command::Retry { .. }
                if run.as_ref().is_some_and(|run| run.is_live()) && record.current.head == subject.head =>
            {
                return refuse("a round is under way. Wait for its verdict.");
            }
            Command::Retry { commit } => return self.retry(order, commit.as_deref(), all, record).await,
            Command::Approve => return self.approve(order, record).await,
            Command::Dispute { id, evidence } => {
                let dispute = Dispute { by: format!("github:{by}"), finding: id.clone(), evidence: evidence.clone() };
                return self.dispute(record, dispute).await;
            }
            Command::Waive { id, reason } => (id, Disposition::AcceptedRisk, reason.clone()),
            Command::Defer { id, reason } => {
                (id, Disposition::Deferred, reason.clone().unwrap_or("to follow the merge".into()))
            }
        };
        let whole = self.api::<ReviewRecord>().get(&record.name).await?;
        let Some(round) = whole.spec.ledger.rounds.last() else { return refuse("no round has finished yet.") };
        let waiver = Waiver {
            by: format!("github:{by}"),
            finding: Some(finding.clone()),
            disposition: Some(disposition),
            reason,
            ..Waiver::default()
        };
        let waiver = match waiver.aimed_at(&whole.spec.ledger, round) {
            Ok(waiver) => waiver,
            Err(problem) => return refuse_aim(&problem),
        };
        // Such an id stays while the failure behind it changes.
        if waiver.seen.is_some() && !self.was_shown(order, &round.head) {
            return refuse("this head's summary is newer than the command. Read it, and give the command again.");
        }
        self.vouch(&whole, &format!("{}-{}", record.name, comment.id), waiver).await?;
        // Only a concluded run follows its waivers up by itself.
        if run.is_none_or(|run| !run.is_live() && run.status.as_ref().is_none_or(|status| status.waivers.is_none())) {
            self.start(subject, all, record, &occasion, Some(false)).await?;
        }
        Ok(None)
    }

    /// A waiting fork's head runs only if the command can have been meant for no other.
    async fn retry(
        &mut self,
        order: &Order<'_>,
        commit: Option<&str>,
        all: &[Subject],
        record: &Tracked,
    ) -> Result<Option<String>> {
        let Order { subject, comment, .. } = order;
        let head = &subject.head;
        let mut record = record.clone();
        let is_later = record.seen(subject).is_some_and(|seen| comment.id > seen.last_comment);
        let is_for_this_head = match commit {
            // The start of an id can be forged, so only the whole one stands by itself.
            Some(commit) if commit == head => true,
            Some(commit) if !head.starts_with(commit) => false,
            _ => is_later || !self.awaits_release(subject, &record),
        };
        if !is_for_this_head {
            return refuse(&format!(
                "the head is now `{head}`, and the command may have been meant for another. \
                 Read it, and write `/reviewrun retry {head}`."
            ));
        }
        if self.awaits_release(subject, &record) {
            let released = self.update(&record.name, |_, state| {
                state.seen_head.iter_mut().for_each(|seen| seen.released = true);
            });
            record = released.await?;
        }
        self.start(subject, all, &record, &format!("comment {}", comment.id), Some(true)).await?;
        Ok(None)
    }

    /// A comment names no commit. It counts only for a head whose summary stood there when it was written.
    fn was_shown(&self, order: &Order<'_>, head: &str) -> bool {
        let summary = self.summary_in(order.conversation);
        summary.is_some_and(|summary| summary.head == head && summary.comment.updated_at <= order.comment.created_at)
    }

    /// The current run follows a dispute up by itself.
    async fn dispute(&self, record: &Tracked, dispute: Dispute) -> Result<Option<String>> {
        let whole = self.api::<ReviewRecord>().get(&record.name).await?;
        match dispute.aimed_at(&whole.spec.ledger) {
            Ok(dispute) => _ = create_once(&self.api(), &ReviewDispute::against(&whole, dispute)).await?,
            Err(problem) => return refuse_aim(&problem),
        }
        Ok(None)
    }

    pub fn may_decide(&self, subject: &Subject, login: &str) -> bool {
        self.binding.spec.authors_may_decide || subject.pull.as_ref().is_some_and(|pull| !pull.is_by(login))
    }

    async fn approve(&mut self, order: &Order<'_>, record: &Tracked) -> Result<Option<String>> {
        if record.current.head != order.subject.head || !self.was_shown(order, &order.subject.head) {
            return refuse("this head's summary is newer than the command. Read it, and approve again.");
        }
        let approver = Some(order.by.to_owned()).filter(|login| !record.state.approvers.contains(login));
        let record = self.update(&record.name, |_, state| state.approvers.extend(approver)).await?;
        let run = self.runs.current(&record.current).await?;
        let Some(run) = run.filter(|run| run.verdict() == Some(Verdict::NeedsHuman)) else {
            return Ok(Some("Noted. An approval only clears NeedsHuman, which is not this head's verdict now.".into()));
        };
        let approvers = self.approvers(order.subject, &record).await?;
        let lacking = self.lacking_owner(&run, &approvers).await?;
        Ok(lacking.map(|lacking| format!("Noted. This head still needs {}", prose(&lacking))))
    }

    async fn explain(&self, record: &Tracked, id: Option<&str>) -> Result<String> {
        let ledger = self.api::<ReviewRecord>().get(&record.name).await?.spec.ledger;
        let named = ledger.findings.iter().find(|entry| id.is_some_and(|id| entry.finding.id.starts_with(id)));
        if let Some(entry) = named {
            return Ok(format!(
                "{}It is {}",
                markdown::finding(&entry.finding),
                prose(&crate::render::ending(&entry.finding))
            ));
        }
        let beside =
            self.context.caches.waivers.state_filter(|each| each.meta().namespace == self.binding.meta().namespace);
        let waivers = ReviewWaiver::on(&record.name, beside.iter().map(|waiver| &**waiver));
        let story = explain::render("This pull request", &ledger, &waivers);
        Ok(text::explanation(&strip_ansi_escapes::strip_str(story)))
    }

    /// Stores a GitHub user's decision. Admission lets only the controller do so.
    pub async fn vouch(&self, record: &ReviewRecord, name: &str, waiver: Waiver) -> Result<()> {
        let record_ref = record.metadata.name.clone().unwrap_or_default();
        let mut object = ReviewWaiver::new(name, ReviewWaiverSpec { record_ref, waiver });
        object.metadata.owner_references = Some(record.owner_ref(&()).into_iter().collect());
        create_once(&self.api(), &object).await?;
        Ok(())
    }

    async fn reply(&self, order: &Order<'_>, key: &str, text: &str) -> Result<()> {
        let mark = ["reply", key];
        let number = order.subject.number();
        if order.conversation.iter().all(|comment| self.marker(comment, &mark).is_none()) {
            let body = self.markers().mark(&mark, &format!("To {}:\n\n{text}", markdown::inert::code(order.by)));
            self.repo.post(&format!("issues/{number}/comments"), &json!({"body": body})).await?;
        }
        Ok(())
    }
}
