//! Makes one manifest of the base's settings and the head's dependencies.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use toml::Table;

/// The keys that describe the code. Any other may be some tool's settings.
const NPM_CODE_KEYS: &str = "name version description keywords homepage bugs license author contributors funding \
    repository private publishConfig type main module browser types typings typesVersions exports imports bin files \
    sideEffects workspaces engines packageManager dependencies devDependencies peerDependencies peerDependenciesMeta \
    optionalDependencies bundleDependencies overrides resolutions pnpm";
const PYTHON_CODE_KEYS: &str = "project build-system dependency-groups tool.poetry tool.uv tool.pdm tool.hatch \
    tool.flit tool.maturin tool.setuptools tool.setuptools_scm";
/// Cargo's keys are a closed set, so these are the ones that steer its tests and lints.
const CARGO_SETTINGS_KEYS: &str = "lints workspace.lints workspace.default-members test profile features.default \
    package.autotests lib.test lib.doctest lib.harness";

#[derive(Debug, PartialEq)]
pub enum Mixed {
    /// The change edits no setting in it.
    SameAsTheHead,
    Text(String),
}

/// `None` if the file is no manifest, or a side of it cannot be read. `base` is `None` for a new file.
pub fn mix(path: &str, base: Option<&str>, head: impl FnOnce() -> Option<String>) -> Option<Mixed> {
    match path.rsplit('/').next()? {
        "package.json" => mix_json(base, &head()?),
        "pyproject.toml" => {
            let (base, head) = (base.unwrap_or_default().parse().ok()?, head()?.parse().ok()?);
            mixed_toml(with_keys_of(base, &head, PYTHON_CODE_KEYS), &head)
        }
        "Cargo.toml" => {
            let (base, head): (Table, Table) = (base.unwrap_or_default().parse().ok()?, head()?.parse().ok()?);
            mixed_toml(with_keys_of(head.clone(), &base, CARGO_SETTINGS_KEYS), &head)
        }
        _ => None,
    }
}

fn mix_json(base: Option<&str>, head: &str) -> Option<Mixed> {
    // Values stay as they were written: the order of the keys in `exports` matters.
    let keys = |text| serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok();
    let (mut mixed, mut of_the_head) = (keys(base.unwrap_or("{}"))?, keys(head)?);
    // A first manifest overrides no script.
    let first_scripts = base.is_none().then_some("scripts");
    for key in NPM_CODE_KEYS.split_ascii_whitespace().chain(first_scripts) {
        mixed.remove(key);
        mixed.extend(of_the_head.remove_entry(key));
    }
    let text = serde_json::to_string_pretty(&mixed).ok()?;
    let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
    Some(if value(&text) == value(head) { Mixed::SameAsTheHead } else { Mixed::Text(text) })
}

fn mixed_toml(mixed: Table, head: &Table) -> Option<Mixed> {
    if mixed == *head { Some(Mixed::SameAsTheHead) } else { toml::to_string(&mixed).ok().map(Mixed::Text) }
}

/// The table, with these dotted keys as `other` has them or lacks them.
fn with_keys_of(mut table: Table, other: &Table, keys: &str) -> Table {
    for key in keys.split_ascii_whitespace() {
        copy_key(&mut table, other, key);
    }
    table
}

fn copy_key(to: &mut Table, from: &Table, key: &str) {
    let Some((outer, inner)) = key.split_once('.') else {
        to.remove(key);
        to.extend(from.get(key).map(|value| (key.to_owned(), value.clone())));
        return;
    };
    let from = from.get(outer).and_then(toml::Value::as_table).cloned().unwrap_or_default();
    if from.contains_key(inner) {
        to.entry(outer).or_insert_with(|| Table::new().into());
    }
    if let Some(to) = to.get_mut(outer).and_then(toml::Value::as_table_mut) {
        copy_key(to, &from, inner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixed(name: &str, base: &str, head: &str) -> Mixed {
        mix(name, Some(base), || Some(head.to_owned())).unwrap()
    }

    #[test]
    fn a_new_dependency_or_version_changes_no_setting() {
        let cases = [
            ("package.json", r#"{"scripts": {"a": "b"}}"#, r#"{"version":"2","scripts":{"a":"b"},"dependencies":{}}"#),
            ("a/pyproject.toml", "[tool.ruff]\n", "[project]\nname = 'a'\n[tool.ruff]\n[tool.uv]\nx = 1\n"),
            ("Cargo.toml", "[package]\nname = 'a'\n", "[package]\nname = 'a'\n[dependencies]\nb = '1'\n"),
        ];
        for (name, base, head) in cases {
            assert_eq!(mixed(name, base, head), Mixed::SameAsTheHead, "{name}");
        }
    }

    #[test]
    fn settings_go_back_and_dependencies_stay() {
        let cases = [
            ("package.json", r#"{"x": "old"}"#, r#"{"x": "new", "jest": "new", "dependencies": {"kept": "1"}}"#),
            ("pyproject.toml", "[tool.a]\nx = 'old'", "[project]\nname = 'kept'\n[tool.a]\nx = 'new'\n[tool.new]"),
            ("Cargo.toml", "[lints.rust]\nx = 'old'", "[dependencies]\nkept = '1'\n[lints.new]\n[lib]\ntest = 'new'"),
        ];
        for (name, base, head) in cases {
            let Mixed::Text(text) = mixed(name, base, head) else { panic!("{name}") };
            assert!(text.contains("old") && text.contains("kept") && !text.contains("new"), "{text}");
        }
    }
}
