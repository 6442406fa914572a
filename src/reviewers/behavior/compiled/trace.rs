//! A test as one straight line of steps, with its loops and helpers unrolled and its assertions left out.

use std::collections::HashMap;
use std::rc::Rc;

use super::code::{Code, HookKind, Variable, VariableSource};
use super::scenario::{Scenario, ScenarioStep, slice};
use crate::reviewers::syntax::Node;

/// For one test. Helpers that call helpers in loops could otherwise multiply without bound.
const MOST_STEPS: usize = 3000;
/// How deep helpers are followed into each other.
pub const HELPER_DEPTH: usize = 4;
/// Files that nest deeper are left out, since the code that reads them recurses.
pub const SYNTAX_DEPTH: usize = 100;

/// What a name stands for.
#[derive(Clone)]
pub enum TracedName<'a> {
    /// With the expression that it was declared as, if there is one.
    Variable(Rc<Variable>, Option<Node<'a>>),
    /// A function that checks something. Its body takes the place of each call.
    Helper(Node<'a>),
    /// It cannot be had outside the test, and neither can any code that uses it.
    Unusable,
}

pub type TraceScope<'a> = HashMap<&'a str, TracedName<'a>>;

#[derive(Default)]
pub struct Trace<'a> {
    steps: Vec<ScenarioStep>,
    /// Innermost last.
    pub scopes: Vec<TraceScope<'a>>,
    ids: usize,
}

impl<'a> Trace<'a> {
    pub fn find(&self, name: &str) -> Option<&TracedName<'a>> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    /// The code for a name. `None` if it cannot be used.
    pub fn name(&self, name: &str) -> Option<Code> {
        match self.find(name) {
            Some(TracedName::Variable(variable, _)) => Some(Code::variable(variable)),
            Some(TracedName::Helper(_) | TracedName::Unusable) => None,
            None => Some(Code::text(name)),
        }
    }

    pub fn is_from_project(&self, name: &str) -> bool {
        matches!(self.find(name), Some(TracedName::Variable(variable, _)) if variable.source == VariableSource::Project)
    }

    pub fn declare(&mut self, name: &'a str, binding: TracedName<'a>) {
        if let Some(scope) = self.scopes.last_mut().filter(|_| name != "_") {
            scope.insert(name, binding);
        }
    }

    /// Gives a name another meaning in the scope that declared it.
    pub fn reassign(&mut self, name: &'a str, binding: TracedName<'a>) {
        if let Some(scope) = self.scopes.iter_mut().rev().find(|scope| scope.contains_key(name)) {
            scope.insert(name, binding);
        }
    }

    pub fn variable(&mut self, name: &str, source: VariableSource, is_mutable: bool) -> Rc<Variable> {
        Rc::new(Variable { id: self.next_id(), name: name.to_owned(), source, is_mutable })
    }

    pub fn hook(&mut self, kind: HookKind, inner: Code) -> Code {
        Code::hook(self.next_id(), kind, inner)
    }

    pub fn next_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub fn is_full(&self) -> bool {
        self.steps.len() >= MOST_STEPS
    }

    pub fn add(&mut self, step: ScenarioStep) {
        self.steps.push(step);
    }

    /// One for each call of the project that no later one needs, with the steps that lead to it.
    ///
    /// No variable gets a name that `is_taken` knows.
    pub fn scenarios(self, test: Option<&str>, is_taken: &dyn Fn(&str) -> bool) -> Vec<Scenario> {
        let mut is_covered = vec![false; self.steps.len()];
        let mut scenarios = Vec::new();
        for (last, step) in self.steps.iter().enumerate().rev() {
            if step.callee.is_none() || is_covered[last] {
                continue;
            }
            let kept = slice(&self.steps[..=last], last, &|_| false);
            for &index in &kept {
                is_covered[index] = true;
            }
            scenarios.push(Scenario::new(
                test,
                kept.into_iter().map(|index| self.steps[index].clone()).collect(),
                is_taken,
            ));
        }
        scenarios.reverse();
        scenarios
    }
}
