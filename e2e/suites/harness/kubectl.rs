//! kubectl.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

/// Its output, or its error text.
pub fn call(arguments: &[&str], input: &[u8]) -> Result<String, String> {
    // `e2e/cluster run` sets this. Without it kubectl would turn to the user's own cluster.
    assert!(std::env::var_os("FIXTURES_CA").is_some(), "run these tests through `make e2e`");
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    let said = super::said(Command::new("kubectl").args(arguments).stdin(stdin).output().unwrap());
    if said.code == 0 { Ok(said.stdout) } else { Err(said.stdout + &said.stderr) }
}

pub fn try_kubectl(arguments: &[&str]) -> Result<String, String> {
    call(arguments, &[])
}

#[track_caller]
pub fn kubectl(arguments: &[&str]) -> String {
    try_kubectl(arguments).unwrap_or_else(|error| panic!("kubectl {arguments:?}: {error}"))
}

pub fn get(arguments: &[&str]) -> Value {
    serde_json::from_str(&kubectl(&[&["get", "-o", "json"], arguments].concat())).unwrap()
}

pub fn try_apply(manifest: &Value, options: &[&str]) -> Result<String, String> {
    call(&[&["apply", "-f", "-"], options].concat(), manifest.to_string().as_bytes())
}

#[track_caller]
pub fn apply(manifest: &Value) {
    try_apply(manifest, &[]).unwrap();
}
