//! Turns a Rust test's expressions into code with hooks.

use super::cut::RustCutter;
use super::macros::{MARK, is_assertion};
use crate::review::search::{Search, is_among};
use crate::reviewers::behavior::compiled::{Code, HookKind, TracedName};
use crate::reviewers::syntax::Node;

/// Methods whose type the compiler learns from where their result goes, which a hook would hide.
const CONVERSIONS: &str = "into try_into parse unwrap expect collect as_ref iter into_iter chars bytes";
const STANDARD_PATHS: &str = "std core alloc char cmp env f32 f64 fmt fs io iter mem path process str thread";
const LITERALS: &str = "boolean_literal integer_literal float_literal string_literal raw_string_literal char_literal";

static FORMAT_ARGUMENT: Search = Search::new(&[], r"\{([a-z_]\w*)[}:]");

#[derive(Clone, Copy, PartialEq)]
pub enum RustCallee<'a> {
    /// A way into the project that its callers have too.
    Project(&'a str),
    /// Its arguments are varied, since it may build what the project is handed.
    Builder,
    /// An assertion, a wait, or a private function of the project, whose inputs no caller chooses.
    Unusable,
    Other,
}

/// The parts of `receiver.name(…)` or of `qualifier::name(…)`.
pub struct Called<'a> {
    pub receiver: Option<Node<'a>>,
    qualifier: &'a str,
    pub name: &'a str,
}

impl<'a> Called<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let function = call.field("function").filter(|_| call.kind() == "call_expression")?;
        let function = function.field("function").filter(|_| function.kind() == "generic_function").unwrap_or(function);
        if let Some(method) = function.field("field") {
            return Some(Self { receiver: function.field("value"), qualifier: "", name: method.text() });
        }
        let path = function.field("path").map_or("", Node::text);
        let qualifier = path.split("::<").next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        Some(Self { receiver: None, qualifier, name: function.field("name").unwrap_or(function).text() })
    }

    /// As in `Some(1)` and `Point::new(1, 2)`.
    fn makes_a_value(&self) -> bool {
        is_type_name(self.name) || is_type_name(self.qualifier)
    }
}

fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

impl<'a> RustCutter<'a> {
    /// `None` if it cannot run outside its test.
    pub fn code(&mut self, node: Node<'a>, varies: bool) -> Option<Code> {
        let follows_a_dot = || node.previous_sibling().is_some_and(|before| before.text() == ".");
        match node.kind() {
            "identifier" if node.text().ends_with(MARK) => Some(Code::text(&node.text().replace(MARK, "!"))),
            "identifier" if !follows_a_dot() => self.trace.name(node.text()),
            "scoped_identifier" | "lifetime" | "attribute_item" => Some(Code::text(node.text())),
            "shorthand_field_initializer" => {
                Some(Code::text(node.text()).then_text(": ").then(self.trace.name(node.text())?))
            }
            "return_expression" | "break_expression" | "continue_expression" | "await_expression" => None,
            "closure_expression" => Code::of_children(node, |child| self.code(child, false)),
            "try_expression" => Some(self.code(node.operands().next()?, varies)?.then_text(".unwrap()")),
            "call_expression" => self.call(node, varies),
            "string_literal" if is_a_format(node) => self.format(node.text()),
            kind if varies && is_among(kind, LITERALS) && sets_a_field(node) => {
                Some(self.trace.hook(HookKind::Value, Code::text(node.text())))
            }
            _ => Code::of_children(node, |child| self.code(child, varies)),
        }
    }

    /// A format string may name variables.
    fn format(&self, text: &str) -> Option<Code> {
        let mut code = Code::default();
        let mut done = 0;
        for name in FORMAT_ARGUMENT.captures(text).filter_map(|found| found.get(1).map(|name| name.range())) {
            code = code.then_text(&text[done..name.start]).then(self.trace.name(&text[name.clone()])?);
            done = name.end;
        }
        Some(code.then_text(&text[done..]))
    }

    fn call(&mut self, call: Node<'a>, varies: bool) -> Option<Code> {
        match self.callee(call) {
            RustCallee::Unusable => None,
            RustCallee::Project(_) | RustCallee::Builder if varies => self.with_varied_arguments(call),
            _ => Code::of_children(call, |child| self.code(child, varies)),
        }
    }

    /// A method's receiver is one of its arguments.
    fn with_varied_arguments(&mut self, call: Node<'a>) -> Option<Code> {
        let receiver = Called::of(call)?.receiver;
        let function = call.field("function")?;
        let function = match receiver {
            Some(receiver) => {
                let method = &call.source()[receiver.range().end..function.range().end];
                self.argument(receiver)?.then_text(method)
            }
            None => self.code(function, true)?,
        };
        Some(function.then(self.arguments(call.field("arguments")?)?))
    }

    fn arguments(&mut self, list: Node<'a>) -> Option<Code> {
        Code::of_children(list, |child| {
            if is_among(child.kind(), "( ) , &") { Some(Code::text(child.text())) } else { self.argument(child) }
        })
    }

    fn argument(&mut self, node: Node<'a>) -> Option<Code> {
        let called = Called::of(node);
        let wraps_values = called.is_some_and(|called| match called.receiver {
            Some(_) => is_among(called.name, CONVERSIONS),
            None => called.makes_a_value(),
        });
        if wraps_values && self.callee(node) == RustCallee::Other && !self.uses_the_project(node) {
            return self.with_varied_arguments(node);
        }
        if node.kind() == "tuple_expression" {
            return self.arguments(node);
        }
        let is_code = is_among(node.kind(), "closure_expression struct_expression range_expression");
        let is_changed = node.text().starts_with("&mut ") || self.is_mutable(node.text());
        let code = self.code(node, true)?;
        // What the project has made is passed on as it is, so that a difference in it can show.
        if is_code || is_changed || node.text() == "None" || self.is_from_project(node) {
            return Some(code);
        }
        Some(self.trace.hook(HookKind::Value, code))
    }

    fn is_mutable(&self, name: &str) -> bool {
        matches!(self.trace.find(name), Some(TracedName::Variable(variable, _)) if variable.is_mutable)
    }

    pub fn callee(&self, call: Node<'a>) -> RustCallee<'a> {
        let Some(called) = Called::of(call) else { return RustCallee::Other };
        let (api, name) = (self.module.api, called.name);
        if name == "sleep" || name.ends_with(MARK) && is_assertion(name) {
            return RustCallee::Unusable;
        }
        let is_own = match called.receiver {
            Some(_) if name == "parse" && api.public.contains("from_str") => return RustCallee::Project(name),
            Some(_) if api.extensions.contains(name) => true,
            Some(receiver) => (api.public.contains(name) || api.private.contains(name)) && self.may_be_own(receiver),
            None if called.qualifier == "Duration" && !api.public.contains(name) => return RustCallee::Builder,
            None if called.qualifier.starts_with('<') => true,
            None if is_type_name(called.qualifier) => api.types.contains(called.qualifier),
            None if is_among(called.qualifier, STANDARD_PATHS) || self.trace.find(name).is_some() => false,
            None => match self.module.helpers.get(name) {
                Some(&helper) => return self.helper(name, helper),
                None => true,
            },
        };
        match (is_own, called.receiver) {
            (true, _) if api.public.contains(name) => RustCallee::Project(name),
            // It may as well be a method of the same name on a type of another crate.
            (true, Some(_)) if is_among(name, "len get next iter push is_empty contains") => RustCallee::Other,
            (true, _) if api.private.contains(name) => RustCallee::Unusable,
            _ => RustCallee::Other,
        }
    }

    /// A helper counts as what it calls.
    fn helper(&self, name: &'a str, helper: Node<'a>) -> RustCallee<'a> {
        let api = self.module.api;
        let functions = helper.descendants().filter_map(Called::of).filter(|called| called.receiver.is_none());
        let own = functions.filter(|called| called.qualifier.is_empty() || api.types.contains(called.qualifier));
        let names: Vec<_> = own.map(|called| called.name).filter(|it| !self.module.helpers.contains_key(it)).collect();
        let returns_own = helper.field("return_type").is_some_and(|kind| self.names_own_type(kind));
        if names.iter().any(|name| api.private.contains(*name) && !api.public.contains(*name)) {
            RustCallee::Other
        } else if returns_own || names.iter().any(|name| api.public.contains(*name)) {
            RustCallee::Project(name)
        } else {
            RustCallee::Builder
        }
    }

    /// Judges by the start of a chain of calls alone, so that a long chain takes no longer than its length.
    fn may_be_own(&self, receiver: Node<'a>) -> bool {
        let mut start = receiver;
        while let Some(called) = Called::of(start) {
            match called.receiver {
                Some(_) if called.name == "parse" => return true,
                Some(inner) => start = inner,
                None => return matches!(self.callee(start), RustCallee::Project(_)) || self.names_own_type(start),
            }
        }
        self.uses_own_variable(start) || self.names_own_type(start) || start.kind() == "try_expression"
    }

    fn names_own_type(&self, node: Node<'a>) -> bool {
        node.descendants().any(|it| it.kind().ends_with("identifier") && self.module.api.types.contains(it.text()))
    }

    fn uses_own_variable(&self, node: Node<'a>) -> bool {
        node.descendants().any(|inner| inner.kind() == "identifier" && self.trace.is_from_project(inner.text()))
    }

    /// The outermost call of the project in the node.
    pub fn project_call(&self, node: Node<'a>) -> Option<&'a str> {
        node.descendants().find_map(|inner| match self.callee(inner) {
            RustCallee::Project(name) => Some(name),
            _ => None,
        })
    }

    /// Whether it runs the project's code, or takes what that has made.
    pub fn uses_the_project(&self, node: Node<'a>) -> bool {
        self.uses_own_variable(node) || self.project_call(node).is_some()
    }

    pub fn is_from_project(&self, node: Node<'a>) -> bool {
        self.uses_the_project(node) || self.names_own_type(node)
    }
}

fn is_a_format(literal: Node) -> bool {
    let list = literal.parent();
    let is_first = literal.previous_sibling().is_some_and(|before| before.text() == "(");
    let is_in_tokens = list.is_some_and(|list| list.kind() == "token_tree");
    is_first
        && (is_in_tokens || list.and_then(Node::parent).and_then(Called::of).is_some_and(|it| it.name.ends_with(MARK)))
}

/// As in `Options { strict: true }` and `options.strict = true`.
fn sets_a_field(literal: Node) -> bool {
    literal.parent().is_some_and(|outer| match outer.kind() {
        "field_initializer" => true,
        "assignment_expression" => outer.field("left").is_some_and(|left| left.kind() == "field_expression"),
        _ => false,
    })
}
