//! An organization's repositories. While nothing changes, the list costs no rate limit.

use serde::Deserialize;

use crate::forge::Result;
use crate::forge::client::Client;
use crate::forge::organization::Listed;

#[derive(Clone, Deserialize)]
struct Repository {
    id: i64,
    name: String,
    #[serde(default)]
    archived: bool,
    /// With the open pull requests.
    #[serde(default)]
    open_issues_count: u32,
    pushed_at: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Installed {
    repositories: Vec<Repository>,
}

/// An App has those that it is installed on.
pub async fn repositories(client: &Client, is_app: bool) -> Result<Vec<Listed>> {
    let mut all = if is_app {
        client.list_in("/installation/repositories", |page: Installed| page.repositories).await?
    } else {
        client.list(&format!("/orgs/{}/repos?sort=created&direction=asc", client.address.owner)).await?
    };
    all.retain(|repository| !repository.archived);
    let listed = |Repository { id, name, open_issues_count, pushed_at, .. }| Listed {
        id,
        path: name,
        activity: format!("{open_issues_count} {}", pushed_at.unwrap_or_default()),
    };
    Ok(all.into_iter().map(listed).collect())
}
