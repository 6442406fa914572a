//! The steps of a pass, in the order of their urgency. Each is safe to repeat.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::activity::Activity;
use super::admission::Admission;
use super::bound::BoundRepository;
use super::check::{self, PostedChecks};
use super::merge::RefusedMerges;
use super::observe::{Observed, observe};
use super::organization::OpenPulls;
use super::own_approval::OwnApprovals;
use super::records::Records;
use super::tracking::{self, Item};
use super::trouble::{Result, Trouble, Troubles};
use super::webhook::Rerun;
use super::{approvals, audit, health, publish, runs};
use crate::api::ReviewRepositoryStatus;

/// After this long spent on comments, the checks come first again.
const COMMENTING: Duration = Duration::from_secs(20);

/// What one pass leaves for the next, to spare calls. Losing it costs only those calls.
#[derive(Default)]
pub struct Memory {
    records: Records,
    activity: Activity,
    checks: PostedChecks,
    approvals: OwnApprovals,
    refused_merges: RefusedMerges,
    /// The records whose pull request could not be followed through.
    failing: HashSet<String>,
    pub audited: Option<Instant>,
    pub pulls: OpenPulls,
}

/// Takes the reruns that it has dealt with out of `reruns`. An error is what ended the pass early.
pub async fn run(
    repository: &BoundRepository<'_>,
    memory: &mut Memory,
    reruns: &mut Vec<Rerun>,
    status: &mut ReviewRepositoryStatus,
    troubles: &mut Troubles,
) -> Result<()> {
    // Before the forge is read, so that no run is older news than its pull request.
    let waiting = repository.runs.matching(runs::is_unadmitted);
    memory.records.load_open(repository).await?;
    memory.activity.retain(|name| memory.records.has(name));
    memory.refused_merges.retain(|name| memory.records.has(name));
    let named = waiting.iter().filter_map(|run| run.spec.pull_request.as_ref());
    let expected = named.chain(memory.records.open().map(|record| &record.state.reference));
    let expected: BTreeSet<_> = expected.filter(|each| each.merge_group.is_none()).map(|each| each.number).collect();
    let observed = observe(repository, expected, troubles).await?;
    memory.pulls.note(observed.has_pulls);

    let mut admission = Admission { repository, observed: &observed, records: &mut memory.records };
    for run in &waiting {
        troubles.note(admission.admit_or_refuse(run).await)?;
    }
    let mut items = Vec::new();
    let mut untracked = Vec::new();
    for subject in &observed.subjects {
        match troubles.note(tracking::track(&mut admission, subject, &memory.activity, reruns).await)? {
            Some(item) => items.push(item),
            None => untracked.push(subject),
        }
    }
    reruns.retain(|rerun| untracked.iter().any(|subject| subject.head == rerun.head));

    let wanted = check::wanted(&observed, &items, &memory.records);
    memory.approvals.follow(repository, &wanted, troubles).await?;
    memory.checks.post(repository, &wanted, troubles).await?;
    memory.records.close_ended(repository, &observed, troubles).await?;
    check::release_displaced(repository, &observed, &items, &memory.records, troubles).await?;

    follow_all_through(repository, memory, items, troubles).await?;
    inspect_and_audit(repository, memory, &observed, status, troubles).await
}

async fn follow_all_through(
    repository: &BoundRepository<'_>,
    memory: &mut Memory,
    mut items: Vec<Item<'_>>,
    troubles: &mut Troubles,
) -> Result<()> {
    // One that fails slowly, every time, must not use up the others' time.
    let failed_before = std::mem::take(&mut memory.failing);
    items.sort_by_key(|item| failed_before.contains(&item.record.name));
    let started = Instant::now();
    for item in &items {
        let result = if started.elapsed() < COMMENTING {
            follow_through(repository, memory, item).await
        } else {
            Err(Trouble::Stale)
        };
        match &result {
            Ok(()) => memory.activity.note_dealt_with(item.subject, &item.record),
            Err(Trouble::Stale) => memory.activity.forget(&item.record),
            Err(_) => {
                memory.activity.forget(&item.record);
                memory.failing.insert(item.record.name.clone());
            }
        }
        troubles.note(result)?;
    }
    Ok(())
}

async fn follow_through(repository: &BoundRepository<'_>, memory: &mut Memory, item: &Item<'_>) -> Result<()> {
    // No comment may announce a verdict that the check does not show.
    if !memory.checks.is_current(&item.subject.head) {
        return Ok(());
    }
    publish::publish(repository, item).await?;
    approvals::weigh(repository, item).await?;
    super::merge::merge_if_allowed(repository, item, &mut memory.records, &mut memory.refused_merges).await
}

async fn inspect_and_audit(
    repository: &BoundRepository<'_>,
    memory: &mut Memory,
    observed: &Observed,
    status: &mut ReviewRepositoryStatus,
    troubles: &mut Troubles,
) -> Result<()> {
    troubles.note(health::inspect_branches(repository, &observed.default_branch, status).await)?;
    troubles.note(audit::audit(repository, &memory.records, &mut memory.audited, status).await)?;
    Ok(())
}
