//! A group's projects, with those of its subgroups.

use serde::Deserialize;

use crate::forge::Result;
use crate::forge::address::escaped;
use crate::forge::client::Client;
use crate::forge::organization::Listed;

/// Those that others have shared with the group are left out.
const OWN_PROJECTS: &str = "include_subgroups=true&with_shared=false&archived=false&with_merge_requests_enabled=true&simple=true&order_by=id&sort=asc";

#[derive(Clone, Deserialize)]
struct Project {
    id: i64,
    path_with_namespace: String,
    /// Absent while the repository is empty.
    default_branch: Option<String>,
    /// It changes at most once an hour.
    last_activity_at: String,
}

#[derive(Clone, Deserialize)]
struct MergeRequest {
    project_id: i64,
}

pub async fn repositories(client: &Client) -> Result<Vec<Listed>> {
    let group = &client.address.owner;
    let path = format!("/groups/{}", escaped(group));
    let mut projects: Vec<Project> = client.list(&format!("{path}/projects?{OWN_PROJECTS}")).await?;
    projects.retain(|project| project.default_branch.is_some());
    let open: Vec<MergeRequest> =
        client.list(&format!("{path}/merge_requests?state=opened&view=simple&order_by=created_at&sort=asc")).await?;

    let depth = group.split('/').count();
    let listed = |project: Project| {
        let has_open = open.iter().any(|request| request.project_id == project.id);
        Listed {
            id: project.id,
            path: project.path_with_namespace.split('/').skip(depth).collect::<Vec<_>>().join("/"),
            activity: format!("{has_open} {}", project.last_activity_at),
        }
    };
    Ok(projects.into_iter().map(listed).collect())
}
