//! JavaScript and TypeScript. A worker is plain Node.js where that loads the code, and else a test in the project's runner.

mod calls;
mod imports;
mod layout;
mod outline;
mod test;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use self::test::TestFile;
use super::language::{Assertion, BehaviorLanguage, BehaviorSession, GeneratedTest, Seed, ValuePart};
use super::script::hinted::{self, Modules};
use super::script::outline::{Function, FunctionRole, Unit};
use super::script::program::{Program, Spelling, literal, quoted};
use super::script::recording::{self, ScriptRecording};
use super::script::worker::{START_LIMIT, ScriptWorker};
use super::script::{ScriptDialect, ScriptSession, TestEnding};
use super::stage::{FOLDER, Stage};
use super::value::{Collection, NameNeed, NamedValue, TableKind, Value};
use crate::review::outcome::Cause;
use crate::reviewers::probes;
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::Grammar;
use crate::reviewers::tests::runner::{Selection, Suite, TestRequest, TestRunner};

const RUNTIME: [(&str, &str); 3] = [
    ("record.cjs", include_str!("runtime/record.cjs")),
    ("values.cjs", include_str!("runtime/values.cjs")),
    ("worker.cjs", include_str!("runtime/worker.cjs")),
];
const PATTERNS: [&str; 3] = ["*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"];

pub struct JavaScript;

struct JavaScriptProject {
    recording: ScriptRecording,
    /// Each module that a seed needs, and whether it is loaded with `require`.
    modules: BTreeSet<(String, bool)>,
    /// The file of tests in whose place a worker runs. It may be empty.
    host: String,
    needs_runner: bool,
}

impl BehaviorLanguage for JavaScript {
    fn reads(&self, path: &str) -> bool {
        Grammar::of(path) == Some(Grammar::Script)
    }

    fn open(&self, stage: &mut Stage) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause> {
        let test_files = recording::test_files(stage, &PATTERNS)?;
        recording::install(stage, &RUNTIME)?;
        let recorder = format!("{}/{FOLDER}/record.cjs", stage.workspace.root());
        let rewrite = |path: &str, text: &str| calls::with_recorder(path, text, &recorder);
        let mut recording = recording::record(stage, &test_files, &rewrite)?;
        if recording.hosts.is_empty() {
            // A runner that we do not know names no files.
            recording.hosts = recording.seeds.iter().map(|seed| seed.file.clone()).collect();
        }
        let hinted = hinted::seeds(stage, &recording, self);
        let mut seeds = std::mem::take(&mut recording.seeds);
        seeds.extend(hinted);

        let needs = seeds.iter().flat_map(|seed| Program::of(self, &seed.case, false).imports);
        let module = |need| match need {
            NameNeed::Import { module, is_required, .. } => Some((module, is_required)),
            NameNeed::Definition { .. } => None,
        };
        let modules = needs.filter_map(module).collect();
        let first_host = seeds.iter().map(|seed| &seed.file).find(|file| recording.hosts.contains(*file));
        let host = first_host.cloned().unwrap_or_else(|| recording.host_for(""));
        let is_transformed =
            [TestRunner::Jest, TestRunner::Vitest].iter().any(|runner| recording.runners.contains(runner));
        let needs_runner = !host.is_empty() && (is_transformed || !host.ends_with("js"));
        Ok((Box::new(ScriptSession::new(JavaScriptProject { recording, modules, host, needs_runner })), seeds))
    }
}

impl Modules for JavaScript {
    fn units(&self) -> fn(Node) -> Vec<Unit> {
        outline::units
    }

    fn call(&self, path: &str, source: &str, function: &Function) -> (Value, String) {
        let (code, import) = imports::of_export(path, source, &function.access);
        let way = match function.role {
            FunctionRole::Plain => "{}(…)".to_owned(),
            FunctionRole::Constructor => "new {}(…)".to_owned(),
            FunctionRole::Method => format!("{{}}.{}(…)", function.member),
            FunctionRole::Getter => format!("{{}}.{}", function.member),
        };
        let way = if function.is_async { format!("(await {way})") } else { way };
        (Value::Named(Arc::new(NamedValue { code, needs: vec![import] })), way)
    }

    fn nothing(&self) -> (&'static str, &'static [&'static str]) {
        ("undefined", &[" == null", " != null", " === undefined", " !== undefined", " ??", "?."])
    }
}

fn module_key(module: &str, is_required: bool) -> String {
    quoted(&format!("{} {module}", if is_required { "require" } else { "import" }))
}

impl JavaScriptProject {
    /// The call that makes a worker of the process, in a file at `path`.
    fn serve(&self, stage: &Stage, worker: &ScriptWorker, path: &str) -> String {
        let loader = |(module, is_required): &(String, bool)| {
            let load = if *is_required { "require" } else { "import" };
            format!("{}: () => {load}({})", module_key(module, *is_required), quoted(&imports::specifier(module, path)))
        };
        let loaders: Vec<_> = self.modules.iter().map(loader).collect();
        let runtime = quoted(&format!("{}/{FOLDER}/worker.cjs", stage.workspace.root()));
        let folder = quoted(&worker.folder);
        format!(
            "globalThis.process.reviewrunProbes.require({runtime}).serve({folder}, {{{}}}, Function)",
            loaders.join(", ")
        )
    }

    fn start_alone(&self, stage: &mut Stage, worker: &ScriptWorker) -> Result<bool, Cause> {
        let folder = self.host.rsplit_once('/').map_or(stage.workspace.dir().to_owned(), |it| format!("{}/", it.0));
        let path = format!("{folder}reviewrun-worker.cjs");
        stage.write(&path, &self.serve(stage, worker, &path))?;
        let file = shlex::try_quote(&format!("{}/{path}", stage.checkout())).unwrap_or_default().into_owned();
        let probes = format!("{}/{}/probes.cjs", stage.workspace.root(), probes::FOLDER);
        let command = format!("node --max-old-space-size=1024 --require '{probes}' {file}");
        worker.start(stage, &command, &json!({"words": self.recording.words, "mustLoad": !self.host.is_empty()}))
    }

    fn start_in_runner(&self, stage: &mut Stage, worker: &ScriptWorker) -> Result<bool, Cause> {
        let host = TestFile::read(stage, &self.host, &self.recording.runners)?;
        stage.write(&self.host, &host.with_only(&self.serve(stage, worker, &self.host)))?;
        let command = stage.script().unwrap_or_default();
        let script = &worker.launcher(stage, &command, &json!({"words": self.recording.words}))?;
        let selection = Selection::Files(std::slice::from_ref(&self.host));
        let request = TestRequest { selection, time_limit: Some(START_LIMIT), ..TestRequest::default() };
        Ok(Suite { script, report: None }.run(stage.workspace, &request)?.code == 0)
    }
}

impl ScriptDialect for JavaScriptProject {
    fn spelling(&self) -> &'static dyn Spelling {
        &JavaScript
    }

    fn start(&mut self, stage: &mut Stage, worker: &ScriptWorker) -> Result<(), Cause> {
        // A copy that was built from the other side lacks this mark.
        let mark =
            format!(";((globalThis.process || {{}}).reviewrunProbes || {{}}).worker = {};\n", quoted(&worker.folder));
        for path in stage.files.iter().filter_map(|file| file.path(worker.side)) {
            if let Some(text) = stage.probes(worker.side).text(path) {
                stage.write(path, &(text + &mark))?;
            }
        }
        stage.build()?;
        let mut is_ready = !self.needs_runner && self.start_alone(stage, worker)?;
        if !is_ready && !self.host.is_empty() {
            self.needs_runner = true;
            is_ready = self.start_in_runner(stage, worker)?;
        }
        stage.undo_writes()?;
        stage.put(worker.side)?;
        if is_ready { Ok(()) } else { Err(worker.not_loaded(stage)) }
    }

    fn request(&self, program: &Program) -> String {
        let binding = |need: &NameNeed| match need {
            NameNeed::Import { name, module, member, is_required } => {
                let member = member.as_deref().map_or("null".to_owned(), quoted);
                Some(format!("[{},{},{member}]", quoted(name), module_key(module, *is_required)))
            }
            NameNeed::Definition { .. } => None,
        };
        let imports: Vec<_> = program.imports.iter().filter_map(binding).collect();
        let setup = quoted(&program.statements.join("\n"));
        format!("[[{}],{setup},{},{:?}]", imports.join(","), quoted(&program.call), program.watched)
    }

    fn way(&self, whole: &Value, part: &ValuePart) -> String {
        match (part, whole) {
            (ValuePart::Index(index), _) => format!("{{}}[{index}]"),
            (ValuePart::Key(key), Value::Pairs(TableKind::Map, _)) => {
                format!("{{}}.get({})", literal(&JavaScript, key))
            }
            (ValuePart::Key(Value::Text(key)), _) if is_identifier(key) => format!("{{}}.{key}"),
            (ValuePart::Key(key), _) => format!("{{}}[{}]", literal(&JavaScript, key)),
            (ValuePart::Length, Value::Items(Collection::Set, _) | Value::Pairs(TableKind::Map, _)) => {
                "{}.size".to_owned()
            }
            (ValuePart::Length, Value::Pairs(..)) => "Object.keys({}).length".to_owned(),
            (ValuePart::Length, _) => "{}.length".to_owned(),
            (ValuePart::Slice(start, end), _) => format!("[...{{}}].slice({start}, {end}).join(\"\")"),
        }
    }

    fn test(
        &self,
        stage: &mut Stage,
        claim: &Assertion,
        program: &Program,
        check: &TestEnding,
    ) -> Result<GeneratedTest, Cause> {
        let path = if self.recording.hosts.contains(claim.file) { claim.file } else { &self.host };
        Ok(TestFile::read(stage, path, &self.recording.runners)?.test(claim, program, check))
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

impl Spelling for JavaScript {
    fn truth(&self, truth: bool) -> &'static str {
        if truth { "true" } else { "false" }
    }

    fn bytes(&self, bytes: &[u8]) -> String {
        format!("Buffer.from({bytes:?})")
    }

    fn collection(&self, kind: Collection, items: &[String]) -> String {
        let list = format!("[{}]", items.join(", "));
        if matches!(kind, Collection::Set | Collection::FrozenSet) { format!("new Set({list})") } else { list }
    }

    fn table(&self, kind: TableKind, pairs: &[(String, String)]) -> String {
        let pair = |(key, value): &(String, String)| match key.trim_matches('"') {
            _ if kind == TableKind::Map => format!("[{key}, {value}]"),
            "__proto__" => format!("[{key}]: {value}"),
            name if is_identifier(name) && name.len() + 2 == key.len() => format!("{name}: {value}"),
            _ => format!("{key}: {value}"),
        };
        let inner = pairs.iter().map(pair).collect::<Vec<_>>().join(", ");
        match kind {
            TableKind::Dict if pairs.is_empty() => "{}".to_owned(),
            TableKind::Dict => format!("{{ {inner} }}"),
            TableKind::Bare => format!("{{ __proto__: null, {inner} }}"),
            TableKind::Map => format!("new Map([{inner}])"),
        }
    }

    fn statement(&self, code: &str) -> String {
        let awaited = code.strip_prefix("(await ").and_then(|rest| rest.strip_suffix(')'));
        awaited.map_or_else(|| format!("{code};"), |call| format!("await {call};"))
    }

    fn binding(&self, name: &str, code: &str) -> String {
        format!("const {name} = {code};")
    }
}
