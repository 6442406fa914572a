//! Reads the files that the user names, each up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::review::text::decode;

const TEXT_MIB: u64 = 64;

/// At most one byte more than `limit`, by which the caller knows that there was too much.
pub fn file(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    File::open(path).and_then(|file| read(file, limit)).with_context(|| format!("cannot read {}", path.display()))
}

/// As [`file`], and `-` is standard input.
pub fn bytes(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    if path == "-" { read(io::stdin(), limit).context("cannot read standard input") } else { file(path, limit) }
}

pub fn text(path: &Path) -> anyhow::Result<String> {
    let bytes = bytes(path, TEXT_MIB << 20)?;
    ensure!(bytes.len() as u64 <= TEXT_MIB << 20, "the input is over {TEXT_MIB} MiB; give only the part that matters");
    Ok(decode(&bytes).into_owned())
}

fn read(from: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
}
