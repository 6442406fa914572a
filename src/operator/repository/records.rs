//! The records of a binding's pull requests: finding, opening and closing them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};

use super::after_merge::after_merge;
use super::bound::BoundRepository;
use super::observe::{Observed, Subject};
use super::trouble::{Result, Trouble, Troubles};
use crate::api::{CurrentRun, PullRequestRecord, ReviewRecord, ReviewRecordSpec, ReviewRun, names};
use crate::operator::archive;
use crate::operator::context::Context;
use crate::protocol::ArchiveQuery;
use crate::review::pull::SeenHead;
use crate::review::pull::due::LastStart;

/// Annotations, since only a record's metadata is watched. This one names the binding of an open pull request.
const OPEN_IN: &str = "reviewrun.dev/open-in";
/// `BINDING#NUMBER` of a pull request that was merged with a Pass.
const PASSED: &str = "reviewrun.dev/merged-with-pass";

/// A record without its ledger.
#[derive(Clone)]
pub struct Tracked {
    pub name: String,
    pub uid: String,
    version: Option<String>,
    pub current: CurrentRun,
    pub state: PullRequestRecord,
}

/// One binding's open records, and those that the present pass has closed, by name.
#[derive(Default)]
pub struct Records(BTreeMap<String, Tracked>);

/// Whether the run's pull request is open. An approval or another check may still start a round from it.
pub fn is_open(context: &Context, run: &ReviewRun) -> bool {
    let record =
        run.record_name().and_then(|name| context.caches.records.get(&ObjectRef::new(name).within(&run.namespace()?)));
    record.is_some_and(|record| is_tracked(record.meta()))
}

/// Whether a record is that of an open pull request.
pub fn is_tracked(record: &ObjectMeta) -> bool {
    record.annotations.as_ref().is_some_and(|all| all.contains_key(OPEN_IN))
}

impl Tracked {
    /// What is noted of the subject's present head.
    pub fn seen(&self, subject: &Subject) -> Option<&SeenHead> {
        self.state.seen_head.as_ref().filter(|seen| seen.commit == subject.head)
    }

    pub fn last_start(&self) -> LastStart<'_> {
        LastStart { head: &self.current.head, restart: self.state.last_event }
    }

    pub fn is_of(&self, subject: &Subject) -> bool {
        self.name.starts_with(&subject.key)
    }
}

impl Records {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn open(&self) -> impl Iterator<Item = &Tracked> {
        self.0.values().filter(|record| record.state.closed_at.is_none())
    }

    pub async fn was_merged_with_pass(&self, repository: &BoundRepository<'_>, number: u32) -> Result<bool> {
        // The cache may not have a record that this pass closed.
        let is_known = self.0.values().any(|record| record.state.reference.number == number && record.state.passed());
        let change = format!("{}#{number}", repository.binding.name_any());
        Ok(is_known
            || !annotated(repository, PASSED, &change).is_empty()
            || archive::was_merged_with_pass(repository.context, repository.binding, change).await?)
    }

    pub async fn load_open(&mut self, repository: &BoundRepository<'_>) -> Result<()> {
        self.0.retain(|_, record| record.state.closed_at.is_none());
        let mut names = annotated(repository, OPEN_IN, &repository.binding.name_any());
        names.extend(self.0.keys().cloned());
        for name in names {
            self.load(repository, &name).await?;
        }
        Ok(())
    }

    async fn load(&mut self, repository: &BoundRepository<'_>, name: &str) -> Result<Option<Tracked>> {
        let watched = ObjectRef::new(name).within(&repository.namespace());
        let version = repository.context.caches.records.get(&watched).and_then(|record| record.resource_version());
        if let Some(known) = self.0.get(name).filter(|known| known.version == version) {
            return Ok(Some(known.clone()));
        }
        let record = repository.api::<ReviewRecord>().get_opt(name).await?;
        self.0.remove(name);
        Ok(record.and_then(|record| self.remember(&record)))
    }

    fn remember(&mut self, record: &ReviewRecord) -> Option<Tracked> {
        let tracked = Tracked {
            name: record.name_any(),
            uid: record.uid()?,
            version: record.resource_version(),
            current: record.spec.current.clone(),
            state: record.spec.pull_request.clone()?,
        };
        self.0.insert(tracked.name.clone(), tracked.clone());
        Some(tracked)
    }

    /// The one record of the subject that no merge has ended, open.
    pub async fn of(&mut self, repository: &BoundRepository<'_>, subject: &Subject) -> Result<Tracked> {
        if let Some(open) =
            self.open().find(|record| record.is_of(subject) && record.state.reference == subject.reference)
        {
            return Ok(open.clone());
        }
        // Commands from before this moment were for another base, or for no one.
        let comments = if subject.pull.is_some() { repository.forge.comments(subject.number()).await? } else { vec![] };
        let last_comment = comments.iter().map(|comment| comment.id).max().unwrap_or_default();
        let state = PullRequestRecord { reference: subject.reference.clone(), last_comment, ..Default::default() };

        if let Some(earlier) = self.unmerged(repository, subject).await? {
            return self.update(repository, &earlier, |_, earlier| *earlier = state).await;
        }
        let spec =
            ReviewRecordSpec { url: repository.forge.address().url(), pull_request: Some(state), ..Default::default() };
        let mut record = ReviewRecord::new(&format!("{}{}", subject.key, subject.number()), spec);
        record.labels_mut().extend([names::made_by_us()]);
        describe(repository, &mut record);
        let created = repository.api().create(&PostParams::default(), &record).await?;
        self.remember(&created).ok_or(Trouble::Stale)
    }

    /// The name of a record that an earlier pull request between the same branches left, brought back if it was archived.
    async fn unmerged(&mut self, repository: &BoundRepository<'_>, subject: &Subject) -> Result<Option<String>> {
        let mut names =
            cached_names(repository, |meta| meta.name.as_ref().is_some_and(|name| name.starts_with(&subject.key)));
        names.extend(self.0.keys().filter(|name| name.starts_with(&subject.key)).cloned());
        for name in names {
            let Some(earlier) = self.load(repository, &name).await?.filter(|record| record.state.merge.is_none())
            else {
                continue;
            };
            // It may have been merged since the last pass.
            if earlier.state.closed_at.is_some() || self.close(repository, &earlier).await?.state.merge.is_none() {
                return Ok(Some(name));
            }
        }
        let wanted = ArchiveQuery::StartingWith(subject.key.clone());
        Ok(archive::restore(repository.context, repository.binding, wanted).await?.map(|restored| restored.name_any()))
    }

    /// A compare-and-swap on the record as it is now.
    pub async fn update(
        &mut self,
        repository: &BoundRepository<'_>,
        name: &str,
        change: impl FnOnce(&mut ReviewRecord, &mut PullRequestRecord) + Send,
    ) -> Result<Tracked> {
        let mut record = repository.api::<ReviewRecord>().get(name).await?;
        archive::complete(repository.context, &mut record).await?;
        let mut state = record.spec.pull_request.take().unwrap_or_default();
        change(&mut record, &mut state);
        record.spec.pull_request = Some(state);
        describe(repository, &mut record);
        let stored = repository.api().replace(name, &PostParams::default(), &record).await?;
        self.remember(&stored).ok_or(Trouble::Stale)
    }

    /// Closes the records whose pull request was closed, merged or retargeted, or whose group has left the queue.
    pub async fn close_ended(
        &mut self,
        repository: &BoundRepository<'_>,
        observed: &Observed,
        troubles: &mut Troubles,
    ) -> Result<()> {
        let has_ended = |record: &&Tracked| {
            !observed.is_unreadable(&record.state.reference)
                && !observed.subjects.iter().any(|subject| record.is_of(subject))
        };
        let ended: Vec<_> = self.open().filter(has_ended).cloned().collect();
        for record in ended {
            troubles.note(self.close(repository, &record).await)?;
        }
        Ok(())
    }

    async fn close(&mut self, repository: &BoundRepository<'_>, record: &Tracked) -> Result<Tracked> {
        if let Some(run) = repository.runs.current(&record.current).await? {
            repository.runs.cancel(&run).await?;
        }
        let merge = after_merge(repository, record).await?;
        let closed = self.update(repository, &record.name, |_, state| {
            state.closed_at = Some(Timestamp::now());
            state.merge = merge;
        });
        closed.await
    }
}

fn cached_names(repository: &BoundRepository, is_wanted: impl Fn(&ObjectMeta) -> bool) -> BTreeSet<String> {
    let namespace = &repository.binding.metadata.namespace;
    let records = repository
        .context
        .caches
        .records
        .state_filter(|record| record.meta().namespace == *namespace && is_wanted(record.meta()));
    records.iter().map(|record| record.name_any()).collect()
}

fn annotated(repository: &BoundRepository, key: &str, value: &str) -> BTreeSet<String> {
    cached_names(repository, |meta| {
        meta.annotations.as_ref().and_then(|all| all.get(key)).is_some_and(|has| has == value)
    })
}

/// Brings the change's name and the annotations in line with the pull request's state.
fn describe(repository: &BoundRepository, record: &mut ReviewRecord) {
    let state = record.spec.pull_request.clone().unwrap_or_default();
    let binding = repository.binding.name_any();
    let name = format!("{binding}#{}", state.reference.number);
    record.spec.change =
        if state.reference.merge_group.is_some() { format!("{name} in the queue") } else { name.clone() };
    let annotations = record.annotations_mut();
    annotations.remove(OPEN_IN);
    if state.closed_at.is_none() {
        annotations.insert(OPEN_IN.to_owned(), binding);
    }
    if state.passed() {
        annotations.insert(PASSED.to_owned(), name);
    }
}
