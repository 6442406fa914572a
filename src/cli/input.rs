//! Reads the files that the user names, each up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::review::text::decode;

const TEXT_MIB: u64 = 64;

/// At most one byte more than `limit`, by which the caller knows that there was too much. `-` is standard input.
pub fn bytes(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(limit + 1).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn text(path: &Path) -> anyhow::Result<String> {
    let bytes = bytes(path, TEXT_MIB << 20)?;
    ensure!(bytes.len() as u64 <= TEXT_MIB << 20, "the input is over {TEXT_MIB} MiB; give only the part that matters");
    Ok(decode(&bytes).into_owned())
}
