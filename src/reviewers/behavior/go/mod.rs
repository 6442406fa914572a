//! Go: scenarios from a package's tests, in that package's own test binary.

mod bindings;
mod code;
mod cut;
mod direct;
mod expressions;
mod helpers;
mod package;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ast_grep_language::SupportLang;

use self::cut::GoPackageScope;
use self::package::{Declarations, GoApi, Imports, imports, package_name};
use super::compiled::{
    self, CompiledDialect, Host, IsTested, ParsedFile, Pinned, Scenario, ScenarioStep, Toolchain, WorkerSource,
};
use super::compiled::{folder_of, join, nearest_with, script_options};
use super::language::{Assertion, BehaviorLanguage, BehaviorSession, GeneratedTest, Seed, SeedOrigin};
use super::stage::Stage;
use super::value::Value;
use crate::review::outcome::Cause;

const WORKER: &str = include_str!("worker.go");
/// Its name, and its folder in the module.
const WORKER_PACKAGE: &str = "reviewrunworker";
/// What a test of ours may need, whatever the project's tests import.
const OWN_IMPORTS: [&str; 4] = ["fmt", "math", "testing", "time"];

pub struct Go;

impl BehaviorLanguage for Go {
    fn reads(&self, path: &str) -> bool {
        path.ends_with(".go")
    }

    fn open(&self, stage: &mut Stage) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause> {
        compiled::open(stage, &Go)
    }
}

impl Toolchain for Go {
    fn tests_near(&self, stage: &mut Stage, source: &str) -> Result<Vec<String>, Cause> {
        files_in(stage, folder_of(source), "_test.go")
    }

    fn hosts(&self, stage: &mut Stage, tests: &BTreeSet<String>) -> Result<Vec<Host>, Cause> {
        let folders: BTreeSet<_> = tests.iter().filter(|it| it.ends_with("_test.go")).map(|it| folder_of(it)).collect();
        let mut hosts = Vec::new();
        for folder in folders {
            let Some(folder) = PackageFolder::read(stage, folder)? else { continue };
            let wanted = folder.tests.iter().filter(|file| tests.contains(&file.path));
            hosts.extend(wanted.map(|file| folder.host(file, SeedOrigin::Test)));
        }
        Ok(hosts)
    }

    fn direct(&self, stage: &mut Stage, source: &str, is_tested: IsTested) -> Result<Option<Host>, Cause> {
        let text = ParsedFile::read(stage, source, SupportLang::Go)?.and_then(|file| direct::tests(&file, is_tested));
        let Some(file) = text.and_then(|text| ParsedFile::new(source, &text, SupportLang::Go)) else { return Ok(None) };
        Ok(PackageFolder::read(stage, folder_of(source))?.map(|folder| folder.host(&file, SeedOrigin::Hint)))
    }

    fn literal(&self, kind: &str, value: &Value) -> String {
        code::literal(kind, value)
    }
}

fn files_in(stage: &mut Stage, folder: &str, ending: &str) -> Result<Vec<String>, Cause> {
    let mut paths = compiled::files_under(stage, folder, ending)?;
    paths.retain(|path| folder_of(path) == folder);
    Ok(paths)
}

/// A package's folder.
struct PackageFolder {
    module: Rc<GoModule>,
    /// Its own, and that of the changed packages.
    api: GoApi,
    tests: Vec<ParsedFile>,
}

impl PackageFolder {
    fn read(stage: &mut Stage, path: &str) -> Result<Option<Self>, Cause> {
        let Some(module) = GoModule::around(stage, path)? else { return Ok(None) };
        let mut own = Self { module, api: GoApi::default(), tests: Vec::new() };
        let changed = compiled::changed_paths(stage);
        for folder in changed.iter().map(|file| folder_of(file)).chain([path]).collect::<BTreeSet<_>>() {
            for file in files_in(stage, folder, ".go")? {
                let Some(file) = ParsedFile::read(stage, &file, SupportLang::Go)? else { continue };
                if !file.path.ends_with("_test.go") {
                    own.api.add(&file);
                } else if folder == path {
                    own.tests.push(file);
                }
            }
        }
        Ok(Some(own))
    }

    fn host(&self, file: &ParsedFile, origin: SeedOrigin) -> Host {
        let mut declarations = Declarations::default();
        let mut known = Imports::new();
        // A helper of another file brings its own imports.
        for other in self.tests.iter().filter(|other| package_name(other) == package_name(file)) {
            declarations.add(other);
            known.extend(imports(other).into_iter().filter(|(name, _)| name != "."));
        }
        known.extend(
            imports(file).into_iter().filter(|(name, path)| name != "." || path.starts_with(&self.module.path)),
        );
        known.extend(OWN_IMPORTS.map(|name| (name.to_owned(), name.to_owned())));

        let package =
            GoPackageScope { module: &self.module.path, api: &self.api, imports: &known, declarations: &declarations };
        let is_test =
            |name: &str| name != "TestMain" && ["Test", "Example"].iter().any(|start| name.starts_with(start));
        let tests = file.root().operands().filter(|item| item.field("name").is_some_and(|name| is_test(name.text())));
        let scenarios = tests.flat_map(|test| cut::scenarios(&package, test)).collect();
        let dialect = GoFile {
            path: file.path.clone(),
            package: package_name(file).to_owned(),
            imports: known.clone(),
            module: self.module.clone(),
        };
        Host { file: file.path.clone(), origin, scenarios, dialect: Box::new(dialect) }
    }
}

struct GoModule {
    folder: String,
    /// Its import path.
    path: String,
    lacks_generics: bool,
    /// What the project's test command says about building.
    options: String,
}

impl GoModule {
    fn around(stage: &mut Stage, folder: &str) -> Result<Option<Rc<Self>>, Cause> {
        let Some((folder, text)) = nearest_with(stage, folder, "go.mod")? else { return Ok(None) };
        let directives: BTreeMap<_, _> = text.lines().filter_map(|line| line.trim().split_once([' ', '\t'])).collect();
        let first_word = |name: &str| directives.get(name).and_then(|rest| rest.split_whitespace().next());
        let Some(path) = first_word("module") else { return Ok(None) };
        let minor = first_word("go").and_then(|version| version.split('.').nth(1)?.parse::<u32>().ok());
        Ok(Some(Rc::new(Self {
            folder,
            path: path.trim_matches('"').to_owned(),
            lacks_generics: minor.is_none_or(|minor| minor < 18),
            options: script_options(stage, &[], &["-tags", "-mod"]),
        })))
    }
}

/// One file of tests.
struct GoFile {
    path: String,
    package: String,
    imports: Imports,
    module: Rc<GoModule>,
}

impl CompiledDialect for GoFile {
    fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    fn build_script(&self) -> String {
        format!("go test -c -vet=off -gcflags=-e {} -o \"$BINARY\" .", self.module.options)
    }

    fn arguments(&self, number: usize) -> String {
        format!("-test.run '^TestReviewrunWorker{number}$'")
    }

    fn worker_path(&self, number: usize) -> String {
        join(self.folder(), &format!("reviewrun_{number}_test.go"))
    }

    fn worker(&self, number: usize, scenarios: &[Scenario], _left_out: &BTreeSet<String>) -> WorkerSource {
        code::worker(self, number, scenarios)
    }

    fn attach(&self, _number: usize, stage: &mut Stage) -> Result<(), Cause> {
        stage.write(&join(&self.module.folder, &format!("{WORKER_PACKAGE}/worker.go")), WORKER)
    }

    fn steps_behind<'a>(&self, pinned: &'a Pinned, way: &str) -> Option<Vec<&'a ScenarioStep>> {
        code::steps_behind(pinned, way)
    }

    fn statement(&self, pinned: &Pinned, step: &ScenarioStep) -> String {
        code::statement(pinned, step)
    }

    fn test(&self, pinned: &Pinned, claim: &Assertion) -> GeneratedTest {
        code::test(self, pinned, claim)
    }
}
