//! What a Go package offers its callers, and what its tests declare.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::reviewers::behavior::compiled::ParsedFile;
use crate::reviewers::syntax::Node;

/// The functions and methods of the project, by their bare names.
#[derive(Default)]
pub struct GoApi {
    pub functions: HashMap<String, Signature>,
    pub methods: HashMap<String, Signature>,
}

#[derive(Clone, Copy, Default)]
pub struct Signature {
    /// Whether callers outside its package can call it. A command has no such callers, so all its functions count.
    pub is_public: bool,
    pub is_generic: bool,
    pub returns_error: bool,
}

impl GoApi {
    pub fn add(&mut self, file: &ParsedFile) {
        let is_command = package_name(file) == "main";
        for item in file.root().operands() {
            let Some(name) = item.field("name").map(Node::text) else { continue };
            let signature = Signature {
                is_public: is_command || is_exported(name),
                is_generic: item.field("type_parameters").is_some(),
                returns_error: item
                    .field("result")
                    .is_some_and(|it| it.text().trim_end_matches(')').ends_with("error")),
            };
            match item.kind() {
                "function_declaration" if name != "main" => self.functions.insert(name.to_owned(), signature),
                // An error's message is not compared.
                "method_declaration" if name != "Error" => self.methods.insert(name.to_owned(), signature),
                _ => None,
            };
        }
    }
}

pub fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub fn package_name(file: &ParsedFile) -> &str {
    let clause = file.root().operands().find(|item| item.kind() == "package_clause");
    clause.and_then(|clause| clause.operands().next()).map_or("", Node::text)
}

/// Import paths, by the names that they go by.
pub type Imports = BTreeMap<String, String>;

pub fn imports(file: &ParsedFile) -> Imports {
    let declarations = file.root().operands().filter(|item| item.kind() == "import_declaration");
    let specs = declarations.flat_map(Node::descendants).filter(|node| node.kind() == "import_spec");
    let entry = |spec: Node| {
        let path = spec.field("path")?.text().trim_matches(['"', '`']);
        let name = spec.field("name").map_or_else(|| usual_name(path), Node::text);
        Some((name.to_owned(), path.to_owned()))
    };
    specs.filter_map(entry).collect()
}

/// The name that a package of this path has by convention.
pub fn usual_name(path: &str) -> &str {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    let last = last.strip_prefix("go-").unwrap_or(last);
    last.split(['.', '-']).next().unwrap_or(last)
}

/// What the test files of one package declare at their top.
#[derive(Default)]
pub struct Declarations<'a> {
    pub functions: HashMap<&'a str, Node<'a>>,
    /// Each variable's first value.
    pub values: HashMap<&'a str, Node<'a>>,
    pub names: HashSet<&'a str>,
}

impl<'a> Declarations<'a> {
    pub fn add(&mut self, file: &'a ParsedFile) {
        for item in file.root().operands() {
            if let Some(name) = item.field("name").filter(|_| item.kind() == "function_declaration") {
                self.functions.insert(name.text(), item);
                self.names.insert(name.text());
            }
            for spec in specs(item) {
                let Some(name) = spec.field("name").map(Node::text) else { continue };
                self.names.insert(name);
                self.values.extend(spec.field("value").and_then(|list| list.operands().next()).map(|it| (name, it)));
            }
        }
    }
}

/// The parts of a `var`, `const` or `type` declaration, which may stand in a group.
pub fn specs(declaration: Node<'_>) -> Vec<Node<'_>> {
    let group = declaration.operands().find(|child| child.kind() == "var_spec_list").unwrap_or(declaration);
    group.operands().filter(|child| matches!(child.kind(), "var_spec" | "const_spec" | "type_spec")).collect()
}

/// The names that a declaration of variables or parameters lists.
pub fn declared_names(spec: Node<'_>) -> Vec<&str> {
    spec.operands().take_while(|child| child.kind() == "identifier").map(Node::text).collect()
}

/// Whether this is a function that is handed the test, as `t` or the like.
pub fn takes_the_test(function: Node) -> bool {
    function.field("parameters").is_some_and(|list| list.operands().any(is_the_test))
}

pub fn is_the_test(parameter: Node) -> bool {
    parameter.field("type").is_some_and(|kind| kind.text().contains("testing.") || kind.text().ends_with("TestingT"))
}
