//! What turns the head's files back into the merge base's.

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

impl Base {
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
