//! Keeps the one check of each open head current, and ends those that nothing follows any more.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kube::ResourceExt;

use super::bound::BoundRepository;
use super::observe::{Observed, Subject};
use super::records::Records;
use super::runs;
use super::tracking::Item;
use super::trouble::{Result, Troubles};
use crate::api::{ReviewRepositorySpec, ReviewRun, shown};
use crate::render::Format;
use crate::review::digest::digest;
use crate::review::ids::{CommitId, Digest};
use crate::review::outcome::Cause;
use crate::review::pull::check::{Check, ReviewStage};
use crate::review::reason::Reason;
use crate::review::verdict::Verdict;

/// What one pull request or group would have its head's check say.
pub struct WantedCheck<'a> {
    pub head: CommitId,
    pub check: Check,
    /// `None` if the forge failed to tell of it.
    pub subject: Option<&'a Subject>,
    run: Option<Arc<ReviewRun>>,
    /// It could not be tracked in this pass, but this head has had its run for this base. What was posted may stand.
    pub keeps_what_is_posted: bool,
    pub has_new_activity: bool,
}

/// By head: a digest of what its check was last seen to say.
#[derive(Default)]
pub struct PostedChecks(HashMap<CommitId, Digest>);

/// For each subject, and for each pull request that may still be one. What was not tracked is never green.
pub fn wanted<'a>(observed: &'a Observed, items: &[Item<'a>], records: &Records) -> Vec<WantedCheck<'a>> {
    let unknown = |head: &CommitId, number, subject, has_run| WantedCheck {
        head: head.to_owned(),
        check: Check::at(ReviewStage::Unknown, number),
        subject,
        run: None,
        keeps_what_is_posted: has_run,
        has_new_activity: false,
    };
    let mut wanted = Vec::new();
    for subject in &observed.subjects {
        wanted.push(match items.iter().find(|item| item.subject.reference == subject.reference) {
            Some(item) => WantedCheck {
                head: subject.head.clone(),
                check: Check::at(item.stage(), subject.number()),
                subject: Some(subject),
                run: item.run.clone(),
                keeps_what_is_posted: false,
                has_new_activity: item.has_new_activity,
            },
            None => {
                let has_run = records.open().any(|record| record.is_of(subject) && record.current.head == subject.head);
                unknown(&subject.head, subject.number(), Some(subject), has_run)
            }
        });
    }
    for record in records.open().filter(|record| observed.is_unreadable(&record.state.reference)) {
        wanted.push(unknown(&record.current.head, record.state.reference.number, None, true));
    }
    wanted
}

impl PostedChecks {
    /// Whether the head's check says what the last pass wanted it to.
    pub fn is_current(&self, head: &CommitId) -> bool {
        self.0.contains_key(head)
    }

    pub async fn post(
        &mut self,
        repository: &BoundRepository<'_>,
        wanted: &[WantedCheck<'_>],
        troubles: &mut Troubles,
    ) -> Result<()> {
        let mut heads = BTreeMap::<&CommitId, Vec<&WantedCheck>>::new();
        for each in wanted {
            heads.entry(&each.head).or_default().push(each);
        }
        self.0.retain(|head, _| heads.contains_key(head));
        heads.retain(|_, sharing| !sharing.iter().all(|each| each.keeps_what_is_posted));

        let mut worst = Vec::new();
        for (head, sharing) in heads {
            let checks: Vec<_> = sharing.iter().map(|each| &each.check).collect();
            let Some(check) = Check::worst(&checks) else { continue };
            let run = sharing.iter().find(|each| each.check.run == check.run).and_then(|each| each.run.clone());
            worst.push((head, check, run));
        }
        // A green that no longer applies is taken back first.
        worst.sort_by_key(|(_, check, _)| check.verdict.is_some());
        for (head, check, run) in worst {
            troubles.note(self.post_one(repository, head, &check, run.as_deref()).await)?;
        }
        Ok(())
    }

    async fn post_one(
        &mut self,
        repository: &BoundRepository<'_>,
        head: &CommitId,
        check: &Check,
        run: Option<&ReviewRun>,
    ) -> Result<()> {
        let BoundRepository { forge, check_name, .. } = repository;
        let said = digest(&(check_name, forge.account(), check.verdict, &check.run, check.only_replaces), 16);
        if forge.keeps_checks() && self.0.get(head) == Some(&said) {
            return Ok(());
        }
        self.0.remove(head);
        let posted = forge.own_check(check_name, head).await?;
        let is_needed = match &posted {
            Some(posted) => !forge.shows(posted, check),
            None => !check.only_replaces,
        };
        if is_needed {
            let details = details(repository, run).await?.unwrap_or_else(|| check.title.clone());
            forge.post_check(check_name, head, posted.as_ref(), check, &details).await?;
        }
        self.0.insert(head.to_owned(), said);
        Ok(())
    }
}

/// A finished run's report.
async fn details(repository: &BoundRepository<'_>, run: Option<&ReviewRun>) -> Result<Option<String>> {
    let Some(finished) = run.filter(|run| run.verdict().is_some()) else { return Ok(None) };
    let Some(whole) = repository.runs.live(finished).await? else { return Ok(None) };
    Ok(Some(Format::Markdown.render(&[shown::report(&repository.context.client, &whole).await?])))
}

/// Lets go of the runs that are no longer current, once no check waits for them.
pub async fn release_displaced(
    repository: &BoundRepository<'_>,
    observed: &Observed,
    items: &[Item<'_>],
    records: &Records,
    troubles: &mut Troubles,
) -> Result<()> {
    for run in repository.runs.matching(|run| runs::is_held(run) && run.verdict().is_some()) {
        let uid = run.uid().unwrap_or_default();
        let is_current = records.open().any(|record| record.current.uid == uid);
        let is_outdated = items.iter().any(|item| item.held.is_some() && item.record.current.uid == uid);
        if !is_current || is_outdated {
            troubles.note(release_superseded(repository, observed, &run).await)?;
        }
    }
    Ok(())
}

async fn release_superseded(repository: &BoundRepository<'_>, observed: &Observed, run: &ReviewRun) -> Result<()> {
    let head = run.pull_request().map(|found| &found.head);
    if observed.subjects.iter().all(|subject| Some(&subject.head) != head) {
        cancel_if_pending(repository, run, &repository.check_name).await?;
    }
    let cause = Cause::new(Reason::Superseded, "A newer run speaks for the pull request, or it is closed.");
    release(repository, run, Err(&cause)).await
}

/// Lets go of a run. If the binding's mode has changed since it began, its check under the old name ends first.
pub async fn release(
    repository: &BoundRepository<'_>,
    run: &ReviewRun,
    outcome: std::result::Result<&str, &Cause>,
) -> Result<()> {
    if let Some(found) = run.pull_request().filter(|found| found.mode != repository.binding.spec.mode) {
        let former = ReviewRepositorySpec { mode: found.mode, ..Default::default() };
        cancel_if_pending(repository, run, &former.check_name()).await?;
    }
    repository.runs.release(run, outcome).await
}

/// For a binding that is being deleted.
pub async fn cancel_if_green(repository: &BoundRepository<'_>, subject: &Subject) -> Result<()> {
    let BoundRepository { forge, check_name, .. } = repository;
    let Some(green) = forge.own_check(check_name, &subject.head).await?.filter(|posted| posted.is_green()) else {
        return Ok(());
    };
    let check = Check::new(subject.number(), Some(Verdict::Cancelled), "unbound");
    let details = "The repository's binding was deleted, so nothing follows this head any more.";
    Ok(forge.post_check(check_name, &subject.head, Some(&green), &check, details).await?)
}

/// Ends the check of this name on the run's head.
pub async fn cancel_if_pending(repository: &BoundRepository<'_>, run: &ReviewRun, name: &str) -> Result<()> {
    let Some((found, named)) = run.pull_request().zip(run.spec.pull_request.as_ref()) else { return Ok(()) };
    let Some(pending) = repository.forge.own_check(name, &found.head).await?.filter(|posted| posted.is_pending())
    else {
        return Ok(());
    };
    let check = Check::new(named.number, Some(Verdict::Cancelled), &run.name_any());
    Ok(repository
        .forge
        .post_check(name, &found.head, Some(&pending), &check, "This check no longer gates this head.")
        .await?)
}
