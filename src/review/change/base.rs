//! What turns the head's files back into the merge base's.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The other side of every changed file, whether or not a reviewer's scope holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Base {
    /// Paths that only the head has.
    pub added: Vec<String>,
    /// By their names at the merge base.
    pub files: Vec<BaseFile>,
    /// Files past the limit on size. They stay as the head has them.
    pub too_large: Vec<String>,
    /// Folders that only the head has, each with a manifest of its own and a closing slash. Empty for the root.
    pub new_projects: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseFile {
    pub path: String,
    pub kind: FileKind,
    /// For a link, its target.
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}

/// Files to lay over a checkout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    pub removed: Vec<String>,
    pub files: Vec<BaseFile>,
}

impl Overlay {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.files.is_empty()
    }

    /// Adds a file. One that starts as a script can be run.
    pub fn write(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        let bytes = content.into();
        let kind = if bytes.starts_with(b"#!") { FileKind::Executable } else { FileKind::Plain };
        self.files.push(BaseFile { path: path.to_owned(), kind, bytes });
    }

    /// Both as one. Where they name the same file, `upper` decides.
    pub fn under(mut self, upper: &Self) -> Self {
        let covered: HashSet<_> = upper.paths().collect();
        self.removed.retain(|path| !covered.contains(path.as_str()));
        self.files.retain(|file| !covered.contains(file.path.as_str()));
        self.removed.extend(upper.removed.iter().cloned());
        self.files.extend(upper.files.iter().cloned());
        self
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.removed.iter().chain(self.files.iter().map(|file| &file.path)).map(String::as_str)
    }
}

impl Base {
    /// What turns the wanted ones of the head's files into the base's.
    pub fn overlay(&self, is_wanted: impl Fn(&str) -> bool) -> Overlay {
        Overlay {
            removed: self.added.iter().filter(|path| is_wanted(path)).cloned().collect(),
            files: self.files.iter().filter(|file| is_wanted(&file.path)).cloned().collect(),
        }
    }

    /// Whether the path belongs to a project of which the base has nothing.
    pub fn is_in_new_project(&self, path: &str) -> bool {
        self.new_projects.iter().any(|folder| path.starts_with(folder))
    }

    pub fn file(&self, path: &str) -> Option<&BaseFile> {
        self.files.iter().find(|file| file.path == path)
    }
}

fn encode<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn decode<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(input)?).map_err(serde::de::Error::custom)
}
