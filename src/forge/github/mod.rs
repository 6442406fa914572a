//! GitHub: github.com, `*.ghe.com` and Enterprise Server.

mod branch;
mod check;
mod graphql;
mod login;
pub(super) mod organization;
mod types;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

pub use self::login::{App, ReadToken};
use super::address::escaped;
use super::client::{Client, Dialect};
use super::{Address, FailedJob, Forge, LineComment, MergeOutcome, PostedCheck, Protection, Readiness, Result, status};
use crate::review::ids::CommitId;
use crate::review::pull::check::Check;
use crate::review::pull::codeowners::Owner;
use crate::review::pull::queue::QueueGroup;
use crate::review::pull::{Comment, Issue, MergeMethod, Pull, PullDetail, Review};
use crate::review::round::checks::OtherCheck;

pub(super) const DIALECT: Dialect = Dialect {
    url,
    repository: |address| format!("/repos/{}/{}", address.owner, address.name),
    headers: &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")],
    page_size_parameter: "per_page",
    page_size: 100,
    between_writes: Duration::from_secs(1),
};

/// A refusal costs rate limit, so what is refused is not asked for at each poll.
const REFUSAL_REMEMBERED: Duration = Duration::from_secs(3600);

pub struct GitHub {
    client: Client,
    account: String,
    /// The App's id, if the account is one that writes check runs.
    app: Option<i64>,
    /// GitHub asks for the right to write contents. An App may well lack it.
    may_resolve_threads: bool,
    refused: Mutex<HashMap<Extra, Instant>>,
}

/// What the gate can do without. Older servers, some plans and some credentials do not have it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extra {
    Rulesets,
    WorkflowRuns,
}

/// Whether the site is run by GitHub itself.
pub fn is_hosted(site: &str) -> bool {
    site.strip_prefix("https://").is_some_and(|host| host == "github.com" || host.ends_with(".ghe.com"))
}

fn url(address: &Address, path: &str) -> String {
    let site = &address.site;
    let host = site.split_once("://").map_or("", |(_, host)| host);
    if is_hosted(&format!("https://{host}")) {
        format!("https://api.{host}{path}")
    } else if path == graphql::PATH {
        format!("{site}/api{path}")
    } else {
        format!("{site}/api/v3{path}")
    }
}

impl GitHub {
    /// The list, or an empty one if GitHub refuses it.
    async fn extra<T>(&self, extra: Extra, list: impl Future<Output = Result<Vec<T>>>) -> Result<Vec<T>> {
        if self.refused.lock().get(&extra).is_some_and(|since| since.elapsed() < REFUSAL_REMEMBERED) {
            return Ok(vec![]);
        }
        match list.await {
            Err(error) if error.is_forbidden() || error.has_status(&[404]) => {
                self.refused.lock().insert(extra, Instant::now());
                Ok(vec![])
            }
            list => list,
        }
    }
}

fn convert<Wire: Into<T>, T>(list: Vec<Wire>) -> Vec<T> {
    list.into_iter().map(Into::into).collect()
}

#[async_trait]
impl Forge for GitHub {
    fn address(&self) -> &Address {
        &self.client.address
    }

    fn account(&self) -> &str {
        &self.account
    }

    async fn default_branch(&self) -> Result<String> {
        Ok(self.client.get::<types::Repository>("").await?.default_branch)
    }

    async fn branch_names(&self) -> Result<Vec<String>> {
        let branches: Vec<branch::Branch> = self.client.list("branches").await?;
        Ok(branches.into_iter().map(|branch| branch.name).collect())
    }

    async fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        Ok(self.branch(branch).await?.map(|branch| branch.commit.sha))
    }

    async fn protection(&self, branch: &str, check: &str) -> Result<Protection> {
        self.read_protection(branch, check).await
    }

    /// A comment's `author_association` is no permission.
    async fn may_write(&self, login: &str) -> Result<bool> {
        let found: Option<types::Permission> =
            self.client.find(&format!("collaborators/{}/permission", escaped(login))).await?;
        Ok(found.is_some_and(|found| matches!(found.permission.as_str(), "admin" | "write")))
    }

    async fn is_owner(&self, owner: Owner<'_>, login: &str) -> Result<bool> {
        match owner {
            Owner::User(name) => Ok(name.eq_ignore_ascii_case(login)),
            Owner::Email(address) => {
                let user: Option<types::User> = self.client.find(&format!("/users/{}", escaped(login))).await?;
                Ok(user.and_then(|user| user.email).is_some_and(|email| email.eq_ignore_ascii_case(address)))
            }
            Owner::Team { organization, name } => {
                let [organization, name, login] = [organization, name, login].map(escaped);
                let path = format!("/orgs/{organization}/teams/{name}/memberships/{login}");
                Ok(self.client.find::<types::Membership>(&path).await?.is_some_and(|found| found.state == "active"))
            }
            Owner::Role(_) => Ok(false),
        }
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.client.list::<types::Pull>("pulls?state=open&sort=created&direction=asc").await.map(convert)
    }

    async fn pull(&self, number: u32) -> Result<Option<PullDetail>> {
        Ok(self.client.find::<types::PullDetail>(&format!("pulls/{number}")).await?.map(Into::into))
    }

    async fn queue_groups(&self) -> Result<Vec<QueueGroup>> {
        let refs: Vec<types::Ref> = match self.client.get(&format!("git/matching-refs/{}", types::QUEUES)).await {
            // The repository is empty.
            Err(error) if error.has_status(&[409]) => vec![],
            refs => refs?,
        };
        Ok(refs.iter().filter_map(types::Ref::queue_group).collect())
    }

    async fn last_restart(&self, number: u32) -> Result<i64> {
        let events: Vec<types::Event> = self.client.list(&format!("issues/{number}/events")).await?;
        let restarts = events.iter().filter(|event| matches!(event.event.as_str(), "reopened" | "base_ref_changed"));
        Ok(restarts.map(|event| event.id).max().unwrap_or_default())
    }

    async fn pulls_of_commit(&self, commit: &CommitId, _later: &[CommitId]) -> Result<Vec<Pull>> {
        self.client.list::<types::Pull>(&format!("commits/{commit}/pulls")).await.map(convert)
    }

    async fn description(&self, number: u32) -> Result<String> {
        Ok(self.client.get::<types::Described>(&format!("pulls/{number}")).await?.body.unwrap_or_default())
    }

    async fn set_description(&self, number: u32, text: &str) -> Result<()> {
        self.client.patch(&format!("pulls/{number}"), &json!({"body": text})).await
    }

    async fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<MergeOutcome> {
        // Asked first, since an account that may bypass the queue would merge around it.
        if let Some(outcome) = self.enqueue_if_required(pull).await? {
            return Ok(outcome);
        }
        let merge = json!({"sha": pull.head.commit, "merge_method": method});
        match self.client.put(&format!("pulls/{}/merge", pull.number), &merge).await {
            Err(error) if error.has_status(&[405, 409]) => Ok(MergeOutcome::Refused(error.to_string())),
            merged => merged.map(|()| MergeOutcome::Merged),
        }
    }

    async fn comments(&self, number: u32) -> Result<Vec<Comment>> {
        self.client.list::<types::Comment>(&format!("issues/{number}/comments")).await.map(convert)
    }

    async fn add_comment(&self, number: u32, text: &str) -> Result<()> {
        self.client.post(&format!("issues/{number}/comments"), &json!({"body": text})).await
    }

    async fn edit_comment(&self, _number: u32, id: i64, text: &str) -> Result<()> {
        self.client.patch(&format!("issues/comments/{id}"), &json!({"body": text})).await
    }

    async fn reviews(&self, number: u32) -> Result<Vec<Review>> {
        self.client.list::<types::Review>(&format!("pulls/{number}/reviews")).await.map(convert)
    }

    async fn approve(&self, pull: &Pull, text: &str) -> Result<()> {
        let approval = json!({"commit_id": pull.head.commit, "event": "APPROVE", "body": text});
        self.client.post(&format!("pulls/{}/reviews", pull.number), &approval).await
    }

    async fn withdraw_approval(&self, number: u32, review: i64, why: &str) -> Result<()> {
        self.client.put(&format!("pulls/{number}/reviews/{review}/dismissals"), &json!({"message": why})).await
    }

    async fn line_comments(&self, number: u32) -> Result<Vec<Comment>> {
        self.client.list::<types::Comment>(&format!("pulls/{number}/comments")).await.map(convert)
    }

    async fn add_line_comments(&self, pull: &Pull, text: &str, comments: &[LineComment]) -> Result<()> {
        let place = |comment: &LineComment| json!({"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.text});
        let comments: Vec<_> = comments.iter().map(place).collect();
        let mut review = json!({"commit_id": pull.head.commit, "event": "COMMENT", "body": text, "comments": comments});
        let path = format!("pulls/{}/reviews", pull.number);
        match self.client.post(&path, &review).await {
            // Its diff can differ from ours, and it does not name the comment.
            Err(error) if error.has_status(&[422]) => review["comments"] = json!([]),
            posted => return posted,
        }
        match self.client.post(&path, &review).await {
            // The head was pushed away.
            Err(error) if error.has_status(&[422]) => Ok(()),
            posted => posted,
        }
    }

    async fn edit_line_comment(&self, _number: u32, id: i64, text: &str) -> Result<()> {
        self.client.patch(&format!("pulls/comments/{id}"), &json!({"body": text})).await
    }

    async fn set_resolved(&self, number: u32, comment: i64, is_resolved: bool) -> Result<()> {
        if self.may_resolve_threads { self.set_thread_resolved(number, comment, is_resolved).await } else { Ok(()) }
    }

    async fn own_check(&self, name: &str, head: &CommitId) -> Result<Option<PostedCheck>> {
        let posted = match self.app {
            Some(app) => self.own_check_run(app, name, head).await,
            None => self.status(name, head).await.map(|found| found.map(status::Status::into_posted)),
        };
        match posted {
            Err(error) if error.has_status(&[404, 422]) => Ok(None),
            posted => posted,
        }
    }

    fn shows(&self, posted: &PostedCheck, check: &Check) -> bool {
        if self.app.is_some() { check::shows(posted, check) } else { status::shows(posted, check) }
    }

    async fn post_check(
        &self,
        name: &str,
        head: &CommitId,
        posted: Option<&PostedCheck>,
        check: &Check,
        details: &str,
    ) -> Result<()> {
        if self.app.is_some() {
            return self.post_check_run(name, head, posted, check, details).await;
        }
        let status = status::request(name, check, &self.address().pull_page(check.number));
        self.client.post(&format!("statuses/{head}"), &status).await
    }

    async fn other_checks(&self, names: &[String], head: &CommitId) -> Result<Vec<OtherCheck>> {
        self.read_other_checks(names, head).await
    }

    async fn readiness(&self, name: &str, head: &CommitId) -> Result<Option<Readiness>> {
        self.read_readiness(name, head).await
    }

    async fn failed_jobs(&self, head: &CommitId, except: &str, most: usize) -> Result<Vec<FailedJob>> {
        self.read_failed_jobs(head, except, most).await
    }

    async fn own_issues(&self, since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let since = since.map(|since| format!("&since={since}")).unwrap_or_default();
        let path = format!("issues?creator={}&state=all{since}", escaped(&self.account));
        self.client.list::<types::Issue>(&path).await.map(convert)
    }

    async fn open_issue(&self, title: &str, text: &str) -> Result<u32> {
        Ok(self.client.create::<types::Issue>("issues", &json!({"title": title, "body": text})).await?.number)
    }

    async fn edit_issue(&self, number: u32, text: &str, is_open: bool) -> Result<bool> {
        let edit = json!({"body": text, "state": if is_open { "open" } else { "closed" }});
        match self.client.patch(&format!("issues/{number}"), &edit).await {
            Err(error) if error.has_status(&[404, 410]) => Ok(false),
            edited => edited.map(|()| true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::pull::ForgeKind;

    #[test]
    fn each_kind_of_host_has_its_api() {
        let cases = [
            ("https://github.com", "https://api.github.com/user", "https://api.github.com/graphql"),
            ("https://acme.ghe.com", "https://api.acme.ghe.com/user", "https://api.acme.ghe.com/graphql"),
            (
                "https://git.example:8443",
                "https://git.example:8443/api/v3/user",
                "https://git.example:8443/api/graphql",
            ),
        ];
        for (site, rest, graphql) in cases {
            let address = Address::parse(ForgeKind::GitHub, &format!("{site}/acme/shop")).unwrap();
            assert_eq!([url(&address, "/user"), url(&address, graphql::PATH)], [rest, graphql]);
        }
    }
}
