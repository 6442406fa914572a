//! Adds the steps that give a Go test's names their values.

use super::cut::GoCutter;
use super::package::{declared_names, specs, takes_the_test};
use crate::reviewers::behavior::compiled::{Code, ScenarioStep, TraceScope, TracedName, VariableSource};
use crate::reviewers::syntax::Node;

impl<'a> GoCutter<'a> {
    /// Adds `name := value`, and gives the variable.
    pub(super) fn bind(&mut self, name: &'a str, value: Code, source: VariableSource) -> Code {
        let variable = self.trace.variable(name, source, true);
        let code = Code::variable(&variable);
        self.trace.declare(name, TracedName::Variable(variable.clone(), None));
        self.trace.add(ScenarioStep {
            binds: vec![variable],
            left: code.clone().then_text(" := "),
            value,
            ..ScenarioStep::default()
        });
        code
    }

    pub(super) fn assignment(&mut self, statement: Node<'a>) {
        let (Some(left), Some(right)) = (statement.field("left"), statement.field("right")) else { return };
        let names: Vec<_> = left.operands().map(Node::text).collect();
        let values: Vec<_> = right.operands().collect();
        if statement.kind() == "short_var_declaration" {
            return self.declare_all(&names, &values, None);
        }
        let is_local = |name: &&str| *name == "_" || self.trace.find(name).is_some();
        let is_plain = statement.field("operator").is_some_and(|operator| operator.text() == "=");
        let replaces_locals = is_plain && names.iter().all(is_local);
        // A test often takes the results of unrelated calls in the same variables, which must not tie them together.
        let is_new_result = replaces_locals && self.project_call(right).is_some();
        let is_kept = !is_new_result && self.keep(statement, true);
        if replaces_locals && !is_kept {
            self.trace.scopes.push(TraceScope::new());
            self.declare_all(&names, &values, None);
            for (name, binding) in self.trace.scopes.pop().unwrap_or_default() {
                self.trace.reassign(name, binding);
            }
        }
    }

    pub(super) fn variables(&mut self, spec: Node<'a>) {
        let (names, kind) = (declared_names(spec), spec.field("type"));
        if let Some(values) = spec.field("value") {
            return self.declare_all(&names, &values.operands().collect::<Vec<_>>(), kind);
        }
        for name in names {
            let Some(value) = kind.and_then(|kind| self.code(kind, false)) else { continue };
            let variable = self.trace.variable(name, VariableSource::Test, true);
            let left = Code::text("var ").then(Code::variable(&variable)).then_text(" ");
            self.trace.declare(name, TracedName::Variable(variable.clone(), None));
            self.trace.add(ScenarioStep { binds: vec![variable], left, value, ..ScenarioStep::default() });
        }
    }

    pub(super) fn constants(&mut self, declaration: Node<'a>) {
        let names = specs(declaration).into_iter().filter_map(|spec| spec.field("name"));
        let mut binds = Vec::new();
        for name in names.map(Node::text) {
            let variable = self.trace.variable(name, VariableSource::Fixed, false);
            self.trace.declare(name, TracedName::Variable(variable.clone(), None));
            binds.push(variable);
        }
        if let Some(value) = self.code(declaration, false) {
            self.trace.add(ScenarioStep { binds, value, ..ScenarioStep::default() });
        }
    }

    pub(super) fn declare_all(&mut self, names: &[&'a str], values: &[Node<'a>], kind: Option<Node<'a>>) {
        if let [value] = values
            && self.inline(*value, names)
        {
            return;
        }
        let groups = names.chunks((names.len() / values.len().max(1)).max(1));
        let declared: Vec<_> = groups.zip(values).flat_map(|(names, value)| self.define(names, *value, kind)).collect();
        declared.into_iter().for_each(|(name, binding)| self.trace.declare(name, binding));
    }

    /// Adds the step that gives these names their value, and says what they then stand for.
    pub(super) fn define(
        &mut self,
        names: &[&'a str],
        value: Node<'a>,
        kind: Option<Node<'a>>,
    ) -> Vec<(&'a str, TracedName<'a>)> {
        let all = |binding: TracedName<'a>| names.iter().map(|name| (*name, binding.clone())).collect();
        if let Some(same) = self.trace.find(value.text()).filter(|_| value.kind() == "identifier" && kind.is_none()) {
            return all(same.clone());
        }
        let is_table = is_table(value);
        let code = self.code(value, !is_table);
        if value.kind() == "func_literal" && (code.is_none() || takes_the_test(value)) {
            return all(TracedName::Helper(value));
        }
        if is_table || code.is_none() {
            self.take_calls(value);
        }
        let Some(mut code) = code else { return all(TracedName::Unusable) };

        let call = self.project_call(value).filter(|_| !is_table);
        let has_effect = !is_table && self.has_effect(value);
        let used = code.all_variables();
        let source = if !is_table && self.is_from_project(value) {
            VariableSource::Project
        } else if is_table
            || !has_effect && !used.is_empty() && used.iter().all(|it| it.source == VariableSource::Fixed)
        {
            VariableSource::Fixed
        } else {
            VariableSource::Test
        };
        let mut step =
            ScenarioStep { callee: call.map(|(name, _)| name.to_owned()), has_effect, ..ScenarioStep::default() };
        step.left = Code::text(if kind.is_some() { "var " } else { "" });
        let mut declared = Vec::new();
        for (index, &name) in names.iter().enumerate() {
            // What the test ignores is compared all the same.
            let is_error = index + 1 == names.len() && call.is_some_and(|(_, signature)| signature.returns_error);
            let own_name = match name {
                "_" if is_error => "err",
                "_" => "got",
                name => name,
            };
            let variable = self.trace.variable(own_name, source, true);
            step.left = step.left.then_text(if index == 0 { "" } else { ", " }).then(Code::variable(&variable));
            declared.push((name, TracedName::Variable(variable.clone(), Some(value))));
            step.binds.push(variable);
        }
        step.left = step.left.then_text(if kind.is_some() { " " } else { " := " });
        if let Some(kind) = kind {
            code = self.code(kind, false).unwrap_or_default().then_text(" = ").then(code);
        }
        self.trace.add(ScenarioStep { value: code, ..step });
        declared
    }
}

/// A slice or a map of structs that leave out their type.
fn is_table(value: Node) -> bool {
    let first = value.field("body").filter(|_| value.kind() == "composite_literal").and_then(|it| it.operands().next());
    let is_keyed = first.is_some_and(|first| first.kind() == "keyed_element");
    let row = if is_keyed { first.and_then(|first| first.operands().last()) } else { first };
    row.is_some_and(|row| row.text().starts_with('{'))
}
