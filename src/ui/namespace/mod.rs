//! Reads a namespace's runs, records and stored files.

mod outline;
mod rounds;
mod rows;
mod watched;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use kube::api::ListParams;
use kube::core::NamespaceResourceScope;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use self::rows::ChangeSummary;
use self::watched::Watched;
use super::failure::PageFailure;
use super::listing::{ListedRun, RunListing};
use crate::api::client::{Clients, find};
use crate::api::{ReviewRecord, ReviewReport, ReviewRun};
use crate::protocol::stored::{StorePath, Stored};

/// Reading more runs than this in full takes long enough to show their outline first.
const QUICKLY_READ_RUNS: i64 = 200;
const RECORDS_PATIENCE: Duration = Duration::from_millis(200);

pub struct NamespaceReviews {
    pub(super) name: String,
    /// Those with which a command reaches the namespace.
    options: String,
    client: kube::Client,
    /// For the overview. The other pages read what they show, and so need not wait for these.
    runs: Arc<Watched<ListedRun>>,
    changes: Arc<Watched<ChangeSummary>>,
}

impl NamespaceReviews {
    /// Fails at once if the user may not read the namespace. The lists fill in the background.
    pub async fn open(clients: &Clients, name: &str, options: &str) -> kube::Result<Self> {
        let reviews = Self {
            name: name.to_owned(),
            options: options.to_owned(),
            client: clients.calls.clone(),
            runs: Arc::default(),
            changes: Arc::default(),
        };
        let (run_count, _) = tokio::try_join!(reviews.count::<ReviewRun>(), reviews.count::<ReviewRecord>())?;

        let (runs, changes) = (reviews.runs.clone(), reviews.changes.clone());
        let (clients, name) = (clients.clone(), name.to_owned());
        tokio::spawn(async move {
            // Alone, since the full lists would slow the API server down. If it fails, they still come.
            if run_count > QUICKLY_READ_RUNS
                && let Ok(outline) = outline::read(&clients.calls, &name).await
            {
                runs.begin_with(outline);
            }
            tokio::join!(
                runs.follow(Api::namespaced(clients.watches.clone(), &name), rows::of_run),
                changes.follow(Api::namespaced(clients.watches.clone(), &name), ChangeSummary::of),
            )
        });
        Ok(reviews)
    }

    fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.name)
    }

    async fn count<K>(&self) -> kube::Result<i64>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + DeserializeOwned + Debug,
    {
        let first = self.api::<K>().list_metadata(&ListParams::default().limit(1)).await?;
        Ok(first.items.len() as i64 + first.metadata.remaining_item_count.unwrap_or(0))
    }

    pub(super) async fn listing(&self) -> Result<RunListing, PageFailure> {
        // A watch whose connection is lost can stay silent for minutes.
        if let Err(error) = self.count::<ReviewRun>().await {
            let failure = PageFailure::from(error);
            self.runs.give_up(&failure);
            self.changes.give_up(&failure);
            return Err(failure);
        }
        self.runs.first_answer().await;
        let is_outline = self.runs.is_outline();
        if !is_outline {
            _ = tokio::time::timeout(RECORDS_PATIENCE, self.changes.first_answer()).await;
        }
        let runs = self.runs.present()?;
        let changes = if is_outline { BTreeMap::new() } else { self.changes.present()? };
        let first_command = format!("reviewrun submit {}", self.options);
        Ok(RunListing { is_outline, first_command, ..rows::listing(runs, changes) })
    }

    pub(super) async fn artifact(&self, report: &str, name: &str) -> Result<Bytes, PageFailure> {
        let absent = || PageFailure::Absent("The store has no such file. It may have expired.".to_owned());
        let report: ReviewReport = find(&self.api(), report).await?.ok_or_else(absent)?;
        let stored = Stored::open(&self.client, &self.name).await?.ok_or_else(absent)?;
        stored.read(&StorePath::of(&report).join(name)).await?.ok_or_else(absent)
    }
}
