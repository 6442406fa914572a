//! Finds where a Rust test is written, by following its path through the crate's modules.

use std::collections::HashMap;
use std::rc::Rc;

use ast_grep_language::SupportLang;

use super::read_source;
use crate::reviewers::syntax::{Node, Tree};
use crate::workspace::{Workspace, normalize};

/// What a file declares, each by its path inside the file, such as `tests::adds`.
#[derive(Default)]
struct Declarations {
    /// The lines of functions and of inline modules.
    lines: HashMap<String, u32>,
    /// The modules that are in other files, with the path that an attribute gives.
    file_modules: HashMap<String, Option<String>>,
    /// The first line of each word among the arguments of a macro that may define tests.
    macro_words: HashMap<String, u32>,
}

#[derive(Default)]
pub struct Sources {
    outlines: HashMap<String, Option<Rc<Declarations>>>,
}

impl Sources {
    /// The file and line of the test with this path in the crate of `root`. A macro's tests are where it is called.
    pub fn locate(&mut self, workspace: &mut Workspace, root: &str, names: &[String]) -> (String, Option<u32>) {
        let mut file = root.to_owned();
        // Where the current file's modules lie.
        let mut folder = parent(root).to_owned();
        let mut start = 0;
        let mut line = None;
        for end in 0..names.len() {
            let Some(outline) = self.outline(workspace, &file) else { break };
            let inner = &names[start..=end];
            let key = inner.join("::");
            let is_module = end + 1 < names.len();
            if let Some(given) = outline.file_modules.get(&key).filter(|_| is_module) {
                let candidates = module_files(&file, &folder, inner, given.as_deref());
                let found = candidates.into_iter().find(|(path, _)| self.outline(workspace, path).is_some());
                let Some(found) = found else { break };
                (file, folder) = found;
                start = end + 1;
                line = None;
            } else {
                line = outline.lines.get(&key).or(outline.macro_words.get(&names[end])).copied().or(line);
            }
        }
        (file, line)
    }

    fn outline(&mut self, workspace: &mut Workspace, file: &str) -> Option<Rc<Declarations>> {
        let read = || read_source(workspace, file).map(|text| Rc::new(Declarations::of(&text)));
        self.outlines.entry(file.to_owned()).or_insert_with(read).clone()
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The files that a module may be in, each with the folder of its own modules.
fn module_files(file: &str, folder: &str, inner: &[String], given: Option<&str>) -> Vec<(String, String)> {
    let Some(given) = given else {
        let own = normalize(&format!("{folder}/{}", inner.join("/").replace("r#", ""))).unwrap_or_default();
        return vec![(format!("{own}.rs"), own.clone()), (format!("{own}/mod.rs"), own)];
    };
    let start = match inner {
        [outer @ .., _] if !outer.is_empty() => format!("{folder}/{}", outer.join("/")),
        _ => parent(file).to_owned(),
    };
    let path = normalize(&format!("{start}/{given}")).unwrap_or_default();
    vec![(path.clone(), parent(&path).to_owned())]
}

impl Declarations {
    fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let Some(tree) = Tree::parse(text, SupportLang::Rust) else { return outline };
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_of = |node: Node| line_ends.partition_point(|&end| end < node.range().start) as u32 + 1;
        let mut modules: Vec<_> = tree.nodes(text).take(1).map(|root| (root, String::new())).collect();
        while let Some((body, prefix)) = modules.pop() {
            let mut given_path = None;
            for item in body.children() {
                let key = format!("{prefix}{}", item.field("name").map_or("", Node::text));
                match (item.kind(), item.field("body")) {
                    ("attribute_item", _) => given_path = path_in(item).or(given_path),
                    ("mod_item", None) => _ = outline.file_modules.insert(key, given_path.take()),
                    ("mod_item", Some(body)) => {
                        given_path = None;
                        modules.push((body, format!("{key}::")));
                        outline.lines.insert(key, line_of(item));
                    }
                    ("function_item", _) => _ = outline.lines.insert(key, line_of(item)),
                    ("macro_invocation" | "expression_statement", _) => {
                        for word in words(item) {
                            outline.macro_words.entry(word.text().to_owned()).or_insert(line_of(word));
                        }
                    }
                    _ => {}
                }
            }
        }
        outline
    }
}

fn words(node: Node) -> Vec<Node> {
    let mut words = Vec::new();
    let mut open = vec![node];
    while let Some(node) = open.pop() {
        if node.kind() == "identifier" {
            words.push(node);
        }
        open.extend(node.children());
    }
    words.reverse();
    words
}

/// The `file` of `#[path = "file"]`.
fn path_in(attribute: Node) -> Option<String> {
    attribute.text().strip_prefix("#[path")?.split('"').nth(1).map(str::to_owned)
}
