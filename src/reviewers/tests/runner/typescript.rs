//! Reads the errors of `tsc`, for a command that compiles its tests before it starts their runner.

use std::sync::LazyLock;

use regex::Regex;

use super::{LoadFailure, in_checkout};
use crate::workspace::Workspace;

/// The second form is that of `--pretty`.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(.+?\.[cm]?[jt]sx?)[(:](\d+)(?:,\d+\):|:\d+ -) (error TS\d+: .*)").expect("it is valid")
});

pub fn load_failures(output: &str, workspace: &Workspace) -> Vec<LoadFailure> {
    let failure = |(whole, [path, line, message]): (&str, [&str; 3])| {
        let file = in_checkout(workspace, workspace.dir(), path)?;
        Some(LoadFailure { file, line: line.parse().ok(), message: message.to_owned(), details: whole.to_owned() })
    };
    ERROR.captures_iter(output).filter_map(|found| failure(found.extract())).collect()
}
