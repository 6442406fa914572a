//! What a finished round says on its pull request: one review, and the one summary.

use kube::ResourceExt;
use serde_json::json;

use super::runs;
use super::sync::{Item, Sync};
use super::trouble::{Result, Trouble};
use crate::api::{ReviewRecord, ReviewRun, ReviewRunStatus, shown};
use crate::github::text::{self, Extras};
use crate::github::types::Comment;
use crate::protocol;
use crate::render::Report;
use crate::review::digest::digest;
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::outline::Outline;
use crate::review::record::Record;
use crate::review::text::count;
use crate::review::verdict::Verdict;

/// More would run into GitHub's limits. The summary lists the others.
const INLINE_COMMENTS: usize = 30;

impl Sync<'_> {
    pub async fn outline(&self, run: &ReviewRun) -> Result<Outline> {
        let Some(commits) = run.status.as_ref().and_then(|status| status.commits.as_ref()) else {
            return Ok(Outline::default());
        };
        Ok(self.context.ask_gateway(protocol::OUTLINE, &self.span(&commits.base, &commits.head)).await?)
    }

    pub async fn publish(&self, item: &Item) -> Result<()> {
        let is_due = |run: &&_| ReviewRun::verdict(run).is_some() && (runs::is_held(run) || !runs::is_published(run));
        let Some(cached) = item.run.as_deref().filter(is_due) else { return Ok(()) };
        let Some(run) = self.runs.live(cached).await? else { return Ok(()) };
        // A cancelled round must not wipe the last one's findings from the summary.
        if !runs::is_published(&run) && item.subject.pull.is_some() && run.verdict() != Some(Verdict::Cancelled) {
            self.comment_on(item, &run).await?;
        }
        let message = format!("GitHub has the verdict: {}", self.link(item.subject.number()));
        self.release(&run, Ok(&message)).await
    }

    async fn comment_on(&self, item: &Item, run: &ReviewRun) -> Result<()> {
        let record = self.api::<ReviewRecord>().get(&item.record.name).await?;
        if Some(&record.spec.current.uid) != run.metadata.uid.as_ref() {
            return Err(Trouble::Stale);
        }
        let (number, ledger) = (item.subject.number(), &record.spec.ledger);
        let report = shown::report(&self.context.client, run).await?;
        let earlier = self.summary_in(&self.comments(number).await?);
        let ledger_id = digest(&item.record.uid, 8);
        let told = earlier.as_ref().filter(|summary| summary.ledger == ledger_id).map_or(0, |summary| summary.round);

        let mut extras = Extras { rounds: &ledger.rounds, ..Extras::default() };
        let policy = run.status.as_ref().and_then(|status| status.policy.as_ref());
        let concluded = policy.filter(|_| record.spec.current.verdict.is_some());
        if let Some(policy) = concluded {
            let outline = self.outline(run).await?;
            self.review(item, run, ledger, told, &outline).await?;
            let merges = outline.merges_itself(policy, &report.conclusion);
            extras.tier = outline.tier(policy).map(|tier| tier.name.as_str());
            if !policy.gate.tiers.is_empty() && !merges {
                extras.guide = outline.guide(policy, &report.conclusion);
            }
            let tier = extras.tier;
            let note = |status: &mut ReviewRunStatus| {
                status
                    .pull_request
                    .iter_mut()
                    .for_each(|found| (found.tier, found.auto_merge) = (tier.map(Into::into), merges));
            };
            self.runs.edit_status(run, note).await?;
        }
        let round = concluded.and(ledger.rounds.last()).map_or(told, |round| round.number);
        let words = ["summary", &item.subject.head, &ledger_id, &round.to_string()];
        let body = self.markers().mark(&words, &text::summary(&with_subject(report, item), &extras));
        match earlier {
            Some(summary) if summary.comment.body.is(&body) => {}
            Some(summary) => {
                self.repo.patch(&format!("issues/comments/{}", summary.comment.id), &json!({"body": body})).await?
            }
            None => self.repo.post(&format!("issues/{number}/comments"), &json!({"body": body})).await?,
        }
        Ok(())
    }

    /// Comments on the findings raised since round `told`, and marks the comments whose finding has changed its state.
    async fn review(&self, item: &Item, run: &ReviewRun, ledger: &Record, told: u32, outline: &Outline) -> Result<()> {
        let number = item.subject.number();
        let comments: Vec<Comment> = self.repo.list(&format!("pulls/{number}/comments")).await?;
        let body = |finding: &Finding| {
            self.markers().mark(&["finding", &finding.id, &format!("{:?}", finding.state)], &text::inline(finding))
        };
        let mut fresh = Vec::new();
        for entry in &ledger.findings {
            let finding = &entry.finding;
            let said = comments
                .iter()
                .find_map(|comment| Some((comment.id, self.marker(comment, &["finding", &finding.id])?)));
            if let Some((id, state)) = said {
                if state != [format!("{:?}", finding.state)] {
                    // The comment's line may be another by now, so nothing is offered for it.
                    let body = body(&Finding { replacement: None, ..finding.clone() });
                    self.repo.patch(&format!("pulls/comments/{id}"), &json!({"body": body})).await?;
                }
            } else if let (FindingScope::Line, Some(path), Some(line)) = (finding.scope, &finding.file, finding.line) {
                // GitHub refuses the whole review for one line outside the diff.
                let is_present = ledger.rounds.last().is_some_and(|round| round.number == entry.seen_in);
                if entry.raised_in > told && is_present && finding.state == State::Open && outline.adds(path, line) {
                    fresh.push(json!({"path": path, "line": line, "side": "RIGHT", "body": body(finding)}));
                }
            }
        }
        let mark = ["review", &run.name_any()];
        if fresh.is_empty() || self.has_review(&self.reviews(number).await?, &mark) {
            return Ok(());
        }
        let body =
            self.markers().mark(&mark, &format!("{}. The summary lists all.", count(fresh.len(), "new finding")));
        fresh.truncate(INLINE_COMMENTS);
        let mut review = json!({"commit_id": item.subject.head, "event": "COMMENT", "body": body, "comments": fresh});
        let path = format!("pulls/{number}/reviews");
        match self.repo.post(&path, &review).await {
            // Its diff can differ from ours, and it does not name the comment.
            Err(error) if error.status() == Some(422) => review["comments"] = json!([]),
            posted => return Ok(posted?),
        }
        match self.repo.post(&path, &review).await {
            // The head was pushed away. The summary still goes out.
            Err(error) if error.status() == Some(422) => Ok(()),
            posted => Ok(posted?),
        }
    }
}

fn with_subject(report: Report, item: &Item) -> Report {
    Report {
        subject: format!("{} against {}", crate::render::short_head(&item.subject.head), item.subject.base),
        ..report
    }
}
