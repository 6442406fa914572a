//! Git with no hooks: a repairer, or another author, may have written them.

use std::path::Path;
use std::process::Command;

use crate::local::git;

pub fn unhooked(root: &Path) -> Command {
    let mut command = git::command(root);
    command
        .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "core.safecrlf=false"])
        .env_remove("GIT_INDEX_FILE");
    command
}

pub fn run(root: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    git::text(unhooked(root).args(arguments))
}
