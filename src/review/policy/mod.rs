//! The policy: who reviews, and what holds a change. One document for files and for `ReviewPolicy`.

mod agent;
mod behavior;
mod check;
mod command;
mod file;
pub mod hosts;
mod include;
mod minimum;
mod model;
mod needs;
mod rules;
mod schema;
mod services;
mod test_report;
mod test_rule;
mod tests;
mod tiers;
mod workspace;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::agent::{AgentConfig, ROLES_FOLDER};
pub use self::behavior::{BehaviorConfig, Block};
pub use self::command::{CommandConfig, ReportConfig, ReportFilter, ReportFormat};
pub use self::file::{MAX_FILE_BYTES, manifest_of_kind};
pub use self::minimum::{Minimum, MinimumGate};
pub use self::model::{Effort, ModelApi, ModelConfig};
pub use self::needs::Needs;
pub use self::rules::{CustomRule, RuleLevel, RulesConfig};
pub use self::services::WarmUp;
pub use self::test_report::{TestReport, TestReportFormat};
pub use self::test_rule::TestRule;
pub use self::tests::TestsConfig;
pub use self::tiers::Tier;
pub use self::workspace::{Install, Resources, Service, WorkspaceConfig};
use super::finding::Severity;

/// The policy file's name, at the repository's root.
pub const POLICY_FILE: &str = ".reviewrun.yaml";
/// The name of our own check on a pull request.
pub const OWN_CHECK: &str = "reviewrun";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DURATION_PATTERN: &str = "^([0-9]+h)?([0-9]+m)?([0-9]+s)?$";
const CHECKS_TIMEOUT_PATTERN: &str = "^([0-9]{1,2}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$";
const NAME_PATTERN: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

/// Who reviews a change, and what holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    /// The reviewers. Without this key there is one, named rules, with the built-in rules.
    #[serde(default = "default_reviewers")]
    #[schemars(length(min = 1, max = 64))]
    pub reviewers: Vec<Reviewer>,
    /// What holds a change.
    #[serde(default, deserialize_with = "or_default")]
    pub gate: Gate,
    /// Patterns of policy files at the base. Each adds its reviewers, scoped to its folder.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub include: Vec<String>,
}

/// One reviewer. It has exactly one of `rules`, `tests`, `command`, `behavior` and `agent`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reviewer {
    /// Its name: lower-case letters, digits and hyphens.
    #[schemars(length(min = 1, max = 56), regex(pattern = NAME_PATTERN))]
    pub name: String,
    /// Runs built-in and custom rules on the added lines. `{}` takes the defaults.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub rules: Option<RulesConfig>,
    /// Runs the project's tests in a workspace, and compares each test with the base's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestsConfig>,
    /// Runs a linter, a test suite or any other program in a workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandConfig>,
    /// Has a model review in a role. With a `workspace` it can run code, and must prove the bugs that it claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentConfig>,
    /// Calls the changed functions on the base and on the head, in a workspace, and shows where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behavior: Option<BehaviorConfig>,
    /// Where its code runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<WorkspaceConfig>,
    /// More files that steer its command, beside the known ones, as .gitignore patterns. The base's are run too.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub harness: Vec<String>,
    /// Files to keep from its workspace, such as screenshots, as .gitignore patterns from the folder that it runs in.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub artifacts: Vec<String>,
    /// Starts only once these reviewers have finished with nothing blocking.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 56)))]
    pub after: Vec<String>,
    /// The files that it reviews, as .gitignore patterns. If none of them changed it is skipped. Default: all.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub paths: Vec<String>,
    /// Confines it to one folder, from which `paths` and `workspace.dir` are then read. `include` sets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub folder: Option<String>,
    /// How long it may take, such as 90s, 10m or 1h30m. Default: 10m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = DURATION_PATTERN))]
    pub timeout: Option<String>,
    /// With false it only advises: its findings and its failure are shown and do not hold the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    /// With true, `gate.ignorePaths` does not apply to it, and a comment sets its blockers aside only with a person's
    /// approval. A ClusterReviewPolicy sets this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mandatory: bool,
}

/// What holds a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Gate {
    /// Findings of these severities, and of any worse one, block.
    #[schemars(length(min = 1, max = 3))]
    pub block_on: Vec<Severity>,
    /// Files that no reviewer is given, as .gitignore patterns.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 256)))]
    pub ignore_paths: Vec<String>,
    /// A change to one of these files needs a person's approval, as .gitignore patterns.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 512)))]
    pub require_human: Vec<String>,
    /// On a pull request, other CI checks that must have run and passed on the head.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub require_checks: Vec<String>,
    /// How long to wait for them, from the run's start, such as 30m or 2h. Default: 1h.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = CHECKS_TIMEOUT_PATTERN))]
    pub checks_timeout: Option<String>,
    /// Sorts pull requests by paths and size. A change is in the first tier that it fits.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub tiers: Vec<Tier>,
}

/// What a reviewer does.
pub enum Kind<'a> {
    Rules(&'a RulesConfig),
    Tests(&'a TestsConfig),
    Command(&'a CommandConfig),
    Agent(&'a AgentConfig),
    Behavior(&'a BehaviorConfig),
}

/// Why a policy cannot be used: the place, the fault and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl PolicyError {
    fn new(place: impl AsRef<str>, problem: impl std::fmt::Display) -> Self {
        Self(problem.to_string()).within(place.as_ref())
    }

    fn within(self, place: &str) -> Self {
        if place.is_empty() { self } else { Self(format!("{place}: {self}")) }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self { reviewers: default_reviewers(), gate: Gate::default(), include: vec![] }
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            block_on: vec![Severity::Critical],
            ignore_paths: vec![],
            require_human: vec![],
            require_checks: vec![],
            checks_timeout: None,
            tiers: vec![],
        }
    }
}

impl Policy {
    /// Whether the path is [`POLICY_FILE`] as someone might spell it: in any letter case, or with `.yml`.
    pub fn is_root_file(path: &str) -> bool {
        [POLICY_FILE, ".reviewrun.yml"].iter().any(|name| name.eq_ignore_ascii_case(path))
    }

    /// Patterns of every file that is, or once merged would be, a part of this policy.
    pub fn file_patterns(&self) -> Vec<String> {
        let root_file = "/.[rR][eE][vV][iI][eE][wW][rR][uU][nN].[yY]{[aA][mM],[mM]}[lL]";
        self.include
            .iter()
            .cloned()
            .chain([root_file.to_owned(), "/.[rR][eE][vV][iI][eE][wW][rR][uU][nN]/[rR][oO][lL][eE][sS]".to_owned()])
            .collect()
    }

    pub fn reviewer(&self, name: &str) -> Option<&Reviewer> {
        self.reviewers.iter().find(|reviewer| reviewer.name == name)
    }
}

impl Gate {
    /// How long a run may wait for other checks.
    pub fn checks_limit(&self) -> Duration {
        let given = duration(self.checks_timeout.as_deref());
        if self.require_checks.is_empty() { Duration::ZERO } else { given.unwrap_or(Duration::from_secs(3600)) }
    }

    pub fn blocks(&self, severity: Severity) -> bool {
        severity == Severity::Critical || self.block_on.iter().any(|&listed| severity <= listed)
    }
}

impl Reviewer {
    /// `None` unless it has exactly one kind, which a checked policy guarantees.
    pub fn kind(&self) -> Option<Kind<'_>> {
        let kinds = [
            self.rules.as_ref().map(Kind::Rules),
            self.tests.as_ref().map(Kind::Tests),
            self.command.as_ref().map(Kind::Command),
            self.agent.as_ref().map(Kind::Agent),
            self.behavior.as_ref().map(Kind::Behavior),
        ];
        let mut given = kinds.into_iter().flatten();
        given.next().filter(|_| given.next().is_none())
    }

    /// The script of a `tests` or a `command` reviewer.
    pub fn script(&self) -> Option<&str> {
        let of_tests = self.tests.as_ref().map(|tests| tests.run.as_str());
        of_tests.or(self.command.as_ref().map(|command| command.run.as_str()))
    }

    pub fn is_required(&self) -> bool {
        self.required.unwrap_or(true)
    }

    pub fn time_limit(&self) -> Duration {
        duration(self.timeout.as_deref()).unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn image(&self) -> Option<&str> {
        self.workspace.as_ref()?.image.as_deref()
    }

    /// Its folder with a closing slash, or nothing for the repository's root.
    pub fn folder_prefix(&self) -> String {
        let parts = self.folder.iter().flat_map(|folder| folder.split('/'));
        parts.filter(|part| !matches!(*part, "" | ".")).map(|part| format!("{part}/")).collect()
    }
}

pub fn duration(text: Option<&str>) -> Option<Duration> {
    humantime::parse_duration(text?).ok()
}

fn default_reviewers() -> Vec<Reviewer> {
    vec![Reviewer { name: "rules".to_owned(), rules: Some(RulesConfig::default()), ..Reviewer::default() }]
}

/// A key with no value, as in `rules:`, means the defaults.
fn present<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    or_default(input).map(Some)
}

fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
