//! Chooses, among this machine's Pythons, one that the project supports.

use std::path::Path;

use semver::Version;

use super::PythonSettings;
use crate::local::init::registries::ask;
use crate::local::init::versions;

/// The minor versions that are sought on PATH.
const MINORS: std::ops::RangeInclusive<u64> = 8..=16;

pub struct Interpreter {
    /// The image's tag.
    pub tag: String,
    /// A name that the image has too.
    pub program: String,
    /// For pyenv, where it would otherwise choose another.
    pub pyenv_version: Option<String>,
    pub advice: Option<String>,
}

struct Installed {
    version: Version,
    program: String,
    is_from_pyenv: bool,
}

impl Interpreter {
    pub fn for_project(settings: &PythonSettings) -> Self {
        let ranges = [
            &settings.pyproject["project"]["requires-python"],
            &settings.tool("poetry")["dependencies"]["python"],
            &settings.setup_cfg["options"]["python_requires"],
        ];
        let range = ranges.into_iter().find_map(|range| range.as_str()).unwrap_or_default();
        let pinned = versions::first_in(&settings.folder.text(".python-version")).map(|pin| minor(&pin));
        let find = |range: &str| installed().find(|python| versions::allows(range, &python.version));

        let Some(python) = pinned.as_deref().and_then(find).or_else(|| find(range)) else {
            let tag = pinned.or_else(|| versions::first_in(range).map(|least| minor(&least)));
            let advice = Some(format!("the project asks for Python {range}, which this machine does not have."));
            return Self {
                tag: tag.unwrap_or("3".to_owned()),
                program: "python3".to_owned(),
                pyenv_version: None,
                advice,
            };
        };
        let tag = minor(&python.version);
        // pyenv refuses to run anything under a `.python-version` that it does not have.
        let overrides_pin = pinned.is_some() && pyenv_versions().any(|other| other.version == python.version);
        let pyenv_version = (python.is_from_pyenv || overrides_pin).then(|| tag.clone());
        Self { tag, program: python.program, pyenv_version, advice: None }
    }
}

/// The default one first. Each is asked only when it is reached.
fn installed() -> impl Iterator<Item = Installed> {
    let programs = ["python3".to_owned()].into_iter().chain(MINORS.rev().map(|minor| format!("python3.{minor}")));
    let on_path = programs.filter_map(|program| {
        let version = versions::first_in(&ask(Path::new("/"), &program, &["--version"]))?;
        Some(Installed { version, program, is_from_pyenv: false })
    });
    on_path.chain(std::iter::once_with(pyenv_versions).flatten())
}

/// The newest first.
fn pyenv_versions() -> impl Iterator<Item = Installed> {
    let listed = ask(Path::new("/"), "pyenv", &["versions", "--bare"]);
    let mut versions: Vec<_> = listed.lines().filter_map(|name| Version::parse(name).ok()).collect();
    versions.sort();
    versions.into_iter().rev().map(|version| Installed { version, program: "python3".to_owned(), is_from_pyenv: true })
}

fn minor(version: &Version) -> String {
    format!("{}.{}", version.major, version.minor)
}
