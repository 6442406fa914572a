//! A project's settings: what a merge needs, and our webhook.

use anyhow::Context;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::GitLab;
use super::types::User;
use crate::forge::address::escaped;
use crate::forge::{Administer, Protection, Result};

#[derive(Clone, Deserialize)]
struct ApprovalRule {
    rule_type: String,
    approvals_required: u32,
    eligible_approvers: Vec<User>,
    contains_hidden_groups: bool,
    /// With none, it applies to all branches.
    protected_branches: Vec<ProtectedBranch>,
    #[serde(default)]
    applies_to_all_protected_branches: bool,
}

#[derive(Clone, Deserialize)]
struct ProtectedBranch {
    id: i64,
    /// `*` stands for any text.
    name: String,
}

#[derive(Clone, Deserialize)]
struct ApprovalSettings {
    reset_approvals_on_push: Option<bool>,
    disable_overriding_approvers_per_merge_request: Option<bool>,
}

#[derive(Clone, Deserialize)]
struct Hook {
    id: i64,
    url: String,
}

impl ApprovalRule {
    fn needs_only(&self, account: &User) -> bool {
        let is_alone = matches!(&self.eligible_approvers[..], [only] if only.id == account.id);
        self.rule_type == "regular" && self.approvals_required > 0 && is_alone && !self.contains_hidden_groups
    }

    fn applies_to(&self, branch: &str, is_protected: bool) -> bool {
        if self.applies_to_all_protected_branches {
            return is_protected;
        }
        let matches = |rule: &ProtectedBranch| {
            globset::Glob::new(&rule.name).is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        };
        self.protected_branches.is_empty() || self.protected_branches.iter().any(matches)
    }
}

impl GitLab {
    pub(super) async fn read_protection(&self, branch: &str) -> Result<Protection> {
        let project = self.project();
        let needs_pipeline = project.only_allow_merge_if_pipeline_succeeds == Some(true)
            && project.allow_merge_on_skipped_pipeline != Some(true);
        let needs_approval = self.has_rule_for_us(branch).await? && self.are_approvals_strict().await?;
        Ok(Protection {
            requires_check: needs_pipeline || needs_approval,
            is_unpinned: false,
            passes_without_check: true,
            requires_our_approval: Some(needs_approval),
        })
    }

    async fn has_rule_for_us(&self, branch: &str) -> Result<bool> {
        let mut rules: Vec<ApprovalRule> = match self.client.list("approval_rules").await {
            // The Free tier has none.
            Err(error) if error.is_forbidden() || error.has_status(&[404]) => vec![],
            rules => rules?,
        };
        rules.retain(|rule| rule.needs_only(&self.user));
        if rules.is_empty() {
            return Ok(false);
        }
        let is_protected = self.branch(branch).await?.is_some_and(|branch| branch.protected);
        Ok(rules.iter().any(|rule| rule.applies_to(branch, is_protected)))
    }

    /// Otherwise an approval outlasts a push, or an author can drop the rule from their own merge request.
    async fn are_approvals_strict(&self) -> Result<bool> {
        let settings: ApprovalSettings = self.client.get("approvals").await?;
        Ok(settings.reset_approvals_on_push == Some(true)
            && settings.disable_overriding_approvers_per_merge_request == Some(true))
    }

    async fn require_our_approval(&self, branch: &str, name: &str) -> anyhow::Result<()> {
        if !self.has_rule_for_us(branch).await? {
            let protected: Option<ProtectedBranch> =
                self.client.find(&format!("protected_branches/{}", escaped(branch))).await?;
            let protected = protected.with_context(|| {
                format!("no branch rule is named {branch}; protect it under Settings, Repository, and repeat this")
            })?;
            let rule = json!({
                "name": format!("{name} on {branch}"),
                "approvals_required": 1,
                "user_ids": [self.user.id],
                "protected_branch_ids": [protected.id],
            });
            let added = self.client.post("approval_rules", &rule).await;
            added.context("a required approval needs GitLab Premium, and a token with the role Maintainer")?;
        }
        let strict = json!({
            "reset_approvals_on_push": true,
            "selective_code_owner_removals": false,
            "disable_overriding_approvers_per_merge_request": true,
        });
        Ok(self.client.post("approvals", &strict).await?)
    }
}

#[async_trait]
impl Administer for GitLab {
    /// The approval needs no pipeline, and a project that has none could not merge if one had to succeed.
    async fn protect(&self, branch: &str, check: &str, with_approval: bool) -> anyhow::Result<()> {
        if with_approval {
            return self.require_our_approval(branch, check).await;
        }
        let checks = json!({"only_allow_merge_if_pipeline_succeeds": true, "allow_merge_on_skipped_pipeline": false});
        Ok(self.client.put("", &checks).await?)
    }

    async fn set_webhook(&self, url: &str, secret: &str) -> Result<()> {
        let hook = json!({
            "url": url,
            "token": secret,
            "merge_requests_events": true,
            "note_events": true,
            "pipeline_events": true,
            "push_events": false,
        });
        match self.client.list::<Hook>("hooks").await?.iter().find(|earlier| earlier.url == url) {
            Some(earlier) => self.client.put(&format!("hooks/{}", earlier.id), &hook).await,
            None => self.client.post("hooks", &hook).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_that_no_one_else_can_satisfy_is_the_strong_gate() {
        let [us, other] = [1, 2].map(|id| json!({"id": id, "username": "name"}));
        let cases = [
            (json!({}), true),
            (json!({"protected_branches": [{"id": 1, "name": "release/*"}]}), true),
            (json!({"protected_branches": [{"id": 1, "name": "main"}]}), false),
            (json!({"applies_to_all_protected_branches": true}), false),
            (json!({"eligible_approvers": [us, other]}), false),
            (json!({"eligible_approvers": [other]}), false),
            (json!({"contains_hidden_groups": true}), false),
            (json!({"approvals_required": 0}), false),
            (json!({"rule_type": "report_approver"}), false),
        ];
        let account = serde_json::from_value(us.clone()).unwrap();
        for (change, expected) in cases {
            let mut rule = json!({
                "rule_type": "regular", "approvals_required": 1, "eligible_approvers": [us],
                "contains_hidden_groups": false, "protected_branches": [],
            });
            json_patch::merge(&mut rule, &change);
            let rule: ApprovalRule = serde_json::from_value(rule).unwrap();
            assert_eq!(rule.needs_only(&account) && rule.applies_to("release/1/fix", false), expected, "{change}");
        }
    }
}
