//! A change's ledger in a cluster, for the commands that read it or add a person's decision.

use anyhow::Context;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};

use super::{Cluster, bare_name};
use crate::api::{ReviewRecord, ReviewRun, ReviewWaiver, ReviewWaiverSpec};
use crate::review::record::Record;
use crate::review::waiver::Waiver;

pub struct Ledger {
    pub record: ReviewRecord,
    /// The run by which the user named the change, if it was a run.
    pub run: Option<ReviewRun>,
}

impl Cluster {
    /// By the name of one of its runs, or of its record.
    pub async fn ledger(&self, name: &str) -> anyhow::Result<Ledger> {
        let run = self.api::<ReviewRun>().get_opt(bare_name(name)).await?;
        let record = match &run {
            None => bare_name(name),
            Some(run) => run.status.as_ref().and_then(|status| status.record.as_deref()).with_context(|| {
                let ready = run.status.as_ref().and_then(|status| status.condition(crate::api::conditions::READY));
                format!(
                    "{name} has reviewed nothing. {}",
                    ready.map_or("The operator has not seen it yet.", |ready| &ready.message)
                )
            })?,
        };
        let record = self.api().get_opt(record).await?.with_context(|| {
            format!(
                "the namespace {} has no ReviewRun or ReviewRecord {record}; see `kubectl get reviews`",
                self.namespace
            )
        })?;
        Ok(Ledger { record, run })
    }

    pub async fn records(&self) -> anyhow::Result<Vec<Record>> {
        let (mut records, mut page) = (Vec::new(), ListParams::default().limit(200));
        loop {
            let list = self.api::<ReviewRecord>().list(&page).await?;
            records.extend(list.items.into_iter().map(|record| record.spec.ledger));
            page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if page.continue_token.is_none() {
                return Ok(records);
            }
        }
    }

    pub async fn waivers(&self, ledger: &Ledger) -> anyhow::Result<Vec<Waiver>> {
        let all = self.api::<ReviewWaiver>().list(&ListParams::default()).await?;
        Ok(ReviewWaiver::on(&ledger.record.name_any(), all.iter()))
    }

    /// The name that the cluster knows the user by.
    pub async fn user(&self) -> anyhow::Result<String> {
        let who =
            Api::all(self.clients.calls.clone()).create(&PostParams::default(), &SelfSubjectReview::default()).await?;
        who.status.and_then(|status| status.user_info?.username).context("the cluster does not say who you are")
    }

    /// Adds a decision in the name that the cluster knows the user by, and returns it in full.
    pub async fn decide(&self, ledger: &Ledger, waiver: Waiver) -> anyhow::Result<Waiver> {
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

impl Ledger {
    /// Why the last round is not the last word, if it is not.
    pub fn staleness(&self) -> Option<String> {
        let current = &self.record.spec.current;
        current.verdict.is_none().then(|| format!("the run {} has started since, and has added no round", current.name))
    }
}
