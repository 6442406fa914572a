//! A repository's settings: the rule that protects a branch, and our webhook.

use anyhow::{bail, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Gitea;
use crate::forge::address::escaped;
use crate::forge::{Administer, Result};

const EVENTS: [&str; 4] = ["pull_request", "pull_request_review", "pull_request_comment", "status"];

#[derive(Clone, Default, Deserialize)]
pub struct Rule {
    rule_name: String,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    required_approvals: u32,
    enable_approvals_whitelist: bool,
    approvals_whitelist_username: Option<Vec<String>>,
    approvals_whitelist_teams: Option<Vec<String>>,
    ignore_stale_approvals: bool,
    block_on_rejected_reviews: bool,
    block_on_official_review_requests: bool,
}

#[derive(Clone, Deserialize)]
struct Hook {
    id: i64,
    config: HookConfig,
}

#[derive(Clone, Deserialize)]
struct HookConfig {
    url: String,
}

impl Rule {
    /// A pattern such as `*` does not count: another system's status satisfies it before ours is there.
    pub fn requires_check(&self, name: &str) -> bool {
        self.enable_status_check && self.status_check_contexts.iter().flatten().any(|context| context == name)
    }

    /// Dismissing stale approvals is not enough: one that arrives just after a push is stale, and not dismissed.
    pub fn requires_approval_by(&self, account: &str) -> bool {
        self.counts_only(account) && self.required_approvals > 0 && self.ignore_stale_approvals
    }

    fn counts_only(&self, account: &str) -> bool {
        let is_alone = matches!(self.approvals_whitelist_username.as_deref(), Some([only]) if only == account);
        self.enable_approvals_whitelist && is_alone && self.approvals_whitelist_teams.as_ref().is_none_or(Vec::is_empty)
    }

    fn heeds_reviews(&self) -> bool {
        self.required_approvals > 0 || self.block_on_rejected_reviews || self.block_on_official_review_requests
    }

    /// The fields that make it require the check, and keep all that it required.
    fn with_check(&self, name: &str) -> Value {
        let mut contexts = match (self.enable_status_check, self.status_check_contexts.clone().unwrap_or_default()) {
            (false, _) => vec![],
            // With no names, every status must pass.
            (true, names) if names.is_empty() => vec!["*".to_owned()],
            (true, names) => names,
        };
        if !contexts.iter().any(|context| context == name) {
            contexts.push(name.to_owned());
        }
        json!({"enable_status_check": true, "status_check_contexts": contexts})
    }
}

impl Gitea {
    /// The rule that applies to a branch.
    pub(super) async fn rule_for(&self, branch: &str) -> Result<Option<Rule>> {
        match self.branch(branch).await? {
            Some(found) if !found.effective_branch_protection_name.is_empty() => {
                self.rule_named(&found.effective_branch_protection_name).await
            }
            _ => Ok(None),
        }
    }

    async fn rule_named(&self, name: &str) -> Result<Option<Rule>> {
        self.client.find(&format!("branch_protections/{}", escaped(name))).await
    }
}

#[async_trait]
impl Administer for Gitea {
    async fn protect(&self, branch: &str, check: &str, with_approval: bool) -> anyhow::Result<()> {
        let existing = match self.rule_for(branch).await? {
            Some(rule) => Some(rule),
            None => self.rule_named(branch).await?,
        };
        if let Some(wider) = existing.as_ref().filter(|rule| rule.rule_name != branch) {
            bail!(
                "{branch} is under the rule {0}, which may cover other branches; pass --branch '{0}'",
                wider.rule_name
            );
        }
        let rule = existing.clone().unwrap_or_default();
        let mut fields = rule.with_check(check);
        if with_approval {
            ensure!(
                !rule.heeds_reviews() || rule.counts_only(&self.account),
                "the rule for {branch} heeds people's reviews, and under the strong gate Gitea would heed only ours; \
                 name the paths that need a person in gate.requireHuman, and turn the rule's review settings off"
            );
            fields["required_approvals"] = json!(1);
            fields["enable_approvals_whitelist"] = json!(true);
            fields["approvals_whitelist_username"] = json!([self.account]);
            fields["approvals_whitelist_teams"] = json!([]);
            fields["dismiss_stale_approvals"] = json!(true);
            fields["ignore_stale_approvals"] = json!(true);
        }
        if existing.is_some() {
            return Ok(self.client.patch(&format!("branch_protections/{}", escaped(branch)), &fields).await?);
        }
        fields["rule_name"] = json!(branch);
        Ok(self.client.post("branch_protections", &fields).await?)
    }

    async fn hidden_teams(&self) -> Result<Vec<String>> {
        self.teams_with_hidden_members().await
    }

    /// Gitea's API cannot change a secret.
    async fn set_webhook(&self, url: &str, secret: &str) -> Result<()> {
        for hook in self.client.list::<Hook>("hooks").await? {
            if hook.config.url == url {
                self.client.delete(&format!("hooks/{}", hook.id)).await?;
            }
        }
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        self.client.post("hooks", &json!({"type": "gitea", "active": true, "events": EVENTS, "config": config})).await
    }
}
