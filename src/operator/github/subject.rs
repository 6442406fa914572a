//! What there is to gate now: the open pull requests and merge-queue groups of the gated branches.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;

use super::sync::Sync;
use super::trouble::Result;
use crate::api::{Intake, PullRequestRef, ReviewRepository, ReviewRun, names};
use crate::github::types::{Pull, PullDetail, Ref};

#[derive(Clone)]
pub struct Subject {
    pub reference: PullRequestRef,
    pub base: String,
    pub head: String,
    /// How the names of its records start.
    pub key: String,
    /// `None` for a merge-queue group.
    pub pull: Option<Pull>,
}

impl Subject {
    /// Its key has no number in it, so closing it and opening another from the same branch forgets nothing.
    pub fn of_pull(binding: &ReviewRepository, pull: Pull) -> Self {
        let head_repository = pull.head.repo.as_ref().map_or(-i64::from(pull.number), |repository| repository.id);
        let key = (binding.name_any(), &binding.spec.url, &pull.base.branch, head_repository, &pull.head.branch);
        Self {
            reference: PullRequestRef { repository_ref: binding.name_any(), number: pull.number, merge_group: None },
            base: pull.base.branch.clone(),
            head: pull.head.sha.clone(),
            key: names::pull_request_records(&pull.head.branch, &key),
            pull: Some(pull),
        }
    }

    fn of_group(binding: &ReviewRepository, group: &Ref) -> Option<Self> {
        let (base, number) = group.merge_group()?;
        Some(Self {
            reference: PullRequestRef {
                repository_ref: binding.name_any(),
                number,
                merge_group: Some(group.name.clone()),
            },
            base: base.to_owned(),
            head: group.object.sha.clone(),
            key: names::pull_request_records("queue", &(binding.name_any(), &binding.spec.url, &group.name)),
            pull: None,
        })
    }

    pub fn number(&self) -> u32 {
        self.reference.number
    }

    /// Why it gets no run unasked.
    pub fn hold(&self, binding: &ReviewRepository) -> Option<&'static str> {
        let pull = self.pull.as_ref()?;
        if pull.draft && binding.spec.drafts == Intake::Wait {
            return Some("A draft is reviewed once it is marked ready");
        }
        self.is_a_waiting_fork(binding).then_some("A fork is reviewed after a maintainer's /reviewrun retry")
    }

    pub fn is_a_waiting_fork(&self, binding: &ReviewRepository) -> bool {
        binding.spec.forks == Intake::Wait && self.pull.as_ref().is_some_and(Pull::is_from_fork)
    }
}

impl Sync<'_> {
    pub async fn subjects(&self, waiting: &[Arc<ReviewRun>]) -> Result<Vec<Subject>> {
        let mut pulls: Vec<Pull> = self.repo.list("pulls?state=open&sort=created&direction=asc").await?;
        // Pages shift while they are read, so a pull request is closed only when it says so itself.
        let named = waiting.iter().filter_map(|run| run.spec.pull_request.as_ref());
        let expected = named.chain(self.open_records().map(|record| &record.state.reference));
        let mut missing: BTreeSet<_> =
            expected.filter(|each| each.merge_group.is_none()).map(|each| each.number).collect();
        missing.retain(|number| pulls.iter().all(|pull| pull.number != *number));
        for number in missing {
            pulls.extend(self.pull(number).await?.map(|detail| detail.pull).filter(Pull::is_open));
        }
        pulls.sort_by_key(|pull| pull.number);
        pulls.dedup_by_key(|pull| pull.number);

        let groups: Vec<Ref> = self.repo.get(&format!("git/matching-refs/{}", Ref::QUEUES)).await?;
        let groups = groups.iter().filter_map(|group| Subject::of_group(self.binding, group));
        let all = pulls.into_iter().map(|pull| Subject::of_pull(self.binding, pull)).chain(groups);
        Ok(all.filter(|subject| self.binding.spec.gates(&subject.base, &self.default_branch)).collect())
    }

    pub async fn pull(&self, number: u32) -> Result<Option<PullDetail>> {
        Ok(self.repo.find(&format!("pulls/{number}")).await?)
    }

    /// The pull request, if it is still open with the head and the base that the pass began with.
    pub async fn unmoved(&self, subject: &Subject) -> Result<Option<PullDetail>> {
        Ok(self.pull(subject.number()).await?.filter(|PullDetail { pull, .. }| {
            pull.is_open() && pull.head.sha == subject.head && pull.base.branch == subject.base
        }))
    }
}
