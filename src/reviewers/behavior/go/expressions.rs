//! Turns a Go test's expressions into code with hooks.

use super::cut::GoCutter;
use super::package::{Signature, is_exported, takes_the_test};
use crate::reviewers::behavior::compiled::{Code, HookKind};
use crate::reviewers::syntax::Node;

/// Functions of the standard library that turn plain values into what a project takes.
const MAKES_INPUT: [&str; 12] = [
    "big.NewFloat",
    "big.NewInt",
    "bytes.NewBuffer",
    "bytes.NewBufferString",
    "bytes.NewReader",
    "http.NewRequest",
    "httptest.NewRequest",
    "net.ParseIP",
    "strings.NewReader",
    "time.Date",
    "time.Unix",
    "url.Parse",
];
/// These call the project's methods.
const CALLS_BACK: [&str; 2] = ["json.Marshal", "json.Unmarshal"];
/// These only print or wait.
const LEFT_OUT: [&str; 5] = ["fmt.Print", "fmt.Printf", "fmt.Println", "os.Exit", "time.Sleep"];

#[derive(Clone, Copy)]
pub enum GoCallee<'a> {
    /// A way into the project that its callers have too.
    Project(&'a str, Signature),
    /// Its arguments are varied, since it may build what the project is handed.
    Builder,
    /// A private function of the project, whose inputs no caller chooses, or one of [`LEFT_OUT`].
    Unusable,
    Other,
}

impl<'a> GoCutter<'a> {
    /// `None` if it cannot run outside its test.
    pub fn code(&mut self, node: Node<'a>, varies: bool) -> Option<Code> {
        match node.kind() {
            "identifier" if is_field_name(node) => Some(Code::text(node.text())),
            "identifier" | "type_identifier" => self.trace.name(node.text()),
            "func_literal" => Code::of_children(node, |child| self.code(child, false)),
            "call_expression" => self.call(node, varies),
            "true" | "false" | "interpreted_string_literal" | "raw_string_literal" => {
                let literal = Code::text(node.text());
                Some(if varies && sets_a_public_field(node) {
                    self.trace.hook(HookKind::Value, literal)
                } else {
                    literal
                })
            }
            _ => Code::of_children(node, |child| self.code(child, varies)),
        }
    }

    fn call(&mut self, call: Node<'a>, varies: bool) -> Option<Code> {
        let is_generic = match self.callee(call) {
            GoCallee::Unusable => return None,
            GoCallee::Project(_, signature) if varies => signature.is_generic,
            GoCallee::Builder if varies => false,
            _ => return Code::of_children(call, |child| self.code(child, varies)),
        };
        let function = self.code(call.field("function")?, true)?;
        let list = call.field("arguments")?;
        let mut hooks = Vec::new();
        let mut arguments = Code::text(call.field("type_arguments").map_or("", Node::text)).then_text("(");
        let mut is_spread = false;
        for (index, argument) in list.operands().enumerate() {
            is_spread = argument.kind() == "variadic_argument";
            let argument = if is_spread { argument.operands().next()? } else { argument };
            let mut code = self.code(argument, true)?;
            let hook = self.can_vary(argument).then(|| self.trace.next_id());
            if let Some(id) = hook {
                code = Code::hook(id, if is_generic { HookKind::Value } else { HookKind::Argument }, code);
            }
            hooks.push(hook);
            arguments = arguments.then_text(if index == 0 { "" } else { ", " }).then(code);
        }
        arguments = arguments.then_text(if is_spread { "...)" } else { ")" });
        if is_generic || hooks.iter().all(Option::is_none) {
            return Some(function.then(arguments));
        }
        Some(self.trace.hook(HookKind::Callee { arguments: hooks, is_spread }, function).then(arguments))
    }

    /// What the project has made is passed on as it is, so that a difference in it can show.
    fn can_vary(&self, argument: Node<'a>) -> bool {
        argument.kind() != "func_literal" && !argument.text().starts_with('&') && !self.is_from_project(argument)
    }

    pub fn callee(&self, call: Node<'a>) -> GoCallee<'a> {
        let Some(function) = call.field("function") else { return GoCallee::Other };
        match function.field("operand").zip(function.field("field")) {
            Some((operand, field)) => self.selected(function.text(), operand.text(), field.text()),
            None if self.trace.find(function.text()).is_some() => GoCallee::Other,
            None => match self.package.declarations.functions.get(function.text()) {
                Some(&helper) => self.helper(function.text(), helper),
                None => {
                    own(function.text(), self.package.api.functions.get(function.text())).unwrap_or(GoCallee::Other)
                }
            },
        }
    }

    fn selected(&self, whole: &str, operand: &str, name: &'a str) -> GoCallee<'a> {
        let import = self.package.imports.get(operand).filter(|_| self.trace.find(operand).is_none());
        match import {
            None => own(name, self.package.api.methods.get(name)).unwrap_or(GoCallee::Builder),
            Some(path) if path.starts_with(self.package.module) => {
                own(name, self.package.api.functions.get(name)).unwrap_or(GoCallee::Other)
            }
            Some(_) if CALLS_BACK.contains(&whole) => GoCallee::Project(name, Signature::default()),
            Some(_) if MAKES_INPUT.contains(&whole) => GoCallee::Builder,
            Some(_) if LEFT_OUT.contains(&whole) => GoCallee::Unusable,
            Some(_) => GoCallee::Other,
        }
    }

    /// A helper counts as what it calls.
    fn helper(&self, name: &'a str, helper: Node<'a>) -> GoCallee<'a> {
        if takes_the_test(helper) {
            return GoCallee::Unusable;
        }
        let functions = helper.descendants().filter_map(|node| node.field("function"));
        let called = functions.filter_map(|function| self.package.api.functions.get(last_name(function)));
        let are_public: Vec<_> = called.map(|signature| signature.is_public).collect();
        if are_public.contains(&false) {
            GoCallee::Other
        } else if are_public.is_empty() {
            GoCallee::Builder
        } else {
            let is_generic = helper.field("type_parameters").is_some();
            GoCallee::Project(name, Signature { is_generic, ..Signature::default() })
        }
    }

    /// The outermost call of the project in the node.
    pub fn project_call(&self, node: Node<'a>) -> Option<(&'a str, Signature)> {
        let mut calls = node.descendants().filter(|inner| inner.kind() == "call_expression");
        calls.find_map(|call| match self.callee(call) {
            GoCallee::Project(name, signature) => Some((name, signature)),
            _ => None,
        })
    }

    pub fn is_from_project(&self, node: Node<'a>) -> bool {
        let is_made = |inner: Node| inner.kind() == "identifier" && self.trace.is_from_project(inner.text());
        self.project_call(node).is_some() || node.descendants().any(is_made)
    }

    pub fn has_effect(&self, node: Node<'a>) -> bool {
        node.descendants().any(|inner| match inner.kind() {
            "call_expression" => !matches!(self.callee(inner), GoCallee::Other),
            "unary_expression" => inner.text().starts_with('&'),
            _ => false,
        })
    }
}

fn own<'a>(name: &'a str, signature: Option<&Signature>) -> Option<GoCallee<'a>> {
    signature
        .map(|&signature| if signature.is_public { GoCallee::Project(name, signature) } else { GoCallee::Unusable })
}

fn last_name(function: Node<'_>) -> &str {
    function.field("field").unwrap_or(function).text()
}

/// The `Name` of `Point{Name: value}`.
fn is_field_name(identifier: Node) -> bool {
    let Some(element) = identifier.lineage().nth(2).filter(|outer| outer.kind() == "keyed_element") else {
        return false;
    };
    let is_in_map = element.lineage().nth(2).is_some_and(|literal| literal.text().starts_with("map["));
    element.range().start == identifier.range().start && !is_in_map
}

/// As in `Parser{Strict: true}` and `parser.Strict = true`.
fn sets_a_public_field(literal: Node) -> bool {
    let Some(outer) = literal.lineage().nth(2) else { return false };
    let target = match outer.kind() {
        "keyed_element" => outer.operands().next(),
        "assignment_statement" => {
            outer.field("left").and_then(|left| left.operands().next()).map(|it| it.field("field").unwrap_or(it))
        }
        _ => None,
    };
    target.is_some_and(|target| is_exported(target.text()))
}
