//! Git's pre-push hook: installing it, and what a push puts up for review.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Subject, git};
use crate::source::{Error, Target};

const MARK: &str = "# Written by `reviewrun hook install`.";
const EARLIER: &str = "pre-push.before-reviewrun";
/// How a script in shell, Python, Ruby or Node asks for its own name.
const OWN_NAME: [&str; 8] =
    ["$0", "${0", "BASH_SOURCE", "argv[0]", "__file__", "__FILE__", "PROGRAM_NAME", "__filename"];

/// One ref on its way to a remote.
pub struct Push {
    pub local_ref: String,
    pub commit: String,
    /// What the remote has there now.
    pub replaces: Option<String>,
}

impl Push {
    /// One line of the hook's input. `None` for a deletion, and for notes and the like, which hold no code.
    pub fn parse(line: &str) -> anyhow::Result<Option<Self>> {
        let fields: Vec<_> = line.trim_end().rsplitn(4, ' ').collect();
        let [replaces, remote_ref, commit, local_ref] = fields[..] else {
            ensure!(line.trim().is_empty(), "`{line}` is not what git gives a pre-push hook");
            return Ok(None);
        };
        let present = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        let commit = present(commit).filter(|_| !remote_ref.starts_with("refs/notes/"));
        Ok(commit.map(|commit| Self { local_ref: local_ref.to_owned(), commit, replaces: present(replaces) }))
    }

    /// The change that it publishes. `None` if the remote's base branch has all of it.
    pub fn subject(&self, folder: &Path) -> anyhow::Result<Option<Subject>> {
        let root = super::root_around(folder);
        let id = |name: &str| git::commit(&root, name);
        let Some(commit) = id(&self.commit) else { return Ok(None) };
        // By its name the branch's ledger is found, even if other branches stand on the same commit.
        let name = git::branch(&root).filter(|_| self.local_ref == "HEAD").map(|branch| format!("refs/heads/{branch}"));
        let name = name.unwrap_or_else(|| self.local_ref.clone());
        let head = if id(&name).as_ref() == Some(&commit) { name } else { commit };
        let target = Target { root: root.clone(), is_repository: true, paths: vec![] };
        let open = |base: Option<&str>| Subject::open(target.clone(), base, Some(&head), None);
        let subject = match (open(None), self.replaces.as_deref().and_then(id)) {
            // A branch with a history of its own, as for a web site, can still be compared with itself.
            (Err(error), Some(before))
                if matches!(error.downcast_ref(), Some(Error::NoBase | Error::NoMergeBase { .. })) =>
            {
                open(Some(&before))?
            }
            (subject, _) => subject?,
        };
        Ok(subject.nothing_to_review().is_none().then_some(subject))
    }
}

/// Returns the hook's path, and that of an earlier hook, which it keeps and runs first.
pub fn install(folder: &Path) -> anyhow::Result<(PathBuf, Option<PathBuf>)> {
    let hooks = git::path(folder, &["--git-path", "hooks"])?;
    let (hook, earlier) = (hooks.join("pre-push"), hooks.join(EARLIER));
    let cannot = || format!("cannot write {}", hook.display());
    fs::create_dir_all(&hooks).with_context(cannot)?;
    if hook.symlink_metadata().is_ok() {
        let text = String::from_utf8_lossy(&fs::read(&hook).unwrap_or_default()).into_owned();
        if text.contains(MARK) {
            return Ok((hook, earlier.exists().then_some(earlier)));
        }
        // A hook manager's script finds its work by its own name, and would stop working under another.
        let needs_its_name = OWN_NAME.iter().any(|word| text.contains(word));
        let can_move = !hook.is_symlink() && !needs_its_name && earlier.symlink_metadata().is_err();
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
