//! Approves and merges a Pass whose tier opts in.

use std::collections::HashMap;

use super::bound::BoundRepository;
use super::records::Records;
use super::tracking::Item;
use super::trouble::{Result, Trouble};
use super::{own_approval, runs};
use crate::forge::MergeOutcome;
use crate::operator::run::follow_up;
use crate::review::digest::digest;
use crate::review::ids::Digest;
use crate::review::pull::approval::OWN_APPROVAL;
use crate::review::pull::merge::MergeCandidate;

/// By record: a digest of its pull request when the forge refused to merge it.
#[derive(Default)]
pub struct RefusedMerges(HashMap<String, Digest>);

impl RefusedMerges {
    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|record, _| is_kept(record));
    }
}

pub async fn merge_if_allowed(
    repository: &BoundRepository<'_>,
    item: &Item<'_>,
    records: &mut Records,
    refused: &mut RefusedMerges,
) -> Result<()> {
    let BoundRepository { forge, binding, .. } = repository;
    let Item { subject, record, .. } = item;
    let (Some(run), Some(pull)) = (&item.run, &subject.pull) else { return Ok(()) };
    let candidate = MergeCandidate {
        pull,
        verdict: run.verdict(),
        tier_merges: run.pull_request().is_some_and(|found| found.auto_merge),
        is_enforced: repository.is_enforced(),
        is_published: runs::is_published(run),
        has_waivers: !follow_up::waivers(repository.context, run, &record.name).is_empty(),
        queued_head: record.state.queued_head.as_deref(),
    };
    let Some(author) = pull.author.as_ref().filter(|_| candidate.is_eligible()) else { return Ok(()) };
    let is_green =
        forge.own_check(&repository.check_name, &subject.head).await?.is_some_and(|posted| posted.is_green());
    let reviews = forge.reviews(pull.number).await?;
    if !candidate.may_merge(is_green, forge.may_write(author).await?, &reviews) {
        return Ok(());
    }

    if !reviews.iter().any(|review| repository.markers().is_in_review(review, &[OWN_APPROVAL, &subject.head])) {
        own_approval::give(repository, subject, "This head passed, and its tier merges with no person.").await?;
    }
    // The call pins the head but not the base, so that is read just before.
    let detail = repository.unmoved(subject).await?.ok_or(Trouble::Stale)?;
    let state = digest(&detail, 16);
    if !detail.is_mergeable {
        refused.0.remove(&record.name);
        return Ok(());
    }
    if refused.0.get(&record.name) == Some(&state) {
        return Ok(());
    }
    match forge.merge(pull, binding.spec.merge_method).await? {
        MergeOutcome::Merged | MergeOutcome::NotYet => {}
        MergeOutcome::Queued => {
            records.update(repository, &record.name, |_, state| state.queued_head = Some(subject.head.clone())).await?;
        }
        MergeOutcome::Refused(why) => {
            tracing::info!(number = pull.number, why, "not merged");
            refused.0.insert(record.name.clone(), state);
        }
    }
    Ok(())
}
