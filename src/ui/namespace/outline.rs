//! Every run as `kubectl get` shows it. From its cache, the API server gives that far sooner than whole runs.

use std::collections::BTreeMap;

use anyhow::Context;
use jiff::Timestamp;
use kube::Resource;
use serde::Deserialize;
use serde_json::Value;

use crate::api::ReviewRun;
use crate::ui::listing::{Badge, Effort, ListedRun};
use crate::ui::round::RoundAddress;

const AS_TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerTable {
    column_definitions: Vec<ServerColumn>,
    rows: Vec<ServerRow>,
}

#[derive(Deserialize)]
struct ServerColumn {
    name: String,
}

#[derive(Deserialize)]
struct ServerRow {
    cells: Vec<Value>,
}

/// By name.
pub async fn read(client: &kube::Client, namespace: &str) -> anyhow::Result<BTreeMap<String, ListedRun>> {
    let url = format!("{}?resourceVersion=0&includeObject=None", ReviewRun::url_path(&(), Some(namespace)));
    let request = hyper::Request::get(url).header("accept", AS_TABLE).body(Vec::new())?;
    let table: ServerTable = client.request(request).await?;

    let column = |name: &str| {
        table.column_definitions.iter().position(|column| column.name == name).context("a column is missing")
    };
    let columns = [column("Name")?, column("Verdict")?, column("Message")?, column("Age")?];
    let now = Timestamp::now();
    let listed = |row: &ServerRow| {
        let [name, verdict, message, age] =
            columns.map(|index| row.cells.get(index).and_then(Value::as_str).unwrap_or_default());
        let run = ListedRun {
            address: RoundAddress::of_run(name),
            name: name.to_owned(),
            badge: Badge::of_run(serde_json::from_value(verdict.into()).ok()),
            remark: None,
            change: String::new(),
            record: None,
            repository: String::new(),
            summary: message.to_owned(),
            at: humantime::parse_duration(age).ok().and_then(|age| now.checked_sub(age).ok()).unwrap_or(now),
            age: Some(age.to_owned()),
            effort: Effort::default(),
        };
        (name.to_owned(), run)
    };
    Ok(table.rows.iter().map(listed).collect())
}
