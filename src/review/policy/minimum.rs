//! A company's minimum: reviewers and a gate that are added to a team's policy, which cannot loosen them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::require;
use super::include::prefixed;
use super::{Gate, Policy, PolicyError, Reviewer, duration};
use crate::review::finding::Severity;

/// What holds a change, whatever the team's own gate says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct MinimumGate {
    /// Findings of these severities, and of any worse one, block: those of the team's own reviewers too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 3))]
    pub block_on: Vec<Severity>,
    /// A change to one of these files needs a person's approval, as .gitignore patterns with no `!`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 512), regex(pattern = "^[^!]")))]
    pub require_human: Vec<String>,
    /// On a pull request, other CI checks that must have run and passed on the head.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub require_checks: Vec<String>,
    /// How long to wait for them at least, such as 30m or 2h. Default: as the team's gate says.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 16), regex(pattern = super::CHECKS_TIMEOUT_PATTERN))]
    pub checks_timeout: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Minimum<'a> {
    /// Its reviewers' names start with it.
    pub name: &'a str,
    pub reviewers: &'a [Reviewer],
    pub gate: &'a MinimumGate,
}

impl Minimum<'_> {
    /// A policy with only these reviewers and this gate, to be checked as any other.
    pub fn alone(self) -> Result<Policy, PolicyError> {
        let mut policy = Policy::default();
        if !self.reviewers.is_empty() {
            policy.reviewers = self.reviewers.to_vec();
        }
        policy.gate.raise_to(self.gate)?;
        Ok(policy)
    }
}

impl Policy {
    /// Both must be checked, and the policy resolved: no file of the repository is to give these reviewers a role.
    pub fn add_minimum(&mut self, minimum: Minimum) -> Result<(), PolicyError> {
        self.gate.raise_to(minimum.gate)?;
        for reviewer in minimum.reviewers {
            let name = prefixed(&reviewer.name, minimum.name);
            require(self.reviewer(&name).is_none(), "reviewers", || {
                format!("it adds `{name}`, and the run has another reviewer of that name; rename that one")
            })?;
            let after = reviewer.after.iter().map(|earlier| prefixed(earlier, minimum.name)).collect();
            self.reviewers.push(Reviewer { name, after, mandatory: true, ..reviewer.clone() });
        }
        Ok(())
    }
}

impl Gate {
    fn raise_to(&mut self, minimum: &MinimumGate) -> Result<(), PolicyError> {
        for pattern in &minimum.require_human {
            require(!pattern.starts_with('!'), "gate.requireHuman", || format!("`{pattern}` would loosen the gate"))?;
        }
        // The last match decides, so no `!` of the team's takes one of these back out.
        self.require_human.extend_from_slice(&minimum.require_human);
        add_missing(&mut self.block_on, &minimum.block_on);
        add_missing(&mut self.require_checks, &minimum.require_checks);
        if duration(minimum.checks_timeout.as_deref()).is_some_and(|least| least > self.checks_limit()) {
            self.checks_timeout.clone_from(&minimum.checks_timeout);
        }
        Ok(())
    }
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::change::scope::{Patterns, Scope};

    fn under_minimum(team: &str) -> Result<Policy, PolicyError> {
        let reviewers = "[{name: rules, rules: {}, paths: ['!vendor']}, {name: late, rules: {}, after: [rules]}]";
        let gate = "{blockOn: [warning], requireHuman: ['*.sql'], requireChecks: [scan], checksTimeout: 2h}";
        let reviewers: Vec<Reviewer> = serde_saphyr::from_str(reviewers).unwrap();
        let gate = serde_saphyr::from_str(gate).unwrap();
        let mut policy = Policy::parse(team.as_bytes(), "p.yaml").unwrap();
        policy.add_minimum(Minimum { name: "acme", reviewers: &reviewers, gate: &gate }).map(|()| policy)
    }

    #[test]
    fn no_policy_of_a_team_loosens_the_minimum() {
        let teams = [
            "{}",
            "gate: {ignorePaths: ['**']}",
            "gate: {requireHuman: ['*.sql', '!**']}",
            "gate: {blockOn: [critical], requireChecks: [scan], checksTimeout: 1s}",
            "reviewers: [{name: rules, rules: {severities: {sql-concatenation: 'off'}}, required: false}]",
        ];
        for team in teams {
            let policy = under_minimum(team).unwrap();
            let (gate, rules) = (&policy.gate, policy.reviewer("acme-rules").unwrap());
            let scope = Scope::of(rules, gate);
            assert!(scope.contains("src/a.js") && !scope.contains("vendor/a.js"), "{team}");
            assert!(rules.is_required() && rules.rules == Some(Default::default()), "{team}");
            assert_eq!(policy.reviewer("acme-late").unwrap().after, ["acme-rules"]);
            assert!(gate.blocks(Severity::Warning) && Patterns::new(&gate.require_human).unwrap().matches("a.sql"));
            assert_eq!(gate.require_checks, ["scan"]);
            assert_eq!(gate.checks_limit().as_secs(), 7200);
        }
        let taken = under_minimum("reviewers: [{name: acme-rules, rules: {}, required: false}]").unwrap_err();
        assert!(taken.to_string().contains("rename that one"), "{taken}");
    }

    #[test]
    fn what_is_stricter_in_a_teams_gate_stays() {
        let team = "gate: {blockOn: [info], requireHuman: [auth], requireChecks: [build], checksTimeout: 3h}";
        let gate = under_minimum(team).unwrap().gate;
        assert!(gate.blocks(Severity::Info) && gate.checks_limit().as_secs() == 3 * 3600);
        assert_eq!([gate.require_human, gate.require_checks], [["auth", "*.sql"], ["build", "scan"]]);
    }
}
