//! What follows any merge: its entry in the record, and the issue for the findings that were left.

use jiff::Timestamp;

use super::bound::BoundRepository;
use super::observe::Subject;
use super::records::Tracked;
use super::trouble::Result;
use crate::api::{FollowUp, Merge, ReviewRecord};
use crate::forge::text;
use crate::review::pull::{Merged, PullDetail, merge};
use crate::review::record::Record;

/// If the record's pull request was merged into the record's base: how, with its follow-up issue filed.
pub async fn after_merge(repository: &BoundRepository<'_>, record: &Tracked) -> Result<Option<Merge>> {
    let named = &record.state.reference;
    if named.merge_group.is_some() {
        return Ok(None);
    }
    let Some(PullDetail { pull, merged_by, .. }) = repository.forge.pull(named.number).await? else { return Ok(None) };
    let Some(Merged { commit, at }) = pull.merged.clone() else { return Ok(None) };
    // A fork that is deleted with the merge takes the key with it.
    if pull.head.repository.is_some() && !record.is_of(&Subject::of_pull(repository.binding, pull.clone())) {
        return Ok(None);
    }
    let ledger = repository.api::<ReviewRecord>().get(&record.name).await?.spec.ledger;
    file_follow_up(repository, named.number, at, &ledger).await?;
    let verdict = merge::verdict_at(&ledger, &pull.head.commit, at);
    Ok(Some(Merge { commit, by: merged_by.unwrap_or_default(), at, verdict }))
}

async fn file_follow_up(
    repository: &BoundRepository<'_>,
    number: u32,
    merged: Timestamp,
    ledger: &Record,
) -> Result<()> {
    let left = merge::left_over(ledger, repository.binding.spec.follow_up == FollowUp::All);
    if left.is_empty() {
        return Ok(());
    }
    let mark = ["follow-up", &number.to_string()];
    let issues = repository.forge.own_issues(Some(merged)).await?;
    if repository.markers().issue(&issues, &mark).is_none() {
        let mention = repository.binding.spec.forge.mention(number);
        let body = repository.markers().mark(&mark, &text::follow_up(&mention, &left));
        repository.forge.open_issue(&format!("Follow up on {mention}"), &body).await?;
    }
    Ok(())
}
