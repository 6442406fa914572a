//! Python, under pytest, unittest or any script. Workers are plain interpreters, in the surroundings that the tests had.

mod calls;
mod outline;
mod test;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::language::{Assertion, BehaviorLanguage, BehaviorSession, GeneratedTest, Seed, ValuePart};
use super::script::hinted::{self, Modules};
use super::script::outline::{Function, FunctionRole, Unit};
use super::script::program::{Program, Spelling, literal, quoted};
use super::script::recording::{self, ScriptRecording};
use super::script::worker::ScriptWorker;
use super::script::{ScriptDialect, ScriptSession, TestEnding};
use super::stage::{FOLDER, Stage};
use super::value::{Collection, NameNeed, NamedValue, TableKind, Value};
use crate::review::outcome::Cause;
use crate::reviewers::probes;
use crate::reviewers::syntax::Node;

const RUNTIME: [(&str, &str); 4] = [
    ("reviewrun_names.py", include_str!("runtime/reviewrun_names.py")),
    ("reviewrun_record.py", include_str!("runtime/reviewrun_record.py")),
    ("reviewrun_values.py", include_str!("runtime/reviewrun_values.py")),
    ("reviewrun_worker.py", include_str!("runtime/reviewrun_worker.py")),
];
/// Where no test has told which Python to use.
const USUAL_PYTHON: &str = r#"PATH=$PWD/.venv/bin:$PWD/venv/bin:$HOME/venv/bin:$PATH python3"#;

pub struct Python;

/// What the tests' process had.
#[derive(Default, Deserialize)]
struct Surroundings {
    python: Option<String>,
    paths: Vec<String>,
    variables: BTreeMap<String, String>,
}

struct PythonProject {
    recording: ScriptRecording,
    surroundings: Surroundings,
    /// For each changed file: the folder that its module's name starts from, and that name.
    modules: BTreeMap<String, (String, String)>,
}

impl BehaviorLanguage for Python {
    fn reads(&self, path: &str) -> bool {
        path.to_ascii_lowercase().ends_with(".py")
    }

    fn open(&self, stage: &mut Stage) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause> {
        let checkout = stage.checkout();
        let packages = stage.list(&["__init__.py"])?;
        let place = |path: &str| (path.to_owned(), module_of(path, &packages, stage.workspace.dir()));
        let modules: BTreeMap<_, _> = stage.files.iter().map(|file| place(file.name())).collect();
        // The checkout comes before any copy of it that `setup` installed.
        let in_packages = modules.iter().filter(|(path, _)| packages.contains(&sibling(path, "__init__.py")));
        for root in in_packages.map(|(_, (root, _))| root).collect::<BTreeSet<_>>() {
            let folder = shlex::try_quote(&format!("{checkout}/{root}")).unwrap_or_default().into_owned();
            stage.prelude += &format!("export PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}\"{folder}; ");
        }

        let test_files = recording::test_files(stage, &["*.py"])?;
        recording::install(stage, &RUNTIME)?;
        let settings = json!({"checkout": checkout, "testFiles": test_files});
        stage.workspace.write(&format!("{FOLDER}/recorder.json"), settings.to_string().as_bytes())?;
        let runtime = format!("{}/{FOLDER}", stage.workspace.root());
        let recording = recording::record(stage, &test_files, &|_, text| calls::with_recorder(text, &runtime))?;

        let mut told = recording.remarks.iter().filter_map(|line| serde_json::from_str::<Surroundings>(line).ok());
        let mut surroundings = told.next().unwrap_or_default();
        surroundings.paths.extend(told.flat_map(|more| more.paths));
        let roots = modules.values().map(|(root, _)| root.as_str()).chain([stage.workspace.dir()]);
        surroundings.paths.extend(roots.map(|root| format!("{checkout}/{root}")));

        let mut project = PythonProject { recording, surroundings, modules };
        let hinted = hinted::seeds(stage, &project.recording, &project);
        let mut seeds = std::mem::take(&mut project.recording.seeds);
        seeds.extend(hinted);
        Ok((Box::new(ScriptSession::new(project)), seeds))
    }
}

fn sibling(path: &str, name: &str) -> String {
    path.rsplit_once('/').map_or(name.to_owned(), |(folder, _)| format!("{folder}/{name}"))
}

/// The package starts below `src`, or else at the highest folder with an `__init__.py`.
fn module_of(path: &str, packages: &[String], working_folder: &str) -> (String, String) {
    let parts: Vec<_> = path.rsplit_once('.').map_or(path, |(stem, _)| stem).split('/').collect();
    let folders = parts.len() - 1;
    let is_package = |depth: &usize| packages.contains(&format!("{}/__init__.py", parts[..=*depth].join("/")));
    let below_src = parts[..folders].iter().rposition(|&folder| folder == "src").filter(|depth| !is_package(depth));
    let alone = working_folder.matches('/').count().min(folders);
    let start = below_src.map(|depth| depth + 1).or((0..folders).find(is_package)).unwrap_or(alone);
    let is_importable = |part: &&str| !part.contains(['-', ' ', '.']) && !part.starts_with(char::is_numeric);
    let start = if parts[start..folders].iter().all(is_importable) { start } else { folders };
    let name = parts[start..].join(".");
    (parts[..start].join("/"), name.strip_suffix(".__init__").unwrap_or(&name).to_owned())
}

impl Modules for PythonProject {
    fn units(&self) -> fn(Node) -> Vec<Unit> {
        outline::units
    }

    fn call(&self, path: &str, _: &str, function: &Function) -> (Value, String) {
        let module = self.modules.get(path).map(|(_, name)| name.clone()).unwrap_or_default();
        let name = function.access.split('.').next().unwrap_or_default().to_owned();
        let import = NameNeed::Import { member: Some(name.clone()), name, module, is_required: false };
        let subject = Value::Named(Arc::new(NamedValue { code: function.access.clone(), needs: vec![import] }));
        let way = match function.role {
            FunctionRole::Plain | FunctionRole::Constructor => "{}(…)".to_owned(),
            FunctionRole::Method => format!("{{}}.{}(…)", function.member),
            FunctionRole::Getter => format!("{{}}.{}", function.member),
        };
        (subject, if function.is_async { format!("asyncio.run({way})") } else { way })
    }

    fn nothing(&self) -> (&'static str, &'static [&'static str]) {
        ("None", &[" is None", " is not None"])
    }
}

impl ScriptDialect for PythonProject {
    fn spelling(&self) -> &'static dyn Spelling {
        &Python
    }

    fn start(&mut self, stage: &mut Stage, worker: &ScriptWorker) -> Result<(), Cause> {
        let Surroundings { python, paths, variables } = &self.surroundings;
        let root = stage.workspace.root();
        let python = python.as_deref().and_then(|path| shlex::try_quote(path).ok()).unwrap_or(USUAL_PYTHON.into());
        let command = format!(
            "PYTHONHASHSEED=0 PYTHONPATH='{root}/{}' {python} '{root}/{FOLDER}/reviewrun_worker.py' '{}'",
            probes::FOLDER,
            worker.folder
        );
        let settings = json!({"paths": paths, "variables": variables, "words": self.recording.words});
        if worker.start(stage, &command, &settings)? { Ok(()) } else { Err(worker.not_loaded(stage)) }
    }

    fn request(&self, program: &Program) -> String {
        let setup = program.statements.join("\n");
        let imports = test::imports(program, &[&setup, &program.call]).join("\n");
        format!("[{},{},{},{:?}]", quoted(&imports), quoted(&setup), quoted(&program.call), program.watched)
    }

    fn way(&self, _: &Value, part: &ValuePart) -> String {
        match part {
            ValuePart::Index(index) => format!("{{}}[{index}]"),
            ValuePart::Key(key) => format!("{{}}[{}]", literal(&Python, key)),
            ValuePart::Length => "len({})".to_owned(),
            ValuePart::Slice(start, end) => format!("{{}}[{start}:{end}]"),
        }
    }

    fn test(
        &self,
        stage: &mut Stage,
        claim: &Assertion,
        program: &Program,
        check: &TestEnding,
    ) -> Result<GeneratedTest, Cause> {
        test::write(self, stage, claim, program, check)
    }
}

impl Spelling for Python {
    fn truth(&self, truth: bool) -> &'static str {
        if truth { "True" } else { "False" }
    }

    fn bytes(&self, bytes: &[u8]) -> String {
        format!("b\"{}\"", bytes.escape_ascii())
    }

    fn collection(&self, kind: Collection, items: &[String]) -> String {
        let inner = items.join(", ");
        match (kind, items.len()) {
            (Collection::List, _) => format!("[{inner}]"),
            (Collection::Tuple, 1) => format!("({inner},)"),
            (Collection::Tuple, _) => format!("({inner})"),
            (Collection::Set, 0) => "set()".to_owned(),
            (Collection::Set, _) => format!("{{{inner}}}"),
            (Collection::FrozenSet, _) => format!("frozenset([{inner}])"),
        }
    }

    fn table(&self, _: TableKind, pairs: &[(String, String)]) -> String {
        let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        format!("{{{}}}", pairs.join(", "))
    }

    fn statement(&self, code: &str) -> String {
        code.to_owned()
    }

    fn binding(&self, name: &str, code: &str) -> String {
        format!("{name} = {code}")
    }
}
