//! The records of a binding's pull requests: finding, opening and closing them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kube::api::PostParams;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};

use super::subject::Subject;
use super::sync::Sync;
use super::trouble::{Result, Trouble};
use crate::api::{CurrentRun, PullRequestRecord, ReviewRecord, ReviewRecordSpec, ReviewRun, names};
use crate::operator::archive;
use crate::operator::context::Context;
use crate::protocol::Wanted;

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

/// Whether the run's pull request is open. An approval or another check may still start a round from it.
pub fn is_open(context: &Context, run: &ReviewRun) -> bool {
    let record =
        run.record_name().and_then(|name| context.caches.records.get(&ObjectRef::new(name).within(&run.namespace()?)));
    record.is_some_and(|record| is_tracked(record.meta()))
}

/// Whether a record is that of an open pull request.
pub fn is_tracked(record: &kube::api::ObjectMeta) -> bool {
    record.annotations.as_ref().is_some_and(|all| all.contains_key(OPEN_IN))
}

impl Sync<'_> {
    fn cached_names(&self, wanted: impl Fn(&kube::api::ObjectMeta) -> bool) -> BTreeSet<String> {
        let namespace = &self.binding.metadata.namespace;
        let records =
            self.context.caches.records.state_filter(|r| r.meta().namespace == *namespace && wanted(r.meta()));
        records.iter().map(|record| record.name_any()).collect()
    }

    fn annotated(&self, key: &str, value: &str) -> BTreeSet<String> {
        self.cached_names(|meta| meta.annotations.as_ref().and_then(|all| all.get(key)).is_some_and(|has| has == value))
    }

    pub async fn was_merged_with_pass(&self, number: u32) -> Result<bool> {
        // The cache may not have a record that this pass closed.
        let passed = |record: &Tracked| record.state.reference.number == number && record.state.passed();
        let change = format!("{}#{number}", self.binding.name_any());
        Ok(self.memory.records.values().any(passed)
            || !self.annotated(PASSED, &change).is_empty()
            || archive::was_merged_with_pass(self.context, self.binding, change).await?)
    }

    pub async fn load_open_records(&mut self) -> Result<()> {
        self.memory.records.retain(|_, record| record.state.closed_at.is_none());
        let mut names = self.annotated(OPEN_IN, &self.binding.name_any());
        names.extend(self.memory.records.keys().cloned());
        for name in names {
            self.load(&name).await?;
        }
        let records = &self.memory.records;
        self.memory.seen.retain(|name, _| records.contains_key(name));
        self.memory.unmergeable.retain(|name, _| records.contains_key(name));
        Ok(())
    }

    pub fn open_records(&self) -> impl Iterator<Item = &Tracked> {
        self.memory.records.values().filter(|record| record.state.closed_at.is_none())
    }

    async fn load(&mut self, name: &str) -> Result<Option<Tracked>> {
        let watched = ObjectRef::new(name).within(&self.binding.namespace().unwrap_or_default());
        let version = self.context.caches.records.get(&watched).and_then(|record| record.resource_version());
        if let Some(known) = self.memory.records.get(name).filter(|known| known.version == version) {
            return Ok(Some(known.clone()));
        }
        let record = self.api::<ReviewRecord>().get_opt(name).await?;
        self.memory.records.remove(name);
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
        self.memory.records.insert(tracked.name.clone(), tracked.clone());
        Some(tracked)
    }

    /// The one record of the subject that no merge has ended, open.
    pub async fn record_of(&mut self, subject: &Subject) -> Result<Tracked> {
        let is_its =
            |record: &&Tracked| record.name.starts_with(&subject.key) && record.state.reference == subject.reference;
        if let Some(open) = self.open_records().find(is_its) {
            return Ok(open.clone());
        }
        // Commands from before this moment were for another base, or for no one.
        let comments = if subject.pull.is_some() { self.comments(subject.number()).await? } else { vec![] };
        let last_comment = comments.iter().map(|comment| comment.id).max().unwrap_or_default();
        let state = PullRequestRecord { reference: subject.reference.clone(), last_comment, ..Default::default() };

        let mut names = self.cached_names(|meta| meta.name.as_ref().is_some_and(|name| name.starts_with(&subject.key)));
        names.extend(self.memory.records.keys().filter(|name| name.starts_with(&subject.key)).cloned());
        for name in names {
            let Some(earlier) = self.load(&name).await?.filter(|record| record.state.merge.is_none()) else { continue };
            // An earlier pull request from this branch may have been merged since the last pass.
            if earlier.state.closed_at.is_some() || self.close(&earlier).await?.state.merge.is_none() {
                return self.update(&name, |_, earlier| *earlier = state).await;
            }
        }
        if let Some(restored) =
            archive::restore(self.context, self.binding, Wanted::StartingWith(subject.key.clone())).await?
        {
            return self.update(&restored.name_any(), |_, earlier| *earlier = state).await;
        }
        let spec = ReviewRecordSpec { url: self.repo.address().url(), pull_request: Some(state), ..Default::default() };
        let mut record = ReviewRecord::new(&format!("{}{}", subject.key, subject.number()), spec);
        record.labels_mut().extend([names::made_by_us()]);
        self.describe(&mut record);
        let created = self.api().create(&PostParams::default(), &record).await?;
        self.remember(&created).ok_or(Trouble::Stale)
    }

    /// A compare-and-swap on the record as it is now.
    pub async fn update(
        &mut self,
        name: &str,
        change: impl FnOnce(&mut ReviewRecord, &mut PullRequestRecord) + Send,
    ) -> Result<Tracked> {
        let mut record = self.api::<ReviewRecord>().get(name).await?;
        archive::complete(self.context, &mut record).await?;
        let mut state = record.spec.pull_request.take().unwrap_or_default();
        change(&mut record, &mut state);
        record.spec.pull_request = Some(state);
        self.describe(&mut record);
        let stored = self.api().replace(name, &PostParams::default(), &record).await?;
        self.remember(&stored).ok_or(Trouble::Stale)
    }

    fn describe(&self, record: &mut ReviewRecord) {
        let (state, binding) = (record.spec.pull_request.clone().unwrap_or_default(), self.binding.name_any());
        let name = format!("{binding}#{}", state.reference.number);
        record.spec.change =
            if state.reference.merge_group.is_some() { format!("{name} in the queue") } else { name.clone() };
        let passed = state.passed();
        let annotations = record.annotations_mut();
        annotations.remove(OPEN_IN);
        annotations.extend(state.closed_at.is_none().then(|| (OPEN_IN.to_owned(), binding)));
        annotations.extend(passed.then(|| (PASSED.to_owned(), name)));
    }

    /// Closes the records whose pull request was closed, merged or retargeted, or whose group has left the queue.
    pub async fn close_records(&mut self, subjects: &[Subject]) -> Result<()> {
        let is_over = |record: &&Tracked| subjects.iter().all(|subject| !record.name.starts_with(&subject.key));
        let over: Vec<_> = self.open_records().filter(is_over).cloned().collect();
        for record in over {
            let closed = self.close(&record).await;
            self.note(closed)?;
        }
        Ok(())
    }

    async fn close(&mut self, record: &Tracked) -> Result<Tracked> {
        if let Some(run) = self.runs.current(&record.current).await? {
            self.runs.cancel(&run).await?;
        }
        let merge = self.after_merge(record).await?;
        self.update(&record.name, |_, state| (state.closed_at, state.merge) = (Some(Timestamp::now()), merge)).await
    }
}
