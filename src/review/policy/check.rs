//! What a policy must satisfy beyond the shape of each field.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Policy, PolicyError, Reviewer, RulesConfig, TestsConfig, WorkspaceConfig};
use crate::review::change::scope::Patterns;
use crate::review::text;

const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

type Checked = Result<(), PolicyError>;

impl Policy {
    /// Everything but the syntax of custom rules, which `reviewers::rules::check` knows. The error names the field.
    pub fn check(&self) -> Checked {
        self.check_bounds()?;
        patterns("include", &self.include)?;
        patterns("gate.ignorePaths", &self.gate.ignore_paths)?;
        patterns("gate.requireHuman", &self.gate.require_human)?;
        let waits_for_itself = self.gate.require_checks.iter().any(|name| name.eq_ignore_ascii_case(super::OWN_CHECK));
        require(!waits_for_itself, "gate.requireChecks", || "the review cannot wait for itself; remove it".to_owned())?;
        unique("gate.tiers", self.gate.tiers.iter().map(|tier| &tier.name))?;
        self.gate.tiers.iter().try_for_each(|tier| patterns("gate.tiers.paths", &tier.paths))?;
        unique("reviewers", self.reviewers.iter().map(|reviewer| &reviewer.name))?;
        for reviewer in &self.reviewers {
            self.check_reviewer(reviewer).map_err(|error| error.within(&format!("reviewer `{}`", reviewer.name)))?;
        }
        self.check_order()
    }

    fn check_reviewer(&self, reviewer: &Reviewer) -> Checked {
        require(reviewer.kind().is_some(), "", || {
            "give it exactly one of `rules`, `tests`, `command`, `behavior` and `agent`".to_owned()
        })?;
        patterns("paths", &reviewer.paths)?;
        patterns("artifacts", &reviewer.artifacts)?;
        patterns("harness", &reviewer.harness)?;
        let has_a_harness = reviewer.tests.is_some() || (reviewer.command.is_some() && !reviewer.uses_model());
        require(has_a_harness || reviewer.harness.is_empty(), "harness", || {
            "only `tests`, or a `command` with no model, has one; remove it".to_owned()
        })?;
        let leaves_files = reviewer.runs_code() && reviewer.behavior.is_none();
        require(leaves_files || reviewer.artifacts.is_empty(), "artifacts", || {
            "only `tests`, a `command`, or an `agent` with a workspace, leaves files; remove it".to_owned()
        })?;
        for name in &reviewer.after {
            require(self.reviewer(name).is_some(), "after", || {
                let nearest = text::nearest(name, self.reviewers.iter().map(|other| other.name.as_str()));
                format!("no reviewer is named `{name}`; did you mean `{}`?", nearest.unwrap_or_default())
            })?;
        }
        if let Some(timeout) = &reviewer.timeout {
            let fits = humantime::parse_duration(timeout).is_ok_and(|limit| !limit.is_zero() && limit <= MAX_TIMEOUT);
            require(fits, "timeout", || format!("`{timeout}` must be above 0 and at most 24h"))?;
        }
        check_places(reviewer)?;
        reviewer.check_models()?;
        if let Some(workspace) = &reviewer.workspace {
            require(reviewer.runs_code(), "workspace", || "this reviewer runs no code; remove it".to_owned())?;
            check_workspace(workspace)?;
            reviewer.check_cached()?;
        }
        if let Some(command) = &reviewer.command {
            require(!command.run.trim().is_empty(), "command.run", || "it is blank; give the script".to_owned())?;
        }
        reviewer.tests.iter().try_for_each(TestsConfig::check)?;
        reviewer.behavior.iter().try_for_each(|behavior| behavior.check(reviewer.time_limit()))?;
        reviewer.rules.iter().try_for_each(check_rules)
    }

    /// Lets reviewers start in turn; any that never can are in a cycle, or behind one.
    fn check_order(&self) -> Checked {
        let mut waiting: Vec<_> = self.reviewers.iter().collect();
        while let Some(free) =
            waiting.iter().position(|reviewer| waiting.iter().all(|other| !reviewer.after.contains(&other.name)))
        {
            waiting.remove(free);
        }
        let names: Vec<_> = waiting.iter().map(|reviewer| &reviewer.name).collect();
        require(names.is_empty(), "after", || format!("{} can never start; break the cycle", text::some_of(&names)))
    }
}

/// Each of these paths is read from the one before it.
fn check_places(reviewer: &Reviewer) -> Checked {
    let dir = reviewer.workspace.as_ref().and_then(|workspace| workspace.dir.as_deref());
    let report = reviewer.command.as_ref().and_then(|command| command.report.as_ref()?.path.as_deref());
    let test_report = reviewer.tests.as_ref().and_then(|tests| tests.report.as_ref()?.path.as_deref());
    let mut depth = 0_usize;
    for (field, path) in [
        ("folder", reviewer.folder.as_deref()),
        ("workspace.dir", dir),
        ("command.report.path", report),
        ("tests.report.path", test_report),
    ] {
        let Some(path) = path else { continue };
        let outside = || PolicyError::new(field, format!("`{path}` must be a relative path inside the checkout"));
        require(!path.contains('\\'), field, || format!("write `{path}` with forward slashes"))?;
        if path.starts_with(['/', '~']) {
            return Err(outside());
        }
        for part in path.split('/') {
            depth = match part {
                "" | "." => depth,
                ".." => depth.checked_sub(1).filter(|_| field != "folder").ok_or_else(outside)?,
                _ => depth + 1,
            };
        }
    }
    Ok(())
}

fn check_workspace(workspace: &WorkspaceConfig) -> Checked {
    for host in &workspace.setup_hosts {
        super::hosts::check(host).map_err(|problem| PolicyError::new("workspace.setupHosts", problem))?;
    }
    patterns("workspace.submodules", workspace.submodules.as_deref().unwrap_or_default())?;
    patterns("workspace.lfs", &workspace.lfs)?;
    variables("workspace.env", &workspace.env)?;
    unique("workspace.services", workspace.services.iter().map(|service| &service.name))?;
    workspace.services.iter().try_for_each(|service| variables("workspace.services.env", &service.env))
}

fn check_rules(rules: &RulesConfig) -> Checked {
    unique("rules.custom", rules.custom.iter().map(|rule| &rule.id))?;
    rules.custom.iter().try_for_each(|rule| patterns("rules.custom.paths", &rule.paths))
}

fn variables(field: &str, env: &BTreeMap<String, String>) -> Checked {
    env.keys().try_for_each(|name| {
        let valid = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        require(valid, field, || {
            format!("`{name}` is no variable name; use letters, digits and `_`, with no digit first")
        })
    })
}

pub(super) fn patterns(field: &str, patterns: &[String]) -> Checked {
    for pattern in patterns {
        // Each of these would compile and match nothing, so its reviewer would be skipped without a word.
        let windows =
            pattern.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric) || rest.starts_with("**"));
        require(!windows, field, || format!("write `{pattern}` with forward slashes"))?;
        require(pattern.trim() == pattern, field, || format!("`{pattern}` starts or ends with a space; remove it"))?;
        require(pattern.split('/').all(|part| part != ".."), field, || format!("`{pattern}` cannot use `..`"))?;
    }
    Patterns::new(patterns).map(drop).map_err(|error| PolicyError::new(field, error))
}

fn unique<'a>(field: &str, mut names: impl Iterator<Item = &'a String>) -> Checked {
    let mut seen = BTreeSet::new();
    names.try_for_each(|name| require(seen.insert(name), field, || format!("two are named `{name}`; rename one")))
}

pub(super) fn require(holds: bool, field: &str, problem: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(PolicyError::new(field, problem())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(reviewers: &str) -> Result<(), String> {
        let policy = Policy::parse(format!("reviewers: [{reviewers}]").as_bytes(), "p.yaml").unwrap();
        policy.check().map_err(|error| error.to_string())
    }

    #[test]
    fn a_sound_policy_is_accepted() {
        assert_eq!(Policy::default().check(), Ok(()));
        let tests = "{name: b, after: [a], folder: web, timeout: 24h, command: {run: x}, workspace: {dir: ..}}";
        assert_eq!(check(&format!("{{name: a, rules: {{}}}}, {tests}")), Ok(()));
    }

    #[test]
    fn each_fault_is_named_with_its_field() {
        let command = |rest: &str| format!("{{name: a, command: {{run: x}}, {rest}}}");
        let cases = [
            (String::new(), "reviewers: it is empty"),
            ("{name: My Tests, rules: {}}".to_owned(), "reviewers[0].name: `My Tests` is not valid. Its name: lower"),
            (format!("{{name: {}, rules: {{}}}}", "a".repeat(57)), "57 characters is above the most, 56"),
            ("{name: a, rules: {}}, {name: a, rules: {}}".to_owned(), "two are named `a`"),
            ("{name: a}".to_owned(), "reviewer `a`: give it exactly one"),
            (command("rules: {}"), "exactly one"),
            (command("after: [aa]"), "after: no reviewer is named `aa`"),
            (command("after: [a]"), "break the cycle"),
            (command("paths: ['src/[a']"), "paths: error parsing glob"),
            (command(r"paths: ['src\app']"), "forward slashes"),
            (command("timeout: 600"), "timeout: `600` is not valid"),
            (command("timeout: 0s"), "above 0"),
            (command("timeout: 24h1s"), "at most 24h"),
            (command("folder: a/../b"), "folder: `a/../b` must be"),
            (command("workspace: {dir: a/../..}"), "workspace.dir: `a/../..` must be"),
            (command("workspace: {install: {run: ' '}}"), "workspace.install.run: it is blank"),
            (command("workspace: {install: {run: x, inputs: [../a]}}"), "workspace.install.inputs: `../a`"),
            (command("workspace: {dir: a, keep: [../../target]}"), "workspace.keep: `../../target` must be"),
            (command("workspace: {keep: [~/../a]}"), "workspace.keep: `~/../a` must be"),
            (command("workspace: {keep: ['**/target']}"), "no pattern or variable"),
            (command("workspace: {env: {A-B: x}}"), "workspace.env: `A-B`"),
            (
                command("workspace: {setupHosts: ['https://a.example']}"),
                "setupHosts: `https://a.example` is not a host",
            ),
            (command("workspace: {resources: {memory: 4GB}}"), "resources.memory: `4GB` is not valid"),
            (command("workspace: {services: [{name: s, image: i, port: 0}]}"), "port: 0 is below the least, 1"),
            ("{name: a, command: {run: x, report: {format: junit, path: /r}}}".to_owned(), "command.report.path"),
            ("{name: a, rules: {}, workspace: {image: i}}".to_owned(), "runs no code"),
        ];
        for (reviewers, expected) in cases {
            let error = check(&reviewers).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
