//! Puts the recorder around the calls in a file of tests.

use super::imports;
use crate::review::search::is_among;
use crate::reviewers::behavior::script::outline::syntax_of;
use crate::reviewers::behavior::script::program::quoted;
use crate::reviewers::behavior::script::recording::wrapped;
use crate::reviewers::behavior::value::NameNeed;
use crate::reviewers::syntax::{Node, Tree};

/// The names that start a call of the runner or of the language.
const LEFT_ALONE: &str = "expect expectTypeOf assert should t describe it test suite vi jest require import super eval \
                          before after beforeEach afterEach beforeAll afterAll console JSON Object Math Array Promise \
                          String Number Symbol Set Map RegExp process Buffer Reflect Function this";
/// Calls that a runner moves to the top of the file, where they may use nothing of it.
const HOISTED: &str = "jest.mock jest.doMock jest.unstable_mockModule vi.mock vi.doMock vi.hoisted";
const TOOLS: &str = "vitest @jest/globals mocha chai ava tape tap uvu uvu/assert sinon should supertest fast-check \
                     assert assert/strict fs fs/promises path os util child_process url module";

/// `recorder` is the path of `record.cjs`.
pub fn with_recorder(path: &str, text: &str, recorder: &str) -> Option<String> {
    let tree = Tree::parse(text, syntax_of(path)).filter(|tree| !tree.parsed.root_node().has_error())?;
    let root = tree.root(text);
    let start = root.operands().next()?.range().start;
    let mut stretches = vec![(start..start, "", if path.contains(".ts") { "// @ts-nocheck\n" } else { "" })];
    let mut closed_until = 0;
    for node in tree.nodes(text) {
        if node.range().start < closed_until {
            continue;
        }
        if node.field("function").is_some_and(|function| is_among(function.text(), HOISTED)) {
            closed_until = node.range().end;
        } else if let Some(subject) = subject_of(node) {
            if node.kind() == "new_expression" {
                stretches.push((subject.range(), "(", ")"));
            }
            stretches.push((subject.range(), "__reviewrunOn(", ", \"reviewrun\")"));
        }
    }
    if stretches.len() == 1 {
        return None;
    }
    let entry = |(need, _): (NameNeed, _)| {
        let is_a_tool =
            matches!(&need, NameNeed::Import { module, .. } if module.starts_with("node:") || is_among(module, TOOLS));
        (!is_a_tool).then(|| format!("[{}, () => {}]", serde_json::json!(need), need.name()))
    };
    let imports: Vec<_> = imports::of(root, path).into_iter().filter_map(entry).collect();
    Some(format!(
        "{}\n;var __reviewrunRecorder;\nfunction __reviewrunOn(value) {{\n  \
         const probes = globalThis.process && globalThis.process.reviewrunProbes;\n  \
         if (!probes) return value;\n  \
         __reviewrunRecorder = __reviewrunRecorder || new (probes.require({}).Recorder)({}, [{}], globalThis);\n  \
         return __reviewrunRecorder.on(value);\n}}\n",
        wrapped(text, &stretches),
        quoted(recorder),
        quoted(path),
        imports.join(", ")
    ))
}

/// The function of a call, or the object of a method's.
fn subject_of(node: Node<'_>) -> Option<Node<'_>> {
    let callee = match node.kind() {
        "call_expression" => node.field("function")?,
        "new_expression" => node.field("constructor")?,
        _ => return None,
    };
    let first_word = callee.text().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
    let is_private = callee.field("property").is_some_and(|property| property.text().starts_with('#'));
    let is_tagged = node.field("arguments").is_some_and(|arguments| arguments.kind() != "arguments");
    if is_among(first_word, LEFT_ALONE) || callee.text().contains("?.") || is_private || is_tagged {
        return None;
    }
    let subject = callee.field("object").filter(|_| node.kind() == "call_expression").unwrap_or(callee);
    let kinds = "identifier member_expression subscript_expression call_expression new_expression";
    (is_among(subject.kind(), kinds) || subject.text().starts_with("(await ")).then_some(subject)
}
