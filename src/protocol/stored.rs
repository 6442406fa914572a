//! What rests in the object store, and how people read it: from the gateway, through the API server's proxy.
//!
//! That proxy does not say who is calling, so the caller shows the key in the namespace's `ReviewArchive`.

use anyhow::{anyhow, bail};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::StatusCode;
use kube::{Api, Client, ResourceExt};
use serde::{Deserialize, Serialize};

use crate::api::{Archived, ReviewArchive, ReviewReport};
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::review::outcome::live_log::LogPiece;
use crate::review::reason::Reason;

pub const KEY_HEADER: &str = "reviewrun-key";
pub const FILE: &str = "/v1/stored/file";
pub const LIST: &str = "/v1/stored/list";
pub const LIVE_LOG: &str = "/v1/stored/live-log";
pub const HEALTH: &str = "/v1/stored/health";

/// The store's top folders. Each holds a folder for each namespace.
pub const ARTIFACTS: &str = "artifacts";
pub const CACHES: &str = "caches";
pub const RECORDS: &str = "records";
/// For each name by which an archived change is known, its record's.
pub const NAMES: &str = "names";
/// For each commit, an empty file for each archived record that has a verdict on it.
pub const COMMITS: &str = "commits";
pub const TOKENS: &str = "tokens";

/// A file or folder in the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StorePath {
    pub area: String,
    pub namespace: String,
    pub path: String,
}

/// A file in a folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    /// From the folder.
    pub path: String,
    pub bytes: u64,
}

impl StorePath {
    pub fn new(area: &str, namespace: &str, path: impl Into<String>) -> Self {
        Self { area: area.to_owned(), namespace: namespace.to_owned(), path: path.into() }
    }

    /// The folder of what one report's reviewer left.
    pub fn of_report(namespace: &str, run: &str, report: &str) -> Self {
        Self::new(ARTIFACTS, namespace, run).join(report)
    }

    pub fn of(report: &ReviewReport) -> Self {
        Self::of_report(&report.namespace().unwrap_or_default(), &report.spec.run, &report.name_any())
    }

    /// The records of one pull request's branches share a folder.
    pub fn of_record(namespace: &str, name: &str) -> Self {
        Self::new(RECORDS, namespace, format!("{}.json", name.replace('.', "/")))
    }

    pub fn of_name(namespace: &str, name: &str) -> Self {
        Self::new(NAMES, namespace, digest(name, 32))
    }

    pub fn join(&self, path: &str) -> Self {
        Self { path: format!("{}/{path}", self.path), ..self.clone() }
    }
}

/// One namespace's part of the store.
pub struct Stored {
    client: Client,
    pub namespace: String,
    archive: ReviewArchive,
}

impl Stored {
    /// `None` if nothing was ever stored for the namespace.
    pub async fn open(client: &Client, namespace: &str) -> kube::Result<Option<Self>> {
        let archive = Api::namespaced(client.clone(), namespace).get_opt(ReviewArchive::NAME).await?;
        Ok(archive.map(|archive| Self { client: client.clone(), namespace: namespace.to_owned(), archive }))
    }

    pub async fn list(&self, folder: &StorePath) -> anyhow::Result<Vec<Listed>> {
        let Some(listed) = self.get(LIST, folder, &[]).await? else { return Ok(vec![]) };
        Ok(serde_json::from_slice(&listed)?)
    }

    /// The newest output, from this offset on, of the reviewer that is to fill the folder.
    /// `None` if the replica that answers has none.
    pub async fn live_log(&self, folder: &StorePath, from: usize) -> anyhow::Result<Option<LogPiece>> {
        let Some(piece) = self.get(LIVE_LOG, folder, &[("from", &from.to_string())]).await? else { return Ok(None) };
        Ok(serde_json::from_slice(&piece)?)
    }

    pub async fn read(&self, file: &StorePath) -> anyhow::Result<Option<Bytes>> {
        self.get(FILE, file, &[]).await
    }

    /// The name of the archived record that has this name, change or run.
    pub async fn record_named(&self, name: &str) -> anyhow::Result<Option<String>> {
        let record = self.read(&StorePath::of_name(&self.namespace, name)).await?;
        Ok(record.map(|record| String::from_utf8_lossy(&record).into_owned()))
    }

    pub async fn archived(&self, record: &str) -> anyhow::Result<Option<Archived>> {
        let json = self.read(&StorePath::of_record(&self.namespace, record)).await?;
        json.map(|json| Archived::parse(&json).map_err(|why| anyhow!("the archive of {record}: {why}"))).transpose()
    }

    async fn get(&self, route: &str, place: &StorePath, more: &[(&str, &str)]) -> anyhow::Result<Option<Bytes>> {
        let fields = [("area", &place.area), ("namespace", &place.namespace), ("path", &place.path)];
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).extend_pairs(more).finish();
        ask(&self.client, &self.archive.spec.service, &format!("{route}?{query}"), &self.archive.spec.key).await
    }
}

/// `service` is `NAMESPACE/NAME`. `None` if there is no such file, or no store.
pub async fn ask(client: &Client, service: &str, route: &str, key: &str) -> anyhow::Result<Option<Bytes>> {
    let (namespace, name) = service.split_once('/').unwrap_or_default();
    let request = hyper::Request::get(format!("/api/v1/namespaces/{namespace}/services/{name}:readers/proxy{route}"));
    let response = client.send(request.header(KEY_HEADER, key).body(kube::client::Body::empty())?).await?;
    let (status, body) = (response.status(), response.into_body().collect().await?.to_bytes());
    if status.is_success() {
        return Ok(Some(body));
    }
    match gateways_cause(&body) {
        Some(cause) if cause.reason == Reason::NoSuchFile || cause.reason == Reason::NoStore => Ok(None),
        Some(cause) => bail!("cannot read the store: {cause}"),
        None if status == StatusCode::FORBIDDEN => bail!(
            "you may not reach the gateway; ask for the role reviewrun-readers in the namespace {namespace}, \
             which the chart gives to its storage.readerGroups"
        ),
        None => bail!("the API server answers {status} for the gateway; check its pod and its NetworkPolicy"),
    }
}

/// The API server's own refusals have a reason and a message too.
fn gateways_cause(body: &[u8]) -> Option<Cause> {
    let answer: serde_json::Value = serde_json::from_slice(body).ok()?;
    if answer["kind"] == "Status" {
        return None;
    }
    serde_json::from_value(answer).ok()
}
