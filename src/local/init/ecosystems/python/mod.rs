//! Python projects.

mod dependencies;
mod install;
mod interpreter;
mod linters;

use serde_json::Value;

use self::interpreter::Interpreter;
use super::{Ecosystem, is_member};
use crate::local::init::folder::{Folder, strings};
use crate::local::init::project::{Fallback, Project};

pub static PYTHON: Ecosystem = Ecosystem { languages: "python", find, includes, read };

const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const ACTIVATE: &str = ". ~/venv/bin/activate";

/// A project's settings files. Each is null if it is missing.
struct PythonSettings<'a> {
    folder: Folder<'a>,
    pyproject: Value,
    setup_cfg: Value,
    tox_ini: Value,
    tox_toml: Value,
    pre_commit: Value,
}

/// A script with tests beside it needs no manifest.
fn find(root: Folder) -> Vec<Folder> {
    let mut folders: Vec<_> = MANIFESTS.into_iter().flat_map(|name| root.holding(name)).collect();
    if !own_tests(root).is_empty() || root.has_any(&["ruff.toml", ".ruff.toml"]) {
        folders.push(root);
    }
    folders
}

/// A folder with only a list of requirements is a part of the project around it.
fn includes(outer: Folder, inner: Folder) -> bool {
    let pyproject = outer.toml("pyproject.toml").unwrap_or_default();
    let is_own_project = inner.has_any(&["pyproject.toml", "setup.py"]) || !outer.has_any(&MANIFESTS);
    !is_own_project || is_member(&strings(&pyproject["tool"]["uv"]["workspace"]["members"]), outer, inner)
}

/// Its test files, but for those of the projects inside it.
fn own_tests<'a>(folder: Folder<'a>) -> Vec<&'a str> {
    let inner = MANIFESTS.into_iter().flat_map(|name| folder.holding(name));
    let others: Vec<_> = inner
        .filter(|inner| inner.prefix != folder.prefix && !includes(folder, *inner))
        .map(|inner| &inner.prefix[folder.prefix.len()..])
        .filter(|path| !path.starts_with("test"))
        .collect();
    let is_test = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default().strip_suffix(".py");
        // No runner collects a script such as `test-setup.py`.
        name.filter(|name| !name.contains('-')).is_some_and(|name| name.starts_with("test") || name.ends_with("_test"))
    };
    folder.paths().filter(is_test).filter(|path| !others.iter().any(|other| path.starts_with(other))).collect()
}

fn read(folder: Folder) -> anyhow::Result<Project> {
    let settings = PythonSettings {
        folder,
        pyproject: folder.toml("pyproject.toml")?,
        setup_cfg: folder.ini("setup.cfg")?,
        tox_ini: folder.ini("tox.ini")?,
        tox_toml: folder.toml("tox.toml")?,
        // It only adds detail, and may be written with anchors and tags of any kind.
        pre_commit: folder.yaml(".pre-commit-config.yaml").unwrap_or_default(),
    };
    let interpreter = Interpreter::for_project(&settings);
    let mut project = Project::new(folder, "python", format!("python:{}", interpreter.tag));
    project.advice.extend(interpreter.advice.clone());
    project.workspace.env.extend(interpreter.pyenv_version.clone().map(|name| ("PYENV_VERSION".to_owned(), name)));

    let mut tools = add_tests(&settings, &mut project);
    tools.extend(linters::add(&settings, &mut project));
    if !project.checks.is_empty() {
        install::add(&settings, &interpreter.program, &tools, &mut project);
    }
    Ok(project)
}

/// Gives the packages that the tests need.
fn add_tests(settings: &PythonSettings, project: &mut Project) -> Vec<String> {
    let folder = settings.folder;
    let tests = own_tests(folder);
    if tests.is_empty() {
        return Vec::new();
    }
    let pytest_settings = [
        settings.tool("pytest").to_string(),
        settings.setup_cfg["tool:pytest"].to_string(),
        settings.tox_ini["pytest"].to_string(),
        folder.text("pytest.ini"),
    ]
    .concat();
    if folder.has("manage.py") && !pytest_settings.to_lowercase().contains("django_settings_module") {
        project.add_tests(&format!("{ACTIVATE}\npython manage.py test"), vec![]);
        return Vec::new();
    }

    let pytest = format!("{ACTIVATE}\npython -m pytest");
    let mut fallbacks = Vec::new();
    // Benchmarks and examples may be named like tests, and pytest does not find `tests.py` by itself.
    if let Some(path) = ["tests", "test", "tests.py", "test.py"].into_iter().find(|path| folder.has(path)) {
        fallbacks.push(Fallback { run: format!("{pytest} {path}"), difference: format!("when given only `{path}`") });
    }
    project.add_tests(&pytest, fallbacks);
    let coverage = pytest_settings.contains("--cov").then_some("pytest-cov");
    ["pytest"].into_iter().chain(coverage).map(String::from).collect()
}

impl PythonSettings<'_> {
    fn tool(&self, name: &str) -> &Value {
        &self.pyproject["tool"][name]
    }
}
