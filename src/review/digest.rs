//! Short, stable names for content.

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use crate::review::ids::Digest;

/// The first `length` hex digits of the SHA-256 of the value's JSON.
pub fn digest(value: &(impl Serialize + ?Sized), length: usize) -> Digest {
    let json = serde_json::to_vec(value).expect("our types serialize");
    let mut hex = hex::encode(Sha256::digest(json));
    hex.truncate(length);
    hex.into()
}

/// Names a line of code whatever its indentation and line ending.
pub fn line_digest(line: &str) -> Digest {
    digest(&line.split_whitespace().collect::<Vec<_>>(), 12)
}
