//! Cargo packages and workspaces.

use serde_json::Value;

use super::{Ecosystem, automation_mentions, is_member};
use crate::local::init::folder::{Folder, strings};
use crate::local::init::project::{Fallback, Project};
use crate::local::init::registries::{self, ask};
use crate::local::init::versions;
use crate::review::policy::ReportFormat;

pub static RUST: Ecosystem =
    Ecosystem { languages: "rust", find: |root| root.holding("Cargo.toml").collect(), includes, read };

/// The sources are no input, or each edit would fetch again. The real manifests are laid over these afterwards.
const FETCH: &str = r#"# Cargo reads no manifest whose targets are missing, so each package gets an empty library and no other target.
find . -name Cargo.toml | while read -r manifest; do
  sed -i -e '/^\[\[/,/^\[[^[]/{/^\[[^[]/!d;}' -e '/^default-run/d' "$manifest"
  if grep -q '^\[package' "$manifest"; then mkdir -p "${manifest%/*}/src" && touch "${manifest%/*}/src/lib.rs"; fi
done
cargo fetch
find . -name lib.rs -delete"#;

/// A workspace takes in the packages that it depends on by path, whether or not it lists them.
fn includes(outer: Folder, inner: Folder) -> bool {
    let manifest = outer.toml("Cargo.toml").unwrap_or_default();
    let is_own_workspace = inner.toml("Cargo.toml").is_ok_and(|inner| inner["workspace"].is_object());
    let is_excluded = is_member(&strings(&manifest["workspace"]["exclude"]), outer, inner);
    manifest["workspace"].is_object() && !is_own_workspace && !is_excluded
}

fn read(folder: Folder) -> anyhow::Result<Project> {
    let manifest = folder.toml("Cargo.toml")?;
    let mut project = Project::new(folder, "cargo", format!("rust:{}", image_tag(folder)));
    project.reaches_outside = folder.text("Cargo.toml").contains("\"..");
    project.workspace.keep = vec!["target".to_owned()];
    match registries::cargo(folder) {
        Some(urls) => project.open_hosts(&urls),
        None => project.download_from("cargo", &[], &[]),
    }
    if project.reaches_outside {
        project.set_up(&["cargo fetch".to_owned()]);
        project.workspace.keep.push("~/.cargo/registry".to_owned());
    } else if !folder.has("vendor") {
        let own = ["**/Cargo.toml", "Cargo.lock", "rust-toolchain*"].map(|glob| folder.pattern(glob));
        project.install(&[FETCH.to_owned()], own.into_iter().chain(["**/.cargo/config*".to_owned()]).collect());
    }

    let mut fallbacks = Vec::new();
    if manifest["features"].is_object() || manifest["workspace"].is_object() {
        let run = "cargo test --offline --workspace --all-features".to_owned();
        fallbacks.push(Fallback { run, difference: "with `--all-features`".to_owned() });
    }
    if has_tests(folder) {
        project.add_tests("cargo test --offline --workspace", fallbacks);
    }
    if uses_clippy(folder, &manifest) {
        let run = "cargo clippy --offline --workspace --message-format short 2>&1";
        project.add_linter("clippy", run, ReportFormat::Text);
        project.advice.push("in a cluster, `clippy` needs an image that has it.".to_owned());
    }
    Ok(project)
}

/// A folder of tests, a test's attribute, a module of tests, or an example in the documentation.
/// A file's name means nothing to Cargo.
fn has_tests(folder: Folder) -> bool {
    let marks = ["test]", "test(", "cfg(test)", "/// ```", "//! ```", "doc = include_str!"];
    let mut sources = folder.paths().filter(|path| path.ends_with(".rs"));
    sources.any(|path| {
        let text = folder.text(path);
        path.split('/').any(|part| part == "tests") || marks.iter().any(|mark| text.contains(mark))
    })
}

/// The version that the project pins, or else this machine's.
fn image_tag(folder: Folder) -> String {
    let pinned = ["rust-toolchain.toml", "rust-toolchain"].into_iter().find_map(|name| match folder.toml(name) {
        Ok(settings) => settings["toolchain"]["channel"].as_str().map(str::to_owned),
        Err(_) => Some(folder.text(name)),
    });
    let version = pinned.filter(|channel| channel.starts_with("1."));
    let version = version.unwrap_or_else(|| ask("/".as_ref(), "rustc", &["--version"]));
    versions::first_in(&version).map_or("1".to_owned(), |version| format!("{}.{}", version.major, version.minor))
}

fn uses_clippy(folder: Folder, manifest: &Value) -> bool {
    folder.has_any(&["clippy.toml", ".clippy.toml"])
        || [manifest, &manifest["workspace"]].iter().any(|table| table["lints"]["clippy"].is_object())
        || automation_mentions(folder, "clippy")
}
