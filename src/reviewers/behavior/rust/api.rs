//! What a crate offers its callers.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::getters::{self, Getters};
use crate::reviewers::behavior::compiled::ParsedFile;
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::attributes;

/// Functions, methods and types, by their bare names.
#[derive(Default)]
pub struct RustApi {
    pub public: HashSet<String>,
    pub private: HashSet<String>,
    /// The methods of its own traits, which any type may have.
    pub extensions: HashSet<String>,
    pub types: HashSet<String>,
    /// The structs whose derived `Debug` shows fields that no caller can read.
    pub private_types: BTreeSet<String>,
    /// The public structs that have private fields.
    pub opaque: HashSet<String>,
    pub getters: HashMap<String, Getters>,
    /// The types that the functions of each name return.
    pub returned: HashMap<String, String>,
}

impl RustApi {
    /// A program has no callers outside, so `is_program` makes all its functions count as public.
    pub fn add(&mut self, file: &ParsedFile, is_program: bool) {
        let module = module_of(&file.path);
        for (name, found) in file.root().operands().filter_map(|item| getters::in_block(item, &module)) {
            self.getters.entry(name).or_insert(found.clone()).methods.extend(found.methods);
        }
        for item in file.root().descendants() {
            let Some(name) = item.field("name").map(|name| name.text().to_owned()) else { continue };
            if let Some(kind) = item.field("return_type") {
                self.returned.entry(name.clone()).or_default().extend([kind.text(), " "]);
            }
            let owner = item.lineage().nth(2);
            let is_in_a_trait = owner.is_some_and(|owner| owner.kind() == "trait_item");
            let implements_a_trait = owner.is_some_and(|owner| owner.field("trait").is_some());
            match item.kind() {
                "function_item" | "function_signature_item" if is_in_a_trait => {
                    self.extensions.insert(name.clone());
                    self.public.insert(name);
                }
                "function_item" if is_program || implements_a_trait || is_public(item) => _ = self.public.insert(name),
                "function_item" => _ = self.private.insert(name),
                "struct_item" | "enum_item" => {
                    if has_private_fields(item) && derives_debug(item) {
                        self.private_types.insert(name.clone());
                    }
                    if has_private_fields(item) && is_public(item) {
                        self.opaque.insert(name.clone());
                    }
                    self.types.insert(name);
                }
                _ => {}
            }
        }
    }
}

pub fn is_public(item: Node) -> bool {
    item.operands().any(|child| child.text() == "pub")
}

/// `a::b::` for `src/a/b.rs`.
fn module_of(path: &str) -> String {
    let inner = path.rsplit("src/").next().unwrap_or(path).trim_end_matches(".rs");
    inner.split('/').filter(|name| !["lib", "main", "mod"].contains(name)).map(|name| format!("{name}::")).collect()
}

fn derives_debug(item: Node) -> bool {
    attributes(item).any(|attribute| attribute.text().contains("derive") && attribute.text().contains("Debug"))
}

fn has_private_fields(item: Node) -> bool {
    let Some(body) = item.field("body").filter(|_| item.kind() == "struct_item") else { return false };
    let parts: Vec<_> = body.operands().filter(|part| part.kind() != "attribute_item").collect();
    if body.kind() == "field_declaration_list" {
        return !parts.into_iter().all(is_public);
    }
    // In a tuple struct, each `pub` stands beside its field's type.
    2 * parts.iter().filter(|part| part.text() == "pub").count() != parts.len()
}
