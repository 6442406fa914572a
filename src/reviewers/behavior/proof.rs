//! Writes a difference as a test, runs it on both sides, and tells it in words.

use std::time::Duration;

use super::code::{Program, apply, literal, quoted};
use super::compare::{Difference, Ending, Mismatch};
use super::module::Side;
use super::outline::Language::{self, JavaScript, Python};
use super::plan::Target;
use super::sides::{Sides, Trial};
use super::value::Value;
use crate::review::outcome::Cause;
use crate::review::text;
use crate::workspace::{self, Script};

/// What a finding keeps of a proof.
const TEST_BYTES: usize = 2000;
const RUN_LIMIT: Duration = Duration::from_secs(60);
const SHOWN_BYTES: usize = 200;

/// What a test needs if it has this text in it.
const NEEDS: [(Language, &str, &str); 9] = [
    (Python, "asyncio.", "import asyncio"),
    (Python, "itertools.", "import itertools"),
    (Python, "signal.", "import signal"),
    (Python, "sys.", "import sys"),
    (
        Python,
        "asyncio.run(take(",
        "async def take(items):\n    taken = []\n    async for item in items:\n        taken.append(item)\n        if len(taken) == 100:\n            break\n    return taken",
    ),
    (JavaScript, "fs.", "import fs from \"node:fs\";"),
    (JavaScript, "vm.", "import vm from \"node:vm\";"),
    (
        JavaScript,
        "take(",
        "const take = (items) => { const taken = []; for (const item of items) if (taken.push(item) === 100) break; return taken; };",
    ),
    (
        JavaScript,
        "takeAsync(",
        "const takeAsync = async (items) => { const taken = []; for await (const item of items) if (taken.push(item) === 100) break; return taken; };",
    ),
];

/// A difference that was reproduced in fresh processes.
pub struct Proof {
    pub difference: Difference,
    pub trigger: String,
    pub consequence: String,
    pub test: String,
}

pub fn prove(sides: &mut Sides, target: &Target, trial: &Trial) -> Result<Option<Proof>, Cause> {
    let Some(difference) = trial.difference.clone() else { return Ok(None) };
    let language = sides.module.file.language;
    let program = Program::of(language, target.function, &trial.case, matches!(difference, Difference::Argument(..)));
    let body = [program.statements.clone(), checks(language, &program, trial, &difference)].concat();
    // The head's test is the one to show. The base's differs only if the file or its exports have moved.
    let [on_base, test] = [Side::Base, Side::Head].map(|side| match language {
        Python => python_test(sides, side, target, &program, &body),
        JavaScript => javascript_test(sides, side, target, &program, &body),
    });
    let holds = passes(sides, Side::Base, &on_base, 1)?
        && !passes(sides, Side::Head, &test, 1)?
        // With another order in Python's sets.
        && (language != Python || passes(sides, Side::Base, &on_base, 2)?);
    let trigger = [&program.statements[..], std::slice::from_ref(&program.call)].concat();
    let trigger = trigger.join(if language == Python { "; " } else { " " }).replace("loaded.default.", "");
    let trigger = trigger.replace("loaded.default", &target.unit.name);
    let consequence = consequence(language, &program, trial, &difference);
    // Half a test would not run.
    let test = if test.len() <= TEST_BYTES { test } else { format!("(its test ran, but is over {TEST_BYTES} bytes)") };
    Ok(holds.then_some(Proof { difference, trigger, consequence, test }))
}

/// How a call ended, after "it".
pub fn told(ending: &Ending) -> String {
    match ending {
        Ending::Raised { kind, message, .. } if message.is_empty() => format!("raises {kind}"),
        Ending::Raised { kind, message, .. } => format!("raises {kind} ({})", text::inert_line(message)),
        Ending::Hang => "does not finish".to_owned(),
        Ending::Died => "ends the process".to_owned(),
        Ending::Returned(_) | Ending::Unbuilt => "returns".to_owned(),
    }
}

fn consequence(language: Language, program: &Program, trial: &Trial, difference: &Difference) -> String {
    let shown = |value: &Value| text::head(&literal(language, value), SHOWN_BYTES);
    let ended = |ending: &Ending| match ending {
        Ending::Returned(value) => format!("returns {}", shown(value)),
        other => told(other),
    };
    let part = |Mismatch { way, base, head }: &'_ Mismatch, whole: &str| {
        format!("`{}` is {} on the base and {} on the head.", apply(way, whole), shown(base), shown(head))
    };
    match difference {
        Difference::Argument(index, mismatch) => {
            format!("After the call, {}", part(mismatch, &program.watched[*index]))
        }
        Difference::Result(mismatch) if mismatch.way != "{}" => part(mismatch, "result"),
        Difference::Result(Mismatch { base, head, .. }) => {
            format!("The base returns {}; the head returns {}.", shown(base), shown(head))
        }
        _ => format!("The base {}; the head {}.", ended(&trial.base.ending), ended(&trial.head.ending)),
    }
}

fn checks(language: Language, program: &Program, trial: &Trial, difference: &Difference) -> Vec<String> {
    let call = apply(&trial.base.finish, &program.call);
    let alone = if language == Python { call.clone() } else { format!("{call};") };
    let equal = |Mismatch { way, base, .. }: &Mismatch, whole: &str| match (apply(way, whole), literal(language, base))
    {
        (part, expected) if language == JavaScript => format!("assert.deepStrictEqual({part}, {expected});"),
        (part, expected) if expected == "None" => format!("assert {part} is None"),
        (part, expected) => format!("assert {part} == {expected}"),
    };
    match (difference, language) {
        (Difference::Result(mismatch), _) => vec![equal(mismatch, &call)],
        (Difference::Argument(index, mismatch), _) => vec![alone, equal(mismatch, &program.watched[*index])],
        (Difference::Crash | Difference::Refuses, _) => vec![alone],
        (Difference::Hang, Python) => {
            let alarm = ["signal.signal(signal.SIGALRM, lambda *_: sys.exit(\"it hangs\"))", "signal.alarm(2)"];
            [alarm[0], alarm[1], &call, "signal.alarm(0)"].map(str::to_owned).to_vec()
        }
        (Difference::Hang, JavaScript) => {
            vec![format!("await vm.runInNewContext(\"run()\", {{ run: async () => {call} }}, {{ timeout: 2000 }});")]
        }
        (Difference::Accepts(kind), Python) => {
            let check = format!("    assert \"{kind}\" in [kind.__name__ for kind in type(error).__mro__]");
            let lines = ["try:", &format!("    {call}"), "except BaseException as error:", &check, "else:"];
            lines.map(str::to_owned).into_iter().chain([format!("    assert False, \"no {kind}\"")]).collect()
        }
        (Difference::Accepts(kind), JavaScript) => {
            vec![format!(
                "await assert.rejects(async () => {call}, (error) => error.constructor.name === {});",
                quoted(kind)
            )]
        }
    }
}

fn needs(language: Language, code: &str) -> String {
    let needed = NEEDS.iter().filter(|(of, sign, _)| *of == language && code.contains(sign));
    needed.map(|(.., definition)| format!("{definition}\n")).collect()
}

fn file_name(language: Language) -> &'static str {
    if language == Python { "test_behavior.py" } else { "behavior.test.mjs" }
}

fn python_test(sides: &Sides, side: Side, target: &Target, program: &Program, body: &[String]) -> String {
    let place = sides.module.on(side);
    let mut folders = vec![place.root.as_str(), sides.workspace.dir().trim_end_matches('/')];
    folders.retain(|folder| !folder.is_empty());
    folders.dedup();
    let paths = folders.iter().rev().map(|folder| format!("sys.path.insert(0, {})", quoted(folder)));
    let imports = paths.chain(program.imports(&place.name)).collect::<Vec<_>>().join("\n");
    let name = target.unit.name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "_");
    let name = format!("test_{}", name.trim_matches('_'));
    let code = format!(
        "{imports}\n\ndef {name}():\n    {}\n\nif __name__ == \"__main__\":\n    {name}()\n",
        body.join("\n    ")
    );
    format!("# In the repository's root: python3 {}\n{}{code}", file_name(Python), needs(Python, &code))
}

fn javascript_test(sides: &Sides, side: Side, target: &Target, program: &Program, body: &[String]) -> String {
    let (path, exports) = (&sides.module.on(side).path, &sides.worker(side).exports);
    let url = |path: &str| quoted(&format!("./{}", path.replace('%', "%25").replace('#', "%23").replace('?', "%3F")));
    let names: Vec<_> = program.names.iter().map(|(_, name)| name.as_str()).collect();
    let bindings = names.iter().map(|name| Some(format!("const {name} = {};\n", exports.get(*name)?)));
    let loading = match bindings.collect::<Option<String>>() {
        Some(bindings) => format!("import * as loaded from {};\n{bindings}", url(path)),
        None => {
            let copy =
                path.rsplit_once('.').map(|(stem, ending)| format!("{stem}.exposed.{ending}")).unwrap_or_default();
            let (names, import, copy, path) = (names.join(", "), url(&copy), quoted(&copy), quoted(path));
            format!(
                "// A copy of the module shows what it does not export.\n\
                 fs.writeFileSync({copy}, fs.readFileSync({path}) + \"\\n;globalThis.exposed = {{ {names} }};\");\n\
                 const loaded = await import({import}).finally(() => fs.rmSync({copy}));\n\
                 const {{ {names} }} = globalThis.exposed;\n"
            )
        }
    };
    let code =
        format!("{loading}\ntest({}, async () => {{\n  {}\n}});\n", quoted(&target.unit.name), body.join("\n  "));
    format!(
        "// In the repository's root: node {}\nimport assert from \"node:assert\";\nimport test from \"node:test\";\n{}{code}",
        file_name(JavaScript),
        needs(JavaScript, &code)
    )
}

fn passes(sides: &mut Sides, side: Side, test: &str, hash_seed: u8) -> Result<bool, Cause> {
    let language = sides.module.file.language;
    let name = format!("reviewrun_{}", file_name(language));
    sides.workspace.write(&format!("{}/{name}", side.folder()), test.as_bytes())?;
    // A loop that never ends may also never stop allocating.
    let bound = if language == Python { "ulimit -d 2097152 || true\n" } else { "" };
    let text = format!("{bound}{}\"$@\" {name}", sides.module.launcher(sides.workspace, side));
    let variables = [("PYTHONHASHSEED".to_owned(), hash_seed.to_string())].into();
    let ran = sides.workspace.run_within(Script {
        text: &text,
        variables,
        time_limit: Some(RUN_LIMIT),
        ..Script::default()
    })?;
    tracing::debug!(side = side.name(), test, output = ran.output, "ran a proof");
    Ok(ran.ending == workspace::Ending::Exited(0))
}
