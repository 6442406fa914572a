//! Takes out of a test file what keeps it from loading on the other side's code, so that its other tests run.

use std::ops::Range;

use super::definitions::{Grammar, with_attributes};
use super::missing;
use super::runner::LoadFailure;
use crate::review::text::blanked;
use crate::reviewers::syntax::{Node, Tree};

/// The nodes that list imported names.
const IMPORT_LISTS: [&str; 4] = ["import_from_statement", "named_imports", "use_list", "import_spec_list"];
/// The nodes whose children can each go by themselves.
const CONTAINERS: [&str; 4] = ["module", "program", "source_file", "declaration_list"];

pub struct Cut {
    pub bytes: Range<usize>,
    /// The names that it defined or imported.
    pub names: Vec<String>,
}

/// The least that can go, at the line on which loading failed: an imported name, a test, or a statement.
pub fn at(failure: &LoadFailure, text: &str) -> Option<Cut> {
    let grammar = Grammar::of(&failure.file)?;
    let tree = Tree::parse(text, grammar.syntax(&failure.file))?;
    let missing = missing::name_in(&failure.message);
    let offset = match failure.line {
        Some(line) => start_of_code(text, line)?,
        None => text.find(missing?)?,
    };
    let node = tree.at(text, offset);
    let is_whole = |node: &Node| {
        let is_listed_import = node.kind() == "import_spec" && node.parent().is_some_and(is_import_list);
        grammar.test(*node).is_some() || is_listed_import || node.parent().is_some_and(holds_separate_parts)
    };
    let whole = node.lineage().find(is_whole).filter(|node| !CONTAINERS.contains(&node.kind()))?;
    let whole = std::iter::once(whole).chain(whole.later_siblings()).find(|it| it.kind() != "attribute_item")?;
    let imported = missing.and_then(|name| imported_name(whole, name));
    Some(imported.unwrap_or_else(|| Cut { bytes: with_attributes(whole), names: defined_names(whole) }))
}

/// The text without these bytes. No line moves.
pub fn blank(text: &mut String, bytes: Range<usize>) {
    text.replace_range(bytes.clone(), &blanked(&text[bytes]));
}

fn start_of_code(text: &str, line: u32) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take((line as usize).checked_sub(1)?).map(str::len).sum();
    Some(start + text[start..].find(|character: char| !character.is_whitespace())?)
}

fn is_import_list(node: Node) -> bool {
    IMPORT_LISTS.contains(&node.kind())
}

/// A Python class and the body of `describe` do too.
fn holds_separate_parts(node: Node) -> bool {
    let is_a_class = node.kind() == "block" && node.parent().is_some_and(|outer| outer.kind() == "class_definition");
    let is_a_suite = node.kind() == "statement_block"
        && node.lineage().nth(3).is_some_and(|call| Grammar::Script.scope(call).is_some());
    CONTAINERS.contains(&node.kind()) || is_a_class || is_a_suite
}

/// One of several names that a statement imports, with its comma.
fn imported_name(statement: Node, name: &str) -> Option<Cut> {
    let list = statement.descendants().find(|node| is_import_list(*node))?;
    let module = list.field("module_name").map(Node::range);
    let entries: Vec<_> = list.operands().filter(|entry| Some(entry.range()) != module).collect();
    let index = entries.iter().position(|entry| entry.text().split_whitespace().next() == Some(name))?;
    let own = entries[index].range();
    let bytes = match (entries.get(index + 1), index.checked_sub(1)) {
        (Some(next), _) => own.start..next.range().start,
        (None, Some(previous)) => entries[previous].range().end..own.end,
        (None, None) => return None,
    };
    Some(Cut { bytes, names: identifiers(entries[index]) })
}

fn defined_names(node: Node) -> Vec<String> {
    let node = node.field("definition").unwrap_or(node);
    let assigned = || node.operands().next().and_then(|first| first.field("left").or(first.field("name")));
    match node.field("name").or_else(assigned) {
        Some(name) if !node.kind().starts_with("import") => identifiers(name),
        _ if node.kind().starts_with("import") || node.kind() == "use_declaration" => identifiers(node),
        _ => Vec::new(),
    }
}

fn identifiers(node: Node) -> Vec<String> {
    let names = node.descendants().filter(|node| node.kind().contains("identifier"));
    names.map(|name| name.text().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_that_fails_to_load_is_cut() {
        let missing = "cannot import name 'gone'";
        let cases = [
            ("a.py", "from cart import (\n  gone as g,\n  kept,\n)\n", 1, "from cart import ( kept, )", "gone g"),
            ("a.py", "from cart import gone\nkept()\n", 1, "kept()", "cart gone"),
            ("a.py", "@mark(gone)\ndef test_a(): pass\nkept()\n", 1, "kept()", "test_a"),
            ("a.js", "import { kept, gone } from './a.js';\n", 1, "import { kept } from './a.js';", "gone"),
            ("a.js", "const { a } = require('./gone');\nkept();\n", 1, "kept();", "a"),
            ("a.go", "package a\nimport (\n\"os\"\n\"io\"\n)\n", 3, "package a import ( \"io\" )", ""),
            ("a.go", "package a\nfunc TestA(t *T) {\n gone()\n}\n", 3, "package a", "TestA"),
            ("a.rs", "mod tests {\n#[test]\nfn a() {\n gone();\n}\nfn b() {}\n}\n", 4, "mod tests { fn b() {} }", "a"),
            ("a.rs", "use shop::{gone, kept};\n", 1, "use shop::{ kept};", "gone"),
        ];
        for (file, text, line, left, names) in cases {
            let failure =
                LoadFailure { file: file.into(), line: Some(line), message: missing.into(), details: String::new() };
            let (cut, mut text) = (at(&failure, text).unwrap(), text.to_owned());
            blank(&mut text, cut.bytes);
            assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), left);
            assert_eq!(cut.names.join(" "), names, "{left}");
        }
    }
}
