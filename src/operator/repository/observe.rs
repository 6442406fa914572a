//! What there is to gate now: the open pull requests and merge-queue groups of the gated branches.

use std::collections::BTreeSet;

use kube::ResourceExt;

use super::bound::BoundRepository;
use super::trouble::{Result, Troubles};
use crate::api::{PullRequestRef, ReviewRepository, names};
use crate::review::ids::CommitId;
use crate::review::pull::Pull;
use crate::review::pull::queue::QueueGroup;

pub struct Observed {
    pub default_branch: String,
    pub subjects: Vec<Subject>,
    /// Also for a branch that is not gated, since one can be retargeted.
    pub has_pulls: bool,
    /// Pull requests that may be open, and that the forge failed to tell of.
    pub unreadable: BTreeSet<u32>,
}

/// A pull request, or a merge-queue group.
#[derive(Clone)]
pub struct Subject {
    pub reference: PullRequestRef,
    pub base: String,
    pub head: CommitId,
    /// How the names of its records start.
    pub key: String,
    /// `None` for a group.
    pub pull: Option<Pull>,
    pub group: Option<QueueGroup>,
}

impl Subject {
    /// Its key has no number in it, so closing it and opening another from the same branch forgets nothing.
    pub fn of_pull(binding: &ReviewRepository, pull: Pull) -> Self {
        let head_repository = pull.head.repository.unwrap_or(-i64::from(pull.number));
        let key = (binding.name_any(), &binding.spec.url, &pull.base, head_repository, &pull.head.branch);
        Self {
            reference: PullRequestRef { repository_ref: binding.name_any(), number: pull.number, merge_group: None },
            base: pull.base.clone(),
            head: pull.head.commit.clone(),
            key: names::pull_request_records(&pull.head.branch, &key),
            pull: Some(pull),
            group: None,
        }
    }

    fn of_group(binding: &ReviewRepository, group: QueueGroup) -> Self {
        let merge_group = Some(group.name.clone());
        Self {
            reference: PullRequestRef { repository_ref: binding.name_any(), number: group.number, merge_group },
            base: group.base.clone(),
            head: group.head.clone(),
            key: names::pull_request_records("queue", &(binding.name_any(), &binding.spec.url, &group.name)),
            pull: None,
            group: Some(group),
        }
    }

    pub fn number(&self) -> u32 {
        self.reference.number
    }
}

impl Observed {
    pub fn is_unreadable(&self, reference: &PullRequestRef) -> bool {
        reference.merge_group.is_none() && self.unreadable.contains(&reference.number)
    }
}

/// `expected` are the pull requests that were open when they were last seen, or that a run names.
pub async fn observe(
    repository: &BoundRepository<'_>,
    mut expected: BTreeSet<u32>,
    troubles: &mut Troubles,
) -> Result<Observed> {
    let BoundRepository { forge, binding, .. } = repository;
    let default_branch = forge.default_branch().await?;
    let mut pulls = forge.open_pulls().await?;

    // Pages shift while they are read, so a pull request is closed only when it says so itself.
    for pull in &pulls {
        expected.remove(&pull.number);
    }
    let mut unreadable = BTreeSet::new();
    for number in expected {
        match troubles.note(forge.pull(number).await.map_err(Into::into))? {
            Some(Some(detail)) if detail.pull.is_open => pulls.push(detail.pull),
            Some(_) => {}
            None => _ = unreadable.insert(number),
        }
    }
    pulls.sort_by_key(|pull| pull.number);
    pulls.dedup_by_key(|pull| pull.number);

    let groups = forge.queue_groups().await?;
    let mut subjects: Vec<_> = pulls.into_iter().map(|pull| Subject::of_pull(binding, pull)).collect();
    subjects.extend(groups.into_iter().map(|group| Subject::of_group(binding, group)));
    let has_pulls = !subjects.is_empty() || !unreadable.is_empty();
    subjects.retain(|subject| binding.spec.gates(&subject.base, &default_branch));
    Ok(Observed { default_branch, subjects, has_pulls, unreadable })
}
