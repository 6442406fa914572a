//! Runs and records as the overview's rows.

use std::collections::BTreeMap;

use kube::ResourceExt;

use crate::api::conditions::READY;
use crate::api::{ReviewRecord, ReviewRun};
use crate::render::stats::FindingEnding;
use crate::ui::listing::{Badge, Effort, ListedRun, RunListing, summary};
use crate::ui::round::{RoundAddress, repository_name};

#[derive(Clone)]
pub struct ChangeSummary {
    current_run: String,
    /// Stands in the list once that run is deleted.
    row: ListedRun,
    /// By run.
    pub rounds: BTreeMap<String, RoundAddress>,
    endings: Vec<FindingEnding>,
}

impl ChangeSummary {
    pub fn of(record: &ReviewRecord) -> Self {
        let (name, spec) = (record.name_any(), &record.spec);
        let repository = repository_name(&spec.url);
        let row = match spec.ledger.rounds.last().filter(|_| spec.current.verdict.is_some()) {
            Some(last) => ListedRun {
                name: spec.current.name.clone(),
                remark: Some("run deleted"),
                ..ListedRun::of_round(last, &name, &spec.change, &repository)
            },
            None => ListedRun {
                address: RoundAddress::of_change(&name),
                name: spec.current.name.clone(),
                badge: Badge::Deleted,
                remark: None,
                change: spec.change.clone(),
                record: Some(name.clone()),
                repository,
                summary: "The run was deleted, and it added no round.".to_owned(),
                at: spec.current.since,
                age: None,
                effort: Effort::default(),
            },
        };
        let rounds = spec.ledger.rounds.iter();
        Self {
            current_run: spec.current.name.clone(),
            row,
            rounds: rounds.map(|round| (round.run.clone(), RoundAddress::of_round(&name, round.number))).collect(),
            endings: FindingEnding::all_of(&spec.ledger).collect(),
        }
    }
}

pub fn of_run(run: &ReviewRun) -> ListedRun {
    let unseen = Default::default();
    let status = run.status.as_ref().unwrap_or(&unseen);
    ListedRun {
        address: RoundAddress::of_run(&run.name_any()),
        name: run.name_any(),
        badge: Badge::of_run(status.verdict),
        remark: None,
        change: change_name(run),
        record: status.record.clone(),
        repository: repository_name(&run.source().url),
        summary: match status.verdict {
            Some(verdict) => summary(verdict, status.blocking.unwrap_or_default(), &status.causes),
            None => progress(run),
        },
        at: run.creation_timestamp().map(|created| created.0).unwrap_or_default(),
        age: None,
        effort: match status.verdict {
            Some(_) => Effort::of(status.reviewers.iter().map(|reviewer| &reviewer.row)),
            None => Effort::default(),
        },
    }
}

/// What a run with no verdict waits for.
pub fn progress(run: &ReviewRun) -> String {
    let ready = run.status.as_ref().and_then(|status| status.condition(READY));
    ready.map_or("The operator has not seen it yet.", |ready| &ready.message).to_owned()
}

/// A run that names no change goes by its head.
pub fn change_name(run: &ReviewRun) -> String {
    match (&run.spec.pull_request, &run.spec.change) {
        (Some(pull), _) => format!("{}#{}", pull.repository_ref, pull.number),
        (None, Some(change)) => change.clone(),
        (None, None) => run.source().head,
    }
}

/// Every run, and each change whose last run is deleted.
pub fn listing(mut runs: BTreeMap<String, ListedRun>, changes: BTreeMap<String, ChangeSummary>) -> RunListing {
    for run in runs.values_mut().filter(|run| run.badge != Badge::Running) {
        let change = run.record.as_ref().and_then(|record| changes.get(record));
        if change.is_some_and(|change| change.current_run != run.name) {
            run.remark = Some(ListedRun::REPLACED);
        }
    }
    let mut listing = RunListing::default();
    for (record, change) in changes {
        let current = runs.get(&change.current_run);
        // A new run names its record only after it has claimed it.
        let has_its_run = current.is_some_and(|run| run.record.as_ref().is_none_or(|named| *named == record));
        if !has_its_run && !change.current_run.is_empty() {
            listing.runs.push(change.row);
        }
        listing.endings.extend(change.endings);
    }
    listing.runs.extend(runs.into_values());
    listing
}
