//! The definitions in a JavaScript or TypeScript file, CommonJS or ES module.

use std::collections::HashSet;

use crate::reviewers::behavior::script::outline::{Function, FunctionRole, Parameter, Passing, Unit, text_of};
use crate::reviewers::syntax::Node;

/// What stands for a module's default export, or its `module.exports`, once it is loaded.
pub const DEFAULT: &str = "loaded.default";

pub fn units(program: Node) -> Vec<Unit> {
    let mut units: Vec<_> = program.operands().flat_map(statement_units).collect();
    let exporting = |statement: &Node| statement.kind() == "export_statement" || is_commonjs_export(statement.text());
    let exports: HashSet<_> = program.operands().filter(exporting).flat_map(exported_names).collect();
    let methods = units.iter().filter_map(|unit| unit.function.as_ref()).filter(|it| it.role.has_receiver());
    let classes: HashSet<_> = methods.map(|method| method.access.clone()).collect();
    for unit in &mut units {
        let root = unit.name.split('.').next().unwrap_or_default();
        let Some(function) = &mut unit.function else { continue };
        unit.is_private |= !function.access.starts_with(DEFAULT) && !exports.contains(root);
        if function.role == FunctionRole::Plain && classes.contains(&function.access) {
            function.role = FunctionRole::Constructor;
        }
    }
    units
}

fn is_commonjs_export(statement: &str) -> bool {
    ["module.exports", "exports.", "exports =", "Object.assign(exports"]
        .iter()
        .any(|start| statement.starts_with(start))
}

/// The names that a statement hands out, and not those that its functions only use.
fn exported_names(node: Node<'_>) -> Vec<&str> {
    match node.kind() {
        "identifier" | "type_identifier" | "shorthand_property_identifier" => vec![node.text()],
        _ if is_function(node) || is_class(node) || node.kind() == "method_definition" => {
            node.field("name").map(Node::text).into_iter().collect()
        }
        _ => node.operands().flat_map(exported_names).collect(),
    }
}

fn is_function(node: Node) -> bool {
    let kind = node.kind().trim_start_matches("generator_");
    matches!(kind, "function_declaration" | "function_expression" | "arrow_function")
        || node.kind() == "generator_function"
}

fn is_class(node: Node) -> bool {
    matches!(node.kind(), "class" | "class_declaration")
}

fn statement_units(statement: Node) -> Vec<Unit> {
    let declaration = statement.field("declaration").unwrap_or(statement);
    let assignment = statement.operands().find(|node| node.kind() == "assignment_expression");
    let assignment = assignment.and_then(|it| Some((it.field("left")?.text(), it.field("right")?)));
    let mut units = match (declaration.kind(), text_of(declaration, "name"), statement.field("value"), assignment) {
        ("lexical_declaration" | "variable_declaration", ..) => declaration.operands().flat_map(variable).collect(),
        ("interface_declaration" | "type_alias_declaration", Some(name), ..) => {
            let shape = declaration.field("body").or(declaration.field("value"));
            shape.map(|shape| Unit::new(&format!("type {name}"), "", shape, &[])).into_iter().collect()
        }
        ("function_signature" | "import_statement", ..) => vec![],
        (_, Some(name), ..) => bound(&name, declaration),
        ("export_statement", _, Some(value), _) => bound(DEFAULT, value),
        ("export_statement", ..) => vec![],
        (.., Some((target, value))) => bound(&from_outside(target), value),
        _ => vec![Unit::new("", "", statement, &[])],
    };
    for unit in &mut units {
        document(unit, statement);
    }
    units
}

fn from_outside(target: &str) -> String {
    let rest = target.strip_prefix("module.").unwrap_or(target).strip_prefix("exports");
    rest.filter(|rest| rest.is_empty() || rest.starts_with('.'))
        .map_or(target.into(), |rest| format!("{DEFAULT}{rest}"))
}

fn variable(declarator: Node) -> Vec<Unit> {
    match (declarator.field("name"), declarator.field("value")) {
        (Some(name), Some(value)) if name.kind() == "identifier" => bound(name.text(), value),
        _ => vec![],
    }
}

/// The units of a value that `access` leads to.
fn bound(access: &str, value: Node) -> Vec<Unit> {
    if let Some(inner) = value.field("right").filter(|_| value.kind() == "assignment_expression") {
        return bound(access, inner);
    }
    let own_name = text_of(value, "name").filter(|_| access == DEFAULT);
    let name =
        own_name.unwrap_or_else(|| access.trim_start_matches("loaded.").trim_start_matches("default.").to_owned());
    let word = name.rsplit('.').next().unwrap_or_default();
    if is_function(value) {
        return vec![match access.split_once(".prototype.") {
            Some((class, member)) => {
                function(&name.replace(".prototype", ""), FunctionRole::Method, class, member, value, value)
            }
            None => function(&name, FunctionRole::Plain, access, word, value, value),
        }];
    }
    let holder = if is_class(value) { value.field("body") } else { Some(value).filter(|it| it.kind() == "object") };
    let members: Vec<_> = holder.into_iter().flat_map(Node::operands).filter(|it| code_of(*it).is_some()).collect();
    let mut units: Vec<_> = members.iter().filter_map(|&it| member(it, &name, access, is_class(value))).collect();
    let mut whole = Unit::new(&name, word, value, &members);
    if is_class(value) && !units.iter().any(|unit| unit.name.ends_with(".constructor")) {
        whole.function =
            Some(Function { role: FunctionRole::Constructor, access: access.to_owned(), ..Function::default() });
    }
    units.push(whole);
    units
}

fn code_of(member: Node) -> Option<Node> {
    if member.kind() == "method_definition" {
        Some(member)
    } else {
        member.field("value").filter(|it| is_function(*it))
    }
}

fn member(node: Node, owner: &str, access: &str, in_class: bool) -> Option<Unit> {
    let key = ["name", "key", "property"].iter().find_map(|field| node.field(field))?;
    let has = |keyword: &str| node.children().any(|child| child.kind() == keyword);
    let (member, class) = (key.text(), owner.rsplit('.').next()?);
    let role = match () {
        () if has("static") || !in_class && !access.ends_with(".prototype") => FunctionRole::Plain,
        () if member == "constructor" => FunctionRole::Constructor,
        () if has("get") => FunctionRole::Getter,
        () => FunctionRole::Method,
    };
    let name = format!("{owner}.{member}");
    let path =
        if role == FunctionRole::Plain { format!("{access}.{member}") } else { access.replace(".prototype", "") };
    let mut unit = function(name.trim_start_matches("default."), role, &path, member, node, code_of(node)?);
    if role == FunctionRole::Constructor {
        class.clone_into(&mut unit.word);
    }
    // Such as `#name` and `[computed]`, which no other code can call.
    let is_hidden = node.children().any(|it| it.kind() == "accessibility_modifier" && it.text() != "public");
    if key.kind() != "property_identifier" || is_hidden || has("set") || role == FunctionRole::Plain && has("get") {
        unit.function = None;
    }
    unit.mentions.extend(in_class.then(|| class.to_owned()));
    document(&mut unit, node);
    Some(unit)
}

fn function(name: &str, role: FunctionRole, access: &str, member: &str, whole: Node, code: Node) -> Unit {
    let list = code.field("parameters").into_iter().flat_map(Node::operands).chain(code.field("parameter"));
    let parameters = list.filter(|node| !node.text().starts_with("this:")).map(parameter).collect();
    let is_async = code.children().any(|it| it.kind() == "async") && !code.children().any(|it| it.kind() == "*");
    let function = Function { role, access: access.to_owned(), member: member.to_owned(), parameters, is_async };
    Unit { function: Some(function), ..Unit::new(name, member, whole, &[]) }
}

fn parameter(node: Node) -> Parameter {
    let written = node.field("left").or(node.field("pattern")).unwrap_or(node).text();
    let is_rest = written.starts_with("...");
    let hint = node.field("type").map(|hint| hint.text().trim_start_matches(':').trim());
    let optional = (node.kind() == "optional_parameter").then(|| "undefined".to_owned());
    Parameter {
        name: written.trim_start_matches("...").to_owned(),
        passing: if is_rest { Passing::Rest } else { Passing::Position },
        hint: hint.map(|hint| if is_rest { hint.trim_end_matches("[]") } else { hint }.to_owned()),
        default: text_of(node, "right").or(text_of(node, "value")).or(optional),
    }
}

/// Takes the comments before `node`, and the types that JSDoc gives there.
fn document(unit: &mut Unit, node: Node) {
    let parent = node.parent().map(|it| it.index);
    let inside = node.earlier().take_while(|it| Some(it.index) != parent);
    let siblings = inside.filter(|it| it.parent().map(|it| it.index) == parent);
    let comments: Vec<_> = siblings.take_while(|it| it.kind() == "comment").map(Node::text).collect();
    let comments: String = comments.into_iter().rev().flat_map(|comment| [comment, "\n"]).collect();
    for tag in comments.split("@param").skip(1) {
        let Some((hint, rest)) = tag.trim_start().strip_prefix('{').and_then(|tag| tag.split_once("} ")) else {
            continue;
        };
        let name = rest.trim_start_matches([' ', '[']).split([' ', ']', '=', '\r', '\n']).next().unwrap_or_default();
        let mut parameters = unit.function.iter_mut().flat_map(|function| &mut function.parameters);
        if let Some(parameter) = parameters.find(|parameter| parameter.name == name && parameter.hint.is_none()) {
            parameter.hint = Some(hint.to_owned());
            parameter.default = parameter.default.take().or(rest.starts_with('[').then(|| "undefined".to_owned()));
        }
    }
    unit.documentation += &comments;
}
