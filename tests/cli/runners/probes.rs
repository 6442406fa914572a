//! Which tests run which lines, under each real runner. A line that ends in `by a b` is run by those tests alone.

use reviewrun::reviewers::probes::{ProbeTarget, Probes};

use super::*;

const PYTHON: &str = r#""""A cart."""
from __future__ import annotations
import contextlib
LIMIT = 3  # by loading
@contextlib.contextmanager
def opened(): yield 1
def size(n: int) -> str:  # by a b
    """Its size."""
    if(n > LIMIT):  # by a b
        return "big"  # by a
    elif n < 0:  # by b
        raise ValueError(  # by
            "negative"  # by
        )
    with (opened() as one, opened()):  # by b
        for _ in 1, 2: n += one  # by b
    return (
        "even"  # by
        if n % 2 == 0
        else "odd"
    )
"#;

const SCRIPT: &str = r#"'use strict'
const LIMIT = 3 // by loading
function size(n) { // by a b
  if (n > LIMIT) // by a b
    return 'big' // by a
  else if (n < 0) { // by b
    throw new Error('negative') // by
  }
  switch (n) { case 7: return 'never' } // by b
  return n % 2 === 0 // by b
    ? 'even' // by
    : [n].map(() => 'odd')[0] // by b
}
"#;

#[track_caller]
fn assert_reached(project: &mut Project, script: &str, path: &str, setup: Option<&str>) {
    let read = |project: &Project| std::fs::read_to_string(project.root.path().join(SOURCE).join(path)).unwrap();
    let text = read(project);
    let targets = [ProbeTarget { path: path.to_owned(), lines: vec![(1, u32::MAX)] }];
    let mut probes = Probes::new(&mut project.workspace, &targets).unwrap();
    let suite = Suite { script, report: None };
    let coverage = probes.measure(&suite, &mut project.workspace, &TestRequest::default(), setup).unwrap();
    println!("$ {script}\n{}\n{}", coverage.run.output, read(project));
    assert_eq!((coverage.run.code, &probes.unmeasured), (0, &Default::default()));
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, expected)) = line.split_once("# by").or(line.split_once("// by")) else { continue };
        let reach = coverage.reach(path, number).unwrap();
        let last_letter = |test: &TestId| test.names.concat().to_lowercase().pop().unwrap().to_string();
        let mut names: Vec<_> = reach.tests.iter().map(last_letter).collect();
        names.extend(reach.outside_tests.then(|| "loading".to_owned()));
        assert_eq!(names.join(" "), expected.trim(), "{line}");
    }
    probes.remove(&mut project.workspace).unwrap();
    assert_eq!(read(project), text);
}

#[test]
fn in_python_even_after_a_check_that_objects_to_probes() {
    let tests = "import unittest, cart\nclass T(unittest.TestCase):\n def test_a(s): assert cart.size(4) == 'big'\n \
                 def test_b(s): assert cart.size(1) == 'odd'\n";
    let saved_on_windows = format!("\u{feff}{}", PYTHON.replace('\n', "\r\n"));
    for (source, script) in [(PYTHON, "ruff check --select F . && pytest"), (&saved_on_windows, "python -m unittest")] {
        assert_reached(&mut Project::new(&[("cart.py", source), ("test_cart.py", tests)]), script, "cart.py", None);
    }
}

#[test]
fn in_javascript() {
    let tests = "const size = require('./cart')\nit('a', () => { size(4) })\nit('b', () => { size(1) })\n";
    let with_node = format!("const {{ it }} = require('node:test')\n{tests}");
    let source = format!("{SCRIPT}module.exports = size");
    for (tests, script) in [(tests, "mocha cart.test.js"), (tests, "jest"), (&with_node, "node --test")] {
        let files = [("package.json", "{}"), ("cart.js", &source), ("cart.test.js", tests)];
        assert_reached(&mut Project::new(&files), script, "cart.js", None);
    }
}

#[test]
fn in_typescript_with_jsx() {
    let source = format!(
        "/** @jsx h */\n{SCRIPT}const h = (tag: string) => tag\nexport default (n: number) => <b>{{size(n)}}</b>"
    );
    let tests = "import size from './cart'\nit('a', () => { size(4) })\nit('b', () => { size(1) })\n";
    let settings = r#"{"compilerOptions": {"jsx": "react", "jsxFactory": "h"}}"#;
    let files = [("package.json", "{}"), ("tsconfig.json", settings), ("cart.tsx", &source), ("cart.test.ts", tests)];
    assert_reached(&mut Project::new(&files), "vitest run --globals", "cart.tsx", None);
}

#[test]
fn in_a_copy_that_setup_made() {
    let source = format!("{SCRIPT}module.exports = size");
    let tests = "const size = require('./built')\nit('a', () => { size(4) })\nit('b', () => { size(1) })\n";
    let mut project = Project::new(&[("cart.js", &source), ("built.js", &source), ("test.js", tests)]);
    let targets = [ProbeTarget { path: "cart.js".to_owned(), lines: vec![(1, 9)] }];
    let mut probes = Probes::new(&mut project.workspace, &targets).unwrap();
    let suite = Suite { script: "mocha", report: None };
    let coverage = probes.measure(&suite, &mut project.workspace, &TestRequest::default(), Some("false")).unwrap();
    assert_eq!(coverage.reach("cart.js", 5), None);
    assert!(probes.unmeasured["cart.js"].contains("`setup` fails"));
    probes.remove(&mut project.workspace).unwrap();
    assert_reached(&mut project, "mocha", "cart.js", Some("cp cart.js built.js"));
}

#[test]
fn in_go() {
    let source = "package cart\n\nvar limit = 3 // by loading\n\nfunc size(n int) string { // by a b\n\
                  if n > limit { // by a b\nreturn \"big\" // by a\n} else if n < 0 {\npanic(n) // by\n}\n\
                  switch n { // by b\ncase 1:\nreturn \"odd\" // by b\ndefault:\nreturn \"even\" // by\n}\n}\n";
    let tests = "package cart\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Parallel(); size(4) }\n\
                 func TestB(t *testing.T) { t.Parallel(); size(1) }\n";
    let files = [("go.mod", "module cart\ngo 1.16\n"), ("cart.go", source), ("cart_test.go", tests)];
    assert_reached(&mut Project::new(&files), "go test ./...", "cart.go", None);
}

#[test]
fn in_rust() {
    let source = "//! A cart.\n#![no_std]\n#![deny(warnings)]\n#![forbid(unsafe_code)]\n\
                  /// The most.\nconst fn limit() -> i32 { 3 }\npub mod inner {\n\
                  pub fn size(n: i32) -> &'static str { // by a b\nif n > super::limit() { // by a b\n\
                  return \"big\"; // by a\n}\n#[allow(unused)]\nlet m = n; // by b\nmatch m { // by b\n\
                  1 => \"odd\", // by b\n_ => \"even\", // by\n}\n}\n}\n\
                  #[test] fn a() { inner::size(4); }\n#[test] fn b() { inner::size(1); }\n";
    for edition in ["2015", "2024"] {
        let manifest = format!("[package]\nname = 'cart'\nedition = '{edition}'\n[workspace]\n");
        let mut project = Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", source)]);
        assert_reached(&mut project, "cargo test --lib", "src/lib.rs", None);
    }
}
