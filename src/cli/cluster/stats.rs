//! What `reviewrun stats` reads of a namespace's records.

use kube::api::ListParams;
use serde::Deserialize;

use super::Cluster;
use crate::api::ReviewRecord;
use crate::render::stats::FindingEnding;

#[derive(Deserialize)]
struct RecordList {
    items: Vec<RecordItem>,
}

#[derive(Deserialize)]
struct RecordItem {
    spec: RecordFindings,
}

#[derive(Deserialize)]
struct RecordFindings {
    #[serde(default)]
    findings: Vec<FindingEnding>,
}

impl Cluster {
    /// For each change, how its findings ended. It is one list, from the API server's cache, and little of it is parsed.
    pub async fn endings(&self) -> anyhow::Result<Vec<Vec<FindingEnding>>> {
        let records = kube::core::Request::new(self.api::<ReviewRecord>().resource_url());
        let list: RecordList = self.clients.calls.request(records.list(&ListParams::default().match_any())?).await?;
        Ok(list.items.into_iter().map(|record| record.spec.findings).collect())
    }
}
