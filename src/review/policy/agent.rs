//! The settings of an `agent` reviewer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::require;
use super::{Effort, ModelApi, ModelConfig, Policy, PolicyError, ReportFormat, Reviewer};

/// Where a team keeps its own roles, as `NAME.md`.
pub const ROLES_FOLDER: &str = ".reviewrun/roles";

/// A model in a role.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AgentConfig {
    /// A built-in role such as general (the default) or security, or NAME for .reviewrun/roles/NAME.md at the base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 56), regex(pattern = super::NAME_PATTERN))]
    pub role: Option<String>,
    /// The role's Markdown, in place of its file. A team's role is copied here when the policy is resolved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    pub role_text: Option<String>,
    /// The model that looks for faults, and that does each stage which names no other.
    pub model: ModelConfig,
    /// The model that scores findings. A cheap one will do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score_model: Option<ModelConfig>,
    /// The model that tries to refute findings. One of another family makes other mistakes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify_model: Option<ModelConfig>,
    /// Statements that must each have code and a passing test. For the role spec.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 1000)))]
    pub requirements: Vec<String>,
    /// Things that a user must be able to do with the built product. For the role acceptance.
    #[serde(default, deserialize_with = "super::or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 1000)))]
    pub flows: Vec<String>,
    /// The tokens that one round may use, sent and received. Default: 2000000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub max_tokens: Option<u32>,
    /// The files that one round may review. Default: 500.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub max_files: Option<u32>,
    /// The lines of diff that one round may review. Default: 20000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10_000_000))]
    pub max_diff_lines: Option<u32>,
    /// How often it looks at the change, for as long as each look finds something new. Default: 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10))]
    pub max_passes: Option<u32>,
}

impl AgentConfig {
    pub fn role(&self) -> &str {
        self.role.as_deref().unwrap_or("general")
    }

    /// Whether it judges the change as one thing, so that an earlier look at some files spares it nothing.
    pub fn judges_the_whole(&self) -> bool {
        self.reads_description() || !self.requirements.is_empty() || !self.flows.is_empty()
    }

    pub fn reads_description(&self) -> bool {
        self.role() == "description"
    }
}

impl Policy {
    /// The `tests` and `behavior` reviewers whose findings a model is handed, since it comes after them.
    pub fn observers<'a>(&'a self, reviewer: &'a Reviewer) -> impl Iterator<Item = &'a Reviewer> {
        let earlier = reviewer.after.iter().filter_map(|name| self.reviewer(name));
        earlier.filter(|earlier| reviewer.uses_model() && (earlier.tests.is_some() || earlier.behavior.is_some()))
    }

    /// Whether the reviewer's outcome depends on what the author says of the change.
    pub fn shows_description_to(&self, reviewer: &Reviewer) -> bool {
        reviewer.agent.as_ref().is_some_and(AgentConfig::reads_description) || self.observers(reviewer).next().is_some()
    }
}

impl Reviewer {
    /// Every model that it may call.
    pub fn models(&self) -> impl Iterator<Item = &ModelConfig> {
        let stages = self
            .agent
            .iter()
            .flat_map(|agent| [Some(&agent.model), agent.score_model.as_ref(), agent.verify_model.as_ref()]);
        stages
            .chain(self.command.iter().map(|command| command.model.as_ref()))
            .flatten()
            .flat_map(ModelConfig::and_fallback)
    }

    pub(super) fn check_models(&self) -> Result<(), PolicyError> {
        for model in self.models() {
            require(model.reply_tokens() <= model.context_tokens() / 2, "model.replyTokens", || {
                "it leaves no room for the prompt; keep it to half of `contextTokens`".to_owned()
            })?;
            let has_effort = model.api != ModelApi::Anthropic || model.effort != Some(Effort::Minimal);
            require(has_effort, "model.effort", || "anthropic has no `minimal`; write `low` or `none`".to_owned())?;
            let is_chain = model.fallback.as_ref().is_some_and(|fallback| fallback.fallback.is_some());
            require(!is_chain, "model.fallback.fallback", || "a fallback has none of its own; remove it".to_owned())?;
        }
        if let Some(command) = &self.command {
            let (has_model, report) = (command.model.is_some(), command.report.as_ref());
            require(has_model || command.max_tokens.is_none(), "command.maxTokens", || "it needs `model`".to_owned())?;
            let is_ours =
                report.is_none_or(|report| report.format == ReportFormat::Findings && report.filter.is_none());
            require(!has_model || is_ours, "command.report", || {
                "with `model` the format must be findings, with no `filter`".to_owned()
            })?;
        }
        let Some(agent) = &self.agent else { return Ok(()) };
        for (role, field, items) in
            [("spec", "agent.requirements", &agent.requirements), ("acceptance", "agent.flows", &agent.flows)]
        {
            require(agent.role() != role || !items.is_empty(), field, || format!("the role {role} needs this list"))?;
            require(items.is_empty() || self.workspace.is_some(), field, || {
                "checking these runs code; give the reviewer a `workspace`".to_owned()
            })?;
        }
        Ok(())
    }
}
