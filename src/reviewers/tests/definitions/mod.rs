//! Finds the tests in a file's text, and the assertions in each.

mod grammar;

use std::ops::Range;

pub use self::grammar::{Grammar, attributes, with_attributes};
use super::runner::{TestId, TestResult};
use crate::review::search::Search;
use crate::reviewers::syntax::{Node, Tree};

/// One test as it is written. With parameters it stands for several.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The names of its classes, suites or modules.
    scopes: Vec<String>,
    /// With its decorators or attributes.
    pub bytes: Range<usize>,
    /// The first and the last.
    pub lines: (u32, u32),
    /// The statements of its body.
    pub statements: Vec<Range<usize>>,
    pub assertions: Vec<Range<usize>>,
}

/// A file that may hold tests.
pub struct TestFile {
    pub text: String,
    pub definitions: Vec<Definition>,
    /// In helpers too.
    pub assertions: usize,
}

impl TestFile {
    /// One in a language that we do not parse has no definitions.
    pub fn parse(path: &str, text: String) -> Self {
        let (definitions, assertions) = find(path, &text).unwrap_or_default();
        Self { text, definitions, assertions }
    }

    /// By name where a name fits, since a runner's lines may be those of compiled code.
    pub fn definition(&self, test: &TestResult) -> Option<&Definition> {
        let fit = |definition: &Definition| {
            let depth = test.id.names.iter().rposition(|name| without_parameters(name) == definition.name)?;
            let is_in_scope = definition.scopes.iter().all(|scope| test.id.names.contains(scope));
            Some((depth, is_in_scope, definition.has_line(test.line)))
        };
        let named = self.definitions.iter().filter_map(|definition| Some((fit(definition)?, definition)));
        let named = named.rev().max_by_key(|(fit, _)| *fit).map(|(_, definition)| definition);
        named.or_else(|| self.definitions.iter().rfind(|definition| definition.has_line(test.line)))
    }
}

impl Definition {
    pub fn has_line(&self, line: Option<u32>) -> bool {
        line.is_some_and(|line| (self.lines.0..=self.lines.1).contains(&line))
    }
}

/// A definition with the text of its file.
#[derive(Clone, Copy)]
pub struct TestForm<'a> {
    pub file: &'a TestFile,
    pub definition: &'a Definition,
}

impl<'a> TestForm<'a> {
    /// From the start of its first line, so that all its lines keep their indentation.
    pub fn text(self) -> &'a str {
        let Range { start, end } = self.definition.bytes;
        let line_start = self.file.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        &self.file.text[line_start..end]
    }

    /// Each without its layout.
    pub fn assertions(self) -> Vec<String> {
        let squeezed = |bytes: &Range<usize>| self.file.text[bytes.clone()].split_whitespace().collect();
        self.definition.assertions.iter().map(squeezed).collect()
    }

    /// Whether its assertions hold a number, a string or a truth value that the other form's lack.
    pub fn expects_other_values_than(self, other: TestForm) -> bool {
        static LITERAL: Search =
            Search::new(&[], r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\b\d[\w.]*|\b(?i:true|false|none|null|nil)\b"#);
        let literals = |form: TestForm| {
            let assertions = form.assertions().join(" ");
            LITERAL.ranges(&assertions).map(|bytes| assertions[bytes].replace('\'', "\"")).collect::<Vec<_>>()
        };
        let others = literals(other);
        literals(self).iter().any(|literal| !others.contains(literal))
    }

    /// How many of its assertions the other form lacks.
    pub fn assertions_lost_in(self, other: Option<TestForm>) -> usize {
        let others = other.map(TestForm::assertions).unwrap_or_default();
        self.assertions().iter().filter(|assertion| !others.contains(assertion)).count()
    }
}

/// What the rows of one table-driven test share.
pub fn without_parameters(name: &str) -> &str {
    match name.split_once('[') {
        Some((function, _)) if name.ends_with(']') && !function.contains(' ') => function,
        _ => name,
    }
}

pub fn own_name(id: &TestId) -> &str {
    id.names.last().map_or("", String::as_str)
}

fn find(path: &str, text: &str) -> Option<(Vec<Definition>, usize)> {
    let grammar = Grammar::of(path)?;
    let tree = Tree::parse(text, grammar.syntax(path))?;
    let nodes = || tree.root(text).descendants();
    let assertions: Vec<_> = nodes().filter_map(|node| grammar.assertion(node)).collect();
    let line_starts: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_of = |offset: usize| line_starts.partition_point(|&newline| newline < offset) as u32 + 1;

    let define = |node: Node| {
        let test = grammar.test(node)?;
        let first = assertions.partition_point(|assertion| assertion.start < test.bytes.start);
        let inside = assertions[first..].iter().take_while(|assertion| assertion.start < test.bytes.end);
        Some(Definition {
            name: test.name,
            scopes: node.lineage().skip(1).filter_map(|outer| grammar.scope(outer)).collect(),
            lines: (line_of(test.bytes.start), line_of(test.bytes.end)),
            statements: test.body.map(|body| body.operands().map(Node::range).collect()).unwrap_or_default(),
            assertions: inside.cloned().collect(),
            bytes: test.bytes,
        })
    };
    Some((nodes().filter_map(define).collect(), assertions.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_assertions_are_found_in_each_language() {
        let cases = [
            ("a.py", "class A:\n  @mark\n  def test_a(self):\n    assert a\n    self.assertEqual(a, b)\n    a()\n"),
            (
                "a.ts",
                "describe('A', () => {\n it.each([1])('test_a', async () => {\n expect(a).toBe(1)\n await assert.rejects(a)\n a() }) })",
            ),
            (
                "a.go",
                "package a\nfunc TestA(t *testing.T) {\n if a { t.Errorf(\"a\") }\n require.Equal(t, a, b)\n a() }",
            ),
            (
                "a.rs",
                "mod tests {\n#[test]\nfn test_a() {\n assert!(a);\n a();\n assert_eq!(a, b) }\n fn helper() {} }",
            ),
        ];
        for (path, text) in cases {
            let file = TestFile::parse(path, text.to_owned());
            let [definition] = &file.definitions[..] else { panic!("{path}: {:?}", file.definitions) };
            assert_eq!(definition.name.to_lowercase().replace('_', ""), "testa", "{path}");
            assert_eq!(
                (definition.lines.0, definition.assertions.len(), definition.statements.len()),
                (2, 2, 3),
                "{path}"
            );
        }
    }
}
