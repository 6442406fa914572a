//! Unrolls a Go test's statements into a trace.

use super::expressions::GoCallee;
use super::package::{Declarations, GoApi, Imports, declared_names, is_the_test, specs, takes_the_test};
use crate::review::search::Search;
use crate::reviewers::behavior::compiled::{
    Code, HELPER_DEPTH, HookKind, Scenario, ScenarioStep, Trace, TraceScope, TracedName, VariableSource,
};
use crate::reviewers::syntax::Node;

/// For a table whose rows call the project, and so are unrolled one by one.
const MOST_UNROLLED_ROWS: usize = 60;
const JUMPS: [&str; 5] =
    ["return_statement", "continue_statement", "break_statement", "goto_statement", "go_statement"];

static REPORTS_FAILURE: Search = Search::new(&[], r"\A(?:\w+\.(?:Error|Fatal|Fail|Skip)(?:f|Now)?|panic)\(");

/// What the tests of one file can refer to.
pub struct GoPackageScope<'a> {
    /// The module's import path.
    pub module: &'a str,
    pub api: &'a GoApi,
    pub imports: &'a Imports,
    pub declarations: &'a Declarations<'a>,
}

pub struct GoCutter<'a> {
    pub package: &'a GoPackageScope<'a>,
    pub trace: Trace<'a>,
    helper_depth: usize,
}

/// The scenarios of one test function, or of a suite's method.
pub fn scenarios<'a>(package: &'a GoPackageScope<'a>, test: Node<'a>) -> Vec<Scenario> {
    let mut cutter = GoCutter { package, trace: Trace::default(), helper_depth: 0 };
    cutter.function(test);
    let is_taken = |name: &str| {
        ["t", "fmt", "math", "time", "testing"].contains(&name)
            || package.imports.contains_key(name)
            || package.declarations.names.contains(name)
    };
    // A suite's method runs inside another test.
    let name = test.field("name").filter(|_| test.kind() == "function_declaration");
    cutter.trace.scenarios(name.map(Node::text), &is_taken)
}

impl<'a> GoCutter<'a> {
    /// Runs through a function whose parameters cannot be had.
    fn function(&mut self, function: Node<'a>) {
        let lists = ["receiver", "parameters"].into_iter().filter_map(|field| function.field(field));
        let names = lists.flat_map(Node::operands).flat_map(declared_names);
        self.trace.scopes.push(names.map(|name| (name, TracedName::Unusable)).collect());
        self.statements(function.field("body"));
        self.trace.scopes.pop();
    }

    fn block(&mut self, block: Option<Node<'a>>) {
        self.trace.scopes.push(TraceScope::new());
        self.statements(block);
        self.trace.scopes.pop();
    }

    fn statements(&mut self, block: Option<Node<'a>>) {
        for statement in statements_of(block) {
            if !self.trace.is_full() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: Node<'a>) {
        match statement.kind() {
            "short_var_declaration" | "assignment_statement" => self.assignment(statement),
            "var_declaration" => specs(statement).into_iter().for_each(|spec| self.variables(spec)),
            "const_declaration" | "type_declaration" => self.constants(statement),
            "expression_statement" => {
                let is_inlined = statement.operands().next().is_some_and(|call| self.inline(call, &[]));
                if !is_inlined && !self.keep(statement, true) {
                    self.take_calls(statement);
                }
            }
            "inc_statement" | "dec_statement" | "defer_statement" => _ = self.keep(statement, false),
            "block" => self.block(Some(statement)),
            "labeled_statement" => statement.operands().skip(1).for_each(|inner| self.statement(inner)),
            "if_statement" | "for_statement" | "expression_switch_statement" => {
                let jumps = statement.descendants().any(|inner| JUMPS.contains(&inner.kind()));
                if jumps || !self.keep(statement, false) {
                    self.trace.scopes.push(TraceScope::new());
                    self.unroll(statement);
                    self.trace.scopes.pop();
                }
            }
            _ => {}
        }
    }

    /// Adds a statement as it is, and says whether it could.
    fn keep(&mut self, statement: Node<'a>, varies: bool) -> bool {
        let Some(code) = self.code(statement, varies) else { return false };
        let callee = self.project_call(statement).filter(|_| varies).map(|(name, _)| name.to_owned());
        self.trace.add(ScenarioStep::statement(code, callee));
        true
    }

    /// Takes each branch of a statement that checks something, and its loop's body once.
    fn unroll(&mut self, statement: Node<'a>) {
        let clause = statement.operands().find(|child| child.kind().ends_with("_clause"));
        if let Some(range) = clause.filter(|clause| clause.kind() == "range_clause") {
            return self.table(range, statement.field("body"));
        }
        let header = clause.unwrap_or(statement);
        header.field("initializer").into_iter().for_each(|initializer| self.statement(initializer));
        for field in ["condition", "value"] {
            statement.field(field).into_iter().for_each(|tested| self.take_calls(tested));
        }
        for branch in statement.operands() {
            let only_reports = statements_of(Some(branch)).iter().any(|inner| REPORTS_FAILURE.is_in(inner.text()));
            match branch.kind() {
                "block" | "expression_case" | "default_case" if !only_reports => self.block(Some(branch)),
                "if_statement" => self.statement(branch),
                _ => {}
            }
        }
    }

    fn table(&mut self, range: Node<'a>, body: Option<Node<'a>>) {
        let names: Vec<_> = range.field("left").into_iter().flat_map(Node::operands).map(Node::text).collect();
        let (key, row) = (names.first().copied().unwrap_or("_"), names.get(1).copied().unwrap_or("_"));
        let Some(table) = range.field("right") else { return };
        let literal = match self.trace.find(table.text()) {
            Some(TracedName::Variable(_, literal)) => *literal,
            Some(_) => None,
            None => self.package.declarations.values.get(table.text()).copied().or(Some(table)),
        };
        let literal = literal.filter(|literal| literal.kind() == "composite_literal");
        self.trace.declare(key, TracedName::Unusable);
        self.trace.declare(row, TracedName::Unusable);
        match literal.filter(|literal| row != "_" && self.project_call(*literal).is_some()) {
            Some(literal) => _ = self.each_row(literal, row, body),
            None => {
                let is_map = literal.is_some_and(|literal| literal.text().starts_with("map["));
                self.any_row(table, is_map, [key, row]);
                self.block(body);
            }
        }
    }

    /// Declares the loop's variables as the row that a run picks.
    fn any_row(&mut self, table: Node<'a>, is_map: bool, [key, row]: [&'a str; 2]) -> Option<()> {
        let source = if self.is_from_project(table) { VariableSource::Project } else { VariableSource::Fixed };
        let mut rows = self.code(table, false)?;
        if table.kind() != "identifier" {
            rows = self.bind("rows", rows, VariableSource::Fixed);
        }
        let picked = self.trace.hook(if is_map { HookKind::Key } else { HookKind::Row }, rows.clone());
        let index = self.bind(if key == "_" { "key" } else { key }, picked, VariableSource::Fixed);
        if row != "_" {
            self.bind(row, rows.then_text("[").then(index).then_text("]"), source);
        }
        Some(())
    }

    fn each_row(&mut self, table: Node<'a>, name: &'a str, body: Option<Node<'a>>) -> Option<()> {
        let kind = table.field("type")?;
        let kind = kind.field("element").or(kind.field("value"))?;
        for element in table.field("body")?.operands().take(MOST_UNROLLED_ROWS) {
            let element = if element.kind() == "keyed_element" { element.operands().last()? } else { element };
            let row = element.operands().next().filter(|_| element.kind() == "literal_element").unwrap_or(element);
            let Some(mut code) = self.code(row, true) else { continue };
            if row.kind() == "literal_value" {
                let is_pointer = kind.kind() == "pointer_type";
                let own = self.code(if is_pointer { kind.operands().next()? } else { kind }, false)?;
                code = Code::text(if is_pointer { "&" } else { "" }).then(own).then(code);
            }
            self.bind(name, code, VariableSource::Test);
            self.block(body);
        }
        Some(())
    }

    /// Adds `name := value`, and gives the variable.
    fn bind(&mut self, name: &'a str, value: Code, source: VariableSource) -> Code {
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

    fn assignment(&mut self, statement: Node<'a>) {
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

    fn variables(&mut self, spec: Node<'a>) {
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

    fn constants(&mut self, declaration: Node<'a>) {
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

    fn declare_all(&mut self, names: &[&'a str], values: &[Node<'a>], kind: Option<Node<'a>>) {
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
    fn define(&mut self, names: &[&'a str], value: Node<'a>, kind: Option<Node<'a>>) -> Vec<(&'a str, TracedName<'a>)> {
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

    /// Keeps the project's calls in code that cannot be kept whole, such as an assertion.
    fn take_calls(&mut self, node: Node<'a>) {
        if node.kind() == "func_literal" {
            return self.function(node);
        }
        let is_own = node.kind() == "call_expression" && matches!(self.callee(node), GoCallee::Project(..));
        if is_own && self.code(node, true).is_some() {
            self.define(&["got"], node, None);
        } else if !self.trace.is_full() && !self.inline(node, &[]) {
            node.operands().for_each(|child| self.take_calls(child));
        }
    }

    /// If this calls a helper that checks something, unrolls its body and declares `results` as what it returns.
    fn inline(&mut self, call: Node<'a>, results: &[&'a str]) -> bool {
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

fn statements_of(block: Option<Node<'_>>) -> Vec<Node<'_>> {
    let list = block.map(|block| block.operands().find(|child| child.kind() == "statement_list").unwrap_or(block));
    list.into_iter().flat_map(Node::operands).collect()
}

/// A slice or a map of structs that leave out their type.
fn is_table(value: Node) -> bool {
    let first = value.field("body").filter(|_| value.kind() == "composite_literal").and_then(|it| it.operands().next());
    let is_keyed = first.is_some_and(|first| first.kind() == "keyed_element");
    let row = if is_keyed { first.and_then(|first| first.operands().last()) } else { first };
    row.is_some_and(|row| row.text().starts_with('{'))
}
