//! A branch, and the checks that a merge into it requires.

use serde::Deserialize;

use super::types::Commit;
use super::{Extra, GitHub};
use crate::forge::address::escaped;
use crate::forge::{Protection, Result};

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: Commit,
    #[serde(default)]
    protection: ClassicProtection,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct ClassicProtection {
    required_status_checks: RequiredChecks,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct RequiredChecks {
    enforcement_level: String,
    checks: Vec<Required>,
}

#[derive(Clone, Deserialize)]
struct Rule {
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Parameters {
    required_status_checks: Vec<Required>,
}

#[derive(Clone, Deserialize)]
struct Required {
    context: String,
    /// The one App that may report it.
    #[serde(alias = "integration_id")]
    app_id: Option<i64>,
}

impl GitHub {
    pub(super) async fn branch(&self, name: &str) -> Result<Option<Branch>> {
        self.client.find(&format!("branches/{}", escaped(name))).await
    }

    /// Classic protection and rulesets alike.
    pub(super) async fn read_protection(&self, branch: &str, check: &str) -> Result<Protection> {
        let classic =
            self.branch(branch).await?.map(|branch| branch.protection.required_status_checks).unwrap_or_default();
        let mut required = if classic.enforcement_level == "off" { vec![] } else { classic.checks };
        let path = format!("rules/branches/{}", escaped(branch));
        let rules = self.extra(Extra::Rulesets, self.client.list::<Rule>(&path)).await?;
        required.extend(rules.into_iter().flat_map(|rule| rule.parameters.required_status_checks));
        required.retain(|each| each.context == check);
        Ok(Protection {
            requires_check: !required.is_empty(),
            is_unpinned: self.app.is_some() && required.iter().all(|each| each.app_id != self.app),
            passes_without_check: false,
            requires_our_approval: None,
        })
    }
}
