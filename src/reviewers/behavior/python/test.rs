//! Writes a claim as a test for pytest, for unittest, or for Python alone.

use super::{Python, PythonProject};
use crate::review::outcome::Cause;
use crate::reviewers::behavior::language::{Assertion, GeneratedTest};
use crate::reviewers::behavior::script::program::{Program, literal, quoted};
use crate::reviewers::behavior::script::{TestEnding, indented};
use crate::reviewers::behavior::stage::Stage;
use crate::reviewers::behavior::value::NameNeed;
use crate::reviewers::tests::runner::TestRunner;

/// The standard modules that our own code uses, each after a sign of its use.
const USED: [(&str, &str); 6] = [
    ("asyncio.run(", "asyncio"),
    ("itertools.islice(", "itertools"),
    ("signal.setitimer(", "signal"),
    ("sys.exit(", "sys"),
    ("pytest.raises(", "pytest"),
    ("unittest.TestCase", "unittest"),
];
const OWN_FILE: &str = "test_behavior.py";

/// Those of the program, and those that this code needs.
pub fn imports(program: &Program, code: &[&str]) -> Vec<String> {
    let used = USED.iter().filter(|(sign, _)| code.iter().any(|code| code.contains(sign)));
    used.map(|(_, module)| format!("import {module}")).chain(program.imports.iter().map(import)).collect()
}

fn import(need: &NameNeed) -> String {
    match need {
        NameNeed::Import { name, module, member: Some(member), .. } if member == name => {
            format!("from {module} import {name}")
        }
        NameNeed::Import { name, module, member: Some(member), .. } => {
            format!("from {module} import {member} as {name}")
        }
        NameNeed::Import { name, module, .. } if module == name => format!("import {module}"),
        NameNeed::Import { name, module, .. } => format!("import {module} as {name}"),
        NameNeed::Definition { code, .. } => code.clone(),
    }
}

pub fn write(
    project: &PythonProject,
    stage: &mut Stage,
    claim: &Assertion,
    program: &Program,
    check: &TestEnding,
) -> Result<GeneratedTest, Cause> {
    let recording = &project.recording;
    let host = if recording.hosts.contains(claim.file) { claim.file.to_owned() } else { recording.host_for("") };
    let is_pytest = recording.runners.contains(&TestRunner::Pytest) && !host.is_empty();

    let mut body = [program.statements.clone(), checks(program, check, is_pytest)].concat();
    if claim.may_hang {
        body.insert(0, "signal.signal(signal.SIGVTALRM, lambda *_: sys.exit(\"it hangs\"))".to_owned());
        body.insert(1, "signal.setitimer(signal.ITIMER_VIRTUAL, 2)".to_owned());
        body.push("signal.setitimer(signal.ITIMER_VIRTUAL, 0)".to_owned());
    }
    let name = &claim.name;
    let code = if is_pytest {
        format!("\ndef test_{name}():\n{}", indented(&body, "    "))
    } else {
        let class: String = name.split('_').flat_map(capitalized).collect();
        format!("\nclass Test{class}(unittest.TestCase):\n    def test_{name}(self):\n{}", indented(&body, "        "))
    };

    let mut preamble = imports(program, &[&code]);
    if let TestEnding::Raises(kind) = check {
        preamble.extend(kind.rsplit_once('.').map(|(module, _)| format!("import {module}")));
    }
    if !host.is_empty() {
        let existing = stage.read(&host)?.unwrap_or_default();
        let own_module = host.trim_end_matches(".py").rsplit('/').next().unwrap_or_default();
        let is_there = |line: &String| {
            existing.lines().any(|own| own.trim_end() == line) || line.contains(&format!("{own_module} import "))
        };
        preamble.retain(|line| !is_there(line));
        return Ok(GeneratedTest { path: host, preamble, code, command: None });
    }
    let working_folder = stage.workspace.dir();
    let roots = project.modules.values().filter_map(|(root, _)| root.strip_prefix(working_folder));
    let paths = roots.filter(|root| !root.is_empty()).map(|root| format!("sys.path.insert(0, {})", quoted(root)));
    let paths: Vec<_> = paths.collect();
    if !paths.is_empty() {
        preamble.splice(..0, ["import sys".to_owned()].into_iter().chain(paths));
    }
    let command = Some(format!("{} -m unittest {OWN_FILE}", super::USUAL_PYTHON));
    Ok(GeneratedTest { path: format!("{working_folder}{OWN_FILE}"), preamble, code, command })
}

fn capitalized(word: &str) -> impl Iterator<Item = char> {
    word.chars().enumerate().map(|(index, letter)| if index == 0 { letter.to_ascii_uppercase() } else { letter })
}

fn checks(program: &Program, check: &TestEnding, is_pytest: bool) -> Vec<String> {
    let call = &program.call;
    match check {
        TestEnding::Returns => vec![call.clone()],
        TestEnding::Raises(kind) if is_pytest => vec![format!("with pytest.raises({kind}):\n    {call}")],
        TestEnding::Raises(kind) => vec![format!("with self.assertRaises({kind}):\n    {call}")],
        TestEnding::Equal { code, value } => vec![match (literal(&Python, value), is_pytest) {
            (value, true) if ["None", "True", "False"].contains(&value.as_str()) => format!("assert {code} is {value}"),
            (value, true) => format!("assert {code} == {value}"),
            (value, false) => format!("self.assertEqual({code}, {value})"),
        }],
    }
}
