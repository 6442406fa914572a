//! Writes git's pre-push hook.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::local::git;

const MARK: &str = "# Written by `reviewrun hook install`.";
const EARLIER: &str = "pre-push.before-reviewrun";
/// How a script in shell, Python, Ruby or Node asks for its own name.
const OWN_NAME: [&str; 8] =
    ["$0", "${0", "BASH_SOURCE", "argv[0]", "__file__", "__FILE__", "PROGRAM_NAME", "__filename"];
/// Tools that write the script anew whenever they like, which would drop the review. Their scripts name them.
const MANAGERS: [&str; 10] = [
    "lefthook",
    "husky",
    "pre-commit",
    "prek",
    "overcommit",
    "simple_git_hooks",
    "simple-git-hooks",
    "hk run",
    "grumphp",
    "captainhook",
];
/// How other tools mark a script as theirs.
const GENERATED: [&str; 4] = ["generated", "do not edit", "managed by", "installed by"];

/// Whether the hook that git runs here is the one that [`install`] writes.
pub fn is_installed(folder: &Path) -> bool {
    git::path(folder, &["--git-path", "hooks/pre-push"]).is_ok_and(|hook| text_of(&hook).contains(MARK))
}

fn text_of(hook: &Path) -> String {
    String::from_utf8_lossy(&fs::read(hook).unwrap_or_default()).into_owned()
}

fn belongs_to_a_manager(script: &str) -> bool {
    let lower_case = script.to_lowercase();
    // One that finds its work by its own name would stop working under another.
    OWN_NAME.iter().any(|word| script.contains(word))
        || MANAGERS.iter().chain(&GENERATED).any(|word| lower_case.contains(word))
}

/// Returns the hook's path, and that of an earlier hook, which it keeps and runs first.
pub fn install(folder: &Path) -> anyhow::Result<(PathBuf, Option<PathBuf>)> {
    let hooks = git::path(folder, &["--git-path", "hooks"])?;
    let (hook, earlier) = (hooks.join("pre-push"), hooks.join(EARLIER));
    let cannot = || format!("cannot write {}", hook.display());
    fs::create_dir_all(&hooks).with_context(cannot)?;
    if hook.symlink_metadata().is_ok() {
        let text = text_of(&hook);
        if text.contains(MARK) {
            return Ok((hook, earlier.exists().then_some(earlier)));
        }
        let can_move = !hook.is_symlink() && !belongs_to_a_manager(&text) && earlier.symlink_metadata().is_err();
        let remedy = "have it, or the tool that manages it, run `reviewrun hook pre-push \"$@\"` with git's input";
        ensure!(can_move, "{} exists and cannot be moved safely; {remedy}", hook.display());
        fs::rename(&hook, &earlier).with_context(cannot)?;
    }
    let file = OpenOptions::new().write(true).create_new(true).mode(0o777).open(&hook);
    let script = script()?;
    file.and_then(|mut file| file.write_all(script.as_bytes())).with_context(cannot)?;
    Ok((hook, earlier.exists().then_some(earlier)))
}

/// It names this program by its path first, since editors push with a PATH of their own.
fn script() -> anyhow::Result<String> {
    let program = shlex::try_quote(&std::env::current_exe()?.to_string_lossy())?.into_owned();
    Ok(format!(
        r#"#!/bin/sh
{MARK} It reviews the commits being pushed.
refs=$(cat)
pushed() {{ [ -z "$refs" ] || printf '%s\n' "$refs"; }}
earlier="$(dirname "$0")/{EARLIER}"
if [ -x "$earlier" ]; then
    pushed | "$earlier" "$@" || exit
fi
program={program}
[ -x "$program" ] || program=reviewrun
pushed | "$program" hook pre-push "$@"
"#
    ))
}
