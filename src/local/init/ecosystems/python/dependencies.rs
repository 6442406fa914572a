//! Finds the extras, groups and lists of requirements that a project's tests and linters need.

use std::collections::BTreeSet;

use serde_json::Value;

use super::PythonSettings;
use crate::local::init::folder::{Folder, entries, strings};
use crate::review::search::{Search, is_among, words};
use crate::workspace::normalize;

/// A set of dependencies is wanted if its name is made of these.
const WANTED: &str = "test tests testing dev devel develop development lint linting typing type types typecheck check \
    checking mypy pyright unit base common requirements txt";
static SETUP_PY_KEY: Search = Search::new(&[], r#"["']([\w-]+)["']\s*:"#);
/// A line that installs from the checkout, such as `-e .`.
static LOCAL_REQUIREMENT: Search = Search::new(&[], r"(?m)^\s*(?:-e\s*|--editable[\s=])?(?:\.|file:)");

#[derive(Default)]
pub struct Dependencies<'a> {
    pub extras: BTreeSet<String>,
    /// Of `[dependency-groups]`.
    pub groups: BTreeSet<&'a str>,
    /// Requirements files.
    pub files: BTreeSet<&'a str>,
    /// Those that only tox, Hatch, PDM or `setup.cfg` list.
    pub packages: BTreeSet<&'a str>,
}

impl<'a> Dependencies<'a> {
    pub fn of(settings: &'a PythonSettings) -> Self {
        let mut found = Self::default();
        found.files.extend(settings.folder.paths().filter(|path| is_wanted_file(path)));
        found.add_from_tox(settings);
        for environment in ["default", "test", "hatch-test"].map(|name| &settings.tool("hatch")["envs"][name]) {
            found.extras.extend(strings(&environment["features"]).into_iter().map(String::from));
            found
                .packages
                .extend(["dependencies", "extra-dependencies"].iter().flat_map(|key| strings(&environment[key])));
        }
        let pdm_groups = entries(&settings.tool("pdm")["dev-dependencies"]).filter(|(name, _)| is_wanted(name));
        found.packages.extend(pdm_groups.flat_map(|(_, group)| strings(group)));
        found.packages.extend(strings(&settings.setup_cfg["options"]["install_requires"]));
        found.packages.retain(|package| is_plain_requirement(package));

        // Another tool's settings may name what the project does not have.
        let extras = declared_extras(settings);
        found.extras = extras.into_iter().filter(|name| is_wanted(name) || found.extras.contains(name)).collect();
        let groups = entries(&settings.pyproject["dependency-groups"]).map(|(name, _)| name);
        found.groups = groups.filter(|name| is_wanted(name) || found.groups.contains(name)).collect();
        found
    }

    /// Where the tests have a set of their own. `dev` often takes in tools that need another Python, such as the docs'.
    pub fn without_development_sets(mut self) -> Self {
        let is_for_development = |name: &str| name.starts_with("dev");
        if self.groups.iter().any(|name| name.starts_with("test")) {
            self.groups.retain(|name| !is_for_development(name));
        }
        if self.extras.iter().any(|name| name.starts_with("test")) {
            self.extras.retain(|name| !is_for_development(name));
        }
        self
    }

    fn add_from_tox(&mut self, settings: &'a PythonSettings) {
        let environments =
            [&settings.tox_ini["testenv"], &settings.tox_toml["env_run_base"], &settings.tool("tox")["env_run_base"]];
        for environment in environments {
            let names =
                |key: &str| strings(&environment[key]).into_iter().flat_map(|line| line.split(',')).map(str::trim);
            self.extras.extend(names("extras").map(String::from));
            self.groups.extend(names("dependency_groups"));
            for requirement in strings(&environment["deps"]) {
                match requirement.strip_prefix("-r").map(|path| path.trim().trim_start_matches("{toxinidir}/")) {
                    Some(path) if settings.folder.has(path) => _ = self.files.insert(path),
                    Some(_) => {}
                    None => _ = self.packages.insert(requirement),
                }
            }
        }
    }
}

pub fn is_wanted(name: &str) -> bool {
    let words = words(name);
    !words.is_empty() && words.iter().all(|word| is_among(word, WANTED))
}

/// Such as `requirements-dev.txt`, `requirements/test.txt` or `tests/requirements.txt`.
fn is_wanted_file(path: &str) -> bool {
    path.ends_with(".txt") && path.contains("requirements") && is_wanted(path)
}

/// Not one with a condition or a substitution of tox's, nor a path or an option.
fn is_plain_requirement(requirement: &str) -> bool {
    requirement.starts_with(|first: char| first.is_ascii_alphanumeric()) && !requirement.contains(['{', ':', '/'])
}

fn declared_extras(settings: &PythonSettings) -> Vec<String> {
    let tables: [&Value; 4] = [
        &settings.pyproject["project"]["optional-dependencies"],
        &settings.tool("poetry")["extras"],
        &settings.tool("setuptools")["dynamic"]["optional-dependencies"],
        &settings.setup_cfg["options.extras_require"],
    ];
    let mut extras: Vec<_> = tables.into_iter().flat_map(entries).map(|(name, _)| name.to_owned()).collect();
    // A program, so this is a guess. An extra that does not exist draws only a warning.
    let setup_py = settings.folder.text("setup.py");
    if setup_py.contains("extras_require") {
        let keys = SETUP_PY_KEY.captures(&setup_py).filter_map(|found| found.get(1));
        extras.extend(keys.map(|key| setup_py[key.range()].to_owned()));
    }
    extras
}

/// Whether the list, or one that it includes, installs from the checkout.
pub fn needs_checkout(folder: Folder, file: &str) -> bool {
    let text = folder.text(file);
    let included = text.lines().filter_map(|line| line.trim().strip_prefix("-r")).map(str::trim);
    let beside = file.rsplit_once('/').map_or(String::new(), |(parent, _)| format!("{parent}/"));
    let mut included = included.filter_map(|path| normalize(&format!("{beside}{path}")));
    LOCAL_REQUIREMENT.is_in(&text) || included.any(|path| LOCAL_REQUIREMENT.is_in(&folder.text(&path)))
}
