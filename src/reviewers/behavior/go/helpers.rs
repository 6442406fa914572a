//! Unrolls a Go test's calls of its own helpers.

use super::cut::{GoCutter, statements_of};
use super::package::{declared_names, is_the_test, takes_the_test};
use crate::reviewers::behavior::compiled::{HELPER_DEPTH, TraceScope, TracedName};
use crate::reviewers::syntax::Node;

impl<'a> GoCutter<'a> {
    /// If this calls a helper that checks something, unrolls its body and declares `results` as what it returns.
    pub(super) fn inline(&mut self, call: Node<'a>, results: &[&'a str]) -> bool {
        let Some(name) = call.field("function").map(Node::text) else { return false };
        let helper = match self.trace.find(name) {
            Some(TracedName::Helper(closure)) => Some(*closure),
            Some(_) => None,
            None => self.package.declarations.functions.get(name).copied().filter(|helper| takes_the_test(*helper)),
        };
        let Some(helper) = helper.filter(|_| self.helper_depth < HELPER_DEPTH) else { return false };
        let parameters = self.parameters(helper, call);
        let hidden = if helper.kind() == "func_literal" { vec![] } else { std::mem::take(&mut self.trace.scopes) };
        self.helper_depth += 1;
        self.trace.scopes.push(parameters);
        self.statements(helper.field("body"));

        let last = statements_of(helper.field("body")).pop().filter(|last| last.kind() == "return_statement");
        let values: Vec<_> = last.into_iter().flat_map(Node::operands).flat_map(Node::operands).collect();
        self.trace.scopes.push(TraceScope::new());
        self.declare_all(results, &values, None);
        let returned = self.trace.scopes.pop().unwrap_or_default();
        self.trace.scopes.pop();
        self.helper_depth -= 1;
        self.trace.scopes.extend(hidden);
        for name in results {
            self.trace.declare(name, returned.get(name).cloned().unwrap_or(TracedName::Unusable));
        }
        true
    }

    fn parameters(&mut self, helper: Node<'a>, call: Node<'a>) -> TraceScope<'a> {
        let mut arguments = call.field("arguments").into_iter().flat_map(Node::operands);
        let mut scope = TraceScope::new();
        for parameter in helper.field("parameters").into_iter().flat_map(Node::operands) {
            for name in declared_names(parameter) {
                let is_usable = parameter.kind() == "parameter_declaration" && !is_the_test(parameter);
                match arguments.next().filter(|_| is_usable) {
                    Some(argument) => {
                        // A constant takes its type from the parameter.
                        let is_typed =
                            matches!(argument.kind(), "identifier" | "call_expression" | "composite_literal");
                        scope.extend(self.define(&[name], argument, parameter.field("type").filter(|_| !is_typed)));
                    }
                    None => _ = scope.insert(name, TracedName::Unusable),
                }
            }
        }
        scope
    }
}
