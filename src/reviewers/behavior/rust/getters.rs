//! Looks into a value whose fields are private, through its public methods that take nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::api::{RustApi, is_public};
use crate::reviewers::behavior::compiled::identifiers;
use crate::reviewers::syntax::Node;

/// For one module of tests. Each takes time to compile.
const MOST_GETTERS: usize = 80;

/// The getters of one struct.
#[derive(Clone, Default)]
pub struct Getters {
    /// Its module's path in the crate, with a closing `::`.
    pub module: String,
    /// How many lifetimes it takes.
    pub lifetimes: usize,
    /// Each name, with the type that it returns.
    pub methods: BTreeMap<String, String>,
}

/// The struct that an `impl` block is for, and its getters there. One that takes a type cannot be named in full.
pub fn in_block(block: Node, module: &str) -> Option<(String, Getters)> {
    let kind = block.field("type").filter(|_| block.kind() == "impl_item" && block.field("trait").is_none())?;
    let parameters: Vec<_> = kind.field("type_arguments").into_iter().flat_map(Node::operands).collect();
    if parameters.iter().any(|parameter| parameter.kind() != "lifetime") {
        return None;
    }
    let methods = block.field("body")?.operands().filter_map(getter).collect();
    let getters = Getters { module: module.to_owned(), lifetimes: parameters.len(), methods };
    Some((kind.field("type").unwrap_or(kind).text().to_owned(), getters))
}

fn getter(method: Node) -> Option<(String, String)> {
    let parameters: Vec<_> = method.field("parameters")?.operands().map(Node::text).collect();
    let borrows_only_itself =
        matches!(parameters[..], [own] if own.starts_with('&') && own.ends_with("self") && !own.contains("mut "));
    let is_special = method.operands().any(|part| part.kind() == "function_modifiers" && part.text() != "const");
    let is_getter =
        is_public(method) && borrows_only_itself && !is_special && method.field("type_parameters").is_none();
    let returned = method.field("return_type").filter(|kind| is_getter && !kind.text().starts_with("impl "))?;
    Some((method.field("name")?.text().to_owned(), returned.text().to_owned()))
}

/// Those of the types that this code names or gets from a function, and of the types that these lead to.
pub fn for_code<'a>(api: &'a RustApi, code: &str) -> Vec<(&'a str, &'a Getters)> {
    let words: HashSet<_> = identifiers(code).collect();
    let returned = words.iter().filter_map(|name| api.returned.get(*name)).flat_map(|types| identifiers(types));
    let near: BTreeSet<_> = returned.chain(words.iter().copied()).collect();
    let known = |name: &str| api.getters.get_key_value(name).filter(|_| api.opaque.contains(name));
    let mut found: Vec<_> = near.iter().filter_map(|name| known(name)).collect();
    let further = found.iter().flat_map(|(_, getters)| getters.methods.values()).flat_map(|kind| identifiers(kind));
    let further: BTreeSet<_> = further.filter(|name| !near.contains(name)).collect();
    found.extend(further.into_iter().filter_map(known));

    let mut count = 0;
    found.retain(|(_, getters)| {
        count += getters.methods.len();
        count <= MOST_GETTERS
    });
    found.into_iter().map(|(name, getters)| (name.as_str(), getters)).collect()
}
