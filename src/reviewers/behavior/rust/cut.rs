//! Unrolls a Rust test's statements into a trace.

use std::collections::{HashMap, HashSet};

use super::api::RustApi;
use super::expressions::Called;
use super::macros::{MARK, is_assertion};
use crate::review::search::is_among;
use crate::reviewers::behavior::compiled::{
    Code, HELPER_DEPTH, HookKind, Scenario, ScenarioStep, Trace, TraceScope, TracedName, VariableSource,
};
use crate::reviewers::syntax::Node;

/// An assertion's operand is looked at without these, which tell only a part of it.
const NARROWING: &str = "is_ok is_err is_some is_none ok unwrap expect";
/// An error is not looked into.
const TAKING_THE_ERROR: &str = "err unwrap_err expect_err";
const ITEMS: &str = "use_declaration const_item static_item struct_item enum_item impl_item type_item function_item";

/// What the tests of one module can refer to.
pub struct RustModule<'a> {
    pub api: &'a RustApi,
    /// The functions that the tests' own code defines.
    pub helpers: HashMap<&'a str, Node<'a>>,
}

pub struct RustCutter<'a> {
    pub module: &'a RustModule<'a>,
    pub trace: Trace<'a>,
    /// The test's file.
    source: &'a str,
    imported: HashSet<&'a str>,
    last_callee: Option<&'a str>,
    helper_depth: usize,
}

pub fn scenarios<'a>(module: &'a RustModule<'a>, test: Node<'a>) -> Vec<Scenario> {
    let (trace, imported) = (Trace::default(), HashSet::new());
    let mut cutter = RustCutter { module, trace, source: test.source(), imported, last_callee: None, helper_depth: 0 };
    cutter.block(test.field("body"));
    cutter
        .trace
        .scenarios(test.field("name").map(Node::text), &|name| name == "format" || module.helpers.contains_key(name))
}

impl<'a> RustCutter<'a> {
    fn block(&mut self, block: Option<Node<'a>>) {
        self.trace.scopes.push(TraceScope::new());
        // Items can be used before they are declared.
        let (items, statements): (Vec<_>, Vec<_>) =
            block.into_iter().flat_map(Node::operands).partition(|it| is_among(it.kind(), ITEMS));
        items.into_iter().for_each(|item| self.item(item));
        for statement in statements {
            if !self.trace.is_full() {
                self.statement(statement);
            }
        }
        self.trace.scopes.pop();
    }

    fn item(&mut self, item: Node<'a>) {
        if let Some(name) = item.field("name").filter(|_| item.kind() == "function_item" && is_a_check(item)) {
            self.trace.declare(name.text(), TracedName::Helper(item));
        } else if self.imported.insert(item.text()) {
            let text = item.text().trim_end_matches(';').replace(MARK, "!");
            self.trace.add(ScenarioStep::statement(Code::text(&text), None));
        }
    }

    fn statement(&mut self, statement: Node<'a>) {
        match statement.kind() {
            "let_declaration" => _ = self.declaration(statement),
            "expression_statement" => statement.operands().for_each(|inner| self.statement(inner)),
            "block" => self.block(Some(statement)),
            // What is left of macros prints or panics.
            "macro_invocation" | "macro_definition" | "attribute_item" | "empty_statement" => {}
            _ if self.inline(statement) => {}
            _ => match self.code(statement, Called::of(statement).is_some() || statement.field("left").is_some()) {
                Some(code) if !statement.text().starts_with("Ok(") => {
                    let callee = self.project_call(statement).map(str::to_owned);
                    self.trace.add(ScenarioStep::statement(code, callee));
                }
                Some(_) => {}
                None => self.unroll(statement),
            },
        }
    }

    /// Takes what an assertion looks at, the branches around assertions, and their loop's body once.
    fn unroll(&mut self, statement: Node<'a>) {
        if let Some(called) = Called::of(statement).filter(|it| it.name.ends_with(MARK) && is_assertion(it.name)) {
            let compared = if called.name.ends_with(&format!("assert{MARK}")) { 1 } else { 2 };
            let operands = statement.field("arguments").into_iter().flat_map(Node::operands);
            return operands.take(compared).for_each(|operand| self.query(operand));
        }
        self.trace.scopes.push(TraceScope::new());
        let condition = statement.field("condition");
        let tested = condition.map(|it| it.field("value").filter(|_| it.kind() == "let_condition").unwrap_or(it));
        match statement.kind() {
            "for_expression" => _ = self.row(statement),
            _ => tested.or(statement.field("value")).into_iter().for_each(|tested| self.query(tested)),
        }
        // A branch that takes a value apart cannot run without its pattern.
        if statement.kind() != "match_expression" && condition.is_none_or(|it| it.kind() != "let_condition") {
            self.block(statement.field("body").or(statement.field("consequence")));
            statement.field("alternative").into_iter().flat_map(Node::operands).for_each(|it| self.statement(it));
        }
        self.trace.scopes.pop();
    }

    fn row(&mut self, repetition: Node<'a>) -> Option<()> {
        let (pattern, table) = (repetition.field("pattern")?, repetition.field("value")?);
        let source = if self.uses_the_project(table) { VariableSource::Project } else { VariableSource::Fixed };
        let row = self.code(table, false).map(|table| self.trace.hook(HookKind::Row, table));
        self.bind(pattern, None, row.map(|value| ScenarioStep { value, ..ScenarioStep::default() }), source)
    }

    fn declaration(&mut self, statement: Node<'a>) -> Option<()> {
        let pattern = statement.field("pattern")?;
        let value = statement.field("value");
        if let Some(closure) = value.filter(|value| value.kind() == "closure_expression" && is_a_check(*value)) {
            self.trace.declare(pattern.text(), TracedName::Helper(closure));
            return None;
        }
        let value = value.filter(|_| statement.field("alternative").is_none());
        let (step, source) = value.map_or((None, VariableSource::Test), |value| self.value(value));
        self.bind(pattern, statement.field("type"), step, source)
    }

    /// The step that makes a value, still without its variables.
    fn value(&mut self, value: Node<'a>) -> (Option<ScenarioStep>, VariableSource) {
        let code = match unwrapped(value) {
            Some(result) => self.code(result, true).map(|code| code.then_text(".unwrap()")),
            None => self.code(value, true).filter(|_| error_source(value).is_none()),
        };
        let Some(code) = code else {
            self.query(value.field("value").filter(|_| value.kind() == "match_expression").unwrap_or(value));
            return (None, VariableSource::Test);
        };
        let source = if self.is_from_project(value) { VariableSource::Project } else { VariableSource::Test };
        let callee = self.project_call(value);
        self.last_callee = callee.or(self.last_callee);
        let has_effect = code.all_variables().iter().any(|variable| variable.is_mutable);
        (
            Some(ScenarioStep {
                value: code,
                callee: callee.map(str::to_owned),
                has_effect,
                ..ScenarioStep::default()
            }),
            source,
        )
    }

    /// Adds `let pattern: kind = …`. Without a step, the pattern's names become unusable.
    fn bind(
        &mut self,
        pattern: Node<'a>,
        kind: Option<Node<'a>>,
        step: Option<ScenarioStep>,
        source: VariableSource,
    ) -> Option<()> {
        let is_name = |node: &Node| node.kind().ends_with("identifier") && !node.text().starts_with(char::is_uppercase);
        let names: Vec<_> = pattern.descendants().filter(is_name).map(Node::text).collect();
        // The fields of a struct cannot be given other names in place.
        let Some(mut step) = step.filter(|_| !pattern.text().contains('{')) else {
            names.into_iter().for_each(|name| self.trace.declare(name, TracedName::Unusable));
            return None;
        };
        let is_declared_mutable = pattern.previous_sibling().is_some_and(|it| it.kind() == "mutable_specifier");
        let borrows = step.value.render(&|_| String::new(), &|_, inner| inner).starts_with("&mut ");
        let is_mutable = is_declared_mutable || borrows || pattern.text().contains("mut ");
        for name in names {
            let variable = self.trace.variable(name, source, is_mutable);
            self.trace.declare(name, TracedName::Variable(variable.clone(), None));
            step.binds.push(variable);
        }
        step.has_effect |= step.binds.is_empty();
        let keyword = Code::text(if is_declared_mutable { "let mut " } else { "let " });
        let kind = kind.map(|kind| format!(": {}", kind.text())).unwrap_or_default();
        step.left = keyword.then(self.code(pattern, false)?).then_text(&kind).then_text(" = ");
        self.trace.add(step);
        Some(())
    }

    /// Adds a step that looks at what the project gives in this expression.
    fn query(&mut self, value: Node<'a>) {
        let called = Called::of(value);
        let narrowed = called.as_ref().filter(|it| is_among(it.name, NARROWING)).and_then(|it| it.receiver);
        if let Some(whole) = error_source(value).or(narrowed) {
            return self.query(whole);
        }
        if called.is_some_and(|it| it.name.ends_with(MARK) && is_assertion(it.name)) {
            return self.unroll(value);
        }
        if is_among(value.kind(), "binary_expression unary_expression parenthesized_expression reference_expression") {
            return value.operands().for_each(|operand| self.query(operand));
        }
        if value.kind() == "identifier" || !self.uses_the_project(value) {
            return;
        }
        let Some(code) = self.code(value, true) else { return };
        self.last_callee = self.project_call(value).or(self.last_callee);
        let binds = vec![self.trace.variable("got", VariableSource::Project, false)];
        let has_effect = code.all_variables().iter().any(|variable| variable.is_mutable);
        let callee = self.last_callee.map(str::to_owned);
        self.trace.add(ScenarioStep {
            binds,
            value: code,
            callee,
            has_effect,
            is_query: true,
            ..ScenarioStep::default()
        });
    }

    /// If this calls a helper that checks something, unrolls its body.
    fn inline(&mut self, call: Node<'a>) -> bool {
        let Some(name) = Called::of(call).filter(|it| it.receiver.is_none()).map(|it| it.name) else { return false };
        let (helper, is_local) = match self.trace.find(name) {
            Some(TracedName::Helper(helper)) => (*helper, true),
            None if self.module.helpers.contains_key(name) => (self.module.helpers[name], false),
            _ => return false,
        };
        if self.helper_depth == HELPER_DEPTH || helper.field("return_type").is_some() {
            return false;
        }
        if !std::ptr::eq(helper.source(), self.source) {
            let file = helper.lineage().last().into_iter().flat_map(Node::operands);
            let imports = file.filter(|item| item.text().starts_with("use ") && !item.text().contains("super::"));
            imports.for_each(|import| self.item(import));
        }

        let arguments = call.field("arguments").into_iter().flat_map(Node::operands);
        let values: Vec<_> = arguments.map(|argument| self.value(argument)).collect();
        let hidden = if is_local { vec![] } else { std::mem::take(&mut self.trace.scopes) };
        self.trace.scopes.push(TraceScope::new());
        let is_generic = helper.field("type_parameters").is_some();
        for (parameter, (step, source)) in helper.field("parameters").into_iter().flat_map(Node::operands).zip(values) {
            let kind = parameter.field("type").filter(|kind| !is_generic && !kind.text().contains("impl "));
            self.bind(parameter.field("pattern").unwrap_or(parameter), kind, step, source);
        }
        self.helper_depth += 1;
        helper.field("body").into_iter().for_each(|body| self.statement(body));
        self.helper_depth -= 1;
        self.trace.scopes.pop();
        self.trace.scopes.extend(hidden);
        true
    }
}

fn is_a_check(function: Node) -> bool {
    function.field("return_type").is_none()
        && function.descendants().filter_map(Called::of).any(|called| is_assertion(called.name))
}

/// The `result` of `match result { Ok(value) => value, … }`.
fn unwrapped(value: Node<'_>) -> Option<Node<'_>> {
    let takes_the_value = |arm: Node| {
        let (pattern, value) = (arm.field("pattern").map_or("", Node::text), arm.field("value").map_or("", Node::text));
        ["Ok", "Some"].iter().any(|variant| pattern == format!("{variant}({value})"))
    };
    let arms = value.field("body").filter(|_| value.kind() == "match_expression")?;
    value.field("value").filter(|_| arms.operands().any(takes_the_value))
}

/// The `result` of `result.unwrap_err()`, wherever that stands in the expression.
fn error_source(value: Node<'_>) -> Option<Node<'_>> {
    value.descendants().filter_map(Called::of).find(|called| is_among(called.name, TAKING_THE_ERROR))?.receiver
}
