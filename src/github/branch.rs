//! A branch, and the checks that a merge into it requires.

use serde::Deserialize;

use super::types::Commit;
use super::{Repo, Result, escaped};

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: Commit,
    #[serde(default)]
    protection: Protection,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Protection {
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
pub struct Required {
    pub context: String,
    /// The one App that may report it.
    #[serde(alias = "integration_id")]
    pub app_id: Option<i64>,
}

impl Branch {
    /// What its classic protection requires.
    pub fn protected_by(&self) -> &[Required] {
        let required = &self.protection.required_status_checks;
        if required.enforcement_level == "off" { &[] } else { &required.checks }
    }
}

impl Repo {
    /// `None` if there is no such branch.
    pub async fn branch(&self, name: &str) -> Result<Option<Branch>> {
        self.find(&format!("branches/{}", escaped(name))).await
    }

    /// What the branch's rulesets require.
    pub async fn ruled_checks(&self, name: &str) -> Result<Vec<Required>> {
        let rules = self.list::<Rule>(&format!("rules/branches/{}", escaped(name))).await?;
        Ok(rules.into_iter().flat_map(|rule| rule.parameters.required_status_checks).collect())
    }
}
