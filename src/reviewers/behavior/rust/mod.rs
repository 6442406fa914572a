//! Rust: scenarios from a package's tests, in the modules and the test binaries of those tests.

mod api;
mod code;
mod cut;
mod direct;
mod expressions;
mod getters;
mod macros;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use ast_grep_language::SupportLang;

use self::api::RustApi;
use super::compiled::{
    self, CompiledDialect, Host, IsTested, ParsedFile, Pinned, Scenario, ScenarioStep, Toolchain, WorkerSource,
};
use super::compiled::{folder_of, identifiers, join, nearest_with, script_options};
use super::language::{Assertion, BehaviorLanguage, BehaviorSession, GeneratedTest, Seed, SeedOrigin};
use super::stage::Stage;
use super::value::Value;
use crate::review::change::Side;
use crate::review::languages;
use crate::review::outcome::Cause;
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::{attributes, inline, with_attributes};

const WORKER: &str =
    concat!(include_str!("worker/serve.rs"), include_str!("worker/plain.rs"), include_str!("worker/observe.rs"));

pub struct Rust;

impl BehaviorLanguage for Rust {
    fn reads(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn open(&self, stage: &mut Stage) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause> {
        compiled::open(stage, &Rust)
    }
}

impl Toolchain for Rust {
    fn tests_near(&self, stage: &mut Stage, source: &str) -> Result<Vec<String>, Cause> {
        let Some((package, _)) = nearest_with(stage, folder_of(source), "Cargo.toml")? else { return Ok(Vec::new()) };
        let mut files = vec![source.to_owned()];
        for folder in ["tests", "src"] {
            files.extend(files_under(stage, &join(&package, folder))?);
        }
        Ok(files)
    }

    fn hosts(&self, stage: &mut Stage, tests: &BTreeSet<String>) -> Result<Vec<Host>, Cause> {
        let mut packages = BTreeMap::new();
        let mut hosts = Vec::new();
        for path in tests.iter().filter(|path| path.ends_with(".rs")) {
            let Some(text) = compiled::read_plain(stage, path)?.filter(|text| text.contains("#[test]")) else {
                continue;
            };
            let Some((folder, _)) = nearest_with(stage, folder_of(path), "Cargo.toml")? else { continue };
            if !packages.contains_key(&folder) {
                packages.insert(folder.clone(), Rc::new(CargoPackage::read(stage, &folder)?));
            }
            hosts.extend(hosts_in(path, &text, &packages[&folder]));
        }
        Ok(hosts)
    }

    fn direct(&self, stage: &mut Stage, source: &str, is_tested: IsTested) -> Result<Option<Host>, Cause> {
        let text = ParsedFile::read(stage, source, SupportLang::Rust)?.and_then(|file| direct::tests(&file, is_tested));
        let package = nearest_with(stage, folder_of(source), "Cargo.toml")?;
        let Some((text, (folder, _))) = text.zip(package) else { return Ok(None) };
        let package = Rc::new(CargoPackage::read(stage, &folder)?);
        Ok(hosts_in(source, &text, &package).pop().map(|host| Host { origin: SeedOrigin::Hint, ..host }))
    }

    /// Both sides must build their scenarios with the same helpers.
    fn put_tests(&self, side: Side, stage: &mut Stage) -> Result<(), Cause> {
        let files = stage.files.iter().filter(|_| side == Side::Base);
        let pairs =
            files.filter_map(|file| Some((file.path(Side::Base)?.to_owned(), inline::split(file.text(Side::Head)))));
        for (path, head) in pairs.collect::<Vec<_>>() {
            let base = inline::split(&stage.read(&path)?.unwrap_or_default());
            stage.write(&path, &inline::join(&base, &head))?;
        }
        Ok(())
    }

    fn literal(&self, kind: &str, value: &Value) -> String {
        code::literal(kind, value)
    }
}

fn files_under(stage: &mut Stage, folder: &str) -> Result<Vec<String>, Cause> {
    compiled::files_under(stage, folder, ".rs")
}

struct CargoPackage {
    folder: String,
    api: RustApi,
    /// The library's name, and its root file.
    library: Option<(String, String)>,
    is_no_std: bool,
    /// The files in folders under `tests`, which may hold helpers. Their macros are expanded.
    shared: Vec<ParsedFile>,
    /// What the project's test command says about features.
    options: String,
    /// The option that names it where the project's commands run. Empty if they run in its folder.
    manifest: String,
}

impl CargoPackage {
    fn read(stage: &mut Stage, folder: &str) -> Result<Self, Cause> {
        let library = compiled::read_plain(stage, &join(folder, "src/lib.rs"))?;
        let mut sources: BTreeSet<_> = files_under(stage, &join(folder, "src"))?.into_iter().collect();
        // Its tests may call another package of the workspace.
        sources.extend(compiled::changed_paths(stage));
        let mut api = RustApi::default();
        for path in sources.iter().filter(|path| !is_all_tests(path)) {
            let code = inline::split(&compiled::read_plain(stage, path)?.unwrap_or_default()).code;
            if let Some(file) = ParsedFile::new(path, &code, SupportLang::Rust) {
                api.add(&file, library.is_none());
            }
        }
        let tests = join(folder, "tests");
        let mut shared = Vec::new();
        for path in files_under(stage, &tests)?.iter().filter(|path| folder_of(path) != tests) {
            let text = compiled::read_plain(stage, path)?.unwrap_or_default();
            shared.extend(ParsedFile::new(path, &macros::expand(&text), SupportLang::Rust));
        }
        let manifest = join(folder, "Cargo.toml");
        let manifest = match manifest.strip_prefix(stage.workspace.dir()).unwrap_or(&manifest) {
            "Cargo.toml" => String::new(),
            path => format!("--manifest-path {}", compiled::quoted(path)),
        };
        Ok(Self {
            manifest,
            folder: folder.to_owned(),
            api,
            is_no_std: library.as_ref().is_some_and(|text| text.contains("#![no_std]")),
            library: library_name(stage, folder)?.zip(library),
            shared,
            options: script_options(stage, &["--all-features", "--no-default-features"], &["--features"]),
        })
    }

    fn relative<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.folder).unwrap_or(path).trim_start_matches('/')
    }
}

fn library_name(stage: &mut Stage, folder: &str) -> Result<Option<String>, Cause> {
    let manifest: toml::Table =
        stage.read(&join(folder, "Cargo.toml"))?.unwrap_or_default().parse().unwrap_or_default();
    let name = ["lib", "package"].into_iter().find_map(|table| manifest.get(table)?.get("name")?.as_str());
    Ok(name.map(|name| name.replace('-', "_")))
}

fn is_all_tests(path: &str) -> bool {
    languages::is_test(path) || path.ends_with("/tests.rs") || path.ends_with("/test.rs")
}

/// The file's top, and each module in it, with the node that holds its items.
fn modules(file: &ParsedFile) -> Vec<(Option<&str>, Node<'_>)> {
    let inner = file.root().operands().filter(|item| item.kind() == "mod_item");
    let inner = inner.filter_map(|module| Some((Some(module.field("name")?.text()), module.field("body")?)));
    std::iter::once((None, file.root())).chain(inner).collect()
}

fn is_test(item: Node) -> bool {
    item.kind() == "function_item" && attributes(item).any(|attribute| attribute.text() == "#[test]")
}

fn functions(module: Node<'_>) -> impl Iterator<Item = (&str, Node<'_>)> {
    let helpers = module.operands().filter(|item| item.kind() == "function_item" && !is_test(*item));
    helpers.filter_map(|helper| Some((helper.field("name")?.text(), helper)))
}

fn hosts_in(path: &str, text: &str, package: &Rc<CargoPackage>) -> Vec<Host> {
    let written = ParsedFile::new(path, text, SupportLang::Rust);
    let expanded = ParsedFile::new(path, &macros::expand(text), SupportLang::Rust);
    let Some((written, expanded)) = written.zip(expanded) else { return Vec::new() };
    let shared = if package.relative(path).starts_with("tests/") { &package.shared[..] } else { &[] };
    let mut hosts = Vec::new();
    for (name, body) in modules(&expanded) {
        let mut helpers: HashMap<_, _> = shared.iter().flat_map(|file| functions(file.root())).collect();
        if is_all_tests(path) {
            helpers.extend(functions(expanded.root()));
        }
        if name.is_some() {
            helpers.extend(functions(body));
        }
        let module = cut::RustModule { api: &package.api, helpers };
        let is_ignored = |test: &Node| attributes(*test).any(|attribute| attribute.text().starts_with("#[ignore"));
        let tests = body.operands().filter(|item| is_test(*item) && !is_ignored(item));
        let scenarios = tests.flat_map(|test| cut::scenarios(&module, test)).collect();
        // A module that a macro makes has no place in the file.
        let Some((_, own)) = modules(&written).into_iter().find(|(other, _)| *other == name) else { continue };
        let dialect = TestModule {
            path: path.to_owned(),
            name: name.map(str::to_owned),
            items: own.operands().filter_map(TestItem::of).collect(),
            helper_files: shared.iter().map(|file| file.path.clone()).collect(),
            package: package.clone(),
        };
        hosts.push(Host { file: path.to_owned(), origin: SeedOrigin::Test, scenarios, dialect: Box::new(dialect) });
    }
    hosts
}

/// Something that a module of tests declares for its tests.
struct TestItem {
    /// What it defines or implements. `None` for an import.
    name: Option<String>,
    text: String,
}

impl TestItem {
    fn of(item: Node) -> Option<Self> {
        let text = item.source()[with_attributes(item)].to_owned();
        if matches!(item.kind(), "use_declaration" | "extern_crate_declaration") {
            return Some(Self { name: None, text });
        }
        let name = item.field("name").or(item.field("type")).filter(|_| !is_test(item))?;
        Some(Self { name: identifiers(name.text()).next().map(str::to_owned), text })
    }

    fn is_needed_by(&self, names: &HashSet<&str>) -> bool {
        self.name.as_deref().is_none_or(|name| names.contains(name))
    }
}

/// A module that holds tests.
struct TestModule {
    path: String,
    /// `None` for the file's top.
    name: Option<String>,
    items: Vec<TestItem>,
    helper_files: Vec<String>,
    package: Rc<CargoPackage>,
}

/// Not `.rs`, or cargo would take one in `tests` for a test binary of its own.
fn worker_name(number: usize) -> String {
    format!("reviewrun_{number}.in")
}

impl TestModule {
    fn is_integration_test(&self) -> bool {
        self.package.relative(&self.path).starts_with("tests/")
    }

    /// The likeliest path to a type of that module. The compiler will tell if it is wrong.
    fn path_to(&self, module: &str, name: &str) -> String {
        let Some((library, root)) = self.package.library.as_ref().filter(|_| self.is_integration_test()) else {
            return format!("crate::{module}{name}");
        };
        let is_at_root = identifiers(root).any(|word| word == name) || root.contains(&format!("{module}*"));
        format!("{library}::{}{name}", if is_at_root { "" } else { module })
    }

    /// Runs one test. The project's own command would build every test binary and run the doc tests.
    fn command(&self, test: &str) -> String {
        let CargoPackage { manifest, options, .. } = &*self.package;
        let words = ["cargo test --offline", manifest, &self.target(), options, test];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// The options that make cargo build its test binary.
    fn target(&self) -> String {
        let inner = self.package.relative(&self.path);
        match inner.split('/').collect::<Vec<_>>()[..] {
            ["tests", file] => format!("--test {}", compiled::quoted(file.trim_end_matches(".rs"))),
            ["tests", ..] => "--tests".to_owned(),
            ["src", "main.rs"] | ["src", "bin", ..] => "--bins".to_owned(),
            _ if self.package.library.is_some() => "--lib".to_owned(),
            _ => "--tests".to_owned(),
        }
    }
}

impl CompiledDialect for TestModule {
    fn folder(&self) -> &str {
        &self.package.folder
    }

    fn build_script(&self) -> String {
        let build = format!("cargo test --offline --no-run {} {}", self.target(), self.package.options);
        format!(
            r#"CARGO_TERM_COLOR=never {build} --message-format json-diagnostic-short,json-render-diagnostics >"$BINARY.json"
            sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' "$BINARY.json" | while read -r built; do
              if grep -q reviewrun_worker_ "$built"; then cp "$built" "$BINARY"; fi
            done"#
        )
    }

    fn arguments(&self, number: usize) -> String {
        format!("reviewrun_worker_{number}_ --nocapture")
    }

    fn worker_path(&self, number: usize) -> String {
        join(folder_of(&self.path), &worker_name(number))
    }

    fn worker(&self, number: usize, scenarios: &[Scenario], left_out: &BTreeSet<String>) -> WorkerSource {
        code::worker(self, number, scenarios, left_out)
    }

    /// The worker is included on the module's last line, so that no line moves.
    fn attach(&self, number: usize, stage: &mut Stage) -> Result<(), Cause> {
        let text = stage.read(&self.path)?.unwrap_or_default();
        let Some(file) = ParsedFile::new(&self.path, &text, SupportLang::Rust) else { return Ok(()) };
        let own = modules(&file).into_iter().find(|(name, _)| *name == self.name.as_deref());
        let Some((name, body)) = own else { return Ok(()) };
        let (first_line, end, gap) = match name {
            Some(_) => (file.text[..body.range().start].lines().count() as u32, body.range().end - 1, ""),
            None if is_all_tests(&self.path) => (1, file.text.len(), "\n"),
            None => (u32::MAX, file.text.len(), "\n"),
        };
        let include = format!(
            "{gap}#[cfg(test)] const REVIEWRUN_FIRST_LINE_{number}: u32 = {first_line}; #[cfg(test)] include!({:?});",
            worker_name(number)
        );
        stage.write(&self.path, &[&file.text[..end], &include, &file.text[end..]].concat())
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
