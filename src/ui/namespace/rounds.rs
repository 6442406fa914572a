//! Gathers one round: from its run while that exists, and else from the change's record.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{NamespaceReviews, rows};
use crate::api::client::find;
use crate::api::{DEFAULT_BRANCH, PullRequestRef, ReviewRecord, ReviewReport, ReviewRun, names, shown};
use crate::render::Report;
use crate::review::change::Commits;
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::finding::{Counts, State};
use crate::review::pull::ForgeKind;
use crate::review::record::PastRound;
use crate::review::verdict::Verdict;
use crate::source::git::is_object_id;
use crate::ui::failure::PageFailure;
use crate::ui::listing::Badge;
use crate::ui::round::{
    ChangeHistory, PullRequestLink, RoundAddress, RoundPhase, RoundSubject, RoundView, repository_name,
};

/// A record, and its current run unless that is deleted.
struct StoredChange {
    record: ReviewRecord,
    current: Option<ReviewRun>,
}

impl NamespaceReviews {
    pub(in crate::ui) async fn round(&self, address: &RoundAddress) -> Result<RoundView, PageFailure> {
        let view = match &address.run {
            Some(name) => self.view_by_run_name(name).await?,
            None => self.view_of_change(address).await?,
        };
        let mut view = view.ok_or_else(|| {
            let name = &self.name;
            PageFailure::Absent(format!("The namespace {name} has nothing of that name. It may have expired."))
        })?;
        view.report.venue = view.report.venue.reached_with(&self.options);
        Ok(view)
    }

    async fn view_by_run_name(&self, name: &str) -> kube::Result<Option<RoundView>> {
        if let Some(run) = find(&self.api::<ReviewRun>(), name).await? {
            let change = self.change(run.record_name().unwrap_or_default()).await?;
            return self.view_of_run(&run, change.as_ref()).await.map(Some);
        }
        match self.changes.find_map(|change| change.rounds.get(name).cloned()) {
            Some(address) => self.view_of_change(&address).await,
            None => Ok(None),
        }
    }

    async fn view_of_change(&self, address: &RoundAddress) -> kube::Result<Option<RoundView>> {
        let Some(change) = self.change(address.change.as_deref().unwrap_or_default()).await? else { return Ok(None) };
        let spec = &change.record.spec;
        let round = match (address.round, &change.current) {
            (Some(number), _) => spec.ledger.round(number),
            (None, Some(run)) => return self.view_of_run(run, Some(&change)).await.map(Some),
            (None, None) if spec.current.verdict.is_none() => return Ok(Some(change.view_without_round())),
            (None, None) => spec.ledger.rounds.last(),
        };
        let Some(round) = round else { return Ok(None) };
        let made_it = |run: &ReviewRun| {
            let number = run.status.as_ref().and_then(|status| status.round);
            run.record_name() == change.record.metadata.name.as_deref() && number == Some(round.number)
        };
        match find(&self.api::<ReviewRun>(), &round.run).await?.filter(made_it) {
            Some(run) => self.view_of_run(&run, Some(&change)).await.map(Some),
            None => Ok(Some(change.view_of_past(round))),
        }
    }

    async fn change(&self, name: &str) -> kube::Result<Option<StoredChange>> {
        let Some(record) = find(&self.api::<ReviewRecord>(), name).await? else { return Ok(None) };
        let named = find(&self.api::<ReviewRun>(), &record.spec.current.name).await?;
        let current = named.filter(|run| is_current(run, &record));
        Ok(Some(StoredChange { record, current }))
    }

    async fn view_of_run(&self, run: &ReviewRun, change: Option<&StoredChange>) -> kube::Result<RoundView> {
        let reports = shown::reports(&self.client, run).await?;
        let report = shown::report_from(run, &reports, change.map(|change| &change.record.spec.ledger));
        let phase = match (run.verdict(), change) {
            (None, _) => RoundPhase::Running(rows::progress(run)),
            (Some(_), Some(change)) if !is_current(run, &change.record) => RoundPhase::Replaced,
            (Some(_), _) => RoundPhase::Latest,
        };
        Ok(RoundView {
            head: report.commits.head.to_string(),
            report,
            phase,
            about: subject_of_run(run),
            policy: run.status.as_ref().and_then(|status| status.policy.clone()),
            history: change.map(StoredChange::history),
            waits: waits(run, &reports),
            reports: reports.into_iter().map(|(reviewer, report)| (reviewer, report.name_any())).collect(),
            first_step: None,
        })
    }
}

fn is_current(run: &ReviewRun, record: &ReviewRecord) -> bool {
    run.metadata.uid.as_ref() == Some(&record.spec.current.uid)
}

impl StoredChange {
    fn history(&self) -> ChangeHistory {
        let spec = &self.record.spec;
        let badge = match &self.current {
            Some(run) => Badge::of_run(run.verdict()),
            None => spec.current.verdict.map_or(Badge::Deleted, Badge::Verdict),
        };
        ChangeHistory { name: self.record.name_any(), record: spec.ledger.clone(), badge }
    }

    fn subject(&self, run: &str) -> RoundSubject {
        let spec = &self.record.spec;
        RoundSubject {
            change: spec.change.clone(),
            repository: repository_name(&spec.url),
            url: Some(spec.url.clone()),
            run: (!run.is_empty()).then(|| format!("{run} (deleted)")),
            ..RoundSubject::default()
        }
    }

    fn view_of_past(&self, round: &PastRound) -> RoundView {
        let base = round.asked.as_ref().and_then(|asked| asked.base.clone());
        let about = RoundSubject { base, ..self.subject(&round.run) };
        let mut view = RoundView::of_past(self.history(), round, about, shown::venue_without_run(&self.record));
        if self.record.spec.current.verdict.is_none() {
            // A later run has taken over, though it has added no round.
            view.phase = RoundPhase::Replaced;
        }
        view
    }

    /// The head has no verdict, and what earlier rounds left open still stands.
    fn view_without_round(&self) -> RoundView {
        let spec = &self.record.spec;
        let mut findings = spec.ledger.present_findings();
        findings.retain(|finding| finding.state != State::Fixed);
        let earlier = spec.ledger.rounds.last().map(|round| round.conclusion(Vec::new()));
        let conclusion = Conclusion {
            verdict: Verdict::Cancelled,
            round: 0,
            causes: Vec::new(),
            caveats: Vec::new(),
            reviewers: Vec::new(),
            findings,
            counts: earlier.as_ref().map_or_else(Counts::default, |earlier| earlier.counts),
            blocking: earlier.map_or(0, |earlier| earlier.blocking),
            uncovered: Vec::new(),
        };
        let report = Report {
            repository: None,
            subject: String::new(),
            policy: String::new(),
            commits: Commits::default(),
            conclusion,
            outcomes: BTreeMap::new(),
            artifacts: None,
            retrospective: None,
            venue: shown::venue_without_run(&self.record),
        };
        RoundView {
            report,
            phase: match spec.current.name.is_empty() {
                true => RoundPhase::Running("No run has started yet.".to_owned()),
                false => RoundPhase::Deleted,
            },
            about: self.subject(&spec.current.name),
            head: spec.current.head.to_string(),
            policy: None,
            history: Some(self.history()),
            reports: BTreeMap::new(),
            waits: BTreeMap::new(),
            first_step: None,
        }
    }
}

fn subject_of_run(run: &ReviewRun) -> RoundSubject {
    let source = run.source();
    let branch = |revision: &str| {
        let is_a_name = !revision.is_empty() && !is_object_id(revision);
        is_a_name.then(|| revision.trim_start_matches("refs/heads/").to_owned())
    };
    let [title, _] = run.title_and_description();
    RoundSubject {
        change: rows::change_name(run),
        title: title.clone(),
        repository: repository_name(&source.url),
        branch: run.spec.source.as_ref().and_then(|source| branch(&source.head)),
        base: if source.base == DEFAULT_BRANCH { Some("the default branch".to_owned()) } else { branch(&source.base) },
        asked_base: None,
        pull_request: run.spec.pull_request.as_ref().map(|pull| pull_request_link(run, pull)),
        url: Some(source.url),
        run: Some(run.name_any()),
        at: run.creation_timestamp().map(|created| created.0),
    }
}

fn pull_request_link(run: &ReviewRun, PullRequestRef { number, .. }: &PullRequestRef) -> PullRequestLink {
    let Some(found) = run.pull_request() else { return PullRequestLink { mention: format!("#{number}"), url: None } };
    let folder = match found.forge {
        ForgeKind::GitHub => "pull",
        ForgeKind::Gitea => "pulls",
        ForgeKind::GitLab => "-/merge_requests",
    };
    let is_on_the_web = found.url.starts_with("https://") || found.url.starts_with("http://");
    let url = is_on_the_web.then(|| format!("{}/{folder}/{number}", names::repository(&found.url)));
    PullRequestLink { mention: found.forge.mention(*number), url }
}

/// A reviewer's work ends when its report is stored. Before that work it waited for its turn and its pod.
fn waits(run: &ReviewRun, reports: &BTreeMap<String, ReviewReport>) -> BTreeMap<String, f64> {
    let mut waits = BTreeMap::new();
    let (Some(created), Some(status)) = (run.creation_timestamp(), &run.status) else { return waits };
    for row in status.reviewers.iter().map(|reviewer| &reviewer.row).filter(|row| !row.reused) {
        let stored = reports.get(&row.name).and_then(|report| report.annotations().get(names::STORED_AT)?.parse().ok());
        let end: Timestamp = match (stored, row.outcome) {
            (Some(stored), _) => stored,
            (None, Standing::Waiting | Standing::Running) => Timestamp::now(),
            (None, _) => continue,
        };
        let waited = end.duration_since(created.0).as_secs_f64() - f64::from(row.duration_ms) / 1000.0;
        waits.insert(row.name.clone(), waited.max(0.0));
    }
    waits
}
