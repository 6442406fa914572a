//! Tells whether this machine's toolchains have changed, without running any.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::toolchains::{Toolchains, entries};
use crate::review::digest::digest;
use crate::review::ids::Digest;

/// What installs and builds commonly start, whether or not their script names it.
const PROGRAMS: &str = "node npm pnpm yarn bun deno python python3 pip uv poetry cargo rustc go java mvn gradle \
                        ruby bundle php composer dotnet cc c++ ld make cmake";

/// A digest of where those programs, and those that the script names, are found, and of their files' sizes and times.
pub fn toolchain_versions(script: &str) -> Digest {
    let mut variables = Toolchains::of_user().variables.clone();
    // A hook and a terminal differ in PATH, and still find the same programs.
    let path = variables.remove("PATH");
    let is_separator = |character: char| character.is_whitespace() || ";&|()".contains(character);
    let words = script.split(is_separator).chain(PROGRAMS.split(' '));
    let names: BTreeSet<_> = words.filter(|word| !word.is_empty() && !word.contains('/')).collect();

    let mut watched = BTreeSet::new();
    for program in names.into_iter().filter_map(|name| which::which_in(name, path.as_ref(), "/").ok()) {
        if let Some(prefix) = program.ancestors().nth(2) {
            watched.extend(python_packages(prefix));
            if program.parent().is_some_and(|folder| folder.ends_with("shims")) {
                watched.extend(managed_versions(prefix));
            }
        }
        watched.insert(program);
    }
    watched.extend(env::home_dir().iter().flat_map(|home| python_packages(&home.join(".local"))));
    if let Some(rustup) = variables.get("RUSTUP_HOME").map(Path::new) {
        watched.insert(rustup.join("settings.toml"));
        watched.extend(children(&rustup.join("toolchains")).map(|toolchain| toolchain.join("bin/rustc")));
    }
    let stamps: Vec<_> = watched.iter().map(|path| (path, stamp(path))).collect();
    digest(&format!("{variables:?} {stamps:?}"), 64)
}

/// pip leaves out what these folders already hold.
fn python_packages(prefix: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = children(&prefix.join("lib")).collect();
    folders.retain(|folder| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")));
    folders.iter().flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name))).collect()
}

/// What the shims of pyenv, asdf and the like choose from.
fn managed_versions(manager: &Path) -> Vec<PathBuf> {
    let mut watched = vec![manager.join("version")];
    watched.extend(children(&manager.join("installs")));
    for version in children(&manager.join("versions")) {
        watched.extend(python_packages(&version));
        watched.push(version);
    }
    watched
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).map(|entry| entry.path())
}

fn stamp(path: &Path) -> Option<(PathBuf, u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((path.canonicalize().ok()?, metadata.len(), metadata.modified().ok()?))
}
