//! The definitions in a Python file.

use crate::reviewers::behavior::script::outline::{Function, FunctionRole, Parameter, Passing, Unit, text_of};
use crate::reviewers::syntax::Node;

pub fn units(block: Node) -> Vec<Unit> {
    block.operands().flat_map(|statement| statement_units(statement, "")).collect()
}

fn statement_units(statement: Node, owner: &str) -> Vec<Unit> {
    let definition = statement.field("definition").unwrap_or(statement);
    match definition.kind() {
        "function_definition" => vec![function(statement, definition, owner)],
        "class_definition" => class(statement, definition, owner),
        "if_statement" if text_of(statement, "condition").is_some_and(|test| test.contains("__name__")) => vec![],
        "if_statement" | "try_statement" | "block" | "elif_clause" | "else_clause" | "except_clause" => {
            let inner = statement.operands().filter(|it| statement.kind() == "block" || holds_block(*it));
            inner.flat_map(|inner| statement_units(inner, owner)).collect()
        }
        _ => {
            let assigned = assignment(statement).and_then(|it| it.field("left")).filter(|it| it.kind() == "identifier");
            let name = assigned.map_or("", Node::text);
            vec![Unit::new(name, name, statement, &[])]
        }
    }
}

fn holds_block(node: Node) -> bool {
    node.kind() == "block" || node.kind().ends_with("_clause")
}

fn assignment(statement: Node) -> Option<Node> {
    std::iter::once(statement).chain(statement.operands()).find(|node| node.kind() == "assignment")
}

fn qualified(owner: &str, name: &str) -> String {
    if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") }
}

fn class(statement: Node, definition: Node, owner: &str) -> Vec<Unit> {
    let word = text_of(definition, "name").unwrap_or_default();
    let name = qualified(owner, &word);
    let body: Vec<_> = definition.field("body").into_iter().flat_map(Node::operands).collect();
    let members: Vec<_> = body.iter().copied().filter(|member| member.kind().ends_with("_definition")).collect();
    let mut units: Vec<_> = members.iter().flat_map(|&member| statement_units(member, &name)).collect();
    let mut class = Unit { documentation: docstring(definition), ..Unit::new(&name, &word, statement, &members) };
    if !units.iter().any(|unit| unit.name == format!("{name}.__init__")) {
        // As a dataclass or a named tuple takes them.
        let fields = body.iter().filter_map(|&field| assignment(field)).filter_map(|field| {
            let (hint, default) = (Some(text_of(field, "type")?), text_of(field, "right"));
            Some(Parameter { name: text_of(field, "left")?, passing: Passing::Name, hint, default })
        });
        let parameters =
            fields.filter(|_| class.mentions.contains("dataclass") || class.mentions.contains("NamedTuple"));
        let parameters = parameters.collect();
        class.function =
            Some(Function { role: FunctionRole::Constructor, access: name, parameters, ..Function::default() });
    }
    for unit in &mut units {
        unit.is_private |= class.is_private;
        unit.mentions.insert(word.clone());
        unit.documentation += &format!("\n{}", class.documentation);
    }
    units.push(class);
    units
}

fn function(statement: Node, definition: Node, owner: &str) -> Unit {
    let member = text_of(definition, "name").unwrap_or_default();
    let is =
        |decorator: &str| statement.operands().any(|it| it.kind() == "decorator" && it.text().ends_with(decorator));
    let role = match () {
        () if owner.is_empty() || is("staticmethod") || is("classmethod") => FunctionRole::Plain,
        () if member == "__init__" => FunctionRole::Constructor,
        () if is("property") => FunctionRole::Getter,
        () => FunctionRole::Method,
    };
    let mut parameters = definition.field("parameters").map(parameters).unwrap_or_default();
    let is_bound = role != FunctionRole::Plain || is("classmethod");
    let has_first = parameters.first().is_some_and(|first| first.passing == Passing::Position);
    if is_bound && has_first {
        parameters.remove(0);
    }
    let name = qualified(owner, &member);
    let access = if role == FunctionRole::Plain { name.clone() } else { owner.to_owned() };
    let word = if role == FunctionRole::Constructor { owner.rsplit('.').next().unwrap_or(owner) } else { &member };
    let unit = Unit::new(&name, word, statement, &[]);
    let is_async = definition.text().starts_with("async") && !definition.text().contains("yield");
    let is_callable = !is("overload") && !is(".setter");
    let function = is_callable.then_some(Function { role, access, member, parameters, is_async });
    Unit { documentation: docstring(definition), function, ..unit }
}

fn is_docstring(statement: &Node) -> bool {
    statement.is_string() || statement.kind() == "expression_statement" && statement.operands().all(Node::is_string)
}

fn docstring(definition: Node) -> String {
    let statements = definition.field("body").into_iter().flat_map(Node::operands);
    statements.filter(is_docstring).map(Node::text).collect()
}

/// What is optional is passed by name where it can be, so that any of it can be left out.
fn parameters(list: Node) -> Vec<Parameter> {
    let mut all: Vec<Parameter> = Vec::new();
    let mut is_named = false;
    for node in list.operands() {
        let inner = if node.kind() == "typed_parameter" { node.operands().next() } else { node.field("name") };
        let written = inner.unwrap_or(node).text();
        let (name, default) = (written.trim_start_matches('*').to_owned(), text_of(node, "value"));
        let passing = match written.len() - name.len() {
            2 => Passing::NamedRest,
            1 => Passing::Rest,
            _ if is_named || default.is_some() => Passing::Name,
            _ => Passing::Position,
        };
        if name == "/" || passing == Passing::Rest && !name.is_empty() {
            all.iter_mut().for_each(|earlier| earlier.passing = Passing::Position);
        }
        is_named |= passing == Passing::Rest;
        if !matches!(name.as_str(), "" | "/") {
            all.push(Parameter { name, passing, hint: text_of(node, "type"), default });
        }
    }
    all
}
