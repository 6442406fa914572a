//! The linters and type checkers that a project has configured.

use serde_json::Value;

use super::PythonSettings;
use crate::local::init::project::{Project, quoted};
use crate::local::init::versions;
use crate::review::policy::ReportFormat;
use crate::review::search::is_among;

struct Linter {
    /// Its package, its program, and its section in a shared settings file.
    name: &'static str,
    own_files: &'static [&'static str],
    arguments: &'static str,
    format: ReportFormat,
}

const LINTERS: [Linter; 6] = [
    Linter {
        name: "ruff",
        own_files: &["ruff.toml", ".ruff.toml"],
        arguments: "check --no-fix --output-format sarif",
        format: ReportFormat::Sarif,
    },
    Linter { name: "flake8", own_files: &[".flake8"], arguments: "--format default", format: ReportFormat::Text },
    Linter {
        name: "pylint",
        own_files: &[".pylintrc", "pylintrc"],
        arguments: "--output-format text --recursive y",
        format: ReportFormat::Text,
    },
    Linter {
        name: "mypy",
        own_files: &["mypy.ini", ".mypy.ini"],
        arguments: "--no-pretty",
        format: ReportFormat::Text,
    },
    Linter {
        name: "pyright",
        own_files: &["pyrightconfig.json"],
        arguments: "--pythonpath ~/venv/bin/python",
        format: ReportFormat::Text,
    },
    Linter {
        name: "ty",
        own_files: &["ty.toml"],
        arguments: "check --python ~/venv --output-format concise",
        format: ReportFormat::Text,
    },
];

/// Gives the packages that they need.
pub fn add(settings: &PythonSettings, project: &mut Project) -> Vec<String> {
    let mut packages = Vec::new();
    for Linter { name, own_files, arguments, format } in LINTERS {
        let sections = [settings.tool(name), &settings.setup_cfg[name], &settings.tox_ini[name]];
        let hook = pre_commit_repository(settings, name);
        if !sections.iter().any(|section| section.is_object()) && !settings.folder.has_any(own_files) && hook.is_none()
        {
            continue;
        }
        let needs_paths = name == "pylint" || (name == "mypy" && !mypy_names_its_files(settings));
        let paths = if needs_paths { source_paths(settings) } else { String::new() };
        project.add_linter(name, format!("~/venv/bin/{name} {arguments} {paths}").trim_end(), format);

        // Its own wrapper would download Node.js, which a review cannot.
        let package = if name == "pyright" { "pyright[nodejs]" } else { name };
        let is_locked = ["uv.lock", "poetry.lock"]
            .iter()
            .any(|file| settings.folder.text(file).contains(&format!("name = \"{name}\"")));
        match hook.and_then(pinned_version) {
            Some(version) if !is_locked => packages.push(format!("{package}=={version}")),
            _ => packages.push(package.to_owned()),
        }
    }
    packages
}

/// The entry of `.pre-commit-config.yaml` that runs the linter.
fn pre_commit_repository<'a>(settings: &'a PythonSettings, linter: &str) -> Option<&'a Value> {
    let runs_it = |hook: &Value| hook["id"] == linter || hook["id"] == format!("{linter}-check");
    let repositories = settings.pre_commit["repos"].as_array()?;
    repositories.iter().find(|repository| repository["hooks"].as_array().is_some_and(|hooks| hooks.iter().any(runs_it)))
}

/// `None` for a commit's id.
fn pinned_version(repository: &Value) -> Option<String> {
    let tag = repository["rev"].as_str().filter(|tag| tag.contains('.'))?;
    versions::first_in(tag).map(|version| version.to_string())
}

fn mypy_names_its_files(settings: &PythonSettings) -> bool {
    let own_files = ["mypy.ini", ".mypy.ini"].map(|name| settings.folder.ini(name).unwrap_or_default());
    let sections = [settings.tool("mypy"), &settings.setup_cfg["mypy"], &own_files[0]["mypy"], &own_files[1]["mypy"]];
    sections.iter().any(|section| ["files", "packages", "modules"].iter().any(|key| !section[key].is_null()))
}

/// The project's own packages. Given every file, mypy stops at the first two with one module name.
fn source_paths(settings: &PythonSettings) -> String {
    if settings.folder.has("src") {
        return "src".to_owned();
    }
    let packages = settings.folder.paths().filter_map(|path| path.strip_suffix("/__init__.py"));
    let packages =
        packages.filter(|name| !name.contains('/') && !is_among(name, "test tests docs examples benchmarks"));
    let packages: Vec<_> = packages.map(quoted).collect();
    if packages.is_empty() { ".".to_owned() } else { packages.join(" ") }
}
