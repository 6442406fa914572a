//! Parts a Rust source file into its code and the tests inside it.

use std::ops::Range;

use ast_grep_language::SupportLang;

use super::definitions::{Grammar, attributes, with_attributes};
use crate::review::search::Search;
use crate::reviewers::syntax::{Node, Tree};

static FOR_TESTS: Search = Search::new(&[], r"\A#\[cfg\((?:all\([^!]*?)?\btest\b");

pub struct CodeAndTests {
    /// The tests' lines are left empty.
    pub code: String,
    pub tests: String,
}

pub fn split(text: &str) -> CodeAndTests {
    let mut parts = CodeAndTests { code: String::new(), tests: String::new() };
    let mut done = 0;
    for item in test_items(text) {
        parts.code += &text[done..item.start];
        parts.code.extend(text[item.clone()].matches('\n'));
        parts.tests += &text[item.clone()];
        parts.tests.push('\n');
        done = item.end;
    }
    parts.code += &text[done..];
    parts
}

/// One side's code with the other's tests.
pub fn join(code: &CodeAndTests, tests: &CodeAndTests) -> String {
    format!("{}\n\n{}", code.code.trim_end(), tests.tests)
}

/// The bytes of each top-level item that is only for tests.
pub fn test_items(text: &str) -> Vec<Range<usize>> {
    let Some(tree) = Tree::parse(text, SupportLang::Rust) else { return Vec::new() };
    let is_for_tests = |attribute: Node| FOR_TESTS.is_in(attribute.text()) && !attribute.text().contains("not(test");
    let is_test = |item: &Node| attributes(*item).any(is_for_tests) || Grammar::Rust.test(*item).is_some();
    let items = tree.root(text).operands().filter(|item| item.kind() != "attribute_item");
    items.filter(is_test).map(with_attributes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_sides_tests_join_the_others_code() {
        let old = split("fn old() {}\n#[cfg(test)]\n#[allow(unused)]\nmod tests { fn old_test() {} }\nfn more() {}\n");
        let new = split("#[cfg(not(test))]\nfn new() {}\n#[test]\nfn new_test() {}\n");
        assert_eq!(join(&old, &new), "fn old() {}\n\n\n\nfn more() {}\n\n#[test]\nfn new_test() {}\n");
        assert!(join(&new, &old).starts_with("#[cfg(not(test))]\nfn new() {}\n\n#[cfg(test)]\n#[allow(unused)]\nmod"));
    }
}
