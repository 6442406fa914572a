//! An organization's repositories.

use serde::Deserialize;

use crate::forge::Result;
use crate::forge::client::Client;
use crate::forge::organization::Listed;

#[derive(Clone, Deserialize)]
struct Repository {
    id: i64,
    name: String,
    archived: bool,
    empty: bool,
    mirror: bool,
    has_pull_requests: bool,
    open_pr_counter: u32,
    updated_at: String,
}

pub async fn repositories(client: &Client) -> Result<Vec<Listed>> {
    let mut all: Vec<Repository> = client.list(&format!("/orgs/{}/repos", client.address.owner)).await?;
    all.retain(|each| each.has_pull_requests && !each.archived && !each.empty && !each.mirror);
    let listed = |Repository { id, name, open_pr_counter, updated_at, .. }| Listed {
        id,
        path: name,
        activity: format!("{open_pr_counter} {updated_at}"),
    };
    Ok(all.into_iter().map(listed).collect())
}
