//! Gitea. It has no ETags, no check runs and no merge queue, and its API resolves no threads.

mod access;
mod history;
pub(super) mod organization;
mod setup;
mod types;

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::json;

use super::address::escaped;
use super::client::{Client, Dialect};
use super::status::{self, Combined, Status};
use super::{
    Address, FailedJob, Fault, Forge, LineComment, MergeOutcome, Pace, PostedCheck, Protection, Readiness, Result,
};
use crate::review::ids::CommitId;
use crate::review::pull::check::Check;
use crate::review::pull::codeowners::Owner;
use crate::review::pull::queue::QueueGroup;
use crate::review::pull::{Comment, Issue, MergeMethod, Pull, PullDetail, Review};
use crate::review::round::checks::{CheckState, OtherCheck};

const DIALECT: Dialect = Dialect {
    url: |address, path| format!("{}/api/v1{path}", address.site),
    repository: |address| format!("/repos/{}/{}", address.owner, address.name),
    headers: &[("accept", "application/json")],
    page_size_parameter: "limit",
    page_size: 50,
    between_writes: Duration::ZERO,
};

pub(super) async fn client(address: &Address, token: &str, pace: Pace) -> Result<Client> {
    let mut client = Client::with_token(address, DIALECT, token, pace)?;
    // The server cuts a page to its own limit without a word.
    let settings: types::Settings = client.get("/settings/api").await?;
    client.dialect.page_size = settings.max_response_items.clamp(1, DIALECT.page_size);
    Ok(client)
}

pub struct Gitea {
    client: Client,
    account: String,
    is_admin: bool,
}

impl Gitea {
    /// Fails unless the account can write to the repository.
    pub async fn with_token(address: &Address, token: &str, pace: Pace) -> Result<Self> {
        let client = client(address, token, pace).await?;
        let user: types::User = client.get("/user").await?;
        let permissions = client.find::<types::Repository>("").await?.map(|repository| repository.permissions);
        let Some(permissions) = permissions.filter(|permissions| permissions.push) else {
            return Err(client.error(Fault::MissingPermission(format!(
                "write access to {} for {}",
                address.url(),
                user.login
            ))));
        };
        Ok(Self { client, account: user.login, is_admin: permissions.admin })
    }

    async fn branch(&self, name: &str) -> Result<Option<types::Branch>> {
        self.client.find(&format!("branches/{}", escaped(name))).await
    }

    /// The latest for each name. Unlike GitHub's, these names keep their letter case.
    async fn statuses(&self, head: &CommitId) -> Result<Vec<Status>> {
        self.client.list_in(&format!("commits/{head}/status"), Combined::into_statuses).await
    }

    async fn status(&self, name: &str, head: &CommitId) -> Result<Option<Status>> {
        Ok(self.statuses(head).await?.into_iter().find(|status| status.context == name))
    }

    async fn wire_reviews(&self, number: u32) -> Result<Vec<types::Review>> {
        self.client.list(&format!("pulls/{number}/reviews")).await
    }
}

#[async_trait]
impl Forge for Gitea {
    fn address(&self) -> &Address {
        &self.client.address
    }

    fn account(&self) -> &str {
        &self.account
    }

    fn check_rights_to_gate(&self) -> Result<()> {
        if self.is_admin {
            return Ok(());
        }
        let needed = format!(
            "administrator access to the repository for {}, since no one else may look up who can write",
            self.account
        );
        Err(self.client.error(Fault::MissingPermission(needed)))
    }

    async fn default_branch(&self) -> Result<String> {
        Ok(self.client.get::<types::Repository>("").await?.default_branch)
    }

    async fn branch_names(&self) -> Result<Vec<String>> {
        let branches: Vec<types::Branch> = self.client.list("branches").await?;
        Ok(branches.into_iter().map(|branch| branch.name).collect())
    }

    async fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        Ok(self.branch(branch).await?.map(|branch| branch.commit.id))
    }

    async fn protection(&self, branch: &str, check: &str) -> Result<Protection> {
        let rule = self.rule_for(branch).await?.unwrap_or_default();
        Ok(Protection {
            requires_check: rule.requires_check(check),
            is_unpinned: false,
            passes_without_check: false,
            requires_our_approval: Some(rule.requires_approval_by(&self.account)),
        })
    }

    async fn may_write(&self, login: &str) -> Result<bool> {
        Ok(self.has_general_write_access(login).await? || self.writes_code_through_a_team(login).await?)
    }

    async fn is_owner(&self, owner: Owner<'_>, login: &str) -> Result<bool> {
        match owner {
            Owner::User(name) => Ok(name.eq_ignore_ascii_case(login)),
            Owner::Team { organization, name } => self.is_in_team_named(organization, name, login).await,
            Owner::Email(_) | Owner::Role(_) => Ok(false),
        }
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        let pulls: Vec<types::Pull> = self.client.list("pulls?state=open&sort=oldest").await?;
        Ok(pulls.into_iter().map(|pull| PullDetail::from(pull).pull).collect())
    }

    async fn pull(&self, number: u32) -> Result<Option<PullDetail>> {
        let Some(pull) = self.client.find::<types::Pull>(&format!("pulls/{number}")).await? else { return Ok(None) };
        let mut detail = PullDetail::from(pull);
        if detail.pull.merged.is_some() {
            detail.pull.head.commit = self.merged_head(number).await?.unwrap_or_default();
        }
        Ok(Some(detail))
    }

    async fn queue_groups(&self) -> Result<Vec<QueueGroup>> {
        Ok(vec![])
    }

    /// Unpaged, this list comes whole. Its pages are filtered after they are cut, so nothing would mark the last.
    async fn last_restart(&self, number: u32) -> Result<i64> {
        let events: Option<Vec<types::Event>> = self.client.get(&format!("issues/{number}/timeline")).await?;
        let restarts =
            events.iter().flatten().filter(|event| matches!(event.kind.as_str(), "reopen" | "change_target_branch"));
        Ok(restarts.map(|event| event.id).max().unwrap_or_default())
    }

    async fn pulls_of_commit(&self, commit: &CommitId, later: &[CommitId]) -> Result<Vec<Pull>> {
        Ok(Vec::from_iter(self.pull_that_brought(commit, later).await?))
    }

    async fn description(&self, number: u32) -> Result<String> {
        Ok(self.client.get::<types::Described>(&format!("pulls/{number}")).await?.body)
    }

    async fn set_description(&self, number: u32, text: &str) -> Result<()> {
        self.client.patch(&format!("pulls/{number}"), &json!({"body": text})).await
    }

    async fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<MergeOutcome> {
        let merge = json!({"Do": method, "head_commit_id": pull.head.commit});
        match self.client.post(&format!("pulls/{}/merge", pull.number), &merge).await {
            // Another required status or approval may be on its way, and the pull request would not show it.
            Err(error) if error.has_status(&[405]) => Ok(MergeOutcome::NotYet),
            Err(error) if error.has_status(&[409]) => Ok(MergeOutcome::Refused(error.to_string())),
            merged => merged.map(|()| MergeOutcome::Merged),
        }
    }

    /// This list has no pages.
    async fn comments(&self, number: u32) -> Result<Vec<Comment>> {
        let comments: Vec<types::Comment> = self.client.get(&format!("issues/{number}/comments")).await?;
        Ok(comments.into_iter().map(Into::into).collect())
    }

    async fn add_comment(&self, number: u32, text: &str) -> Result<()> {
        self.client.post(&format!("issues/{number}/comments"), &json!({"body": text})).await
    }

    async fn edit_comment(&self, _number: u32, id: i64, text: &str) -> Result<()> {
        self.client.patch(&format!("issues/comments/{id}"), &json!({"body": text})).await
    }

    async fn reviews(&self, number: u32) -> Result<Vec<Review>> {
        Ok(self.wire_reviews(number).await?.into_iter().map(Into::into).collect())
    }

    async fn approve(&self, pull: &Pull, text: &str) -> Result<()> {
        let approval = json!({"commit_id": pull.head.commit, "event": "APPROVED", "body": text});
        self.client.post(&format!("pulls/{}/reviews", pull.number), &approval).await
    }

    async fn withdraw_approval(&self, number: u32, review: i64, why: &str) -> Result<()> {
        self.client.post(&format!("pulls/{number}/reviews/{review}/dismissals"), &json!({"message": why})).await
    }

    async fn line_comments(&self, number: u32) -> Result<Vec<Comment>> {
        let mut reviews = self.wire_reviews(number).await?;
        reviews.retain(|review| {
            review.comments_count > 0 && review.user.as_ref().is_some_and(|user| user.login == self.account)
        });
        let mut all = Vec::new();
        for review in reviews {
            let comments: Vec<types::Comment> =
                self.client.get(&format!("pulls/{number}/reviews/{}/comments", review.id)).await?;
            all.extend(comments.into_iter().map(Comment::from));
        }
        Ok(all)
    }

    async fn add_line_comments(&self, pull: &Pull, text: &str, comments: &[LineComment]) -> Result<()> {
        let place =
            |comment: &LineComment| json!({"path": comment.path, "new_position": comment.line, "body": comment.text});
        let comments: Vec<_> = comments.iter().map(place).collect();
        let review = json!({"commit_id": pull.head.commit, "event": "COMMENT", "body": text, "comments": comments});
        self.client.post(&format!("pulls/{}/reviews", pull.number), &review).await
    }

    async fn edit_line_comment(&self, number: u32, id: i64, text: &str) -> Result<()> {
        self.edit_comment(number, id, text).await
    }

    async fn set_resolved(&self, _number: u32, _comment: i64, _is_resolved: bool) -> Result<()> {
        Ok(())
    }

    async fn own_check(&self, name: &str, head: &CommitId) -> Result<Option<PostedCheck>> {
        match self.status(name, head).await {
            Err(error) if error.has_status(&[404]) => Ok(None),
            found => Ok(found?.map(Status::into_posted)),
        }
    }

    async fn post_check(
        &self,
        name: &str,
        head: &CommitId,
        _: Option<&PostedCheck>,
        check: &Check,
        _details: &str,
    ) -> Result<()> {
        let status = status::request(name, check, &self.address().pull_page(check.number));
        self.client.post(&format!("statuses/{head}"), &status).await
    }

    async fn other_checks(&self, names: &[String], head: &CommitId) -> Result<Vec<OtherCheck>> {
        let statuses = self.statuses(head).await?;
        let check = |name: &String| {
            let found = statuses.iter().find(|status| status.context == *name);
            OtherCheck {
                name: name.clone(),
                state: found.map_or(CheckState::Absent, |found| status::check_state(&found.state)),
            }
        };
        Ok(names.iter().map(check).collect())
    }

    async fn readiness(&self, name: &str, head: &CommitId) -> Result<Option<Readiness>> {
        Ok(self.status(name, head).await?.and_then(Status::into_readiness))
    }

    async fn failed_jobs(&self, head: &CommitId, except: &str, most: usize) -> Result<Vec<FailedJob>> {
        let others = self.statuses(head).await?.into_iter().filter(|status| status.context != except);
        Ok(others.filter_map(Status::into_failed_job).take(most).collect())
    }

    async fn own_issues(&self, since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let since = since.map(|since| format!("&since={since}")).unwrap_or_default();
        let path = format!("issues?type=issues&state=all&created_by={}{since}", escaped(&self.account));
        Ok(self.client.list::<types::Issue>(&path).await?.into_iter().map(Into::into).collect())
    }

    async fn open_issue(&self, title: &str, text: &str) -> Result<u32> {
        Ok(self.client.create::<types::Issue>("issues", &json!({"title": title, "body": text})).await?.number)
    }

    async fn edit_issue(&self, number: u32, text: &str, is_open: bool) -> Result<bool> {
        let edit = json!({"body": text, "state": if is_open { "open" } else { "closed" }});
        match self.client.patch(&format!("issues/{number}"), &edit).await {
            Err(error) if error.has_status(&[404]) => Ok(false),
            edited => edited.map(|()| true),
        }
    }
}
