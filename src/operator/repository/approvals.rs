//! Clears `NeedsHuman` while the code owners' approvals of this very head stand, and no longer.

use kube::api::DeleteParams;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};

use super::bound::BoundRepository;
use super::observe::Subject;
use super::records::Tracked;
use super::tracking::Item;
use super::trouble::Result;
use crate::api::client::create_once;
use crate::api::{ReviewRecord, ReviewRun, ReviewRunStatus, ReviewWaiver, ReviewWaiverSpec};
use crate::forge::people;
use crate::protocol::{self, CodeownersRequest};
use crate::review::pull::approval;
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;

pub async fn weigh(repository: &BoundRepository<'_>, item: &Item<'_>) -> Result<()> {
    let Some(run) = item.run.as_ref().filter(|run| item.has_new_activity && run.verdict().is_some()) else {
        return Ok(());
    };
    let name = format!("{}-{}", item.record.name, item.subject.head);
    let is_approved =
        repository.context.caches.waivers.get(&ObjectRef::new(&name).within(&repository.namespace())).is_some();
    if !is_approved && run.verdict() != Some(Verdict::NeedsHuman) {
        return Ok(());
    }
    let approvers = approvers(repository, item.subject, &item.record).await?;
    let suffices = !approvers.is_empty() && lacking(repository, run, &approvers).await?.is_none();
    if suffices && !is_approved {
        let record = repository.api::<ReviewRecord>().get(&item.record.name).await?;
        let waiver = approval::as_waiver(repository.binding.spec.forge, &approvers, &item.subject.head);
        store(repository, &record, &name, waiver).await?;
    } else if is_approved && !suffices {
        repository.api::<ReviewWaiver>().delete_opt(&name, &DeleteParams::default()).await?;
    }
    Ok(())
}

/// Who approves this head, by review or by command, and has the right to now.
pub async fn approvers(repository: &BoundRepository<'_>, subject: &Subject, record: &Tracked) -> Result<Vec<String>> {
    let Some(pull) = &subject.pull else { return Ok(vec![]) };
    let reviews = repository.forge.reviews(pull.number).await?;
    let mut approvers = Vec::new();
    for login in approval::approvers(&reviews, &record.state.approvers, record.seen(subject), repository.markers()) {
        if approval::may_decide(pull, &login, repository.binding.spec.authors_may_decide)
            && repository.forge.may_write(&login).await?
        {
            approvers.push(login);
        }
    }
    Ok(approvers)
}

/// The first approval that is still missing, in words.
pub async fn lacking(
    repository: &BoundRepository<'_>,
    cached: &ReviewRun,
    approvers: &[String],
) -> Result<Option<String>> {
    let run = repository.runs.live(cached).await?.unwrap_or_else(|| cached.clone());
    let Some(ReviewRunStatus { policy: Some(policy), commits: Some(commits), record: Some(record), .. }) = &run.status
    else {
        return Ok(Some("a finished round.".to_owned()));
    };
    let outline = repository.outline(&run).await?;
    let ledger = repository.api::<ReviewRecord>().get(record).await?.spec.ledger;
    let paths = approval::paths_to_approve(&outline, policy, &ledger);

    let request =
        CodeownersRequest { span: repository.span(&commits.base, &commits.head), forge: repository.binding.spec.forge };
    let codeowners: String = repository.context.ask_gateway(protocol::CODEOWNERS, &request).await?;
    Ok(people::lacking_approval(repository.forge, &codeowners, paths, approvers).await?)
}

/// Stores the decision of one of the forge's users. Admission lets only the controller do so.
pub async fn store(repository: &BoundRepository<'_>, record: &ReviewRecord, name: &str, waiver: Waiver) -> Result<()> {
    let mut object = ReviewWaiver::new(name, ReviewWaiverSpec { record_ref: record.name_any(), waiver });
    object.metadata.owner_references = Some(record.owner_ref(&()).into_iter().collect());
    create_once(&repository.api(), &object).await?;
    Ok(())
}
