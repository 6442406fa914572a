//! Asks the user's own package managers where they download from.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::folder::Folder;
use crate::source::ScratchFolder;

/// What a program prints, or nothing if it is absent or fails.
pub fn ask(root: &Path, program: &str, arguments: &[&str]) -> String {
    let output =
        Command::new(program).args(arguments).current_dir(root).env("COLUMNS", "1000").stdin(Stdio::null()).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default()
}

/// The web addresses that the pattern's first group finds.
pub fn urls(text: &str, pattern: &str) -> Vec<Url> {
    let pattern = Regex::new(pattern).expect("our patterns compile");
    let found = pattern.captures_iter(text).filter_map(|found| Url::parse(&found[1]).ok());
    found.filter(|url| matches!(url.scheme(), "http" | "https")).collect()
}

/// In each list below, the registry itself comes first.
pub fn npm(root: &Path) -> Vec<Url> {
    urls(&ask(root, "npm", &["config", "get", "registry"]), r"(\S+)")
}

/// An index often keeps its files on another host, which only a look-up shows.
pub fn pip() -> Vec<Url> {
    // In the project, `.python-version` may name a Python that is not installed.
    let root = Path::new("/");
    let pip = |arguments: &str| ask(root, "python3", &arguments.split(' ').collect::<Vec<_>>());
    let mut found = urls(&pip("-I -m pip install --help"), r"--index-url[^(]*\(default\s+(\S+?)\)\.");
    if !found.is_empty() {
        let look_up = "-I -m pip install --quiet --dry-run --report - --no-deps --ignore-installed \
                       --only-binary :all: --no-input --retries 0 --timeout 10 --break-system-packages pip";
        found.extend(urls(&pip(look_up), r#""url": "([^"]+)""#));
    }
    found
}

/// Cargo unpacks a package under `registry/src/HOST-HASH`, and keeps that registry's settings under `index`.
/// It is asked in a copy of the manifests, since it may write a lock file.
pub fn cargo(project: Folder) -> Option<Vec<Url>> {
    let copy = tempfile::tempdir().ok()?;
    for path in project.root().paths() {
        let is_read = path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock") || path.contains(".cargo/config");
        if is_read || path.ends_with(".rs") {
            let file = copy.path().join(path);
            fs::create_dir_all(file.parent()?).ok()?;
            fs::write(file, if is_read { project.root().text(path) } else { String::new() }).ok()?;
        }
    }
    let printed =
        ask(&copy.path().join(project.prefix), "cargo", &["metadata", "--format-version=1", "--all-features"]);
    let metadata: Value = serde_json::from_str(&printed).ok()?;
    let packages = metadata["packages"].as_array()?;
    let each = |field: &'static str| packages.iter().filter_map(move |package| package[field].as_str());
    let mut found = urls(&each("source").collect::<Vec<_>>().join("\n"), r"(?m)^git\+(.+)");
    let unpacked = each("manifest_path").filter_map(|path| path.split_once("/registry/src/"));
    let registries: BTreeSet<_> = unpacked.filter_map(|(home, rest)| Some((home, rest.split('/').next()?))).collect();
    for (home, registry) in registries {
        found.extend(Url::parse(&format!("https://{}", registry.rsplit_once('-')?.0)));
        let settings = fs::read_to_string(format!("{home}/registry/index/{registry}/config.json")).unwrap_or_default();
        found.extend(urls(&settings, r#""dl": *"([^"]+)""#));
    }
    Some(found)
}

pub fn go(root: &Path) -> Vec<Url> {
    urls(&ask(root, "go", &["env", "GOPROXY"]), r"([^,|\s]+)")
}

pub fn maven(root: &Path) -> Vec<Url> {
    let log = ask(root, "mvn", &["--batch-mode", "--offline", "-X", "validate"]);
    let lists: String = log.lines().filter(|line| line.contains("Repositories (")).collect();
    urls(&lists, r"\((http[^\s,]+),")
}

pub fn gradle(root: &Path) -> Vec<Url> {
    const SCRIPT: &str = "def show = { all -> all.withType(MavenArtifactRepository).each { println it.url } }
        settingsEvaluated { show it.dependencyResolutionManagement.repositories; show it.pluginManagement.repositories }
        allprojects { afterEvaluate { show it.repositories; show it.buildscript.repositories } }";
    let Ok(folder) = ScratchFolder::new("init") else { return vec![] };
    let script = folder.path().join("repositories.gradle");
    let path = script.to_string_lossy();
    let printed = fs::write(&*path, SCRIPT).map(|()| ask(root, "gradle", &["--no-daemon", "-q", "-I", &path, "help"]));
    urls(&printed.unwrap_or_default(), r"(?m)^(http\S+)$")
}

/// As `setupHosts` spells it.
pub fn host(url: &Url) -> Option<String> {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}{port}", url.host_str()?))
}

/// The address with no user, password or query. `None` if its path may hold a token, as some registries' do.
pub fn without_credentials(url: &Url) -> Option<String> {
    let is_token =
        |part: &str| part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    (!url.path().split('/').any(is_token)).then(|| format!("{}{}", url.origin().ascii_serialization(), url.path()))
}
