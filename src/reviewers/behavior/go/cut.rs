//! Unrolls a Go test's statements into a trace.

use super::expressions::GoCallee;
use super::package::{Declarations, GoApi, Imports, declared_names, specs};
use crate::review::search::Search;
use crate::reviewers::behavior::compiled::{
    Code, HookKind, Scenario, ScenarioStep, Trace, TraceScope, TracedName, VariableSource,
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
    pub helper_depth: usize,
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

    pub(super) fn statements(&mut self, block: Option<Node<'a>>) {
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
    pub(super) fn keep(&mut self, statement: Node<'a>, varies: bool) -> bool {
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

    /// Keeps the project's calls in code that cannot be kept whole, such as an assertion.
    pub(super) fn take_calls(&mut self, node: Node<'a>) {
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
}

pub(super) fn statements_of(block: Option<Node<'_>>) -> Vec<Node<'_>> {
    let list = block.map(|block| block.operands().find(|child| child.kind() == "statement_list").unwrap_or(block));
    list.into_iter().flat_map(Node::operands).collect()
}
