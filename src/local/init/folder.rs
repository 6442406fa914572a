//! A repository's files, as seen from one of its folders.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::review::text::decode;

const MOST_BYTES: u64 = 32 << 20;
/// These hold no file of the project's own, whether or not git ignores them.
const INSTALLED: [&str; 4] = [".git", "node_modules", ".venv", ".tox"];

/// The files that git does not ignore.
pub struct ProjectFiles {
    root: PathBuf,
    paths: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    files: &'a ProjectFiles,
    /// From the root, with a closing slash. Empty for the root.
    pub prefix: &'a str,
}

impl ProjectFiles {
    pub fn under(root: &Path) -> io::Result<Self> {
        fs::read_dir(root)?;
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).ignore(false).parents(false).require_git(false);
        // A submodule or a nested clone is another repository.
        walk.filter_entry(|entry| {
            !INSTALLED.iter().any(|name| entry.file_name() == *name) && !entry.path().join(".git").exists()
        });
        let files = walk.build().flatten().filter(|entry| entry.path().is_file());
        let paths = files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_str()?.to_owned())).collect();
        Ok(Self { root: root.to_owned(), paths })
    }

    pub fn root(&self) -> Folder<'_> {
        Folder { files: self, prefix: "" }
    }
}

impl<'a> Folder<'a> {
    pub fn root(self) -> Self {
        self.files.root()
    }

    pub fn path(self) -> PathBuf {
        self.files.root.join(self.prefix)
    }

    /// The paths of all the files under it, from here.
    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        let from_here = self.files.paths.range(self.prefix.to_owned()..);
        from_here.map_while(move |path| path.strip_prefix(self.prefix))
    }

    /// The folders under it, itself included, that hold a file of this name.
    pub fn holding(self, name: &'a str) -> impl Iterator<Item = Self> {
        let prefixes = self.files.paths.iter().filter_map(move |path| path.strip_suffix(name));
        prefixes
            .filter(move |prefix| prefix.starts_with(self.prefix) && (prefix.is_empty() || prefix.ends_with('/')))
            .map(move |prefix| Self { prefix, ..self })
    }

    /// Whether the other is this folder, or lies under it.
    pub fn contains(self, other: Self) -> bool {
        other.prefix.starts_with(self.prefix)
    }

    /// Whether this is one of its files, or a folder with some.
    pub fn has(self, path: &str) -> bool {
        let folder = format!("{}{path}/", self.prefix);
        let first_inside = self.files.paths.range(folder.clone()..).next();
        self.files.paths.contains(&folder[..folder.len() - 1]) || first_inside.is_some_and(|it| it.starts_with(&folder))
    }

    pub fn has_any(self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }

    pub fn has_any_starting(self, starts: &[&str]) -> bool {
        self.paths().any(|path| starts.iter().any(|start| path.starts_with(start)))
    }

    /// Empty if there is no such file, or it cannot be read.
    pub fn text(self, path: &str) -> String {
        self.read(path).unwrap_or_default()
    }

    fn read(self, path: &str) -> anyhow::Result<String> {
        let mut bytes = Vec::new();
        if self.files.paths.contains(&format!("{}{path}", self.prefix)) {
            File::open(self.path().join(path))?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        }
        ensure!(bytes.len() as u64 <= MOST_BYTES, "it is larger than {} MiB", MOST_BYTES >> 20);
        Ok(decode(&bytes).replace("\r\n", "\n"))
    }

    /// Each of these is null if there is no such file, so that one way of looking things up serves all formats.
    pub fn json(self, path: &str) -> anyhow::Result<Value> {
        self.parse(path, |text| Ok(serde_json::from_str(text)?))
    }

    pub fn toml(self, path: &str) -> anyhow::Result<Value> {
        self.parse(path, |text| Ok(toml::from_str(text)?))
    }

    pub fn yaml(self, path: &str) -> anyhow::Result<Value> {
        self.parse(path, |text| Ok(serde_saphyr::from_str(text)?))
    }

    pub fn ini(self, path: &str) -> anyhow::Result<Value> {
        self.parse(path, |text| {
            let mut parser = configparser::ini::Ini::new();
            parser.set_multiline(true);
            // A requirement's markers follow a semicolon.
            parser.set_comment_symbols(&['#']);
            Ok(serde_json::to_value(parser.read(text.to_owned()).map_err(anyhow::Error::msg)?)?)
        })
    }

    fn parse(self, path: &str, parse: impl FnOnce(&str) -> anyhow::Result<Value>) -> anyhow::Result<Value> {
        let parsed =
            self.read(path).and_then(|text| if text.trim().is_empty() { Ok(Value::Null) } else { parse(&text) });
        parsed.with_context(|| format!("{}{path} cannot be read", self.prefix))
    }

    /// The pattern that matches this path from here, and nothing else.
    pub fn pattern(self, glob: &str) -> String {
        format!("/{}{glob}", globset::escape(self.prefix))
    }

    /// For a message.
    pub fn describe(self) -> &'a str {
        if self.prefix.is_empty() { "the root folder" } else { self.prefix }
    }
}

/// The strings of a list, or the lines of a string.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::String(text) => text.lines().map(str::trim).filter(|line| !line.is_empty()).collect(),
        _ => Vec::new(),
    }
}

/// A table's keys with their values.
pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
