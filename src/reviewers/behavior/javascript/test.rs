//! Writes a claim as a test, in the style of the file that it joins.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::{JavaScript, imports};
use crate::review::outcome::Cause;
use crate::review::search::{Search, is_among};
use crate::reviewers::behavior::language::{Assertion, GeneratedTest};
use crate::reviewers::behavior::script::outline::syntax_of;
use crate::reviewers::behavior::script::program::{Program, literal, quoted};
use crate::reviewers::behavior::script::{TestEnding, indented};
use crate::reviewers::behavior::stage::Stage;
use crate::reviewers::behavior::value::{NameNeed, Value};
use crate::reviewers::syntax::Tree;
use crate::reviewers::tests::runner::TestRunner;

const OWN_FILE: &str = "behavior.test.mjs";
const RUNNERS: &str = "node:test vitest @jest/globals mocha ava tape tap uvu";
const TAKE: &str = "const take = (items) => { const taken = []; for (const item of items) if (taken.push(item) === 100) break; return taken; };";

static USES_IT: Search = Search::new(&[], r"(?m)^\s*it[.(]");

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// jest and vitest.
    Expect,
    Ava,
    Tape,
    /// `node:assert`, under any runner.
    Assert,
}

/// A file of tests. One with no path is still to be made.
pub struct TestFile {
    path: String,
    is_new: bool,
    imports: Vec<NameNeed>,
    /// The statements that import its runner.
    runner_imports: BTreeSet<String>,
    is_commonjs: bool,
    is_vitest: bool,
    style: Style,
    layout: Layout,
    /// What defines a test. `None` in a script that has no runner.
    define: Option<String>,
}

impl TestFile {
    pub fn read(stage: &mut Stage, path: &str, runners: &BTreeSet<TestRunner>) -> Result<Self, Cause> {
        let is_new = path.is_empty();
        let path = if is_new { format!("{}{OWN_FILE}", stage.workspace.dir()) } else { path.to_owned() };
        let text = stage.read(&path)?.unwrap_or_default();
        let tree = Tree::parse(&text, syntax_of(&path));
        let found = tree.as_ref().map(|tree| imports::of(tree.root(&text), &path)).unwrap_or_default();
        let is_from = |need: &NameNeed, list| matches!(need, NameNeed::Import { module, .. } if is_among(module, list));
        let name_from =
            |list| found.iter().find(|(need, _)| is_from(need, list)).map(|(need, _)| need.name().to_owned());
        let of_runner = found.iter().filter(|(need, _)| is_from(need, RUNNERS));

        let is_vitest = runners.contains(&TestRunner::Vitest);
        let style = match () {
            () if is_vitest || runners.contains(&TestRunner::Jest) => Style::Expect,
            () if name_from("ava").is_some() => Style::Ava,
            () if name_from("tape").is_some() => Style::Tape,
            () => Style::Assert,
        };
        let is_imported = |name: &&str| of_runner.clone().any(|(need, _)| need.name() == *name);
        let usual = if USES_IT.is_in(&text) { "it" } else { "test" };
        let has_globals = style == Style::Expect || runners.contains(&TestRunner::Mocha);
        let define = [usual, "test", "it"].into_iter().find(is_imported).or(has_globals.then_some(usual));
        Ok(Self {
            is_new,
            runner_imports: of_runner.clone().map(|(_, statement)| statement.text().to_owned()).collect(),
            is_commonjs: !is_new && !text.lines().any(|line| line.starts_with("import ")) && !path.ends_with(".mjs"),
            is_vitest,
            style,
            layout: Layout::of(&text),
            define: define.map(str::to_owned).or_else(|| name_from("ava tape node:test")),
            imports: found.iter().map(|(need, _)| need.clone()).collect(),
            path,
        })
    }

    /// A file to take its place, whose only test makes this call and may take for ever.
    pub fn with_only(&self, call: &str) -> String {
        let imports: Vec<_> = self.runner_imports.iter().map(String::as_str).collect();
        let test = match &self.define {
            Some(define) => {
                format!("{define}(\"reviewrun\", function () {{ this?.timeout?.(0); return {call}; }}, 2 ** 31 - 1)")
            }
            None => call.to_owned(),
        };
        format!("// @ts-nocheck\n{}\n;{test};\n", imports.join("\n"))
    }

    pub fn test(&self, claim: &Assertion, program: &Program, check: &TestEnding) -> GeneratedTest {
        let mut needs = program.imports.clone();
        let mut body = program.statements.clone();
        let assert = self.assertions(&mut needs);
        body.push(self.check(&assert, &program.call, check));
        if body.iter().any(|statement| statement.contains("take(")) {
            body.insert(0, TAKE.to_owned());
        }
        if claim.may_hang {
            needs.push(self.standard("vm", "node:vm", "default"));
            let run = format!("const run = async () => {{\n{}}};", indented(&body, "  "));
            body = vec![run, "await vm.runInNewContext(\"run()\", { run }, { timeout: 5000 });".to_owned()];
        }
        match (self.style, check) {
            (Style::Ava, TestEnding::Returns) => body.push("t.pass();".to_owned()),
            (Style::Tape, _) => body.push("t.end();".to_owned()),
            _ => {}
        }

        let asynchronous = if body.iter().any(|statement| statement.contains("await ")) { "async " } else { "" };
        let context = if matches!(self.style, Style::Ava | Style::Tape) { "t" } else { "" };
        let define = self.define.as_deref().unwrap_or("test");
        if self.define.is_none() {
            needs.push(self.standard("test", "node:test", "default"));
        }
        let title = quoted(&claim.name.replace('_', " "));
        let code = format!("{define}({title}, {asynchronous}({context}) => {{\n{}}});", indented(&body, "  "));

        needs.retain(|need| !self.imports.iter().any(|own| own.name() == need.name()));
        let import = |need| self.layout.apply(&imports::statement(&self.in_own_form(need), &self.path));
        let (preamble, code) = (needs.iter().map(import).collect(), self.layout.apply(&code));
        GeneratedTest {
            path: self.path.clone(),
            preamble,
            code,
            command: self.is_new.then(|| format!("node {OWN_FILE}")),
        }
    }

    /// An ES module has no `require`, and gets what that would give as the default.
    fn in_own_form(&self, need: &NameNeed) -> NameNeed {
        match need.clone() {
            NameNeed::Import { name, module, member, is_required: true } if !self.is_commonjs => {
                NameNeed::Import { name, module, member: member.or(Some("default".to_owned())), is_required: false }
            }
            need => need,
        }
    }

    fn standard(&self, name: &str, module: &str, member: &str) -> NameNeed {
        let member = Some(member.to_owned()).filter(|member| !self.is_commonjs || member != "default");
        NameNeed::Import { name: name.to_owned(), module: module.to_owned(), member, is_required: self.is_commonjs }
    }

    /// The name that assertions start with.
    fn assertions(&self, needs: &mut Vec<NameNeed>) -> String {
        match self.style {
            Style::Ava | Style::Tape => "t".to_owned(),
            Style::Expect => {
                if !self.runner_imports.is_empty() {
                    needs.push(self.standard(
                        "expect",
                        if self.is_vitest { "vitest" } else { "@jest/globals" },
                        "expect",
                    ));
                }
                "expect".to_owned()
            }
            Style::Assert => {
                let is_another = |need: &NameNeed| {
                    let is_nodes = |module: &str| module.trim_start_matches("node:").starts_with("assert");
                    matches!(need, NameNeed::Import { name, module, .. } if name == "assert" && !is_nodes(module))
                };
                let name = if self.imports.iter().any(is_another) { "nodeAssert" } else { "assert" };
                needs.push(self.standard(name, "node:assert", "default"));
                name.to_owned()
            }
        }
    }

    fn check(&self, assert: &str, call: &str, check: &TestEnding) -> String {
        match check {
            TestEnding::Returns => format!("{call};"),
            TestEnding::Equal { code, value } => {
                let is_a_collection = matches!(value, Value::Items(..) | Value::Pairs(..) | Value::Bytes(_));
                let value = literal(&JavaScript, value);
                match self.style {
                    Style::Expect if is_a_collection => format!("expect({code}).toEqual({value});"),
                    Style::Expect => format!("expect({code}).toBe({value});"),
                    Style::Ava | Style::Tape => format!("t.deepEqual({code}, {value});"),
                    Style::Assert => format!("{assert}.deepStrictEqual({code}, {value});"),
                }
            }
            TestEnding::Raises(kind) => {
                let error = if kind.is_empty() { String::new() } else { format!("{{ name: {} }}", quoted(kind)) };
                let is_async = call.contains("await ");
                match (self.style, is_async) {
                    (Style::Expect, false) if error.is_empty() => format!("expect(() => {call}).toThrow();"),
                    (Style::Expect, false) => {
                        format!("expect(() => {call}).toThrow(expect.objectContaining({error}));")
                    }
                    (Style::Expect, true) => {
                        format!("await expect((async () => {call})()).rejects.toMatchObject({error});")
                    }
                    (Style::Ava, true) => format!("await t.throwsAsync(async () => {call}, {error});"),
                    (_, true) => format!("await {assert}.rejects(async () => {call}, {error});"),
                    (_, false) => format!("{assert}.throws(() => {call}, {error});"),
                }
            }
        }
    }
}
