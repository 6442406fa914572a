//! Carries out `/reviewrun` commands, each once, for people whose right is looked up at that moment.

use std::collections::HashSet;

use kube::Resource;

use super::admission::{Admission, Repeat};
use super::approvals;
use super::bound::BoundRepository;
use super::observe::Subject;
use super::records::Tracked;
use super::trouble::Result;
use crate::api::client::create_once;
use crate::api::{ReviewDispute, ReviewRecord, ReviewRun, ReviewWaiver};
use crate::forge::text;
use crate::render::markdown::inert::{code, prose};
use crate::render::{self, explain, markdown};
use crate::review::finding::judgement::Dispute;
use crate::review::pull::Comment;
use crate::review::pull::command::USAGE;
use crate::review::pull::meaning::{Action, CommandRefusal, GivenCommand, ShownHead, Situation};
use crate::review::verdict::Verdict;

/// A new round is its own answer, so some commands get none.
type Answer = Option<String>;

pub async fn obey(admission: &mut Admission<'_>, subject: &Subject, mut record: Tracked) -> Result<Tracked> {
    let repository = admission.repository;
    let conversation = repository.forge.comments(subject.number()).await?;
    let summary = repository.markers().summary(&conversation);
    let shown = summary.map(|summary| ShownHead { head: summary.head, since: summary.comment.updated_at });
    let mut strangers = HashSet::new();
    for comment in &conversation {
        if comment.id <= record.state.last_comment {
            continue;
        }
        let Some(given) = GivenCommand::in_comment(comment) else { continue };
        if !strangers.contains(given.by) && repository.forge.may_write(given.by).await? {
            if let Some(answer) = carry_out(admission, subject, &record, &given, shown).await? {
                reply(repository, subject, &conversation, &comment.id.to_string(), given.by, &answer).await?;
            }
        } else if strangers.insert(given.by) {
            // Once for each person, so that no stranger can spend the rate limit.
            let answer = "These commands need write access to the repository.";
            reply(repository, subject, &conversation, given.by, given.by, answer).await?;
        }
        record = admission.records.update(repository, &record.name, |_, state| state.last_comment = comment.id).await?;
    }
    Ok(record)
}

async fn carry_out(
    admission: &mut Admission<'_>,
    subject: &Subject,
    record: &Tracked,
    given: &GivenCommand<'_>,
    shown: Option<ShownHead<'_>>,
) -> Result<Answer> {
    let repository = admission.repository;
    let Some(pull) = &subject.pull else { return Ok(None) };
    let run = repository.runs.current(&record.current).await?;
    let situation = Situation {
        forge: repository.binding.spec.forge,
        pull,
        authors_may_decide: repository.binding.spec.authors_may_decide,
        shown,
        round_head: &record.current.head,
        is_round_running: run.as_ref().is_some_and(|run| run.is_live()),
        awaits_release: admission.awaits_release(subject, record),
        seen: record.seen(subject),
    };
    let occasion = format!("comment {}", given.comment.id);
    match given.meaning(&situation) {
        Err(refusal) => Ok(Some(text::refusal(&refusal))),
        Ok(Action::ShowUsage) => Ok(Some(USAGE.to_owned())),
        Ok(Action::Explain { id }) => explain(repository, record, id.as_deref()).await.map(Some),
        Ok(Action::Retry) => retry(admission, subject, record, &occasion).await.map(|()| None),
        Ok(Action::Approve) => approve(admission, subject, record, given.by).await,
        Ok(Action::Dispute(dispute)) => file_dispute(repository, record, dispute).await,
        Ok(Action::Waive(waiver)) => {
            let whole = repository.api::<ReviewRecord>().get(&record.name).await?;
            let waiver = match given.aim(waiver, &whole.spec.ledger, shown) {
                Ok(waiver) => waiver,
                Err(refusal) => return Ok(Some(text::refusal(&refusal))),
            };
            approvals::store(repository, &whole, &format!("{}-{}", record.name, given.comment.id), waiver).await?;
            if !run.as_deref().is_some_and(follows_its_waivers) {
                admission.start(subject, record, &occasion, Some(Repeat::Unfinished)).await?;
            }
            Ok(None)
        }
    }
}

/// A run that was cancelled, or broke off, starts no further round by itself.
fn follows_its_waivers(run: &ReviewRun) -> bool {
    run.is_live() || run.status.as_ref().is_some_and(|status| status.waivers.is_some())
}

async fn retry(admission: &mut Admission<'_>, subject: &Subject, record: &Tracked, occasion: &str) -> Result<()> {
    let mut record = record.clone();
    if admission.awaits_release(subject, &record) {
        let released = admission.records.update(admission.repository, &record.name, |_, state| {
            if let Some(seen) = &mut state.seen_head {
                seen.released = true;
            }
        });
        record = released.await?;
    }
    admission.start(subject, &record, occasion, Some(Repeat::Failed)).await.map(drop)
}

async fn approve(admission: &mut Admission<'_>, subject: &Subject, record: &Tracked, by: &str) -> Result<Answer> {
    let repository = admission.repository;
    let noted = admission.records.update(repository, &record.name, |_, state| {
        if !state.approvers.iter().any(|login| login == by) {
            state.approvers.push(by.to_owned());
        }
    });
    let record = noted.await?;
    let run = repository.runs.current(&record.current).await?;
    let Some(run) = run.filter(|run| run.verdict() == Some(Verdict::NeedsHuman)) else {
        return Ok(Some("Noted. An approval only clears NeedsHuman, which is not this head's verdict now.".into()));
    };
    let approvers = approvals::approvers(repository, subject, &record).await?;
    let lacking = approvals::lacking(repository, &run, &approvers).await?;
    Ok(lacking.map(|lacking| format!("Noted. This head still needs {}", prose(&lacking))))
}

/// The current run follows a dispute up by itself.
async fn file_dispute(repository: &BoundRepository<'_>, record: &Tracked, dispute: Dispute) -> Result<Answer> {
    let whole = repository.api::<ReviewRecord>().get(&record.name).await?;
    match dispute.aimed_at(&whole.spec.ledger) {
        Ok(dispute) => _ = create_once(&repository.api(), &ReviewDispute::against(&whole, dispute)).await?,
        Err(problem) => return Ok(Some(text::refusal(&CommandRefusal::Finding(problem)))),
    }
    Ok(None)
}

async fn explain(repository: &BoundRepository<'_>, record: &Tracked, id: Option<&str>) -> Result<String> {
    let whole = repository.api::<ReviewRecord>().get(&record.name).await?;
    let ledger = &whole.spec.ledger;
    let named = ledger.findings.iter().find(|entry| id.is_some_and(|id| entry.finding.id.starts_with(id)));
    if let Some(entry) = named {
        let finding = markdown::finding(&entry.finding, &crate::api::shown::venue_without_run(&whole));
        return Ok(format!("{finding}It is {}", prose(&render::ending(&entry.finding))));
    }
    let namespace = &repository.binding.meta().namespace;
    let beside = repository.context.caches.waivers.state_filter(|waiver| waiver.meta().namespace == *namespace);
    let waivers = ReviewWaiver::on(&record.name, beside.iter().map(|waiver| &**waiver));
    let story = explain::render("This pull request", ledger, &waivers);
    Ok(text::explanation(&strip_ansi_escapes::strip_str(story)))
}

/// Once for each `key`.
async fn reply(
    repository: &BoundRepository<'_>,
    subject: &Subject,
    conversation: &[Comment],
    key: &str,
    to: &str,
    text: &str,
) -> Result<()> {
    let markers = repository.markers();
    let mark = ["reply", key];
    if conversation.iter().all(|comment| markers.in_comment(comment, &mark).is_none()) {
        let body = markers.mark(&mark, &format!("To {}:\n\n{text}", code(to)));
        repository.forge.add_comment(subject.number(), &body).await?;
    }
    Ok(())
}
