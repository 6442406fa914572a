//! Some steps of a test that belong together: they set something up, and call the project's code.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::code::{Code, Hook, Variable, VariableSource};

#[derive(Clone, Debug, Default)]
pub struct ScenarioStep {
    pub binds: Vec<Rc<Variable>>,
    /// What stands before the value, such as `a, b := `.
    pub left: Code,
    pub value: Code,
    /// The function of the project that it calls.
    pub callee: Option<String>,
    /// Whether it can change the mutable variables that it uses.
    pub has_effect: bool,
    /// Its value is looked at and not kept. Its one variable only names that value.
    pub is_query: bool,
}

impl ScenarioStep {
    pub fn statement(value: Code, callee: Option<String>) -> Self {
        Self { value, callee, has_effect: true, ..Self::default() }
    }

    /// Whether it can change one of these variables, or something outside all variables.
    fn may_change(&self, needed: &HashSet<usize>, is_replaced: &dyn Fn(&Hook) -> bool) -> bool {
        if !self.has_effect {
            return false;
        }
        let mut used = self.value.variables(is_replaced);
        used.retain(|variable| variable.source != VariableSource::Fixed);
        if self.binds.is_empty() {
            return used.is_empty() || used.iter().any(|variable| needed.contains(&variable.id));
        }
        used.iter().any(|variable| variable.is_mutable && needed.contains(&variable.id))
    }
}

/// The indices of the steps that `steps[wanted]` needs, or that can change what it uses or makes.
pub fn slice(steps: &[ScenarioStep], wanted: usize, is_replaced: &dyn Fn(&Hook) -> bool) -> BTreeSet<usize> {
    let mut kept = BTreeSet::new();
    let mut needed = HashSet::new();
    loop {
        let kept_before = kept.len();
        for (index, step) in steps.iter().enumerate().rev() {
            let is_needed = || step.binds.iter().any(|variable| needed.contains(&variable.id));
            if !kept.contains(&index) && (index == wanted || is_needed() || step.may_change(&needed, is_replaced)) {
                kept.insert(index);
                let used = step.value.variables(is_replaced).into_iter().chain(step.left.all_variables());
                needed.extend(used.map(|variable| variable.id));
            }
        }
        if kept.len() == kept_before {
            return kept;
        }
    }
}

#[derive(Clone, Debug)]
pub struct Scenario {
    /// The name under which the runner knows the test that it comes from, if that can be told.
    pub test: Option<String>,
    pub steps: Vec<ScenarioStep>,
    /// Whether its mutable variables can be looked at after the last step. In Rust a step may have moved one.
    pub is_open_at_end: bool,
    /// By the variables' ids. All steps stand in one scope, so no two are alike.
    names: HashMap<usize, String>,
}

impl Scenario {
    pub fn new(test: Option<&str>, steps: Vec<ScenarioStep>, is_taken: &dyn Fn(&str) -> bool) -> Self {
        let mut names = HashMap::new();
        let mut given = HashSet::new();
        for variable in steps.iter().flat_map(|step| &step.binds) {
            let numbered = (2..).map(|number| format!("{}{number}", variable.name));
            let mut candidates = std::iter::once(variable.name.clone()).chain(numbered);
            let name = candidates.find(|name| !is_taken(name) && !given.contains(name)).unwrap_or_default();
            given.insert(name.clone());
            names.insert(variable.id, name);
        }
        Self { test: test.map(str::to_owned), steps, is_open_at_end: true, names }
    }

    pub fn name(&self, variable: &Variable) -> String {
        self.names.get(&variable.id).unwrap_or(&variable.name).clone()
    }

    pub fn render(&self, code: &Code, spell_hook: &dyn Fn(&Hook, String) -> String) -> String {
        code.render(&|variable| self.name(variable), spell_hook)
    }

    /// Its code without its variables, to tell which functions and types it names.
    pub fn outline(&self) -> String {
        self.steps.iter().map(|step| step.value.render(&|_| String::new(), &|_, inner| inner) + "\n").collect()
    }

    /// The last function of the project that it calls. `None` if no step that calls one is left.
    pub fn callee(&self) -> Option<&str> {
        self.steps.iter().rev().find_map(|step| step.callee.as_deref())
    }

    /// The variable of this name, and the index of the step that binds it.
    pub fn variable(&self, name: &str) -> Option<(usize, &Variable)> {
        let steps = self.steps.iter().enumerate();
        let mut variables = steps.flat_map(|(index, step)| step.binds.iter().map(move |variable| (index, &**variable)));
        variables.find(|(_, variable)| self.name(variable) == name)
    }

    /// The variables that the project's code makes, or is handed and can change.
    pub fn observed(&self) -> HashSet<usize> {
        let calls = self.steps.iter().filter(|step| step.has_effect);
        let handed = calls.flat_map(|step| step.value.all_variables()).filter(|variable| variable.is_mutable);
        let made = self
            .steps
            .iter()
            .flat_map(|step| &step.binds)
            .filter(|variable| variable.source == VariableSource::Project);
        handed
            .chain(made)
            .filter(|variable| variable.source != VariableSource::Fixed)
            .map(|variable| variable.id)
            .collect()
    }

    /// Gives up the least that may keep these steps from compiling: varying their values, or else the steps.
    ///
    /// The index after the last step's stands for what is looked at in the end.
    pub fn give_up(&mut self, faulty: &BTreeSet<usize>) {
        self.is_open_at_end &= !faulty.contains(&self.steps.len());
        let mut lost = HashSet::new();
        for (index, mut step) in std::mem::take(&mut self.steps).into_iter().enumerate() {
            let is_orphan = step.value.all_variables().iter().any(|variable| lost.contains(&variable.id));
            if is_orphan || faulty.contains(&index) && !step.value.stop_varying() {
                lost.extend(step.binds.iter().map(|variable| variable.id));
            } else {
                self.steps.push(step);
            }
        }
        if self.callee().is_none() {
            self.steps.clear();
        }
    }
}
