//! GitLab. A pull request is a merge request there, and a merge queue is a merge train.
//!
//! The crate `gitlab` only builds requests: it has no types for the answers, and brings a second HTTP client.

mod approvals;
mod members;
mod notes;
pub(super) mod organization;
mod pipeline;
mod settings;
mod types;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use self::notes::without_quick_actions;
use self::types::{MergeRequest, Project};
use super::address::escaped;
use super::client::{Client, Dialect};
use super::{
    Address, FailedJob, Fault, Forge, LineComment, MergeOutcome, Pace, PostedCheck, Protection, Readiness, Result,
};
use crate::review::ids::CommitId;
use crate::review::pull::check::Check;
use crate::review::pull::codeowners::Owner;
use crate::review::pull::queue::QueueGroup;
use crate::review::pull::{Comment, Issue, MergeMethod, Pull, PullDetail, Review};
use crate::review::round::checks::OtherCheck;

pub(super) const DIALECT: Dialect = Dialect {
    url: |address, path| format!("{}/api/v4{path}", address.site),
    repository: |address| format!("/projects/{}", escaped(&format!("{}/{}", address.owner, address.name))),
    headers: &[],
    page_size_parameter: "per_page",
    page_size: 100,
    between_writes: Duration::ZERO,
};

pub struct GitLab {
    client: Client,
    user: types::User,
    /// As of the last look at its default branch, with which each pass begins. Every call counts toward the rate limit.
    project: Mutex<Project>,
    /// The open merge requests' heads, as last seen. A commit does not tell whose head it is.
    heads: Mutex<BTreeMap<u32, CommitId>>,
}

impl GitLab {
    /// Fails unless the account is a Developer of the project, or more.
    pub async fn with_token(address: &Address, token: &str, pace: Pace) -> Result<Self> {
        let client = Client::with_token(address, DIALECT, token, pace)?;
        let user: types::User = client.get("/user").await?;
        let needed = format!("the role Developer in {} for {}", address.url(), user.username);
        let lacks_role = client.error(Fault::MissingPermission(needed));
        let Some(project) = client.find("").await? else { return Err(lacks_role) };
        let gitlab = Self { client, user, project: Mutex::new(project), heads: Mutex::default() };
        if gitlab.is_developer(gitlab.account()).await? { Ok(gitlab) } else { Err(lacks_role) }
    }

    fn project(&self) -> Project {
        self.project.lock().clone()
    }

    fn has_merge_trains(&self) -> bool {
        self.project().merge_trains_enabled == Some(true)
    }

    async fn branch(&self, name: &str) -> Result<Option<types::Branch>> {
        self.client.find(&format!("repository/branches/{}", escaped(name))).await
    }

    async fn merge_request(&self, number: u32) -> Result<MergeRequest> {
        self.client.get(&format!("merge_requests/{number}")).await
    }

    /// The open merge requests whose head this is.
    async fn numbers_at(&self, head: &CommitId) -> Result<Vec<u32>> {
        let is_known = self.heads.lock().values().any(|known| known == head);
        if !is_known {
            self.open_pulls().await?;
        }
        Ok(self.heads.lock().iter().filter(|(_, known)| *known == head).map(|(number, _)| *number).collect())
    }
}

#[async_trait]
impl Forge for GitLab {
    fn address(&self) -> &Address {
        &self.client.address
    }

    fn account(&self) -> &str {
        &self.user.username
    }

    async fn default_branch(&self) -> Result<String> {
        let project: Project = self.client.get("").await?;
        *self.project.lock() = project.clone();
        Ok(project.default_branch.unwrap_or_else(|| "main".to_owned()))
    }

    async fn branch_names(&self) -> Result<Vec<String>> {
        let branches: Vec<types::Branch> = self.client.list("repository/branches").await?;
        Ok(branches.into_iter().map(|branch| branch.name).collect())
    }

    async fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        Ok(self.branch(branch).await?.map(|branch| branch.commit.id))
    }

    async fn protection(&self, branch: &str, _check: &str) -> Result<Protection> {
        self.read_protection(branch).await
    }

    async fn may_write(&self, login: &str) -> Result<bool> {
        self.is_developer(login).await
    }

    async fn is_owner(&self, owner: Owner<'_>, login: &str) -> Result<bool> {
        self.is_code_owner(owner, login).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        let open: Vec<MergeRequest> =
            self.client.list("merge_requests?state=opened&order_by=created_at&sort=asc").await?;
        let pulls: Vec<Pull> = open.into_iter().filter(|each| each.sha.is_some()).map(Into::into).collect();
        *self.heads.lock() = pulls.iter().map(|pull| (pull.number, pull.head.commit.clone())).collect();
        Ok(pulls)
    }

    async fn pull(&self, number: u32) -> Result<Option<PullDetail>> {
        let found: Option<MergeRequest> = self.client.find(&format!("merge_requests/{number}")).await?;
        let detail = found.map(PullDetail::from);
        if let Some(PullDetail { pull, .. }) = detail.as_ref().filter(|detail| detail.pull.is_open) {
            self.heads.lock().insert(number, pull.head.commit.clone());
        }
        Ok(detail)
    }

    async fn queue_groups(&self) -> Result<Vec<QueueGroup>> {
        if !self.has_merge_trains() {
            return Ok(vec![]);
        }
        let cars: Vec<types::Car> = self.client.list("merge_trains?scope=active&sort=asc").await?;
        let group = |car: types::Car| {
            let pipeline = car.pipeline?;
            let number = car.merge_request.iid;
            Some(QueueGroup { name: pipeline.reference, number, base: car.target_branch, head: pipeline.sha })
        };
        Ok(cars.into_iter().filter_map(group).collect())
    }

    async fn last_restart(&self, number: u32) -> Result<i64> {
        self.read_last_restart(number).await
    }

    async fn pulls_of_commit(&self, commit: &CommitId, _later: &[CommitId]) -> Result<Vec<Pull>> {
        let found: Vec<MergeRequest> = self.client.list(&format!("repository/commits/{commit}/merge_requests")).await?;
        Ok(found.into_iter().map(Into::into).collect())
    }

    async fn description(&self, number: u32) -> Result<String> {
        let found: types::Described = self.client.get(&format!("merge_requests/{number}")).await?;
        Ok(found.description.unwrap_or_default())
    }

    async fn set_description(&self, number: u32, text: &str) -> Result<()> {
        let edit = json!({"description": without_quick_actions(text)});
        self.client.put(&format!("merge_requests/{number}"), &edit).await
    }

    /// The project's own setting chooses between a merge commit and a fast-forward.
    async fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<MergeOutcome> {
        let merge = json!({"sha": pull.head.commit, "squash": method == MergeMethod::Squash});
        let outcome = if self.has_merge_trains() {
            let path = format!("merge_trains/merge_requests/{}", pull.number);
            self.client.post(&path, &merge).await.map(|()| MergeOutcome::Queued)
        } else {
            let path = format!("merge_requests/{}/merge", pull.number);
            self.client.put(&path, &merge).await.map(|()| MergeOutcome::Merged)
        };
        match outcome {
            Err(error) if error.is_unauthorized() => {
                Ok(MergeOutcome::Refused(format!("{} may not merge into {}", self.account(), pull.base)))
            }
            Err(error) if error.has_status(&[400, 405, 406, 409, 422]) => Ok(MergeOutcome::Refused(error.to_string())),
            outcome => outcome,
        }
    }

    async fn comments(&self, number: u32) -> Result<Vec<Comment>> {
        self.written(number, false).await
    }

    async fn add_comment(&self, number: u32, text: &str) -> Result<()> {
        let note = json!({"body": without_quick_actions(text)});
        self.client.post(&format!("merge_requests/{number}/notes"), &note).await
    }

    async fn edit_comment(&self, number: u32, id: i64, text: &str) -> Result<()> {
        let note = json!({"body": without_quick_actions(text)});
        self.client.put(&format!("merge_requests/{number}/notes/{id}"), &note).await
    }

    async fn reviews(&self, number: u32) -> Result<Vec<Review>> {
        self.read_reviews(number).await
    }

    async fn approve(&self, pull: &Pull, text: &str) -> Result<()> {
        self.give_approval(pull, text).await
    }

    async fn withdraw_approval(&self, number: u32, _review: i64, why: &str) -> Result<()> {
        self.take_approval_back(number, why).await
    }

    async fn line_comments(&self, number: u32) -> Result<Vec<Comment>> {
        self.written(number, true).await
    }

    /// Each is a thread of its own, and no text stands above them.
    async fn add_line_comments(&self, pull: &Pull, _text: &str, comments: &[LineComment]) -> Result<()> {
        self.start_threads(pull, comments).await
    }

    async fn edit_line_comment(&self, number: u32, id: i64, text: &str) -> Result<()> {
        self.edit_comment(number, id, text).await
    }

    async fn set_resolved(&self, number: u32, comment: i64, is_resolved: bool) -> Result<()> {
        self.resolve_thread(number, comment, is_resolved).await
    }

    /// A new pipeline for the same head starts without it.
    fn keeps_checks(&self) -> bool {
        false
    }

    async fn own_check(&self, name: &str, head: &CommitId) -> Result<Option<PostedCheck>> {
        match self.read_own_status(name, head).await {
            Err(error) if error.has_status(&[404]) => Ok(None),
            posted => posted.map(Some),
        }
    }

    fn shows(&self, posted: &PostedCheck, check: &Check) -> bool {
        pipeline::shows(posted, check)
    }

    async fn post_check(
        &self,
        name: &str,
        head: &CommitId,
        _: Option<&PostedCheck>,
        check: &Check,
        _details: &str,
    ) -> Result<()> {
        self.post_status(name, head, check).await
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
        let since = since.map(|since| format!("&updated_after={since}")).unwrap_or_default();
        let path = format!("issues?author_id={}{since}", self.user.id);
        Ok(self.client.list::<types::Issue>(&path).await?.into_iter().map(Into::into).collect())
    }

    async fn open_issue(&self, title: &str, text: &str) -> Result<u32> {
        let issue = json!({"title": title, "description": without_quick_actions(text)});
        Ok(self.client.create::<types::Issue>("issues", &issue).await?.iid)
    }

    async fn edit_issue(&self, number: u32, text: &str, is_open: bool) -> Result<bool> {
        let event = if is_open { "reopen" } else { "close" };
        let edit = json!({"description": without_quick_actions(text), "state_event": event});
        match self.client.put(&format!("issues/{number}"), &edit).await {
            Err(error) if error.has_status(&[404]) => Ok(false),
            edited => edited.map(|()| true),
        }
    }
}
