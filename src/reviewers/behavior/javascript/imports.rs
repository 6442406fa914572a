//! Reads and writes imports. A module of the checkout is named from its root, with a slash in front.

use super::outline::DEFAULT;
use crate::reviewers::behavior::script::program::quoted;
use crate::reviewers::behavior::value::NameNeed;
use crate::reviewers::syntax::Node;
use crate::workspace::normalize;

/// The names that a file at `path` imports at its top, each with its statement.
pub fn of<'a>(program: Node<'a>, path: &str) -> Vec<(NameNeed, Node<'a>)> {
    let mut found = Vec::new();
    for statement in program.operands() {
        let mut add = |source: Node, name: Node, member: Option<&str>, is_required| {
            let (name, member) = (name.text().to_owned(), member.map(str::to_owned));
            let module = resolved(source.text().trim_matches(['"', '\'', '`']), path);
            found.push((NameNeed::Import { name, module, member, is_required }, statement));
        };
        if let Some(source) = statement.field("source").filter(|_| statement.kind() == "import_statement") {
            let is_type = |node: Node| node.children().any(|child| child.kind() == "type");
            for node in statement.descendants().filter(|_| !is_type(statement)) {
                match (node.kind(), node.parent().map(Node::kind), node.field("name")) {
                    ("identifier", Some("import_clause"), _) => add(source, node, Some("default"), false),
                    ("identifier", Some("namespace_import"), _) => add(source, node, None, false),
                    ("import_specifier", _, Some(name)) if !is_type(node) => {
                        add(source, node.field("alias").unwrap_or(name), Some(name.text()), false);
                    }
                    _ => {}
                }
            }
        }
        for declarator in statement.operands().filter(|node| node.kind() == "variable_declarator") {
            let Some((names, value)) = declarator.field("name").zip(declarator.field("value")) else { continue };
            let (call, member) = (value.field("object").unwrap_or(value), value.field("property").map(Node::text));
            let Some(source) = required(call) else { continue };
            if names.kind() == "identifier" {
                add(source, names, member, true);
            }
            for part in names.operands().filter(|_| member.is_none()) {
                let name = part.field("value").unwrap_or(part);
                if name.kind().contains("identifier") {
                    add(source, name, Some(part.field("key").unwrap_or(part).text()), true);
                }
            }
        }
    }
    found
}

fn required(call: Node<'_>) -> Option<Node<'_>> {
    call.field("function").filter(|function| function.text() == "require")?;
    call.field("arguments")?.operands().next().filter(|source| source.is_string())
}

fn resolved(specifier: &str, importer: &str) -> String {
    let folder = importer.rsplit_once('/').map_or("", |(folder, _)| folder);
    match normalize(&format!("./{folder}/{specifier}")) {
        Some(path) if specifier.starts_with('.') => format!("/{path}"),
        _ => specifier.to_owned(),
    }
}

/// How a file at `importer` names the module.
pub fn specifier(module: &str, importer: &str) -> String {
    let Some(path) = module.strip_prefix('/') else { return module.to_owned() };
    let target: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let folders: Vec<_> = importer.split('/').rev().skip(1).collect::<Vec<_>>().into_iter().rev().collect();
    let shared = folders.iter().zip(&target).take_while(|(own, other)| own == other).count();
    let up = if shared == folders.len() { vec!["."] } else { vec![".."; folders.len() - shared] };
    [&up[..], &target[shared..]].concat().join("/")
}

/// The statement for a file at `importer`.
pub fn statement(need: &NameNeed, importer: &str) -> String {
    let NameNeed::Import { name, module, member, is_required } = need else { return String::new() };
    let source = quoted(&specifier(module, importer));
    match (member.as_deref(), is_required) {
        (None, true) => format!("const {name} = require({source});"),
        (Some(member), true) => format!("const {name} = require({source}).{member};"),
        (None, false) => format!("import * as {name} from {source};"),
        (Some("default"), false) => format!("import {name} from {source};"),
        (Some(member), false) if member == name => format!("import {{ {name} }} from {source};"),
        (Some(member), false) => format!("import {{ {member} as {name} }} from {source};"),
    }
}

/// The code and the import for what an outline calls `access`, in the source file at `path`.
pub fn of_export(path: &str, source: &str, access: &str) -> (String, NameNeed) {
    let import = |name: &str, member: Option<&str>, is_required| NameNeed::Import {
        name: name.to_owned(),
        module: format!("/{path}"),
        member: member.map(str::to_owned),
        is_required,
    };
    let is_commonjs = !source.lines().any(|line| line.starts_with("export "));
    let stem = path.rsplit('/').next().unwrap_or_default().split('.').next().unwrap_or_default();
    let whole = format!("{}Module", stem.replace(|it: char| !it.is_ascii_alphabetic(), ""));
    let default = (!is_commonjs).then_some("default");
    if let Some(rest) = access.strip_prefix(DEFAULT) {
        return (format!("{whole}{rest}"), import(&whole, default, is_commonjs));
    }
    let root = access.split('.').next().unwrap_or_default();
    let is_the_default = source.lines().any(|line| {
        let exported = ["export default ", "module.exports = "].iter().find_map(|start| line.strip_prefix(start));
        let words = exported.unwrap_or_default().split([' ', '(', ';', '*', '<']);
        words.into_iter().find(|word| !["", "async", "function", "class"].contains(word)) == Some(root)
    });
    (access.to_owned(), import(root, if is_the_default { default } else { Some(root) }, is_commonjs))
}
