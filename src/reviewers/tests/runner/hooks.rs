//! Lays the hooks and one run's request in a folder outside the checkout and the home folder.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::json;
use tar::{Builder, Header};

use super::{Selection, TestRequest, cargo, go, tidy};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::workspace::{SOURCE, Workspace};

/// From the workspace's root. Each run starts with a new one.
pub const FOLDER: &str = "change/tests";
const REQUEST: &str = "request.json";

macro_rules! hooks {
    ($($path:literal),* $(,)?) => {
        &[$((concat!("hooks/", $path), include_str!(concat!("hooks/", $path)))),*]
    };
}

const HOOKS: &[(&str, &str)] = hooks![
    "python/reviewrun_events.py",
    "python/reviewrun_planted.py",
    "python/reviewrun_pytest.py",
    "python/reviewrun_start.py",
    "python/reviewrun_trials.py",
    "python/reviewrun_unittest.py",
    "python/sitecustomize.py",
    "node/compiled.cjs",
    "node/events.cjs",
    "node/jest.cjs",
    "node/jest-reporter.cjs",
    "node/jest-runner.cjs",
    "node/mocha.cjs",
    "node/node-test.cjs",
    "node/planted.cjs",
    "node/start.cjs",
    "node/trials.cjs",
    "node/vitest-reporter.mjs",
    "node/vitest-runner.mjs",
    "shell/cargo-exec.sh",
    "shell/cargo.sh",
    "shell/enter.sh",
    "shell/go-alone.sh",
    "shell/go-exec.sh",
    "shell/go.sh",
    "shell/lay-late.sh",
    "shell/trials.sh",
];
const WRAPPER: &str = include_str!("hooks/shell/wrapper.sh");
/// `enter.sh` has the same list.
const WRAPPED: [&str; 7] = ["python", "python3", "pytest", "coverage", "node", "go", "cargo"];

/// Texts by their paths in [`FOLDER`].
pub type HookFiles = Vec<(String, String)>;

pub fn install(workspace: &mut Workspace, request: &TestRequest) -> Result<(), Cause> {
    let mut files: HookFiles = HOOKS.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect();
    files.extend(WRAPPED.map(|name| (format!("bin/{name}/{name}"), WRAPPER.to_owned())));
    files.extend(["events", "logs/.keep", "runners/.keep"].map(|path| (path.to_owned(), String::new())));

    let asked = json!({
        "checkout": format!("{}/{SOURCE}", workspace.root()),
        "stopAtFirstFailure": request.stop_at_first_failure,
        "selection": by_file(request.selection),
    });
    files.push((REQUEST.to_owned(), asked.to_string()));
    // The shell's hooks cannot read JSON.
    if request.stop_at_first_failure {
        files.push(("stop-at-first-failure".to_owned(), String::new()));
    }
    files.extend(go::selection_files(workspace, request.selection));
    files.extend(cargo::selection_files(request.selection));

    workspace.remove_all(FOLDER)?;
    workspace
        .unpack(FOLDER, |out| pack(&files, out).map_err(|error| Cause::new(Reason::WorkloadLost, error.to_string())))
}

/// Leaves what stays behind in a virtual environment without effect.
pub fn turn_off(workspace: &mut Workspace) -> Result<(), Cause> {
    workspace.remove_file(&format!("{FOLDER}/{REQUEST}"))
}

pub fn variables(workspace: &Workspace) -> [(String, String); 1] {
    [("REVIEWRUN_TESTS".to_owned(), format!("{}/{FOLDER}", workspace.root()))]
}

/// On the script's first line, so that the shell's errors keep their line numbers.
pub fn with_hooks(script: &str) -> String {
    format!(". \"$REVIEWRUN_TESTS/hooks/shell/enter.sh\"; {script}")
}

/// For each wanted file, the names of its wanted tests, or `None` for all of them.
type WantedTests<'a> = BTreeMap<&'a str, Option<Vec<Vec<String>>>>;

fn by_file(selection: Selection<'_>) -> Option<WantedTests<'_>> {
    match selection {
        Selection::All => None,
        Selection::Files(files) => Some(files.iter().map(|file| (file.as_str(), None)).collect()),
        Selection::Tests(tests) => {
            let mut wanted = WantedTests::new();
            for test in tests {
                let names = wanted.entry(&test.file).or_default().get_or_insert_default();
                names.push(test.names.clone());
                names.extend(tidy::without_number(&test.names));
            }
            Some(wanted)
        }
    }
}

fn pack(files: &HookFiles, out: &mut dyn Write) -> io::Result<()> {
    let mut tar = Builder::new(out);
    for (path, text) in files {
        let mut header = Header::new_gnu();
        header.set_mode(if text.starts_with("#!") { 0o755 } else { 0o644 });
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, path, text.as_bytes())?;
    }
    tar.finish()
}
