//! Installs a project's dependencies once, and the project itself on each review.
//!
//! uv does the work, also for a project that does not use it, since pip would add seconds to every review.

use super::dependencies::{Dependencies, is_wanted, needs_checkout};
use super::{ACTIVATE, PythonSettings};
use crate::local::init::folder::{entries, strings};
use crate::local::init::project::{Project, quoted};
use crate::local::init::registries;

const DOWNLOAD_IN_LOCK_FILE: &str = r#"\b(?:url|registry|git) = "(http[^"]+)""#;
const DOWNLOAD_IN_REQUIREMENTS: &str = r"(?m)^[^#\n]*?(https?://[^\s@]*(?:@[^\s/]+)?)";
/// uv writes no bytecode, and what a review writes is not kept, so each would compile the packages again.
/// Some packages hold files that do not compile.
const COMPILE: &str = "python -m compileall -qq -j0 -x '/(pip|tests)/' ~/venv/lib || true";

#[derive(Default)]
struct InstallSteps {
    install: Vec<String>,
    inputs: Vec<String>,
    setup: Vec<String>,
}

/// `tools` are installed last, so that a version that the project has chosen stays.
pub fn add(settings: &PythonSettings, python: &str, tools: &[String], project: &mut Project) {
    let folder = settings.folder;
    let dependencies = Dependencies::of(settings);
    project.download_from("pip", &registries::pip(), &["PIP_INDEX_URL", "UV_DEFAULT_INDEX"]);
    for lock_file in ["uv.lock", "poetry.lock"] {
        project.open_hosts(&registries::urls(&folder.text(lock_file), DOWNLOAD_IN_LOCK_FILE));
    }
    for file in &dependencies.files {
        project.open_hosts(&registries::urls(&folder.text(file), DOWNLOAD_IN_REQUIREMENTS));
    }
    project.reaches_outside = folder.text("pyproject.toml").contains("\"../");

    let mut steps = if folder.has("uv.lock") {
        from_uv_lock(settings, &dependencies)
    } else if folder.has("poetry.lock") || settings.tool("poetry")["dependencies"].is_object() {
        with_poetry(settings, &dependencies)
    } else {
        from_requirements(settings, &dependencies.without_development_sets())
    };
    if !tools.is_empty() {
        steps.install.push(pip_install(tools.iter().map(|tool| quoted(tool))));
    }
    if let Some(lock_file) = ["pdm.lock", "Pipfile.lock"].into_iter().find(|name| folder.has(name)) {
        project.advice.push(format!("{lock_file} is not used; edit `install` to get the versions that it pins."));
    }

    let start = [format!("{python} -m venv ~/venv"), ACTIVATE.to_owned(), "pip install --quiet uv".to_owned()];
    if project.reaches_outside {
        // A dependency in another folder needs the whole checkout.
        steps.setup.splice(0..0, steps.install.drain(..));
        steps.inputs.clear();
    }
    if !steps.setup.is_empty() {
        steps.install.extend(fetch_build_tools(settings));
        steps.setup.insert(0, ACTIVATE.to_owned());
    }
    steps.install.push(COMPILE.to_owned());
    project.install(
        &[&start[..], &steps.install].concat(),
        steps.inputs.iter().map(|glob| folder.pattern(glob)).collect(),
    );
    project.set_up(&steps.setup);
}

fn from_uv_lock(settings: &PythonSettings, dependencies: &Dependencies) -> InstallSteps {
    let mut sync = "uv sync --frozen --active --python python --inexact --no-default-groups".to_owned();
    let is_workspace = settings.tool("uv")["workspace"].is_object();
    if is_workspace {
        sync += " --all-packages";
    }
    let mut groups = dependencies.groups.clone();
    if settings.tool("uv")["dev-dependencies"].is_array() {
        groups.insert("dev");
    }
    sync.extend(groups.iter().map(|group| format!(" --group {}", quoted(group))));
    sync.extend(dependencies.extras.iter().map(|extra| format!(" --extra {}", quoted(extra))));
    let manifests = if is_workspace { "**/pyproject.toml" } else { "pyproject.toml" };
    InstallSteps {
        install: vec![format!("{sync} --no-install-local")],
        inputs: vec![manifests.to_owned(), "uv.lock".to_owned()],
        setup: vec![sync],
    }
}

fn with_poetry(settings: &PythonSettings, dependencies: &Dependencies) -> InstallSteps {
    let poetry = settings.tool("poetry");
    // `--only main` would fail in a project with no dependency of its own.
    let mut install = "uvx --python python poetry install --no-root".to_owned();
    for (group, _) in entries(&poetry["group"]).chain(entries(&settings.pyproject["dependency-groups"])) {
        let option = if is_wanted(group) || dependencies.groups.contains(group) { "--with" } else { "--without" };
        install += &format!(" {option} {}", quoted(group));
    }
    install.extend(dependencies.extras.iter().map(|extra| format!(" --extras {}", quoted(extra))));
    let is_package = poetry["package-mode"] != false && settings.pyproject["build-system"].is_object();
    InstallSteps {
        install: vec![install],
        inputs: vec!["pyproject.toml".to_owned(), "poetry.lock".to_owned()],
        setup: is_package.then(|| "uv pip install --no-deps -e .".to_owned()).into_iter().collect(),
    }
}

fn from_requirements(settings: &PythonSettings, dependencies: &Dependencies) -> InstallSteps {
    let folder = settings.folder;
    let metadata = &settings.pyproject["project"];
    let mut steps = InstallSteps::default();
    let mut early = Vec::new();
    let mut late = Vec::new();

    let is_dynamic = strings(&metadata["dynamic"]).iter().any(|key| key.ends_with("dependencies"));
    if metadata.is_object() && !is_dynamic {
        early.push("-r pyproject.toml".to_owned());
        let own = dependencies.extras.iter().filter(|extra| metadata["optional-dependencies"][extra].is_array());
        early.extend(own.map(|extra| format!("--extra {}", quoted(extra))));
    }
    early.extend(dependencies.groups.iter().map(|group| format!("--group {}", quoted(group))));
    if !early.is_empty() {
        steps.inputs.push("pyproject.toml".to_owned());
    }
    for file in &dependencies.files {
        let list = if needs_checkout(folder, file) { &mut late } else { &mut early };
        list.push(format!("-r {}", quoted(file)));
    }
    if !dependencies.files.is_empty() {
        steps.inputs.extend(["**/*requirements*.txt", "**/*constraints*.txt", "requirements"].map(String::from));
        let others = dependencies.files.iter().filter(|file| !file.contains("requirements"));
        steps.inputs.extend(others.map(|file| globset::escape(file)));
    }
    early.extend(dependencies.packages.iter().map(|package| quoted(package)));

    if folder.has("setup.py") || settings.pyproject["build-system"].is_object() {
        let extras: Vec<_> = dependencies.extras.iter().map(String::as_str).collect();
        let target = if extras.is_empty() { ".".to_owned() } else { format!(".[{}]", extras.join(",")) };
        late.push(format!("-e {}", quoted(&target)));
    }
    steps.install.extend((!early.is_empty()).then(|| pip_install(early)));
    steps.setup.extend((!late.is_empty()).then(|| pip_install(late)));
    steps
}

fn pip_install(arguments: impl IntoIterator<Item = String>) -> String {
    format!("uv pip install {}", arguments.into_iter().collect::<Vec<_>>().join(" "))
}

/// Puts them in uv's cache, so that `setup` downloads nothing.
fn fetch_build_tools(settings: &PythonSettings) -> Option<String> {
    let mut tools = strings(&settings.pyproject["build-system"]["requires"]);
    if tools.is_empty() && settings.folder.has("setup.py") {
        tools.push("setuptools");
    }
    // Hatch and PDM ask for it only once an editable build has begun.
    if tools.iter().any(|tool| tool.starts_with("hatchling") || tool.starts_with("pdm")) {
        tools.push("editables");
    }
    let arguments = ["--target /tmp/build-tools".to_owned()].into_iter().chain(tools.iter().map(|tool| quoted(tool)));
    (!tools.is_empty()).then(|| pip_install(arguments))
}
