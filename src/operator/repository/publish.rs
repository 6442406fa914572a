//! What a finished round says on its pull request: one review, and the one summary.

use kube::ResourceExt;

use super::bound::BoundRepository;
use super::tracking::Item;
use super::trouble::{Result, Trouble};
use super::{check, runs};
use crate::api::{ReviewRecord, ReviewRun, ReviewRunStatus, shown};
use crate::forge::LineComment;
use crate::forge::text::{self, Extras};
use crate::render::short_head;
use crate::review::change::outline::Outline;
use crate::review::digest::digest;
use crate::review::finding::Finding;
use crate::review::pull::Pull;
use crate::review::pull::command::USAGE;
use crate::review::pull::inline::{self, InlineFinding, Outdated};
use crate::review::record::Record;
use crate::review::text::count;
use crate::review::verdict::Verdict;

/// More would run into GitHub's limits. The summary lists the others.
const INLINE_COMMENTS: usize = 30;

pub async fn publish(repository: &BoundRepository<'_>, item: &Item<'_>) -> Result<()> {
    let is_due = |run: &&ReviewRun| run.verdict().is_some() && (runs::is_held(run) || !runs::is_published(run));
    let Some(cached) = item.run.as_deref().filter(is_due) else { return Ok(()) };
    let Some(run) = repository.runs.live(cached).await? else { return Ok(()) };
    // A cancelled round must not wipe the last one's findings from the summary.
    if let Some(pull) = &item.subject.pull
        && !runs::is_published(&run)
        && run.verdict() != Some(Verdict::Cancelled)
    {
        comment_on(repository, pull, &item.record.name, &run).await?;
    }
    let address = repository.forge.address();
    let message = format!("{} has the verdict: {}", address.forge, address.pull_page(item.subject.number()));
    check::release(repository, &run, Ok(&message)).await
}

async fn comment_on(repository: &BoundRepository<'_>, pull: &Pull, record: &str, run: &ReviewRun) -> Result<()> {
    let record = repository.api::<ReviewRecord>().get(record).await?;
    if Some(&record.spec.current.uid) != run.metadata.uid.as_ref() {
        return Err(Trouble::Stale);
    }
    let ledger = &record.spec.ledger;
    let ledger_id = digest(&record.uid().unwrap_or_default(), 8);
    let mut report = shown::report(&repository.context.client, run).await?;
    report.subject = format!("{} against {}", short_head(&pull.head.commit), pull.base);
    let conversation = repository.forge.comments(pull.number).await?;
    let earlier = repository.markers().summary(&conversation);
    let mut told = earlier.as_ref().filter(|summary| ledger_id == summary.ledger).map_or(0, |summary| summary.round);

    let mut extras = Extras { rounds: &ledger.rounds, usage: USAGE, ..Extras::default() };
    let is_concluded = record.spec.current.verdict.is_some();
    if is_concluded && let Some(policy) = run.status.as_ref().and_then(|status| status.policy.as_ref()) {
        let outline = repository.outline(run).await?;
        comment_on_lines(repository, pull, run, ledger, told, &outline).await?;
        told = ledger.rounds.last().map_or(told, |round| round.number);

        let merges = outline.merges_itself(policy, &report.conclusion);
        let tier = outline.tier(policy).map(|tier| tier.name.as_str());
        extras.tier = tier;
        if !policy.gate.tiers.is_empty() && !merges {
            extras.guide = outline.guide(policy, &report.conclusion);
        }
        let note = |status: &mut ReviewRunStatus| {
            if let Some(found) = &mut status.pull_request {
                found.tier = tier.map(Into::into);
                found.auto_merge = merges;
            }
        };
        repository.runs.edit_status(run, note).await?;
    }
    let words = ["summary", &pull.head.commit, &ledger_id, &told.to_string()];
    let body = repository.markers().mark(&words, &text::summary(&report, &extras));
    Ok(repository.forge.keep_comment(pull.number, earlier.map(|summary| summary.comment), &body).await?)
}

/// Comments on the findings raised since round `told`, and marks the comments whose finding has changed its state.
async fn comment_on_lines(
    repository: &BoundRepository<'_>,
    pull: &Pull,
    run: &ReviewRun,
    ledger: &Record,
    told: u32,
    outline: &Outline,
) -> Result<()> {
    let forge = repository.forge;
    let markers = repository.markers();
    let venue = shown::venue(run);
    let body =
        |finding: &Finding| inline::marked(finding, &text::inline(forge.address().forge, finding, &venue), markers);
    let plan = inline::plan(ledger, told, outline, &forge.line_comments(pull.number).await?, markers);

    for Outdated { finding, comment, resolve } in plan.outdated {
        // The gate never depends on it.
        if let Some(is_resolved) = resolve
            && let Err(error) = forge.set_resolved(pull.number, comment, is_resolved).await
        {
            tracing::warn!(number = pull.number, %error, "a thread was left as it is");
        }
        // The comment's line may be another by now, so nothing is offered for it.
        forge.edit_line_comment(pull.number, comment, &body(&Finding { replacement: None, ..finding.clone() })).await?;
    }

    let mark = ["review", &run.name_any()];
    if plan.new.is_empty() || forge.reviews(pull.number).await?.iter().any(|review| markers.is_in_review(review, &mark))
    {
        return Ok(());
    }
    let text = markers.mark(&mark, &format!("{}. The summary lists all.", count(plan.new.len(), "new finding")));
    let write = |placed: &InlineFinding| LineComment {
        path: placed.path.to_owned(),
        line: placed.line,
        text: body(placed.finding),
    };
    let comments: Vec<_> = plan.new.iter().take(INLINE_COMMENTS).map(write).collect();
    Ok(forge.add_line_comments(pull, &text, &comments).await?)
}
