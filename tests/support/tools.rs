//! Real linters and sandboxes, installed on first use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    let installer = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/install-tools");
    let output = Command::new(installer).arg(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
});

pub fn folder() -> &'static Path {
    &FOLDER
}

/// The user's PATH, after the installed tools.
pub fn path() -> String {
    let own = ["venv/bin", "node_modules/.bin", "go/bin"].map(|bin| format!("{}/{bin}", folder().display()));
    format!("{}:{}", own.join(":"), std::env::var("PATH").unwrap())
}

/// What a review needs to find the tools and the toolchains, with a cache that is not the user's.
pub fn variables() -> Vec<(String, String)> {
    let toolchains = std::env::vars().filter(|(name, _)| ["HOME", "RUSTUP_HOME"].contains(&name.as_str()));
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
    toolchains.chain([("PATH".to_owned(), path()), ("XDG_CACHE_HOME".to_owned(), cache.to_owned())]).collect()
}
