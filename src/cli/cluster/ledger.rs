//! A change's ledger in a cluster, for the commands that read it or add a person's decision.

use anyhow::Context;
use futures::future::try_join_all;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};

use super::{Cluster, bare_name};
use crate::api::client::find;
use crate::api::conditions::READY;
use crate::api::{Archived, ReviewRecord, ReviewRun, ReviewWaiver, ReviewWaiverSpec, names, shown};
use crate::render::{Venue, explain};
use crate::review::finding::Finding;
use crate::review::waiver::Waiver;

pub struct ClusterLedger {
    pub record: ReviewRecord,
    /// The run by which the user named the change, if it was a run.
    run: Option<ReviewRun>,
    /// The waivers that it took with it, if it was read from the archive.
    archived: Option<Vec<ReviewWaiver>>,
}

impl Cluster {
    /// For a decision or an exit code. Any other name than a present run's or record's could stand for another head.
    pub async fn ledger(&self, name: &str) -> anyhow::Result<ClusterLedger> {
        self.present(bare_name(name)).await?.with_context(|| {
            format!(
                "{name} is no present run or record in {}; see `kubectl get reviews`, \
                 or review the change again if its record has expired",
                self.namespace
            )
        })
    }

    async fn present(&self, name: &str) -> anyhow::Result<Option<ClusterLedger>> {
        let run = find(&self.api::<ReviewRun>(), name).await?;
        let record = find(&self.api::<ReviewRecord>(), run.as_ref().map_or(Ok(name), record_of)?).await?;
        Ok(record.map(|record| ClusterLedger { record, run, archived: None }))
    }

    /// By any of its [names](ReviewRecord::names), from the cluster or else from the archive.
    pub async fn history(&self, name: &str) -> anyhow::Result<ClusterLedger> {
        let name = bare_name(name);
        if let Some(ledger) = self.present(name).await? {
            return Ok(ledger);
        }
        let newest = |records: Vec<ReviewRecord>| {
            let named = records.into_iter().filter(|record| record.names().any(|known| known == name));
            named.max_by_key(|record| record.spec.last_activity())
        };
        let found = match newest(self.records_named_after(name).await?) {
            // Only a record's rounds tell of a run that is gone.
            None if names::is_name(name) => newest(self.records().await?),
            found => found,
        };
        if let Some(record) = found {
            return Ok(ClusterLedger { record, run: None, archived: None });
        }
        let archived = self.archived(name).await?.with_context(|| {
            let namespace = &self.namespace;
            format!("the namespace {namespace} has no ReviewRun or ReviewRecord {name}; see `kubectl get reviews`")
        })?;
        Ok(ClusterLedger { record: archived.record, run: None, archived: Some(archived.waivers) })
    }

    /// Lists only metadata, from the API server's cache, and reads the few records that may be this change's.
    async fn records_named_after(&self, change: &str) -> kube::Result<Vec<ReviewRecord>> {
        let api = self.api::<ReviewRecord>();
        let all = api.list_metadata(&ListParams::default().match_any()).await?;
        let likely: Vec<_> =
            all.iter().map(ResourceExt::name_any).filter(|name| names::is_named_after(name, change)).collect();
        Ok(try_join_all(likely.iter().map(|name| api.get_opt(name))).await?.into_iter().flatten().collect())
    }

    async fn archived(&self, name: &str) -> anyhow::Result<Option<Archived>> {
        let Some(stored) = self.stored().await? else { return Ok(None) };
        let Some(record) = stored.record_named(name).await? else { return Ok(None) };
        stored.archived(&record).await
    }

    pub async fn records(&self) -> anyhow::Result<Vec<ReviewRecord>> {
        self.records_where(|_| true).await
    }

    pub async fn records_where(&self, is_wanted: impl Fn(&ReviewRecord) -> bool) -> anyhow::Result<Vec<ReviewRecord>> {
        let (mut records, mut page) = (Vec::new(), ListParams::default().limit(200));
        loop {
            let list = self.api::<ReviewRecord>().list(&page).await?;
            records.extend(list.items.into_iter().filter(&is_wanted));
            page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if page.continue_token.is_none() {
                return Ok(records);
            }
        }
    }

    /// All that the record and its waivers tell.
    pub async fn explain(&self, name: &str) -> anyhow::Result<String> {
        let ledger = self.history(name).await?;
        let spec = &ledger.record.spec;
        let waivers = self.waivers(&ledger).await?;
        let story = explain::render(&format!("Change {} of {}", spec.change, spec.url), &spec.ledger, &waivers);
        let archived = ledger.archived.as_ref().map(|_| "this is from the archive".to_owned());
        Ok(ledger
            .staleness()
            .into_iter()
            .chain(archived)
            .fold(story, |story, note| story + &format!("Note: {note}.\n")))
    }

    /// One finding of the change, by the start of its id.
    pub async fn explain_finding(&self, name: &str, id: &str) -> anyhow::Result<String> {
        let ledger = self.history(name).await?;
        let entry = ledger.record.spec.ledger.entry_from(id).map_err(anyhow::Error::msg)?;
        Ok(explain::finding(entry, &self.waivers(&ledger).await?, &self.venue(&ledger).await?))
    }

    async fn waivers(&self, ledger: &ClusterLedger) -> kube::Result<Vec<Waiver>> {
        let live = self.api::<ReviewWaiver>().list(&ListParams::default()).await?;
        Ok(ReviewWaiver::on(&ledger.record.name_any(), live.iter().chain(ledger.archived.iter().flatten())))
    }

    /// How commands name the change's current run.
    pub async fn venue(&self, ledger: &ClusterLedger) -> kube::Result<Venue> {
        let current = &ledger.record.spec.current.name;
        let run = match &ledger.run {
            Some(run) if run.name_any() == *current => Some(run.clone()),
            _ => find(&self.api::<ReviewRun>(), current).await?,
        };
        let venue = run.as_ref().map_or_else(|| shown::venue_without_run(&ledger.record), shown::venue);
        Ok(venue.reached_with(&self.options))
    }

    /// The name that the cluster knows the user by.
    pub async fn user(&self) -> anyhow::Result<String> {
        let who =
            Api::all(self.clients.calls.clone()).create(&PostParams::default(), &SelfSubjectReview::default()).await?;
        who.status.and_then(|status| status.user_info?.username).context("the cluster does not say who you are")
    }

    /// Adds a decision in the name that the cluster knows the user by, and returns it in full.
    pub async fn decide(&self, ledger: &ClusterLedger, waiver: Waiver) -> anyhow::Result<Waiver> {
        let record = &ledger.record.spec.ledger;
        // The head that the person looked at, even if a later one has been pushed since.
        let round = match &ledger.run {
            Some(run) => record.rounds.iter().rfind(|round| round.run == run.name_any()),
            None => record.rounds.last(),
        };
        let round = round.context("it has no finished round yet; wait for its verdict, or retry it")?;
        let mut waiver = waiver.aimed_at(record, round).map_err(anyhow::Error::msg)?;

        waiver.by = self.user().await?;
        let mut object = ReviewWaiver::new("", ReviewWaiverSpec { record_ref: ledger.record.name_any(), waiver });
        (object.metadata.name, object.metadata.generate_name) = (None, Some(format!("{}-", ledger.record.name_any())));
        object.metadata.owner_references = Some(kube::Resource::owner_ref(&ledger.record, &()).into_iter().collect());
        Ok(self.api().create(&PostParams::default(), &object).await?.spec.waiver)
    }
}

fn record_of(run: &ReviewRun) -> anyhow::Result<&str> {
    run.record_name().with_context(|| {
        let ready = run.status.as_ref().and_then(|status| status.condition(READY));
        let why = ready.map_or("The operator has not seen it yet.", |ready| &ready.message);
        format!("{} has reviewed nothing. {why}", run.name_any())
    })
}

impl ClusterLedger {
    /// The finding as the named run reported it, if its status lists it. A later round may have found another test.
    pub fn finding_of_run(&self, id: &str) -> Option<&Finding> {
        self.run.as_ref()?.status.as_ref()?.findings.iter().find(|finding| finding.id == id)
    }

    /// Why the last round is not the last word, if it is not.
    pub fn staleness(&self) -> Option<String> {
        let current = &self.record.spec.current;
        current.verdict.is_none().then(|| format!("the run {} has started since, and has added no round", current.name))
    }
}
