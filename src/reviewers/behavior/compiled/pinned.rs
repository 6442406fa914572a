//! A scenario with its values filled in, as a test or a message spells it out.

use std::collections::{BTreeSet, HashMap};

use super::code::{Code, Hook};
use super::scenario::{Scenario, ScenarioStep, slice};

pub struct Pinned<'a> {
    pub scenario: &'a Scenario,
    /// The code of each varied value, by its hook's id.
    pub literals: HashMap<usize, String>,
    /// The index or the key of the row that is taken from each table, by its hook's id.
    pub rows: &'a HashMap<usize, String>,
    /// The name of the step that the test's own code does not get through, as when it unwraps an error.
    pub stops_at: Option<String>,
}

impl Pinned<'_> {
    fn is_replaced(&self, hook: &Hook) -> bool {
        self.literals.contains_key(&hook.id)
    }

    /// The steps up to `last` on which the result of the step `wanted` depends.
    pub fn steps_for(&self, wanted: usize, last: usize) -> Vec<&ScenarioStep> {
        let kept = slice(&self.scenario.steps[..=last], wanted, &|hook| self.is_replaced(hook));
        kept.into_iter().map(|index| &self.scenario.steps[index]).collect()
    }

    /// All steps but those that only made the values which are now filled in.
    pub fn live_steps(&self) -> Vec<&ScenarioStep> {
        let mut needed = BTreeSet::new();
        let mut live = Vec::new();
        for step in self.scenario.steps.iter().rev() {
            let is_needed = step.binds.iter().any(|variable| needed.contains(&variable.id));
            if is_needed || step.has_effect || step.is_query || step.callee.is_some() {
                needed.extend(self.variables_in(step));
                live.push(step);
            }
        }
        live.reverse();
        live
    }

    /// The ids of the variables that the step still uses.
    pub fn variables_in(&self, step: &ScenarioStep) -> Vec<usize> {
        step.value.variables(&|hook| self.is_replaced(hook)).iter().map(|variable| variable.id).collect()
    }

    /// The ids of the hooks that are filled in, in the order of the step's code.
    pub fn hooks_in(&self, step: &ScenarioStep) -> Vec<usize> {
        step.value.outermost_hooks(&|hook| self.is_replaced(hook))
    }

    /// `spell_row` is given the code of a table and the row's index or key.
    pub fn render(&self, code: &Code, spell_row: fn(&str, &str) -> String) -> String {
        self.scenario.render(code, &|hook, inner| match (self.literals.get(&hook.id), self.rows.get(&hook.id)) {
            (Some(literal), _) => literal.clone(),
            (None, Some(row)) => spell_row(&inner, row),
            (None, None) if hook.is_table() => spell_row(&inner, "0"),
            (None, None) => inner,
        })
    }
}
