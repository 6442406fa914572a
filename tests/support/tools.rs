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

/// The user's PATH, after ruff, pytest and ESLint.
pub fn path() -> String {
    format!("{0}/venv/bin:{0}/node_modules/.bin:{1}", folder().display(), std::env::var("PATH").unwrap())
}
